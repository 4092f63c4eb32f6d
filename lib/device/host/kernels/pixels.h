/* What the matrix products share on a CPU. Their pixels are counted through the strip, and a block
 * takes its own into a tile of doubles that stays in the cache. */

#define DOUBLES (LANES / 2)
/* Of a matrix, worked on at once. Each takes two registers, and all take half of those there are.
 */
#define ROWS (LANES == 16 ? 8 : 4)

typedef __attribute__ ((vector_size (DOUBLES * sizeof (double)), may_alias)) double D;

INLINE size_t
count_pixels (const GstCubeArguments *arguments)
{
  return (size_t) arguments->lines * WIDTH;
}

INLINE const In *
find_pixel (const GstCubeArguments *arguments, size_t pixel)
{
  return (const In *) arguments->input + PIXEL_OFFSET (IN, pixel);
}

/* Whether a vector's pixels from @first are side by side in each band, on the side IN or OUT. */
#define IS_RUN(side, arguments, first) \
  (side##_COLUMN_STRIDE == 1 && (first) + LANES <= count_pixels (arguments) && \
      (side##_LINE_STRIDE == WIDTH || (first) % WIDTH + LANES <= WIDTH))

/* Lanes past the strip's end get any value. */
static void
read_pixels (V bands[IN_BANDS], const GstCubeArguments *arguments, size_t first)
{
  const size_t pixels = count_pixels (arguments), stride = IN_BAND_STRIDE (arguments->lines);
  const In *spectrum = find_pixel (arguments, first);

  if (IN_COLUMN_STRIDE > 1) {
    read_spectra (bands, spectrum, find_pixel (arguments, pixels));
  } else if (IS_RUN (IN, arguments, first)) {
    for (size_t band = 0; band < IN_BANDS; band++)
      bands[band] = __builtin_convertvector(WIDEN (IN_FORMAT, (spectrum + band * stride)), V);
  } else {
    for (size_t lane = 0; lane < LANES; lane++) {
      spectrum = find_pixel (arguments, first + lane < pixels ? first + lane : 0);
      for (size_t band = 0; band < IN_BANDS; band++)
        bands[band][lane] = spectrum[band * stride];
    }
  }
  for (size_t band = 0; CALIBRATES && band < IN_BANDS; band++) {
    float *samples = (float *) &bands[band];

#pragma omp simd
    for (size_t lane = 0; lane < LANES; lane++)
      samples[lane] = calibrate (
          arguments, samples[lane], get_levels (arguments, 0, first % WIDTH + lane, band));
  }
}

INLINE void
widen (D halves[2], V values)
{
  const Doubles wide = __builtin_convertvector(values, Doubles);

  __builtin_memcpy (halves, &wide, sizeof wide);
}

/* Fetches the next block a little at a time, between pieces of arithmetic. */
typedef struct {
  const In *block;
  size_t band_stride;
  size_t done;
} Fetcher;

INLINE Fetcher
start_fetching (const GstCubeArguments *arguments, size_t block)
{
  return (Fetcher){ find_pixel (arguments, block * BLOCK_COLUMNS),
    IN_COLUMN_STRIDE > 1 ? BLOCK_COLUMNS : IN_BAND_STRIDE (arguments->lines) };
}

/* Does one of about so many @pieces. */
INLINE void
fetch_piece (Fetcher *f, size_t pieces)
{
  const size_t samples = IN_BANDS * BLOCK_COLUMNS, end = f->done + samples / pieces;

  for (; f->done < end && f->done < samples; f->done += CACHE_LINE / sizeof (In))
    prefetch (f->block + f->done / BLOCK_COLUMNS * f->band_stride + f->done % BLOCK_COLUMNS);
}
