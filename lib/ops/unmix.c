/* unmix: how much of each of a library's spectra is in each pixel. */
#include "linalg.h"
#include "ops/library.h"
#include "ops/nonnegative.h"

/* Of the largest singular value. Under this, float32 pixels do not determine the abundances. */
#define LEAST_SINGULAR 1e-6

typedef enum {
  NONE = 0,
  SUM = 1 << 0,
  NONNEGATIVE = 1 << 1,
  FULL = SUM | NONNEGATIVE,
} Constraint;

/* The spectra less their @centre, as U S V'. The centre is their mean where abundances sum to 1,
 * which leaves the @rank one short of the @count, and otherwise zero. */
typedef struct {
  guint bands;
  guint count;
  guint rank;
  gdouble *centre;
  gdouble *u; /* [dimension][band] */
  gdouble *s;
  gdouble *v; /* [spectrum][dimension], of @count dimensions */
} Basis;

static void
clear_basis (Basis *basis)
{
  g_free (basis->centre);
  g_free (basis->u);
  g_free (basis->s);
  g_free (basis->v);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Basis, clear_basis)

/* Blames the last spectrum that has a fair part in the directions that are lost. */
static gboolean
refuse_dependence (const Basis *basis, const GPtrArray *names, GError **error)
{
  gsize count = basis->count, culprit = 0;

  for (gsize i = 0; i < count; i++) {
    gdouble lost = basis->rank < count ? 1 - 1.0 / basis->count : 1;
    for (gsize d = 0; basis->s[d] > LEAST_SINGULAR * basis->s[0]; d++)
      lost -= pow (basis->v[i * count + d], 2);
    culprit = lost > 0.1 / basis->count ? i : culprit;
  }
  return FAIL (error, OPS,
      "spectrum '%s' repeats others or is a mixture of them, so their abundances cannot be told "
      "apart; take it "
      "out of the file",
      (const gchar *) names->pdata[culprit]);
}

static gboolean
find_basis (const GstCubeSpectrumSet *library, const GArray *good, gboolean centred, Basis *basis,
    GError **error)
{
  guint count = library->names->len, bands = good->len, stride = library->values->len / count;

  if (count == 1 && centred)
    return FAIL (error, OPS,
        "a single spectrum's abundance would always be 1; add others, or use constraint=nonneg");
  if (count - centred > bands)
    return FAIL (error, OPS, "%u good bands cannot tell %u spectra apart; use at most %u", bands,
        count, bands + centred);

  *basis = (Basis){ bands, count, count - centred, g_new0 (gdouble, bands),
    g_new (gdouble, (gsize) count * bands), g_new (gdouble, count),
    g_new0 (gdouble, (gsize) count * count) };
  for (gsize i = 0; i < (gsize) count * bands; i++) {
    basis->u[i] = g_array_index (
        library->values, gdouble, i / bands * stride + g_array_index (good, guint, i % bands));
    basis->centre[i % bands] += centred ? basis->u[i] / count : 0;
  }
  for (gsize i = 0; i < (gsize) count * bands; i++)
    basis->u[i] -= basis->centre[i % bands];

  g_autofree gdouble *spare = g_new (gdouble, count);
  if (!gst_cube_lapack_load (error))
    return FALSE;
  if (LAPACK (LAPACKE_dgesvd, LAPACK_COL_MAJOR, 'O', 'S', (gint) bands, (gint) count, basis->u,
          (gint) bands, basis->s, NULL, 1, basis->v, (gint) count, spare) != 0)
    return FAIL (error, OPS, "the spectra cannot be factorised; see that their values are sound");
  return basis->s[basis->rank - 1] > LEAST_SINGULAR * basis->s[0] ||
      refuse_dependence (basis, library->names, error);
}

/* @offset, plus @pixel less the centre times @weights, which are [band][count]. */
static GstCubeNode *
project (
    GstCubeNode *pixel, const Basis *basis, const gdouble *weights, guint count, gdouble offset)
{
  g_autofree gdouble *bias = g_new (gdouble, count);

  for (guint i = 0; i < count; i++) {
    bias[i] = offset;
    for (gsize b = 0; b < basis->bands; b++)
      bias[i] -= basis->centre[b] * weights[b * count + i];
  }
  return gst_cube_node_project (pixel, weights, bias, count);
}

/* By the pseudo-inverse. */
static GstCubeNode *
solve_linear (GstCubeNode *pixel, const Basis *basis)
{
  gsize count = basis->count;
  g_autofree gdouble *weights = g_new0 (gdouble, basis->bands * count);

  for (gsize i = 0; i < basis->bands * count; i++) {
    for (gsize d = 0; d < basis->rank; d++)
      weights[i] +=
          basis->u[d * basis->bands + i / count] / basis->s[d] * basis->v[i % count * count + d];
  }
  return project (pixel, basis, weights, count, basis->rank < count ? 1.0 / basis->count : 0);
}

/* In units of the largest singular value, as the pixel's coordinates are. */
static gboolean
solve_nonnegative (GstCubeLowering *l, GstCubeNode *pixel, const Basis *basis,
    const GPtrArray *names, GError **error)
{
  gsize count = basis->count, rank = basis->rank;
  g_autofree gdouble *weights = g_new (gdouble, basis->bands * rank);
  g_autofree gdouble *spectra = g_new (gdouble, count * rank);

  for (gsize d = 0; d < rank; d++) {
    for (gsize b = 0; b < basis->bands; b++)
      weights[b * rank + d] = basis->u[d * basis->bands + b] / basis->s[0];
    for (gsize i = 0; i < count; i++)
      spectra[i * rank + d] = basis->v[i * count + d] * basis->s[d] / basis->s[0];
  }
  return gst_cube_fit_nonnegative (
      l, project (pixel, basis, weights, rank, 0), spectra, names, error);
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);
  g_autoptr (GstCubeSpectrumSet) library = good ? gst_cube_spectrum_set_load (l, error) : NULL;
  g_auto (Basis) basis = { 0 };
  gint constraint = FULL;

  if (!library ||
      !gst_cube_argument_get_choice (l, "constraint", "none sum nonneg full", &constraint, error))
    return FALSE;
  if (constraint & NONNEGATIVE && library->names->len > GST_CUBE_MOST_NONNEGATIVE)
    return FAIL (error, OPS,
        "there are %u spectra, and this constraint takes %d; use fewer, or constraint=sum",
        library->names->len, GST_CUBE_MOST_NONNEGATIVE);
  if (!find_basis (library, good, (constraint & SUM) != 0, &basis, error))
    return FALSE;

  gst_cube_spectrum_set_check_scale (l, library);
  if (constraint & NONNEGATIVE)
    return solve_nonnegative (l, SELECT (l->value, good), &basis, library->names, error);
  gst_cube_lowering_replace (l, solve_linear (SELECT (l->value, good), &basis),
      g_strdupv ((gchar **) library->names->pdata));
  return TRUE;
}

const GstCubeOp gst_cube_op_unmix = {
  .name = "unmix",
  .summary = "The abundance of each spectrum of a library, by least squares",
  .usage = "unmix(file, ..., constraint=full|nonneg|sum|none, prepare=true|false, scale=1)",
  .keys = "constraint prepare scale",
  .max_values = GST_CUBE_ANY_NUMBER,
  .flags = GST_CUBE_OP_RESHAPES,
  .lower = lower,
};
