/* Moves each channel's stretch toward the percentiles of its first `input_lines` keys, which are at
 * `output`. A line of the launch is a channel. The `totals` are the Stretches so
 * far, unless `origin` is set.
 *
 * The keys at two ranks are found together, a digit at a time, by counting. */
#define PERCENT 2
/* How far a stream's stretch moves toward each new image's or window's own. */
#define FOLLOW 0.1

#define DIGIT_BITS 11
#define BINS (1 << DIGIT_BITS)

typedef struct {
  float levels[3][2]; /* the low and the gain */
  double ends[3][2];
  int known[3];
} Stretches;

typedef struct {
  unsigned key; /* its digits so far */
  unsigned rank; /* among the keys that start with those */
  unsigned equals; /* how many do */
} Search;

/* Keys are loaded by fours, the last of which is filled up with missing ones. */
#if TEAM > 1
typedef uint4 Four;
#else
typedef struct {
  unsigned x, y, z, w;
} Four;
#endif

#define FOR_KEYS(key, ...) \
  GST_CUBE_UNROLL (4) for (unsigned place = MEMBER; place < count; place += TEAM) \
  { \
    const Four four = fours[place]; \
    UNROLL_FEW for (int i = 0; i < 4; i++) \
    { \
      const unsigned key = i == 0 ? four.x : i == 1 ? four.y : i == 2 ? four.z : four.w; \
      __VA_ARGS__ \
    } \
  }

/* For each search; the one past the digits' is for keys that start otherwise, to save a branch. */
typedef unsigned Bins[2][BINS + 1];

/* The ranks of the keys that are counted in a member's own bins. */
typedef struct {
  const unsigned *bins;
  unsigned first;
  unsigned count;
} Span;

INLINE void
clear_bins (Bins bins)
{
  for (unsigned i = 0; i < BINS; i += TEAM)
    bins[0][i + MEMBER] = bins[1][i + MEMBER] = 0;
  meet ();
}

INLINE Span
find_span (const unsigned *bins)
{
  Span span = { bins + MEMBER * (BINS / TEAM), 0, 0 };

  meet ();
  for (unsigned i = 0; i < BINS / TEAM; i++)
    span.count += span.bins[i];
  span.first = add_up_to_member (span.count) - span.count;
  return span;
}

/* Adds to @search the digit that @rank falls in. */
INLINE void
choose_digit (Search *search, unsigned rank, Span span, int shift)
{
  unsigned bin = 0;

  rank -= span.first;
  if (rank >= span.count)
    return;
  while (rank >= span.bins[bin])
    rank -= span.bins[bin++];
  search->key |= (MEMBER * (BINS / TEAM) + bin) << shift;
  search->rank = rank;
  search->equals = span.bins[bin];
}

INLINE void
add_digit (const Four *fours, unsigned count, Search *searches, Bins bins, int shift, int bits)
{
  const Search before[2] = { searches[0], searches[1] };

  clear_bins (bins);
  FOR_KEYS (key, {
    for (int side = 0; side < 2; side++) {
      const unsigned digit = (key - before[side].key) >> shift;
      if (TEAM > 1 || digit < 1u << bits)
        add_shared (&bins[side][digit < 1u << bits ? digit : 1u << bits], 1);
    }
  })
  for (int side = 0; side < 2; side++)
    choose_digit (searches + side, before[side].rank, find_span (bins[side]), shift);
  meet ();
}

/* Of the keys that are not missing: how far past the one after each search's the next one is, the
 * least, and how far the greatest is below the greatest that there could be. */
INLINE void
find_gaps (const Four *fours, unsigned count, const Search *searches, unsigned *gaps)
{
  const unsigned starts[2] = { searches[0].key + 1, searches[1].key + 1 };
  unsigned own[4] = { MISSING, MISSING, MISSING, MISSING };

  FOR_KEYS (key, {
    for (int k = 0; k < 4; k++) {
      const unsigned gap = k < 2 ? key - starts[k] : k == 2 ? key : MISSING - 1 - key;
      own[k] = gap < own[k] ? gap : own[k];
    }
  })
  for (int k = 0; k < 4; k++)
    lower_shared (gaps + k, own[k]);
  meet ();
}

INLINE double
interpolate (const Search *search, unsigned gap, unsigned hundredths)
{
  const double below = from_key (search->key);

  return hundredths == 0 || search->rank + 1 < search->equals
      ? below
      : below + (from_key (search->key + 1 + gap) - below) * (hundredths * 0.01);
}

/* Only the first member gets the @ends. Returns whether there are any. */
INLINE int
find_ends (unsigned *keys, unsigned end, double *ends)
{
  const Four *fours = (const Four *) keys;
  const unsigned count = (end + 3) / 4;
  const int shift = 32 - DIGIT_BITS;
  SHARED Bins bins;
  SHARED unsigned gaps[4], finite;
  SHARED Search searches[2];

  if (MEMBER == 0) {
    searches[0].key = searches[1].key = 0;
    gaps[0] = gaps[1] = gaps[2] = gaps[3] = MISSING;
    while (end % 4)
      keys[end++] = MISSING;
  }
  clear_bins (bins);
  FOR_KEYS (key, { add_shared (&bins[0][key >> shift], 1); })

  const Span span = find_span (bins[0]);
  /* No number starts as a missing key does. */
  if (MEMBER == TEAM - 1)
    finite = span.first + span.count - bins[0][BINS - 1];
  meet ();
  if (!finite)
    return 0;

  const unsigned last = finite - 1;
  choose_digit (searches, last * PERCENT / 100, span, shift);
  choose_digit (searches + 1, last * (100 - PERCENT) / 100, span, shift);
  meet ();
  add_digit (fours, count, searches, bins, shift - DIGIT_BITS, DIGIT_BITS);
  add_digit (fours, count, searches, bins, 0, shift - DIGIT_BITS);
  find_gaps (fours, count, searches, gaps);

  for (int side = 0; MEMBER == 0 && side < 2; side++)
    ends[side] =
        interpolate (searches + side, gaps[side], last * (side ? 100 - PERCENT : PERCENT) % 100);
  /* A mask with few pixels set would otherwise show nothing. */
  if (MEMBER == 0 && ends[0] == ends[1])
    ends[0] = from_key (gaps[2]), ends[1] = from_key (MISSING - 1 - gaps[3]);
  return 1;
}

INLINE void
item (const Place *at, int line, unsigned index)
{
  Stretches *stretches = (Stretches *) at->arguments.totals;
  double ends[2], *kept = stretches->ends[line];
  const int found =
      find_ends ((unsigned *) at->arguments.output + line * ROOM, at->arguments.input_lines, ends);

  if (MEMBER != 0)
    return;

  const int known = !at->arguments.origin && stretches->known[line];
  for (int side = 0; side < 2; side++) {
    if (!known)
      kept[side] = found ? ends[side] : 0;
    else if (found)
      kept[side] += FOLLOW * (ends[side] - kept[side]);
  }
  stretches->known[line] = known || found;
  stretches->levels[line][0] = (float) kept[0];
  stretches->levels[line][1] = kept[1] > kept[0] ? (float) (1 / (kept[1] - kept[0])) : 0;
}
