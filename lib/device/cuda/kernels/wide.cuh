/* Wide projections, on the tensor cores; jit/kernels/solo.h describes the calls. Values are staged
 * in shared memory, where a warp's 32 pixels are a row. Lane 4 g + t keeps the totals of pixels 8 t
 * to 8 t + 7, and of every eighth band from g.
 *
 * The tensor cores take halves, so a float goes in as the sum of two, which have 22 bits between
 * them. To be in their range, each pixel's piece is scaled by a power of two. The weights come
 * scaled and split, from cuda/halves.c. */

constexpr int STAGE_WORDS = STAGED * STAGE_PITCH;

struct Product {
  float totals[WIDEST_PRODUCT / 8][8];
  float peak; /* of the piece that the thread's own pixel is staging */
};

INLINE float *
find_stage (unsigned warp)
{
  return (float *) shared + warp * STAGE_WORDS;
}

INLINE unsigned
pack_halves (float first, float second)
{
#if __CUDA_ARCH__ >= 800
  unsigned pair;

  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  return to_half (first) | to_half (second) << 16;
#endif
}

/* Adds a 16 x 8 matrix times an 8 x 8 one. Lane 4 g + t has two halves of the first's rows g and
 * g + 8, and the same two of the second's column g. */
INLINE void
multiply_eight (float (&sum)[4], unsigned top, unsigned bottom, unsigned right)
{
#if __CUDA_ARCH__ >= 750
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(top), "r"(bottom), "r"(right));
#else
  UNROLL_NONE
  for (int k = 0; k < 4; k++) {
    UNROLL_FEW
    for (int i = 0; i < 4; i++) {
      const unsigned a = __shfl_sync (~0u, i < 2 ? top : bottom, k, 4);
      const unsigned b = __shfl_sync (~0u, right, (threadIdx.x % 4 * 2 + i % 2) * 4 + k);
      sum[i] += from_half (a) * from_half (b) + from_half (a >> 16) * from_half (b >> 16);
    }
  }
#endif
}

INLINE void
multiply_sixteen (float (&sum)[4], uint4 left, const unsigned (&right)[2])
{
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right[0]), "r"(right[1]));
#else
  multiply_eight (sum, left.x, left.y, right[0]);
  multiply_eight (sum, left.z, left.w, right[1]);
#endif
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

template <int tile>
INLINE void
multiply_staged (Product &product, int rows, long first_weight)
{
  /* Powers of two, as the bits of floats. The limits keep both scales and units normal. */
  constexpr int LIFT = HALF_EXPONENT << 23, ONE = 127 << 23, LEAST = 2 * LIFT + (1 << 23);
  const int lane = threadIdx.x % 32, g = lane / 4, t = lane % 4;
  const int power = min (max (__float_as_int (product.peak) & (0xff << 23), LEAST), 2 * ONE);
  const uint4 *weights = (const uint4 *) (tables + first_weight) + lane;
  float *stage = find_stage (threadIdx.x / 32), scales[4], units[8];

  UNROLL_FEW
  for (int i = 0; i < 8; i++) {
    if (i < 4)
      scales[i] = __int_as_float (2u * ONE + LIFT - __shfl_sync (~0u, power, 4 * g + i));
    units[i] = __int_as_float (__shfl_sync (~0u, power, 8 * t + i) - 2 * LIFT);
  }
  product.peak = 0;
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
  __syncwarp ();
}

INLINE float &
find_staged (long row)
{
  return find_stage (threadIdx.x / 32)[row * STAGE_PITCH + threadIdx.x % 32];
}

INLINE void
stage_value (Product &product, long row, float value)
{
  find_staged (row) = value;
  product.peak = fmaxf (product.peak, fabsf (value));
}

INLINE void
scale_staged (Product &product, int rows, long factors)
{
  product.peak = 0;
  UNROLL (4)
  for (int row = 0; row < rows; row++)
    stage_value (product, row, find_staged (row) * __ldg (&tables[factors + row].number));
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

/* Staging a band twice does no harm, so a short piece too has all its loads in flight at once. */
#define FOR_STAGED(i, first, end, ...) \
  { \
    long run = (first); \
    RUNS_OF (STAGED, i, end, __VA_ARGS__) \
    UNROLL_NONE for (; run < (end); run += 16) UNROLL_FEW for (int step = 0; step < 16; step++) \
    { \
      const long i = min ((int) run + step, (end) -1); \
      __VA_ARGS__ \
    } \
  }

#define start_product(at, product, tile) product = {}
#define stage(at, product, row, value) stage_value (product, row, (value).lanes[0])
#define scale_piece(at, product, rows, factors) scale_staged (*(product), rows, factors)
#define multiply_piece(at, product, tile, rows, weights) \
  multiply_staged<tile> (product, rows, weights)
#define publish(at, product, part) \
  part ? publish_totals (product.totals + STAGED / 8) : publish_totals (product.totals), \
      meet_sharers ()
#define get_total(at, product, part, k) add_totals (k)
#define retire(at, product) meet_sharers ()
