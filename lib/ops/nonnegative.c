#include "ops/nonnegative.h"

#include "device/target.h"
#include "linalg.h"

#include <float.h>
#include <math.h>

#define MOST_SPECTRA GST_CUBE_MOST_NONNEGATIVE
/* Up to here, trying every subset is the faster method on every device. */
#define FEW_SPECTRA 5
#define REAL gdouble
#define GST_CUBE_UNROLL(count)
#include "ops/kernels/nonnegative.h"
#include "ops/kernels/subsets.h"

static void
evaluate_few (const gdouble *in, guint bands, gdouble *out, guint out_bands, const gdouble *data)
{
  try_subsets (in, (gint) bands, out, (gint) out_bands, data);
}

static void
evaluate_many (const gdouble *in, guint bands, gdouble *out, guint out_bands, const gdouble *data)
{
  find_abundances (in, (gint) bands, out, (gint) out_bands, data);
}

static GstCubeNode *
call (GstCubeNode *pixel, guint count, GstCubeCallee callee, const gchar *path, const gdouble *data,
    gsize size)
{
  g_autoptr (GString) source = g_string_new (NULL);

  gst_cube_source_include (source, path);
  callee.name = "unmix";
  callee.source = source->str;
  return gst_cube_node_call (pixel, count, &callee, data, size);
}

/* Fills in the rows of @subset's spectra in @weights, which is [spectrum][@rank + 1] and zero.
 * Where abundances sum to 1, the first of them is the origin, and takes what the others leave. */
static void
fit_subset (const gdouble *spectra, gsize count, gsize rank, guint subset, gdouble *weights)
{
  gdouble sides[FEW_SPECTRA * FEW_SPECTRA], inverse[FEW_SPECTRA * FEW_SPECTRA] = { 0 };
  gdouble origin[FEW_SPECTRA] = { 0 }, *remainder = NULL, *rows[FEW_SPECTRA];
  gsize size = 0;

  for (gsize i = 0; i < count; i++) {
    if (!(subset >> i & 1))
      continue;
    if (rank < count && !remainder) {
      memcpy (origin, spectra + i * rank, rank * sizeof *origin);
      remainder = weights + i * (rank + 1);
      remainder[rank] = 1;
      continue;
    }
    for (gsize d = 0; d < rank; d++)
      sides[size * rank + d] = spectra[i * rank + d] - origin[d];
    rows[size++] = weights + i * (rank + 1);
  }
  for (gsize d = 0; d < rank; d++)
    inverse[d * rank + d] = 1;
  /* It fails only if the spectra are not independent. */
  LAPACK (LAPACKE_dgels, LAPACK_COL_MAJOR, 'N', (gint) rank, (gint) size, (gint) rank, sides,
      (gint) rank, inverse, (gint) rank);

  for (gsize j = 0; j < size; j++) {
    for (gsize d = 0; d < rank; d++) {
      rows[j][d] = inverse[d * rank + j];
      rows[j][rank] -= rows[j][d] * origin[d];
    }
    for (gsize d = 0; remainder && d <= rank; d++)
      remainder[d] -= rows[j][d];
  }
}

static GstCubeNode *
fit_few (GstCubeNode *pixel, const gdouble *spectra, gsize count)
{
  gsize each = count * (pixel->bands + 1);
  g_autofree gdouble *data = g_new0 (gdouble, each << count);

  for (guint subset = 1; subset < 1u << count; subset++)
    fit_subset (spectra, count, pixel->bands, subset, data + subset * each);
  return call (pixel, count, (GstCubeCallee){ .evaluate = evaluate_few }, "ops/kernels/subsets.h",
      data, each << count);
}

static GstCubeNode *
fit_many (GstCubeNode *pixel, const gdouble *spectra, gsize count)
{
  const GstCubeCallee callee = { .doubles = TRUE, .scattered = TRUE, .evaluate = evaluate_many };
  gsize rank = pixel->bands, size = count * (count + rank);
  g_autofree gdouble *data = g_new0 (gdouble, size);

  for (gsize i = 0; i < count * count; i++) {
    for (gsize d = 0; d < rank; d++)
      data[i] += spectra[i / count * rank + d] * spectra[i % count * rank + d];
  }
  memcpy (data + count * count, spectra, count * rank * sizeof *data);
  return call (pixel, count, callee, "ops/kernels/nonnegative.h", data, size);
}

GstCubeNode *
gst_cube_node_fit_nonnegative (GstCubeNode *pixel, const gdouble *spectra, guint count)
{
  return (count <= FEW_SPECTRA ? fit_few : fit_many) (pixel, spectra, count);
}
