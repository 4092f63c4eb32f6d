#include "statistics/model.h"

#include "device/products.h"
#include "linalg.h"
#include "parallel.h"
#include "statistics/covariance.h"

#include <math.h>

/* Rows of the matrix that are made together, and the multiply-adds that are worth a thread. */
#define ROWS (4 * GST_CUBE_PANEL)
#define SHARE 4000000

gboolean
gst_cube_model_has_distance (const GstCubeModel *model)
{
  return model->method == GST_CUBE_METHOD_RX || model->method == GST_CUBE_METHOD_ACE;
}

guint
gst_cube_model_count_panels (const GstCubeModel *model)
{
  return GST_CUBE_PANELS (model->scores) +
      (gst_cube_model_has_distance (model) ? GST_CUBE_PANELS (model->bands) : 0);
}

gsize
gst_cube_model_get_size (const GstCubeModel *model)
{
  return sizeof (gdouble) * gst_cube_model_count_panels (model) *
      GST_CUBE_PANEL_SIZE ((gsize) model->bands);
}

/* With no more pixels than bands, every pixel is equally far from the mean. */
guint
gst_cube_model_get_pixels_needed (const GstCubeModel *model)
{
  return model->method == GST_CUBE_METHOD_PCA ? 2 : model->bands + 1;
}

gsize
gst_cube_model_get_scratch_size (const GstCubeModel *model)
{
  return 2 * sizeof (gdouble) * model->bands * model->bands;
}

static gdouble *
find_mean (const gdouble *moments, gsize n)
{
  gdouble *mean = g_new (gdouble, n);

  for (gsize i = 0; i < n; i++)
    mean[i] = get_mean (moments, n, i);
  return mean;
}

typedef struct {
  const GstCubeModel *model;
  const gdouble *mean;
  gdouble *whitening;
  gdouble *matrix;
} Writer;

/* Makes row @row give @factor times the product of the centred pixel and @count @weights. */
static void
write_row (const Writer *writer, gsize row, const gdouble *weights, gsize count, gdouble factor)
{
  gsize n = writer->model->bands;
  gdouble offset = 0;

  for (gsize i = 0; i < count; i++) {
    writer->matrix[GST_CUBE_CELL (n, row, i)] = factor * weights[i];
    offset -= factor * weights[i] * writer->mean[i];
  }
  writer->matrix[GST_CUBE_CELL (n, row, GST_CUBE_PANEL_COLUMNS (n))] = offset;
}

/* Multiplies @count columns by the whitening, in place. */
static void
multiply (
    const Writer *writer, CBLAS_SIDE side, CBLAS_TRANSPOSE transpose, gdouble *columns, gsize count)
{
  gint n = (gint) writer->model->bands;

  LAPACK (cblas_dtrmm, CblasColMajor, side, CblasUpper, transpose, CblasNonUnit, n, (gint) count, 1,
      writer->whitening, n, columns, n);
}

static void
write_targets (gsize first, gsize end, gconstpointer data)
{
  const Writer *writer = data;
  const GstCubeModel *model = writer->model;
  gsize n = model->bands, count = end - first;
  g_autofree gdouble *weights = g_new (gdouble, count * n);
  g_autofree gdouble *distances = g_new0 (gdouble, count);

  for (gsize t = 0; t < count; t++) {
    for (gsize i = 0; i < n; i++)
      weights[t * n + i] = model->targets[(first + t) * n + i] - writer->mean[i];
  }
  multiply (writer, CblasLeft, CblasTrans, weights, count);
  for (gsize t = 0; t < count; t++)
    distances[t] = LAPACK (cblas_ddot, (gint) n, weights + t * n, 1, weights + t * n, 1);
  multiply (writer, CblasLeft, CblasNoTrans, weights, count);
  for (gsize t = 0; t < count; t++) {
    gdouble length = model->method == GST_CUBE_METHOD_MF ? distances[t] : sqrt (distances[t]);
    /* A target that cannot be told from the mean is found nowhere. */
    write_row (writer, first + t, weights + t * n, n, length > 0 ? 1 / length : 0);
  }
}

static void
write_triangle (gsize first, gsize end, gconstpointer data)
{
  const Writer *writer = data;
  gsize n = writer->model->bands, top = GST_CUBE_PANEL_COLUMNS ((gsize) writer->model->scores);

  for (gsize row = first; row < end; row++)
    write_row (writer, top + row, writer->whitening + row * n, row + 1, 1);
}

static void
write_detector (const Writer *writer)
{
  gsize n = writer->model->bands;

  gst_cube_parallel_for (
      writer->model->scores, ROWS * (SHARE / (ROWS * n * n) + 1), write_targets, writer);
  /* To move a number takes as long as some thirty multiply-adds. */
  if (gst_cube_model_has_distance (writer->model))
    gst_cube_parallel_for (n, ROWS * (SHARE / (ROWS * n * 32) + 1), write_triangle, writer);
}

static void
write_component (const Writer *writer, gsize row, const gdouble *loadings)
{
  gdouble largest = 0;

  for (gsize i = 0; i < writer->model->bands; i++)
    largest = fabs (loadings[i]) > fabs (largest) ? loadings[i] : largest;
  write_row (writer, row, loadings, writer->model->bands, copysign (1, largest));
}

/* MNF is PCA in the basis that whitens the noise. */
static gboolean
write_components (const Writer *writer, const GstCubeCovariance *covariance, gdouble *square)
{
  gsize n = writer->model->bands, count = writer->model->scores;
  gboolean mnf = writer->model->method == GST_CUBE_METHOD_MNF;

  gst_cube_covariance_write (covariance, 0, n, square);
  if (mnf) {
    for (gsize j = 0; j < n; j++) {
      for (gsize i = 0; i < j; i++)
        square[i * n + j] = square[j * n + i];
    }
    multiply (writer, CblasLeft, CblasTrans, square, n);
    multiply (writer, CblasRight, CblasNoTrans, square, n);
  }
  if (!gst_cube_covariance_decompose (square, (gint) n, (gint) count, FALSE))
    return FALSE;
  if (mnf)
    multiply (writer, CblasLeft, CblasNoTrans, square + (n - count) * n, count);
  for (gsize row = 0; row < count; row++)
    write_component (writer, row, square + (n - 1 - row) * n);
  return TRUE;
}

gboolean
gst_cube_model_solve (const GstCubeModel *model, const gdouble *moments, const gdouble *differences,
    gdouble *scratch, gdouble *matrix)
{
  gsize n = model->bands;
  g_autofree gdouble *mean = find_mean (moments, n);
  /* A difference holds the noise of two pixels. */
  const GstCubeCovariance pixels = { moments, (gint) n, 1 }, noise = { differences, (gint) n, 0.5 };
  const Writer writer = { model, mean, scratch + n * n, matrix };

  switch (model->method) {
    case GST_CUBE_METHOD_PCA:
      return write_components (&writer, &pixels, scratch);
    case GST_CUBE_METHOD_MNF:
      return gst_cube_covariance_whiten (&noise, writer.whitening, scratch) &&
          write_components (&writer, &pixels, scratch);
    default:
      if (!gst_cube_covariance_whiten (&pixels, writer.whitening, scratch))
        return FALSE;
      write_detector (&writer);
      return TRUE;
  }
}
