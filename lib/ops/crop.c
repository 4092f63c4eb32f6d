/* crop: a window of the image. */
#include "jit/neighbours.h"
#include "ops/spatial.h"

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_autoptr (GstCubeInfo) output = gst_cube_info_copy (l->info);
  GstCubeRegion region;

  if (!gst_cube_region_get (l, &region, error))
    return FALSE;
  output->width = region.width;
  output->height = region.height;
  gst_cube_lowering_move_grid (l, output, region.x, region.y, 1, 1);

  /* Where decoding is all that is left, and changes only the format, it needs no pass of its own.
   */
  gboolean as_floats = l->index + 1 == l->ops->stages->len && !output->class_names &&
      isnan (output->no_data) && output->scale == 1;
  if (as_floats)
    output->format = GST_CUBE_FORMAT_F32;

  const GstCubeReach reach = { .first = region.y, .stride = 1 };
  if (!gst_cube_lowering_add_step (l,
          gst_cube_neighbours_new (l->info, output, reach, NULL, GST_CUBE_COPY_ROUTINE,
              "#define LEFT %u\n%s", region.x, as_floats ? "#define AS_FLOATS\n" : ""),
          error))
    return FALSE;
  /* Only now, so that what is cut away is not decoded. Labels stay labels. */
  if (!l->info->class_names)
    gst_cube_lowering_decode (l);
  return TRUE;
}

const GstCubeOp gst_cube_op_crop = {
  .name = "crop",
  .summary = "A window of the image",
  .usage = "crop(x, y, width, height)",
  .keys = "x y width height",
  .max_values = 4,
  .flags = GST_CUBE_OP_TAKES_STORED | GST_CUBE_OP_SPARES_SPECTRA,
  .lower = lower,
};
