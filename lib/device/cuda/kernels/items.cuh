/* The skeleton for routines: a thread for each item, or a block for each that wants a team. */

#define ABREAST 32
#define TEAM (THREADS / BLOCK_COLUMNS)
#define MEMBER (threadIdx.x % TEAM)
#define SHARED __shared__
#define meet() __syncthreads ()
#define GST_CUBE_UNROLL UNROLL
#define SELDOM INLINE

struct Place {
  GstCubeArguments arguments;
};

INLINE float
read_sample (const char *from)
{
  Samples<IN_FORMAT, 1> sample;

  sample.read (from);
  return sample.get (0);
}

INLINE void
write_sample (char *to, float value)
{
  Samples<OUT_FORMAT, 1> sample = {};

  sample.set (0, value);
  sample.write (to);
}

INLINE void
copy_sample (char *to, const char *from)
{
  Samples<IN_FORMAT, 1> sample;

  sample.read (from);
  sample.write (to);
}

#define lowest_bit(bits) (__ffs (bits) - 1)
#define add_count(count, more) atomicAdd (count, (unsigned long long) (more))
#define add_total(total, more) atomicAdd (total, (double) (more))

INLINE double
add_abreast (double value)
{
  UNROLL_ALL
  for (int distance = ABREAST / 2; distance; distance /= 2)
    value += __shfl_down_sync (~0u, value, distance);
  return value;
}

#define add_shared(count, more) atomicAdd (count, more)
#define lower_shared(least, value) atomicMin (least, value)

INLINE unsigned
add_up_to_member (unsigned value)
{
  __shared__ unsigned totals[ABREAST];
  const auto scan = [] (unsigned sum) {
    UNROLL_FEW
    for (int distance = 1; distance < ABREAST; distance *= 2) {
      const unsigned before = __shfl_up_sync (~0u, sum, distance);
      sum += MEMBER % ABREAST >= distance ? before : 0;
    }
    return sum;
  };

  value = scan (value);
  meet ();
  if (MEMBER % ABREAST == ABREAST - 1)
    totals[MEMBER / ABREAST] = value;
  meet ();

  const unsigned total = MEMBER % ABREAST < MEMBER / ABREAST ? totals[MEMBER % ABREAST] : 0;
  return value + __shfl_sync (~0u, scan (total), ABREAST - 1);
}

INLINE void item (const Place *at, int line, unsigned index);

extern "C" __global__ void
__launch_bounds__ (THREADS, BLOCKS) gst_cube_pass (const GstCubeArguments arguments)
{
  const size_t first = (size_t) blockIdx.x * BLOCK_COLUMNS;
  const unsigned index = (unsigned) (first % ITEMS) + threadIdx.x / TEAM;
  const unsigned line = (unsigned) (first / ITEMS) + index / ITEMS;
  const Place at = { arguments };

  if (line < arguments.lines)
    item (&at, line, index % ITEMS);
}
