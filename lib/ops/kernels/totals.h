/* Adds up the spectra of a region, as [copy][label][band] pairs of a sum and a count. An item is
 * one band of ACROSS runs of pixels on each of DOWN lines, so that few additions have to be atomic,
 * and the COPIES keep those from waiting for each other. A line of the launch stands for DOWN of
 * the region's.
 *
 * The labels, at `planes`, are those that labels.h has given the lines. Without those all are 0.
 * A missing sample is left out only in a band whose word in the tables is not set.
 *
 * An int at `output` is set if a sum is not finite, and there is nothing to do once it is. With one
 * at `earlier`, there is nothing to do until then. */
#define SLOTS (ITEMS / IN_BANDS)
#define ACROSS ((OUT_WIDTH + SLOTS * RUN - 1) / (SLOTS * RUN))
#define PLANAR (IN_COLUMN_STRIDE == 1)
/* With several labels an item keeps to neighbouring pixels, which mostly have the same one. */
#define SHARING (PLANAR && LABELS == 1 ? ABREAST : 1)
#define SPAN (SHARING * RUN)
#define NO_LABEL 65535

typedef struct {
  double *pairs; /* those of label 0 */
  unsigned label;
  unsigned count;
  double sum;
} Tally;

INLINE int
is_skipped (const Place *at)
{
  const int *spoilt = (const int *) at->arguments.output;
  const int *needed = (const int *) at->arguments.earlier;

  return !IN_ALWAYS_FINITE && ((spoilt && *spoilt) || (needed && !*needed));
}

INLINE void
hand_in (const Place *at, Tally *tally)
{
  double *pair = tally->pairs + (size_t) tally->label * 2 * IN_BANDS;

  if (!IN_ALWAYS_FINITE && at->arguments.output && tally->sum - tally->sum != 0)
    *(int *) at->arguments.output = 1;
  if (tally->count) {
    add_total (pair, tally->sum);
    add_total (pair + 1, tally->count);
  }
  tally->sum = tally->count = 0;
}

INLINE int
is_in_launch (const Place *at, int line, int y)
{
  return y < (line + 1) * DOWN && has_line (at, at->arguments.origin + y) &&
      (!BOTTOM || at->arguments.first_line + y < BOTTOM);
}

#if ABREAST == 1
/* Where items do not run in step, the first takes the whole of its lines, in loops that go along
 * memory and can become vectors. */
INLINE void
add_pixels (const Place *at, double *sums, unsigned *counts, int y, unsigned first, unsigned end)
{
#define COUNTS(sample) ((WORD (band).index != 0) | is_finite (sample))
  for (unsigned band = 0; PLANAR && band < IN_BANDS; band++) {
    const char *row = find_input (at, y, LEFT, band);
    double sum = 0;
    unsigned count = 0;

    _Pragma ("omp simd reduction (+: sum, count)") for (size_t x = first; x < end; x++)
    {
      const float sample = read_sample (row + x * IN_SIZE);
      sum += COUNTS (sample) ? sample : 0;
      count += COUNTS (sample);
    }
    sums[band] += sum;
    counts[band] += count;
  }
  for (unsigned x = first; !PLANAR && x < end; x++) {
    INDEPENDENT
    for (unsigned band = 0; band < IN_BANDS; band++) {
      const float sample = get (y, LEFT + x, band);
      sums[band] += COUNTS (sample) ? sample : 0;
      counts[band] += COUNTS (sample);
    }
  }
}

INLINE void
hand_in_bands (const Place *at, double *pairs, unsigned label, double *sums, unsigned *counts)
{
  for (unsigned band = 0; band < IN_BANDS; band++) {
    hand_in (at, &(Tally){ pairs + 2 * band, label, counts[band], sums[band] });
    sums[band] = counts[band] = 0;
  }
}

