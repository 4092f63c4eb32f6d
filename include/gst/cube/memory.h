/* GstMemory that lives on a device, or in pinned host memory beside it.
 *
 * Each memory carries the events of its last writer and of its readers, and keeps them when it is
 * freed and reused, so nothing has to wait for a device before letting go of it. gst_memory_map()
 * always works: it waits, downloads if it has to, and uploads what was written on unmap.
 * Everything here is thread-safe. */
#pragma once

#include <gst/cube/stream.h>

G_BEGIN_DECLS

#define GST_CUBE_MEMORY_TYPE "CubeMemory"

#define GST_TYPE_CUBE_ALLOCATOR (gst_cube_allocator_get_type ())
GST_CUBE_API
G_DECLARE_FINAL_TYPE (GstCubeAllocator, gst_cube_allocator, GST, CUBE_ALLOCATOR, GstAllocator)

/**
 * GstCubeAllocatorStatus:
 * @reserved: bytes held from the driver
 * @used: bytes of those in blocks that are handed out
 * @peak: the most that @reserved has been
 * @allocations: how often the driver was asked for memory
 * @reuses: how many requests were met without asking it
 * @imported: bytes of other processes' memory that are mapped, which @reserved leaves out
 */
typedef struct {
  guint64 reserved;
  guint64 used;
  guint64 peak;
  guint64 allocations;
  guint64 reuses;
  guint64 imported;
} GstCubeAllocatorStatus;

GST_CUBE_API GstCubeAllocator *gst_cube_allocator_get (GstCubeDevice *device);
GST_CUBE_API GstCubeAllocator *gst_cube_allocator_get_pinned (GstCubeDevice *device);
GST_CUBE_API GstMemory *gst_cube_allocator_alloc (
    GstCubeAllocator *allocator, gsize size, GError **error);
GST_CUBE_API void gst_cube_allocator_set_block_limits (
    GstCubeAllocator *allocator, gsize smallest, gsize largest);
GST_CUBE_API void gst_cube_allocator_get_status (
    GstCubeAllocator *allocator, GstCubeAllocatorStatus *status);
GST_CUBE_API void gst_cube_allocator_trim (GstCubeAllocator *allocator);

GST_CUBE_API GstMemory *gst_cube_memory_new_wrapped (GstCubeDevice *device, GstMemoryFlags flags,
    gpointer pointer, gsize size, GstCubeEvent *ready, gpointer user_data, GDestroyNotify release,
    GError **error);

/**
 * GstCubeView:
 * @pointer: the memory's first byte, in @device's address space
 */
typedef struct {
  gpointer pointer;
  gsize size;
  GstCubeDevice *device;
} GstCubeView;

GST_CUBE_API gboolean gst_cube_memory_get_view (GstMemory *memory, GstCubeView *view);
GST_CUBE_API gboolean gst_cube_memory_begin (
    GstMemory *memory, GstMapFlags access, GstCubeStream *stream, GError **error);
GST_CUBE_API void gst_cube_memory_end (GstMemory *memory, GstMapFlags access, GstCubeEvent *done);
GST_CUBE_API void gst_cube_memory_expose (GstMemory *memory);
GST_CUBE_API gboolean gst_cube_memory_synchronize (GstMemory *memory, GError **error);
GST_CUBE_API gboolean gst_cube_memory_prefetch (GstMemory *memory, GError **error);
GST_CUBE_API gboolean gst_cube_memory_map (
    GstMemory *memory, GstMapInfo *info, GstMapFlags access, GError **error);
GST_CUBE_API gboolean gst_cube_memory_copy (
    GstMemory *to, gsize offset, GstMemory *from, GstCubeStream *stream, GError **error);

GST_CUBE_API GstCubeDevice *gst_cube_buffer_get_device (GstBuffer *buffer);
GST_CUBE_API gboolean gst_cube_buffer_read (GstBuffer *buffer, GstMapInfo *map, GError **error);
GST_CUBE_API GstMemory *gst_cube_buffer_get_resident (
    GstBuffer *buffer, GstCubeStream *stream, gboolean *copied, GError **error);

G_END_DECLS
