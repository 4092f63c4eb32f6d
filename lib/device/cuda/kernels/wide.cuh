/* Wide projections, on the tensor cores; jit/kernels/solo.h describes the calls. Values are staged
 * in shared memory, where a warp's 32 pixels are a row. Lane 4 g + t keeps the totals of pixels 8 t
 * to 8 t + 7, and of every eighth band from g.
 *
 * The tensor cores take halves, so a float goes in as the sum of two, which have 22 bits between
 * them. To be in their range, each pixel's piece is scaled by a power of two. The weights come
 * scaled and split, from cuda/halves.c. A piece whose values or weights are too far apart in size
 * for halves is multiplied as floats, and so is every piece before sm_80. */

constexpr int STAGE_WORDS = STAGED * STAGE_PITCH;

/* As floats, then as halves. */
__device__ __align__ (128) GstCubeWord wide_tables[2 * WIDE_WORDS];

struct Product {
  float totals[WIDEST_PRODUCT / 8][8];
  /* Of the piece that the thread's own pixel is staging: */
  float peak;
  unsigned trough; /* the least size above zero, as its bits doubled and negated */
};

INLINE float *
find_stage (unsigned warp)
{
  return (float *) shared + warp * STAGE_WORDS;
}

#if __CUDA_ARCH__ >= 800
INLINE unsigned
pack_halves (float first, float second)
{
  unsigned pair;

  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

INLINE void
multiply_sixteen (float (&sum)[4], uint4 left, const unsigned (&right)[2])
{
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right[0]), "r"(right[1]));
}

/* Of sixteen staged rows: pixels 4 g to 4 g + 3, at every fourth row from t. */
struct Operand {
  unsigned high[4][2], low[4][2];
};

INLINE Operand
read_operand (const float *own, const float (&scales)[4])
{
  Operand operand;

  UNROLL_FEW
  for (int i = 0; i < 2; i++) {
    const float4 rows[] = { *(const float4 *) (own + 8 * i * STAGE_PITCH),
      *(const float4 *) (own + (8 * i + 4) * STAGE_PITCH) };

    UNROLL_FEW
    for (int j = 0; j < 4; j++) {
      const float first = (&rows[0].x)[j] * scales[j], second = (&rows[1].x)[j] * scales[j];
      const unsigned high = pack_halves (first, second);

      operand.high[j][i] = high;
      operand.low[j][i] = pack_halves (first - from_half (high), second - from_half (high >> 16));
    }
  }
  return operand;
}

/* The tensor cores round toward zero, so the long sum is made outside them. */
INLINE void
multiply_square (
    float (*totals)[8], const uint4 *weights, const Operand &x, const float (&units)[8])
{
  const uint4 high = __ldg (weights), low = __ldg (weights + 32);

  UNROLL_FEW
  for (int j = 0; j < 4; j++) {
    float sum[4] = {};

    multiply_sixteen (sum, low, x.high[j]);
    multiply_sixteen (sum, high, x.low[j]);
    multiply_sixteen (sum, high, x.high[j]);
    UNROLL_FEW
    for (int i = 0; i < 4; i++)
      totals[i / 2][i % 2 * 4 + j] += sum[i] * units[i % 2 * 4 + j];
  }
}

/* Returns whether it could. */
template <int tile>
INLINE bool
multiply_halves (Product &product, int rows, const GstCubeWord *halves)
{
  /* Powers of two, as the bits of floats. The limits keep both scales and units normal. */
  constexpr int LIFT = HALF_EXPONENT << 23, ONE = 127 << 23, LEAST = 2 * LIFT + (1 << 23);
  const int lane = threadIdx.x % 32, g = lane / 4, t = lane % 4;
  const int power = min (max (__float_as_int (product.peak) & (0xff << 23), LEAST), 2 * ONE);
  const uint4 *weights = (const uint4 *) halves + lane;
  const int marker = __ldg (&halves[lane < rows ? lane / 16 * 16 * tile : 0].index);
  float *stage = find_stage (threadIdx.x / 32), scales[4], units[8];

  UNROLL_FEW
  for (int i = 0; i < 8; i++) {
    if (i < 4)
      scales[i] = __int_as_float (2u * ONE + LIFT - __shfl_sync (~0u, power, 4 * g + i));
    units[i] = __int_as_float (__shfl_sync (~0u, power, 8 * t + i) - 2 * LIFT);
  }
  if (__any_sync (~0u, (marker == -1) | (product.trough > -2u * (power - (HALF_REACH << 23)))))
    return false;
  UNROLL_NONE
  for (int row = rows; row % 16 != 0; row++)
    stage[row * STAGE_PITCH + lane] = 0;
  __syncwarp ();

  UNROLL_NONE
  for (int row = 0; row < rows; row += 16) {
    const Operand operand = read_operand (stage + (row + t) * STAGE_PITCH + 4 * g, scales);

    UNROLL_FEW
    for (int square = 0; square < tile / 16; square++)
      multiply_square (
          product.totals + 2 * square, weights + row * tile / 4 + square * 64, operand, units);
  }
  return true;
}
#endif

