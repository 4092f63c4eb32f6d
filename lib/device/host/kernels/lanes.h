/* Values on a CPU: a vector register holds the same band of neighbouring pixels. No header is
 * included, which halves the time to compile. */

#if defined(__AVX512F__)
#define LANES 16
#define LIST_LANES(f, x) LIST_4 (f, x, 0), LIST_4 (f, x, 4), LIST_4 (f, x, 8), LIST_4 (f, x, 12)
#elif defined(__AVX__)
#define LANES 8
#define LIST_LANES(f, x) LIST_4 (f, x, 0), LIST_4 (f, x, 4)
#else
#define LANES 4
#define LIST_LANES(f, x) LIST_4 (f, x, 0)
#endif
#define LIST_4(f, x, lane) f (x, lane), f (x, (lane + 1)), f (x, (lane + 2)), f (x, (lane + 3))

#define INLINE static inline __attribute__ ((always_inline))
#ifdef __clang__
#define UNROLL_ALL _Pragma ("clang loop unroll(full)")
#else
#define UNROLL_ALL _Pragma ("GCC unroll 64")
#endif
#define UNROLL_FEW UNROLL_ALL
#define UNROLL_SOME
#define UNROLL_NONE
#define UNROLL_FOR_REGISTERS
#define LANE(value, i) (value)[i]
#define UNIT_ENTRY __attribute__ ((visibility ("hidden")))
#define UNIT_TABLES at->tables
#define NOT_A_NUMBER __builtin_nanf ("")
#define INFINITE __builtin_inff ()
#define ROUND_UP(count, unit) (((count) + (unit) -1) / (unit) * (unit))
#define VECTOR(type) __attribute__ ((vector_size (LANES * sizeof (type)))) type

typedef VECTOR (float) V;
typedef VECTOR (int) M;
typedef VECTOR (unsigned) U;
/* Only for arithmetic: compilers compare vectors that are wider than a register lane by lane. */
typedef VECTOR (double) Doubles;

#define EACH_LANE(value) \
  ({ \
    V result = { 0 }; \
    UNROLL_ALL for (int lane = 0; lane < LANES; lane++) result[lane] = (value); \
    result; \
  })

INLINE V
splat (float value)
{
  return value - (V){ 0 };
}

INLINE V
choose (M condition, V a, V b)
{
  return (V) ((condition & (M) a) | (~condition & (M) b));
}

/* For each format, its type and the one through which it converts to and from float fastest. */
#define TYPE_U8 unsigned char
#define TYPE_U16 unsigned short
#define TYPE_S16 short
#define TYPE_U32 unsigned
#define TYPE_S32 int
#define TYPE_F16 _Float16
#define TYPE_F32 float
#define TYPE_F64 double
#define VIA_U8 int
#define VIA_U16 int
#define VIA_S16 int
#define VIA_U32 long long
#define VIA_S32 int
#define VIA_F16 float
#define VIA_F32 float
#define VIA_F64 float
#define JOIN(a, b) a##b
#define TYPE(format) JOIN (TYPE_, format)
#define VIA(format) JOIN (VIA_, format)

/* Loads a vector of samples as their VIA type. Left to itself, GCC widens short ones in two halves
 * that meet in memory, which stalls every load. */
#define WIDEN(format, samples) JOIN (WIDEN_, format) (samples)
#define WIDEN_PLAINLY(format, samples) \
  ({ \
    VECTOR (TYPE (format)) narrow; \
    __builtin_memcpy (&narrow, samples, sizeof narrow); \
    __builtin_convertvector(narrow, VECTOR (VIA (format))); \
  })
#if defined(__AVX2__) && defined(__F16C__)
#define WIDEN_BY(instruction, format, samples) \
  ({ \
    VECTOR (VIA (format)) wide; \
    __asm__(instruction " %1, %0" : "=v"(wide) : "m"(*(const TYPE (format) (*)[LANES]) samples)); \
    wide; \
  })
#else
#define WIDEN_BY(instruction, format, samples) WIDEN_PLAINLY (format, samples)
#endif
#define WIDEN_U8(samples) WIDEN_BY ("vpmovzxbd", U8, samples)
#define WIDEN_U16(samples) WIDEN_BY ("vpmovzxwd", U16, samples)
#define WIDEN_S16(samples) WIDEN_BY ("vpmovsxwd", S16, samples)
#define WIDEN_F16(samples) WIDEN_BY ("vcvtph2ps", F16, samples)
#define WIDEN_U32(samples) WIDEN_PLAINLY (U32, samples)
#define WIDEN_S32(samples) WIDEN_PLAINLY (S32, samples)
#define WIDEN_F32(samples) WIDEN_PLAINLY (F32, samples)
#define WIDEN_F64(samples) WIDEN_PLAINLY (F64, samples)

typedef unsigned long size_t;
typedef TYPE (IN_FORMAT) In;
typedef TYPE (OUT_FORMAT) Out;
