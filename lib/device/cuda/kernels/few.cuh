/* Both products, for so few bands that a warp's registers hold the whole matrix. A warp keeps to
 * eight columns, whose levels it holds too, and goes down their lines. Each lane loads the samples
 * that the tensor cores want from it, so there is no tile and no barrier. */

/* The lines by which the cache is filled in advance. */
constexpr int AHEAD = 4;

/* A lane is numbered 4 G + T. It has OWN samples of a line, each at its PIXEL() and BAND(), but the
 * last may lie past the bands. A Product takes them a line at a time. */
#define G ((int) threadIdx.x % 32 / 4)
#define T ((int) threadIdx.x % 4)
#define IS_BAND(i) ((i) < OWN - 1 - MOMENTS || BAND (i) < IN_BANDS)

#if MOMENTS
/* A lane has pixels t and t + 4, and band g of each group of eight. After the bands come ones. */
constexpr int GROUPS = IN_BANDS / 8 + 1, OWN = 2 * GROUPS;
#define PIXEL(i) (T + (i) % 2 * 4l)
#define BAND(i) (G + (i) / 2 * 8l)

/* Two groups of rows and one of columns. The first few cover the triangle of any fewer groups. */
struct Patch {
  int upper, lower, column;

  static constexpr Patch get (int i)
  {
    const Patch all[] = { { 0, 1, 0 }, { 1, 2, 1 }, { 0, 2, 2 }, { 0, 1, 3 }, { 2, 3, 3 } };

    return all[i];
  }
};
constexpr int PATCHES = (GROUPS * (GROUPS + 1) + 3) / 4;

struct Product {
  double sums[PATCHES][4] = {};
  float origin[GROUPS];

  Product (const GstCubeArguments &arguments)
  {
    const double *totals = (const double *) arguments.totals;

    UNROLL_FEW
    for (int i = 0; i < GROUPS; i++)
      origin[i] = ((const float *) (totals +
          GST_CUBE_MOMENTS_ORIGIN (IN_BANDS)))[min (BAND (2 * i), IN_BANDS - 1l)];
  }

  void take (const GstCubeArguments &, float (&values)[OWN], unsigned, unsigned, int repeated)
  {
    float poisons[2] = {};

    UNROLL_FEW
    for (int i = 0; i < OWN; i++) {
      values[i] = IS_BAND (i) ? values[i] - origin[i / 2] : 1;
      poisons[i % 2] += ALWAYS_FINITE ? -0.0f : values[i] * 0;
    }
    if (repeated || (!ALWAYS_FINITE && __any_sync (~0u, poisons[0] + poisons[1] != 0))) {
      UNROLL_FEW
      for (int i = 0; i < OWN; i++) {
        if (__ballot_sync (~0u, poisons[i % 2] != 0 || PIXEL (i) < repeated) & 0x11111111u << T)
          values[i] = 0;
      }
    }
    UNROLL_FEW
    for (int i = 0; i < 2 * PATCHES; i++) {
      const Patch patch = Patch::get (i % PATCHES);
      const float *half = values + i / PATCHES;

      multiply_add (sums[i % PATCHES],
          { half[2 * patch.upper], half[2 * min (patch.lower, GROUPS - 1)] },
          half[2 * patch.column]);
    }
  }

  /* Additions to one address take turns, so a block first adds up its own warps. */
  void finish (const GstCubeArguments &arguments)
  {
    __shared__ double parts[WARPS][4 * 32];

    UNROLL_FEW
    for (int i = 0; i < PATCHES; i++) {
      const Patch patch = Patch::get (i);
      const int j = threadIdx.x / 32, group = j / 2 ? patch.lower : patch.upper;
      const int a = 8 * group + G, b = 8 * patch.column + 2 * T + j % 2;
      const int row = max (a, b), column = min (a, b);
      double sum = 0;

      __syncthreads ();
      UNROLL_FEW
      for (int k = 0; k < 4; k++)
        parts[j][k * 32 + threadIdx.x % 32] = sums[i][k];
      __syncthreads ();
      if (j >= 4 || row > IN_BANDS || (group == patch.column && a < b))
        continue;
      UNROLL_FEW
      for (int warp = 0; warp < WARPS; warp++)
        sum += parts[warp][threadIdx.x];
      atomicAdd ((double *) arguments.totals +
              (row < IN_BANDS ? GST_CUBE_MOMENTS_PRODUCTS (IN_BANDS) + row * IN_BANDS + column
                      : column < row ? GST_CUBE_MOMENTS_SUMS + column
                                     : GST_CUBE_MOMENTS_COUNT),
          sum);
    }
  }
};
#else
/* A lane has pixel g, and band t of each four. Past the bands the weights are zero. */
constexpr int OWN = (IN_BANDS + 3) / 4;
#define PIXEL(i) G
#define BAND(i) (T + 4l * (i))

struct Product {
  double2 weights[PANELS][OWN], offsets[PANELS];

  Product (const GstCubeArguments &arguments)
  {
    UNROLL_FEW
    for (int panel = 0; panel < PANELS; panel++) {
      const double2 *rows =
          (const double2 *) arguments.totals + panel * GST_CUBE_PANEL_SIZE (IN_BANDS) / 2 + G;

      offsets[panel] = rows[COLUMNS * 8];
      UNROLL_FEW
      for (int i = 0; i < OWN; i++)
        weights[panel][i] = rows[BAND (i) * 8];
    }
  }

