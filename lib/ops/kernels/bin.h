/* The mean of the finite samples in a block of ACROSS by DOWN pixels. */

/* A float holds the sum of so few short integers exactly. */
#if IN_ALWAYS_FINITE && ACROSS * DOWN <= 256
typedef float Sum;
#else
typedef double Sum;
#endif

INLINE void
item (const Place *at, int line, unsigned index)
{
  const int top = at->arguments.origin + line * DOWN;
  Sum sums[RUN] = { 0 };
  unsigned counts[RUN] = { 0 };

  if (is_spare (index))
    return;
#if DOWN <= 4
  UNROLL_ALL
#endif
  for (int down = 0; down < DOWN; down++) {
    /* Past an edge it is the block's first sample again, so that no branch comes before a load. */
    const int present = has_line (at, top + down), y = present ? top + down : top;

    if (DOWN > 4 && !present)
      break;
    FOR_RUN (k) {
      LOCATE (index, k);
#if ACROSS <= 4
      UNROLL_ALL
#endif
      for (unsigned i = 0; i < ACROSS; i++) {
        const int inside = WIDTH % ACROSS == 0 || column * ACROSS + i < WIDTH;
        const float sample = get (y, column * ACROSS + (inside ? i : 0), band);
        const int counted = present & inside & is_finite (sample);

        sums[k] += counted ? sample : 0;
        counts[k] += counted;
      }
    }
  }
  FOR_RUN (k) {
    LOCATE (index, k);
    const float sum = (float) sums[k];

    /* Dividing by a constant is often a multiplication. */
    put (line, column, band,
        counts[k] == ACROSS * DOWN ? sum / (ACROSS * DOWN)
            : counts[k]            ? sum / counts[k]
                                   : NOT_A_NUMBER);
  }
}
