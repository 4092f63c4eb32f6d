/* The moments of pixels. The lower triangle of their products is cut into patches of 16 x 8 bands,
 * and a warp keeps a run of them in its registers while the pixels go by. It takes a team of TEAM
 * blocks to cover the triangle, and the teams take tiles of pixels in turn. Where one block could
 * cover it several times, its warps divide each tile into SLICES. */

/* A tile's spectra are padded in front, where the rows are short. The last of the padding is ones,
 * whose products are the sums. The rest holds anything, and its products are never read. */
constexpr int PADDING = TILE_BANDS - IN_BANDS, ONES = PADDING - 1;
constexpr int FIRST_ROW = PADDING / 16 * 16, FIRST_COLUMN = ONES / 8 * 8;

constexpr int RUNS = TEAM * WARPS / SLICES, SLICE = TILE_PIXELS / SLICES;
constexpr int SHORTEST = PATCHES / RUNS, LONGEST = (PATCHES + RUNS - 1) / RUNS;

typedef double Products[LONGEST][4];

/* Patches are counted row by row. */
struct Run {
  int index, length;
  int row, column; /* of the first one's corner */

  constexpr Run (int i)
      : index (i), length ((i + 1) * PATCHES / RUNS - i * PATCHES / RUNS), row (FIRST_ROW),
        column (FIRST_COLUMN + i * PATCHES / RUNS * 8)
  {
    for (; column >= row + 16; row += 16)
      column -= row + 16 - FIRST_COLUMN;
  }

  /* Goes on to the next patch, and says whether that starts a row. */
  constexpr bool advance (bool may_turn = true)
  {
    column += 8;
    if (!may_turn || column < row + 16)
      return false;
    row += 16, column = FIRST_COLUMN;
    return true;
  }
};

/* The columns are shuffled, so that four lanes end up with neighbouring products. */
template <bool may_turn>
INLINE void
add_slice (Products &products, const Run &run, const float *slice)
{
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const float *rows = slice + CELL (t, g), *columns = slice + CELL (t, g / 2 + g % 2 * 4);

  UNROLL_NONE
  for (int pixel = 0; pixel < SLICE; pixel += 8) {
    Run at = run;
    double2 left[2];

    UNROLL_ALL
    for (int i = 0; i < LONGEST; i++) {
      if (i >= SHORTEST && i >= run.length)
        break;
      if (i == 0 || at.advance (may_turn)) {
        UNROLL_ALL
        for (int k = 0; k < 2; k++)
          left[k] = { rows[CELL (pixel + 4 * k, at.row)], rows[CELL (pixel + 4 * k, at.row + 8)] };
      }
      multiply_add (products[i], left, columns[CELL (pixel, at.column)],
          columns[CELL (pixel + 4, at.column)]);
    }
  }
}

/* From sm_90 on, tensor cores are so quick that addressing holds them up. So while there are few
 * runs each has code of its own, which just fits the instruction cache unless it is unrolled. */
template <int first, int count>
INLINE void
add_slice_of (Products &products, const Run &run, const float *slice)
{
  if constexpr (count > (__CUDA_ARCH__ >= 900 ? 64 : 1)) {
    if (run.column + 8 * run.length <= run.row + 16)
      add_slice<false> (products, run, slice);
    else
      add_slice<true> (products, run, slice);
  } else if constexpr (count == 1) {
    constexpr Run known (first);
    add_slice<true> (products, known, slice);
  } else if (run.index < first + count / 2) {
    add_slice_of<first, count / 2> (products, run, slice);
  } else {
    add_slice_of<first + count / 2, count - count / 2> (products, run, slice);
  }
}

INLINE void
add_run (double *totals, const Products &products, Run at)
{
  UNROLL_ALL
  for (int i = 0; i < LONGEST; i++, at.advance ()) {
    UNROLL_ALL
    for (int j = 0; j < 4; j++) {
      const int row = at.row + j / 2 * 8 + (int) threadIdx.x % 32 / 4 - PADDING;
      const int column = at.column + j % 2 * 4 + (int) threadIdx.x % 4 - PADDING;

      if (i < at.length && row >= 0 && column >= -1 && column <= row)
        atomicAdd (totals +
                (column < 0 ? GST_CUBE_MOMENTS_SUMS + row
                            : GST_CUBE_MOMENTS_PRODUCTS (IN_BANDS) + row * IN_BANDS + column),
            products[i][j]);
    }
  }
}

/* A barrier in two halves, so that a warp can multiply one tile while others finish the next. */
struct Barrier {
  unsigned long state;

  void init ()
  {
#if __CUDA_ARCH__ >= 800
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::SHARED_ADDRESS (&state), "n"(THREADS)
                 : "memory");
#endif
  }

  void arrive ()
  {
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "{ .reg .b64 phase; mbarrier.arrive.shared.b64 phase, [%0]; }" ::SHARED_ADDRESS (&state)
        : "memory");
#endif
  }

  /* Turns are counted from 1. */
  void wait (unsigned turn)
  {
#if __CUDA_ARCH__ >= 900
#define WAIT "mbarrier.try_wait"
#else
#define WAIT "mbarrier.test_wait"
#endif
#if __CUDA_ARCH__ >= 800
    for (unsigned done = 0; !done;)
      asm volatile("{ .reg .pred p; " WAIT ".parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(done)
                   : SHARED_ADDRESS (&state), "r"(~turn % 2)
                   : "memory");
    __syncwarp ();
#else
    __syncthreads ();
#endif
  }
};

/* With three tiles, one is filled while slower warps are still at the last but one. Where only one
 * fits, the origin does not. */
