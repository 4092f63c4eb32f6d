/* The functions of arithmetic.h that are a device's own. The C library's would take a lane at a
 * time. The polynomials are Taylor's, and the results are within two units in the last place. */

#define LN_2 0.6931471805599453
/* Its product with an exponent is exact. */
#define LN_2_HIGH 0.693359375f
#define LN_2_LOW ((float) (LN_2 - LN_2_HIGH))
#define SIGN_BIT (-0x7fffffff - 1)

#define v_abs(a) ((V) ((M) (a) & ~SIGN_BIT))
#define v_quick_sqrt v_sqrt
#define v_inverse(a) (1 / (a))
#define v_inverse_sqrt(a) (1 / v_sqrt (a))
#define v_round_to_half(a) EACH_LANE ((_Float16) (a)[lane])

INLINE V
v_sqrt (V a)
{
#ifdef __AVX__
  __asm__("vsqrtps %0, %0" : "+v"(a));
  return a;
#else
  return EACH_LANE (__builtin_sqrtf (a[lane]));
#endif
}

/* From 2^23 on a float has no fraction, so adding that rounds to the nearest even number. */
INLINE V
v_round (V a)
{
  const V size = v_abs (a);

  return choose (size < 0x1p23f, (V) ((M) (size + 0x1p23f - 0x1p23f) | ((M) a & SIGN_BIT)), a);
}

/* NaN stays. */
INLINE V
limit_size (V a, float most)
{
  return choose (a < -most, splat (-most), choose (a > most, splat (most), a));
}

/* @a times 2 to the @exponent, in two steps so that it may overflow or become subnormal. */
INLINE V
scale (V a, V exponent)
{
  const M whole = __builtin_convertvector(exponent, M), half = whole >> 1;

  return a * (V) (((U) half + 127) << 23) * (V) (((U) whole - (U) half + 127) << 23);
}

/* Splits a positive @a into a power of 2 and a factor within the square root of 2 of 1. */
INLINE V
split (V a, V *exponent)
{
  const M subnormal = a < 0x1p-126f;
  const U bits = (U) choose (subnormal, a * 0x1p23f, a);
  const M whole = (M) (bits - (U) splat (0.70710678f)) >> 23;

  *exponent = __builtin_convertvector(whole - (subnormal & 23), V);
  return (V) (bits - ((U) whole << 23));
}

/* What has to be added to a logarithm that split() led to: 0, unless @a is out of its range. */
INLINE V
find_log_limit (V a)
{
  return choose (a > 0, choose (a < INFINITE, splat (0), a),
      choose (a == 0, splat (-INFINITE), splat (NOT_A_NUMBER)));
}

/* Of a number that is known to be small. */
#define round_small(a) ((a) + 0x1.8p23f - 0x1.8p23f)

INLINE V
v_exp (V a)
{
  const V x = limit_size (a, 110), whole = round_small (x * (float) (1 / LN_2));
  const V rest = x - whole * LN_2_HIGH - whole * LN_2_LOW;
  V sum = splat (1.0f / 5040);

  sum = sum * rest + 1.0f / 720;
  sum = sum * rest + 1.0f / 120;
  sum = sum * rest + 1.0f / 24;
  sum = sum * rest + 1.0f / 6;
  sum = sum * rest + 0.5f;
  return scale ((sum * rest + 1) * rest + 1, whole);
}

/* By log (x) = 2 atanh ((x - 1) / (x + 1)). */
INLINE V
v_log (V a)
{
  V exponent;
  const V x = split (a, &exponent), z = (x - 1) / (x + 1), s = z * z;
  const V tail = (((s * (2.0f / 9) + 2.0f / 7) * s + 2.0f / 5) * s + 2.0f / 3) * s;

  return exponent * LN_2_HIGH + (z * 2 + (z * tail + (exponent * LN_2_LOW + find_log_limit (a))));
}

/* In float64, since the logarithm's error is multiplied by @b, and so that 3^2 is 9. */
INLINE V
raise_size (V size, V b)
{
  V exponent;
  const Doubles x = __builtin_convertvector(split (size, &exponent), Doubles);
  const Doubles z = (x - 1) / (x + 1), s = z * z;
  const Doubles series =
      (((((s * (1.0 / 13) + 1.0 / 11) * s + 1.0 / 9) * s + 1.0 / 7) * s + 1.0 / 5) * s + 1.0 / 3) *
          s +
      1;
  const Doubles twos = __builtin_convertvector(b, Doubles) *
      (z * series * (2 / LN_2) +
          __builtin_convertvector(exponent + find_log_limit (size), Doubles));
  const V rough = limit_size (__builtin_convertvector(twos, V), 160), whole = round_small (rough);
  const Doubles r = (twos - __builtin_convertvector(whole, Doubles)) * LN_2;
  const Doubles tail =
      (((r * (1.0 / 40320) + 1.0 / 5040) * r + 1.0 / 720) * r + 1.0 / 120) * r + 1.0 / 24;
  const V factor = __builtin_convertvector((((tail * r + 1.0 / 6) * r + 0.5) * r + 1) * r + 1, V);

  return scale (choose (v_abs (rough) == 160, splat (1), factor), whole);
}

/* With the special cases of pow(). */
INLINE V
v_power (V a, V b)
{
  const V size = v_abs (a), half = b * 0.5f;
  const V result = choose (b == 0, splat (1), choose (size == 1, size, raise_size (size, b)));
  const M odd = v_round (half) != half;

  return choose (v_round (b) == b, (V) ((M) result | (odd & (M) a & SIGN_BIT)),
      choose (a < 0, choose (size < INFINITE, splat (NOT_A_NUMBER), result), result));
}
