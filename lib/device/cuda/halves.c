/* Lays a wide projection's weights out for kernels/wide.cuh: in squares of 16 source bands by 16
 * bands, each as a warp's high halves and then its low halves, in the order of its registers. */
#include "device/cuda/skeleton.h"

#include <math.h>

#define SIDE GST_CUBE_WIDE_ROWS

/* Returns the half that is nearest to @value, and leaves the difference there. */
static guint16
take_half (gdouble *value)
{
  gint exponent = MAX (ilogb (*value), -14);
  gdouble digits = nearbyint (ldexp (*value, 10 - exponent));

  *value -= ldexp (digits, exponent - 10);
  return (digits < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + (gint) fabs (digits);
}

static void
arrange_square (const GstCubeWord *weights, gsize tile, guint16 *halves)
{
  for (gsize i = 0; i < (gsize) SIDE * SIDE; i++) {
    gsize lane = i / 8, band = lane / 4 + i / 2 % 2 * 8, row = lane % 4 + i % 2 * 4 + i / 4 % 2 * 8;
    gdouble weight = ldexp (weights[row * tile + band].number, HALF_EXPONENT);

    halves[i] = take_half (&weight);
    halves[i + (gsize) SIDE * SIDE] = take_half (&weight);
  }
}

static gboolean
fit_halves (const GstCubeWord *weights, gsize count)
{
  for (gsize i = 0; i < count; i++) {
    gfloat size = fabsf (weights[i].number);
    if (size != 0 && !(size >= 1.0f / (1 << HALF_REACH) && size <= 2))
      return FALSE;
  }
  return TRUE;
}

/* A group that halves cannot hold starts with -1, which as a half is NaN. */
static void
arrange_group (const GstCubeWord *weights, gsize tile, GstCubeWord *group)
{
  guint16 halves[2 * SIDE * SIDE];

  if (!fit_halves (weights, SIDE * tile)) {
    group->index = -1;
    return;
  }
  for (gsize band = 0; band < tile; band += SIDE) {
    arrange_square (weights + band, tile, halves);
    memcpy (group + band * SIDE, halves, sizeof halves);
  }
}

GBytes *
gst_cube_cuda_add_halves (const GstCubeProgram *program, GBytes *tables)
{
  gsize size = g_bytes_get_size (tables) + program->wide_words * sizeof (GstCubeWord);
  GstCubeWord *words = g_malloc0 (size);

  memcpy (words, g_bytes_get_data (tables, NULL), g_bytes_get_size (tables));
  for (guint i = 0; i < program->wide_weights->len; i++) {
    GstCubeWideWeights weights = g_array_index (program->wide_weights, GstCubeWideWeights, i);

    for (gsize done = 0; done < weights.words; done += SIDE * weights.tile) {
      GstCubeWord *group = words + program->table_words + weights.offset + done;
      arrange_group (group, weights.tile, group + program->wide_words);
    }
  }
  return g_bytes_new_take (words, size);
}
