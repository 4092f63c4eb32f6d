/* A server's life, and what it is told of its stream. */
#include "fail.h"
#include "ipc/server-private.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* For the last frames to leave when the server is freed. */
#define GRACE (250 * GST_MSECOND)

static void
clear_server (gpointer data)
{
  GstCubeIpcServer *self = data;

  /* The last job of either may be what got us here. */
  if (self->waiter)
    g_thread_pool_free (self->waiter, FALSE, FALSE);
  if (self->copier)
    g_thread_pool_free (self->copier, FALSE, FALSE);
  if (self->stream)
    gst_cube_allocator_trim (gst_cube_allocator_get (gst_cube_stream_get_device (self->stream)));
  if (self->copier)
    gst_cube_allocator_trim (
        gst_cube_allocator_get (gst_cube_device_get (GST_CUBE_DEVICE_HOST, NULL)));
  g_clear_pointer (&self->stream, gst_cube_stream_unref);
  g_clear_pointer (&self->info, gst_cube_info_free);
  g_bytes_unref (self->caps);
  g_bytes_unref (self->segment);
  g_ptr_array_unref (self->peers);
  g_queue_clear_full (&self->warnings, g_free);
  g_clear_error (&self->failure);
  close (self->wake);
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
}

void
gst_cube_server_unref (GstCubeIpcServer *server)
{
  g_atomic_rc_box_release_full (server, clear_server);
}

/**
 * gst_cube_ipc_server_new:
 *
 * Takes the address, and admits consumers from now on. While a server with a named backend exists,
 * the process allocates its frames for that backend.
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeIpcServer *
gst_cube_ipc_server_new (const GstCubeIpcServerSettings *settings, GError **error)
{
  g_autoptr (GstCubeListener) listener =
      gst_cube_listener_new (settings->address, settings->group, error);

  if (!listener)
    return NULL;

  gint wake = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (wake < 0)
    return FAIL_NULL (error, UNAVAILABLE, "could not start a server: %s", g_strerror (errno));

  GstCubeIpcServer *self = g_atomic_rc_box_new0 (GstCubeIpcServer);
  self->settings = *settings;
  self->settings.address = self->settings.group = NULL;
  if (!settings->max_backlog)
    self->settings.max_backlog = GST_CUBE_IPC_DEFAULT_MAX_BACKLOG;
  self->wake = wake;
  self->listener = g_steal_pointer (&listener);
  self->peers = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_cube_peer_free);
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
  gst_cube_ipc_server_set_segment (self, NULL, NULL);
  if (settings->backend)
    gst_cube_allocator_add_preference (settings->backend);
  self->thread = g_thread_new ("cube-ipc", gst_cube_server_serve, g_atomic_rc_box_acquire (self));
  return self;
}

/**
 * gst_cube_ipc_server_free: (skip)
 *
 * Ends the consumers' streams and gives up the address, within a fraction of a second. Frames that
 * consumers still hold stay as they are until they are released.
 */
void
gst_cube_ipc_server_free (GstCubeIpcServer *self)
{
  const gchar *fault = gst_cube_get_last_fault ();

  /* Another element may have been the one to hear of it. Consumers must not take it for the end. */
  g_mutex_lock (&self->lock);
  if (fault && !self->ended && !self->failure)
    (void) FAIL (&self->failure, FAULT, "%s", fault);
  g_mutex_unlock (&self->lock);
  gst_cube_ipc_server_set_flushing (self, FALSE);
  gst_cube_ipc_server_finish (self, GRACE, NULL);
  if (self->settings.backend)
    gst_cube_allocator_remove_preference (self->settings.backend);

  g_mutex_lock (&self->lock);
  self->closing = TRUE;
  gst_cube_server_wake (self);
  while (self->listener)
    g_cond_wait (&self->changed, &self->lock);
  gboolean lingers = self->peers->len > 0;
  g_mutex_unlock (&self->lock);

  if (lingers)
    g_thread_unref (self->thread);
  else
    g_thread_join (self->thread);
  gst_cube_server_unref (self);
}

