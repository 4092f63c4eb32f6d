/* Long spectra over their hulls, for PIXELS neighbours at a time. The tables are the places of the
 * POINTS good bands, and then each band's rank among those. */
#define PLANAR (IN_COLUMN_STRIDE == 1)
#define RANK(band) (IN_ORDER ? (band) : (unsigned) WORD (POINTS + (band)).index)
#define IS_GOOD(rank) (IN_ORDER || (rank) < POINTS)

#if TEAM == 1
INLINE void
item (const Place *at, int line, unsigned index)
{
  for (unsigned x = index * PIXELS; x < (index + 1) * PIXELS && x < WIDTH; x++) {
    float in[POINTS + 1], out[POINTS + 1];
    Point points[POINTS];

    for (unsigned band = 0; band < IN_BANDS; band++) {
      in[RANK (band)] = get (line, x, band);
      out[RANK (band)] = __builtin_nanf ("");
    }
    divide_by_hull (in, out, &WORD (0).number, POINTS, points);
    for (unsigned band = 0; band < IN_BANDS; band++)
      put (line, x, band, out[RANK (band)]);
  }
}
#else
/* To move samples, so many threads take a pixel's bands in turn, for so many pixels at once. */
constexpr unsigned ALONG = PLANAR ? SHARERS : ABREAST, ACROSS = TEAM / ALONG;

/* Each warp's spectra are a word apart from the last one's, which spreads a band over the banks. */
INLINE unsigned
find_spectrum (unsigned pixel)
{
  return pixel * (SHARERS * SHARE) + pixel / (ABREAST / SHARERS);
}

/* Calls @move for each of the tile's samples, with its cell, and its offset in the input or output.
 * The last pixel and band stand in for those beyond, so that no branch comes before a load. */
template <typename Move>
INLINE void
move_samples (const Place *at, int line, unsigned index, Move move)
{
  const unsigned first = PLANAR ? MEMBER / ACROSS : MEMBER % ALONG;
  const size_t stride = IN_BAND_STRIDE (at->arguments.lines);

  UNROLL_FEW
  for (unsigned i = 0; i < PIXELS / ACROSS; i++) {
    const unsigned pixel = PLANAR ? MEMBER % ACROSS : MEMBER / ALONG * (PIXELS / ACROSS) + i;
    const size_t start =
        line * IN_LINE_STRIDE + min (index * PIXELS + pixel, WIDTH - 1) * IN_COLUMN_STRIDE;

    UNROLL (64)
    for (unsigned step = 0; step < IN_BANDS; step += ALONG) {
      const bool whole = step + ALONG <= IN_BANDS;
      const unsigned band = whole ? first + step : min (first + step, IN_BANDS - 1);
      const unsigned rank = RANK (band);

      move (find_spectrum (pixel) + rank, IS_GOOD (rank),
          whole ? start + first * stride + step * stride : start + band * stride);
    }
  }
}

INLINE void
item (const Place *at, int line, unsigned index)
{
  SHARED float places[SHARERS * SHARE], tile[TEAM * SHARE + TEAM / ABREAST];

  UNROLL_FEW
  for (unsigned i = 0; i < SHARERS * SHARE; i += TEAM) {
    if (i + MEMBER < SHARERS * SHARE)
      places[i + MEMBER] = WORD (min (i + MEMBER, POINTS - 1)).number;
  }
  move_samples (at, line, index, [&] (unsigned cell, bool good, size_t offset) {
    const float sample = read_sample ((const char *) at->arguments.input + offset * IN_SIZE);
    if (good)
      tile[cell] = sample;
  });
  meet ();
  divide_by_hull (places, tile + find_spectrum (MEMBER / SHARERS));
  if (PLANAR)
    meet ();
  else
    __syncwarp ();
  move_samples (at, line, index, [&] (unsigned cell, bool good, size_t offset) {
    ((float *) at->arguments.output)[offset] = good ? tile[cell] : NOT_A_NUMBER;
  });
}
#endif