INLINE void
item (const Place *at, int line, unsigned index)
{
  if (index || is_skipped (at))
    return;

  const unsigned short *marks = LABELLED ? (const unsigned short *) at->arguments.planes : 0;
  double *pairs =
      (double *) at->arguments.totals + 2 * (size_t) (line % COPIES) * LABELS * IN_BANDS;
  double sums[IN_BANDS] = { 0 };
  unsigned counts[IN_BANDS] = { 0 }, label = 0;

  for (int y = line * DOWN; is_in_launch (at, line, y); y++) {
    const unsigned short *labels = marks ? marks + (size_t) y * OUT_WIDTH : 0;

    for (unsigned first = 0, end; first < OUT_WIDTH; first = end) {
      const unsigned own = labels ? labels[first] : 0;

      for (end = labels ? first : OUT_WIDTH; end < OUT_WIDTH && labels[end] == own;)
        end++;
      if (own == NO_LABEL)
        continue;
      if (own != label)
        hand_in_bands (at, pairs, label, sums, counts);
      label = own;
      add_pixels (at, sums, counts, at->arguments.origin + y, first, end);
    }
  }
  hand_in_bands (at, pairs, label, sums, counts);
}
#else
/* No branch comes before a load: a run that would cross the line's end is moved back, or in a line
 * that is too short for that it repeats the last pixel. */
INLINE size_t
find_column (unsigned slot, int k)
{
  const unsigned start = slot / SHARING * SPAN, step = slot % SHARING + k * SHARING;

  if (OUT_WIDTH < SPAN && (k + 1) * SHARING > OUT_WIDTH)
    return step < OUT_WIDTH ? step : OUT_WIDTH - 1;
  if (OUT_WIDTH < SPAN)
    return (size_t) (slot % SHARING) + k * SHARING;
  return (size_t) (start + SPAN < OUT_WIDTH ? start : OUT_WIDTH - SPAN) + slot % SHARING +
      k * SHARING;
}

INLINE int
is_own (unsigned slot, int k)
{
  if (OUT_WIDTH < SPAN)
    return slot % SHARING + k * SHARING < OUT_WIDTH;
  return (OUT_WIDTH % SPAN == 0 && ACROSS == 1) ||
      (unsigned) find_column (slot, k) >= slot / SHARING * SPAN;
}

INLINE void
add_line (const Place *at, Tally *tally, int y, unsigned slot, unsigned band)
{
  const unsigned short *marks = (const unsigned short *) at->arguments.planes;
  const char *start = find_input (at, at->arguments.origin + y, LEFT, band);
  const int good = IN_ALWAYS_FINITE || WORD (band).index;
  unsigned labels[RUN] = { 0 };
  float samples[RUN];

  FOR_RUN (k)
    samples[k] = read_sample (start + find_column (slot, k) * IN_COLUMN_STRIDE * IN_SIZE);
  if (LABELLED && marks) {
    FOR_RUN (k)
      labels[k] = marks[(size_t) y * OUT_WIDTH + find_column (slot, k)];
  }
  FOR_RUN (k) {
    const int counted =
        is_own (slot, k) & (labels[k] != NO_LABEL) & (good | is_finite (samples[k]));

    if (LABELS > 1 && counted && labels[k] != tally->label) {
      hand_in (at, tally);
      tally->label = labels[k];
    }
    tally->sum += counted ? samples[k] : 0;
    tally->count += counted;
  }
}

INLINE void
item (const Place *at, int line, unsigned index)
{
  const unsigned band = PLANAR ? index / SLOTS : index % IN_BANDS;
  const unsigned slot = PLANAR ? index % SLOTS : index / IN_BANDS;
  const unsigned copy = (slot / SHARING + line) % COPIES;
  Tally tally = { (double *) at->arguments.totals +
    2 * ((size_t) copy * LABELS * IN_BANDS + band) };

  if (slot / SHARING * SPAN >= OUT_WIDTH || is_skipped (at))
    return;
  UNROLL_NONE
  for (int y = line * DOWN; is_in_launch (at, line, y); y++) {
    UNROLL_NONE
    for (unsigned i = 0; i < ACROSS; i++)
      add_line (at, &tally, y, slot + i * SLOTS, band);
  }
  if (SHARING > 1) {
    tally.sum = add_abreast (tally.sum);
    tally.count = (unsigned) add_abreast (tally.count);
  }
  if (slot % SHARING == 0)
    hand_in (at, &tally);
}
#endif