  static void store (
      const GstCubeArguments &arguments, unsigned line, unsigned column, int band, float value)
  {
    ((float *) arguments.output)[line * OUT_LINE_STRIDE + column * OUT_COLUMN_STRIDE +
        band * OUT_BAND_STRIDE (arguments.lines)] = nan_unless_finite (value);
  }

  void take (
      const GstCubeArguments &arguments, float (&values)[OWN], unsigned line, unsigned column, int)
  {
    float squares[2] = {};

    UNROLL_FEW
    for (int panel = 0; panel < PANELS; panel++) {
      double sums[] = { offsets[panel].x, offsets[panel].x, offsets[panel].y, offsets[panel].y };

      UNROLL_FEW
      for (int i = 0; i < OWN; i++) {
        if (4 * i < COLUMNS_USED (panel))
          multiply_add (sums, weights[panel][i], IS_BAND (i) ? values[i] : 0);
      }
      UNROLL_FEW
      for (int i = 0; i < 4; i++) {
        const int row = panel * GST_CUBE_PANEL + 2 * G + i / 2;
        const float sum = sums[i];

        if (panel >= SCORE_PANELS)
          squares[i % 2] += sum * sum;
        else if (row < SCORES)
          store (arguments, line, column + 2 * T + i % 2, row, sum);
      }
    }
    if (DISTANCE) {
      /* Even and odd g each take over one of their two pixels. */
      float distance = (G % 2 ? squares[1] : squares[0]) +
          __shfl_xor_sync (~0u, G % 2 ? squares[0] : squares[1], 4);

      distance += __shfl_xor_sync (~0u, distance, 8);
      distance += __shfl_xor_sync (~0u, distance, 16);
      if (G < 2)
        store (arguments, line, column + 2 * T + G, SCORES, distance);
    }
  }

  void finish (const GstCubeArguments &)
  {
  }
};
#endif

/* With DIFFERENCES, each has one to its right. */
#define EACH_SAMPLE \
  UNROLL_FEW for (int i = 0; i < OWN; i++) \
      UNROLL_FEW for (int right = 0; right <= DIFFERENCES; right++)

/* A lane's part in bringing @line to the cache. Where bands lie apart, a warp's own samples are
 * mere scraps, so it fetches two bands for sixteen warps instead. */
INLINE const Sample *
find_share (const GstCubeArguments &arguments, unsigned column, size_t line)
{
  const Sample *first = (const Sample *) arguments.input + line * IN_LINE_STRIDE;
  const unsigned lane = threadIdx.x % 32;

  if (IN_COLUMN_STRIDE > 1)
    return first + min (column * IN_BANDS + 8 * min (lane, IN_BANDS), WIDTH * IN_BANDS - 1);
  return first + min (column / 128 * 128 + lane % 16 * 8, WIDTH - 1) +
      min (column / 8 % 16 + lane / 16 * 16, IN_BANDS - 1) * IN_BAND_STRIDE (arguments.lines);
}

/* Takes eight columns in the lines from @line to @end. A line's last eight repeat some of those
 * before. */
INLINE void
descend (Product &product, const GstCubeArguments &arguments, unsigned wanted, unsigned line,
    unsigned end)
{
  const unsigned column = min (wanted, WIDTH - DIFFERENCES - 8);
  const Sample *next = (const Sample *) arguments.input + line * IN_LINE_STRIDE +
      (column + PIXEL (0)) * IN_COLUMN_STRIDE + BAND (0) * IN_BAND_STRIDE (arguments.lines);
  GstCubeLevels levels[OWN][1 + DIFFERENCES];
  Loaded samples[OWN][1 + DIFFERENCES] = {};
  const Sample *ahead = find_share (arguments, wanted, line + AHEAD);

  const auto fetch = [&] (bool exists) {
    EACH_SAMPLE
    {
      if (exists && IS_BAND (i))
        samples[i][right] = __ldg (next + (PIXEL (i) - PIXEL (0) + right) * IN_COLUMN_STRIDE +
            (BAND (i) - BAND (0)) * IN_BAND_STRIDE (arguments.lines));
    }
    next += IN_LINE_STRIDE;
  };

  EACH_SAMPLE levels[i][right] = get_levels (
      &arguments, IN_COLUMN_STRIDE > 1, column + PIXEL (i) + right, min (BAND (i), IN_BANDS - 1l));
  fetch (true);

  UNROLL_NONE
  for (; line < end; line++, ahead += IN_LINE_STRIDE) {
    float values[OWN];

    EACH_SAMPLE
    {
      const float value = calibrate (&arguments, to_float (samples[i][right]), levels[i][right]);
      values[i] = right ? values[i] - value : value;
    }
    fetch (line + 1 < end);
    if (line + AHEAD < end)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(ahead));
    product.take (arguments, values, line, column, wanted - column);
  }
}

/* Neighbouring warps go down neighbouring columns together, so memory is read in long runs. */
extern "C" __global__ void
__launch_bounds__ (THREADS, 1) gst_cube_pass (const GstCubeArguments arguments)
{
  constexpr unsigned ACROSS = (WIDTH - DIFFERENCES + 7) / 8;
  const unsigned warps = gridDim.x * WARPS, parts = min (max (warps / ACROSS, 1), arguments.lines);
  const unsigned warp = __shfl_sync (~0u, blockIdx.x * WARPS + threadIdx.x / 32, 0);
  Product product (arguments);

  UNROLL_NONE
  for (unsigned job = warp; job < parts * ACROSS; job += warps) {
    const size_t part = job / ACROSS;

    descend (product, arguments, job % ACROSS * 8, part * arguments.lines / parts,
        (part + 1) * arguments.lines / parts);
  }
  product.finish (arguments);
}
