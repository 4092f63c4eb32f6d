/* The insides of the allocator and of its memory. */
#pragma once

#include "memory/heap.h"

struct _GstCubeAllocator {
  GstAllocator parent;
  GstCubeDevice *device;
  gboolean pinned;
  gboolean host_access; /* the CPU can use its blocks as they are */
  GstCubeHeap *heap;
};

typedef struct _GstCubeLoan GstCubeLoan;

/* In a share of another memory, only the parent has the fields after the first. */
typedef struct {
  GstMemory memory;
  GstCubeBlock *block;
  GstCubeLoan *loan; /* holds the block, if it is not the heap's */
  GMutex lock; /* guards the block's events, and the rest */
  gboolean written;
  gboolean exposed; /* to work that leaves no event */
  GstMemory *mirror; /* pinned; what a map hands out where the CPU cannot use the block */
  gboolean mirror_is_current;
} GstCubeMemory;

void gst_cube_memory_install (GstAllocator *allocator);
GstMemory *gst_cube_memory_new (GstCubeAllocator *allocator, gsize size, GstCubeIpcBackend backend,
    const GstAllocationParams *params, GError **error);
void gst_cube_memory_free (GstAllocator *allocator, GstMemory *memory);

/* @memory's allocator, or NULL if it is not one of ours. */
GstCubeAllocator *gst_cube_memory_get_allocator (GstMemory *memory);
/* The slab of the resident heap that holds @memory, or NULL for memory of any other kind. */
GstCubeSlab *gst_cube_memory_get_slab (GstMemory *memory, gsize *offset);
/* A reference to the event of a write that is still running, or NULL. */
GstCubeEvent *gst_cube_memory_get_pending_write (GstMemory *memory);
gboolean gst_cube_buffer_copy_to_memory (
    GstBuffer *buffer, GstMemory *to, GstCubeStream *stream, GError **error);

/* Wraps bytes that are on @allocator's device, and already written. @notify is called, perhaps on
 * another thread, once the memory has been freed and the work on it is done. */
GstMemory *gst_cube_memory_borrow (GstCubeAllocator *allocator, gpointer pointer, gsize size,
    GstMemoryFlags flags, GDestroyNotify notify, gpointer data);
/* All the work that has been queued on @exposed_on, if that is given, counts as work on it. */
void gst_cube_loan_end (GstCubeLoan *loan, GstCubeDevice *exposed_on);

/* While a preference stands, the whole process allocates for @backend wherever that works, so that
 * frames need no copy to be shared by it. The latest one counts. */
void gst_cube_allocator_add_preference (GstCubeIpcBackend backend);
void gst_cube_allocator_remove_preference (GstCubeIpcBackend backend);
