/* bin: the means of blocks of pixels or bands. A block that the edge cuts short is kept. */
#include "jit/neighbours.h"
#include "ops/spatial.h"

#define MAX_BLOCK 4096

/* Gives band @block of @binned the centre and width of the @count @members of @info. */
static void
describe_block (
    GstCubeInfo *binned, guint block, const GstCubeInfo *info, const guint *members, guint count)
{
  gdouble centre = 0, width = 0, low = INFINITY, high = -INFINITY;

  if (!info->wavelengths)
    return;
  for (guint i = 0; i < count; i++) {
    centre += info->wavelengths[members[i]] / count;
    width += info->fwhm ? info->fwhm[members[i]] / count : 0;
    low = fmin (low, info->wavelengths[members[i]]);
    high = fmax (high, info->wavelengths[members[i]]);
  }
  binned->wavelengths[block] = centre;
  if (info->fwhm)
    binned->fwhm[block] = high - low + width;
}

static gboolean
bin_bands (GstCubeLowering *l, guint size, GError **error)
{
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);

  if (!good)
    return FALSE;
  gst_cube_lowering_decode (l);

  g_autoptr (GstCubeInfo) info = l->info;
  guint blocks = divide_up (info->bands, size), next = 0;
  g_autofree GstCubeWindow *windows = g_new0 (GstCubeWindow, blocks);
  g_autofree gdouble *weights = g_new0 (gdouble, (gsize) blocks * size);

  l->info = gst_cube_info_select_bands (info, NULL, blocks);
  g_clear_pointer (&l->info->band_names, g_strfreev);
  for (guint block = 0; block < blocks; block++) {
    guint first = next, middle = MIN (block * size + size / 2, info->bands - 1);

    while (next < good->len && g_array_index (good, guint, next) / size == block)
      next++;

    guint count = next - first;
    for (guint i = 0; i < MAX (count, 1); i++)
      weights[block * size + i] = count ? 1.0 / count : NAN;
    if (count)
      windows[block] = (GstCubeWindow){ first, count };
    if (info->bad_bands)
      l->info->bad_bands[block] = count == 0;
    describe_block (l->info, block, info, count ? &g_array_index (good, guint, first) : &middle,
        MAX (count, 1));
  }
  l->value = gst_cube_node_filter (SELECT (l->value, good), blocks, size, windows, weights);
  return TRUE;
}

static gboolean
bin_pixels (GstCubeLowering *l, guint across, guint down, GError **error)
{
  gst_cube_lowering_decode_for_routine (l);

  g_autoptr (GstCubeInfo) output = gst_cube_info_copy (l->info);
  output->format = GST_CUBE_FORMAT_F32;
  output->width = divide_up (output->width, across);
  output->height = divide_up (output->height, down);
  gst_cube_lowering_move_grid (l, output, 0, 0, across, down);

  const GstCubeReach reach = { .stride = down, .after = down - 1, .across = across };
  return gst_cube_lowering_add_step (l,
      gst_cube_neighbours_new (l->info, output, reach, NULL, "ops/kernels/bin.h",
          "#define ACROSS %u\n#define DOWN %u\n", across, down),
      error);
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  guint across = 1, down = 1, bands = 1;

  if (!gst_cube_lowering_refuse_labels (l, error) ||
      !gst_cube_argument_get_count (l, "x", &across, error) ||
      !gst_cube_argument_get_count (l, "y", &down, error) ||
      !gst_cube_argument_get_count (l, "bands", &bands, error))
    return FALSE;
  if (l->stage->arguments->len == 0 || !across || !down || !bands ||
      MAX (MAX (across, down), bands) > MAX_BLOCK)
    return FAIL (error, OPS, "a block's size must be from 1 to %d each way; the form is %s",
        MAX_BLOCK, l->op->usage);
  if (bands > 1 && !bin_bands (l, MIN (bands, l->info->bands), error))
    return FALSE;
  /* A library's spectra have no neighbours. */
  if (across * down > 1 && l->steps)
    return bin_pixels (l, across, down, error);
  gst_cube_lowering_decode (l);
  return TRUE;
}

const GstCubeOp gst_cube_op_bin = {
  .name = "bin",
  .summary = "The means of blocks of pixels or bands",
  .usage = "bin(x=2, y=2, bands=2)",
  .keys = "x y bands",
  .flags = GST_CUBE_OP_TAKES_STORED,
  .lower = lower,
};
