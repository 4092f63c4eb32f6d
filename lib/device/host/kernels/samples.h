/* How a pass on a CPU loads and stores a band of a vector of pixels. */

typedef struct {
  const In *restrict input;
  Out *restrict output;
  const In *ahead; /* what is fetched for a later vector while this one is worked on */
  const Out *target; /* what is fetched to be written over, unless that is streamed */
  const V *restrict in_tile;
  V *restrict out_tile;
  const char *restrict planes;
  size_t plane_tile; /* of the line */
  size_t plane_lane;
  size_t line; /* of the image */
  size_t lines; /* of the strip */
  const GstCubeWord *restrict tables;
  const float *parameters;
  const float *restrict measures;
  U *saturated;
  int first_lane; /* those before it repeat pixels that are done */
} Place;

#define WORD(i) (at->tables[i])

/* A line's last vector overlaps the one before, so only a shorter line has spare lanes. */
#define PIXELS (WIDTH < LANES ? WIDTH : LANES)
#define VECTORS (BLOCK_COLUMNS / LANES)

/* The length of a staged row. An odd number of lines spreads the rows over the whole cache. */
#define ROW(type) \
  (((BLOCK_COLUMNS * sizeof (type) + CACHE_LINE - 1) / CACHE_LINE | 1) * CACHE_LINE / sizeof (type))

/* In bytes: far enough for memory to answer in time. */
#define LEAD 4096

#define SAMPLE(stride, lane) samples[(lane < PIXELS ? lane : 0) * (stride)]
#define GATHER(format, first, stride) \
  ({ \
    const TYPE (format) *samples = (first); \
    const VECTOR (VIA (format)) gathered = (stride) == 1 && PIXELS == LANES \
        ? WIDEN (format, samples) \
        : (VECTOR (VIA (format))){ LIST_LANES (SAMPLE, stride) }; \
    __builtin_convertvector(gathered, V); \
  })

/* Each load and store asks for as much memory as it uses, so that is kept as busy as the
 * arithmetic. Memory is fastest along a row. So of each group of as many rows as a block has
 * vectors, the nth vector asks for the nth. This is the offset, from the nth row of the block, that
 * @band asks for. */
INLINE size_t
find_turn (size_t band, size_t band_stride)
{
  return (band - band % VECTORS) * band_stride + band % VECTORS * LANES;
}

INLINE V
load (const Place *at, size_t band)
{
  const In *first = at->input + band * (IN_STAGED ? ROW (In) : IN_BAND_STRIDE (at->lines));

  if (IN_TRANSPOSED || IN_SCATTERED)
    prefetch (
        at->ahead + (IN_TRANSPOSED ? band * LANES : find_turn (band, IN_BAND_STRIDE (at->lines))));
#if IN_TRANSPOSED
  return at->in_tile[band];
#elif defined(IN_NO_DATA)
  const In *samples = first;

  return EACH_LANE (SAMPLE (IN_COLUMN_STRIDE, lane) == IN_NO_DATA
          ? NOT_A_NUMBER
          : SAMPLE (IN_COLUMN_STRIDE, lane));
#else
  return GATHER (IN_FORMAT, first, IN_COLUMN_STRIDE);
#endif
}

#define PER_COLUMN 0
#define PER_PIXEL 1
#define LINE_TILES ((WIDTH + PLANE_TILE - 1) / PLANE_TILE)
#define LOAD_PLANE(format, per_pixel, offset, bands, band) \
  ({ \
    const size_t index = per_pixel * at->line * LINE_TILES + at->plane_tile; \
    const TYPE (format) *row = (const TYPE (format) *) (at->planes + (offset)) + \
        index * (bands) *PLANE_TILE + at->plane_lane; \
    row += (long) (band) *PLANE_TILE; \
    if (per_pixel) \
      prefetch ((const char *) row + LEAD); \
    GATHER (format, row, 1); \
  })

INLINE void
store (const Place *at, size_t band, V value)
{
  Out *first = at->output + band * (OUT_STAGED ? ROW (Out) : OUT_BAND_STRIDE (at->lines));
  const VECTOR (Out) samples = __builtin_convertvector(
      __builtin_convertvector(value, VECTOR (VIA (OUT_FORMAT))), VECTOR (Out));
  /* The no-data value of U32 is one short of the float that stands for it. */
  const int is_u32 = __builtin_types_compatible_p (Out, unsigned);

  if ((OUT_TRANSPOSED || OUT_STAGED) && at->target)
    prefetch (
        at->target + (OUT_STAGED ? find_turn (band, OUT_BAND_STRIDE (at->lines)) : band * LANES));
  if (OUT_TRANSPOSED) {
    at->out_tile[band] = value;
  } else if (OUT_COLUMN_STRIDE == 1 && PIXELS == LANES && !is_u32) {
    __builtin_memcpy (first, &samples, sizeof samples);
  } else {
    for (int lane = 0; lane < PIXELS; lane++)
      first[lane * OUT_COLUMN_STRIDE] = is_u32 && value[lane] >= 0x1p32f ? (Out) -1 : samples[lane];
  }
}

INLINE void
count_saturated (const Place *at, V count)
{
#define INDEX_OF(unused, lane) lane
  const M lanes = { LIST_LANES (INDEX_OF, ) };

  *at->saturated +=
      (U) (__builtin_convertvector(count, M) & (lanes >= at->first_lane) & (lanes < PIXELS));
}
