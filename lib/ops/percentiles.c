/* A device waits for these with every picture, so the loops have no branch that depends on a value.
 */
#include "ops/percentiles.h"

#include <math.h>

/* About so many values are looked at, to guess which lie in the tails. */
#define PROBES 1024

/* Moves those that are less than @limit to the front, and counts them. */
static gsize
partition (gfloat *values, gsize count, gfloat limit)
{
  gsize less = 0;

  for (gsize i = 0; i < count; i++) {
    gfloat value = values[i];
    values[i] = values[less];
    values[less] = value;
    less += value < limit;
  }
  return less;
}

/* The value that sorting would put at @rank. It is left there, with no lesser one after it. */
static gfloat
select_rank (gfloat *values, gsize count, gsize rank)
{
  while (TRUE) {
    gfloat pivot = values[g_random_int_range (0, (gint) count)];
    gsize less = partition (values, count, pivot);

    if (rank < less) {
      count = less;
      continue;
    }

    gsize done = less + partition (values + less, count - less, nextafterf (pivot, INFINITY));
    if (rank < done)
      return pivot;
    values += done, count -= done, rank -= done;
  }
}

static gdouble
interpolate (gfloat *values, gsize count, gdouble place)
{
  gsize rank = (gsize) place;
  gfloat below = select_rank (values, count, rank), above = rank + 1 < count ? INFINITY : below;

  for (gsize i = rank + 1; i < count; i++)
    above = MIN (above, values[i]);
  return below + ((gdouble) above - below) * (place - (gdouble) rank);
}

/* Copies to @tails the finite values that are not between @low and @high, and counts them. */
static gsize
collect (const gfloat *values, gsize count, gsize stride, gfloat low, gfloat high, gfloat *tails,
    gsize *missing)
{
  gsize outside = 0, finite = 0;

  for (gsize i = 0; i < count; i++) {
    gfloat value = tails[outside] = values[i * stride];
    outside += !((value > low) & (value < high));
  }
  for (gsize i = 0; i < outside; i++) {
    gfloat value = tails[finite] = tails[i];
    finite += isfinite (value) != 0;
  }
  *missing = outside - finite;
  return finite;
}

gboolean
gst_cube_find_percentiles (
    const gfloat *values, gsize count, gsize stride, gdouble percent, gdouble *low, gdouble *high)
{
  g_autofree gfloat *tails = g_new0 (gfloat, count);
  gsize step = count / PROBES | 1, missing;
  gsize size = collect (values, count / step, stride * step, 0, 0, tails, &missing);
  gsize margin = MIN ((gsize) ((gdouble) size * percent / 50), size / 2);
  gfloat from = size ? select_rank (tails, size, margin) : 0;
  gfloat to = size ? select_rank (tails, size, size - 1 - margin) : 0;

  size = collect (values, count, stride, from, to, tails, &missing);
  if (missing == count)
    return FALSE;

  gdouble place = (gdouble) (count - missing - 1) * percent / 100;
  gsize lower = partition (tails, size, nextafterf (from, INFINITY)), upper = size - lower;
  /* A tail that the guess left too short. */
  if ((gdouble) MIN (lower, upper) < place + 2) {
    size = collect (values, count, stride, 0, 0, tails, &missing);
    lower = upper = size;
  }
  *low = interpolate (tails, lower, place);
  *high = interpolate (tails + size - upper, upper, (gdouble) (upper - 1) - place);
  return TRUE;
}
