/* Turns the spectra of a vector of BIP pixels into a V for each band, and back. They are transposed
 * as squares of 32-bit words, each of which holds one sample or several. */

#define SQUARE_BANDS(type) (sizeof (M) / sizeof (type))

/* The first band of the last square, and the samples that all squares span. */
#define LAST_SQUARE(type, bands) (((bands) -1) / SQUARE_BANDS (type) * SQUARE_BANDS (type))
#define SQUARES_SPAN(type, bands) \
  ((LANES - 1) * (bands) + LAST_SQUARE (type, bands) + SQUARE_BANDS (type))

/* Swaps the blocks off the diagonal, in each square of 2 by 2 blocks of @size. */
#define UPPER_LANE(size, lane) (lane & size ? lane - size + LANES : lane)
#define LOWER_LANE(size, lane) (lane & size ? lane + LANES : lane + size)
#define SWAP_BLOCKS(rows, size) \
  UNROLL_ALL for (int i = 0; i < LANES / 2; i++) \
  { \
    M *upper = rows + i / size * 2 * size + i % size; \
    const M a = upper[0], b = upper[size]; \
    upper[0] = __builtin_shufflevector (a, b, LIST_LANES (UPPER_LANE, size)); \
    upper[size] = __builtin_shufflevector (a, b, LIST_LANES (LOWER_LANE, size)); \
  }

INLINE void
transpose (M rows[LANES])
{
#if LANES > 8
  SWAP_BLOCKS (rows, 8)
#endif
#if LANES > 4
  SWAP_BLOCKS (rows, 4)
#endif
  SWAP_BLOCKS (rows, 2)
  SWAP_BLOCKS (rows, 1)
}

INLINE V
unpack (M word, int index)
{
  const int bits = 8 * sizeof (In);

  if (bits >= 32)
    return (V) word;
  if ((In) -1 < 0)
    return __builtin_convertvector((M) ((U) word << (32 - bits - index * bits)) >> (32 - bits), V);
  return __builtin_convertvector((M) ((U) word >> index * bits & ~0u >> (32 - bits)), V);
}

INLINE M
pack (V value, int index)
{
  const int bits = 8 * sizeof (Out);

  if (bits >= 32)
    return (M) value;
  return (M) (((U) __builtin_convertvector(value, M) & ~0u >> (32 - bits)) << index * bits);
}

INLINE void
read_square (V *tile, const In *spectra, int bands)
{
  M rows[LANES];

  UNROLL_ALL
  for (int lane = 0; lane < LANES; lane++)
    rows[lane] = read_words (spectra + lane * IN_BANDS);
  transpose (rows);
  UNROLL_ALL
  for (int band = 0; band < bands; band++)
    tile[band] = unpack (rows[band * sizeof (In) / 4], band * sizeof (In) % 4 / sizeof (In));
}

/* Nothing is read from @end on. */
INLINE void
read_spectra (V *tile, const In *spectra, const In *end)
{
  const int last = LAST_SQUARE (In, IN_BANDS);
  In padded[SQUARES_SPAN (In, IN_BANDS)];

  if (end - spectra < SQUARES_SPAN (In, IN_BANDS)) {
    __builtin_memset (padded, 0, sizeof padded);
    spectra = __builtin_memcpy (padded, spectra, (end - spectra) * sizeof (In));
  }
  for (int band = 0; band < last; band += SQUARE_BANDS (In))
    read_square (tile + band, spectra + band, SQUARE_BANDS (In));
  read_square (tile + last, spectra + last, IN_BANDS - last);
}

INLINE void
write_square (Out *spectra, const V *tile, int bands)
{
  M rows[LANES] = { 0 };

  UNROLL_ALL
  for (int band = 0; band < bands; band++)
    rows[band * sizeof (Out) / 4] |= pack (tile[band], band * sizeof (Out) % 4 / sizeof (Out));
  transpose (rows);
  UNROLL_ALL
  for (int lane = 0; lane < LANES; lane++)
    __builtin_memcpy (spectra + lane * OUT_BANDS, &rows[lane], sizeof (M));
}

INLINE void
write_spectra (Out *to, const V *tile, size_t pixels, int streamed)
{
  const int last = LAST_SQUARE (Out, OUT_BANDS);
  Out spectra[SQUARES_SPAN (Out, OUT_BANDS)] __attribute__ ((aligned (CACHE_LINE)));

  /* The last square comes first, since each of its rows runs on into the next spectrum. */
  write_square (spectra + last, tile + last, OUT_BANDS - last);
  for (int band = 0; band < last; band += SQUARE_BANDS (Out))
    write_square (spectra + band, tile + band, SQUARE_BANDS (Out));
  write_bytes (to, spectra, pixels * OUT_BANDS * sizeof (Out), streamed);
}

/* Transposes the floats of a square of bands. Each side may have fewer rows than that. */
INLINE void
turn_floats (
    V *to, size_t to_stride, int to_count, const V *from, size_t from_stride, int from_count)
{
  M rows[LANES];

  UNROLL_ALL
  for (int i = 0; i < LANES; i++)
    rows[i] = i < from_count ? (M) from[i * from_stride] : (M){ 0 };
  transpose (rows);
  UNROLL_ALL
  for (int i = 0; i < LANES; i++) {
    if (i < to_count)
      to[i * to_stride] = (V) rows[i];
  }
}

/* Calls a unit's scalar function on one pixel's spectrum after another. */
#define CALL(entry, from, bands, to, out_bands) \
  { \
    enum { \
      SQUARES = (bands + LANES - 1) / LANES, \
      OUT_SQUARES = (out_bands + LANES - 1) / LANES \
    }; \
    V in[LANES][SQUARES], out[LANES][OUT_SQUARES]; \
    for (int i = 0; i < SQUARES; i++) \
      turn_floats (in[0] + i, SQUARES, LANES, from + i * LANES, 1, bands - i * LANES); \
    for (int lane = 0; lane < LANES; lane++) { \
      for (int i = 0; i < OUT_SQUARES; i++) \
        out[lane][i] = splat (NOT_A_NUMBER); \
      entry ((const float *) in[lane], (float *) out[lane], &at->tables->number); \
    } \
    for (int i = 0; i < OUT_SQUARES; i++) \
      turn_floats (to + i * LANES, 1, out_bands - i * LANES, out[0] + i, OUT_SQUARES, LANES); \
  }
