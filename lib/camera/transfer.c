#include "camera/transfer.h"

#include "fail.h"

#define DEPTH 3

/* The latest memories of one use. An allocator hands out the block that it got back last, whose
 * work may still be running; while these are held it must hand out others, so one frame's copy
 * overlaps the kernels on the last. Waiting for the oldest bounds what is in flight. */
typedef struct {
  GstMemory *memories[DEPTH];
  guint oldest;
} Window;

struct _GstCubeTransfer {
  GstCubeRun run;
  GstCubeDevice *device;
  gboolean asynchronous;
  GstCubeStream *copies; /* apart from the run's, so that they overlap its kernels */
  Window raw;
  Window cubes;
  GHashTable *unpackers; /* the run's kernels, by stride */
};

GstCubeTransfer *
gst_cube_transfer_new (GstCubeStream *stream)
{
  GstCubeTransfer *transfer = g_new0 (GstCubeTransfer, 1);

  gst_cube_run_init (&transfer->run, stream);
  transfer->device = gst_cube_stream_get_device (stream);
  transfer->asynchronous =
      gst_cube_device_supports (transfer->device, GST_CUBE_FEATURE_ASYNC, NULL);
  transfer->unpackers = g_hash_table_new (NULL, NULL);
  return transfer;
}

void
gst_cube_transfer_free (GstCubeTransfer *transfer)
{
  for (guint i = 0; i < DEPTH; i++) {
    g_clear_pointer (&transfer->raw.memories[i], gst_memory_unref);
    g_clear_pointer (&transfer->cubes.memories[i], gst_memory_unref);
  }
  g_clear_pointer (&transfer->copies, gst_cube_stream_unref);
  g_hash_table_unref (transfer->unpackers);
  gst_cube_run_clear (&transfer->run);
  g_free (transfer);
}

gboolean
gst_cube_transfer_finish (GstCubeTransfer *transfer, GError **error)
{
  return (!transfer->copies || gst_cube_stream_synchronize (transfer->copies, error)) &&
      gst_cube_stream_synchronize (transfer->run.stream, error);
}

void
gst_cube_transfer_collect_counters (GstCubeTransfer *transfer, GstCubeUploadCounters *totals)
{
  totals->copies += transfer->run.counters.copies;
  totals->launches += transfer->run.counters.launches;
  totals->compiles += transfer->run.counters.compiles;
  transfer->run.counters = (GstCubeCounters){ 0 };
}

static gboolean
hold (GstCubeTransfer *transfer, Window *window, GstMemory *memory, GError **error)
{
  if (!transfer->asynchronous)
    return TRUE;

  g_autoptr (GstMemory) oldest = window->memories[window->oldest];
  window->memories[window->oldest] = gst_memory_ref (memory);
  window->oldest = (window->oldest + 1) % DEPTH;
  return !oldest || gst_cube_memory_synchronize (oldest, error);
}

static GstMemory *
allocate (GstCubeTransfer *transfer, Window *window, gsize size, GError **error)
{
  g_autoptr (GstMemory) memory =
      gst_cube_allocator_alloc (gst_cube_allocator_get (transfer->device), size, error);

  return memory && hold (transfer, window, memory, error) ? g_steal_pointer (&memory) : NULL;
}

static gboolean
copy_buffer (
    GstCubeTransfer *transfer, GstMemory *to, gsize offset, GstBuffer *from, GError **error)
{
  if (!transfer->copies && !(transfer->copies = gst_cube_stream_new (transfer->device, error)))
    return FALSE;
  for (guint i = 0; i < gst_buffer_n_memory (from); i++) {
    GstMemory *part = gst_buffer_peek_memory (from, i);
    if (!gst_cube_memory_copy (to, offset, part, transfer->copies, error))
      return FALSE;
    offset += part->size;
  }
  transfer->run.counters.copies++;
  return TRUE;
}

static GstMemory *
peek_resident (GstCubeTransfer *transfer, GstBuffer *buffer)
{
  GstMemory *only = gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;

  return only && only->allocator == GST_ALLOCATOR (gst_cube_allocator_get (transfer->device))
      ? only
      : NULL;
}

static GstMemory *
make_resident (GstCubeTransfer *transfer, Window *window, GstBuffer *buffer, GError **error)
{
  GstMemory *own = peek_resident (transfer, buffer);

  if (own)
    return gst_memory_ref (own);

  g_autoptr (GstMemory) copy = allocate (transfer, window, gst_buffer_get_size (buffer), error);
  return copy && copy_buffer (transfer, copy, 0, buffer, error) ? g_steal_pointer (&copy) : NULL;
}

GstMemory *
gst_cube_transfer_bytes (GstCubeTransfer *transfer, GstBuffer *buffer, GError **error)
{
  return make_resident (transfer, &transfer->cubes, buffer, error);
}

static GstCubeKernel *
get_unpacker (GstCubeTransfer *transfer, const GstCubeSensor *sensor, gsize stride, GError **error)
{
  GstCubeKernel *kernel = g_hash_table_lookup (transfer->unpackers, GSIZE_TO_POINTER (stride));

  if (!kernel) {
    g_autoptr (GstCubeProgram) routine = gst_cube_sensor_new_routine (sensor, stride);
    kernel = gst_cube_kernel_new (&transfer->run, routine, NULL, error);
    g_hash_table_insert (transfer->unpackers, GSIZE_TO_POINTER (stride), kernel);
  }
  return kernel;
}

gboolean
gst_cube_transfer_piece (GstCubeTransfer *transfer, const GstCubeSensor *sensor, GstBuffer *frame,
    GstMemory **cube, guint slot, guint slots, GError **error)
{
  gsize piece = gst_cube_sensor_get_piece_size (sensor), size;
  GstCubeStorage storage;

  if (!gst_cube_storage_find (&storage, sensor, frame, error))
    return FALSE;

  gboolean as_it_is = gst_cube_sensor_is_piece (sensor, frame);
  if (as_it_is && slots == 1) {
    *cube = gst_cube_transfer_bytes (transfer, frame, error);
    return *cube != NULL;
  }
  if (!*cube)
    *cube = allocate (transfer, &transfer->cubes,
        g_size_checked_mul (&size, piece, slots) ? size : G_MAXSIZE, error);
  if (!*cube)
    return FALSE;
  if (as_it_is)
    return copy_buffer (transfer, *cube, slot * piece, frame, error);

  g_autoptr (GstMemory) raw = make_resident (transfer, &transfer->raw, frame, error);
  GstCubeKernel *kernel = raw ? get_unpacker (transfer, sensor, storage.stride, error) : NULL;
  if (!kernel)
    return FALSE;

  g_autoptr (GstMemory) input = gst_memory_share (raw, (gssize) storage.offset, -1);
  g_autoptr (GstMemory) output = gst_memory_share (*cube, (gssize) (slot * piece), (gssize) piece);
  if (!input)
    return FAIL (error, FRAME, "a frame is still mapped for writing; unmap it before pushing it");
  return gst_cube_kernel_launch (
      kernel, &(GstCubeLaunch){ input, output, .lines = sensor->lines }, error);
}