/**
 * gst_cube_ipc_server_set_device:
 *
 * Says, before the first frame, where frames are shared from. By default that is the first frame's
 * device. With the backend `memfd` it is always the host.
 *
 * Returns: whether the backend works there
 */
gboolean
gst_cube_ipc_server_set_device (GstCubeIpcServer *self, GstCubeDevice *device, GError **error)
{
  g_return_val_if_fail (!self->stream, FALSE);

  if (self->settings.backend == GST_CUBE_IPC_BACKEND_MEMFD)
    device = gst_cube_device_get (GST_CUBE_DEVICE_HOST, NULL);
  return (self->backend = gst_cube_ipc_backend_resolve (self->settings.backend, device, error)) &&
      (self->stream = gst_cube_stream_new (device, error));
}

static void
remember (GBytes **message, WireType type, gconstpointer fixed, const gchar *text)
{
  GByteArray *bytes = g_byte_array_new ();

  gst_cube_wire_append (bytes, type, fixed, text, text ? strlen (text) + 1 : 0);
  g_bytes_unref (*message);
  *message = g_byte_array_free_to_bytes (bytes);
}

/**
 * gst_cube_ipc_server_set_caps:
 * @caps: of the frames that follow; fixed, and resident or plain
 */
gboolean
gst_cube_ipc_server_set_caps (GstCubeIpcServer *self, const GstCaps *caps, GError **error)
{
  g_autoptr (GstCubeInfo) info = gst_cube_info_new_from_caps (caps, error);
  g_autofree gchar *text =
      info ? gst_cube_wire_print_structure (gst_caps_get_structure (caps, 0)) : NULL;

  if (!text || !gst_cube_wire_check_text_size (WIRE_CAPS, strlen (text) + 1, error))
    return FALSE;
  g_clear_pointer (&self->info, gst_cube_info_free);
  self->info = g_steal_pointer (&info);
  self->strip = (GstCubeStrip){ 0 };
  remember (&self->caps, WIRE_CAPS, NULL, text);
  return TRUE;
}

/**
 * gst_cube_ipc_server_set_segment:
 * @segment: (nullable): of the frames that follow; unless it is in time, they get the default one
 * @timing: (nullable): by default the stream is not live
 */
void
gst_cube_ipc_server_set_segment (
    GstCubeIpcServer *self, const GstSegment *segment, const GstCubeIpcTiming *timing)
{
  GstSegment whole;

  gst_segment_init (&whole, GST_FORMAT_TIME);

  WireSegment wire =
      gst_cube_wire_pack_segment (segment && segment->format == GST_FORMAT_TIME ? segment : &whole,
          timing ? timing : &(GstCubeIpcTiming){ 0 });
  remember (&self->segment, WIRE_SEGMENT, &wire, NULL);
  g_mutex_lock (&self->lock);
  self->live = wire.live != 0;
  g_mutex_unlock (&self->lock);
}

/**
 * gst_cube_ipc_server_abort:
 *
 * Says, from any thread, that the stream is incomplete. When it is finished, or the server freed,
 * consumers get the frames that were sent, and then fail as if this process had died.
 */
void
gst_cube_ipc_server_abort (GstCubeIpcServer *self)
{
  g_mutex_lock (&self->lock);
  self->aborted = TRUE;
  g_mutex_unlock (&self->lock);
}

/**
 * gst_cube_ipc_server_set_flushing:
 *
 * While this is set, from any thread, sending and finishing return %GST_CUBE_IPC_FLUSHING.
 */
void
gst_cube_ipc_server_set_flushing (GstCubeIpcServer *self, gboolean flushing)
{
  g_mutex_lock (&self->lock);
  self->flushing = flushing;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
}

/**
 * gst_cube_ipc_server_get_counters:
 * @counters: (out caller-allocates):
 *
 * For any thread.
 */
void
gst_cube_ipc_server_get_counters (GstCubeIpcServer *self, GstCubeIpcCounters *counters)
{
  g_mutex_lock (&self->lock);
  *counters = self->counters;
  counters->consumers = gst_cube_server_count_consumers (self);
  g_mutex_unlock (&self->lock);
}
