#include "statistics/covariance.h"

#include "device/products.h"
#include "linalg.h"
#include "parallel.h"

#include <math.h>
#include <stdatomic.h>

/* A direction whose eigenvalue is less than this much of the largest is dropped. */
#define NEGLIGIBLE 1e-10
/* Columns that are factored together, and the fewest of a matrix that is worth several threads. */
#define BLOCK 32
#define LARGE 400
/* More would mostly wait for each other, on cores that the next frame's matrix could use. */
#define THREADS 12
/* In µs. Each block waits for the one before, which mostly takes less time than waking up. */
#define PATIENCE 200

#define AT(matrix, row, column) ((matrix) + (gsize) (column) *n + (row))

void
gst_cube_covariance_write (
    const GstCubeCovariance *covariance, gsize first, gsize end, gdouble *restrict matrix)
{
  gsize n = covariance->bands;
  gdouble factor = covariance->factor / (covariance->moments[GST_CUBE_MOMENTS_COUNT] - 1);

  for (gsize j = first; j < end; j++) {
    for (gsize i = 0; i <= j; i++)
      *AT (matrix, i, j) = get_scatter (covariance->moments, n, j, i) * factor;
  }
}

/* Bisection finds a few eigenvectors in a fraction of the time of all. */
static gboolean
find_eigenvectors (gdouble *matrix, gint n, gint count, gdouble *values)
{
  if (count > n / 8)
    return LAPACK (LAPACKE_dsyevd, LAPACK_COL_MAJOR, 'V', 'U', n, matrix, n, values) == 0;

  g_autofree gdouble *vectors = g_new (gdouble, (gsize) count * n);
  /* The room decides how many columns are reduced together. Eight are quicker than the usual 32. */
  gint room = (3 + 8) * n, found;
  g_autofree gdouble *work = g_new (gdouble, room);
  g_autofree gint *indices = g_new (gint, (gsize) 5 * n);
  g_autofree gint *failures = g_new (gint, n);

  if (LAPACK (LAPACKE_dsyevx_work, LAPACK_COL_MAJOR, 'V', 'I', 'U', n, matrix, n, 0, 0,
          n - count + 1, n, 0, &found, values, vectors, n, work, room, indices, failures) != 0 ||
      found != count)
    return FALSE;
  memmove (values + n - count, values, count * sizeof *values);
  memcpy (AT (matrix, 0, n - count), vectors, sizeof *vectors * count * n);
  return TRUE;
}

gboolean
gst_cube_covariance_decompose (gdouble *matrix, gint n, gint count, gboolean whiten)
{
  g_autofree gdouble *values = g_new (gdouble, n);

  if (!find_eigenvectors (matrix, n, count, values))
    return FALSE;
  for (gint j = n - count; j < n; j++) {
    gboolean kept = values[j] > 0 && values[j] >= NEGLIGIBLE * values[n - 1];
    gdouble factor = !kept ? 0 : whiten ? 1 / sqrt (values[j]) : 1;
    for (gint i = 0; i < n; i++)
      *AT (matrix, i, j) *= factor;
  }
  return TRUE;
}

/* A Cholesky factor and its inverse, in the making. A block of columns needs only the factor's
 * blocks before it, and those have been handed to a thread before it. */
typedef struct {
  const GstCubeCovariance *covariance;
  gdouble *factor;
  gdouble *inverse;

  GMutex lock;
  GCond progressed;
  atomic_int taken, factored; /* columns */
  gboolean failed;
  gdouble trace; /* of the covariance */
  gdouble inverse_trace;
} Cholesky;

static gboolean
await_column (Cholesky *self, gint column)
{
  gint64 end = g_get_monotonic_time () + PATIENCE;

  while (self->factored <= column && g_get_monotonic_time () < end)
    g_thread_yield ();
  if (self->factored > column)
    return TRUE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  while (self->factored <= column && !self->failed)
    g_cond_wait (&self->progressed, &self->lock);
  return !self->failed;
}

