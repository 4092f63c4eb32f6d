/* The two matrix products that statistics need, in float64 over pixels of U8, U16, S16 or F32.
 * Each device has a kernel for each. This file is part of the library and of those kernels.
 *
 * Moments adds the input's pixels to `totals`, leaving out any with a sample that is not finite.
 * With DIFFERENCES it takes each pixel less the next on its line instead.
 *
 * Transform multiplies each pixel by the matrix in `totals`. The first SCORES rows give an output
 * band each. With DISTANCE a lower triangle of IN_BANDS rows follows, from the next panel on, and
 * gives a last band: the sum of their squares.
 *
 * Both calibrate samples as they load them. With LEVELLED they take away a dark and multiply by a
 * gain, which are in `planes`. With SCALED they multiply by a factor, and with SCREENED no-data and
 * whatever is not under a limit are NaN. Those three are parameters. */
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

static inline double
get_mean (const double *moments, unsigned long bands, unsigned long band)
{
  return ((const float *) (moments + GST_CUBE_MOMENTS_ORIGIN (bands)))[band] +
      moments[GST_CUBE_MOMENTS_SUMS + band] / moments[GST_CUBE_MOMENTS_COUNT];
}

/* The covariance times one less than the count. @column must not be past @row. */
static inline double
get_scatter (const double *moments, unsigned long bands, unsigned long row, unsigned long column)
{
  const double *sums = moments + GST_CUBE_MOMENTS_SUMS, count = moments[GST_CUBE_MOMENTS_COUNT];

  return moments[GST_CUBE_MOMENTS_PRODUCTS (bands) + row * bands + column] -
      sums[row] / count * sums[column];
}

/* A matrix is [panel][column][row of the panel], padded with zeros to whole panels both ways. A
 * further column holds what is added to each row. */
#define GST_CUBE_PANEL 16
#define GST_CUBE_PANELS(count) (((count) + GST_CUBE_PANEL - 1) / GST_CUBE_PANEL)
#define GST_CUBE_PANEL_COLUMNS(bands) (GST_CUBE_PANELS (bands) * GST_CUBE_PANEL)
#define GST_CUBE_PANEL_SIZE(bands) ((GST_CUBE_PANEL_COLUMNS (bands) + 1) * GST_CUBE_PANEL)
#define GST_CUBE_CELL(bands, row, column) \
  ((row) / GST_CUBE_PANEL * GST_CUBE_PANEL_SIZE (bands) + (row) % GST_CUBE_PANEL + \
      GST_CUBE_PANEL * (column))

/* Levels are there twice, since neighbouring threads have neighbouring samples of the frame: as
 * [band][column], where each row goes on with the first columns again, then as [column][band]. */
typedef struct {
  float dark;
  float gain;
} GstCubeLevels;
#define GST_CUBE_LEVELS_PITCH(width) (((width) + 31) / 16 * 16)
#define GST_CUBE_LEVELS_FACTOR 0
#define GST_CUBE_LEVELS_LIMIT 1
#define GST_CUBE_LEVELS_NO_DATA 2

#ifdef IN_BANDS
#define CALIBRATES (LEVELLED || SCALED || SCREENED)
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

static inline GstCubeLevels
get_levels (const GstCubeArguments *arguments, int by_column, long column, long band)
{
  const GstCubeLevels none = { 0, 1 };
  const long pitch = GST_CUBE_LEVELS_PITCH (WIDTH);
  const long index = by_column ? (pitch + column) * IN_BANDS + band : band * pitch + column;

  if (!LEVELLED)
    return none;
#ifdef __CUDA_ARCH__
  const float2 both = __ldg ((const float2 *) arguments->planes + index);
  return { both.x, both.y };
#else
  return ((const GstCubeLevels *) arguments->planes)[index];
#endif
}

/* Adding zero keeps the product from being fused with what follows, so that every kernel rounds it
 * alike, and a constant band has no variance at all. */
static inline float
calibrate (const GstCubeArguments *arguments, float sample, GstCubeLevels levels)
{
  const float *parameters = arguments->parameters;
  const float gain = SCALED ? levels.gain * parameters[GST_CUBE_LEVELS_FACTOR] : levels.gain;
  const float value = LEVELLED || SCALED ? (sample - levels.dark) * gain + 0 : sample;

  return !SCREENED ||
          ((sample < parameters[GST_CUBE_LEVELS_LIMIT]) &
              (sample != parameters[GST_CUBE_LEVELS_NO_DATA]))
      ? value
      : 0.0f / 0.0f;
}
#endif

#endif
