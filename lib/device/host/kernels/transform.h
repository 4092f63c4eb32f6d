/* Multiplies pixels by a matrix on a CPU. A few rows stay in the first level of the cache while
 * each vector of a block's pixels goes past them. */

#define VECTORS (BLOCK_COLUMNS / LANES)
#define TRIANGLE (SCORE_PANELS * GST_CUBE_PANEL) /* its first row */
#define PIECES ((SCORES + DISTANCE * IN_BANDS + ROWS - 1) / ROWS * VECTORS)

INLINE void
multiply_rows (D sums[ROWS][2], const double *matrix, int row, int columns, const D pixels[][2])
{
  const double *rows =
      matrix + row / GST_CUBE_PANEL * GST_CUBE_PANEL_SIZE (IN_BANDS) + row % GST_CUBE_PANEL;

  UNROLL_ALL
  for (int i = 0; i < 2 * ROWS; i++)
    sums[i / 2][i % 2] = rows[COLUMNS * GST_CUBE_PANEL + i / 2] - (D){ 0 };
  for (int band = 0; band < columns; band++) {
    UNROLL_ALL
    for (int i = 0; i < 2 * ROWS; i++)
      sums[i / 2][i % 2] += rows[band * GST_CUBE_PANEL + i / 2] * pixels[band][i % 2];
  }
}

INLINE void
store (const GstCubeArguments *arguments, size_t first, int band, D low, D high)
{
  float *output = (float *) arguments->output + band * OUT_BAND_STRIDE (arguments->lines);
  const union {
    D halves[2];
    Doubles whole;
  } wide = { { low, high } };
  V values = __builtin_convertvector(wide.whole, V);

  /* NaN, where an infinite sample has left it infinite. */
  values += values * 0;
  if (IS_RUN (OUT, arguments, first)) {
    write_words (output + PIXEL_OFFSET (OUT, first), (M) values);
    return;
  }
  for (size_t lane = 0; lane < LANES && first + lane < count_pixels (arguments); lane++)
    output[OUT_LINE_STRIDE == WIDTH * OUT_COLUMN_STRIDE ? (first + lane) * OUT_COLUMN_STRIDE
                                                        : PIXEL_OFFSET (OUT, first + lane)] =
        values[lane];
}

INLINE void
transform_block (const GstCubeArguments *arguments, size_t block)
{
  const double *matrix = (const double *) arguments->totals;
  const size_t first = block * BLOCK_COLUMNS;
  Fetcher fetcher = start_fetching (arguments, block + 1);
  D tile[VECTORS][IN_BANDS][2], distances[VECTORS][2] = { 0 }, sums[ROWS][2];
  size_t vectors = 0;

  for (; vectors < VECTORS && first + vectors * LANES < count_pixels (arguments); vectors++) {
    V bands[IN_BANDS];

    read_pixels (bands, arguments, first + vectors * LANES);
    for (size_t band = 0; band < IN_BANDS; band++)
      widen (tile[vectors][band], bands[band]);
  }

  for (int row = 0; row < SCORES; row += ROWS) {
    for (size_t v = 0; v < vectors; v++) {
      fetch_piece (&fetcher, PIECES);
      multiply_rows (sums, matrix, row, IN_BANDS, tile[v]);
      UNROLL_ALL
      for (int i = 0; i < ROWS; i++) {
        if (row + i < SCORES)
          store (arguments, first + v * LANES, row + i, sums[i][0], sums[i][1]);
      }
    }
  }

  for (int row = 0; DISTANCE && row < IN_BANDS; row += ROWS) {
    for (size_t v = 0; v < vectors; v++) {
      fetch_piece (&fetcher, PIECES);
      multiply_rows (
          sums, matrix, TRIANGLE + row, row + ROWS < IN_BANDS ? row + ROWS : IN_BANDS, tile[v]);
      UNROLL_ALL
      for (int i = 0; i < 2 * ROWS; i++)
        distances[v][i % 2] += sums[i / 2][i % 2] * sums[i / 2][i % 2];
    }
  }
  for (size_t v = 0; DISTANCE && v < vectors; v++)
    store (arguments, first + v * LANES, SCORES, distances[v][0], distances[v][1]);
}

void
gst_cube_pass (
    const GstCubeArguments *arguments, const GstCubeWord *tables, size_t first, size_t end)
{
  for (size_t block = first; block < end; block++)
    transform_block (arguments, block);
}
