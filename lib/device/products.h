/* The two matrix products that statistics need, in float64 over pixels of U8, U16, S16 or F32.
 * Each device has a kernel for each. This file is part of the library and of those kernels.
 *
 * Moments adds the input's pixels to `totals`, leaving out any with a sample that is not finite.
 * With DIFFERENCES it takes each pixel less the next on its line instead.
 *
 * Transform multiplies each pixel by the matrix in `planes`. The first SCORES rows give an output
 * band each. With DISTANCE a lower triangle of IN_BANDS rows follows, from the next panel on, and
 * gives a last band: the sum of their squares. */
#ifndef GST_CUBE_PRODUCTS_H
#define GST_CUBE_PRODUCTS_H

/* Eight pixels have to fit in a GPU's shared memory. */
#define GST_CUBE_PRODUCT_MAX_BANDS 2000

/* Where each part of the totals starts, in doubles. The sums and the lower triangle of the products
 * are of the pixels less the origin, which is floats. */
#define GST_CUBE_MOMENTS_COUNT 0
#define GST_CUBE_MOMENTS_SUMS 1
#define GST_CUBE_MOMENTS_PRODUCTS(bands) (1 + (bands))
#define GST_CUBE_MOMENTS_ORIGIN(bands) (1 + (bands) + (bands) * (bands))
#define GST_CUBE_MOMENTS_SIZE(bands) (GST_CUBE_MOMENTS_ORIGIN (bands) + (bands))

/* A matrix is [panel][column][row of the panel], padded with zeros to whole panels both ways. A
 * further column holds what is added to each row. */
#define GST_CUBE_PANEL 16
#define GST_CUBE_PANELS(count) (((count) + GST_CUBE_PANEL - 1) / GST_CUBE_PANEL)
#define GST_CUBE_PANEL_COLUMNS(bands) (GST_CUBE_PANELS (bands) * GST_CUBE_PANEL)
#define GST_CUBE_PANEL_SIZE(bands) ((GST_CUBE_PANEL_COLUMNS (bands) + 1) * GST_CUBE_PANEL)

#ifdef IN_BANDS
#define SCORES (OUT_BANDS - DISTANCE)
#define SCORE_PANELS GST_CUBE_PANELS (SCORES)
#define PANELS (SCORE_PANELS + DISTANCE * GST_CUBE_PANELS (IN_BANDS))
#define COLUMNS GST_CUBE_PANEL_COLUMNS (IN_BANDS)
#define COLUMNS_USED(panel) \
  ((panel) < SCORE_PANELS ? COLUMNS : ((panel) + 1 - SCORE_PANELS) * GST_CUBE_PANEL)

/* Where a pixel, counted through the strip, starts on the side IN or OUT. */
#define PIXEL_OFFSET(side, pixel) \
  (side##_COLUMN_STRIDE * (pixel) + \
      (side##_LINE_STRIDE - WIDTH * side##_COLUMN_STRIDE) * ((pixel) / WIDTH))
#define IS_SAMPLED(pixel, pixels) \
  ((pixel) < (pixels) && !(DIFFERENCES && (pixel) % WIDTH == WIDTH - 1))
#endif

#endif
