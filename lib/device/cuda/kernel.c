/* Loads and launches a compiled pass. Each gets its own module, which owns its tables. */
#include "device/cuda/gpu.h"
#include "fail.h"

typedef struct {
  CUmodule module;
  CUfunction function;
  GstCubeGeometry geometry;
  gint multiprocessors;
} Kernel;

static void
kernel_unload (GstCubeDevice *device, gpointer data)
{
  Kernel *kernel = data;

  if (kernel->module)
    CU_RELEASE (device, cuModuleUnload, kernel->module);
  g_free (kernel);
}

static gboolean
set_tables (GstCubeDevice *device, Kernel *kernel, GBytes *tables, GError **error)
{
  GstCubeStream *stream = gst_cube_stream_get_for_thread (device, error);
  const gchar *names[] = { "tables", "wide_tables" };
  gsize left;
  const guint8 *data = g_bytes_get_data (tables, &left);

  if (!stream)
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (names) && left > 0; i++) {
    CUdeviceptr address;
    size_t size;

    if (!CU (device, error, cuModuleGetGlobal, &address, &size, kernel->module, names[i]))
      return FALSE;
    size = MIN (size, left);
    if (!gst_cube_stream_copy (stream, GSIZE_TO_POINTER (address), data, size, error))
      return FALSE;
    data += size;
    left -= size;
  }
  return gst_cube_stream_synchronize (stream, error);
}

static gpointer
kernel_load (GstCubeDevice *device, GBytes *binary, const GstCubeGeometry *geometry, GBytes *tables,
    GError **error)
{
  Kernel *kernel = g_new0 (Kernel, 1);

  kernel->geometry = *geometry;
  if (CU (device, error, cuModuleLoadData, &kernel->module, g_bytes_get_data (binary, NULL)) &&
      CU (device, error, cuModuleGetFunction, &kernel->function, kernel->module, "gst_cube_pass") &&
      CU (device, error, cuFuncSetAttribute, kernel->function,
          CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (gint) geometry->shared_bytes) &&
      gst_cube_backend (device)->get_attribute (
          device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &kernel->multiprocessors, error) &&
      (g_bytes_get_size (tables) == 0 || set_tables (device, kernel, tables, error)))
    return kernel;
  kernel_unload (device, kernel);
  return NULL;
}

static gboolean
kernel_launch (GstCubeDevice *device, gpointer data, gpointer stream,
    const GstCubeArguments *arguments, GError **error)
{
  const Kernel *kernel = data;
  const GstCubeGeometry *geometry = &kernel->geometry;
  guint64 blocks = gst_cube_geometry_count_blocks (geometry, arguments->lines);
  gpointer parameters[] = { (gpointer) arguments };

  if (geometry->team)
    blocks = CLAMP (kernel->multiprocessors / geometry->team, 1, blocks) * geometry->team;
  return CU (device, error, cuLaunchKernel, kernel->function, blocks, 1, 1, geometry->threads, 1, 1,
      geometry->shared_bytes, stream, parameters, NULL);
}

void
gst_cube_cuda_install_kernels (GstCubeDeviceClass *klass)
{
  klass->kernel_load = kernel_load;
  klass->kernel_unload = kernel_unload;
  klass->kernel_launch = kernel_launch;
}
