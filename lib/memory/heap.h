/* Cuts a device's slabs into blocks, and keeps freed blocks for reuse. Thread-safe. */
#pragma once

#include "device/backend.h"

/* Every block starts on a multiple of this. */
#define GST_CUBE_BLOCK_ALIGNMENT 256

typedef struct _GstCubeHeap GstCubeHeap;

/* Its holder guards the events, which outlive each use so that the next is ordered after it. */
typedef struct {
  GstCubeSlab *slab; /* NULL if it is borrowed */
  guint8 *pointer;
  GstCubeEvent *writer;
  GPtrArray *readers; /* since that write */
  gpointer shelf; /* these two are the heap's */
  GList link;
} GstCubeBlock;

GstCubeHeap *gst_cube_heap_new (GstCubeDevice *device, gboolean pinned);
GstCubeBlock *gst_cube_heap_take (
    GstCubeHeap *heap, gsize size, GstCubeIpcBackend backend, GError **error);
void gst_cube_heap_give_back (GstCubeHeap *heap, GstCubeBlock *block);
void gst_cube_heap_trim (GstCubeHeap *heap);
void gst_cube_heap_set_limits (GstCubeHeap *heap, gsize smallest, gsize largest);
void gst_cube_heap_get_status (GstCubeHeap *heap, GstCubeAllocatorStatus *status);

/* Orders @access after what it conflicts with: on @stream, or by blocking if that is NULL. */
gboolean gst_cube_block_wait (
    GstCubeBlock *block, GstMapFlags access, GstCubeStream *stream, GError **error);
void gst_cube_block_note (GstCubeBlock *block, GstMapFlags access, GstCubeEvent *done);
gboolean gst_cube_block_is_idle (GstCubeBlock *block);
/* Lets go of @block's events; the second waits for them first. */
void gst_cube_block_forget (GstCubeBlock *block);
void gst_cube_block_clear (GstCubeBlock *block);
gboolean gst_cube_block_copy (
    GstCubeBlock *to, GstCubeBlock *from, gsize size, GstCubeStream *stream, GError **error);
