/* The moments of pixels. The lower triangle of their products is cut into patches of 16 x 8 bands,
 * and a warp keeps a run of them in its registers while the pixels go by. It takes a team of TEAM
 * blocks to cover the triangle, and the teams take tiles of pixels in turn. Where one block could
 * cover it several times, its warps divide each tile into SLICES. */

/* A tile's spectra are padded in front, where the rows are short. The last of the padding is ones,
 * whose products are the sums. The rest holds anything, and its products are never read. */
constexpr int PADDING = TILE_BANDS - IN_BANDS, ONES = PADDING - 1;
constexpr int FIRST_ROW = PADDING / 16 * 16, FIRST_COLUMN = ONES / 8 * 8;

constexpr int RUNS = TEAM * WARPS / SLICES, SLICE = TILE_PIXELS / SLICES;
constexpr int LONGEST = (PATCHES + RUNS - 1) / RUNS;

typedef double Products[LONGEST][4];

/* Patches are counted row by row. This is the corner of one. */
struct Corner {
  int row = FIRST_ROW, column = FIRST_COLUMN;

  /* Goes on by so many @patches, and says whether that has ended a row. */
  constexpr bool advance (int patches = 1)
  {
    const int before = row;

    for (column += 8 * patches; column >= row + 16; row += 16)
      column -= row + 16 - FIRST_COLUMN;
    return row > before;
  }

  /* Goes past the run numbered @run and returns its shape: a bit for each patch that starts a row
   * of the run, and one for its end. */
  constexpr unsigned pass (int run)
  {
    const int length = (run + 1) * PATCHES / RUNS - run * PATCHES / RUNS;
    unsigned shape = 1;

    for (int i = 1; i <= length; i++)
      shape |= (advance () || i == length) << i;
    return shape;
  }
};

/* From sm_90 on, tensor cores are so quick that addressing holds them up. So each shape of run has
 * code of its own. There are a dozen or so, however many runs there are. */
struct Shapes {
  int count = 0;
  unsigned list[2 << LONGEST] = {};

  constexpr Shapes ()
  {
    bool seen[2 << LONGEST] = {};
    Corner at;

    for (int run = 0; run < RUNS; run++)
      seen[at.pass (run)] = true;
    for (unsigned shape = 0; shape < 2 << LONGEST; shape++) {
      if (seen[shape])
        list[count++] = shape;
    }
  }
};
constexpr Shapes SHAPES;

/* The columns are shuffled, so that four lanes end up with neighbouring products. */
template <unsigned shape>
INLINE void
add_slice (Products &products, Corner corner, const float *slice)
{
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const auto locate = [&] (int band) {
    return conceal ((unsigned) __cvta_generic_to_shared (slice + CELL (t, band)));
  };
  unsigned rows = locate (corner.row + g), columns = locate (corner.column + g / 2 + g % 2 * 4);
  unsigned first_columns = locate (FIRST_COLUMN + g / 2 + g % 2 * 4);

  UNROLL_NONE
  for (int pixel = 0; pixel < SLICE; pixel += 8) {
    double2 left[2];

    UNROLL_FEW
    for (int i = 0, row = -16, column = 0; shape >> i > 1; i++, column += 8) {
      const auto get = [] (unsigned address, int pixel, int band) {
        return ((const float *) __cvta_shared_to_generic (address))[CELL (pixel, band)];
      };

      if (shape >> i & 1) {
        row += 16, column = 0;
        UNROLL_FEW
        for (int k = 0; k < 2; k++)
          left[k] = { get (rows, 4 * k, row), get (rows, 4 * k, row + 8) };
      }
      const unsigned from = row ? first_columns : columns;
      multiply_add (products[i], left, get (from, 0, column), get (from, 4, column));
    }
    rows += 4 * CELL (8, 0), columns += 4 * CELL (8, 0), first_columns += 4 * CELL (8, 0);
  }
}

template <int first, int count>
INLINE void
add_slice_of (unsigned shape, Products &products, Corner corner, const float *slice)
{
  constexpr unsigned middle = SHAPES.list[first + count / 2];

  if constexpr (count == 1)
    add_slice<middle> (products, corner, slice);
  else if (shape < middle)
    add_slice_of<first, count / 2> (shape, products, corner, slice);
  else
    add_slice_of<first + count / 2, count - count / 2> (shape, products, corner, slice);
}

INLINE void
add_run (double *totals, const Products &products, Corner at, unsigned shape)
{
  UNROLL_ALL
  for (int i = 0; i < LONGEST; i++, at.advance ()) {
    UNROLL_ALL
    for (int j = 0; j < 4; j++) {
      const int row = at.row + j / 2 * 8 + (int) threadIdx.x % 32 / 4 - PADDING;
      const int column = at.column + j % 2 * 4 + (int) threadIdx.x % 4 - PADDING;

      if (shape >> i > 1 && row >= 0 && column >= -1 && column <= row)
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

/* A thread's samples on their way, and with DIFFERENCES their neighbours. */
constexpr int SHARE = (IN_BANDS + SHARERS - 1) / SHARERS;
typedef Loaded Samples[TILE_PIXELS / AT_ONCE][SHARE][1 + DIFFERENCES];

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

      samples[p][i][0] = conceal (+at[0]);
      if (DIFFERENCES)
        samples[p][i][DIFFERENCES] = conceal (+at[IN_COLUMN_STRIDE]);
    }
  }
}

INLINE void
fill_tile (Shared &shared, const GstCubeArguments &arguments, unsigned turn, const Samples &samples,
    const float *origin, size_t first, size_t pixels)
{
  EACH_OWN_PIXEL
  {
    float centred[SHARE], poison = IS_SAMPLED (first + pixel, pixels) ? 0 : NOT_A_NUMBER;
    const unsigned column = (first + pixel) % WIDTH;
    const auto get = [&] (int i, int next) {
      return calibrate (&arguments, to_float (samples[p][i][next]),
          get_levels (&arguments, INTERLEAVED, min (column + next, WIDTH - 1),
              OWN_BAND + (long) i * SHARERS));
    };

    EACH_OWN_BAND centred[i] = get (i, 0) -
        (DIFFERENCES ? get (i, DIFFERENCES) : (TILES > 1 ? shared.origin : origin)[band]);
    EACH_OWN_BAND
    {
      shared.tiles[turn % TILES][CELL (pixel, PADDING + band)] = centred[i];
      poison += ALWAYS_FINITE ? -0.0f : centred[i] * 0;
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
  const int run = blockIdx.x % TEAM * WARPS + place % (WARPS / SLICES);
  Corner corner;
  corner.advance (run * PATCHES / RUNS);
  const unsigned shape = Corner (corner).pass (run);
  const int slice = CELL (place / (WARPS / SLICES) * SLICE, 0);
  size_t first = blockIdx.x / TEAM * TILE_PIXELS;
  unsigned count = 0;
  Samples samples;
  Products products = {};

  const auto supply = [&] (unsigned turn) {
    fill_tile (shared, arguments, turn, samples, origin, first, pixels);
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
    add_slice_of<0, SHAPES.count> (shape, products, corner, shared.tiles[turn % TILES] + slice);
    if (TILES == 1) {
      __syncthreads ();
      supply (turn + 1);
    }
  }

  add_run (totals, products, corner, shape);
  if (blockIdx.x % TEAM == 0 && threadIdx.x == 0)
    atomicAdd (totals + GST_CUBE_MOMENTS_COUNT, (double) count);
}
