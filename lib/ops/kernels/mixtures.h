/* The abundances of PIXELS neighbours, whose bands are their coordinates. The tables are the data
 * of nonnegative.h, and then R.
 *
 * A team leaves the pixels that it cannot do marked as LEFT_OVER, for a second launch. */
#define DATA ((const double *) &WORD (0))
#define LEFT_OVER (-1.f)

#if TEAM == 1
INLINE void
item (const Place *at, int line, unsigned index)
{
  for (unsigned x = index * PIXELS; x < (index + 1) * PIXELS && x < WIDTH; x++) {
    float in[IN_BANDS], out[OUT_BANDS];

    if (SECOND && *(const float *) find_output (at, line, x, 0) != LEFT_OVER)
      continue;
    for (unsigned d = 0; d < IN_BANDS; d++)
      in[d] = get (line, x, d);
    for (unsigned i = 0; i < OUT_BANDS; i++)
      out[i] = NOT_A_NUMBER;
    find_abundances (in, IN_BANDS, out, OUT_BANDS, DATA);
    for (unsigned i = 0; i < OUT_BANDS; i++)
      put (line, x, i, out[i]);
  }
}
#else
INLINE void
item (const Place *at, int line, unsigned index)
{
  SHARED Scratch scratches[PIXELS];
  SHARED float samples[PIXELS][OUT_BANDS | 1];
  const unsigned own = MEMBER / ABREAST;
  const unsigned moved = IN_COLUMN_STRIDE == 1 ? MEMBER % PIXELS : own;
  const unsigned first = IN_COLUMN_STRIDE == 1 ? MEMBER / PIXELS : LANE_ID;
  const unsigned x = min (index * PIXELS + moved, WIDTH - 1);

  for (unsigned d = first; d < IN_BANDS; d += ABREAST)
    samples[moved][d] = get (line, x, d);
  meet ();
  if (!find_few_abundances (scratches[own], samples[own], DATA))
    samples[own][0] = LEFT_OVER;
  meet ();
  for (unsigned i = first; i < OUT_BANDS; i += ABREAST)
    put (line, x, i, samples[moved][i]);
}
#endif
