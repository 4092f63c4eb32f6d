/* Waiting for a producer and for its frames. */
#include "fail.h"
#include "ipc/address.h"
#include "ipc/export.h"
#include "ipc/rhythm.h"
#include "ipc/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define RETRY (20 * G_TIME_SPAN_MILLISECOND)
/* A release from another thread may have found the socket full. */
#define LONGEST_SLEEP G_TIME_SPAN_SECOND

struct _GstCubeIpcClient {
  gchar *address;
  gchar *path;
  gboolean leaky;
  GstCubeDevice *device; /* NULL leaves frames where they are */
  GPtrArray *devices;
  GstCubeIpcWarnFunc warn;
  gpointer user_data;

  GstCubeSession *session;
  GstCubeIpcResult outcome; /* of the last session */
  GstCubeIpcTiming timing;
  GstCubeRhythm rhythm;
  GstCubeStream *stream; /* for copies */
  gboolean warned;

  gint wake; /* an eventfd that is readable while flushing */
  gint flushing;
  GMutex lock;
  GstCubeIpcCounters counters;
};

/**
 * gst_cube_ipc_client_new:
 * @address: (nullable): a name, or a path if it has a slash
 * @device: (nullable): where frames are wanted; by default wherever the producer has them, if that
 *   device is allowed
 * @leaky: take the newest frame each time, and never hold the producer back; it then gets no more
 *   while it holds four
 *
 * Returns: (transfer full) (nullable): a client that is not connected yet
 */
