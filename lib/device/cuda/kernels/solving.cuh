/* What the kernels that make the transform's matrix share. */

constexpr int SIDE = GST_CUBE_SQUARE, DOWN = GST_CUBE_SQUARES (IN_BANDS) * SIDE;
constexpr int ACROSS = DOWN + GST_CUBE_SQUARES (TARGETS) * SIDE;

struct alignas (16) Work {
  GstCubeVerdict verdict;
  double upper[DOWN][ACROSS]; /* what is left of the covariance and the targets */
  double lower[ACROSS][DOWN]; /* what the identity has become so far */
  double inverse[DOWN][DOWN]; /* its finished rows */
};

/* Past the bands or the targets, they repeat the last. */
struct Inputs {
  const double *moments, *targets;
  double by_count = 1 / count (), by_freedom = 1 / (count () - 1);

  static int limit (int band)
  {
    return min (band, IN_BANDS - 1);
  }

  double count () const
  {
    return __ldg (moments + GST_CUBE_MOMENTS_COUNT);
  }

  double sum (int band) const
  {
    return __ldg (moments + GST_CUBE_MOMENTS_SUMS + limit (band));
  }

  double mean (int band) const
  {
    return __ldg ((const float *) (moments + GST_CUBE_MOMENTS_ORIGIN (IN_BANDS)) + limit (band)) +
        sum (band) * by_count;
  }

  double covariance (int a, int b) const
  {
    const int row = limit (max (a, b)), column = limit (min (a, b));

    return (__ldg (moments + GST_CUBE_MOMENTS_PRODUCTS (IN_BANDS) + row * IN_BANDS + column) -
               sum (row) * by_count * sum (column)) *
        by_freedom;
  }

  double target (int index, int band) const
  {
    return __ldg (targets + (size_t) min (index, TARGETS - 1) * IN_BANDS + limit (band)) -
        mean (band);
  }
};

/* A warp goes through the bands and their padding. Being of a fixed length, with no branch, it has
 * many loads on their way at once. */
#define OWN_LANE ((int) threadIdx.x % 32)
#define EACH_OF_LANE(band) \
  UNROLL (10) for (int turn = 0, band = OWN_LANE; turn < DOWN / 32; turn++, band += 32)

/* All lanes get the sum. */
template <typename Function>
INLINE double
add_bands (Function find)
{
  double sum = 0;

  EACH_OF_LANE (band) sum += find (band);
  UNROLL_FEW
  for (int distance = 16; distance; distance /= 2)
    sum += __shfl_xor_sync (~0u, sum, distance);
  return sum;
}

/* A warp makes @row give @factor times the product of the centred pixel and @count @weights. */
INLINE void
write_row (
    double *matrix, int row, const Inputs &in, const double *weights, int count, double factor)
{
  double *cells = matrix + (size_t) row / GST_CUBE_PANEL * GST_CUBE_PANEL_SIZE (IN_BANDS) +
      row % GST_CUBE_PANEL;
  const auto get = [&] (int band) {
    const double weight = factor * weights[band];

    return band < count ? weight : 0;
  };
  const double offset = add_bands ([&] (int band) { return -get (band) * in.mean (band); });

  EACH_OF_LANE (band)
  {
    const double weight = get (band);

    if (band < COLUMNS)
      cells[band * GST_CUBE_PANEL] = weight;
  }
  if (OWN_LANE == 0)
    cells[COLUMNS * GST_CUBE_PANEL] = offset;
}
