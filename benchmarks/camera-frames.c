#include "camera-frames.h"

/* The buffers are more than a core's cache holds. */
#define ROTATED_BYTES ((gsize) 32 << 20)

GPtrArray *
camera_frames_new (GstQuery *offer, gsize size)
{
  GPtrArray *frames = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  g_autoptr (GstAllocator) allocator = NULL;
  g_autoptr (GstBufferPool) pool = NULL;
  guint pool_size = 0;
  GstMapInfo map;

  if (gst_query_get_n_allocation_params (offer))
    gst_query_parse_nth_allocation_param (offer, 0, &allocator, NULL);
  if (gst_query_get_n_allocation_pools (offer))
    gst_query_parse_nth_allocation_pool (offer, 0, &pool, &pool_size, NULL, NULL);
  /* A pool's rows are padded to four bytes, and the camera's may not be. */
  if (pool && pool_size == size)
    gst_buffer_pool_set_active (pool, TRUE);
  else
    gst_clear_object (&pool);
  while (frames->len < CLAMP (ROTATED_BYTES / size, 4, 256)) {
    GstBuffer *frame = NULL;
    if (!pool || gst_buffer_pool_acquire_buffer (pool, &frame, NULL) != GST_FLOW_OK)
      frame = gst_buffer_new_allocate (allocator, size, NULL);
    gst_buffer_map (frame, &map, GST_MAP_WRITE);
    for (gsize i = 0; i < map.size / 2; i++)
      ((guint16 *) map.data)[i] = 200 + (i * 7919 + frames->len) % 3800;
    gst_buffer_unmap (frame, &map);
    g_ptr_array_add (frames, frame);
  }
  if (pool)
    gst_buffer_pool_set_active (pool, FALSE);
  return frames;
}
