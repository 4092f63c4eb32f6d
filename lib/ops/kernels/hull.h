/* A spectrum over its upper convex hull. The library includes this too, with REAL as double.
 *
 * A GPU runs many pixels in step, and is slow wherever they index an array differently. So loops
 * that are the same for all pixels first drop most of the points, and the rest keep what they need
 * in variables. */
#ifndef REAL
#define REAL float
#endif

typedef struct {
  REAL x;
  REAL y;
} __attribute__ ((aligned (2 * sizeof (REAL)))) Point;

/* A corner is higher than all the points on one side of it. Lists those that are so on the left
 * from the start of @points, and the others from its end, and says where the gap between them is.
 * Returns whether all samples are finite. */
static int
list_records (const REAL *in, const REAL *places, int bands, Point *points, int *gap, int *gap_end)
{
  REAL highest = 0, spoilt = 0;
  int rising = 0, falling = bands, peak = 0;

  GST_CUBE_UNROLL (8)
  for (int b = 0; b < bands; b++) {
    const Point point = { places[b], in[b] };
    if (b == 0 || point.y > highest)
      points[rising++] = point, highest = point.y, peak = b;
    spoilt += point.y * 0;
  }

  GST_CUBE_UNROLL (8)
  for (int b = bands - 1; b > 0; b--) {
    const Point point = { places[b], in[b] };
    if (b <= peak)
      break;
    if (b == bands - 1 || point.y > highest)
      points[--falling] = point, highest = point.y;
  }
  *gap = rising;
  *gap_end = falling;
  return spoilt == 0;
}

/* Moves the hull's corners to the start of @points, by Andrew's monotone chain, and counts them.
 * Each turn either takes a point or drops one, so that no pixel waits for another's drops. */
static int
keep_corners (Point *points, int gap, int gap_end, int bands)
{
  Point last = points[0], before = last;
  int corners = 1;

  for (int next = gap > 1 ? 1 : gap_end; next < bands;) {
    const Point point = points[next];

    if (corners > 1 &&
        !((last.y - before.y) * (point.x - before.x) >
            (point.y - before.y) * (last.x - before.x))) {
      corners--;
      last = before;
      before = points[corners > 1 ? corners - 2 : 0];
    } else {
      before = last;
      points[corners++] = last = point;
      next = next + 1 == gap ? gap_end : next + 1;
    }
  }
  return corners;
}

/* @places ascend, and are at least two. @points has room for one for each band. */
static void
divide_by_hull (const REAL *in, REAL *out, const REAL *places, int bands, Point *points)
{
  int gap, gap_end;

  if (!list_records (in, places, bands, points, &gap, &gap_end))
    return;

  int corner = keep_corners (points, gap, gap_end, bands) - 2;
  Point left = points[corner], right = points[corner + 1];

  /* Bands at one wavelength. */
  if (left.x == right.x)
    right.y = left.y = left.y > right.y ? left.y : right.y;
  GST_CUBE_UNROLL (8)
  for (int b = bands - 1; b >= 0; b--) {
    if (places[b] < left.x)
      right = left, left = points[--corner];

    const REAL before = places[b] - left.x, after = right.x - places[b];
    const REAL weighted = left.y * after + right.y * before,
               corner_y = before == 0 ? left.y : right.y;
    const int on_corner = before == 0 || after == 0;
    out[b] = (on_corner ? in[b] : in[b] * (before + after)) / (on_corner ? corner_y : weighted);
  }
}

#ifdef BANDS
static void
continuum (const float *in, float *out)
{
  Point points[BANDS];

  divide_by_hull (in, out, DATA, BANDS, points);
}
#endif
