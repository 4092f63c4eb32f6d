/* The arithmetic that generated code calls, the same on every device.
 *
 * A V holds one value for each of the pixels that are worked on together, and an M one truth. A
 * device's own files supply them, their operators, the v_ functions that need its instructions, and
 * the Place through which samples are loaded and stored. */

#define NUMBER(i) splat (WORD (i).number)
#define INDEX(i) (WORD (i).index)

INLINE int
least (int a, int b)
{
  return a < b ? a : b;
}

#define add(a, b) ((a) + (b))
#define subtract(a, b) ((a) - (b))
#define multiply(a, b) ((a) * (b))
#define multiply_add(a, b, c) ((a) * (b) + (c))
#define divide(a, b) ((a) / (b))
#define negate(a) (-(a))

#define truth(a, b, condition) \
  choose ( \
      ((a) != (a)) | ((b) != (b)), splat (NOT_A_NUMBER), choose (condition, splat (1), splat (0)))
#define less(a, b) truth (a, b, (a) < (b))
#define less_equal(a, b) truth (a, b, (a) <= (b))
#define equal(a, b) truth (a, b, (a) == (b))
#define not_equal(a, b) truth (a, b, (a) != (b))
#define both(a, b) truth (a, b, ((a) != splat (0)) & ((b) != splat (0)))
#define either(a, b) truth (a, b, ((a) != splat (0)) | ((b) != splat (0)))
#define opposite(a) truth (a, a, (a) == splat (0))
#define is_nan(a) choose ((a) != (a), splat (1), splat (0))
#define where(a, b, c) choose ((a) != (a), a, choose ((a) != splat (0), b, c))

#define v_min(a, b) choose (((a) != (a)) | ((a) < (b)), a, b)
#define v_max(a, b) choose (((a) != (a)) | ((b) < (a)), a, b)
#define v_log10(a) (v_log (a) * splat (0.43429448190325176f))

#define nan_if_equal(a, b) choose ((a) == (b), splat (NOT_A_NUMBER), a)
#define nan_unless_less(a, b) choose ((a) < (b), a, splat (NOT_A_NUMBER))
#define fill_nan(a, b) choose ((a) != (a), b, a)
#define gain(a) choose (splat (0) < (a), v_inverse (a), splat (NOT_A_NUMBER))

/* The arc cosine of a cosine that rounding may have carried past 1. The polynomial is formula
 * 4.4.46 of Abramowitz and Stegun, good to 2e-8; unlike a library's, it vectorises. */
INLINE V
angle (V cosine)
{
  const V size = v_abs (cosine), x = choose (splat (1) < size, splat (1), size);
  V sum = splat (-0.0012624911f);

  sum = sum * x + splat (0.0066700901f);
  sum = sum * x + splat (-0.0170881256f);
  sum = sum * x + splat (0.0308918810f);
  sum = sum * x + splat (-0.0501743046f);
  sum = sum * x + splat (0.0889789874f);
  sum = sum * x + splat (-0.2145988016f);
  sum = sum * x + splat (1.5707963050f);
  sum = sum * v_quick_sqrt (splat (1) - x);
  return choose (cosine < splat (0), splat (3.14159265f) - sum, sum);
}

INLINE void
clear (V *sums, int count)
{
  UNROLL_FEW
  for (int i = 0; i < count; i++)
    sums[i] = splat (0);
}

INLINE void
accumulate (const Place *at, V *sums, int count, V value, long weights)
{
  UNROLL_FEW
  for (int i = 0; i < count; i++)
    sums[i] = sums[i] + value * NUMBER (weights + i);
}

INLINE void
settle (V *totals, V *sums, int count)
{
  UNROLL_FEW
  for (int i = 0; i < count; i++)
    totals[i] = totals[i] + sums[i];
  clear (sums, count);
}

INLINE void
slide (V *window, int taps, V next)
{
  UNROLL_ALL
  for (int k = 1; k < taps; k++)
    window[k - 1] = window[k];
  window[taps - 1] = next;
}

INLINE V
convolve (const Place *at, const V *window, int taps, int weights, V sum)
{
  UNROLL_ALL
  for (int k = 0; k < taps; k++)
    sum = sum + window[k] * NUMBER (weights + k);
  return sum;
}

typedef struct {
  V key;
  V value;
  V band; /* which settles a tie between threads */
  V spoilt; /* 0, or NaN once a key was not finite */
} Best;

INLINE Best
no_best (void)
{
  const Best none = { splat (INFINITE), splat (0), splat (0), splat (0) };

  return none;
}

INLINE Best
consider (Best best, V key, V value, int band)
{
  const M better = key < best.key;

  best.key = choose (better, key, best.key);
  best.value = choose (better, value, best.value);
  best.band = choose (better, splat (band), best.band);
  best.spoilt = best.spoilt + key * splat (0);
  return best;
}

/* A loop unrolled by @length. Its last steps would each wait for their own loads, were they not
 * unrolled too. The index is long so that its offsets become part of the loads. */
#define RUNS_OF(length, i, end, ...) \
  UNROLL_NONE for (; run + (length) <= (end); run += (length)) \
  { \
    const long run_start = conceal (run); \
    UNROLL_FEW for (int step = 0; step < (length); step++) \
    { \
      const long i = run_start + step; \
      __VA_ARGS__ \
    } \
  }
#define IN_RUNS_OF(length, i, first, end, ...) \
  { \
    long run = (first); \
    if ((length) > 4) \
      RUNS_OF (length, i, end, __VA_ARGS__) \
    if ((length) > 1) \
      RUNS_OF (4, i, end, __VA_ARGS__) \
    RUNS_OF (1, i, end, __VA_ARGS__) \
  }

/* Calls a unit's scalar function for one pixel after another. */
#ifndef CALL
#define CALL(entry, from, bands, to, out_bands) \
  UNROLL_FOR_REGISTERS for (int lane = 0; lane < LANES; lane++) \
  { \
    float in[bands], out[out_bands]; \
    UNROLL_FOR_REGISTERS for (int b = 0; b < bands; b++) in[b] = LANE (from[b], lane); \
    UNROLL_FOR_REGISTERS for (int b = 0; b < out_bands; b++) out[b] = NOT_A_NUMBER; \
    entry (in, out, &UNIT_TABLES->number); \
    UNROLL_FOR_REGISTERS for (int b = 0; b < out_bands; b++) LANE (to[b], lane) = out[b]; \
  }
#endif
