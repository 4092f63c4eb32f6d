/* The skeleton for routines: a thread for each item. */

#define ABREAST 32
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

INLINE void item (const Place *at, int line, unsigned index);

extern "C" __global__ void
__launch_bounds__ (THREADS) gst_cube_pass (const GstCubeArguments arguments)
{
  const size_t first = (size_t) blockIdx.x * THREADS;
  const unsigned index = (unsigned) (first % ITEMS) + threadIdx.x;
  const unsigned line = (unsigned) (first / ITEMS) + index / ITEMS;
  const Place at = { arguments };

  if (line < arguments.lines)
    item (&at, line, index % ITEMS);
}
