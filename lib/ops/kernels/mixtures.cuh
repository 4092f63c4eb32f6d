/* The method of nonnegative.h, by a warp for each pixel, whose state then fits in shared memory.
 *
 * A thread has a few of the spectra, for their slopes, and one member. The members' equations are
 * kept as D and the inverse of L, which takes no substitutions that would wait for each other.
 * It gives up on a pixel with more members than a warp has threads, or with nearly dependent ones,
 * for which that inverse is too rough. */
#define LANE_ID (MEMBER % ABREAST)
/* Of its diagonal. */
#define LEAST_PIVOT 1e-9

constexpr int OWN_SPECTRA = (OUT_BANDS + ABREAST - 1) / ABREAST;
constexpr int MOST_MEMBERS = OUT_BANDS < ABREAST ? OUT_BANDS : ABREAST;
constexpr bool SUMS_TO_ONE = IN_BANDS < OUT_BANDS;

struct Scratch {
  double2 offers[ABREAST]; /* what each member tells all threads */
  double halfways[ABREAST];
  double inverse[ROW (MOST_MEMBERS)];
  double overlaps[OUT_BANDS];
  int members[ABREAST];
};

struct Fit {
  Scratch &scratch;
  const double *products;
  const double *own_products; /* from this thread's first spectrum on */
  double squares;
  int size;

  /* Of this thread's member. */
  int spectrum;
  double overlap;
  double amount;
  double trial;
  double weight; /* 1 / D */
};

template <typename Number, typename Combine>
INLINE Number
reduce (Number value, Combine combine)
{
  UNROLL_FEW
  for (int distance = ABREAST / 2; distance; distance /= 2)
    value = combine (value, __shfl_xor_sync (~0u, value, distance));
  return value;
}

INLINE int
find_greatest (int value)
{
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync (~0u, value);
#else
  return reduce (value, [] (int a, int b) { return max (a, b); });
#endif
}

INLINE void
offer (const Fit &f, double first, double second)
{
  __syncwarp ();
  f.scratch.offers[LANE_ID] = make_double2 (first, second);
  __syncwarp ();
}

/* Adds this thread's part of a @row of the data, times @factor. Past its end that is any number. */
INLINE void
add_row (const Fit &f, double *sums, long row, double factor)
{
  UNROLL_FEW
  for (int k = 0; k < OWN_SPECTRA; k++)
    sums[k] += __ldg (f.own_products + row * OUT_BANDS + k * ABREAST) * factor;
}

/* @taken has a bit for each of this thread's spectra that is a member, or is none. */
INLINE int
find_steepest (const Fit &f, const double *overlaps, unsigned taken, double least)
{
  double slopes[OWN_SPECTRA] = {}, gain = !SUMS_TO_ONE, offset = SUMS_TO_ONE;
  int steepest = 0;

  /* All would help alike at first, so the one that is most along the pixel is made the steepest. */
  if (SUMS_TO_ONE && f.size == 0)
    gain = 1, offset += f.squares;
  offer (f, f.amount, f.overlap - f.squares - 1);
  UNROLL (4)
  for (int q = 0; q < f.size; q++) {
    const double2 member = f.scratch.offers[q];

    add_row (f, slopes, f.scratch.members[q], -member.x);
    if (SUMS_TO_ONE)
      gain += member.x, offset += member.x * member.y;
  }
  /* A slope's leading bits are enough to choose by, and leave room for whose it is. */
  UNROLL_FEW
  for (int k = 0; k < OWN_SPECTRA; k++) {
    const double slope = slopes[k] + (overlaps[k] * gain + offset);

    if (!(taken >> k & 1) && slope > least)
      steepest = max (steepest, (__double2hiint (slope) & ~255) + LANE_ID + k * ABREAST + 1);
  }
  return (find_greatest (steepest) & 255) - 1;
}

/* Extends the factor and the trial to the member at @last, and returns whether that was sound. */
INLINE bool
factor_member (Fit &f, int last)
{
  Scratch &s = f.scratch;
  const int lane = LANE_ID, spectrum = s.members[last];
  const double overlap = s.overlaps[spectrum];
  double coefficient = __ldg (f.products + spectrum * OUT_BANDS + f.spectrum), entry = 0;

  if (SUMS_TO_ONE)
    coefficient += f.squares + 1 - overlap - f.overlap;
  offer (f, coefficient, 0);

  const double diagonal = s.offers[last].x, *own_row = s.inverse + ROW (lane);
  UNROLL (4)
  for (int k = 0, end = lane < last ? lane + 1 : 0; k < last; k++) {
    if (k < end)
      entry += own_row[k] * s.offers[k].x;
  }
  offer (f, entry * f.weight, entry);

  double pivot = diagonal, halfway = SUMS_TO_ONE ? 1 : overlap, row = lane == last;
  const double *column = s.inverse + lane;
  UNROLL (4)
  for (int q = 0; q < last; column += ++q) {
    const double2 member = s.offers[q];

    if (lane <= q)
      row -= member.x * *column;
    pivot -= member.x * member.y;
    halfway -= member.x * s.halfways[q];
  }

  const double weight = 1 / pivot;
  /* The loads above may have been widened to take in the new member's place. */
  __syncwarp ();
  if (lane <= last) {
    s.inverse[ROW (last) + lane] = row;
    f.trial = (lane < last ? f.trial : 0) + row * (halfway * weight);
  }
  if (lane == last)
    s.halfways[last] = halfway, f.weight = weight;
  return pivot > LEAST_PIVOT * diagonal;
}

