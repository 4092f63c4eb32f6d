#include "ipc/session.h"

#include "fail.h"
#include "ipc/export.h"

#include <gst/cube/meta.h>
#include <unistd.h>

/* How many frames the producer may send ahead. */
#define WINDOW 64
/* A consumer that is behind saves its releases for this long, and sends them together. */
#define BATCH_TIME 200 /* µs */
#define KEY(number) GSIZE_TO_POINTER (number)

typedef struct {
  GstCubeSession *session;
  GstCubeSlab *slab;
  guint64 sequence;
} Receipt;

static void
flush_locked (GstCubeSession *self)
{
  if (self->channel.out->len) {
    gst_cube_channel_flush (&self->channel);
    self->last_flush = g_get_monotonic_time ();
  }
}

gboolean
gst_cube_session_flush (GstCubeSession *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->more_waiting = FALSE;
  flush_locked (self);
  return self->channel.out->len == 0;
}

static void
say (GstCubeSession *self, WireType type, guint64 number)
{
  g_mutex_lock (&self->lock);
  gst_cube_wire_append_number (self->channel.out, type, number);
  if (type != WIRE_RELEASE || !self->more_waiting ||
      g_get_monotonic_time () - self->last_flush > BATCH_TIME)
    flush_locked (self);
  g_mutex_unlock (&self->lock);
}

void
gst_cube_session_want (GstCubeSession *self)
{
  guint64 wanted = self->taken + (self->leaky ? 1 : WINDOW);

  if (wanted - self->wanted >= (self->leaky ? 1 : WINDOW / 2))
    say (self, WIRE_WANT, self->wanted = wanted);
}

GstCubeSession *
gst_cube_session_new (gint fd, GPtrArray *devices, gboolean leaky)
{
  GstCubeSession *self = g_atomic_rc_box_new0 (GstCubeSession);

  g_mutex_init (&self->lock);
  gst_cube_channel_init (&self->channel, fd, WIRE_FROM_PRODUCER);
  gst_segment_init (&self->segment, GST_FORMAT_TIME);
  self->devices = devices;
  self->leaky = leaky;
  self->slabs = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) gst_cube_slab_unref);
  gst_cube_wire_append_hello (self->channel.out, leaky ? WIRE_HELLO_LEAKY : 0);
  if (!leaky)
    gst_cube_session_want (self);
  gst_cube_session_flush (self);
  return self;
}

static void
clear_session (gpointer data)
{
  GstCubeSession *self = data;

  gst_cube_channel_clear (&self->channel);
  g_mutex_clear (&self->lock);
}

void
gst_cube_session_leave (GstCubeSession *self)
{
  g_hash_table_unref (self->slabs);
  g_clear_error (&self->unmappable);
  gst_clear_caps (&self->caps);
  g_clear_pointer (&self->info, gst_cube_info_free);
  gst_cube_session_flush (self);
  say (self, WIRE_LEAVE, self->taken);
  g_atomic_rc_box_release_full (self, clear_session);
}

/* This comes first, and then the wait for the work on the frame. */
static void
let_go (gpointer session, GstMiniObject *memory)
{
  g_atomic_int_add (&((GstCubeSession *) session)->held, -1);
}

static void
give_back (gpointer data)
{
  g_autofree Receipt *receipt = data;

  gst_cube_slab_unref (receipt->slab);
  say (receipt->session, WIRE_RELEASE, receipt->sequence);
  g_atomic_rc_box_release_full (receipt->session, clear_session);
}

static gboolean
on_caps (GstCubeSession *self, const gchar *text, GError **error)
{
  GstStructure *structure = gst_cube_wire_parse_structure (text);

  if (!structure)
    return FAIL (error, PEER, "it sent caps that cannot be read");
  gst_clear_caps (&self->caps);
  g_clear_pointer (&self->info, gst_cube_info_free);
  self->caps = gst_caps_new_full (structure, NULL);
  gst_caps_set_features (
      self->caps, 0, gst_caps_features_from_string (GST_CAPS_FEATURE_MEMORY_CUBE));
  return (self->info = gst_cube_info_new_from_caps (self->caps, error)) != NULL;
}

