/* majority: the commonest label nearby. */
#include "jit/neighbours.h"
#include "ops/op.h"

#define MAX_SIZE 31

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  gchar no_label[G_ASCII_DTOSTR_BUF_SIZE] = "NOT_A_NUMBER";
  guint size = 3;

  if (!gst_cube_argument_get_count (l, "size", &size, error))
    return FALSE;
  if (size % 2 == 0 || size > MAX_SIZE)
    return FAIL (error, OPS,
        "the size must be odd, so that it has a middle pixel, and at most %d; it is %u", MAX_SIZE,
        size);
  if (l->info->bands != 1)
    return FAIL (error, OPS,
        "it takes one band of labels, and there are %u bands; put classify before it",
        l->info->bands);
  if (isfinite (l->info->no_data))
    g_ascii_formatd (no_label, sizeof no_label, "%.17e", l->info->no_data);

  const GstCubeReach reach = {
    .stride = 1, .before = size / 2, .after = size / 2, .works_in_runs = TRUE
  };
  return gst_cube_lowering_add_step (l,
      gst_cube_neighbours_new (l->info, l->info, reach, NULL, "ops/kernels/majority.h",
          "#define REACH %u\n#define NO_LABEL ((float) %s)\n", size / 2, no_label),
      error);
}

const GstCubeOp gst_cube_op_majority = {
  .name = "majority",
  .summary = "The commonest label nearby",
  .usage = "majority(size)",
  .keys = "size",
  .max_values = 1,
  .flags = GST_CUBE_OP_TAKES_STORED | GST_CUBE_OP_RESHAPES,
  .lower = lower,
};