template <int tile>
INLINE void
multiply_floats (Product &product, int rows, const GstCubeWord *weights)
{
  const float *own = find_stage (threadIdx.x / 32) + threadIdx.x % 4 * 8;

  __syncwarp ();
  UNROLL_FEW
  for (int i = 0; i < tile / 8; i += 2) {
    float sums[16] = {};

    UNROLL_NONE
    for (int row = 0; row < rows; row++) {
      const GstCubeWord *pair = weights + row * tile + 8 * i + threadIdx.x % 32 / 4;
      UNROLL_FEW
      for (int k = 0; k < 16; k++)
        sums[k] += own[row * STAGE_PITCH + k % 8] * __ldg (&pair[k / 8 * 8].number);
    }
    UNROLL_FEW
    for (int k = 0; k < 16; k++)
      product.totals[i + k / 8][k % 8] += sums[k];
  }
}

template <int tile>
INLINE void
multiply_staged (Product &product, int rows, const GstCubeWord *weights)
{
#if __CUDA_ARCH__ >= 800
  if (!multiply_halves<tile> (product, rows, weights + WIDE_WORDS))
#endif
    multiply_floats<tile> (product, rows, weights);
  product.peak = product.trough = 0;
  __syncwarp ();
}

INLINE void
stage_value (Product &product, long row, float value)
{
  find_stage (threadIdx.x / 32)[row * STAGE_PITCH + threadIdx.x % 32] = value;
  product.peak = fmaxf (product.peak, fabsf (value));
  product.trough = max (product.trough, -2u * __float_as_uint (value));
}

INLINE void
meet_sharers ()
{
  SHARERS > 1 ? __syncthreads () : __syncwarp ();
}

/* A band takes a row of the stage. */
INLINE void
publish_totals (const float (*totals)[8])
{
  float *own = find_stage (threadIdx.x / 32) + threadIdx.x % 32 / 4 * STAGE_PITCH;

  UNROLL_FEW
  for (int i = 0; i < STAGED / 4; i++) {
    const float *four = totals[i / 2] + i % 2 * 4;
    ((float4 *) (own + i / 2 * 8 * STAGE_PITCH))[threadIdx.x % 4 * 2 + i % 2] =
        make_float4 (four[0], four[1], four[2], four[3]);
  }
}

INLINE V
add_totals (long band)
{
  const float *own = find_stage (threadIdx.x % PART / 32) + threadIdx.x % 32 + band * STAGE_PITCH;
  float total = *own;

  UNROLL_FEW
  for (int sharer = 1; sharer < SHARERS; sharer++)
    total += own[sharer * PART / 32 * STAGE_WORDS];
  return splat (total);
}

/* A short piece too has all its loads in flight at once: it starts early, with bands that are not
 * fresh. Those are staged again, or in rows that the piece does not use. */
constexpr bool fresh = true, early = false;
#define FOR_STAGED(length, i, first, end, ...) \
  { \
    constexpr int count = (length) < 16 ? (length) : 16; \
    long run = (first); \
    RUNS_OF (STAGED, i, end, __VA_ARGS__) \
    UNROLL_NONE for (; run < (end); run += count) \
    { \
      const long run_start = conceal (min ((int) run, (end) -count)); \
      UNROLL_FEW for (int step = 0; step < count; step++) \
      { \
        const long i = run_start + step; \
        const bool fresh = (int) i >= (int) run, early = true; \
        __VA_ARGS__ \
      } \
    } \
  }

#define start_product(at, product, tile) product = {}
#define stage(at, product, row, value) \
  stage_value (product, early ? (unsigned) (row) % STAGED : (row), (value).lanes[0])
#define multiply_piece(at, product, tile, rows, weights) \
  multiply_staged<tile> (product, rows, wide_tables + (weights))
#define publish(at, product, part) \
  part ? publish_totals (product.totals + STAGED / 8) : publish_totals (product.totals), \
      meet_sharers ()
#define get_total(at, product, part, k) add_totals (k)
#define retire(at, product) meet_sharers ()