GstCubeIpcClient *
gst_cube_ipc_client_new (
    const gchar *address, GstCubeDevice *device, gboolean leaky, GError **error)
{
  g_autoptr (GstCubeIpcClient) self = g_new0 (GstCubeIpcClient, 1);

  g_mutex_init (&self->lock);
  self->wake = eventfd (0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (self->wake < 0)
    return FAIL_NULL (error, UNAVAILABLE, "could not start a client: %s", g_strerror (errno));
  self->address = g_strdup (address ? address : GST_CUBE_IPC_DEFAULT_ADDRESS);
  self->leaky = leaky;
  self->device = device;
  self->outcome = GST_CUBE_IPC_ERROR;
  if (!(self->path = gst_cube_address_resolve (address, error)) ||
      !(self->devices = device ? g_ptr_array_new () : gst_cube_device_get_allowed (error)))
    return NULL;
  if (device)
    g_ptr_array_add (self->devices, device);

  /* This starts CUDA, during which a live producer's frames would pile up if we had joined. */
  if (self->devices->len == 1 &&
      !(self->stream = gst_cube_stream_new (self->devices->pdata[0], error)))
    return NULL;
  return g_steal_pointer (&self);
}

/**
 * gst_cube_ipc_client_free: (skip)
 *
 * Leaves the stream. Frames that were taken stay valid.
 */
void
gst_cube_ipc_client_free (GstCubeIpcClient *self)
{
  g_clear_pointer (&self->session, gst_cube_session_leave);
  g_clear_pointer (&self->stream, gst_cube_stream_unref);
  g_clear_pointer (&self->devices, g_ptr_array_unref);
  if (self->wake >= 0)
    close (self->wake);
  g_mutex_clear (&self->lock);
  g_free (self->address);
  g_free (self->path);
  g_free (self);
}

/**
 * gst_cube_ipc_client_set_warn_func:
 * @func: (scope forever): told, from within gst_cube_ipc_client_next(), that frames come as copies
 */
void
gst_cube_ipc_client_set_warn_func (
    GstCubeIpcClient *self, GstCubeIpcWarnFunc func, gpointer user_data)
{
  self->warn = func;
  self->user_data = user_data;
}

/* Sleeps until the socket, if there is one, has news. Returns FALSE if the time was up already. */
static gboolean
sleep_until (GstCubeIpcClient *self, gint64 deadline, gint64 longest)
{
  struct pollfd fds[] = { { self->wake, POLLIN }, { -1, POLLIN } };

  if (self->session) {
    fds[1].fd = self->session->channel.fd;
    fds[1].events |= gst_cube_session_flush (self->session) ? 0 : POLLOUT;
  }

  gint64 now = g_get_monotonic_time (), rest = gst_cube_rhythm_get_sleep (&self->rhythm, now);
  struct timespec time;
  if (now >= deadline)
    return FALSE;
  longest = MIN (longest, deadline - now);
  GST_TIME_TO_TIMESPEC (MIN (longest, rest) * GST_USECOND, time);
  ppoll (fds, G_N_ELEMENTS (fds), &time, NULL);
  return TRUE;
}

static GstCubeIpcResult
receive (GstCubeIpcClient *self, gint64 deadline, GstBuffer **frame, GError **error)
{
  GstCubeIpcResult result;

  do {
    if (g_atomic_int_get (&self->flushing))
      return GST_CUBE_IPC_FLUSHING;
    result = gst_cube_session_read (self->session, frame, error);
  } while (result == GST_CUBE_IPC_TIMEOUT &&
      (gst_cube_channel_fill (&self->session->channel) ||
          sleep_until (self, deadline, LONGEST_SLEEP)));

  if (result != GST_CUBE_IPC_OK && result != GST_CUBE_IPC_TIMEOUT) {
    g_prefix_error (error, "the producer at %s ", self->address);
    g_clear_pointer (&self->session, gst_cube_session_leave);
    self->outcome = result;
  }
  return result;
}

/**
 * gst_cube_ipc_client_connect:
 * @timeout: or %GST_CLOCK_TIME_NONE
 *
 * Waits for a producer to appear and to answer. From then on every frame is for this client too.
 */
GstCubeIpcResult
gst_cube_ipc_client_connect (GstCubeIpcClient *self, GstClockTime timeout, GError **error)
{
  gint64 deadline = gst_cube_deadline_after (timeout);
  GstBuffer *none;

  if (self->session && self->session->greeted)
    return GST_CUBE_IPC_OK;
  do {
    g_autoptr (GError) cause = NULL;
    if (g_atomic_int_get (&self->flushing))
      return GST_CUBE_IPC_FLUSHING;

    gint fd = self->session ? -1 : gst_cube_address_connect (self->path, &cause);
    if (fd >= 0)
      self->session = gst_cube_session_new (fd, self->devices, self->leaky);

    /* A producer that goes before it has answered is as good as none. */
    GstCubeIpcResult result = cause ? GST_CUBE_IPC_ERROR : GST_CUBE_IPC_LOST;
    if (self->session)
      result = receive (self, deadline, &none, &cause);
    if (result == GST_CUBE_IPC_ERROR)
      g_propagate_error (error, g_steal_pointer (&cause));
    if (result != GST_CUBE_IPC_LOST)
      return result;
  } while (sleep_until (self, deadline, RETRY));
  return GST_CUBE_IPC_TIMEOUT;
}

/* Takes a frame on to the device that was asked for; or a copy on the host, to any allowed one. */
static gboolean
move_to_device (GstCubeIpcClient *self, GstBuffer *buffer, gboolean *copied, GError **error)
{
  if (!self->device && !self->session->unmappable)
    return TRUE;
  if (!self->stream) {
    GstCubeDevice *device = gst_cube_device_deal (error);
    if (!device || !(self->stream = gst_cube_stream_new (device, error)))
      return FALSE;
  }

  GstMemory *memory = gst_cube_buffer_get_resident (buffer, self->stream, copied, error);
  if (memory)
    gst_buffer_replace_all_memory (buffer, memory);
  return memory != NULL;
}

static void
account (GstCubeIpcClient *self, gboolean copied)
{
  GstCubeSession *session = self->session;

  g_mutex_lock (&self->lock);
  self->counters.frames++;
  self->counters.copies += copied || session->unmappable;
  self->counters.dropped += session->skipped;
  self->counters.imports += session->imports;
  g_mutex_unlock (&self->lock);
  session->skipped = session->imports = 0;

  if (session->unmappable && self->warn && !self->warned) {
    g_autofree gchar *warning =
        g_strdup_printf ("Frames from %s come as copies, since its memory cannot be mapped: %s",
            self->address, session->unmappable->message);
    self->warned = TRUE;
    self->warn (warning, self->user_data);
  }
}

/**
 * gst_cube_ipc_client_next:
 * @timeout: or %GST_CLOCK_TIME_NONE
 * @frame: (out) (transfer full) (nullable): a buffer of one read-only resident memory, with its
 *   #GstCubeMeta, caps and segment. The caps are the same object until they change.
 *
 * The frame is complete. To release it, drop every reference to its memory: it goes back once the
 * work noted by gst_cube_memory_end() is done too.
 */
GstCubeIpcResult
gst_cube_ipc_client_next (
    GstCubeIpcClient *self, GstClockTime timeout, GstSample **frame, GError **error)
{
  g_autoptr (GstBuffer) buffer = NULL;
  gboolean copied = FALSE;

  *frame = NULL;
  if (!self->session && self->outcome == GST_CUBE_IPC_END)
    return GST_CUBE_IPC_END;
  if (!self->session || !self->session->greeted) {
    (void) FAIL (error, UNAVAILABLE, "the client is not connected to %s", self->address);
    return GST_CUBE_IPC_ERROR;
  }

  gst_cube_session_want (self->session);
  GstCubeIpcResult result = receive (self, gst_cube_deadline_after (timeout), &buffer, error);
  if (result != GST_CUBE_IPC_OK)
    return result;
  if (!move_to_device (self, buffer, &copied, error))
    return GST_CUBE_IPC_ERROR;
  account (self, copied);
  gst_cube_rhythm_note_frame (&self->rhythm, g_get_monotonic_time ());
  self->timing = self->session->timing;
  *frame = gst_sample_new (buffer, self->session->caps, &self->session->segment, NULL);
  return GST_CUBE_IPC_OK;
}

/**
 * gst_cube_ipc_client_get_timing:
 *
 * Returns: (transfer none): what held for the last frame
 */
const GstCubeIpcTiming *
gst_cube_ipc_client_get_timing (GstCubeIpcClient *self)
{
  return &self->timing;
}

/**
 * gst_cube_ipc_client_count_held:
 *
 * With fewer than %GST_CUBE_IPC_FEW_FRAMES of them, a client can always have another.
 *
 * Returns: the frames of this connection whose memory is still referred to
 */
guint
gst_cube_ipc_client_count_held (GstCubeIpcClient *self)
{
  return self->session ? g_atomic_int_get (&self->session->held) : 0;
}

/**
 * gst_cube_ipc_client_set_flushing:
 *
 * While this is set, from any thread, connecting and taking return %GST_CUBE_IPC_FLUSHING.
 */
void
gst_cube_ipc_client_set_flushing (GstCubeIpcClient *self, gboolean flushing)
{
  g_mutex_lock (&self->lock);
  g_atomic_int_set (&self->flushing, flushing);
  if (flushing)
    eventfd_write (self->wake, 1);
  else
    eventfd_read (self->wake, &(eventfd_t){ 0 });
  g_mutex_unlock (&self->lock);
}

/**
 * gst_cube_ipc_client_get_counters:
 * @counters: (out caller-allocates):
 *
 * For any thread.
 */
void
gst_cube_ipc_client_get_counters (GstCubeIpcClient *self, GstCubeIpcCounters *counters)
{
  g_mutex_lock (&self->lock);
  *counters = self->counters;
  g_mutex_unlock (&self->lock);
}
