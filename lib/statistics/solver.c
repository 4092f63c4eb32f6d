#include "statistics/solver.h"

#include "device/backend.h"
#include "device/products.h"
#include "fail.h"

/* Its memory is kept for the job that takes its place. */
typedef struct {
  GstCubeSolver *solver;
  GstMemory *moments[2]; /* pinned, like the matrix */
  GstMemory *matrix;
  gdouble *scratch;
  GstCubeEvent *uploaded;
  gboolean running; /* under the solver's lock */
} Job;

struct _GstCubeSolver {
  const GstCubeModel *model;
  GstCubeStream *stream;
  GstMemory *matrix;
  GThreadPool *threads;
  GQueue jobs; /* in the order of their start, but for the first, which is the next */

  GMutex lock;
  GCond finished;
  gint failed;
};

static gdouble *
get_numbers (GstMemory *memory)
{
  GstCubeView view;

  return memory && gst_cube_memory_get_view (memory, &view) ? view.pointer : NULL;
}

/* It must not call the driver, which may be waiting for it. */
static void
solve (gpointer data, gpointer user_data)
{
  GstCubeSolver *solver = user_data;
  Job *job = data;

  if (!gst_cube_model_solve (solver->model, get_numbers (job->moments[0]),
          get_numbers (job->moments[1]), job->scratch, get_numbers (job->matrix)))
    g_atomic_int_set (&solver->failed, TRUE);
  g_mutex_lock (&solver->lock);
  job->running = FALSE;
  g_cond_broadcast (&solver->finished);
  g_mutex_unlock (&solver->lock);
}

static void
await (gpointer data)
{
  Job *job = data;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&job->solver->lock);

  while (job->running)
    g_cond_wait (&job->solver->finished, &job->solver->lock);
}

GstCubeSolver *
gst_cube_solver_new (const GstCubeModel *model, GstCubeStream *stream, GError **error)
{
  GstMemory *matrix =
      gst_cube_allocator_alloc (gst_cube_allocator_get (gst_cube_stream_get_device (stream)),
          gst_cube_model_get_size (model), error);

  if (!matrix)
    return NULL;

  GstCubeSolver *solver = g_new0 (GstCubeSolver, 1);
  solver->model = model;
  solver->stream = gst_cube_stream_ref (stream);
  solver->matrix = matrix;
  solver->threads = g_thread_pool_new (solve, solver, GST_CUBE_IN_FLIGHT, FALSE, NULL);
  g_mutex_init (&solver->lock);
  g_cond_init (&solver->finished);
  return solver;
}

static void
free_job (gpointer data)
{
  Job *job = data;

  g_clear_pointer (&job->moments[0], gst_memory_unref);
  g_clear_pointer (&job->moments[1], gst_memory_unref);
  g_clear_pointer (&job->matrix, gst_memory_unref);
  g_clear_pointer (&job->uploaded, gst_cube_event_unref);
  g_free (job->scratch);
  g_free (job);
}

void
gst_cube_solver_free (GstCubeSolver *solver)
{
  g_thread_pool_free (solver->threads, FALSE, TRUE);
  /* The stream may have yet to look at a job. If it has failed, it never will. */
  gst_cube_stream_synchronize (solver->stream, NULL);
  g_queue_clear_full (&solver->jobs, free_job);
  gst_memory_unref (solver->matrix);
  gst_cube_stream_unref (solver->stream);
  g_mutex_clear (&solver->lock);
  g_cond_clear (&solver->finished);
  g_free (solver);
}

static gboolean
reserve (GstCubeSolver *solver, GstMemory **memory, gsize size, GError **error)
{
  GstCubeDevice *device = gst_cube_stream_get_device (solver->stream);

  if (!*memory)
    *memory = gst_cube_allocator_alloc (gst_cube_allocator_get_pinned (device), size, error);
  return *memory != NULL;
}

/* Pinned memory is slow to get, so there is a new job only while all the others are at work. */
static Job *
get_next_job (GstCubeSolver *solver, GError **error)
{
  Job *job = g_queue_peek_head (&solver->jobs);
  GstMemory *matrix = NULL;

  if (job && (!job->uploaded || gst_cube_event_is_done (job->uploaded)))
    return job;
  if (job && solver->jobs.length == GST_CUBE_IN_FLIGHT)
    return gst_cube_event_synchronize (job->uploaded, error) ? job : NULL;
  if (!reserve (solver, &matrix, solver->matrix->size, error))
    return NULL;

  job = g_new (Job, 1);
  *job = (Job){ solver, .matrix = matrix,
    .scratch = g_malloc (gst_cube_model_get_scratch_size (solver->model)) };
  g_queue_push_head (&solver->jobs, job);
  if (!gst_cube_memory_begin (matrix, GST_MAP_WRITE, NULL, error))
    return NULL;
  memset (get_numbers (matrix), 0, matrix->size);
  return job;
}

gboolean
gst_cube_solver_fetch (GstCubeSolver *solver, const GstCubeMoments *moments, guint count,
    GstCubeStream *stream, guint64 *pixels, GError **error)
{
  Job *job = get_next_job (solver, error);

  for (guint i = 0; job && i < count; i++) {
    if (!reserve (solver, &job->moments[i], moments[i].totals->size, error) ||
        !gst_cube_memory_copy (job->moments[i], 0, moments[i].totals, stream, error))
      return FALSE;
  }
  *pixels = G_MAXUINT64;
  for (guint i = 0; job && i < count; i++) {
    if (!gst_cube_memory_synchronize (job->moments[i], error))
      return FALSE;
    *pixels = MIN (*pixels, (guint64) get_numbers (job->moments[i])[GST_CUBE_MOMENTS_COUNT]);
  }
  return job != NULL;
}

gboolean
gst_cube_solver_start (GstCubeSolver *solver, gboolean here, GError **error)
{
  GstCubeDevice *device = gst_cube_stream_get_device (solver->stream);
  Job *job = g_queue_pop_head (&solver->jobs);

  g_queue_push_tail (&solver->jobs, job);
  g_clear_pointer (&job->uploaded, gst_cube_event_unref);
  job->running = TRUE;
  if (here)
    solve (job, solver);
  /* With no thread to be had, the job would stay queued, and the stream would wait for ever. */
  else if (!g_thread_pool_push (solver->threads, job, error) ||
      !gst_cube_backend (device)->stream_call (
          device, gst_cube_stream_get_handle (solver->stream), await, job, error))
    return FALSE;
  if (!gst_cube_memory_copy (solver->matrix, 0, job->matrix, solver->stream, error))
    return FALSE;
  job->uploaded = gst_cube_stream_record (solver->stream, error);
  return job->uploaded && gst_cube_solver_check (solver, error);
}

GstMemory *
gst_cube_solver_get_matrix (GstCubeSolver *solver)
{
  return solver->matrix;
}

gboolean
gst_cube_solver_check (GstCubeSolver *solver, GError **error)
{
  return !g_atomic_int_get (&solver->failed) ||
      FAIL (error, FRAME,
          "LAPACK could not decompose a covariance; see whether the frames hold a no-data value "
          "that their header does not state");
}
