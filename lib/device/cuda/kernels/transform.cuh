/* Multiplies pixels by a matrix. A block fetches one tile of pixels, and its warps take the
 * matrix's panels in turn. While one block waits for its tile, its neighbours multiply. */

constexpr int EIGHTS = TILE_PIXELS / 8;

/* A block's pixels. */
struct Span {
  size_t line;
  unsigned column, count;
};

/* In get(), lane 4 g + t has pixel g of each eight, and the band that is t further on. Past the
 * bands, where the weights are zero, the last is repeated. */
#if PANELS > 1
struct Pixels {
  static constexpr int WHOLE = IN_BANDS / SHARERS * SHARERS;
  const float *own;

  Pixels (float *tile, const GstCubeArguments &arguments, Span span)
      : own (tile + CELL (threadIdx.x % 32 / 4, threadIdx.x % 4))
  {
    const Sample *line = (const Sample *) arguments.input + span.line * IN_LINE_STRIDE;

    UNROLL (4)
    for (unsigned turn = 0; turn < TILE_PIXELS / AT_ONCE; turn++) {
      const unsigned pixel = OWN_PIXEL + turn * AT_ONCE;
      const unsigned column = span.column + min (pixel, span.count - 1);
      const Sample *spectrum = line + PIXEL_OFFSET (IN, column);
      const auto fetch = [&] (int cell, long band) {
        copy (arguments, tile + CELL (pixel, cell),
            spectrum + band * IN_BAND_STRIDE (arguments.lines),
            get_levels (&arguments, INTERLEAVED, column % WIDTH, band));
      };

      UNROLL_ALL
      for (long before = 0; before < WHOLE; before += SHARERS)
        fetch (before + OWN_BAND, before + OWN_BAND);
      UNROLL_ALL
      for (int before = WHOLE; before < COLUMNS; before += SHARERS) {
        if (before + SHARERS <= COLUMNS || before + OWN_BAND < COLUMNS)
          fetch (before + OWN_BAND, min (before + OWN_BAND, IN_BANDS - 1));
      }
    }
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads ();
  }

  static void copy (
      const GstCubeArguments &arguments, float *to, const Sample *from, GstCubeLevels levels)
  {
#if __CUDA_ARCH__ >= 800
    if (sizeof *from == sizeof *to && !CALIBRATES)
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::SHARED_ADDRESS (to), "l"(from));
    else
#endif
      *to = calibrate (&arguments, to_float (__ldg (from)), levels);
  }

  float get (int eight, int band) const
  {
    return own[CELL (8 * eight, band)];
  }
};
#else
/* Samples that are used once need no tile. */
struct Pixels {
  const GstCubeArguments &arguments;
  const Sample *line;
  size_t band_stride;
  unsigned offsets[EIGHTS], columns[EIGHTS];

  Pixels (float *, const GstCubeArguments &arguments, Span span)
      : arguments (arguments), line ((const Sample *) arguments.input + span.line * IN_LINE_STRIDE),
        band_stride (IN_BAND_STRIDE (arguments.lines))
  {
    UNROLL_ALL
    for (int n = 0; n < EIGHTS; n++) {
      const unsigned column = span.column + min (8 * n + threadIdx.x % 32 / 4, span.count - 1);

      offsets[n] = PIXEL_OFFSET (IN, column);
      columns[n] = column % WIDTH;
    }
  }

  auto get (int eight, int first) const
  {
    const int band = min (first + threadIdx.x % 4, IN_BANDS - 1);
    const Sample sample = __ldg (line + band * band_stride + offsets[eight]);

    if constexpr (CALIBRATES)
      return calibrate (&arguments, to_float (sample),
          get_levels (&arguments, INTERLEAVED, columns[eight], band));
    else
      return sample;
  }
};
#endif

