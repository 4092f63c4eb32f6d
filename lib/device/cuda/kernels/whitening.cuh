/* Makes the transform's matrix from the moments, by Cholesky's elimination on squares of SIDE.
 *
 * The covariance C has the targets S as further columns, and the identity beside it. Once all its
 * rows are eliminated the identity has become the inverse of the factor, and the rows that stand
 * for the targets hold -S' / C. A launch eliminates one row of squares, and a block updates one
 * square. Each block factors the pivot for itself, so that none waits for another. */

INLINE void
begin (Work &work, const Inputs &in, int top, int left)
{
  if (blockIdx.x == 0 && threadIdx.x == 0)
    work.verdict = { in.count () };
  const auto fill = [&] (int end, auto find) {
    UNROLL_FEW
    for (int done = 0; done < SIDE; done += WARPS) {
      const int row = top + OWN_LANE, column = left + done + threadIdx.x / 32;
      const double value = find (row, column);

      work.upper[row][column] = row < IN_BANDS && column < end ? value : row == column;
    }
  };

  if (TARGETS && left >= DOWN)
    fill (DOWN + TARGETS, [&] (int row, int column) { return in.target (column - DOWN, row); });
  else
    fill (IN_BANDS, [&] (int row, int column) { return in.covariance (row, column); });
}

/* A thread has a column of a square, which moves up a row at each step, and the first warp has the
 * pivot's. A pivot that is not positive leaves NaN or infinity, which reaches the verdict. */
INLINE void
substitute (double (&column)[SIDE], double (&solved)[WARPS][SIDE][SIDE])
{
  const int warp = threadIdx.x / SIDE, lane = threadIdx.x % SIDE;
  __shared__ __align__ (16) double pivot[2][SIDE];

  UNROLL (2)
  for (int i = 0; i < SIDE; i++) {
    if (warp == 0)
      pivot[i % 2][(lane - i) & (SIDE - 1)] = column[0];
    __syncthreads ();

    const double scale = rsqrt (pivot[i % 2][0]), value = column[0] * scale;
    solved[warp][i][lane] = value;
    UNROLL_FEW
    for (int k = 1; k < SIDE; k++)
      column[k - 1] = column[k] - pivot[i % 2][k] * (value * scale);
  }
  __syncthreads ();
}

/* Eliminates the rows from @k, in the square where the rows from @i meet the columns from @j. */
INLINE void
eliminate (Work &work, int k, int i, int j)
{
  constexpr int SHARE = SIDE / WARPS;
  __shared__ __align__ (16) double solved[WARPS][SIDE][SIDE];
  const int warp = threadIdx.x / SIDE, lane = threadIdx.x % SIDE;
  const bool in_upper = j > k, from_lower = warp == 2 && !in_upper;
  const double *from = from_lower ? &work.lower[k][j]
                                  : &work.upper[k][warp == 0        ? k
                                            : warp == 1 && in_upper ? j
                                                                    : i];
  double *to = in_upper ? &work.upper[j + warp * SHARE][i] : &work.lower[i + warp * SHARE][j];
  const int pitch = in_upper ? ACROSS : DOWN;
  double column[SIDE], sums[SHARE];

  UNROLL_FEW
  for (int row = 0; row < SIDE; row++)
    column[row] =
        from_lower && j == k ? row == lane : from[row * (from_lower ? DOWN : ACROSS) + lane];
  UNROLL_FEW
  for (int row = 0; row < SHARE; row++)
    sums[row] = j == k ? 0 : to[row * pitch + lane];
  substitute (column, solved);

  if (i == k) {
    for (int row = warp; row < SIDE; row += WARPS)
      work.inverse[k + row][j + lane] = solved[2][row][lane];
    return;
  }
  UNROLL (4)
  for (int m = 0; m < SIDE; m++) {
    UNROLL_FEW
    for (int row = 0; row < SHARE; row++)
      sums[row] -= solved[1][m][warp * SHARE + row] * solved[2][m][lane];
  }
  UNROLL_FEW
  for (int row = 0; row < SHARE; row++)
    to[row * pitch + lane] = sums[row];
}

constexpr int TRIANGLE = GST_CUBE_PANELS (TARGETS) * GST_CUBE_PANEL; /* its first row */

/* A warp makes a row of the matrix, as statistics/model.c would. Without DISTANCE the triangle's
 * rows only count towards the verdict. */
INLINE void
finish_row (Work &work, const Inputs &in, double *matrix, int row)
{
  const int band = row - TRIANGLE;
  const int count = row < TARGETS ? IN_BANDS : band < 0 || band >= IN_BANDS ? 0 : band + 1;
  const double *weights = band < 0 ? work.lower[DOWN + row] : work.inverse[band];
  const double square = add_bands ([&] (int i) {
    const double product = weights[i] * (TARGETS && band < 0 ? -in.target (row, i) : weights[i]);

    return i < count ? product : 0;
  });
  double factor = 1;

  if (band < 0) {
    factor = square > 0 ? -1 / (DISTANCE ? sqrt (square) : square) : 0;
  } else if (count && OWN_LANE == 0) {
    atomicAdd (&work.verdict.trace, in.covariance (band, band));
    atomicAdd (&work.verdict.inverse_trace, square);
  }
  if (band < 0 || DISTANCE)
    write_row (matrix, row, in, weights, count, factor);
}

extern "C" __global__ void
__launch_bounds__ (THREADS, 4) gst_cube_pass (const GstCubeArguments arguments)
{
  Work &work = *(Work *) arguments.totals;
  const Inputs in = { (const double *) arguments.input, (const double *) arguments.planes };
  const int k = arguments.first_line * SIDE, i = k + blockIdx.x / (DOWN / SIDE) * SIDE;
  const int j = blockIdx.x % (DOWN / SIDE) * SIDE;

  if (arguments.origin == GST_CUBE_WHITENING_BEGIN && j <= i) {
    begin (work, in, j, i);
  } else if (arguments.origin == GST_CUBE_WHITENING_ELIMINATE && j <= i) {
    eliminate (work, k, i, j);
  } else if (arguments.origin == GST_CUBE_WHITENING_END && in.count () > IN_BANDS) {
    UNROLL_NONE
    for (int row = blockIdx.x * WARPS + threadIdx.x / 32; row < TRIANGLE + COLUMNS;
         row += gridDim.x * WARPS)
      finish_row (work, in, (double *) arguments.output, row);
  }
}
