#include "memory/heap.h"

#include "fail.h"

/* When the heap has to grow, slabs that have been idle for this long go back first. */
#define STALE_AFTER G_TIME_SPAN_SECOND
#define LARGEST_REQUEST ((gsize) 1 << 56)

/* A slab is cut into blocks of one size, as they are needed. */
typedef struct {
  GstCubeSlab *memory;
  GstCubeIpcBackend asked_for;
  gsize block_size;
  gsize cut; /* bytes */
  guint taken;
  gint64 idle_since;
  GQueue spare;
} Slab;

struct _GstCubeHeap {
  GstCubeDevice *device;
  gboolean pinned;

  GMutex lock;
  gsize smallest;
  gsize largest;
  GQueue slabs; /* those with room, the most recently used first */
  GstCubeAllocatorStatus status;
};

GstCubeHeap *
gst_cube_heap_new (GstCubeDevice *device, gboolean pinned)
{
  GstCubeHeap *heap = g_new0 (GstCubeHeap, 1);

  heap->device = device;
  heap->pinned = pinned;
  heap->largest = G_MAXSIZE;
  g_mutex_init (&heap->lock);
  return heap;
}

static gsize
round_up (gsize size, gsize unit)
{
  return divide_up (size, unit) * unit;
}

/* Eight sizes to an octave: near-equal requests share blocks, and at most an eighth is wasted. */
static gsize
choose_block_size (gsize size)
{
  gsize step = ((gsize) 1 << g_bit_storage (size)) / 16;

  return round_up (MAX (size, 1), CLAMP (step, GST_CUBE_BLOCK_ALIGNMENT, 16 * GST_CUBE_SLAB_UNIT));
}

static gboolean
has_room (const Slab *slab)
{
  return slab->spare.length || slab->cut + slab->block_size <= slab->memory->size;
}

static void
free_slab (GstCubeHeap *heap, Slab *slab)
{
  GList *link;

  while ((link = g_queue_pop_head_link (&slab->spare))) {
    GstCubeBlock *block = link->data;
    gst_cube_block_clear (block);
    g_free (block);
  }
  g_atomic_int_set (&slab->memory->abandoned, TRUE);
  gst_cube_slab_unref (slab->memory);
  g_free (slab);
}

/* Frees the idle slabs that are too large to keep, or were last used before @time. */
static void
release (GstCubeHeap *heap, gint64 time)
{
  g_autoptr (GSList) unwanted = NULL;

  g_mutex_lock (&heap->lock);
  for (GList *link = heap->slabs.head, *next; link; link = next) {
    Slab *slab = link->data;
    next = link->next;
    if (slab->taken == 0 && (slab->idle_since < time || slab->block_size > heap->largest)) {
      g_queue_delete_link (&heap->slabs, link);
      heap->status.reserved -= slab->memory->size;
      unwanted = g_slist_prepend (unwanted, slab);
    }
  }
  g_mutex_unlock (&heap->lock);

  for (GSList *link = unwanted; link; link = link->next)
    free_slab (heap, link->data);
}

void
gst_cube_heap_trim (GstCubeHeap *heap)
{
  release (heap, G_MAXINT64);
}

