/* The commonest label within REACH pixels. NO_LABEL neither votes nor changes. A tie goes to the
 * pixel's own label, or else to the lowest. An item's pixels are neighbours, so they share the
 * counts of their columns. */
#define SIDE (2 * REACH + 1)
#define SPAN (RUN + 2 * REACH)
/* Whether the labels that an item looks at fit in registers. If not, each round reads them anew. */
#define KEPT (REACH <= 3)
#define NO_VOTE (~0u)
/* It makes every short integer positive, and then a float's bits are a key as they are. */
#define LIFT 65536.f

/* Labels are compared by their keys, which are in the same order. */
typedef union {
  float number;
  unsigned key;
} Bits;

typedef struct {
  int top;
  int left;
  unsigned rows[KEPT ? SIDE : 1][SPAN];
} Window;

INLINE unsigned
find_key (float label)
{
  const Bits bits = { label + (IN_ALWAYS_FINITE ? LIFT : 0.f) };

  if (!is_finite (label) || label == NO_LABEL)
    return NO_VOTE;
  return IN_ALWAYS_FINITE ? bits.key : bits.key ^ (label < 0 ? ~0u : 1u << 31);
}

INLINE void
read_row (const Place *at, const Window *window, int y, unsigned *row)
{
  const int has_row = has_line (at, window->top + y);
  const char *start = find_input (at, window->top + (has_row ? y : REACH), 0, 0);

  UNROLL_FOR_REGISTERS
  for (int i = 0; i < SPAN; i++) {
    const unsigned x = window->left + i;
    const unsigned key = find_key (read_sample (start + (x < WIDTH ? x : 0) * (size_t) IN_SIZE));

    row[i] = has_row & (x < WIDTH) ? key : NO_VOTE;
  }
}

/* Counts @key in each column, and returns the next key above it. */
INLINE unsigned
count_columns (const Place *at, Window *window, int fresh, unsigned key, unsigned *counts)
{
  /* Keys that are not above it wrap round, and so are further than all others. */
  unsigned gap = NO_VOTE - (key + 1);

  UNROLL_FOR_REGISTERS
  for (int i = 0; i < SPAN; i++)
    counts[i] = 0;
#if KEPT
  UNROLL_ALL
#else
  UNROLL_NONE
#endif
  for (int y = 0; y < SIDE; y++) {
    unsigned *row = window->rows[KEPT ? y : 0];

    if (fresh)
      read_row (at, window, y, row);
    UNROLL_FOR_REGISTERS
    for (int i = 0; i < SPAN; i++) {
      counts[i] += row[i] == key;
      gap = row[i] - (key + 1) < gap ? row[i] - (key + 1) : gap;
    }
  }
  return key + 1 + gap;
}

/* A label may have more digits than its key, so it is copied from the first sample that has that.
 */
INLINE void
put_label (const Place *at, int line, int column, unsigned key)
{
  const int middle = at->arguments.origin + line;
  int y = middle, x = column;
  Bits bits;

  if (IN_ALWAYS_FINITE) {
    bits.key = key;
    put (line, column, 0, key == NO_VOTE ? NO_LABEL : bits.number - LIFT);
    return;
  }
  UNROLL_NONE
  for (int i = 0; key != NO_VOTE; i++) {
    y = middle + i / SIDE - REACH, x = column + i % SIDE - REACH;
    if ((unsigned) x < WIDTH && has_line (at, y) && find_key (get (y, x, 0)) == key)
      break;
  }
  copy_sample (find_output (at, line, column, 0), find_input (at, y, x, 0));
}

INLINE void
item (const Place *at, int line, unsigned index)
{
  const int first = index * RUN, middle = at->arguments.origin + line;
  unsigned counts[SPAN], own[RUN], winners[RUN], most[RUN] = { 0 };
  Window window;

  if (first >= WIDTH)
    return;
  window.top = middle - REACH;
  window.left = first - REACH;

  unsigned key = count_columns (at, &window, 1, 0, counts);
  FOR_RUN (k) {
    winners[k] = own[k] = KEPT ? window.rows[KEPT ? REACH : 0][REACH + k]
                               : find_key (get (middle, first + k < WIDTH ? first + k : 0, 0));
  }
  while (key != NO_VOTE) {
    const unsigned next = count_columns (at, &window, !KEPT, key, counts);
    unsigned votes = 0;

    UNROLL_ALL
    for (int i = 0; i < SIDE - 1; i++)
      votes += counts[i];
    FOR_RUN (k) {
      votes += counts[k + SIDE - 1];

      const unsigned score = 2 * votes + (key == own[k]);
      winners[k] = score > most[k] ? key : winners[k];
      most[k] = score > most[k] ? score : most[k];
      votes -= counts[k];
    }
    key = next;
  }
  FOR_RUN (k) {
    if (first + k < WIDTH)
      put_label (at, line, first + k, own[k] == NO_VOTE ? NO_VOTE : winners[k]);
  }
}
