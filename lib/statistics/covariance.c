#include "statistics/covariance.h"

#include "device/products.h"
#include "linalg.h"

#include <math.h>

/* A direction whose eigenvalue is less than this much of the largest is dropped. */
#define NEGLIGIBLE 1e-10
/* Bands that LAPACK factors at once. */
#define LEAF 16

#define AT(matrix, row, column) ((matrix) + (gsize) (column) *n + (row))

void
gst_cube_covariance_write (const GstCubeCovariance *covariance, gdouble *matrix)
{
  gsize n = covariance->bands;
  const gdouble *sums = covariance->moments + GST_CUBE_MOMENTS_SUMS;
  const gdouble *products = covariance->moments + GST_CUBE_MOMENTS_PRODUCTS (n);
  gdouble count = covariance->moments[GST_CUBE_MOMENTS_COUNT];
  gdouble factor = covariance->factor / (count - 1);

  for (gsize j = 0; j < n; j++) {
    gdouble mean = sums[j] / count;
    for (gsize i = 0; i <= j; i++)
      *AT (matrix, i, j) = (*AT (products, i, j) - mean * sums[i]) * factor;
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

gboolean
gst_cube_covariance_keeps_all (gdouble spread)
{
  return spread * NEGLIGIBLE < 1;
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
  gdouble *corner = AT (first, 0, rows), *second = AT (first, rows, rows);

  if (!invert_factor (first, rows, n))
    return FALSE;
  LAPACK (cblas_dtrmm, CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, rows,
      columns, 1, first, n, corner, n);
  LAPACK (cblas_dsyrk, CblasColMajor, CblasUpper, CblasTrans, columns, rows, -1, corner, n, 1,
      second, n);
  if (!invert_factor (second, columns, n))
    return FALSE;
  LAPACK (cblas_dtrmm, CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, rows,
      columns, 1, second, n, corner, n);
  LAPACK (cblas_dtrmm, CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, rows,
      columns, -1, first, n, corner, n);
  return TRUE;
}

/* Far quicker than eigenvectors, but only if no direction is to be dropped. */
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
  return gst_cube_covariance_keeps_all (trace * inverse_trace);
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
