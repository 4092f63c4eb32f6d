/* Replaces a bad sample by the mean of the nearest good ones of its band, within REACH pixels. The
 * mask has MASK_LINES lines and MASK_BANDS bands; with none of either, it is NaN that is bad. */
#define SIDE (2 * REACH + 1)

INLINE int
is_masked (const Place *at, int line, unsigned column, unsigned band)
{
  const size_t y =
      MASK_LINES > 1 ? (int) at->arguments.first_line + line - at->arguments.origin : 0;
  const unsigned short *mask = (const unsigned short *) at->arguments.planes;

  return MASK_BANDS && mask[(y * WIDTH + column) * MASK_BANDS + (MASK_BANDS > 1 ? band : 0)];
}

SELDOM float
repair (const Place *at, int line, int column, unsigned band)
{
  /* Each ring has the pixels at one squared distance. Unrolled, only those are looked at. */
  UNROLL_ALL
  for (int ring = 1; ring <= 2 * REACH * REACH; ring++) {
    float sum = 0;
    int count = 0;

    UNROLL_ALL
    for (int i = 0; i < SIDE * SIDE; i++) {
      const int down = i / SIDE - REACH, across = i % SIDE - REACH;
      if (down * down + across * across != ring)
        continue;

      /* Beyond the image it is the bad sample itself, so that no branch comes before the load. */
      const int inside = (unsigned) (column + across) < WIDTH && has_line (at, line + down);
      const int y = inside ? line + down : line, x = inside ? column + across : column;
      const float sample = get (y, x, band);
      const int good = !is_masked (at, y, x, band) & is_finite (sample);

      sum += good ? sample : 0;
      count += good;
    }
    if (count)
      return sum / count;
  }
  return NOT_A_NUMBER;
}

INLINE void
item (const Place *at, int line, unsigned index)
{
  const int y = at->arguments.origin + line;
  float samples[RUN];
  char *targets[RUN];
  unsigned bad = 0;

  if (is_spare (index))
    return;
  FOR_RUN (k) {
    LOCATE (index, k);
    samples[k] = get (y, column, band);
    targets[k] = find_output (at, line, column, band);
    bad |= (MASK_BANDS ? is_masked (at, y, column, band) : !is_finite (samples[k])) << k;
  }
  FOR_RUN (k)
    write_sample (targets[k], samples[k]);
  /* Items that run in step mend theirs together, wherever in their runs those are. */
  for (; bad; bad &= bad - 1) {
    LOCATE (index, lowest_bit (bad));
    put (line, column, band, repair (at, y, column, band));
  }
}
