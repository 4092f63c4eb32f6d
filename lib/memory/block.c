/* The order of reads and writes of one block. */
#include "memory/heap.h"

static gboolean
wait_for (GstCubeEvent *event, GstCubeStream *stream, GError **error)
{
  return stream ? gst_cube_stream_wait (stream, event, error)
                : gst_cube_event_synchronize (event, error);
}

gboolean
gst_cube_block_wait (GstCubeBlock *block, GstMapFlags access, GstCubeStream *stream, GError **error)
{
  if (block->writer && !wait_for (block->writer, stream, error))
    return FALSE;
  for (guint i = 0; access & GST_MAP_WRITE && i < block->readers->len; i++) {
    if (!wait_for (block->readers->pdata[i], stream, error))
      return FALSE;
  }
  return TRUE;
}

void
gst_cube_block_note (GstCubeBlock *block, GstMapFlags access, GstCubeEvent *done)
{
  gst_cube_event_ref (done);
  if (access & GST_MAP_WRITE) {
    g_clear_pointer (&block->writer, gst_cube_event_unref);
    block->writer = done;
    g_ptr_array_set_size (block->readers, 0);
    return;
  }
  for (guint i = block->readers->len; i-- > 0;) {
    if (gst_cube_event_supersedes (done, block->readers->pdata[i]))
      g_ptr_array_remove_index_fast (block->readers, i);
  }
  g_ptr_array_add (block->readers, done);
}

gboolean
gst_cube_block_is_idle (GstCubeBlock *block)
{
  for (guint i = 0; i < block->readers->len; i++) {
    if (!gst_cube_event_is_done (block->readers->pdata[i]))
      return FALSE;
  }
  return !block->writer || gst_cube_event_is_done (block->writer);
}

void
gst_cube_block_forget (GstCubeBlock *block)
{
  g_clear_pointer (&block->writer, gst_cube_event_unref);
  g_clear_pointer (&block->readers, g_ptr_array_unref);
}

void
gst_cube_block_clear (GstCubeBlock *block)
{
  if (block->writer)
    g_ptr_array_add (block->readers, g_steal_pointer (&block->writer));
  /* If this fails the device has faulted, and nothing is using the memory any more. */
  for (guint i = 0; i < block->readers->len; i++)
    gst_cube_event_await (block->readers->pdata[i], NULL);
  gst_cube_block_forget (block);
}

gboolean
gst_cube_block_copy (
    GstCubeBlock *to, GstCubeBlock *from, gsize size, GstCubeStream *stream, GError **error)
{
  if (!gst_cube_block_wait (from, GST_MAP_READ, stream, error) ||
      !gst_cube_block_wait (to, GST_MAP_WRITE, stream, error) ||
      !gst_cube_stream_copy (stream, to->pointer, from->pointer, size, error))
    return FALSE;

  g_autoptr (GstCubeEvent) done = gst_cube_stream_record (stream, error);
  if (!done)
    return FALSE;
  gst_cube_block_note (from, GST_MAP_READ, done);
  gst_cube_block_note (to, GST_MAP_WRITE, done);
  return TRUE;
}
