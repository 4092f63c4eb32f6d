/* One consumer, as the producer sees it. */
#include "fail.h"
#include "ipc/server-private.h"

#define BATCH_SIZE 8192
#define KEY(number) GSIZE_TO_POINTER (number)

/* The reference keeps the slab from the driver until the consumer has unmapped it. */
typedef struct {
  GstCubeSlab *slab;
  gboolean retiring;
} Mapping;

static void
free_mapping (gpointer data)
{
  gst_cube_slab_unref (((Mapping *) data)->slab);
  g_free (data);
}

GstCubePeer *
gst_cube_peer_new (GstCubeIpcServer *server, gint fd)
{
  GstCubePeer *peer = g_new0 (GstCubePeer, 1);

  peer->server = server;
  peer->last_heard = g_get_monotonic_time ();
  peer->held = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) gst_cube_offer_unref);
  peer->mappings = g_hash_table_new_full (NULL, NULL, NULL, free_mapping);
  gst_cube_channel_init (&peer->channel, fd, WIRE_FROM_CONSUMER);
  return peer;
}

/* Takes the offers from @link up to @end out of the queue. */
static void
drop (GstCubePeer *peer, GList *link, const GList *end)
{
  for (GList *next; link != end; link = next) {
    GstCubeOffer *offer = link->data;

    next = link->next;
    g_queue_delete_link (&peer->queue, link);
    peer->backlog -= offer->weight;
    peer->skipped++;
    gst_cube_offer_unref (offer);
  }
}

static GList *
find_image (GList *link)
{
  while (link && !((GstCubeOffer *) link->data)->starts_image)
    link = link->next;
  return link;
}

/* Only whole images go: downstream, the strips of two would pass for one. Giving up an image for
 * one that is still in the making could starve the consumer. */
static void
drop_old_images (GstCubePeer *peer)
{
  for (GList *old = find_image (peer->queue.head), *newer;
       old && (newer = find_image (old->next)) && ((GstCubeOffer *) newer->data)->ready;
       old = newer)
    drop (peer, old, newer);
}

static gboolean
is_full (const GstCubePeer *peer, gsize more)
{
  return peer->backlog + more > peer->server->settings.max_backlog &&
      peer->queue.length + g_hash_table_size (peer->held) >= GST_CUBE_IPC_FEW_FRAMES;
}

static void
stop_sending (GstCubePeer *peer)
{
  peer->phase = PEER_OVER;
  drop (peer, peer->queue.head, NULL);
}

void
gst_cube_peer_free (GstCubePeer *peer)
{
  stop_sending (peer);
  g_hash_table_unref (peer->held);
  g_hash_table_unref (peer->mappings);
  g_bytes_unref (peer->caps);
  g_bytes_unref (peer->segment);
  gst_cube_channel_clear (&peer->channel);
  g_free (peer);
}

static gboolean
flush (GstCubePeer *peer)
{
  if (peer->watched)
    return FALSE;
  if (gst_cube_channel_flush (&peer->channel))
    return TRUE;
  peer->watched = TRUE;
  gst_cube_server_wake (peer->server);
  return FALSE;
}

/* It keeps the frames that it was sent, since it may be reading them. */
void
gst_cube_peer_cut_off (GstCubePeer *peer, const gchar *format, ...)
{
  va_list arguments;

  if (peer->cut_off)
    return;
  va_start (arguments, format);
  g_autofree gchar *reason = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  peer->cut_off = TRUE;
  stop_sending (peer);
  gst_cube_wire_append (peer->channel.out, WIRE_ERROR, NULL, reason, strlen (reason) + 1);
  flush (peer);
  gst_cube_server_warn (peer->server, "A consumer (process %d) was cut off: %s", peer->pid, reason);
}

void
gst_cube_peer_retire (GstCubePeer *peer)
{
  GHashTableIter iterator;
  Mapping *mapping;

  g_hash_table_iter_init (&iterator, peer->mappings);
  while (
      peer->phase != PEER_OVER && g_hash_table_iter_next (&iterator, NULL, (gpointer *) &mapping)) {
    if (!mapping->retiring && g_atomic_int_get (&mapping->slab->abandoned)) {
      mapping->retiring = TRUE;
      gst_cube_wire_append_number (peer->channel.out, WIRE_RETIRE, mapping->slab->id);
    }
  }
}

