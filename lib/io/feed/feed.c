/* Reading ahead, and replaying. */
#include "parts.h"

#include <gst/cube/meta.h>

/* One frame ahead is enough, unless frames are so small that waking a thread for each would show.
 */
#define AHEAD_BYTES (4 << 20)
#define AHEAD_FRAMES 64
/* On the host, a strip should still be in the processor's cache when it is used. */
#define HOST_STRIP_SIZE (8 << 20)
#define STRIP_SIZE (32 << 20)

struct _GstCubeFeed {
  /* The reading thread's. */
  GstCubePlaylist *list;
  GstCubeLoader loader;
  GThread *thread;
  GCancellable *cancellable;
  guint64 first; /* the frame of the list at which it, and so the cache, starts */

  GMutex lock;
  GCond changed;
  GQueue ready;
  gsize ready_bytes;
  const GstCubeInfo *loading; /* that of the frame that was last begun */
  gboolean finished;
  gboolean flushing;
  GError *error;

  /* The pulling thread's. */
  gboolean caching;
  gboolean replaying;
  GArray *cache;
  guint64 number;
};

static void
clear_item (gpointer item)
{
  gst_buffer_unref (((GstCubeFeedItem *) item)->buffer);
}

static gboolean
wait_for_room (GstCubeFeed *feed, const GstCubeInfo *info, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);

  while (!g_cancellable_is_cancelled (feed->cancellable) &&
      (feed->ready_bytes >= AHEAD_BYTES || feed->ready.length >= AHEAD_FRAMES))
    g_cond_wait (&feed->changed, &feed->lock);
  if (feed->loading != info)
    g_cond_broadcast (&feed->changed);
  feed->loading = info;
  return !g_cancellable_set_error_if_cancelled (feed->cancellable, error);
}

static gboolean
read_strip (GstCubeFeed *feed, const GstCubeEntry *entry, guint first_line, GError **error)
{
  GstCubeReader *reader = feed->list->reader;
  guint lines = MIN (entry->strip_height, reader->info->height - first_line);
  GstMemory *memory = gst_cube_loader_load (&feed->loader, reader, first_line, lines, error);

  if (!memory)
    return FALSE;

  GstCubeFeedItem item = { gst_buffer_new (), entry->info };
  GstCubeMeta *meta = gst_buffer_add_cube_meta (item.buffer, 0, first_line, lines);
  meta->exposure = reader->exposure;
  meta->source = g_strdup (entry->path);
  meta->verbatim = TRUE;
  gst_buffer_append_memory (item.buffer, memory);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);
  g_queue_push_tail (&feed->ready, g_memdup2 (&item, sizeof item));
  feed->ready_bytes += gst_buffer_get_size (item.buffer);
  g_cond_broadcast (&feed->changed);
  return TRUE;
}

/* Reads the list's frames from @first up to @end. */
static gboolean
read_frames (GstCubeFeed *feed, guint64 first, guint64 end, GError **error)
{
  guint64 start = 0;

  for (guint i = 0; i < feed->list->entries->len && start < end; i++) {
    const GstCubeEntry *entry = &g_array_index (feed->list->entries, GstCubeEntry, i);
    guint64 strip = MAX (first, start) - start;

    if (strip < entry->strips &&
        !gst_cube_playlist_select (feed->list, i, feed->cancellable, error))
      return FALSE;
    for (; strip < MIN (entry->strips, end - start); strip++) {
      if (!wait_for_room (feed, entry->info, error) ||
          !read_strip (feed, entry, strip * entry->strip_height, error))
        return FALSE;
    }
    start += entry->strips;
  }
  return TRUE;
}

static gpointer
read_ahead (gpointer data)
{
  GstCubeFeed *feed = data;
  GError *error = NULL;
  guint64 frames = feed->list->frames;

  if (read_frames (feed, feed->first, frames, &error) && feed->list->settings.loop) {
    while (read_frames (feed, 0, feed->caching ? feed->first : frames, &error) && !feed->caching)
      continue;
  }

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);
  feed->error = error;
  feed->finished = TRUE;
  g_cond_broadcast (&feed->changed);
  return NULL;
}

static gboolean
start_reading (GstCubeFeed *feed, GError **error)
{
  feed->first = feed->list->settings.loop ? feed->number % feed->list->frames : feed->number;
  feed->finished = FALSE;
  g_cancellable_reset (feed->cancellable);
  if (!(feed->thread = g_thread_try_new ("cube-feed", read_ahead, feed, error)))
    feed->finished = TRUE;
  return feed->thread != NULL;
}

/* Drops all that was read. */
static void
stop_reading (GstCubeFeed *feed)
{
  g_cancellable_cancel (feed->cancellable);
  g_mutex_lock (&feed->lock);
  g_cond_broadcast (&feed->changed);
  g_mutex_unlock (&feed->lock);
  g_clear_pointer (&feed->thread, g_thread_join);

  for (GList *link = feed->ready.head; link; link = link->next)
    clear_item (link->data);
  g_queue_clear_full (&feed->ready, g_free);
  feed->ready_bytes = 0;
  feed->loading = NULL;
  g_array_set_size (feed->cache, 0);
  g_clear_error (&feed->error);
}