/* Lane 4 g + t gets the panel's rows 2 g and 2 g + 1, for pixels 2 t and 2 t + 1 of each eight. */
INLINE void
multiply_panel (double (&sums)[EIGHTS][4], const double *matrix, int panel, const Pixels &pixels)
{
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4, columns = COLUMNS_USED (panel);
  const double2 *rows = (const double2 *) (matrix + panel * GST_CUBE_PANEL_SIZE (IN_BANDS)) + g;
  const double2 offset = __ldg (rows + COLUMNS * 8);
  double2 next[4];

  const auto fetch_weights = [&] (int column) {
    UNROLL_ALL
    for (int k = 0; k < 4; k++)
      next[k] = __ldg (rows + (column + 4 * k + t) * 8);
  };

  fetch_weights (0);
  UNROLL_ALL
  for (int n = 0; n < EIGHTS; n++)
    sums[n][0] = sums[n][1] = offset.x, sums[n][2] = sums[n][3] = offset.y;

  UNROLL (2)
  for (int column = 0; column < columns; column += 16) {
    const double2 weights[4] = { next[0], next[1], next[2], next[3] };
    decltype (pixels.get (0, 0)) samples[4][EIGHTS];

    fetch_weights (min (column + 16, COLUMNS - 16));
    UNROLL_ALL
    for (int i = 0; i < 4 * EIGHTS; i++)
      samples[i / EIGHTS][i % EIGHTS] = pixels.get (i % EIGHTS, column + i / EIGHTS * 4);
    UNROLL_ALL
    for (int i = 0; i < 2 * EIGHTS; i++) {
      const int k = i / EIGHTS * 2, n = i % EIGHTS;
      multiply_add (sums[n], weights + k, samples[k][n], samples[k + 1][n]);
    }
  }
}

INLINE void
store (const GstCubeArguments &arguments, Span span, unsigned pixel, int band, float value)
{
  float *line = (float *) arguments.output + span.line * OUT_LINE_STRIDE;

  if (pixel < span.count)
    line[PIXEL_OFFSET (OUT, span.column + pixel) + band * OUT_BAND_STRIDE (arguments.lines)] =
        nan_unless_finite (value);
}

/* Adds up the lanes' and the warps' @squares. */
INLINE void
store_distances (
    const GstCubeArguments &arguments, Span span, const float (&squares)[EIGHTS][2], float *scratch)
{
  UNROLL_ALL
  for (int i = 0; i < 2 * EIGHTS; i++) {
    float distance = squares[i / 2][i % 2];

    UNROLL_ALL
    for (int lanes = 4; lanes < 32; lanes *= 2)
      distance += __shfl_xor_sync (~0u, distance, lanes);
    if (threadIdx.x % 32 < 4)
      scratch[threadIdx.x / 32 * TILE_PIXELS + i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2] = distance;
  }
  __syncthreads ();
  for (int pixel = threadIdx.x; pixel < TILE_PIXELS; pixel += THREADS) {
    float distance = 0;

    UNROLL_ALL
    for (int warp = 0; warp < WARPS; warp++)
      distance += scratch[warp * TILE_PIXELS + pixel];
    store (arguments, span, pixel, SCORES, distance);
  }
}

extern "C" __global__ void
__launch_bounds__ (THREADS, BLOCKS) gst_cube_pass (const GstCubeArguments arguments)
{
  extern __shared__ float memory[];
  const size_t first = (size_t) blockIdx.x * TILE_PIXELS;
  const Span span = { first / WIDTH, (unsigned) (first % WIDTH),
    (unsigned) min ((size_t) arguments.lines * WIDTH - first, (size_t) TILE_PIXELS) };
  const Pixels pixels (memory + WARPS * TILE_PIXELS, arguments, span);
  /* A warp's number picks its tensor core, so neighbours give the longest share to another. */
  const int warp = (threadIdx.x / 32 + blockIdx.x) % WARPS;
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  float squares[EIGHTS][2] = {};

  /* Dealt there and back from the longest, the panels make even shares. */
  UNROLL_NONE
  for (int round = 0;; round++) {
    const int rank = round * WARPS + (round % 2 ? WARPS - 1 - warp : warp);
    const int panel = rank < SCORE_PANELS ? rank : PANELS - 1 - (rank - SCORE_PANELS);
    double sums[EIGHTS][4];

    if (rank >= PANELS)
      break;
    multiply_panel (sums, (const double *) arguments.totals, panel, pixels);
    if (DISTANCE && panel >= SCORE_PANELS) {
      UNROLL_ALL
      for (int i = 0; i < 4 * EIGHTS; i++) {
        const float sum = sums[i / 4][i % 4];
        squares[i / 4][i % 2] += sum * sum;
      }
      continue;
    }
    UNROLL_ALL
    for (int i = 0; i < 4 * EIGHTS; i++) {
      const int row = panel * GST_CUBE_PANEL + 2 * g + i % 4 / 2;

      if (row < SCORES)
        store (arguments, span, i / 4 * 8 + 2 * t + i % 2, row, sums[i / 4][i % 4]);
    }
  }
  if (DISTANCE)
    store_distances (arguments, span, squares, memory);
}
