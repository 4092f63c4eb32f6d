/* sam: the angle between each pixel and each spectrum of a library. */
#include "ops/library.h"

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);
  g_autoptr (GstCubeSpectrumSet) library = good ? gst_cube_spectrum_set_load (l, error) : NULL;

  if (!library)
    return FALSE;

  gsize count = library->names->len;
  g_autofree gdouble *directions = g_new (gdouble, count * good->len);
  for (gsize i = 0; i < count; i++) {
    const gdouble *spectrum = &g_array_index (library->values, gdouble, i * l->info->bands);
    gdouble length = 0;

    for (guint b = 0; b < good->len; b++)
      length = hypot (length, spectrum[g_array_index (good, guint, b)]);
    if (length == 0)
      return FAIL (error, OPS,
          "spectrum '%s' is zero at every band, so it has no angle; take it out of the file",
          (const gchar *) library->names->pdata[i]);
    for (guint b = 0; b < good->len; b++)
      directions[b * count + i] = spectrum[g_array_index (good, guint, b)] / length;
  }

  /* The length first: the projection then joins the sweep that finds it. */
  GstCubeNode *pixel = SELECT (l->value, good);
  GstCubeNode *inverse_length = MAP1 (INVERSE_SQRT, gst_cube_node_sum_squares (pixel));
  GstCubeNode *cosines =
      MAP2 (MULTIPLY, gst_cube_node_project (pixel, directions, NULL, count), inverse_length);
  gst_cube_lowering_replace (
      l, MAP1 (ANGLE, cosines), g_strdupv ((gchar **) library->names->pdata));
  return TRUE;
}

const GstCubeOp gst_cube_op_sam = {
  .name = "sam",
  .summary = "The angle to each spectrum of a library, in radians",
  .usage = "sam(file, ..., prepare=true|false, scale=1)",
  .keys = "prepare scale",
  .max_values = GST_CUBE_ANY_NUMBER,
  .flags = GST_CUBE_OP_RESHAPES | GST_CUBE_OP_SCALE_FREE,
  .lower = lower,
};
