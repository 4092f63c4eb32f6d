/* Streams, events and timers, over a back end's handles. */
#include "device/backend.h"
#include "device/stager.h"
#include "parallel.h"

#include <stdatomic.h>

/* An id that no stream has. */
#define EVERY_STREAM 0
/* So many cores stage as fast as a GPU uploads. */
#define MOST_STAGERS 8

struct _GstCubeStream {
  GstCubeDevice *device;
  gpointer handle;
  guint64 id; /* never reused, unlike the address, so that events need not keep the stream */
  gboolean borrowed;
  GstCubeStager *stager;
};

struct _GstCubeEvent {
  gatomicrefcount references;
  GstCubeDevice *device;
  gpointer handle;
  guint64 stream_id;
  guint64 order;
  atomic_bool done;
};

struct _GstCubeTimer {
  GstCubeStream *stream;
  gpointer start;
  gpointer stop;
};

static guint64
next_id (void)
{
  static _Atomic guint64 count;

  return ++count;
}

/**
 * gst_cube_stream_new:
 *
 * Returns: (transfer full) (nullable): a stream that does not wait for CUDA's default one
 */
GstCubeStream *
gst_cube_stream_new (GstCubeDevice *device, GError **error)
{
  GstCubeStream stream = { .device = device, .id = next_id () };

  if (!gst_cube_backend (device)->stream_new (device, &stream.handle, error))
    return NULL;
  return g_atomic_rc_box_dup (sizeof stream, &stream);
}

/**
 * gst_cube_stream_new_wrapped:
 * @handle: (nullable): a `CUstream` or `cudaStream_t` of @device's primary context, which stays the
 *   caller's and must outlast the result; %NULL for the default stream, and on the host
 *
 * Returns: (transfer full):
 */
GstCubeStream *
gst_cube_stream_new_wrapped (GstCubeDevice *device, gpointer handle)
{
  GstCubeStream stream = { device, handle, next_id (), .borrowed = TRUE };

  return g_atomic_rc_box_dup (sizeof stream, &stream);
}

/**
 * gst_cube_stream_ref: (skip)
 */
GstCubeStream *
gst_cube_stream_ref (GstCubeStream *stream)
{
  return g_atomic_rc_box_acquire (stream);
}

static void
clear_stream (gpointer data)
{
  GstCubeStream *stream = data;

  g_clear_pointer (&stream->stager, gst_cube_stager_free);
  if (!stream->borrowed)
    gst_cube_backend (stream->device)->stream_free (stream->device, stream->handle);
}

/**
 * gst_cube_stream_unref: (skip)
 */
void
gst_cube_stream_unref (GstCubeStream *stream)
{
  g_atomic_rc_box_release_full (stream, clear_stream);
}

GstCubeStream *
gst_cube_stream_get_for_thread (GstCubeDevice *device, GError **error)
{
  static GPrivate key = G_PRIVATE_INIT ((GDestroyNotify) g_hash_table_unref);
  GHashTable *streams = g_private_get (&key);

  if (!streams) {
    streams = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) gst_cube_stream_unref);
    g_private_set (&key, streams);
  }

  GstCubeStream *stream = g_hash_table_lookup (streams, device);
  if (!stream) {
    stream = gst_cube_stream_new (device, error);
    if (stream)
      g_hash_table_insert (streams, device, stream);
  }
  return stream;
}

GstCubeStager *
gst_cube_stream_get_stager (GstCubeStream *stream)
{
  if (g_once_init_enter (&stream->stager))
    g_once_init_leave (&stream->stager,
        gst_cube_stager_new (CLAMP (gst_cube_count_cores () / 2, 1, MOST_STAGERS) - 1));
  return stream->stager;
}

/**
 * gst_cube_stream_get_device:
 *
 * Returns: (transfer none):
 */
GstCubeDevice *
gst_cube_stream_get_device (GstCubeStream *stream)
{
  return stream->device;
}

