/* Samples in a GPU's memory, COUNT of them at a time in as few accesses as hold them. */

enum Format {
  U8,
  U16,
  S16,
  U32,
  S32,
  F16,
  F32,
  F64
};

template <Format format>
constexpr int sample_size = format == U8              ? 1
    : format == F64                                   ? 8
    : format == U16 || format == S16 || format == F16 ? 2
                                                      : 4;

/* A sample with more digits than a float has. Only the input can be of such a format. */
template <typename Wide>
INLINE float
narrow (Wide sample)
{
#ifdef IN_NO_DATA
  if (sample == IN_NO_DATA)
    return NOT_A_NUMBER;
#endif
  return sample;
}

/* In PTX, lest the compiler see that the word is short and take the slow conversion for those. */
INLINE float
from_word (unsigned word)
{
  float value;

  asm("cvt.rn.f32.u32 %0, %1;" : "=f"(value) : "r"(word));
  return value;
}

template <Format format, int COUNT> struct Samples {
  static constexpr int BYTES = sample_size<format> * COUNT;
  unsigned words[(BYTES + 3) / 4];

  /* Read-only global memory, whose loads may be moved ahead of any store; or else shared. */
  template <bool global = true> __device__ __forceinline__ void read (const char *from)
  {
#define READ(type, at) (global ? __ldg ((const type *) from + (at)) : ((const type *) from)[at])
    if constexpr (BYTES == 1) {
      words[0] = READ (unsigned char, 0);
    } else if constexpr (BYTES == 2) {
      words[0] = READ (unsigned short, 0);
    } else if constexpr (BYTES == 4) {
      words[0] = READ (unsigned, 0);
    } else if constexpr (BYTES == 8) {
      const uint2 pair = READ (uint2, 0);
      words[0] = pair.x, words[1] = pair.y;
    } else {
      UNROLL_FEW
      for (int i = 0; i < BYTES / 4; i += 4) {
        const uint4 four = READ (uint4, i / 4);
        words[i] = four.x, words[i + 1] = four.y, words[i + 2] = four.z, words[i + 3] = four.w;
      }
    }
#undef READ
  }

  __device__ __forceinline__ void write (char *to) const
  {
    if constexpr (BYTES == 1) {
      *(unsigned char *) to = words[0];
    } else if constexpr (BYTES == 2) {
      *(unsigned short *) to = words[0];
    } else if constexpr (BYTES == 4) {
      *(unsigned *) to = words[0];
    } else if constexpr (BYTES == 8) {
      *(uint2 *) to = make_uint2 (words[0], words[1]);
    } else {
      UNROLL_FEW
      for (int i = 0; i < BYTES / 4; i += 4)
        ((uint4 *) to)[i / 4] = make_uint4 (words[i], words[i + 1], words[i + 2], words[i + 3]);
    }
  }

  /* The conversion unit is slow, so a packed short integer is put in the mantissa of 2^23 instead.
   */
  __device__ __forceinline__ float get (int i) const
  {
    const unsigned word = words[i * sample_size<format> / 4], big = 0x4b000000;

    if constexpr (COUNT == 1 && (format == U8 || format == U16))
      return from_word (word);
    else if constexpr (format == U8)
      return __uint_as_float (__byte_perm (word, big, 0x7440 + i % 4)) - 8388608.f;
    else if constexpr (format == U16)
      return __uint_as_float (__byte_perm (word, big, i % 2 ? 0x7432 : 0x7410)) - 8388608.f;
    else if constexpr (format == S16)
      return __uint_as_float (__byte_perm (word ^ 0x80008000, big, i % 2 ? 0x7432 : 0x7410)) -
          8421376.f;
    else if constexpr (format == U32)
      return narrow (word);
    else if constexpr (format == S32)
      return narrow ((int) word);
    else if constexpr (format == F16)
      return from_half (word >> i % 2 * 16);
    else if constexpr (format == F32)
      return __uint_as_float (word);
    else
      return narrow (__hiloint2double (words[2 * i + 1], word));
  }

  /* The words must start as zero. */
  __device__ __forceinline__ void set (int i, float value)
  {
    constexpr int size = sample_size<format>;

    if constexpr (format == F64)
      words[2 * i] = __double2loint (value), words[2 * i + 1] = __double2hiint (value);
    else if constexpr (format == F32)
      words[i] = __float_as_uint (value);
    else if constexpr (format == U32)
      words[i] = __float2uint_rn (value);
    else if constexpr (format == S32)
      words[i] = __float2int_rn (value);
    else
      words[i * size / 4] |= (format == F16 ? to_half (value) : __float2int_rn (value) & 0xffffu)
          << i * size % 4 * 8;
  }
};

constexpr int IN_SIZE = sample_size<IN_FORMAT>, OUT_SIZE = sample_size<OUT_FORMAT>;

#define PER_COLUMN false
#define PER_PIXEL true
#define LOAD_PLANE(format, per_pixel, offset, bands, band) \
  load_plane<format, per_pixel, bands> (at, at->planes + (offset), band)
