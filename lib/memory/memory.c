/* A block as GstMemory: mapping it, sharing it, and ordering the work on it. */
#include "fail.h"
#include "memory/resident.h"

GstCubeAllocator *
gst_cube_memory_get_allocator (GstMemory *memory)
{
  return GST_IS_CUBE_ALLOCATOR (memory->allocator) ? (GstCubeAllocator *) memory->allocator : NULL;
}

static GstCubeMemory *
get_root (GstMemory *memory)
{
  return (GstCubeMemory *) (memory->parent ? memory->parent : memory);
}

GstCubeSlab *
gst_cube_memory_get_slab (GstMemory *memory, gsize *offset)
{
  GstCubeAllocator *allocator = gst_cube_memory_get_allocator (memory);
  GstCubeBlock *block = allocator && !allocator->pinned ? get_root (memory)->block : NULL;

  if (block && block->slab && offset)
    *offset = block->pointer - block->slab->pointer + memory->offset;
  return block ? block->slab : NULL;
}

GstCubeEvent *
gst_cube_memory_get_pending_write (GstMemory *memory)
{
  GstCubeMemory *self = get_root (memory);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  GstCubeEvent *writer = self->block->writer;

  return writer && !gst_cube_event_is_done (writer) ? gst_cube_event_ref (writer) : NULL;
}

static gboolean
zero_margins (GstMemory *memory, GError **error)
{
  gsize offset = memory->offset, size = memory->size;
  GstMapInfo map;

  if (!gst_memory_map (memory, &map, GST_MAP_WRITE))
    return FAIL (error, DEVICE, "new memory could not be mapped");
  memset (map.data - offset, 0, offset);
  memset (map.data + size, 0, map.maxsize - size);
  gst_memory_unmap (memory, &map);
  return TRUE;
}

GstMemory *
gst_cube_memory_new (GstCubeAllocator *allocator, gsize size, GstCubeIpcBackend backend,
    const GstAllocationParams *params, GError **error)
{
  gsize slack = params->align < GST_CUBE_BLOCK_ALIGNMENT ? 0 : params->align, total;

  if (!g_size_checked_add (&total, size, params->prefix) ||
      !g_size_checked_add (&total, total, params->padding) ||
      !g_size_checked_add (&total, total, slack))
    total = G_MAXSIZE;

  GstCubeBlock *block = gst_cube_heap_take (allocator->heap, total, backend, error);
  if (!block)
    return NULL;

  GstCubeMemory *self = g_new0 (GstCubeMemory, 1);
  g_autoptr (GstMemory) memory = &self->memory;
  gst_memory_init (memory, params->flags, GST_ALLOCATOR (allocator), NULL, total, params->align,
      (-(guintptr) block->pointer & slack) + params->prefix, size);
  self->block = block;
  g_mutex_init (&self->lock);
  if (params->flags & (GST_MEMORY_FLAG_ZERO_PREFIXED | GST_MEMORY_FLAG_ZERO_PADDED) &&
      !zero_margins (memory, error))
    return NULL;
  return g_steal_pointer (&memory);
}

static void
give_back (GstCubeAllocator *allocator, GstCubeMemory *self)
{
  g_autoptr (GstCubeEvent) done =
      self->exposed ? gst_cube_device_record (allocator->device, NULL) : NULL;

  if (done)
    gst_cube_block_note (self->block, GST_MAP_WRITE, done);
  gst_cube_heap_give_back (allocator->heap, self->block);
}

void
gst_cube_memory_free (GstAllocator *allocator, GstMemory *memory)
{
  GstCubeMemory *self = (GstCubeMemory *) memory;
  GstCubeAllocator *owner = (GstCubeAllocator *) allocator;

  if (self->block) {
    g_clear_pointer (&self->mirror, gst_memory_unref);
    if (self->loan)
      gst_cube_loan_end (self->loan, self->exposed ? owner->device : NULL);
    else
      give_back (owner, self);
    g_mutex_clear (&self->lock);
  }
  g_free (self);
}

static GstCubeBlock *
get_mirror (GstCubeMemory *self)
{
  return ((GstCubeMemory *) self->mirror)->block;
}