/* Moves toward the trial until an amount reaches 0. Returns that member's place, or -1 on arrival.
 */
INLINE int
advance (Fit &f)
{
  const bool blocks = LANE_ID < f.size && f.trial <= 0;

  if (!__any_sync (~0u, blocks)) {
    f.amount = f.trial;
    return -1;
  }

  const double room = !blocks ? 1 : f.amount > 0 ? f.amount / (f.amount - f.trial) : 0;
  const double step = reduce (room, [] (double a, double b) { return fmin (a, b); });
  f.amount = fmax (f.amount * (1 - step) + f.trial * step, 0.0);
  return __ffs (__ballot_sync (~0u, blocks && room == step)) - 1;
}

/* The later members move up, and are left to be factored again. */
INLINE void
drop_member (Fit &f, int lost)
{
  Scratch &s = f.scratch;
  const int lane = LANE_ID, from = lane + (lane >= lost);

  offer (f, s.halfways[lane] * f.weight, 0);
  f.trial = 0;
  UNROLL_NONE
  for (int q = 0; q < lost; q++) {
    if (lane <= q)
      f.trial += s.offers[q].x * s.inverse[ROW (q) + lane];
  }
  f.spectrum = s.members[lane] = __shfl_sync (~0u, f.spectrum, from);
  f.overlap = __shfl_sync (~0u, f.overlap, from);
  f.amount = __shfl_sync (~0u, f.amount, from);
  f.size--;
}

/* Replaces the coordinates in @samples by abundances, or returns false. */
INLINE bool
find_few_abundances (Scratch &scratch, float *samples, const double *data)
{
  const int lane = LANE_ID;
  Fit f = { scratch, data, data + lane };
  double overlaps[OWN_SPECTRA] = {};
  unsigned taken = 0;

  /* Lest the compiler put the address together anew for each load. */
  asm("" : "+l"(f.own_products));
  for (int d = lane; d < IN_BANDS; d += ABREAST) {
    const double coordinate = scratch.overlaps[d] = samples[d];
    f.squares += coordinate * coordinate;
  }
  f.squares = reduce (f.squares, [] (double a, double b) { return a + b; });
  __syncwarp ();
  UNROLL (16)
  for (long d = 0; d < IN_BANDS; d++)
    add_row (f, overlaps, OUT_BANDS + IN_BANDS + d, scratch.overlaps[d]);
  __syncwarp ();
  UNROLL_FEW
  for (int k = 0, i = lane; k < OWN_SPECTRA; k++, i += ABREAST) {
    if (i < OUT_BANDS)
      scratch.overlaps[i] = overlaps[k], samples[i] = (float) (f.squares * 0);
    else
      taken |= 1 << k;
  }
  if (!isfinite (f.squares))
    return true;

  const double least = LEAST_SLOPE * (SUMS_TO_ONE ? 1 : sqrt (f.squares));
  UNROLL_NONE
  for (int round = 0, next; (next = find_steepest (f, overlaps, taken, least)) >= 0; round++) {
    if (f.size == MOST_MEMBERS || round > 10 * MOST_MEMBERS)
      return false;
    __syncwarp ();
    if (lane == f.size)
      f.spectrum = scratch.members[lane] = next, f.overlap = scratch.overlaps[next], f.amount = 0;

    /* Members from the first on are not factored yet, and the next spectrum has come or gone. */
    UNROLL_NONE
    for (int first = f.size++;; drop_member (f, first)) {
      taken ^= lane == (unsigned) next % ABREAST ? 1 << (unsigned) next / ABREAST : 0;
      __syncwarp ();
      UNROLL_NONE
      for (; first < f.size; first++) {
        if (!factor_member (f, first))
          return false;
      }
      if ((first = advance (f)) < 0)
        break;
      next = __shfl_sync (~0u, f.spectrum, first);
    }
  }

  const double amount = lane < f.size ? f.amount : 0;
  const double total = SUMS_TO_ONE ? reduce (amount, [] (double a, double b) { return a + b; }) : 1;
  if (lane < f.size)
    samples[f.spectrum] = (float) (amount / total);
  return true;
}