/**
 * gst_cube_stream_get_handle:
 *
 * Returns: (transfer none) (nullable): the `CUstream`; %NULL on the host
 */
gpointer
gst_cube_stream_get_handle (GstCubeStream *stream)
{
  return stream->handle;
}

/**
 * gst_cube_stream_copy: (skip)
 *
 * Queues a copy between raw pointers, each on the stream's device or on the host. Both must stay
 * valid until it is done. gst_cube_memory_copy() sees to that, and to ordering, by itself.
 */
gboolean
gst_cube_stream_copy (
    GstCubeStream *stream, gpointer to, gconstpointer from, gsize size, GError **error)
{
  return gst_cube_backend (stream->device)
      ->stream_copy (stream->device, stream->handle, to, from, size, error);
}

/* One that is about to be recorded. */
static GstCubeEvent *
take_event (GstCubeDevice *device, guint64 stream_id, GError **error)
{
  GstCubeEvent *event = NULL;

  g_mutex_lock (&device->lock);
  if (device->spare_events->len)
    event = g_ptr_array_steal_index_fast (device->spare_events, device->spare_events->len - 1);
  g_mutex_unlock (&device->lock);

  if (!event) {
    GstCubeEvent fresh = { .device = device };
    if (!gst_cube_backend (device)->event_new (device, FALSE, &fresh.handle, error))
      return NULL;
    event = g_memdup2 (&fresh, sizeof fresh);
  }
  g_atomic_ref_count_init (&event->references);
  event->stream_id = stream_id;
  event->order = next_id ();
  event->done = FALSE;
  return event;
}

/**
 * gst_cube_stream_record:
 *
 * Returns: (transfer full) (nullable): an event that is done when the work queued so far is
 */
GstCubeEvent *
gst_cube_stream_record (GstCubeStream *stream, GError **error)
{
  GstCubeDevice *device = stream->device;
  g_autoptr (GstCubeEvent) event = take_event (device, stream->id, error);

  if (!event ||
      !gst_cube_backend (device)->event_record (device, event->handle, stream->handle, error))
    return NULL;
  return g_steal_pointer (&event);
}

/**
 * gst_cube_device_record:
 *
 * With a driver older than CUDA 12.5, this waits for that work. It must not be called while a CUDA
 * graph is being captured.
 *
 * Returns: (transfer full) (nullable): an event that is done when all the work that this process
 * has queued on @device so far is, on any stream
 */
GstCubeEvent *
gst_cube_device_record (GstCubeDevice *device, GError **error)
{
  g_autoptr (GstCubeEvent) event = take_event (device, EVERY_STREAM, error);

  if (!event || !gst_cube_backend (device)->event_record_all (device, event->handle, error))
    return NULL;
  return g_steal_pointer (&event);
}

/**
 * gst_cube_stream_wait:
 *
 * Makes later work on @stream wait for @event. Only another device's event blocks the caller.
 */
gboolean
gst_cube_stream_wait (GstCubeStream *stream, GstCubeEvent *event, GError **error)
{
  if (event->stream_id == stream->id || gst_cube_event_is_done (event))
    return TRUE;
  if (event->device != stream->device)
    return gst_cube_event_synchronize (event, error);
  return gst_cube_stream_wait_handle (stream, event->handle, error);
}

/**
 * gst_cube_stream_wait_handle:
 * @handle: (nullable): a recorded `CUevent` or `cudaEvent_t`, which may be reused or destroyed at
 *   once; the host ignores it
 *
 * Makes later work on @stream wait for the application's own event.
 */
gboolean
gst_cube_stream_wait_handle (GstCubeStream *stream, gpointer handle, GError **error)
{
  return gst_cube_backend (stream->device)
      ->stream_wait (stream->device, stream->handle, handle, error);
}

gboolean
gst_cube_stream_synchronize (GstCubeStream *stream, GError **error)
{
  return gst_cube_backend (stream->device)
      ->stream_synchronize (stream->device, stream->handle, error);
}

/**
 * gst_cube_event_ref: (skip)
 */