static gboolean
factor_block (Cholesky *self, gint first, gint width)
{
  gint n = self->covariance->bands;
  gdouble *u = self->factor, *own = AT (u, 0, first);

  for (gint k = 0; k < first; k += BLOCK) {
    if (!await_column (self, k))
      return FALSE;
    LAPACK (cblas_dgemm, CblasColMajor, CblasTrans, CblasNoTrans, BLOCK, width, k, -1, AT (u, 0, k),
        n, own, n, 1, own + k, n);
    LAPACK (cblas_dtrsm, CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, BLOCK,
        width, 1, AT (u, k, k), n, own + k, n);
    LAPACK (cblas_dsyrk, CblasColMajor, CblasUpper, CblasTrans, width, BLOCK, -1, own + k, n, 1,
        own + first, n);
  }
  return LAPACK (LAPACKE_dpotrf_work, LAPACK_COL_MAJOR, 'U', width, own + first, n) == 0;
}

/* Returns the sum of its squares. */
static gdouble
invert_block (const Cholesky *self, gint first, gint end)
{
  gint n = self->covariance->bands;
  gdouble squares = 0;

  for (gint j = first; j < end; j++) {
    memset (AT (self->inverse, 0, j), 0, end * sizeof (gdouble));
    *AT (self->inverse, j, j) = 1;
  }
  LAPACK (cblas_dtrsm, CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, end,
      end - first, 1, self->factor, n, AT (self->inverse, 0, first), n);
  for (gint j = first; j < end; j++) {
    const gdouble *column = AT (self->inverse, 0, j);
    squares += LAPACK (cblas_ddot, j + 1, column, 1, column, 1);
  }
  return squares;
}

/* Each thread takes blocks until none is left. */
static void
solve_blocks (gsize thread, gsize next_thread, gconstpointer data)
{
  Cholesky *self = (Cholesky *) data;
  gint n = self->covariance->bands;

  for (gint first; (first = atomic_fetch_add (&self->taken, BLOCK)) < n;) {
    gint end = MIN (first + BLOCK, n);
    gdouble trace = 0;

    gst_cube_covariance_write (self->covariance, first, end, self->factor);
    for (gint j = first; j < end; j++)
      trace += *AT (self->factor, j, j);

    gboolean factored = factor_block (self, first, end - first);
    g_mutex_lock (&self->lock);
    if (factored)
      self->factored = end;
    self->failed |= !factored;
    self->trace += trace;
    g_cond_broadcast (&self->progressed);
    g_mutex_unlock (&self->lock);
    if (!factored)
      return;

    gdouble squares = invert_block (self, first, end);
    g_mutex_lock (&self->lock);
    self->inverse_trace += squares;
    g_mutex_unlock (&self->lock);
  }
}

gboolean
gst_cube_covariance_keeps_all (gdouble trace, gdouble inverse_trace)
{
  return trace * inverse_trace * NEGLIGIBLE < 1;
}

/* Far quicker than eigenvectors, but only if no direction is to be dropped. */
static gboolean
invert_cholesky_factor (const GstCubeCovariance *covariance, gdouble *inverse, gdouble *scratch)
{
  Cholesky self = { covariance, scratch, inverse };
  gint n = covariance->bands;

  g_mutex_init (&self.lock);
  g_cond_init (&self.progressed);
  gst_cube_parallel_for (n < LARGE ? 1 : THREADS, 1, solve_blocks, &self);
  g_cond_clear (&self.progressed);
  g_mutex_clear (&self.lock);
  return !self.failed && gst_cube_covariance_keeps_all (self.trace, self.inverse_trace);
}

gboolean
gst_cube_covariance_whiten (
    const GstCubeCovariance *covariance, gdouble *whitening, gdouble *scratch)
{
  gint n = covariance->bands;

  if (invert_cholesky_factor (covariance, whitening, scratch))
    return TRUE;
  gst_cube_covariance_write (covariance, 0, n, whitening);
  /* A rotation changes no length or angle, and this one leaves a triangle. */
  return gst_cube_covariance_decompose (whitening, n, n, TRUE) &&
      LAPACK (LAPACKE_dgerqf, LAPACK_COL_MAJOR, n, n, whitening, n, scratch) == 0;
}
