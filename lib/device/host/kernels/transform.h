/* Multiplies pixels by a matrix on a CPU, two vectors of pixels and a few rows at a time. */

#define DOUBLES (LANES / 2)
#define ROWS 4

typedef __attribute__ ((vector_size (DOUBLES * sizeof (double)))) double D;

INLINE void
multiply_rows (D sums[ROWS][2], const double *rows, int columns, const D tile[][2])
{
  UNROLL_ALL
  for (int i = 0; i < 2 * ROWS; i++)
    sums[i / 2][i % 2] = rows[COLUMNS * GST_CUBE_PANEL + i / 2] - (D){ 0 };
  for (int band = 0; band < columns && band < IN_BANDS; band++) {
    UNROLL_ALL
    for (int i = 0; i < 2 * ROWS; i++)
      sums[i / 2][i % 2] += rows[band * GST_CUBE_PANEL + i / 2] * tile[band][i % 2];
  }
}

INLINE void
store_band (const GstCubeArguments *arguments, size_t first, int band, const D values[2])
{
  float *output = (float *) arguments->output + band * OUT_BAND_STRIDE (arguments->lines);

  for (size_t i = 0; i < LANES && first + i < (size_t) arguments->lines * WIDTH; i++) {
    const float value = values[i / DOUBLES][i % DOUBLES];
    /* NaN, where an infinite sample has left it infinite. */
    output[PIXEL_OFFSET (OUT, first + i)] = value + value * 0;
  }
}

INLINE void
fill_tile (D tile[][2], const GstCubeArguments *arguments, size_t first)
{
  const size_t last = (size_t) arguments->lines * WIDTH - 1;
  const float *spectra[LANES];

  for (size_t i = 0; i < LANES; i++)
    spectra[i] =
        (const float *) arguments->input + PIXEL_OFFSET (IN, first + i < last ? first + i : last);
  for (size_t band = 0; band < IN_BANDS; band++) {
    UNROLL_ALL
    for (int i = 0; i < LANES; i++)
      tile[band][i / DOUBLES][i % DOUBLES] = spectra[i][band * IN_BAND_STRIDE (arguments->lines)];
  }
}

void
gst_cube_pass (const GstCubeArguments *arguments, const GstCubeWord *tables, size_t block)
{
  const size_t pixels = (size_t) arguments->lines * WIDTH, start = block * BLOCK_COLUMNS;
  D tile[IN_BANDS][2], sums[ROWS][2];

  for (size_t first = start; first < start + BLOCK_COLUMNS && first < pixels; first += LANES) {
    D distances[2] = { 0 };

    fill_tile (tile, arguments, first);
    for (int row = 0; row < PANELS * GST_CUBE_PANEL; row += ROWS) {
      const int panel = row / GST_CUBE_PANEL, in_triangle = row - SCORE_PANELS * GST_CUBE_PANEL;

      if (in_triangle < 0 ? row >= SCORES : in_triangle >= IN_BANDS)
        continue;
      multiply_rows (sums,
          (const double *) arguments->planes + panel * GST_CUBE_PANEL_SIZE (IN_BANDS) +
              row % GST_CUBE_PANEL,
          in_triangle < 0 ? IN_BANDS : in_triangle + ROWS, tile);
      UNROLL_ALL
      for (int i = 0; i < ROWS; i++) {
        if (in_triangle >= 0)
          distances[0] += sums[i][0] * sums[i][0], distances[1] += sums[i][1] * sums[i][1];
        else if (row + i < SCORES)
          store_band (arguments, first, row + i, sums[i]);
      }
    }
    if (DISTANCE)
      store_band (arguments, first, SCORES, distances);
  }
}
