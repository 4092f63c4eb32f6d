/* snv: each spectrum less its mean, over its standard deviation. */
#include "ops/op.h"

/* Of the squares about the estimated mean, a flat spectrum leaves only rounding, which is less. */
#define LEAST_SPREAD 1e-5

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);
  guint ddof = 0;

  if (!good || !gst_cube_argument_get_count (l, "ddof", &ddof, error))
    return FALSE;
  if (good->len < 2 || good->len <= ddof)
    return FAIL (error, OPS,
        "a standard deviation with ddof=%u needs %u good bands, and there are %u", ddof,
        MAX (ddof + 1, 2), good->len);

  GstCubeNode *shifted =
      MAP2 (SUBTRACT, l->value, gst_cube_node_estimate_mean (SELECT (l->value, good)));
  GstCubeNode *sum = gst_cube_node_sum (SELECT (shifted, good));
  GstCubeNode *squares = gst_cube_node_sum_squares (SELECT (shifted, good));
  GstCubeNode *mean = MAP2 (MULTIPLY, sum, NUMBER (l, 1.0 / good->len));
  GstCubeNode *spread = MAP2 (SUBTRACT, squares, MAP2 (MULTIPLY, sum, mean));
  GstCubeNode *varies = MAP2 (LESS, MAP2 (MULTIPLY, squares, NUMBER (l, LEAST_SPREAD)), spread);
  GstCubeNode *variance = MAP2 (MULTIPLY, MAP3 (WHERE, varies, spread, NUMBER (l, NAN)),
      NUMBER (l, 1.0 / (good->len - ddof)));
  GstCubeNode *gain = MAP1 (INVERSE_SQRT, variance);

  l->value = gst_cube_node_affine (shifted, gain, MAP1 (NEGATE, MAP2 (MULTIPLY, mean, gain)));
  return TRUE;
}

const GstCubeOp gst_cube_op_snv = {
  .name = "snv",
  .summary = "Each spectrum less its mean, over its standard deviation",
  .usage = "snv(ddof=0)",
  .keys = "ddof",
  .max_values = 1,
  .flags = GST_CUBE_OP_RESHAPES | GST_CUBE_OP_SCALE_FREE,
  .lower = lower,
};
