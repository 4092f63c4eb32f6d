/* Sizes and launches the functions of users' own modules. */
#include "device/cuda/module.h"
#include "fail.h"

struct _GstCubeEntry {
  GstCubeDevice *device;
  CUfunction handle;
  gchar *title;
  gint launched; /* atomic */
};

void
gst_cube_entry_free (gpointer entry)
{
  GstCubeEntry *self = entry;

  gst_cube_device_remove_suspect (self->device, self->title);
  g_free (self->title);
  g_free (self);
}

static GstCubeEntry *
add_entry (GstCubeModule *module, const gchar *name, GError **error)
{
  GstCubeEntry entry = { module->device };

  if (!CU (entry.device, error, cuModuleGetFunction, &entry.handle, module->handle, name)) {
    g_prefix_error (
        error, "%s has no entry '%s'; declare it extern \"C\" __global__. ", module->name, name);
    return NULL;
  }
  entry.title = g_strdup_printf ("the kernel '%s' of %s", name, module->name);

  GstCubeEntry *added = g_memdup2 (&entry, sizeof entry);
  g_hash_table_insert (module->entries, g_strdup (name), added);
  return added;
}

/**
 * gst_cube_module_get_entry:
 * @name: of an `extern "C" __global__` function, or a mangled one
 *
 * Returns: (transfer none) (nullable):
 */
GstCubeEntry *
gst_cube_module_get_entry (GstCubeModule *module, const gchar *name, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&module->lock);
  GstCubeEntry *entry = g_hash_table_lookup (module->entries, name);

  return entry ? entry : add_entry (module, name, error);
}

/**
 * gst_cube_entry_get_attribute:
 * @value: (out):
 */
gboolean
gst_cube_entry_get_attribute (
    GstCubeEntry *entry, GstCubeEntryAttribute attribute, gint *value, GError **error)
{
  return CU (entry->device, error, cuFuncGetAttribute, value, attribute, entry->handle);
}

gboolean
gst_cube_entry_set_attribute (
    GstCubeEntry *entry, GstCubeEntryAttribute attribute, gint value, GError **error)
{
  return CU (entry->device, error, cuFuncSetAttribute, entry->handle, attribute, value);
}

/* Past 48 KiB, a function has to ask for its shared memory. */
static gboolean
allow_shared (GstCubeEntry *entry, guint bytes, GError **error)
{
  gint most = 0, fixed = 0, allowed = 0;

  if (!gst_cube_device_get_attribute (
          entry->device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &most, error) ||
      !gst_cube_entry_get_attribute (entry, GST_CUBE_ENTRY_STATIC_SHARED_BYTES, &fixed, error) ||
      !gst_cube_entry_get_attribute (
          entry, GST_CUBE_ENTRY_MAX_DYNAMIC_SHARED_BYTES, &allowed, error))
    return FALSE;
  if (bytes > (guint) (most - fixed))
    return FAIL (error, UNAVAILABLE,
        "%s asks for %u bytes of dynamic shared memory, and %s can give it %d", entry->title, bytes,
        entry->device->label, most - fixed);
  return bytes <= (guint) allowed ||
      gst_cube_entry_set_attribute (
          entry, GST_CUBE_ENTRY_MAX_DYNAMIC_SHARED_BYTES, (gint) bytes, error);
}

/**
 * gst_cube_entry_suggest_grid:
 * @grid: (out): the block along x that keeps most threads at work, and the fewest that fill the GPU
 */
gboolean
gst_cube_entry_suggest_grid (
    GstCubeEntry *entry, guint shared_bytes, GstCubeGrid *grid, GError **error)
{
  gint blocks = 0, threads = 0;

  if (!allow_shared (entry, shared_bytes, error) ||
      !CU (entry->device, error, cuOccupancyMaxPotentialBlockSize, &blocks, &threads, entry->handle,
          NULL, shared_bytes, 0))
    return FALSE;
  *grid = (GstCubeGrid){ { blocks, 1, 1 }, { threads, 1, 1 }, shared_bytes };
  return TRUE;
}