/* Returns whether frames in @slab can be sent now. */
static gboolean
introduce (GstCubePeer *peer, GstCubeSlab *slab)
{
  g_autoptr (GError) error = NULL;
  GstCubeIpcDescriptor descriptor;

  if (g_hash_table_contains (peer->mappings, KEY (slab->id)))
    return TRUE;
  if (!flush (peer))
    return FALSE;
  if (!gst_cube_slab_export (slab, &descriptor, &error)) {
    gst_cube_peer_cut_off (peer, "%s", error->message);
    return FALSE;
  }

  gst_cube_peer_retire (peer);
  peer->channel.out_fd = descriptor.fd;
  descriptor.fd = -1;
  gst_cube_wire_append (peer->channel.out, WIRE_MEMORY, &descriptor, NULL, 0);
  g_hash_table_insert (peer->mappings, KEY (slab->id),
      g_memdup2 (&(Mapping){ gst_cube_slab_ref (slab) }, sizeof (Mapping)));
  if (!(peer->proven & 1U << slab->backend))
    peer->on_trial = slab->id;
  return !peer->on_trial;
}

static GstMemory *
choose_memory (GstCubePeer *peer, GstCubeOffer *offer)
{
  if (!peer->needs_copies)
    return gst_buffer_peek_memory (offer->holder, 0);
  gst_cube_offer_start_copy (offer, peer->server);
  peer->awaits_copy = TRUE;
  if (offer->copy_error)
    gst_cube_peer_cut_off (peer, "no copy could be made for it: %s", offer->copy_error->message);
  return peer->phase == PEER_OVER ? NULL : offer->copy;
}

static void
update (GstCubePeer *peer, GBytes **known, GBytes *message)
{
  if (*known == message)
    return;
  g_bytes_unref (*known);
  *known = g_bytes_ref (message);
  g_byte_array_append (
      peer->channel.out, g_bytes_get_data (message, NULL), g_bytes_get_size (message));
}

static gboolean
may_send (const GstCubePeer *peer)
{
  /* What is in the socket arrives even if we exit. */
  return !peer->on_trial &&
      (peer->phase == PEER_ENDING ||
          (peer->sent < peer->wanted &&
              (!peer->leaky || g_hash_table_size (peer->held) < GST_CUBE_IPC_FEW_FRAMES)));
}

static gboolean
send_next (GstCubePeer *peer)
{
  GstCubeOffer *offer;
  gsize offset;

  if (peer->leaky && !peer->awaits_copy)
    drop_old_images (peer);
  if (!(offer = g_queue_peek_head (&peer->queue)) || !offer->ready || !may_send (peer) ||
      (peer->channel.out->len >= BATCH_SIZE && !flush (peer)))
    return FALSE;

  GstMemory *memory = choose_memory (peer, offer);
  GstCubeSlab *slab = memory ? gst_cube_memory_get_slab (memory, &offset) : NULL;
  if (!slab || !introduce (peer, slab))
    return FALSE;

  WireFrame frame = offer->wire;
  frame.sequence = ++peer->sent;
  frame.skipped = offer->starts_image ? peer->skipped : 0;
  frame.allocation = slab->id;
  frame.offset = offset;
  frame.size = memory->size;
  update (peer, &peer->caps, offer->caps);
  update (peer, &peer->segment, offer->segment);
  gst_cube_wire_append (peer->channel.out, WIRE_FRAME, &frame, offer->text->str, offer->text->len);
  g_hash_table_insert (peer->held, KEY (frame.sequence), g_queue_pop_head (&peer->queue));
  peer->skipped -= frame.skipped;
  peer->awaits_copy = FALSE;
  return TRUE;
}

void
gst_cube_peer_pump (GstCubePeer *peer)
{
  while (send_next (peer))
    continue;
  if (peer->phase == PEER_ENDING && peer->queue.length == 0) {
    if (!peer->server->aborted)
      gst_cube_wire_append (peer->channel.out, WIRE_EOS, NULL, NULL, 0);
    peer->phase = PEER_OVER;
  }
  if (flush (peer) && peer->phase == PEER_OVER && peer->server->aborted)
    shutdown (peer->channel.fd, SHUT_WR);
}

void
gst_cube_peer_enqueue (GstCubePeer *peer, GstCubeOffer *offer)
{
  if (offer->starts_image) {
    peer->skipping = FALSE;
  } else if (peer->leaky && is_full (peer, offer->weight)) {
    drop (peer, find_image (peer->queue.head), NULL);
    peer->skipping = TRUE;
  }
  if (peer->skipping) {
    peer->skipped++;
    return;
  }

  offer->references++;
  peer->backlog += offer->weight;
  g_queue_push_tail (&peer->queue, offer);
  gst_cube_peer_pump (peer);
}

