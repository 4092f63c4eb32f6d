/* Least squares with no negative abundance, by the active-set method of Lawson and Hanson. The
 * library includes this too, with REAL as double.
 *
 * The pixel y and the spectra R come as coordinates in the space that the spectra span. The data
 * are R'R, then R'. Since R'R squares the condition number, they and the work are in float64.
 *
 * Abundances that sum to 1 leave the space one dimension short. They are then z / sum (z) for the
 * z >= 0 that minimises |(R - y 1') z|^2 + (sum (z) - 1)^2, which is a problem of the same kind. */
#ifndef REAL
#define REAL float
#define MOST_SPECTRA OUT_BANDS
#endif
/* A routine has none of the headers that a unit has. */
#ifdef TEAM
#define INFINITY INFINITE
#define DBL_MIN 0x1p-1022
#endif

/* Of the pixel's length: a slope under this is rounding. */
#define LEAST_SLOPE 1e-13
/* Sums that are made side by side, so that their loads are in flight together. */
#define TOGETHER (MOST_SPECTRA < 16 ? MOST_SPECTRA : 16)
#define ROW(p) ((p) * ((p) + 1) / 2)

typedef struct {
  const double *products; /* R'R */
  int count;
  int sums_to_one;
  double squares; /* y'y */
  int size;
} Problem;

/* The members are the spectra whose amounts are free. All but the first two arrays are in their
 * order, so that pixels that run in step on a GPU read the same places. */
typedef struct {
  double overlaps[MOST_SPECTRA]; /* R'y */
  unsigned char is_member[MOST_SPECTRA];

  unsigned char members[MOST_SPECTRA];
  double member_overlaps[MOST_SPECTRA];
  double amounts[MOST_SPECTRA];
  double trial[MOST_SPECTRA]; /* the best amounts of the members alone */
  double spare[MOST_SPECTRA];
  /* L D L' of the members' equations, by rows, with 1 / D on the diagonal. */
  double factor[ROW (MOST_SPECTRA)];
  double halfway[MOST_SPECTRA]; /* L \ their right sides */
} Mixture;

static inline int
at_most (int index, int last)
{
  return index < last ? index : last;
}

/* Adds to each of TOGETHER @sums a row of @matrix, from @first on, at @column, times @weight. */
static inline void
add_column (
    double *sums, const double *matrix, int rows, int columns, int first, int column, double weight)
{
  GST_CUBE_UNROLL (16)
  for (int k = 0; k < TOGETHER; k++)
    sums[k] +=
        matrix[(rows % TOGETHER ? at_most (first + k, rows - 1) : first + k) * columns + column] *
        weight;
}

/* The spectrum that would help the most, or -1. */
static inline int
find_steepest (const Problem *p, const Mixture *m)
{
  double most = LEAST_SLOPE * (p->sums_to_one ? 1 : sqrt (p->squares)), gain = 1, offset = 0;
  int steepest = -1;

  if (p->sums_to_one) {
    gain = 0, offset = 1;
    GST_CUBE_UNROLL (4)
    for (int q = 0; q < p->size; q++) {
      gain += m->amounts[q];
      offset += (m->member_overlaps[q] - p->squares - 1) * m->amounts[q];
    }
  }
  GST_CUBE_UNROLL (1)
  for (int first = 0; first < p->count; first += TOGETHER) {
    double slopes[TOGETHER];

    GST_CUBE_UNROLL (16)
    for (int k = 0; k < TOGETHER; k++) {
      const int i = at_most (first + k, p->count - 1);
      slopes[k] = m->is_member[i] ? -INFINITY : m->overlaps[i] * gain + offset;
    }
    GST_CUBE_UNROLL (2)
    for (int q = 0; q < p->size; q++)
      add_column (slopes, p->products, p->count, p->count, first, m->members[q], -m->amounts[q]);
    GST_CUBE_UNROLL (16)
    for (int k = 0; k < TOGETHER; k++) {
      steepest = slopes[k] > most ? first + k : steepest;
      most = slopes[k] > most ? slopes[k] : most;
    }
  }
  return steepest;
}

static inline double
coefficient (const Problem *p, const Mixture *m, int q, int r)
{
  const double product = p->products[m->members[q] * p->count + m->members[r]];

  return p->sums_to_one ? product - m->member_overlaps[q] - m->member_overlaps[r] + p->squares + 1
                        : product;
}

static inline double
right_side (const Problem *p, const Mixture *m, int q)
{
  return p->sums_to_one ? 1 : m->member_overlaps[q];
}

static inline void
add_member (Problem *p, Mixture *m, int spectrum)
{
  const int last = p->size++;
  double *row = m->factor + ROW (last);

  m->is_member[spectrum] = 1;
  m->members[last] = (unsigned char) spectrum;
  m->member_overlaps[last] = m->overlaps[spectrum];
  m->amounts[last] = 0;

  double pivot = coefficient (p, m, last, last), halfway = right_side (p, m, last);
  for (int q = 0; q < last; q++) {
    double entry = coefficient (p, m, last, q);

    GST_CUBE_UNROLL (8)
    for (int k = 0; k < q; k++)
      entry -= m->spare[k] * m->factor[ROW (q) + k];
    m->spare[q] = entry;
    row[q] = entry * m->factor[ROW (q) + q];
    pivot -= entry * row[q];
    halfway -= row[q] * m->halfway[q];
  }
  row[last] = 1 / pivot;
  m->halfway[last] = halfway;
}