GstCubeEvent *
gst_cube_event_ref (GstCubeEvent *event)
{
  g_atomic_ref_count_inc (&event->references);
  return event;
}

/**
 * gst_cube_event_unref: (skip)
 */
void
gst_cube_event_unref (GstCubeEvent *event)
{
  GstCubeDevice *device = event->device;

  if (!g_atomic_ref_count_dec (&event->references))
    return;
  /* A wait that is already queued keeps to the old recording, so the handle is free for reuse. */
  g_mutex_lock (&device->lock);
  g_ptr_array_add (device->spare_events, event);
  g_mutex_unlock (&device->lock);
}

gboolean
gst_cube_event_is_done (GstCubeEvent *event)
{
  if (!event->done &&
      gst_cube_backend (event->device)->event_is_done (event->device, event->handle))
    event->done = TRUE;
  return event->done;
}

gboolean
gst_cube_event_synchronize (GstCubeEvent *event, GError **error)
{
  if (!event->done &&
      gst_cube_backend (event->device)->event_synchronize (event->device, event->handle, error))
    event->done = TRUE;
  return event->done;
}

gboolean
gst_cube_event_await (GstCubeEvent *event, GError **error)
{
  /* A failed device is never done, and only the real wait says so. */
  for (gint64 start = g_get_monotonic_time (), waited = 0;
       waited < G_TIME_SPAN_SECOND && !gst_cube_event_is_done (event);
       waited = g_get_monotonic_time () - start)
    g_usleep (1 + waited / 16);
  return gst_cube_event_synchronize (event, error);
}

gboolean
gst_cube_event_supersedes (GstCubeEvent *later, GstCubeEvent *earlier)
{
  if (later->stream_id == earlier->stream_id)
    return later->order >= earlier->order;
  return gst_cube_event_is_done (earlier);
}

/**
 * gst_cube_timer_new:
 *
 * Returns: (transfer full) (nullable): a timer of the work queued on @stream between its start and
 * stop
 */
GstCubeTimer *
gst_cube_timer_new (GstCubeStream *stream, GError **error)
{
  const GstCubeDeviceClass *backend = gst_cube_backend (stream->device);
  g_autoptr (GstCubeTimer) timer = g_new0 (GstCubeTimer, 1);

  timer->stream = gst_cube_stream_ref (stream);
  if (!backend->event_new (stream->device, TRUE, &timer->start, error) ||
      !backend->event_new (stream->device, TRUE, &timer->stop, error))
    return NULL;
  return g_steal_pointer (&timer);
}

/**
 * gst_cube_timer_free: (skip)
 */
void
gst_cube_timer_free (GstCubeTimer *timer)
{
  GstCubeDevice *device = timer->stream->device;

  if (timer->start)
    gst_cube_backend (device)->event_free (device, timer->start);
  if (timer->stop)
    gst_cube_backend (device)->event_free (device, timer->stop);
  gst_cube_stream_unref (timer->stream);
  g_free (timer);
}

static gboolean
mark (GstCubeStream *stream, gpointer event, GError **error)
{
  return gst_cube_backend (stream->device)
      ->event_record (stream->device, event, stream->handle, error);
}

gboolean
gst_cube_timer_start (GstCubeTimer *timer, GError **error)
{
  return mark (timer->stream, timer->start, error);
}

gboolean
gst_cube_timer_stop (GstCubeTimer *timer, GError **error)
{
  return mark (timer->stream, timer->stop, error);
}

/**
 * gst_cube_timer_get_elapsed:
 * @elapsed: (out):
 *
 * Waits until the stream has reached the stop.
 */
gboolean
gst_cube_timer_get_elapsed (GstCubeTimer *timer, GstClockTime *elapsed, GError **error)
{
  GstCubeDevice *device = timer->stream->device;
  const GstCubeDeviceClass *backend = gst_cube_backend (device);

  return backend->event_synchronize (device, timer->stop, error) &&
      backend->event_elapsed (device, timer->start, timer->stop, elapsed, error);
}
