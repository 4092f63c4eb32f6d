/* Least squares with no negative abundance, for so few spectra that every subset can be tried. That
 * takes no branch and no array in memory. The library includes this too, with REAL as double.
 *
 * A subset is a mask of bits. If only its spectra are mixed, each one's abundance is linear in the
 * pixel: the data are the weights and then a constant, as [subset][spectrum][dimensions + 1]. The
 * right subset has no negative abundance, and would give a positive one to no spectrum that joined
 * it. So that rounding cannot leave none, the one with the widest margin is taken. */
#ifndef REAL
#define REAL float
#define FEW_SPECTRA OUT_BANDS
#endif

static inline void
try_subsets (const REAL *in, int dimensions, REAL *out, int count, const REAL *data)
{
  /* Abundances that sum to 1 leave the space one dimension short, and cannot all be 0. */
  const int first = dimensions < count;
  REAL margins[1 << FEW_SPECTRA], best[FEW_SPECTRA] = { 0 }, widest = (REAL) -INFINITY;
  REAL spoilt = 0, total = 0;

  GST_CUBE_UNROLL (64)
  for (int subset = 0; subset < 1 << count; subset++)
    margins[subset] = (REAL) INFINITY;

  GST_CUBE_UNROLL (64)
  for (int subset = (1 << count) - 1; subset >= first; subset--) {
    REAL amounts[FEW_SPECTRA] = { 0 };

    GST_CUBE_UNROLL (8)
    for (int i = 0; i < count; i++) {
      const REAL *weights = data + (long) (subset * count + i) * (dimensions + 1);
      const int without = subset & ~(1 << i);

      if (without == subset)
        continue;
      amounts[i] = weights[dimensions];
      GST_CUBE_UNROLL (8)
      for (int d = 0; d < dimensions; d++)
        amounts[i] += weights[d] * in[d];
      margins[subset] = amounts[i] < margins[subset] ? amounts[i] : margins[subset];
      margins[without] = -amounts[i] < margins[without] ? -amounts[i] : margins[without];
    }
    GST_CUBE_UNROLL (8)
    for (int i = 0; i < count; i++)
      best[i] = margins[subset] > widest ? amounts[i] : best[i];
    widest = margins[subset] > widest ? margins[subset] : widest;
  }

  for (int d = 0; d < dimensions; d++)
    spoilt += in[d] * 0;
  for (int i = 0; i < count; i++)
    total += best[i] = best[i] > 0 ? best[i] : 0;

  /* Spectra that are nearly alike have large weights, whose rounding would show in the sum. */
  const REAL gain = (first ? 1 / total : 1) + spoilt;
  for (int i = 0; i < count; i++)
    out[i] = best[i] * gain;
}

#ifdef BANDS
static void
unmix (const float *in, float *out)
{
  try_subsets (in, BANDS, out, OUT_BANDS, DATA);
}
#endif
