/* A routine that starts the totals afresh. Their origin is the mean of a few pixels, which is near
 * enough to that of all for the sums to lose no digits. */

#define TRIED 16

INLINE void
item (const Place *at, int line, unsigned index)
{
  const size_t pixels = (size_t) at->arguments.input_lines * WIDTH;
  double *totals = (double *) at->arguments.totals, sum = 0;
  int count = 0;

  totals[index] = 0;
  if (index >= IN_BANDS)
    return;
  UNROLL_ALL
  for (int i = 0; i < TRIED; i++) {
    const size_t pixel = (pixels - 1) * i / (TRIED - 1);
    const float sample =
        calibrate (&at->arguments, get ((int) (pixel / WIDTH), pixel % WIDTH, index),
            get_levels (&at->arguments, 1, pixel % WIDTH, index));

    sum += sample * 0 == 0 ? sample : 0;
    count += sample * 0 == 0;
  }
  ((float *) (totals + ITEMS))[index] = count && !DIFFERENCES ? sum / count : 0;
}
