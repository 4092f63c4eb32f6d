#include "statistics/covariance.h"

#include "device/products.h"
#include "linalg.h"
#include "parallel.h"

#include <math.h>

/* A direction whose eigenvalue is less than this much of the largest is dropped. */
#define NEGLIGIBLE 1e-10
/* Bands that LAPACK factors at once. */
#define LEAF 16
/* Columns for each thread, and the fewest of a square that is worth several. */
#define SHARE 32
#define LARGE 400

#define AT(matrix, row, column) ((matrix) + (gsize) (column) *n + (row))

static gsize
choose_share (gint size)
{
  return size >= LARGE ? SHARE : size;
}

typedef struct {
  const GstCubeCovariance *covariance;
  gdouble *matrix;
} Writing;

static void
write_columns (gsize first, gsize end, gconstpointer data)
{
  const GstCubeCovariance *covariance = ((const Writing *) data)->covariance;
  gdouble *matrix = ((const Writing *) data)->matrix;
  gsize n = covariance->bands;
  const gdouble *sums = covariance->moments + GST_CUBE_MOMENTS_SUMS;
  const gdouble *products = covariance->moments + GST_CUBE_MOMENTS_PRODUCTS (n);
  gdouble count = covariance->moments[GST_CUBE_MOMENTS_COUNT];
  gdouble factor = covariance->factor / (count - 1);

  for (gsize j = first; j < end; j++) {
    gdouble mean = sums[j] / count;
    for (gsize i = 0; i <= j; i++)
      *AT (matrix, i, j) = (*AT (products, i, j) - mean * sums[i]) * factor;
  }
}

void
gst_cube_covariance_write (const GstCubeCovariance *covariance, gdouble *matrix)
{
  gst_cube_parallel_for (covariance->bands, choose_share (covariance->bands), write_columns,
      &(Writing){ covariance, matrix });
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

/* A square in two parts along its diagonal, and the corner above the second. */
typedef struct {
  gdouble *first;
  gdouble *corner;
  gdouble *second;
  gint rows;
  gint columns;
  gint n;
} Halves;

static void
factor_corner (gsize start, gsize end, gconstpointer data)
{
  const Halves *h = data;
  gint n = h->n;

  LAPACK (cblas_dtrmm, CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, h->rows,
      (gint) (end - start), 1, h->first, n, AT (h->corner, 0, start), n);
}

static void
reduce_second (gsize start, gsize end, gconstpointer data)
{
  const Halves *h = data;
  gint n = h->n, width = (gint) (end - start);
  const gdouble *own = AT (h->corner, 0, start);

  LAPACK (cblas_dgemm, CblasColMajor, CblasTrans, CblasNoTrans, (gint) start, width, h->rows, -1,
      h->corner, n, own, n, 1, AT (h->second, 0, start), n);
  LAPACK (cblas_dsyrk, CblasColMajor, CblasUpper, CblasTrans, width, h->rows, -1, own, n, 1,
      AT (h->second, start, start), n);
}

static void
divide_by_first (gsize start, gsize end, gconstpointer data)
{
  const Halves *h = data;
  gint n = h->n;

  LAPACK (cblas_dtrmm, CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, h->rows,
      (gint) (end - start), -1, h->first, n, AT (h->corner, 0, start), n);
}

static void
divide_by_second (gsize start, gsize end, gconstpointer data)
{
  const Halves *h = data;

  LAPACK (cblas_dtrmm, CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit,
      (gint) (end - start), h->columns, 1, h->second, h->n, h->corner + start, h->n);
}

/* Replaces a square of @size, within a matrix of @n, by the inverse of its Cholesky factor. By
 * halves nearly all the work is products, at which BLAS is several times as fast as at
 * substitution. */
static gboolean
invert_factor (gdouble *first, gint size, gint n)
{
  if (size <= LEAF)
    return LAPACK (LAPACKE_dpotrf_work, LAPACK_COL_MAJOR, 'U', size, first, n) == 0 &&
        LAPACK (LAPACKE_dtrtri_work, LAPACK_COL_MAJOR, 'U', 'N', size, first, n) == 0;

  gint rows = (size / LEAF + 1) / 2 * LEAF, columns = size - rows;
  const Halves h = { first, AT (first, 0, rows), AT (first, rows, rows), rows, columns, n };
  gsize share = choose_share (size);

  if (!invert_factor (first, rows, n))
    return FALSE;
  gst_cube_parallel_for (columns, share, factor_corner, &h);
  gst_cube_parallel_for (columns, share, reduce_second, &h);
  if (!invert_factor (h.second, columns, n))
    return FALSE;
  gst_cube_parallel_for (columns, share, divide_by_first, &h);
  gst_cube_parallel_for (rows, share, divide_by_second, &h);
  return TRUE;
}

/* Far quicker than eigenvectors, but only if no direction is to be dropped. The product of the
 * traces bounds the ratio of the largest eigenvalue to the least. */
static gboolean
whiten_by_cholesky (gdouble *matrix, gint n)
{
  gdouble trace = 0, inverse_trace = 0;

  for (gint j = 0; j < n; j++)
    trace += *AT (matrix, j, j);
  if (!invert_factor (matrix, n, n))
    return FALSE;
  for (gint j = 0; j < n; j++)
    inverse_trace += LAPACK (cblas_ddot, j + 1, AT (matrix, 0, j), 1, AT (matrix, 0, j), 1);
  return trace * inverse_trace * NEGLIGIBLE < 1;
}

gboolean
gst_cube_covariance_whiten (
    const GstCubeCovariance *covariance, gdouble *whitening, gdouble *scratch)
{
  gint n = covariance->bands;

  gst_cube_covariance_write (covariance, whitening);
  if (whiten_by_cholesky (whitening, n))
    return TRUE;
  gst_cube_covariance_write (covariance, whitening);
  /* A rotation changes no length or angle, and this one leaves a triangle. */
  return gst_cube_covariance_decompose (whitening, n, n, TRUE) &&
      LAPACK (LAPACKE_dgerqf, LAPACK_COL_MAJOR, n, n, whitening, n, scratch) == 0;
}
