/* A spectrum in shared memory over its upper convex hull, by SHARERS threads of a warp.
 *
 * Each has SHARE of the POINTS in a row, and a mask of those that may yet be corners. It drops any
 * that lie under the line between two others, which is safe whatever its neighbours drop meanwhile.
 * The hull of just each thread's highest point rules out most of them, without a branch. The two
 * ends of the spectrum are always corners, and are in no mask. */
#if SHARE > 32
typedef unsigned long long Mask;
#define find_first(mask) (__ffsll (mask) - 1)
#define find_last(mask) (63 - __clzll (mask))
#else
typedef unsigned Mask;
#define find_first(mask) (__ffs (mask) - 1)
#define find_last(mask) highest_bit (mask)
#endif
#define BIT(i) ((Mask) 1 << (i))

/* The compiler makes three instructions of 31 - __clz(). */
INLINE int
highest_bit (unsigned bits)
{
  int bit;

  asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(bits));
  return bit;
}

struct Share {
  int first; /* in the spectrum; the other indices count from it */
  const float *x;
  float *y;
  unsigned before; /* the warp's threads that have earlier points of it */
  unsigned after;

  Mask corners;
  int left; /* the nearest corners of other threads */
  int right;
};

INLINE float2
get_point (const Share &s, int i)
{
  return make_float2 (s.x[i], s.y[i]);
}

/* The last of @points, or the left neighbour if there is none. */
INLINE float2
get_last (const Share &s, Mask points)
{
  const int last = find_last (points);

  return get_point (s, last < 0 ? s.left : last);
}

INLINE float
find_slope (float2 a, float2 b)
{
  return (b.y - a.y) * quick_inverse (b.x - a.x);
}

/* Measured from the middle, the rounding is that of two slopes. */
INLINE bool
is_corner (float2 before, float2 point, float2 after)
{
  return (point.y - before.y) * (after.x - point.x) > (after.y - point.y) * (point.x - before.x);
}

INLINE void
find_neighbours (Share &s)
{
  const unsigned holders = __ballot_sync (~0u, s.corners != 0);
  const unsigned before = holders & s.before, after = holders & s.after;
  const int left = __shfl_sync (~0u, s.first + find_last (s.corners), highest_bit (before));
  const int right = __shfl_sync (~0u, s.first + find_first (s.corners), __ffs (after) - 1);

  s.left = (before ? left : 0) - s.first;
  s.right = (after ? right : POINTS - 1) - s.first;
}

/* Andrew's monotone chain, from one neighbour to the other, with a mask for its stack. Each turn
 * either takes a point or drops one, so that no thread waits for another's drops. */
INLINE Mask
keep_corners (const Share &s)
{
  Mask kept = 0, waiting = s.corners;
  float2 last = get_point (s, s.left), before = last;

  while (kept | waiting) {
    const float2 next = get_point (s, waiting ? find_first (waiting) : s.right);

    if (kept && !is_corner (before, last, next)) {
      kept ^= BIT (find_last (kept));
      last = before;
      before = get_last (s, kept & ~BIT (find_last (kept | 1)));
    } else if (waiting) {
      kept |= waiting & -waiting;
      waiting &= waiting - 1;
      before = last;
      last = next;
    } else {
      break;
    }
  }
  return kept;
}

/* A thread that has kept its corners against these neighbours would do so again. */
template <typename Keep>
INLINE void
settle (Share &s, Keep keep)
{
  int left, right;

  find_neighbours (s);
  UNROLL_NONE
  do {
    s.corners = keep ();
    left = s.left, right = s.right;
    find_neighbours (s);
  } while (__any_sync (~0u, s.corners && (s.left != left || s.right != right)));
}

/* Of the first @count points. It adds NaN to @spoilt if one is missing. */
INLINE int
find_highest (const Share &s, int count, float &spoilt)
{
  float highest = -INFINITE;
  int top = 0;

  UNROLL_FEW
  for (int i = 0; i < SHARE; i++) {
    const float y = s.y[i];

    if (i >= POINTS - (SHARERS - 1) * SHARE && i >= count)
      continue;
    top = y > highest ? i : top;
    highest = fmaxf (highest, y);
    spoilt += IN_ALWAYS_FINITE ? 0 : y * 0;
  }
  return top;
}

/* The points above the lines from @top, or from the left if that is no corner, to the neighbours.
 */
INLINE Mask
find_outside (const Share &s, float2 top)
{
  const float2 left = get_point (s, s.left), from = s.corners ? top : left;
  const float falling = find_slope (from, get_point (s, s.right));
  const float rising = s.corners ? find_slope (left, top) : falling;
  Mask outside = 0;

  UNROLL_FEW
  for (int i = 0; i < SHARE; i++) {
    const float run = s.x[i] - from.x;

    if (s.y[i] > from.y + run * (run < 0 ? rising : falling))
      outside |= BIT (i);
  }
  return outside;
}

INLINE void
divide (const Share &s, float spoilt)
{
  float2 left = get_last (s, s.corners), right = get_point (s, s.right);
  float ratios[SHARE];

  UNROLL_FEW
  for (int i = SHARE - 1; i >= 0; i--) {
    const float2 point = get_point (s, i);

    if (s.corners & BIT (i))
      right = point, left = get_last (s, s.corners & (BIT (i) - 1));

    const float before = point.x - left.x, after = right.x - point.x;
    const float sample = fmaf (point.y, before + after, spoilt);
    const float hull = fmaf (left.y, after, right.y * before);
    const float inverse = quick_inverse (hull), ratio = sample * inverse;
    /* One step of Newton's makes equal numbers give exactly 1. */
    ratios[i] = fmaf (fmaf (-ratio, hull, sample), inverse, ratio);
  }
  __syncwarp ();
  UNROLL_FEW
  for (int i = 0; i < SHARE; i++)
    s.y[i] = ratios[i];
}

/* In place. The @places ascend strictly, and both arrays have room for every thread's share. */
INLINE void
divide_by_hull (const float *places, float *samples)
{
  const unsigned lane = MEMBER % ABREAST, own = 1u << lane;
  const unsigned sharers = ~0u >> (ABREAST - SHARERS) << (lane - lane % SHARERS);
  const int first = lane % SHARERS * SHARE;
  Share s = { first, places + first, samples + first, sharers & (own - 1),
    sharers & ~(own - 1 + own) };
  const int count = min (max (POINTS - s.first, 0), SHARE);
  const Mask ends = (s.first == 0) | (count && s.first + count == POINTS ? BIT (count - 1) : 0);
  const Mask inner = (BIT (count) - 1) & ~ends;
  float spoilt = 0;

  const int highest = find_highest (s, count, spoilt);
  const float2 top = get_point (s, highest);
  s.corners = BIT (highest) & inner;
  settle (s, [&] {
    return is_corner (get_point (s, s.left), top, get_point (s, s.right)) ? s.corners : 0;
  });
  s.corners |= find_outside (s, top) & inner;
  settle (s, [&] { return keep_corners (s); });
  divide (s, !IN_ALWAYS_FINITE && __ballot_sync (~0u, spoilt != 0) & sharers ? NOT_A_NUMBER : 0);
}