/**
 * gst_cube_feed_new:
 * @shape: (nullable): the pattern's; with a height of 0 it never ends. Files need none.
 *
 * Until the feed is freed, its files are under a #GstCubeGuard.
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeFeed *
gst_cube_feed_new (const GstCubeFeedSettings *settings, const GstCubeInfo *shape,
    GstCubeDevice *device, GError **error)
{
  g_return_val_if_fail (settings->location || shape, NULL);

  g_autoptr (GstCubeFeed) feed = g_new0 (GstCubeFeed, 1);
  g_mutex_init (&feed->lock);
  g_cond_init (&feed->changed);
  feed->cancellable = g_cancellable_new ();
  feed->cache = g_array_new (FALSE, FALSE, sizeof (GstCubeFeedItem));
  g_array_set_clear_func (feed->cache, clear_item);

  feed->loader.device = device;
  feed->loader.direct = gst_cube_device_supports (device, GST_CUBE_FEATURE_HOST_ACCESS, NULL);
  feed->list = gst_cube_playlist_new (
      settings, shape, feed->loader.direct ? HOST_STRIP_SIZE : STRIP_SIZE, error);
  if (!feed->list)
    return NULL;
  feed->caching = feed->list->settings.loop && feed->list->bytes <= settings->cache_size;
  return start_reading (feed, error) ? g_steal_pointer (&feed) : NULL;
}

void
gst_cube_feed_free (GstCubeFeed *feed)
{
  stop_reading (feed);
  g_array_unref (feed->cache);
  gst_cube_loader_clear (&feed->loader);
  g_clear_pointer (&feed->list, gst_cube_playlist_free);
  g_object_unref (feed->cancellable);
  g_cond_clear (&feed->changed);
  g_mutex_clear (&feed->lock);
  g_free (feed);
}

/**
 * gst_cube_feed_get_length:
 *
 * Returns: how many buffers it gives, or %G_MAXUINT64 if it has no end
 */
guint64
gst_cube_feed_get_length (GstCubeFeed *feed)
{
  return feed->list->settings.loop ? G_MAXUINT64 : feed->list->frames;
}

/**
 * gst_cube_feed_get_warning:
 *
 * Returns: (nullable): the first thing in the files' headers that had to be left out
 */
const gchar *
gst_cube_feed_get_warning (GstCubeFeed *feed)
{
  return feed->list->warning;
}

/**
 * gst_cube_feed_list_files:
 *
 * Returns: (transfer full) (array zero-terminated=1) (element-type filename): the files that it
 * reads
 */
gchar **
gst_cube_feed_list_files (GstCubeFeed *feed)
{
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();

  gst_cube_guard_list (feed->list->guard, paths);
  return g_strv_builder_end (paths);
}

void
gst_cube_feed_set_flushing (GstCubeFeed *feed, gboolean flushing)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);

  feed->flushing = flushing;
  g_cond_broadcast (&feed->changed);
}

/**
 * gst_cube_feed_seek:
 * @number: the buffer to pull next, counted from 0 and on through the repeats of a loop
 *
 * No thread may be pulling meanwhile.
 */
gboolean
gst_cube_feed_seek (GstCubeFeed *feed, guint64 number, GError **error)
{
  gboolean at_hand = feed->replaying || (number == feed->number && feed->thread);

  feed->number = number;
  if (at_hand)
    return TRUE;
  stop_reading (feed);
  return start_reading (feed, error);
}

/**
 * gst_cube_feed_peek_info: (skip)
 *
 * Waits until it is known what the next frame will be like, which for the first is well before it
 * can be pulled: a GPU may have to start.
 *
 * Returns: (transfer none) (nullable): that frame's info; %NULL if only pulling can tell
 */
const GstCubeInfo *
gst_cube_feed_peek_info (GstCubeFeed *feed)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);

  while (!feed->flushing && !feed->finished && !feed->loading)
    g_cond_wait (&feed->changed, &feed->lock);
  return feed->flushing || feed->finished || feed->ready.length ? NULL : feed->loading;
}

static GstFlowReturn
take_ready (GstCubeFeed *feed, GstCubeFeedItem *item, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&feed->lock);

  while (!feed->flushing && !feed->finished && feed->ready.length == 0)
    g_cond_wait (&feed->changed, &feed->lock);
  if (feed->flushing)
    return GST_FLOW_FLUSHING;
  if (feed->ready.length == 0 && !feed->error)
    return GST_FLOW_EOS;
  if (feed->ready.length == 0) {
    g_propagate_error (error, g_error_copy (feed->error));
    return GST_FLOW_ERROR;
  }

  g_autofree GstCubeFeedItem *next = g_queue_pop_head (&feed->ready);
  *item = *next;
  feed->ready_bytes -= gst_buffer_get_size (item->buffer);
  g_cond_broadcast (&feed->changed);
  return GST_FLOW_OK;
}

/**
 * gst_cube_feed_pull:
 * @item: (out caller-allocates):
 *
 * Waits for the next buffer.
 *
 * Returns: %GST_FLOW_OK, %GST_FLOW_EOS, %GST_FLOW_FLUSHING, or %GST_FLOW_ERROR with @error
 */
GstFlowReturn
gst_cube_feed_pull (GstCubeFeed *feed, GstCubeFeedItem *item, GError **error)
{
  if (!feed->replaying) {
    GstFlowReturn flow = take_ready (feed, item, error);
    feed->replaying = flow == GST_FLOW_EOS && feed->caching;
    if (flow != GST_FLOW_OK && !feed->replaying)
      return flow;
    if (flow == GST_FLOW_OK && feed->caching)
      g_array_append_vals (feed->cache, item, 1);
  }
  if (feed->caching) {
    guint64 frames = feed->list->frames;

    /* Memory that two buffers share is read-only: whoever wants to write gets a copy. */
    *item = g_array_index (
        feed->cache, GstCubeFeedItem, (feed->number + frames - feed->first) % frames);
    item->buffer = gst_buffer_copy (item->buffer);
    item->replayed = feed->replaying;
  }

  GstCubeMeta *meta = gst_buffer_get_cube_meta (item->buffer);
  meta->number = feed->number++;
  if (feed->list->endless)
    meta->first_line = meta->number * meta->lines;
  return GST_FLOW_OK;
}
