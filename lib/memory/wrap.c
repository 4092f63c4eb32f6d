/* An application's own pointer as a frame. */
#include "fail.h"
#include "memory/resident.h"

/**
 * gst_cube_memory_new_wrapped: (skip)
 * @device: where the frame is to be worked on
 * @flags: %GST_MEMORY_FLAG_READONLY keeps every element from writing to it
 * @pointer: on @device, or on the host. A GPU copies from the host at full speed if it is pinned.
 * @ready: (nullable): when the bytes have been written, or %NULL if they have been already
 * @release: (scope async) (nullable): called with @user_data, on any thread, once the memory has
 *   been freed and all the work on it is done; not if this function fails
 *
 * Nothing is copied. Kernels read resident bytes in place if @pointer is a multiple of 16.
 *
 * Returns: (transfer full) (nullable):
 */
GstMemory *
gst_cube_memory_new_wrapped (GstCubeDevice *device, GstMemoryFlags flags, gpointer pointer,
    gsize size, GstCubeEvent *ready, gpointer user_data, GDestroyNotify release, GError **error)
{
  g_return_val_if_fail (device != NULL && pointer != NULL, NULL);

  GstCubeDevice *holder = gst_cube_device_from_pointer (pointer);
  if (holder != device && holder->ordinal != GST_CUBE_DEVICE_HOST)
    return FAIL_NULL (error, FRAME, "the pointer is on %s, not on %s; wrap it for the former",
        holder->label, device->label);

  GstMemory *memory = gst_cube_memory_borrow (
      holder == device ? gst_cube_allocator_get (device) : gst_cube_allocator_get_pinned (device),
      pointer, size, flags, release, user_data);
  if (ready)
    gst_cube_memory_end (memory, GST_MAP_WRITE, ready);
  return memory;
}