/* Queues a copy between the block and its mirror. Call with the lock. */
static gboolean
transfer (GstCubeMemory *self, GstCubeBlock *to, GstCubeBlock *from, GError **error)
{
  GstCubeStream *stream =
      gst_cube_stream_get_for_thread (gst_cube_memory_get_allocator (&self->memory)->device, error);

  return stream && gst_cube_block_copy (to, from, self->memory.maxsize, stream, error);
}

/* Call with the lock. */
static gboolean
start_download (GstCubeMemory *self, GError **error)
{
  GstCubeAllocator *allocator = gst_cube_memory_get_allocator (&self->memory);

  if (allocator->host_access || self->mirror_is_current)
    return TRUE;
  if (!self->mirror)
    self->mirror = gst_cube_allocator_alloc (
        gst_cube_allocator_get_pinned (allocator->device), self->memory.maxsize, error);
  self->mirror_is_current =
      self->mirror && (!self->written || transfer (self, get_mirror (self), self->block, error));
  return self->mirror_is_current;
}

static gpointer
get_host_pointer (GstCubeMemory *self, GstMapFlags access, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (!start_download (self, error))
    return NULL;

  GstCubeBlock *block = self->mirror ? get_mirror (self) : self->block;
  return gst_cube_block_wait (block, access, NULL, error) ? block->pointer : NULL;
}

static gpointer
map_memory (GstMemory *memory, GstMapInfo *info, gsize maxsize)
{
  g_autoptr (GError) error = NULL;
  gpointer pointer = get_host_pointer (get_root (memory), info->flags, &error);

  if (!pointer)
    GST_ERROR_OBJECT (memory->allocator, "%s", error->message);
  return pointer;
}

static void
unmap_memory (GstMemory *memory, GstMapInfo *info)
{
  GstCubeMemory *self = get_root (memory);
  g_autoptr (GError) error = NULL;

  if (!(info->flags & GST_MAP_WRITE))
    return;
  g_mutex_lock (&self->lock);
  self->written = TRUE;
  if (self->mirror && !transfer (self, self->block, get_mirror (self), &error))
    g_warning ("What was written to a mapped frame is lost: %s", error->message);
  g_mutex_unlock (&self->lock);
}

static GstMemory *
share_memory (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *root = &get_root (memory)->memory, *share = (GstMemory *) g_new0 (GstCubeMemory, 1);

  gst_memory_init (share, GST_MINI_OBJECT_FLAGS (root) | GST_MINI_OBJECT_FLAG_LOCK_READONLY,
      memory->allocator, root, memory->maxsize, memory->align, memory->offset + offset,
      size < 0 ? memory->size - offset : (gsize) size);
  return share;
}

static GstMemory *
copy_memory (GstMemory *memory, gssize offset, gssize size)
{
  GstCubeAllocator *allocator = gst_cube_memory_get_allocator (memory);
  g_autoptr (GError) error = NULL;
  g_autoptr (GstMemory) part = share_memory (memory, offset, size);
  GstCubeStream *stream = gst_cube_stream_get_for_thread (allocator->device, &error);
  g_autoptr (GstMemory) copy =
      stream ? gst_cube_allocator_alloc (allocator, part->size, &error) : NULL;

  if (copy && gst_cube_memory_copy (copy, 0, part, stream, &error))
    return g_steal_pointer (&copy);
  GST_ERROR_OBJECT (allocator, "%s", error->message);
  return NULL;
}

static gboolean
is_span (GstMemory *first, GstMemory *second, gsize *offset)
{
  if (offset)
    *offset = first->offset - first->parent->offset;
  return first->offset + first->size == second->offset;
}

void
gst_cube_memory_install (GstAllocator *allocator)
{
  allocator->mem_type = GST_CUBE_MEMORY_TYPE;
  allocator->mem_map_full = map_memory;
  allocator->mem_unmap_full = unmap_memory;
  allocator->mem_share = share_memory;
  allocator->mem_copy = copy_memory;
  allocator->mem_is_span = is_span;
}