static void
explain_failure (GstCubeHeap *heap, gsize size, const gchar *cause, GError **error)
{
  g_autofree gchar *wanted = g_format_size_full (size, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree gchar *room = NULL;
  guint64 free_bytes, total_bytes;

  if (!heap->pinned && gst_cube_device_get_memory (heap->device, &free_bytes, &total_bytes, NULL))
    room = g_strdup_printf (", which has %" G_GUINT64_FORMAT " MiB free", free_bytes >> 20);
  (void) FAIL (error, NO_MEMORY,
      "could not allocate %s of %smemory on %s%s: %s. Use shorter strips (the source's lines "
      "property), or free some memory",
      wanted, heap->pinned ? "pinned " : "", heap->device->label, room ? room : "", cause);
}

static Slab *
new_slab (GstCubeHeap *heap, gsize block_size, GstCubeIpcBackend backend, GError **error)
{
  gsize size = round_up (block_size, GST_CUBE_SLAB_UNIT);
  Slab slab = { .asked_for = backend, .block_size = block_size };
  g_autoptr (GError) cause = NULL;

  release (heap, g_get_monotonic_time () - STALE_AFTER);
  slab.memory = gst_cube_slab_new (heap->device, size, heap->pinned, backend, NULL);
  if (!slab.memory) {
    gst_cube_heap_trim (heap);
    slab.memory = gst_cube_slab_new (heap->device, size, heap->pinned, backend, &cause);
    if (!slab.memory) {
      if (cause->code == GST_CUBE_ERROR_NO_MEMORY)
        explain_failure (heap, block_size, cause->message, error);
      else
        g_propagate_error (error, g_steal_pointer (&cause));
      return NULL;
    }
  }
  return g_memdup2 (&slab, sizeof slab);
}

/* Call with the lock, on a slab that has room and is not in the list. */
static GstCubeBlock *
take_from (GstCubeHeap *heap, Slab *slab)
{
  GList *link = g_queue_pop_head_link (&slab->spare);
  GstCubeBlock *block = link ? link->data : g_new0 (GstCubeBlock, 1);

  if (!link) {
    block->slab = slab->memory;
    block->shelf = slab;
    block->pointer = slab->memory->pointer + slab->cut;
    block->readers = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_cube_event_unref);
    block->link.data = block;
    slab->cut += slab->block_size;
  }
  slab->taken++;
  heap->status.used += slab->block_size;
  if (has_room (slab))
    g_queue_push_head (&heap->slabs, slab);
  return block;
}

GstCubeBlock *
gst_cube_heap_take (GstCubeHeap *heap, gsize size, GstCubeIpcBackend backend, GError **error)
{
  GstCubeBlock *block = NULL;

  if (size > LARGEST_REQUEST) {
    explain_failure (heap, size, "no device is that large", error);
    return NULL;
  }

  g_mutex_lock (&heap->lock);
  gsize block_size = choose_block_size (MAX (size, heap->smallest));
  for (GList *link = heap->slabs.head; link; link = link->next) {
    Slab *slab = link->data;
    if (slab->block_size == block_size &&
        (backend ? slab->memory->backend == backend : !slab->asked_for)) {
      g_queue_delete_link (&heap->slabs, link);
      block = take_from (heap, slab);
      heap->status.reuses++;
      break;
    }
  }
  g_mutex_unlock (&heap->lock);
  if (block)
    return block;

  Slab *slab = new_slab (heap, block_size, backend, error);
  if (!slab)
    return NULL;
  g_mutex_lock (&heap->lock);
  heap->status.allocations++;
  heap->status.reserved += slab->memory->size;
  heap->status.peak = MAX (heap->status.peak, heap->status.reserved);
  block = take_from (heap, slab);
  g_mutex_unlock (&heap->lock);
  return block;
}

void
gst_cube_heap_give_back (GstCubeHeap *heap, GstCubeBlock *block)
{
  Slab *slab = block->shelf;

  g_mutex_lock (&heap->lock);
  if (!has_room (slab))
    g_queue_push_head (&heap->slabs, slab);
  g_queue_push_head_link (&slab->spare, &block->link);
  heap->status.used -= slab->block_size;
  if (--slab->taken == 0)
    slab->idle_since = g_get_monotonic_time ();
  gboolean too_large = slab->block_size > heap->largest;
  g_mutex_unlock (&heap->lock);

  if (too_large)
    release (heap, G_MININT64);
}

void
gst_cube_heap_set_limits (GstCubeHeap *heap, gsize smallest, gsize largest)
{
  g_mutex_lock (&heap->lock);
  heap->smallest = MIN (smallest, LARGEST_REQUEST);
  heap->largest = largest && largest < LARGEST_REQUEST ? choose_block_size (largest) : G_MAXSIZE;
  g_mutex_unlock (&heap->lock);
  release (heap, G_MININT64);
}

void
gst_cube_heap_get_status (GstCubeHeap *heap, GstCubeAllocatorStatus *status)
{
  g_mutex_lock (&heap->lock);
  *status = heap->status;
  g_mutex_unlock (&heap->lock);
}
