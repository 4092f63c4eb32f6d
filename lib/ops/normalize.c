/* normalize: each spectrum over its length. */
#include "ops/op.h"

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);

  if (!good)
    return FALSE;

  /* An infinite length would turn the other bands into sound-looking zeros. */
  GstCubeNode *squares = MAP2 (
      NAN_UNLESS_LESS, gst_cube_node_sum_squares (SELECT (l->value, good)), NUMBER (l, INFINITY));
  l->value = gst_cube_node_affine (l->value, MAP1 (INVERSE_SQRT, squares), NULL);
  return TRUE;
}

const GstCubeOp gst_cube_op_normalize = {
  .name = "normalize",
  .summary = "Each spectrum over its length",
  .usage = "normalize",
  .keys = "",
  .flags = GST_CUBE_OP_RESHAPES | GST_CUBE_OP_SCALE_FREE,
  .lower = lower,
};
