/* What comes before a unit's source on a GPU. NVRTC has the functions of <math.h> built in, but no
 * standard header, so the types and constants that a CPU's unit sees are here. */

namespace GST_CUBE_SPACE {
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;

/* C takes any number where it wants a double, but to C++ a call such as sqrt (2) is ambiguous. */
#define GST_CUBE_ONE(name) \
  using ::name; \
  template <typename A> double name (A a) \
  { \
    return ::name ((double) a); \
  }
#define GST_CUBE_TWO(name) \
  using ::name; \
  template <typename A, typename B> double name (A a, B b) \
  { \
    return ::name ((double) a, (double) b); \
  }
/* clang-format off */
GST_CUBE_ONE (acos) GST_CUBE_ONE (acosh) GST_CUBE_ONE (asin) GST_CUBE_ONE (asinh) GST_CUBE_ONE (atan)
GST_CUBE_ONE (atanh) GST_CUBE_ONE (cbrt) GST_CUBE_ONE (ceil) GST_CUBE_ONE (cos) GST_CUBE_ONE (cosh)
GST_CUBE_ONE (erf) GST_CUBE_ONE (erfc) GST_CUBE_ONE (exp) GST_CUBE_ONE (exp2) GST_CUBE_ONE (expm1)
GST_CUBE_ONE (fabs) GST_CUBE_ONE (floor) GST_CUBE_ONE (lgamma) GST_CUBE_ONE (log) GST_CUBE_ONE (log10)
GST_CUBE_ONE (log1p) GST_CUBE_ONE (log2) GST_CUBE_ONE (rint) GST_CUBE_ONE (round) GST_CUBE_ONE (sin)
GST_CUBE_ONE (sinh) GST_CUBE_ONE (sqrt) GST_CUBE_ONE (tan) GST_CUBE_ONE (tanh) GST_CUBE_ONE (tgamma)
GST_CUBE_ONE (trunc)
GST_CUBE_TWO (atan2) GST_CUBE_TWO (copysign) GST_CUBE_TWO (fdim) GST_CUBE_TWO (fmax) GST_CUBE_TWO (fmin)
GST_CUBE_TWO (fmod) GST_CUBE_TWO (hypot) GST_CUBE_TWO (pow) GST_CUBE_TWO (remainder)
    /* clang-format on */

    static __device__ __forceinline__ void GST_CUBE_FUNCTION (const float *, float *);
} // namespace GST_CUBE_SPACE

static __device__ __forceinline__ void
GST_CUBE_ENTRY (const float *in, float *out, const float *)
{
  GST_CUBE_SPACE::GST_CUBE_FUNCTION (in, out);
}

#define GST_CUBE_DATA ((const float *) ::tables + GST_CUBE_OFFSET)
#define DATA GST_CUBE_DATA

#define GST_CUBE_PRAGMA(text) _Pragma (#text)
#define GST_CUBE_UNROLL(count) GST_CUBE_PRAGMA (unroll count)

#define restrict __restrict__
#define NAN __int_as_float (0x7fc00000)
#define INFINITY __int_as_float (0x7f800000)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double) INFINITY)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI (1 / M_PI)
#define M_2_PI (2 / M_PI)
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 (M_SQRT2 / 2)
#define FLT_EPSILON 0x1p-23f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu

/* A loop whose length is not a constant stays a loop. */
#if GST_CUBE_UNROLLED
#undef GST_CUBE_UNROLL
#define GST_CUBE_UNROLL(count)
#define for _Pragma ("unroll") for
#endif