/**
 * gst_cube_memory_get_view:
 * @view: (out caller-allocates):
 *
 * Work on the pointer goes between gst_cube_memory_begin() and gst_cube_memory_end().
 *
 * Returns: %FALSE for memory that is not from a #GstCubeAllocator
 */
gboolean
gst_cube_memory_get_view (GstMemory *memory, GstCubeView *view)
{
  GstCubeAllocator *allocator = gst_cube_memory_get_allocator (memory);

  if (allocator)
    *view = (GstCubeView){ get_root (memory)->block->pointer + memory->offset, memory->size,
      allocator->device };
  return allocator != NULL;
}

/**
 * gst_cube_memory_begin:
 * @memory: from a #GstCubeAllocator
 * @access: %GST_MAP_READ, %GST_MAP_WRITE or both
 * @stream: (nullable): %NULL to block the caller instead
 *
 * Makes later work on @stream wait for the last write to @memory and, if it writes, for the reads.
 */
gboolean
gst_cube_memory_begin (GstMemory *memory, GstMapFlags access, GstCubeStream *stream, GError **error)
{
  g_return_val_if_fail (gst_cube_memory_get_allocator (memory), FALSE);

  GstCubeMemory *self = get_root (memory);
  if (access & GST_MAP_WRITE && self->loan && GST_MEMORY_IS_READONLY (self))
    return FAIL (error, FRAME, "the frame is read-only, since it is shared; write to a copy");
  g_mutex_lock (&self->lock);
  gboolean ordered = gst_cube_block_wait (self->block, access, stream, error);
  g_mutex_unlock (&self->lock);
  return ordered;
}

/**
 * gst_cube_memory_end:
 * @access: as given to gst_cube_memory_begin()
 * @done: recorded after the work
 *
 * After this the memory can be passed on or freed, while the work is still running.
 */
void
gst_cube_memory_end (GstMemory *memory, GstMapFlags access, GstCubeEvent *done)
{
  g_return_if_fail (gst_cube_memory_get_allocator (memory));

  GstCubeMemory *self = get_root (memory);
  g_mutex_lock (&self->lock);
  gst_cube_block_note (self->block, access, done);
  if (access & GST_MAP_WRITE) {
    self->written = TRUE;
    self->mirror_is_current = FALSE;
  }
  g_mutex_unlock (&self->lock);
}

/**
 * gst_cube_memory_expose:
 * @memory: from a #GstCubeAllocator
 *
 * Takes the place of gst_cube_memory_end() where the pointer goes to code that chooses its own
 * streams, such as a tensor library. Once @memory is freed, it is not reused or given back until
 * all the work that was queued on its device by then is done: see gst_cube_device_record().
 */
void
gst_cube_memory_expose (GstMemory *memory)
{
  GstCubeAllocator *allocator = gst_cube_memory_get_allocator (memory);

  g_return_if_fail (allocator);

  GstCubeMemory *self = get_root (memory);
  g_mutex_lock (&self->lock);
  self->exposed = allocator->device->ordinal != GST_CUBE_DEVICE_HOST;
  g_mutex_unlock (&self->lock);
}

/**
 * gst_cube_memory_synchronize:
 * @memory: of any kind
 *
 * Waits until what has been written to @memory is there.
 */
gboolean
gst_cube_memory_synchronize (GstMemory *memory, GError **error)
{
  return !gst_cube_memory_get_allocator (memory) ||
      gst_cube_memory_begin (memory, GST_MAP_READ, NULL, error);
}

/**
 * gst_cube_memory_prefetch:
 * @memory: of any kind
 *
 * Starts the download that mapping @memory would need, without waiting for it. Unlike
 * gst_memory_map(), this can say why it failed.
 */
gboolean
gst_cube_memory_prefetch (GstMemory *memory, GError **error)
{
  if (!gst_cube_memory_get_allocator (memory))
    return TRUE;

  GstCubeMemory *self = get_root (memory);
  g_mutex_lock (&self->lock);
  gboolean started = start_download (self, error);
  g_mutex_unlock (&self->lock);
  return started;
}
