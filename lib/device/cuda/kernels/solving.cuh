/* What the kernels that make the transform's matrix share. */

constexpr int SIDE = GST_CUBE_SQUARE, DOWN = GST_CUBE_SQUARES (IN_BANDS) * SIDE;
constexpr int ACROSS = DOWN + GST_CUBE_SQUARES (TARGETS) * SIDE;

struct alignas (16) Work {
  GstCubeVerdict verdict;
  double upper[DOWN][ACROSS]; /* what is left of the covariance and the targets */
  double lower[ACROSS][DOWN]; /* what the identity has become so far */
  double inverse[DOWN][DOWN]; /* its finished rows */
};

struct Inputs {
  const double *moments, *targets;
  double by_count = 1 / count (), by_freedom = 1 / (count () - 1);

  double count () const
  {
    return moments[GST_CUBE_MOMENTS_COUNT];
  }

  double shift (int band) const
  {
    return moments[GST_CUBE_MOMENTS_SUMS + band] * by_count;
  }

  double mean (int band) const
  {
    return ((const float *) (moments + GST_CUBE_MOMENTS_ORIGIN (IN_BANDS)))[band] + shift (band);
  }

  double covariance (int row, int column) const
  {
    return (moments[GST_CUBE_MOMENTS_PRODUCTS (IN_BANDS) + column * IN_BANDS + row] -
               shift (column) * moments[GST_CUBE_MOMENTS_SUMS + row]) *
        by_freedom;
  }

  double target (int index, int band) const
  {
    return targets[(size_t) index * IN_BANDS + band] - mean (band);
  }
};

INLINE double
add_lanes (double value)
{
  UNROLL_FEW
  for (int distance = 16; distance; distance /= 2)
    value += __shfl_xor_sync (~0u, value, distance);
  return value;
}

/* A warp makes @row give @factor times the product of the centred pixel and @count @weights. */
INLINE void
write_row (
    double *matrix, int row, const Inputs &in, const double *weights, int count, double factor)
{
  double *cells = matrix + (size_t) row / GST_CUBE_PANEL * GST_CUBE_PANEL_SIZE (IN_BANDS) +
      row % GST_CUBE_PANEL;
  double offset = 0;

  UNROLL (4)
  for (int i = threadIdx.x % 32; i < COLUMNS; i += 32) {
    const double weight = i < count ? factor * weights[i] : 0;

    offset -= weight * in.mean (min (i, IN_BANDS - 1));
    cells[i * GST_CUBE_PANEL] = weight;
  }
  offset = add_lanes (offset);
  if (threadIdx.x % 32 == 0)
    cells[COLUMNS * GST_CUBE_PANEL] = offset;
}
