/* One core copies a camera's line in about the time that another takes to wake, so
 * gst_cube_parallel_copy() cannot speed that up. These helpers stay awake for a moment after a
 * copy, and are not woken for a small one unless frames are coming that fast. */
#include "device/stager.h"

#include "divide.h"

#include <stdatomic.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define SHARE ((gsize) 64 << 10)
#define WORTH_WAKING_FOR ((gsize) 1 << 20)
#define LINGER_MICROSECONDS 150

struct _GstCubeStager {
  guint helpers;
  atomic_flag taken; /* by a caller, who then owns the rest */
  GPtrArray *threads; /* started at need */
  gint64 last_end;

  /* The copy in hand. A helper reads it only while it has a share, which keeps it in hand. */
  guint8 *to;
  const guint8 *from;
  gsize size;
  atomic_size_t unclaimed;
  atomic_size_t unfinished;

  GMutex lock;
  GCond called;
  atomic_uint sleepers;
  atomic_bool closing;
};

/* A core is limited by how many cache misses it can have open. Writing past the cache saves those
 * of the destination, and reading in four places lets the prefetcher open more. */
static void
copy_past_cache (guint8 *to, const guint8 *from, gsize size)
{
  gsize done = 0;
#ifdef __SSE2__
  const gsize cache_line = 64, ahead = 1024, quarter = size / 4 / cache_line * cache_line;

  done = 4 * quarter;
  for (gsize start = 0; start < quarter; start += cache_line) {
    for (gsize at = start; at < done; at += quarter) {
      __builtin_prefetch (from + MIN (at + ahead, size), 0, 2);
      for (gsize i = at; i < at + cache_line; i += sizeof (__m128i))
        _mm_stream_si128 ((__m128i *) (to + i), _mm_loadu_si128 ((const __m128i *) (from + i)));
    }
  }
  _mm_sfence ();
#endif
  memcpy (to + done, from + done, size - done);
}

static void
copy_shares (GstCubeStager *self)
{
  for (gsize left = self->unclaimed; left;) {
    if (!atomic_compare_exchange_weak (&self->unclaimed, &left, left - 1))
      continue;

    gsize start = (left - 1) * SHARE;
    copy_past_cache (self->to + start, self->from + start, MIN (SHARE, self->size - start));
    self->unfinished--;
    left = self->unclaimed;
  }
}

static void
await_shares (GstCubeStager *self)
{
  gint64 deadline = g_get_monotonic_time () + LINGER_MICROSECONDS;

  /* Yielding keeps this off a core that something else needs. */
  while (!self->unclaimed && g_get_monotonic_time () < deadline)
    g_thread_yield ();
  if (self->unclaimed)
    return;

  /* A call that comes just before this is missed, which costs only that copy its help. */
  g_mutex_lock (&self->lock);
  self->sleepers++;
  if (!self->closing)
    g_cond_wait (&self->called, &self->lock);
  self->sleepers--;
  g_mutex_unlock (&self->lock);
}

static gpointer
help (gpointer stager)
{
  GstCubeStager *self = stager;

  while (!self->closing) {
    copy_shares (self);
    await_shares (self);
  }
  return NULL;
}

static void
call_helpers (GstCubeStager *self)
{
  while (self->threads->len < self->helpers) {
    GThread *thread = g_thread_try_new ("cube-stager", help, self, NULL);
    if (thread)
      g_ptr_array_add (self->threads, thread);
    else
      self->helpers = self->threads->len;
  }
  if (self->sleepers)
    g_cond_broadcast (&self->called);
}

GstCubeStager *
gst_cube_stager_new (guint helpers)
{
  GstCubeStager *self = g_new0 (GstCubeStager, 1);

  self->helpers = helpers;
  self->threads = g_ptr_array_new ();
  g_mutex_init (&self->lock);
  g_cond_init (&self->called);
  return self;
}

void
gst_cube_stager_free (GstCubeStager *self)
{
  g_mutex_lock (&self->lock);
  self->closing = TRUE;
  g_cond_broadcast (&self->called);
  g_mutex_unlock (&self->lock);
  for (guint i = 0; i < self->threads->len; i++)
    g_thread_join (self->threads->pdata[i]);
  g_ptr_array_unref (self->threads);
  g_cond_clear (&self->called);
  g_mutex_clear (&self->lock);
  g_free (self);
}

void
gst_cube_stager_copy (GstCubeStager *self, gpointer to, gconstpointer from, gsize size)
{
  gsize shares = divide_up (size, SHARE);

  if (atomic_flag_test_and_set (&self->taken)) {
    copy_past_cache (to, from, size);
    return;
  }
  self->to = to;
  self->from = from;
  self->size = size;
  self->unfinished = shares;
  self->unclaimed = shares;
  if (size >= WORTH_WAKING_FOR ||
      (shares > 1 && g_get_monotonic_time () - self->last_end < LINGER_MICROSECONDS))
    call_helpers (self);
  copy_shares (self);
  while (self->unfinished)
    g_thread_yield ();
  self->last_end = g_get_monotonic_time ();
  atomic_flag_clear (&self->taken);
}
