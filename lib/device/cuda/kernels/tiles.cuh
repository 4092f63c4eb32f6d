/* What the matrix products share: a tile of TILE_PIXELS spectra in shared memory, and a warp's
 * product of small matrices. Their loops do no other float64 arithmetic, since that has to wait for
 * the tensor cores to drain. */

constexpr int WARPS = THREADS / 32;

constexpr bool ALWAYS_FINITE = sizeof (Sample) < sizeof (float) && !CALIBRATES;

/* A sample on its way. Integers stay so, since converting one would wait for it. */
typedef decltype (+Sample ()) Loaded;

/* Hides how @word was made. The compiler would make it again at each use, and every instruction
 * delays the tensor cores. */
template <typename Word>
INLINE Word
conceal (Word word)
{
  if constexpr (Word (0.5) == 0)
    asm("" : "+r"(word));
  return word;
}

/* In PTX, lest the compiler see that the word is short and take the slow conversion for those. */
INLINE float
to_float (int sample)
{
  float value;

  asm("cvt.rn.f32.s32 %0, %1;" : "=f"(value) : "r"(sample));
  return value;
}

INLINE float
to_float (float sample)
{
  return sample;
}

/* An infinite sample may have left a result infinite. */
INLINE float
nan_unless_finite (float value)
{
  return value + value * 0;
}

#ifdef TILE_PIXELS
/* A tile keeps the frame's order, with a pitch that spreads a warp's reads over the banks. */
constexpr int TILE_CELLS = PITCH * (INTERLEAVED ? TILE_PIXELS : TILE_BANDS);
#define CELL(pixel, band) (INTERLEAVED ? (pixel) *PITCH + (band) : (band) *PITCH + (pixel))

/* To fetch it, SHARERS threads take a pixel's bands in turn, for so many pixels at once. */
constexpr int AT_ONCE = THREADS / SHARERS;
#define OWN_PIXEL ((int) (INTERLEAVED ? threadIdx.x / SHARERS : threadIdx.x % AT_ONCE))
#define OWN_BAND ((int) (INTERLEAVED ? threadIdx.x % SHARERS : threadIdx.x / AT_ONCE))
#endif

#define SHARED_ADDRESS(pointer) "r"((unsigned) __cvta_generic_to_shared (pointer))

/* Adds a 16 x 4 matrix times a 4 x 8 one to a 16 x 8 one. Lane 4 g + t has rows g and g + 8 of the
 * first at column t, row t of the second at column g, and rows g and g + 8 of the sum at columns 2
 * t and 2 t + 1. */
INLINE void
multiply_add (double (&sum)[4], double2 left, double right)
{
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
      : "d"(left.x), "d"(left.y), "d"(right));
#elif __CUDA_ARCH__ >= 800
  UNROLL_FEW
  for (int i = 0; i < 4; i += 2)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sum[i]), "+d"(sum[i + 1])
        : "d"(i ? left.y : left.x), "d"(right));
#else
  UNROLL_NONE
  for (int k = 0; k < 4; k++) {
    UNROLL_FEW
    for (int i = 0; i < 4; i++)
      sum[i] += __shfl_sync (~0u, i < 2 ? left.x : left.y, k, 4) *
          __shfl_sync (~0u, right, (threadIdx.x % 4 * 2 + i % 2) * 4 + k);
  }
#endif
}

/* Two of those. */
INLINE void
multiply_add (double (&sum)[4], const double2 *left, double upper, double lower)
{
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
      : "d"(left[0].x), "d"(left[0].y), "d"(left[1].x), "d"(left[1].y), "d"(upper), "d"(lower));
#else
  multiply_add (sum, left[0], upper);
  multiply_add (sum, left[1], lower);
#endif
}
