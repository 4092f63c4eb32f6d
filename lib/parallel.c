#include "parallel.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#define BYTES_PER_SHARE ((gsize) 512 << 10)

/* A thread takes this fraction of its part of what is left: long runs at first, and short ones at
 * the end, so that all finish together. */
#define BITES 4

/* Counted, since a helper may wake when all is done, and the caller does not wait for that. */
typedef struct {
  gsize count;
  gsize share;
  guint threads;
  GstCubeShareFunc func;
  gconstpointer data;
  atomic_size_t next;
  atomic_uint woken;
  GMutex lock;
  GCond finished;
  gsize done;
} Job;

static GThreadPool *get_pool (void);

static void
clear_job (gpointer data)
{
  g_cond_clear (&((Job *) data)->finished);
  g_mutex_clear (&((Job *) data)->lock);
}

/* Waking a thread takes microseconds, so each wakes only two more. */
static void
wake_helpers (Job *job)
{
  for (guint i = 0; i < 2 && job->next < job->count && ++job->woken < job->threads; i++)
    g_thread_pool_push (get_pool (), g_atomic_rc_box_acquire (job), NULL);
}

static void
work (Job *job)
{
  gsize done = 0;

  wake_helpers (job);
  for (gsize first = job->next; first < job->count;) {
    gsize left = job->count - first, shares = MAX (left / job->share / job->threads / BITES, 1);
    gsize end = first + MIN (shares * job->share, left);

    if (atomic_compare_exchange_weak (&job->next, &first, end)) {
      job->func (first, end, job->data);
      done += end - first;
      first = job->next;
    }
  }

  g_mutex_lock (&job->lock);
  job->done += done;
  if (job->done == job->count)
    g_cond_signal (&job->finished);
  g_mutex_unlock (&job->lock);
}

static void
help (gpointer job, gpointer unused)
{
  work (job);
  g_atomic_rc_box_release_full (job, clear_job);
}

guint
gst_cube_count_cores (void)
{
  cpu_set_t allowed;

  return sched_getaffinity (0, sizeof allowed, &allowed) == 0 ? (guint) CPU_COUNT (&allowed)
                                                              : g_get_num_processors ();
}

static GThreadPool *
get_pool (void)
{
  static GThreadPool *pool;

  if (g_once_init_enter (&pool))
    g_once_init_leave (&pool, g_thread_pool_new (help, NULL, -1, FALSE, NULL));
  return pool;
}

void
gst_cube_parallel_for_runs (gsize count, gsize share, GstCubeShareFunc func, gconstpointer data)
{
  gsize shares = count / share;
  guint threads = shares > 1 ? MIN (shares, gst_cube_count_cores ()) : 1;

  if (threads == 1) {
    if (count)
      func (0, count, data);
    return;
  }

  Job *job = g_atomic_rc_box_new (Job);
  *job = (Job){ count, share, threads, func, data };
  g_mutex_init (&job->lock);
  g_cond_init (&job->finished);
  work (job);

  g_mutex_lock (&job->lock);
  while (job->done < count)
    g_cond_wait (&job->finished, &job->lock);
  g_mutex_unlock (&job->lock);
  g_atomic_rc_box_release_full (job, clear_job);
}

typedef struct {
  gsize share;
  GstCubeShareFunc func;
  gconstpointer data;
} Sharing;

static void
cut_run (gsize first, gsize end, gconstpointer data)
{
  const Sharing *sharing = data;

  for (; first < end; first += sharing->share)
    sharing->func (first, MIN (first + sharing->share, end), sharing->data);
}

void
gst_cube_parallel_for (gsize count, gsize share, GstCubeShareFunc func, gconstpointer data)
{
  gst_cube_parallel_for_runs (count, share, cut_run, &(Sharing){ share, func, data });
}

typedef struct {
  GstCubeTryFunc func;
  gconstpointer data;
  GMutex lock;
  atomic_size_t failed_at;
  GError *error;
} Attempt;

static void
try_share (gsize first, gsize end, gconstpointer data)
{
  Attempt *attempt = (Attempt *) data;
  g_autoptr (GError) error = NULL;

  if (first > attempt->failed_at || attempt->func (first, end, attempt->data, &error))
    return;
  g_mutex_lock (&attempt->lock);
  if (first < attempt->failed_at) {
    attempt->failed_at = first;
    g_clear_error (&attempt->error);
    attempt->error = g_steal_pointer (&error);
  }
  g_mutex_unlock (&attempt->lock);
}

gboolean
gst_cube_parallel_try (
    gsize count, gsize share, GstCubeTryFunc func, gconstpointer data, GError **error)
{
  Attempt attempt = { func, data, .failed_at = count };

  g_mutex_init (&attempt.lock);
  gst_cube_parallel_for (count, share, try_share, &attempt);
  g_mutex_clear (&attempt.lock);
  if (attempt.error)
    g_propagate_error (error, attempt.error);
  return attempt.failed_at == count;
}

typedef struct {
  guint8 *to;
  const guint8 *from;
} Copy;

static void
copy_share (gsize first, gsize end, gconstpointer data)
{
  const Copy *copy = data;

  memcpy (copy->to + first, copy->from + first, end - first);
}

void
gst_cube_parallel_copy (gpointer to, gconstpointer from, gsize size)
{
  gst_cube_parallel_for (size, BYTES_PER_SHARE, copy_share, &(Copy){ to, from });
}