static gboolean
check_parameters (GstCubeEntry *entry, const gsize *sizes, guint count, GError **error)
{
  for (guint i = 0; gst_cube_driver.cuFuncGetParamInfo && i <= count; i++) {
    size_t offset, size = 0;

    if (!CU (entry->device, NULL, cuFuncGetParamInfo, entry->handle, i, &offset, &size))
      return i == count ||
          FAIL (error, COMPILE, "%s takes %u parameters, and is given %u", entry->title, i, count);
    if (i == count)
      return FAIL (
          error, COMPILE, "%s takes more than the %u parameters it is given", entry->title, count);
    if (size != sizes[i])
      return FAIL (error, COMPILE, "parameter %u of %s takes %zu bytes, and is given %zu", i + 1,
          entry->title, size, sizes[i]);
  }
  return TRUE;
}

/**
 * gst_cube_entry_prepare:
 * @sizes: (array length=count): of the arguments that it will be launched with
 *
 * Checks that @entry takes such arguments and @grid's blocks, and lets it have @grid's shared
 * memory. A launch with up to 48 KiB does not need this.
 */
gboolean
gst_cube_entry_prepare (
    GstCubeEntry *entry, const GstCubeGrid *grid, const gsize *sizes, guint count, GError **error)
{
  gint most = 0;

  if (!gst_cube_entry_get_attribute (entry, GST_CUBE_ENTRY_MAX_THREADS, &most, error))
    return FALSE;
  if ((gdouble) grid->threads[0] * grid->threads[1] * grid->threads[2] > most)
    return FAIL (error, UNAVAILABLE,
        "%s can have %d threads in a block, not %ux%ux%u; use a smaller block", entry->title, most,
        grid->threads[0], grid->threads[1], grid->threads[2]);
  return allow_shared (entry, grid->shared_bytes, error) &&
      check_parameters (entry, sizes, count, error);
}

/**
 * gst_cube_entry_launch:
 * @arguments: (array): a pointer to each, which may be reused at once
 *
 * Queues the kernel. If it faults, later calls on its device fail with %GST_CUBE_ERROR_FAULT.
 */
gboolean
gst_cube_entry_launch (GstCubeEntry *entry, const GstCubeGrid *grid, gpointer *arguments,
    GstCubeStream *stream, GError **error)
{
  const guint *blocks = grid->blocks, *threads = grid->threads;

  g_return_val_if_fail (gst_cube_stream_get_device (stream) == entry->device, FALSE);
  if (g_atomic_int_compare_and_exchange (&entry->launched, FALSE, TRUE))
    gst_cube_device_add_suspect (entry->device, entry->title);
  if (CU (entry->device, error, cuLaunchKernel, entry->handle, blocks[0], blocks[1], blocks[2],
          threads[0], threads[1], threads[2], grid->shared_bytes,
          gst_cube_stream_get_handle (stream), arguments, NULL))
    return TRUE;
  if (!g_atomic_pointer_get (&entry->device->fault))
    g_prefix_error (error, "%s does not launch as %ux%ux%u blocks of %ux%ux%u: ", entry->title,
        blocks[0], blocks[1], blocks[2], threads[0], threads[1], threads[2]);
  return FALSE;
}

/**
 * gst_cube_grid_cover:
 * @grid: gets the fewest blocks of its threads that span @x by @y by @z
 */
void
gst_cube_grid_cover (GstCubeGrid *grid, guint x, guint y, guint z)
{
  const guint extent[] = { x, y, z };

  for (guint i = 0; i < 3; i++) {
    g_return_if_fail (grid->threads[i] > 0);
    grid->blocks[i] = extent[i] / grid->threads[i] + (extent[i] % grid->threads[i] != 0);
  }
}

G_STATIC_ASSERT ((gint) GST_CUBE_SAMPLE_F64 == (gint) GST_CUBE_FORMAT_F64);

/**
 * gst_cube_frame_view_init: (skip)
 * @view: (out): starts at line 0, and has no wavelengths
 * @data: @lines of @info, on a device
 */
void
gst_cube_frame_view_init (
    GstCubeFrameView *view, const GstCubeInfo *info, gpointer data, guint lines)
{
  GstCubeStrides strides = gst_cube_info_get_strides (info, lines);

  *view = (GstCubeFrameView){
    .data = data,
    .column_stride = (gint64) strides.column,
    .line_stride = (gint64) strides.line,
    .band_stride = (gint64) strides.band,
    .no_data = info->no_data,
    .scale = (gfloat) info->scale,
    .format = (gint) info->format,
    .width = (gint) info->width,
    .lines = (gint) lines,
    .bands = (gint) info->bands,
    .height = (gint) info->height,
  };
}
