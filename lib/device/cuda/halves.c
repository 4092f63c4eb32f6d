/* Lays a wide projection's weights out for kernels/wide.cuh: in squares of 16 source bands by 16
 * bands, each as a warp's high halves and then its low halves, in the order of its registers. */
#include "device/cuda/skeleton.h"

#include <math.h>

#define SIDE GST_CUBE_WIDE_ROWS

/* Returns the half that is nearest to @value, and leaves the difference there. */
static guint16
take_half (gdouble *value)
{
  if (!isfinite (*value))
    return 0x7e00;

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

void
gst_cube_cuda_arrange_weights (GstCubeWord *weights, gsize tile)
{
  GstCubeWord plain[SIDE * GST_CUBE_WIDEST_PRODUCT];
  guint16 halves[2 * SIDE * SIDE];

  memcpy (plain, weights, SIDE * tile * sizeof *weights);
  for (gsize band = 0; band < tile; band += SIDE) {
    arrange_square (plain + band, tile, halves);
    memcpy (weights + band * SIDE, halves, sizeof halves);
  }
}
