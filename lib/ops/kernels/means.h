/* Ends totals.h: the sums of its first copy become the means of all COPIES, as does the output. */
INLINE void
item (const Place *at, int line, unsigned index)
{
  double *pair = (double *) at->arguments.totals + 2 * (size_t) index, sum = 0, count = 0;

  UNROLL_ALL
  for (size_t copy = 0; copy < COPIES; copy++) {
    sum += pair[2 * copy * ITEMS];
    count += pair[2 * copy * ITEMS + 1];
  }
  pair[0] = sum / count;
  pair[1] = count;
  put (line, index / IN_BANDS, index % IN_BANDS, (float) pair[0]);
}
