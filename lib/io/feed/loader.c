#include "parts.h"

#include "fail.h"

#define STAGING_SIZE (32 << 20)
/* To pin memory takes several times as long as to fill it, so a short run makes do with less. */
#define FIRST_STAGING_SIZE (8 << 20)
#define SHORT_RUN (256 << 20)

void
gst_cube_loader_clear (GstCubeLoader *loader)
{
  g_clear_pointer (&loader->staging, gst_memory_unref);
  if (loader->stream)
    gst_cube_allocator_trim (gst_cube_allocator_get_pinned (loader->device));
  g_clear_pointer (&loader->stream, gst_cube_stream_unref);
  gst_cube_allocator_trim (gst_cube_allocator_get (loader->device));
}

static gboolean
read_into (GstMemory *memory, GstCubeReader *reader, const GstCubeRows *rows, GError **error)
{
  GstMapInfo map;

  if (!gst_cube_memory_map (memory, &map, GST_MAP_WRITE, error))
    return FALSE;

  gboolean read = reader->read (reader, rows, map.data, error);
  gst_memory_unmap (memory, &map);
  return read;
}

static gboolean
upload (GstCubeLoader *loader, GstMemory *frame, GstCubeReader *reader, GstCubeRows strip,
    GError **error)
{
  GstCubeAllocator *pinned = gst_cube_allocator_get_pinned (loader->device);
  gsize row_size = gst_memory_get_sizes (frame, NULL, NULL) / strip.rows;
  gsize step = MAX (
      (loader->bytes + frame->size < SHORT_RUN ? FIRST_STAGING_SIZE : STAGING_SIZE) / row_size, 1);

  if (!loader->stream && !(loader->stream = gst_cube_stream_new (loader->device, error)))
    return FALSE;
  for (GstCubeRows part = strip; part.first_row < strip.rows; part.first_row += step) {
    part.rows = MIN (step, strip.rows - part.first_row);

    /* While the last one is held the allocator hands out another, which fills as that uploads. */
    g_autoptr (GstMemory) staging = gst_cube_allocator_alloc (pinned, part.rows * row_size, error);
    if (!staging || !read_into (staging, reader, &part, error) ||
        !gst_cube_memory_copy (frame, part.first_row * row_size, staging, loader->stream, error))
      return FALSE;
    gst_mini_object_replace ((GstMiniObject **) &loader->staging, GST_MINI_OBJECT (staging));
  }
  loader->bytes += frame->size;
  return TRUE;
}

GstMemory *
gst_cube_loader_load (
    GstCubeLoader *loader, GstCubeReader *reader, guint first_line, guint lines, GError **error)
{
  GstCubeRows strip = gst_cube_rows_of_strip (reader->info, first_line, lines);
  g_autoptr (GstMemory) frame = gst_cube_allocator_alloc (gst_cube_allocator_get (loader->device),
      lines * gst_cube_info_get_line_size (reader->info), error);

  if (!frame ||
      !(loader->direct ? read_into (frame, reader, &strip, error)
                       : upload (loader, frame, reader, strip, error)))
    return NULL;
  return g_steal_pointer (&frame);
}
