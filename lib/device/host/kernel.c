/* Loads a compiled pass, and shares its blocks among the cores. The threads belong to the library:
 * a kernel that brought its own, as OpenMP's do, could not be unloaded. */
#include "device/host/host.h"
#include "fail.h"
#include "parallel.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* About 50 microseconds of work: less is not worth waking a thread for. */
#define SAMPLES_PER_SHARE ((gsize) 256 << 10)

typedef struct {
  gint fd;
  gpointer module;
  void (*run) (
      const GstCubeArguments *arguments, const GstCubeWord *tables, gsize first, gsize end);
  GBytes *tables;
  GstCubeGeometry geometry;
} Kernel;

typedef struct {
  const Kernel *kernel;
  const GstCubeArguments *arguments;
} Launch;

static void
kernel_unload (GstCubeDevice *device, gpointer data)
{
  Kernel *kernel = data;

  if (kernel->module)
    dlclose (kernel->module);
  /* Only now: dlopen() knows the module by its path, which holds this number. */
  if (kernel->fd >= 0)
    close (kernel->fd);
  g_bytes_unref (kernel->tables);
  g_free (kernel);
}

static gboolean
open_module (Kernel *kernel, GBytes *binary, GError **error)
{
  gsize size = g_bytes_get_size (binary);

  kernel->fd = memfd_create ("gstcube-kernel", MFD_CLOEXEC);
  if (kernel->fd < 0 || write (kernel->fd, g_bytes_get_data (binary, NULL), size) != (gssize) size)
    return FAIL (error, DEVICE, "the host device could not hold a kernel: %s", g_strerror (errno));

  g_autofree gchar *path = g_strdup_printf ("/proc/self/fd/%d", kernel->fd);
  kernel->module = dlopen (path, RTLD_NOW | RTLD_LOCAL);
  if (kernel->module)
    kernel->run = dlsym (kernel->module, "gst_cube_pass");
  return kernel->run ||
      FAIL (error, DEVICE, "the host device could not load a kernel: %s", dlerror ());
}

static gpointer
kernel_load (GstCubeDevice *device, GBytes *binary, const GstCubeGeometry *geometry, GBytes *tables,
    GError **error)
{
  Kernel *kernel = g_new0 (Kernel, 1);

  kernel->tables = g_bytes_ref (tables);
  kernel->geometry = *geometry;
  if (open_module (kernel, binary, error))
    return kernel;
  kernel_unload (device, kernel);
  return NULL;
}

static void
run_blocks (gsize first, gsize end, gconstpointer data)
{
  const Launch *launch = data;
  const GstCubeWord *tables = g_bytes_get_data (launch->kernel->tables, NULL);

  launch->kernel->run (launch->arguments, tables, first, end);
}

static gboolean
kernel_launch (GstCubeDevice *device, gpointer data, gpointer stream,
    const GstCubeArguments *arguments, GError **error)
{
  const Kernel *kernel = data;
  gsize blocks = gst_cube_geometry_count_blocks (&kernel->geometry, arguments->lines);

  gst_cube_parallel_for_runs (blocks, SAMPLES_PER_SHARE / kernel->geometry.block_samples + 1,
      run_blocks, &(Launch){ kernel, arguments });
  return TRUE;
}

void
gst_cube_host_install_kernels (GstCubeDeviceClass *klass)
{
  klass->kernel_load = kernel_load;
  klass->kernel_unload = kernel_unload;
  klass->kernel_launch = kernel_launch;
}