/* The later rows move up, and take over the lost column by an update of rank one: method C1 of
 * Gill, Golub, Murray and Saunders. */
static inline void
drop_member (Problem *p, Mixture *m, int lost)
{
  double weight = 1 / m->factor[ROW (lost) + lost];

  m->is_member[m->members[lost]] = 0;
  p->size--;
  for (int q = lost; q < p->size; q++) {
    const double *from = m->factor + ROW (q + 1);
    double *to = m->factor + ROW (q), rest = from[lost];

    m->members[q] = m->members[q + 1];
    m->member_overlaps[q] = m->member_overlaps[q + 1];
    m->amounts[q] = m->amounts[q + 1];

    double halfway = right_side (p, m, q);
    GST_CUBE_UNROLL (4)
    for (int k = 0; k < q; k++) {
      double entry = from[k + (k >= lost)];
      if (k >= lost) {
        rest -= m->trial[k] * entry;
        entry += m->spare[k] * rest;
      }
      to[k] = entry;
      halfway -= entry * m->halfway[k];
    }

    const double shrink = 1 / (1 + weight * rest * rest * from[q + 1]);
    to[q] = from[q + 1] * shrink;
    m->halfway[q] = halfway;
    m->trial[q] = rest;
    m->spare[q] = weight * rest * to[q];
    weight *= shrink;
  }
}

/* @bound is the same for all pixels, and no less than the size. */
static inline void
find_trial (const Problem *p, Mixture *m, int bound)
{
  for (int q = bound - 1; q >= 0; q--) {
    if (q >= p->size)
      continue;

    double amount = m->halfway[q] * m->factor[ROW (q) + q];
    GST_CUBE_UNROLL (8)
    for (int k = q + 1; k < p->size; k++)
      amount -= m->factor[ROW (k) + q] * m->trial[k];
    m->trial[q] = amount;
  }
}

/* Moves toward the trial until an amount reaches 0. Returns that member's place, or -1 on arrival.
 */
static inline int
advance (const Problem *p, Mixture *m)
{
  double step = 1;
  int blocked = -1;

  GST_CUBE_UNROLL (4)
  for (int q = 0; q < p->size; q++) {
    if (m->trial[q] > 0)
      continue;

    const double room = m->amounts[q] > 0 ? m->amounts[q] / (m->amounts[q] - m->trial[q]) : 0;
    if (room <= step) {
      step = room;
      blocked = q;
    }
  }
  GST_CUBE_UNROLL (4)
  for (int q = 0; q < p->size; q++) {
    const double amount = m->amounts[q] * (1 - step) + m->trial[q] * step;
    m->amounts[q] = amount > DBL_MIN ? amount : DBL_MIN;
  }
  return blocked;
}

static inline void
find_overlaps (const Problem *p, Mixture *m, const REAL *in, int dimensions)
{
  GST_CUBE_UNROLL (1)
  for (int first = 0; first < p->count; first += TOGETHER) {
    double sums[TOGETHER] = { 0 };

    GST_CUBE_UNROLL (2)
    for (int d = 0; d < dimensions; d++)
      add_column (
          sums, p->products + (long) p->count * p->count, p->count, dimensions, first, d, in[d]);
    GST_CUBE_UNROLL (16)
    for (int k = 0; k < TOGETHER; k++) {
      m->overlaps[at_most (first + k, p->count - 1)] = sums[k];
      m->is_member[at_most (first + k, p->count - 1)] = 0;
    }
  }
}

static inline void
find_abundances (const REAL *in, int dimensions, REAL *out, int count, const double *data)
{
  Problem p = { data, count, dimensions < count, 0, 0 };
  Mixture m;
  double total = 0;

  for (int d = 0; d < dimensions; d++)
    p.squares += (double) in[d] * in[d];
  if (p.squares - p.squares != 0)
    return;
  find_overlaps (&p, &m, in, dimensions);

  /* It ends long before this, unless rounding has it take and drop the same spectrum. */
  for (int round = 1, next; round <= 10 * count && (next = find_steepest (&p, &m)) >= 0; round++) {
    add_member (&p, &m, next);
    for (;;) {
      find_trial (&p, &m, at_most (round, count));

      const int blocked = advance (&p, &m);
      if (blocked < 0)
        break;
      drop_member (&p, &m, blocked);
    }
  }

  for (int i = 0; i < count; i++)
    out[i] = 0;
  for (int q = 0; q < p.size; q++)
    total += m.amounts[q];
  for (int q = 0; q < p.size; q++)
    out[m.members[q]] = (REAL) (p.sums_to_one ? m.amounts[q] / total : m.amounts[q]);
}

#ifdef BANDS
static void
unmix (const float *in, float *out)
{
  find_abundances (in, BANDS, out, OUT_BANDS, (const double *) DATA);
}
#endif
