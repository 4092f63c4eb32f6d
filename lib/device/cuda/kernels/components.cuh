/* Makes the transform's matrix of the leading components, by matrix products alone.
 *
 * To square a symmetric matrix squares the ratios of its eigenvalues, so after a few squarings only
 * the first eigenvector is left in it. That is taken out of the covariance, and the next is found
 * the same way. With NOISE, all this is in the basis that Whitening has made of the differences. */

/* Eigenvalues that differ by a few millionths part within so many. Others are left to the host. */
constexpr int MOST_SQUARINGS = 24;
/* The share that other eigenvectors may have in a matrix whose square is taken as pure. */
constexpr double IMPURITY = 1e-8;

/* It is zero past the bands. */
struct Matrix {
  double cells[DOWN][DOWN], diagonal[DOWN];

  void set (int row, int column, double value)
  {
    cells[row][column] = value;
    if (row == column)
      diagonal[row] = value;
  }
};

struct Search : Work {
  Matrix rest; /* the covariance, less the components so far */
  Matrix powers[2];
  Matrix basis; /* its columns whiten the noise */
  Matrix vectors; /* a row each, with their eigenvalues as the diagonal */
};
static_assert (sizeof (Search) <= GST_CUBE_WORK_SIZE (IN_BANDS, 0, 1));

#define EACH_OF_WARP(i, count) \
  UNROLL_NONE for (int i = blockIdx.x * WARPS + threadIdx.x / 32; i < (count); \
                   i += gridDim.x * WARPS)

/* All blocks wait for each other. Between them they add 2^31 to the count. */
INLINE void
meet ()
{
  static __device__ unsigned arrivals;

  __syncthreads ();
  if (threadIdx.x == 0) {
    const unsigned share = blockIdx.x ? 1 : 0x80000001 - gridDim.x;
    unsigned before, now;

#if __CUDA_ARCH__ >= 700
    asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(&arrivals), "r"(share)
                 : "memory");
    do
      asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(&arrivals) : "memory");
    while ((int) (before ^ now) >= 0);
#else
    __threadfence ();
    before = atomicAdd (&arrivals, share);
    do
      now = *(volatile unsigned *) &arrivals;
    while ((int) (before ^ now) >= 0);
    __threadfence ();
#endif
  }
  __syncthreads ();
}

template <typename Function>
INLINE void
fill (Matrix &matrix, Function find)
{
  UNROLL_NONE
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < DOWN * DOWN; i += gridDim.x * THREADS)
    matrix.set (
        i / DOWN, i % DOWN, max (i / DOWN, i % DOWN) < IN_BANDS ? find (i / DOWN, i % DOWN) : 0);
}

/* Makes @left' @right, times @factor. A warp has a quarter of a square, and a part of the depth. */
INLINE void
multiply (Matrix &product, const Matrix &left, const Matrix &right, double factor)
{
  constexpr int PARTS = WARPS / 4, DEPTH = DOWN / PARTS;
  __shared__ double parts[PARTS][SIDE][SIDE + 1];
  const int warp = threadIdx.x / 32, g = OWN_LANE / 4, t = OWN_LANE % 4;
  const int row = warp % 2 * 16 + 2 * g, column = warp / 2 % 2 * 16, part = warp / 4;

  UNROLL_NONE
  for (int square = blockIdx.x; square < DOWN * DOWN / (SIDE * SIDE); square += gridDim.x) {
    const int top = square / (DOWN / SIDE) * SIDE, side = square % (DOWN / SIDE) * SIDE;
    double sums[2][4] = {};

    UNROLL (18)
    for (int k = 0; k < DEPTH; k += 4) {
      const double2 a = *(const double2 *) &left.cells[part * DEPTH + t + k][top + row];
      const double2 b =
          *(const double2 *) &right.cells[part * DEPTH + t + k][side + column + 2 * g];

      multiply_add (sums[0], a, b.x);
      multiply_add (sums[1], a, b.y);
    }
    __syncthreads ();
    UNROLL_FEW
    for (int i = 0; i < 8; i++)
      parts[part][row + i / 4][column + 4 * t + i % 4] = sums[i % 2][i / 2];
    __syncthreads ();
    UNROLL_FEW
    for (int done = 0; done < SIDE; done += WARPS) {
      double sum = 0;

      UNROLL_FEW
      for (int i = 0; i < PARTS; i++)
        sum += parts[i][done + warp][OWN_LANE];
      product.set (top + done + warp, side + OWN_LANE, factor * sum);
    }
  }
  meet ();
}

