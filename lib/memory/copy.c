/* Copies between memories of any kind, and makes buffers resident. */
#include "device/stager.h"
#include "fail.h"
#include "memory/resident.h"
#include "parallel.h"

/* Small enough that filling one piece overlaps the upload of the last. */
#define STAGING_SIZE ((gsize) 4 << 20)
/* Pieces that may be on their way at once. */
#define STAGING_DEPTH 3
/* Kernels use 16-byte loads. */
#define KERNEL_ALIGNMENT 16

static gboolean
is_beside (GstMemory *memory, GstCubeStream *stream)
{
  GstCubeAllocator *allocator = gst_cube_memory_get_allocator (memory);

  return allocator && allocator->device == gst_cube_stream_get_device (stream);
}

/* Mapping gives no reason, and a kernel may have faulted just before it. */
static gboolean
refuse_map (GstMemory *memory, GError **error)
{
  const gchar *fault = gst_cube_memory_get_allocator (memory) ? gst_cube_get_last_fault () : NULL;

  return fault
      ? FAIL (error, FAULT, "%s", fault)
      : FAIL (error, FRAME, "memory of type %s could not be mapped", memory->allocator->mem_type);
}

/**
 * gst_cube_memory_map:
 * @memory: of any kind
 * @info: (out caller-allocates):
 *
 * Like gst_memory_map(), but says why it failed.
 */
gboolean
gst_cube_memory_map (GstMemory *memory, GstMapInfo *info, GstMapFlags access, GError **error)
{
  return gst_cube_memory_prefetch (memory, error) && gst_cube_memory_synchronize (memory, error) &&
      (gst_memory_map (memory, info, access) || refuse_map (memory, error));
}

static gboolean
copy_on_stream (GstMemory *to, gsize offset, GstMemory *from, GstCubeStream *stream, GError **error)
{
  GstCubeView target, source;

  gst_cube_memory_get_view (to, &target);
  gst_cube_memory_get_view (from, &source);
  if (!gst_cube_memory_begin (from, GST_MAP_READ, stream, error) ||
      !gst_cube_memory_begin (to, GST_MAP_WRITE, stream, error) ||
      !gst_cube_stream_copy (
          stream, (guint8 *) target.pointer + offset, source.pointer, source.size, error))
    return FALSE;

  g_autoptr (GstCubeEvent) done = gst_cube_stream_record (stream, error);
  if (!done)
    return FALSE;
  gst_cube_memory_end (from, GST_MAP_READ, done);
  gst_cube_memory_end (to, GST_MAP_WRITE, done);
  return TRUE;
}

static gboolean
write_mapped (GstMemory *to, gsize offset, const guint8 *data, gsize size, GError **error)
{
  GstMapInfo target;

  if (!gst_cube_memory_map (to, &target, GST_MAP_WRITE, error))
    return FALSE;
  gst_cube_parallel_copy (target.data + offset, data, size);
  gst_memory_unmap (to, &target);
  return TRUE;
}

/* An allocator hands out the block that it got back last, whose upload may still be running; while
 * that is held, it must hand out another. The last one tried has been on its way the longest. */
static GstMemory *
find_piece (GstCubeAllocator *pinned, gsize size, GError **error)
{
  GstMemory *tried[STAGING_DEPTH], *piece;
  guint count = 0;

  while ((piece = gst_cube_allocator_alloc (pinned, size, error)) && count + 1 < STAGING_DEPTH &&
      !gst_cube_block_is_idle (((GstCubeMemory *) piece)->block))
    tried[count++] = piece;
  while (count)
    gst_memory_unref (tried[--count]);
  return piece;
}

static gboolean
write_staged (GstMemory *to, gsize offset, const guint8 *data, gsize size, GstCubeStream *stream,
    GError **error)
{
  GstCubeAllocator *pinned = gst_cube_allocator_get_pinned (gst_cube_stream_get_device (stream));
  GstMapInfo map;

  for (gsize done = 0; done < size; done += STAGING_SIZE) {
    g_autoptr (GstMemory) piece = find_piece (pinned, MIN (size - done, STAGING_SIZE), error);
    if (!piece || !gst_cube_memory_map (piece, &map, GST_MAP_WRITE, error))
      return FALSE;
    gst_cube_stager_copy (gst_cube_stream_get_stager (stream), map.data, data + done, map.size);
    gst_memory_unmap (piece, &map);
    if (!copy_on_stream (to, offset + done, piece, stream, error))
      return FALSE;
  }
  return TRUE;
}