struct Shared {
  float tiles[TILES][TILE_CELLS];
  Barrier filled;
  /* The last turn at which each pixel of a tile was to be left out, and at which any was. */
  unsigned spoilt_at[TILE_PIXELS], any_spoilt_at[2];
  float origin[TILES > 1 ? IN_BANDS : 1];
};

/* A thread's samples on their way. Integers stay so, since converting one would wait for it. */
constexpr int SHARE = (IN_BANDS + SHARERS - 1) / SHARERS;
typedef decltype (+Sample ()) Samples[TILE_PIXELS / AT_ONCE][SHARE];

#define EACH_OWN_PIXEL \
  UNROLL_ALL \
  for (int p = 0, pixel = OWN_PIXEL; p < TILE_PIXELS / AT_ONCE; p++, pixel += AT_ONCE)
#define EACH_OWN_BAND \
  UNROLL_FOR_REGISTERS \
  for (int i = 0, band = OWN_BAND; i < SHARE; i++, band += SHARERS) \
    if (i < IN_BANDS / SHARERS || band < IN_BANDS)

/* A pixel that is not there reads the first, which is. */
INLINE void
fetch (Samples &samples, const GstCubeArguments &arguments, size_t first, size_t pixels)
{
  EACH_OWN_PIXEL
  {
    const Sample *spectrum = (const Sample *) arguments.input +
        (IS_SAMPLED (first + pixel, pixels) ? PIXEL_OFFSET (IN, first + pixel) : 0);

    EACH_OWN_BAND
    {
      const Sample *at = spectrum + band * IN_BAND_STRIDE (arguments.lines);
      samples[p][i] = DIFFERENCES ? at[0] - at[IN_COLUMN_STRIDE] : at[0];
    }
  }
}

INLINE void
fill_tile (Shared &shared, unsigned turn, const Samples &samples, const float *origin, size_t first,
    size_t pixels)
{
  EACH_OWN_PIXEL
  {
    float centred[SHARE], poison = IS_SAMPLED (first + pixel, pixels) ? 0 : NOT_A_NUMBER;

    EACH_OWN_BAND centred[i] = samples[p][i] - (TILES > 1 ? shared.origin : origin)[band];
    EACH_OWN_BAND
    {
      shared.tiles[turn % TILES][CELL (pixel, PADDING + band)] = centred[i];
      poison += sizeof (Sample) == sizeof (float) ? centred[i] * 0 : -0.0f;
    }
    if (poison != 0)
      shared.spoilt_at[pixel] = shared.any_spoilt_at[turn % 2] = turn;
  }
  shared.filled.arrive ();
}

/* Returns how many pixels take part. The others become zero. */
INLINE unsigned
await_tile (Shared &shared, unsigned turn)
{
  shared.filled.wait (turn);
  if (shared.any_spoilt_at[turn % 2] != turn)
    return TILE_PIXELS;
  EACH_OWN_PIXEL
  {
    if (shared.spoilt_at[pixel] == turn)
      EACH_OWN_BAND shared.tiles[turn % TILES][CELL (pixel, PADDING + band)] = 0;
  }
  return __syncthreads_count (threadIdx.x < TILE_PIXELS && shared.spoilt_at[threadIdx.x] != turn);
}

INLINE void
prepare (Shared &shared, const float *origin)
{
  for (int band = threadIdx.x; TILES > 1 && band < IN_BANDS; band += THREADS)
    shared.origin[band] = origin[band];
  for (int i = threadIdx.x; i < TILES * TILE_PIXELS; i += THREADS)
    shared.tiles[i / TILE_PIXELS][CELL (i % TILE_PIXELS, ONES)] = 1;
  if (threadIdx.x < TILE_PIXELS)
    shared.spoilt_at[threadIdx.x] = 0;
  if (threadIdx.x == 0) {
    shared.any_spoilt_at[0] = shared.any_spoilt_at[1] = 0;
    shared.filled.init ();
  }
  __syncthreads ();
}

extern "C" __global__ void
__launch_bounds__ (THREADS, 1) gst_cube_pass (const GstCubeArguments arguments)
{
  extern __shared__ Shared memory[];
  Shared &shared = *memory;
  const size_t pixels = (size_t) arguments.lines * WIDTH, step = gridDim.x / TEAM * TILE_PIXELS;
  double *totals = (double *) arguments.totals;
  const float *origin = (const float *) (totals + GST_CUBE_MOMENTS_ORIGIN (IN_BANDS));
  /* A warp's number picks one of four tensor cores. Each gets runs that follow one another, so that
   * their lengths add up to nearly the same. */
  const unsigned warp = __shfl_sync (~0u, threadIdx.x / 32, 0);
  const unsigned place = warp % 4 * (WARPS / 4) + warp / 4;
  const Run run (blockIdx.x % TEAM * WARPS + place % (WARPS / SLICES));
  const int slice = CELL (place / (WARPS / SLICES) * SLICE, 0);
  size_t first = blockIdx.x / TEAM * TILE_PIXELS;
  unsigned count = 0;
  Samples samples;
  Products products = {};

  const auto supply = [&] (unsigned turn) {
    fill_tile (shared, turn, samples, origin, first, pixels);
    fetch (samples, arguments, first + step, pixels);
  };

  fetch (samples, arguments, first, pixels);
  prepare (shared, origin);
  supply (1);
  for (unsigned turn = 1; first < pixels; turn++) {
    count += await_tile (shared, turn);
    first += step;
    if (TILES > 1)
      supply (turn + 1);
    add_slice_of<0, RUNS> (products, run, shared.tiles[turn % TILES] + slice);
    if (TILES == 1) {
      __syncthreads ();
      supply (turn + 1);
    }
  }

  add_run (totals, products, run);
  if (blockIdx.x % TEAM == 0 && threadIdx.x == 0)
    atomicAdd (totals + GST_CUBE_MOMENTS_COUNT, (double) count);
}