/* It is the work of a warp, and gives all its lanes the same. */
INLINE int
find_largest (const double *values)
{
  int best = 0;
  double size = 0;

  const auto consider = [&] (int band, double other) {
    if (other > size || (other == size && band < best))
      best = band, size = other;
  };
  EACH_OF_LANE (band) consider (band, fabs (values[band]));
  UNROLL_FEW
  for (int distance = 16; distance; distance /= 2)
    consider (__shfl_xor_sync (~0u, best, distance), __shfl_xor_sync (~0u, size, distance));
  return best;
}

/* Returns the product of the first eigenvector with itself, or nothing. Each power is divided by
 * its trace before it is squared, so the next trace tells how pure it was. */
INLINE const Matrix *
purify (Search &search)
{
  const Matrix *power = &search.rest;

  UNROLL_NONE
  for (int i = 0; i < MOST_SQUARINGS; i++) {
    const double trace = add_bands ([&] (int band) { return power->diagonal[band]; });

    if (!(trace > 0))
      break;
    /* Rounding may have left the covariance itself with eigenvalues below zero. */
    if (i > 1 && trace > 1 - IMPURITY)
      return power;
    multiply (search.powers[i % 2], *power, *power, 1 / (trace * trace));
    power = &search.powers[i % 2];
  }
  return nullptr;
}

/* A trace of an earlier component could outweigh a faint one, so that is taken away. */
INLINE void
keep_vector (Search &search, int index, const Matrix &pure)
{
  const int largest = find_largest (pure.diagonal);
  const double *row = pure.cells[largest], *covariances = search.rest.cells[largest];
  const double value =
      add_bands ([&] (int band) { return covariances[band] * row[band]; }) / row[largest];
  const double scale = rsqrt (add_bands ([&] (int band) { return row[band] * row[band]; }));
  double *vector = search.vectors.cells[index];

  EACH_OF_LANE (band) vector[band] = row[band] * scale;
  UNROLL_NONE
  for (int i = 0; i < index; i++) {
    const double *earlier = search.vectors.cells[i];
    const double share = add_bands ([&] (int band) { return earlier[band] * vector[band]; });

    EACH_OF_LANE (band) vector[band] -= share * earlier[band];
  }
  if (OWN_LANE == 0)
    search.vectors.diagonal[index] = value;
}

INLINE bool
find_vectors (Search &search)
{
  UNROLL_NONE
  for (int index = 0; index < SCORES; index++) {
    const Matrix *pure = purify (search);
    const double *vector = search.vectors.cells[index];

    if (!pure)
      return false;
    if (blockIdx.x == 0 && threadIdx.x < 32)
      keep_vector (search, index, *pure);
    meet ();
    if (index == SCORES - 1)
      break;
    fill (search.rest, [&] (int row, int column) {
      return search.rest.cells[row][column] -
          search.vectors.diagonal[index] * (vector[row] * vector[column]);
    });
    meet ();
  }
  return true;
}

/* Each component's largest loading is positive. */
INLINE void
write_matrix (Search &search, const Inputs &in, double *matrix)
{
  Matrix &loadings = NOISE ? search.rest : search.vectors;

  if (NOISE) {
    EACH_OF_WARP (i, SCORES * IN_BANDS)
    {
      const double *vector = search.vectors.cells[i / IN_BANDS],
                   *row = search.basis.cells[i % IN_BANDS];
      const double loading = add_bands ([&] (int band) { return row[band] * vector[band]; });

      if (OWN_LANE == 0)
        loadings.cells[i / IN_BANDS][i % IN_BANDS] = loading;
    }
    meet ();
  }
  EACH_OF_WARP (row, PANELS * GST_CUBE_PANEL)
  {
    const double *weights = loadings.cells[min (row, SCORES - 1)];

    write_row (matrix, row, in, weights, row < SCORES ? IN_BANDS : 0,
        copysign (1.0, weights[find_largest (weights)]));
  }
}

extern "C" __global__ void
__launch_bounds__ (THREADS, 1) gst_cube_pass (const GstCubeArguments arguments)
{
  Search &search = *(Search *) arguments.totals;
  const Inputs in = { (const double *) arguments.input };

  if (NOISE && search.verdict.count <= IN_BANDS)
    return;
  fill (search.rest, [&] (int row, int column) { return in.covariance (row, column); });
  /* A difference holds the noise of two pixels. */
  if (NOISE)
    fill (search.basis, [&] (int row, int column) {
      return row <= column ? sqrt (2.0) * search.inverse[column][row] : 0;
    });
  meet ();
  if (NOISE) {
    multiply (search.powers[0], search.rest, search.basis, 1);
    multiply (search.rest, search.basis, search.powers[0], 1);
  }

  const bool found = find_vectors (search);
  const double *values = search.vectors.diagonal;
  if (found)
    write_matrix (search, in, (double *) arguments.output);
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    if (!NOISE)
      search.verdict = { in.count () };
    search.verdict.spread =
        found && values[SCORES - 1] > 0 ? values[0] / values[SCORES - 1] : INFINITE;
  }
}
