/* A routine for the steps before and after a detector's linear algebra. The input is the moments,
 * the planes are the targets, and the totals are the work. With no output it fills the work; with
 * one, it writes the matrix there. Lines are the bands, then the targets, each in whole panels. */

#define N ((size_t) IN_BANDS)
#define FOR_OWN(i, count) for (size_t i = index; i < (count); i += ITEMS)

INLINE double
get_covariance (const double *moments, size_t row, size_t column)
{
  return get_scatter (moments, N, row, column) / (moments[GST_CUBE_MOMENTS_COUNT] - 1);
}

INLINE void
fill_band (const double *moments, double *work, size_t band, unsigned index)
{
  const GstCubeVerdict verdict = { moments[GST_CUBE_MOMENTS_COUNT], 0, 0, 1 };

  FOR_OWN (i, N) {
    work[GST_CUBE_WORK_COVARIANCE + band * N + i] =
        i < band ? 0 : get_covariance (moments, i, band);
    work[GST_CUBE_WORK_COLUMN (N, band) + i] = i == band;
  }
  if (index == 0)
    work[GST_CUBE_WORK_MEAN (N) + band] = -get_mean (moments, N, band);
  if (index == 0 && band == 0)
    *(GstCubeVerdict *) work = verdict;
}

/* Makes a row of the matrix from @count @weights, which are @stride apart. */
INLINE void
write_row (double *matrix, size_t row, const double *weights, size_t stride, size_t count,
    double factor, double offset, unsigned index)
{
  FOR_OWN (i, COLUMNS)
    matrix[GST_CUBE_CELL (N, row, i)] = i < count ? factor * weights[i * stride] : 0;
  if (index == 0)
    matrix[GST_CUBE_CELL (N, row, COLUMNS)] = factor * offset;
}

INLINE void
write_band (const double *moments, double *work, double *matrix, size_t band, unsigned index)
{
  const size_t count = band < N ? band + 1 : 0;
  double squares = 0;

  if (DISTANCE)
    write_row (matrix, SCORE_PANELS * GST_CUBE_PANEL + band,
        work + GST_CUBE_WORK_IDENTITY (N) + band, N, count, 1,
        count ? work[GST_CUBE_WORK_MEAN (N) + band] : 0, index);
  if (!count)
    return;

  const double *column = work + GST_CUBE_WORK_COLUMN (N, band);
  FOR_OWN (i, N)
    squares += column[i] * column[i];
  squares = add_abreast (squares);
  if (index % ABREAST == 0)
    add_total (&((GstCubeVerdict *) work)->inverse_trace, squares);
  if (index == 0)
    add_total (&((GstCubeVerdict *) work)->trace, get_covariance (moments, band, band));
}

INLINE void
write_target (const double *work, double *matrix, size_t target, unsigned index)
{
  const size_t count = target < SCORES ? N : 0;
  const double *whitened = work + GST_CUBE_WORK_TARGET (N, target);
  double distance = 0, offset = 0;

  for (size_t i = 0; i < count; i++) {
    distance += whitened[i] * whitened[i];
    offset += whitened[i] * work[GST_CUBE_WORK_MEAN (N) + i];
  }

  const double length = DISTANCE ? sqrt (distance) : distance;
  write_row (matrix, target, work + GST_CUBE_WORK_WEIGHTS (N, SCORES) + target * N, 1, count,
      length > 0 ? 1 / length : 0, offset, index);
}

INLINE void
item (const Place *at, int line, unsigned index)
{
  const double *moments = (const double *) at->arguments.input;
  const double *targets = (const double *) at->arguments.planes;
  double *work = (double *) at->arguments.totals, *matrix = (double *) at->arguments.output;
  const int target = line - COLUMNS;

  if (matrix && target < 0) {
    write_band (moments, work, matrix, line, index);
  } else if (matrix) {
    write_target (work, matrix, target, index);
  } else if (line < IN_BANDS) {
    fill_band (moments, work, line, index);
  } else if (target >= 0 && target < SCORES) {
    FOR_OWN (i, N)
      work[GST_CUBE_WORK_TARGET (N, target) + i] =
          targets[target * N + i] - get_mean (moments, N, i);
  }
}