void
gst_cube_peer_end (GstCubePeer *peer)
{
  if (peer->phase == PEER_ACTIVE) {
    peer->phase = PEER_ENDING;
    /* Its backlog has to fit into the socket before we exit. The kernel grants what it can. */
    setsockopt (peer->channel.fd, SOL_SOCKET, SO_SNDBUF, &(gint){ G_MAXINT }, sizeof (gint));
    peer->watched = FALSE;
    gst_cube_peer_pump (peer);
  }
}

static gboolean
release (GstCubePeer *peer, guint64 sequence)
{
  const GstCubeOffer *offer = g_hash_table_lookup (peer->held, KEY (sequence));

  if (offer)
    peer->backlog -= offer->weight;
  return g_hash_table_remove (peer->held, KEY (sequence));
}

static gboolean
on_greeting (GstCubePeer *peer, const WireMessage *message, GError **error)
{
  if (!gst_cube_wire_check_hello (message, error))
    return FALSE;
  gst_cube_wire_append_hello (peer->channel.out, 0);
  peer->skipping = peer->leaky = !!(message->hello.flags & WIRE_HELLO_LEAKY);
  peer->phase = peer->server->ended ? PEER_ENDING : PEER_ACTIVE;
  return TRUE;
}

static gboolean
on_mapping (GstCubePeer *peer, WireType type, guint64 id, GError **error)
{
  const Mapping *mapping = g_hash_table_lookup (peer->mappings, KEY (id));

  if (!mapping || (type == WIRE_RETIRED && !mapping->retiring))
    return FAIL (error, PEER, "it spoke of memory that it was not asked about");
  if (type == WIRE_UNMAPPABLE && peer->needs_copies)
    return FAIL (error, PEER, "it cannot map even copies on the host");
  if (id == peer->on_trial)
    peer->on_trial = 0;
  peer->needs_copies |= type == WIRE_UNMAPPABLE;
  if (type == WIRE_MAPPED)
    peer->proven |= 1U << mapping->slab->backend;
  else
    g_hash_table_remove (peer->mappings, KEY (id));
  return TRUE;
}

static gboolean
on_message (GstCubePeer *peer, const WireMessage *message, GError **error)
{
  if (peer->phase == PEER_GREETING)
    return on_greeting (peer, message, error);

  switch (message->type) {
    case WIRE_WANT:
      peer->wanted = message->number;
      return TRUE;
    case WIRE_RELEASE:
      return release (peer, message->number) ||
          FAIL (error, PEER, "it released frame %" G_GUINT64_FORMAT ", which it does not hold",
              message->number);
    case WIRE_LEAVE:
      stop_sending (peer);
      for (; peer->sent > message->number; peer->sent--)
        release (peer, peer->sent);
      return TRUE;
    case WIRE_HELLO:
      return FAIL (error, PEER, "it sent a second greeting");
    default:
      return on_mapping (peer, message->type, message->number, error);
  }
}

void
gst_cube_peer_receive (GstCubePeer *peer)
{
  GstCubeChannel *channel = &peer->channel;
  g_autoptr (GError) error = NULL;
  WireMessage message;

  if (!gst_cube_channel_fill (channel))
    return;
  peer->last_heard = g_get_monotonic_time ();
  while (!peer->distrusted && gst_cube_channel_pop (channel, &message, &error) &&
      on_message (peer, &message, &error))
    continue;
  if (!error && channel->closed && gst_cube_channel_get_unparsed (channel))
    (void) FAIL (&error, PEER, "it sent a truncated message");

  if (error) {
    peer->distrusted = TRUE;
    gst_cube_peer_cut_off (peer, "%s", error->message);
  }
  if (peer->distrusted)
    channel->parsed = channel->in->len;
}

gboolean
gst_cube_peer_is_behind (const GstCubePeer *peer, gsize more)
{
  return peer->phase == PEER_ACTIVE && !peer->leaky && is_full (peer, more);
}

gboolean
gst_cube_peer_has_unsent (const GstCubePeer *peer)
{
  return peer->queue.length || peer->channel.out->len;
}

static gboolean
is_fragile (gpointer id, gpointer mapping, gpointer unused)
{
  return !gst_cube_backend_outlives_exporter (((Mapping *) mapping)->slab->backend);
}

gboolean
gst_cube_peer_depends_on_us (const GstCubePeer *peer)
{
  return g_hash_table_find (peer->mappings, is_fragile, NULL) != NULL;
}
