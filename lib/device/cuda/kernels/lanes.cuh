/* Values on a GPU: a thread keeps one register for each of its LANES pixels. */

#define INLINE static __device__ __forceinline__
#define PRAGMA(text) _Pragma (#text)
#define UNROLL(count) PRAGMA (unroll count)
#define UNROLL_ALL UNROLL (32)
/* For a loop that is sure to be short. From sm_100 on, NVRTC heeds a count before it knows the
 * length, and takes seconds over copies that it then drops. */
#define UNROLL_FEW PRAGMA (unroll)
#define UNROLL_SOME UNROLL (BANDS_AT_ONCE)
#define UNROLL_NONE UNROLL (1)
#define UNROLL_FOR_REGISTERS PRAGMA (unroll)
#define LANE(value, i) (value).lanes[i]
#define UNIT_ENTRY INLINE
#define UNIT_TABLES tables
#define NOT_A_NUMBER __int_as_float (0x7fc00000)
#define INFINITE __int_as_float (0x7f800000)

typedef unsigned long size_t;

/* A weight in constant memory is an operand of the instruction that uses it. */
#if CONSTANT_TABLES
__constant__ __align__ (16) GstCubeWord tables[TABLE_WORDS];
#else
__device__ __align__ (16) GstCubeWord tables[TABLE_WORDS];
#endif
#define WORD(i) (tables[i])

struct V {
  float lanes[LANES];
};

struct M {
  bool lanes[LANES];
};

/* One pixel's arrays are already as a unit wants them. Long ones are in memory, and slow to copy.
 */
#if LANES == 1
#define CALL(entry, from, bands, to, out_bands) \
  UNROLL_FOR_REGISTERS for (int b = 0; b < out_bands; b++) to[b] = splat (NOT_A_NUMBER); \
  entry ((const float *) from, (float *) to, &UNIT_TABLES->number)
#endif

#define EACH_LANE(Result, value) \
  { \
    Result result; \
    UNROLL_FEW for (int i = 0; i < LANES; i++) result.lanes[i] = (value); \
    return result; \
  }
#define UNARY(name, function) INLINE V name (V a) EACH_LANE (V, function (a.lanes[i]))
#define OPERATOR(Result, Operand, sign) \
  INLINE Result operator sign (Operand a, Operand b) EACH_LANE (Result, a.lanes[i] sign b.lanes[i])

INLINE float
quick_inverse (float x)
{
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE float
quick_sqrt (float x)
{
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE unsigned short
to_half (float x)
{
  unsigned short bits;

  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

INLINE float
from_half (unsigned short bits)
{
  float x;

  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

/* Inlined in every lane, it takes seconds to compile. */
static __device__ __noinline__ float
power (float x, float y)
{
  return powf (x, y);
}

/* clang-format off */
OPERATOR (V, V, +)
OPERATOR (V, V, -)
OPERATOR (V, V, *)
OPERATOR (V, V, /)
OPERATOR (M, V, <)
OPERATOR (M, V, <=)
OPERATOR (M, V, ==)
OPERATOR (M, V, !=)
OPERATOR (M, M, &)
OPERATOR (M, M, |)
UNARY (operator-, -)
UNARY (v_abs, fabsf)
UNARY (v_sqrt, sqrtf)
UNARY (v_quick_sqrt, quick_sqrt)
UNARY (v_inverse, quick_inverse)
UNARY (v_inverse_sqrt, rsqrtf)
UNARY (v_exp, expf)
UNARY (v_log, logf)
UNARY (v_round, rintf)
INLINE V v_round_to_half (V a) EACH_LANE (V, from_half (to_half (a.lanes[i])))
INLINE V v_power (V a, V b) EACH_LANE (V, power (a.lanes[i], b.lanes[i]))
INLINE V splat (float value) EACH_LANE (V, value)
INLINE V choose (M m, V a, V b) EACH_LANE (V, m.lanes[i] ? a.lanes[i] : b.lanes[i])
    /* clang-format on */
