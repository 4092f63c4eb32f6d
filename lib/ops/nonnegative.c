#include "ops/nonnegative.h"

#include "jit/routines.h"
#include "linalg.h"

#include <float.h>
#include <math.h>

#define MOST_SPECTRA GST_CUBE_MOST_NONNEGATIVE
/* Up to here, trying every subset is the faster method on every device. */
#define FEW_SPECTRA 5
/* Past this, a GPU's threads have no room for a pixel each, and teams beat fusing. */
#define MOST_FUSED 20
/* Of kernels/mixtures.h. */
#define WARP 32
#define TEAM_PIXELS 4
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

/* The data of kernels/nonnegative.h; then R, and some room, for the rows that teams read. */
static GArray *
find_products (const gdouble *spectra, gsize count, gsize rank)
{
  GArray *array = g_array_new (FALSE, TRUE, sizeof (gdouble));
  gdouble *data = (gdouble *) g_array_set_size (array, count * (count + 2 * rank) + WARP)->data;

  for (gsize i = 0; i < count * count; i++) {
    for (gsize d = 0; d < rank; d++)
      data[i] += spectra[i / count * rank + d] * spectra[i % count * rank + d];
  }
  for (gsize i = 0; i < count * rank; i++)
    data[count * count + i] = data[count * (count + rank + i % rank) + i / rank] = spectra[i];
  return array;
}

static GstCubeNode *
fit_many (GstCubeNode *pixel, const gdouble *spectra, gsize count)
{
  const GstCubeCallee callee = { .doubles = TRUE, .scattered = TRUE, .evaluate = evaluate_many };
  g_autoptr (GArray) data = find_products (spectra, count, pixel->bands);

  return call (pixel, count, callee, "ops/kernels/nonnegative.h", (const gdouble *) data->data,
      count * (count + pixel->bands));
}

static void
add_routine (GstCubeStep *step, gboolean second)
{
  g_autoptr (GString) solvers = g_string_new (NULL);
  guint pixels = second ? 1 : TEAM_PIXELS;

  gst_cube_source_include (solvers, "ops/kernels/nonnegative.h");
  g_string_append (solvers, "#if TEAM > 1");
  gst_cube_source_include (solvers, "ops/kernels/mixtures.cuh");

  GstCubeProgram *program = gst_cube_routine_new (step->input, step->output,
      divide_up (step->input->width, pixels), "ops/kernels/mixtures.h",
      "#define PIXELS %u\n#define SECOND %d\n%s#endif\n", pixels, second, solvers->str);
  if (!second)
    program->team = (GstCubeTeam){ pixels * WARP, 64 };
  gst_cube_routines_add (step, program);
}

static gboolean
fit_in_teams (
    GstCubeLowering *l, GstCubeNode *pixel, const gdouble *spectra, gchar **names, GError **error)
{
  guint count = g_strv_length (names);
  g_autoptr (GArray) data = find_products (spectra, count, pixel->bands);

  gst_cube_lowering_replace (l, pixel, NULL);

  GstCubeStep *step = gst_cube_routines_new (
      l->info, l->info, g_bytes_new (data->data, data->len * sizeof (gdouble)));
  step->output->bands = count;
  step->output->band_names = names;
  add_routine (step, FALSE);
  add_routine (step, TRUE);
  return gst_cube_lowering_add_step (l, step, error);
}

gboolean
gst_cube_fit_nonnegative (GstCubeLowering *l, GstCubeNode *pixel, const gdouble *spectra,
    const GPtrArray *names, GError **error)
{
  gchar **copies = g_strdupv ((gchar **) names->pdata);
  guint count = names->len;

  if (l->steps && count > MOST_FUSED)
    return fit_in_teams (l, pixel, spectra, copies, error);
  gst_cube_lowering_replace (
      l, (count <= FEW_SPECTRA ? fit_few : fit_many) (pixel, spectra, count), copies);
  return TRUE;
}
