/* continuum: each spectrum over its upper convex hull. */
#include "io/spectra/resample.h"
#include "ops/op.h"

#define REAL gdouble
#define GST_CUBE_UNROLL(count)
#include "ops/kernels/hull.h"

/* A spectrum in registers takes half the time, but a longer one is slow to compile. */
#define MOST_UNROLLED 160

static void
evaluate (const gdouble *in, guint bands, gdouble *out, guint out_bands, const gdouble *places)
{
  g_autofree Point *points = g_new0 (Point, bands);

  divide_by_hull (in, out, places, (gint) bands, points);
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  const GstCubeInfo *info = l->info;
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);
  g_autofree GstCubePoint *points = gst_cube_points_new (info->wavelengths, info->bands);
  g_autofree gdouble *places = g_new (gdouble, info->bands);
  g_autofree guint *results = g_new (guint, info->bands);
  guint count = 0;

  if (!good)
    return FALSE;
  if (good->len < 3)
    return FAIL (error, OPS, "a continuum needs 3 good bands, and there are %u", good->len);

  /* The good bands go in by wavelength. The bad ones take one more result, which is left NaN. */
  for (const GstCubePoint *point = points; point < points + info->bands; point++) {
    gboolean bad = gst_cube_info_is_bad_band (info, point->row);

    results[point->row] = bad ? good->len : count;
    if (!bad) {
      g_array_index (good, guint, count) = point->row;
      places[count++] = point->wavelength - points->wavelength;
    }
  }

  g_autoptr (GString) source = g_string_new (NULL);
  gst_cube_source_include (source, "ops/kernels/hull.h");
  const GstCubeCallee callee = { .name = "continuum",
    .source = source->str,
    .unrolled = count <= MOST_UNROLLED,
    .evaluate = evaluate };
  GstCubeNode *ratios = gst_cube_node_call (
      SELECT (l->value, good), count + (count < info->bands), &callee, places, count);
  l->value = gst_cube_node_select (ratios, results, info->bands);
  return TRUE;
}

const GstCubeOp gst_cube_op_continuum = {
  .name = "continuum",
  .summary = "Each spectrum over its upper convex hull",
  .usage = "continuum",
  .keys = "",
  .flags = GST_CUBE_OP_RESHAPES | GST_CUBE_OP_SCALE_FREE,
  .lower = lower,
};