static gboolean
on_memory (GstCubeSession *self, GstCubeIpcDescriptor descriptor, GError **error)
{
  g_autoptr (GError) cause = NULL;

  descriptor.fd = descriptor.handle_type & GST_CUBE_IPC_HANDLE_FD
      ? gst_cube_channel_take_fd (&self->channel)
      : -1;

  GstCubeSlab *slab = gst_cube_ipc_map (&descriptor, self->devices, &cause);
  if (descriptor.fd >= 0)
    close (descriptor.fd);
  if (!slab && (cause->code == GST_CUBE_ERROR_PEER || self->unmappable)) {
    g_propagate_error (error, g_steal_pointer (&cause));
    return FALSE;
  }

  if (slab) {
    g_hash_table_insert (self->slabs, KEY (descriptor.allocation), slab);
    self->imports++;
  } else {
    self->unmappable = g_steal_pointer (&cause);
  }
  say (self, slab ? WIRE_MAPPED : WIRE_UNMAPPABLE, descriptor.allocation);
  return TRUE;
}

static GstBuffer *
on_frame (GstCubeSession *self, const WireMessage *message, GError **error)
{
  const WireFrame *frame = &message->frame;
  GstCubeSlab *slab = g_hash_table_lookup (self->slabs, KEY (frame->allocation));

  if (!self->info || frame->sequence != self->taken + 1)
    return FAIL_NULL (error, PEER, "it sent a frame out of turn");
  if (!slab)
    return FAIL_NULL (error, PEER, "a frame is in memory that is not mapped: %s",
        self->unmappable ? self->unmappable->message : "it was never sent");

  g_autofree Receipt *receipt = g_new (Receipt, 1);
  GstMemory *memory =
      gst_cube_ipc_borrow (slab, frame->offset, frame->size, give_back, receipt, error);
  if (!memory)
    return NULL;
  *(Receipt *) g_steal_pointer (&receipt) =
      (Receipt){ g_atomic_rc_box_acquire (self), gst_cube_slab_ref (slab), ++self->taken };
  g_atomic_int_inc (&self->held);
  gst_mini_object_weak_ref (GST_MINI_OBJECT (memory), let_go, self);

  g_autoptr (GstBuffer) buffer = gst_cube_wire_unpack_frame (message);
  gst_buffer_append_memory (buffer, memory);
  if (frame->skipped || frame->sequence == 1)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  self->skipped += frame->skipped;
  return gst_cube_strip_advance (&(GstCubeStrip){ 0 }, self->info, buffer, error)
      ? g_steal_pointer (&buffer)
      : NULL;
}

static gboolean
on_message (GstCubeSession *self, const WireMessage *message, GstBuffer **frame, GError **error)
{
  if (!self->greeted)
    return self->greeted = gst_cube_wire_check_hello (message, error);

  switch (message->type) {
    case WIRE_CAPS:
      return on_caps (self, message->text, error);
    case WIRE_SEGMENT:
      return gst_cube_wire_unpack_segment (&message->segment, &self->segment, &self->timing, error);
    case WIRE_MEMORY:
      return on_memory (self, message->memory, error);
    case WIRE_FRAME:
      return (*frame = on_frame (self, message, error)) != NULL;
    case WIRE_RETIRE:
      if (g_hash_table_remove (self->slabs, KEY (message->number)))
        say (self, WIRE_RETIRED, message->number);
      return TRUE;
    default:
      return FAIL (error, PEER, "it sent a second greeting");
  }
}

GstCubeIpcResult
gst_cube_session_read (GstCubeSession *self, GstBuffer **frame, GError **error)
{
  g_autoptr (GError) cause = NULL;
  WireMessage message;

  *frame = NULL;
  while (gst_cube_channel_pop (&self->channel, &message, &cause)) {
    if (message.type == WIRE_EOS && self->greeted)
      return GST_CUBE_IPC_END;
    if (message.type == WIRE_ERROR) {
      g_autofree gchar *reason = g_utf8_make_valid (message.text, -1);
      (void) FAIL (error, PEER, "cut this consumer off: %s", reason);
      return GST_CUBE_IPC_ERROR;
    }
    if (!on_message (self, &message, frame, &cause))
      break;
    if (*frame || message.type == WIRE_HELLO) {
      g_mutex_lock (&self->lock);
      self->more_waiting = gst_cube_channel_get_unparsed (&self->channel) > 0;
      g_mutex_unlock (&self->lock);
      return GST_CUBE_IPC_OK;
    }
  }

  if (cause) {
    (void) FAIL (error, PEER, "cannot be used: %s", cause->message);
    return GST_CUBE_IPC_ERROR;
  }
  if (!self->channel.closed)
    return GST_CUBE_IPC_TIMEOUT;
  (void) FAIL (error, PEER,
      "died, or failed, or exited with this consumer far behind: the stream breaks off %s its end; "
      "reconnect=true waits for the next one",
      gst_cube_channel_get_unparsed (&self->channel) ? "in a truncated message before" : "before");
  return GST_CUBE_IPC_LOST;
}
