/* The moments of pixels on a CPU. A thread adds up the products of all its blocks by itself, and
 * only then adds them to the totals. */

#define SPANS ((IN_BANDS + LANES - 1) / LANES)
/* The rows of products that a thread has room for. With more, it goes through its blocks again. */
#define ROOM ROUND_UP ((512 << 10) / (SPANS * LANES * sizeof (double)), ROWS)
#define KEPT_ROWS (IN_BANDS < ROOM ? ROUND_UP (IN_BANDS, ROWS) : ROOM)

/* Centred pixels, a span of bands after another. Those that take no part are zero. */
typedef D Tile[SPANS][BLOCK_COLUMNS][2];

typedef struct {
  double count;
  D sums[SPANS][2];
  D products[KEPT_ROWS / ROWS][SPANS][ROWS][2];
} Moments;

/* Returns which of the pixels take part. */
INLINE M
centre (V bands[IN_BANDS], const GstCubeArguments *arguments, size_t first)
{
  const float *origin =
      (const float *) ((const double *) arguments->totals + GST_CUBE_MOMENTS_ORIGIN (IN_BANDS));
  V next[DIFFERENCES ? IN_BANDS : 1];
  M sound;

  for (int lane = 0; lane < LANES; lane++)
    sound[lane] = IS_SAMPLED (first + lane, count_pixels (arguments)) ? -1 : 0;
  read_pixels (bands, arguments, first);
  if (DIFFERENCES)
    read_pixels (next, arguments, first + 1);
  for (size_t band = 0; band < IN_BANDS; band++) {
    bands[band] -= DIFFERENCES ? next[band] : splat (origin[band]);
    sound &= bands[band] * 0 == 0;
  }
  return sound;
}

/* Returns how many pixels it has, and adds them to the count and the sums. */
INLINE size_t
fill_tile (Tile tile, Moments *moments, const GstCubeArguments *arguments, size_t first)
{
  size_t done = 0;

  for (; done < BLOCK_COLUMNS && first + done < count_pixels (arguments); done += LANES) {
    V bands[IN_BANDS];
    const M sound = centre (bands, arguments, first + done);

    for (int lane = 0; lane < LANES; lane++)
      moments->count -= sound[lane];
    for (size_t span = 0; span < SPANS; span++) {
      D sums[2] = { moments->sums[span][0], moments->sums[span][1] };
      M rows[LANES];

      UNROLL_ALL
      for (int i = 0; i < LANES; i++)
        rows[i] = span * LANES + i < IN_BANDS ? (M) bands[span * LANES + i] & sound : (M){ 0 };
      transpose (rows);
      UNROLL_ALL
      for (int i = 0; i < LANES; i++) {
        widen (tile[span][done + i], (V) rows[i]);
        sums[0] += tile[span][done + i][0], sums[1] += tile[span][done + i][1];
      }
      moments->sums[span][0] = sums[0], moments->sums[span][1] = sums[1];
    }
  }
  return done;
}

/* Multiplies the rows from @row by one or both @halves of a span. */
INLINE void
multiply_rows (D products[ROWS][2], Tile tile, size_t count, size_t row, size_t span, int halves)
{
  const double *factors = (const double *) tile[row / LANES] + row % LANES;
  D sums[2 * ROWS] = { 0 };

  for (size_t pixel = 0; pixel < count; pixel++) {
    UNROLL_ALL
    for (int i = 0; i < halves * ROWS; i++)
      sums[i] += factors[pixel * LANES + i / halves] * tile[span][pixel][i % halves];
  }
  UNROLL_ALL
  for (int i = 0; i < halves * ROWS; i++)
    products[i / halves][i % halves] += sums[i];
}

INLINE void
add_block (Moments *moments, const GstCubeArguments *arguments, size_t block, size_t top)
{
  Fetcher fetcher = start_fetching (arguments, block + 1);
  Tile tile;
  const size_t count = fill_tile (tile, moments, arguments, block * BLOCK_COLUMNS);

  for (size_t row = top; row < top + KEPT_ROWS && row < IN_BANDS; row += ROWS) {
    for (size_t span = 0; span <= row / LANES; span++) {
      D (*products)[2] = moments->products[(row - top) / ROWS][span];

      fetch_piece (&fetcher, KEPT_ROWS / ROWS * SPANS / 2 + 1);
      if (row + ROWS > span * LANES + DOUBLES)
        multiply_rows (products, tile, count, row, span, 2);
      else
        multiply_rows (products, tile, count, row, span, 1);
    }
  }
}

/* Adds @count doubles, which lie in spans that are @stride apart. A lock is far cheaper than an
 * atomic addition for each, and is held too briefly to sleep on. */
INLINE void
add_totals (double *totals, const void *more, size_t count, size_t stride, char *lock)
{
  while (__atomic_test_and_set (lock, __ATOMIC_ACQUIRE))
    ;
  for (size_t i = 0; i < count; i++)
    totals[i] += ((const double *) more)[i / LANES * stride + i % LANES];
  __atomic_clear (lock, __ATOMIC_RELEASE);
}

void
gst_cube_pass (
    const GstCubeArguments *arguments, const GstCubeWord *tables, size_t first, size_t end)
{
  static char locks[IN_BANDS + 2][CACHE_LINE];
  double *totals = arguments->totals;
  Moments moments;

  for (size_t top = 0; top < IN_BANDS; top += KEPT_ROWS) {
    __builtin_memset (&moments, 0, sizeof moments);
    for (size_t block = first; block < end; block++)
      add_block (&moments, arguments, block, top);
    for (size_t i = 0, row = top; i < KEPT_ROWS && row < IN_BANDS; i++, row++)
      add_totals (totals + GST_CUBE_MOMENTS_PRODUCTS (IN_BANDS) + row * IN_BANDS,
          moments.products[i / ROWS][0][i % ROWS], row + 1, ROWS * LANES, locks[row]);
  }
  add_totals (totals + GST_CUBE_MOMENTS_SUMS, moments.sums, IN_BANDS, LANES, locks[IN_BANDS]);
  add_totals (totals + GST_CUBE_MOMENTS_COUNT, &moments.count, 1, 0, locks[IN_BANDS + 1]);
}