/**
 * gst_cube_memory_copy:
 * @to: of any kind, on any device
 * @offset: where in @to the copy starts
 * @from: likewise; all of it is copied
 *
 * The copy is ordered after earlier work on both, and @from can be let go at once. It is queued on
 * @stream where both belong to that stream's device, as resident or pinned memory. Other memory is
 * mapped, and reaches the device through pinned staging.
 */
gboolean
gst_cube_memory_copy (
    GstMemory *to, gsize offset, GstMemory *from, GstCubeStream *stream, GError **error)
{
  GstMapInfo source;
  gboolean copied;

  g_return_val_if_fail (offset <= to->size && from->size <= to->size - offset, FALSE);

  if (is_beside (to, stream) && is_beside (from, stream))
    return copy_on_stream (to, offset, from, stream, error);
  if (!gst_cube_memory_map (from, &source, GST_MAP_READ, error))
    return FALSE;
  if (is_beside (to, stream) && !gst_cube_memory_get_allocator (to)->host_access)
    copied = write_staged (to, offset, source.data, source.size, stream, error);
  else
    copied = write_mapped (to, offset, source.data, source.size, error);
  gst_memory_unmap (from, &source);
  return copied;
}

gboolean
gst_cube_buffer_copy_to_memory (
    GstBuffer *buffer, GstMemory *to, GstCubeStream *stream, GError **error)
{
  gsize offset = 0;

  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *part = gst_buffer_peek_memory (buffer, i);
    if (!gst_cube_memory_copy (to, offset, part, stream, error))
      return FALSE;
    offset += part->size;
  }
  return TRUE;
}

/**
 * gst_cube_buffer_get_device:
 *
 * Returns: (transfer none) (nullable): the device on which @buffer is resident, or beside which it
 * is pinned
 */
GstCubeDevice *
gst_cube_buffer_get_device (GstBuffer *buffer)
{
  GstCubeView view;

  return gst_buffer_n_memory (buffer) &&
          gst_cube_memory_get_view (gst_buffer_peek_memory (buffer, 0), &view)
      ? view.device
      : NULL;
}

/**
 * gst_cube_buffer_read:
 * @buffer: not empty
 * @map: (out caller-allocates): for gst_buffer_unmap()
 *
 * Like gst_buffer_map() for reading, but says why it failed.
 */
gboolean
gst_cube_buffer_read (GstBuffer *buffer, GstMapInfo *map, GError **error)
{
  return gst_cube_memory_prefetch (gst_buffer_peek_memory (buffer, 0), error) &&
      (gst_buffer_map (buffer, map, GST_MAP_READ) ||
          refuse_map (gst_buffer_peek_memory (buffer, 0), error));
}

/**
 * gst_cube_buffer_get_resident:
 * @copied: (out) (optional): whether that took a copy
 *
 * Returns: (transfer full) (nullable): @buffer's bytes as one memory on @stream's device, fit for a
 * kernel to read
 */
GstMemory *
gst_cube_buffer_get_resident (
    GstBuffer *buffer, GstCubeStream *stream, gboolean *copied, GError **error)
{
  GstCubeAllocator *allocator = gst_cube_allocator_get (gst_cube_stream_get_device (stream));
  guint count = gst_buffer_n_memory (buffer);
  GstMemory *only = count == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;
  GstCubeView view;
  gboolean fit = only && only->allocator == GST_ALLOCATOR (allocator) &&
      gst_cube_memory_get_view (only, &view) && (guintptr) view.pointer % KERNEL_ALIGNMENT == 0;

  if (copied)
    *copied = !fit;
  if (fit)
    return gst_memory_ref (only);

  g_autoptr (GstMemory) whole =
      gst_cube_allocator_alloc (allocator, gst_buffer_get_size (buffer), error);
  return whole && gst_cube_buffer_copy_to_memory (buffer, whole, stream, error)
      ? g_steal_pointer (&whole)
      : NULL;
}
