/* What the matrix products share: a tile of TILE_PIXELS spectra in shared memory, and a warp's
 * product of small matrices. Their loops do no other float64 arithmetic, since that has to wait for
 * the tensor cores to drain. */

constexpr int WARPS = THREADS / 32;

/* A tile keeps the frame's order, with a pitch that spreads a warp's reads over the banks. */
constexpr int TILE_CELLS = PITCH * (INTERLEAVED ? TILE_PIXELS : TILE_BANDS);
#define CELL(pixel, band) (INTERLEAVED ? (pixel) *PITCH + (band) : (band) *PITCH + (pixel))

/* To fetch it, SHARERS threads take a pixel's bands in turn, for so many pixels at once. */
constexpr int AT_ONCE = THREADS / SHARERS;
#define OWN_PIXEL ((int) (INTERLEAVED ? threadIdx.x / SHARERS : threadIdx.x % AT_ONCE))
#define OWN_BAND ((int) (INTERLEAVED ? threadIdx.x % SHARERS : threadIdx.x / AT_ONCE))

#define SHARED_ADDRESS(pointer) "r"((unsigned) __cvta_generic_to_shared (pointer))

/* Adds a 16 x 8 matrix times an 8 x 8 one to a 16 x 8 one. Lane 4 g + t has rows g and g + 8 of the
 * first at columns t and t + 4, those rows of the second at column g, and rows g and g + 8 of the
 * sum at columns 2 t and 2 t + 1. */
INLINE void
multiply_add (double (&sum)[4], const double2 *left, double upper, double lower)
{
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
      : "d"(left[0].x), "d"(left[0].y), "d"(left[1].x), "d"(left[1].y), "d"(upper), "d"(lower));
#elif __CUDA_ARCH__ >= 800
  UNROLL_ALL
  for (int i = 0; i < 4; i++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sum[i % 2 * 2]), "+d"(sum[i % 2 * 2 + 1])
        : "d"(i % 2 ? left[i / 2].y : left[i / 2].x), "d"(i / 2 ? lower : upper));
#else
  UNROLL_NONE
  for (int k = 0; k < 8; k++) {
    const double2 column = k < 4 ? left[0] : left[1];

    UNROLL_ALL
    for (int i = 0; i < 4; i++)
      sum[i] += __shfl_sync (~0u, i < 2 ? column.x : column.y, k % 4, 4) *
          __shfl_sync (~0u, k < 4 ? upper : lower, (threadIdx.x % 4 * 2 + i % 2) * 4 + k % 4);
  }
#endif
}
