/* The skeleton for BIP on either side, where a pixel's bands lie together. A block owns RUNS runs
 * of RUN pixels, which are RUN_STRIDE pixels apart, and deals them out to a sharer's threads in
 * turn. A run's spectra are one piece of memory, which the block moves to or from shared memory 16
 * bytes at a time; each then takes IN_PITCH or OUT_PITCH bytes. A side whose pitch is 0 is read or
 * written in place. */

/* Where spectra are very long, some threads have to repeat others. */
constexpr unsigned SLOTS = RUNS * RUN;

struct Place {
  const char *input[LANES];
  char *output[LANES];
  const char *planes;
  unsigned long long *saturated;
  size_t pixel[LANES]; /* of the image; past the strip's end, another one again */
  bool own[LANES];
  unsigned column; /* of all lanes, where there are per-column references */
  unsigned lines; /* of the strip */
  int sharer;
  const float *parameters;
  const float *measures;
};

INLINE V
load (const Place *at, long band)
{
  V value;

  UNROLL_FEW
  for (int i = 0; i < LANES; i++) {
    Samples<IN_FORMAT, 1> sample;
    sample.read<IN_PITCH == 0> (at->input[i] + band * IN_BAND_STRIDE (at->lines) * IN_SIZE);
    value.lanes[i] = sample.get (0);
  }
  return value;
}

template <Format format, bool per_pixel, size_t bands>
INLINE V
load_plane (const Place *at, const char *plane, long band)
{
  V value;

  UNROLL_FEW
  for (int i = 0; i < LANES; i++) {
    const size_t pixel = per_pixel ? at->pixel[i] : at->column;
    Samples<format, 1> sample;

    const char *own = plane +
        (pixel / PLANE_TILE * bands * PLANE_TILE + pixel % PLANE_TILE) * sample_size<format>;
    sample.read (own + band * (PLANE_TILE * sample_size<format>) );
    value.lanes[i] = sample.get (0);
  }
  return value;
}

INLINE void
store (const Place *at, long band, V value)
{
  UNROLL_FEW
  for (int i = 0; i < LANES; i++) {
    Samples<OUT_FORMAT, 1> sample = {};

    sample.set (0, value.lanes[i]);
    if ((OUT_PITCH && SLOTS >= PART) || at->own[i])
      sample.write (at->output[i] + band * OUT_BAND_STRIDE (at->lines) * OUT_SIZE);
  }
}

INLINE void
count_saturated (const Place *at, V count)
{
  UNROLL_FEW
  for (int i = 0; i < LANES; i++) {
    if (at->own[i] && count.lanes[i] > 0)
      atomicAdd (at->saturated, (unsigned long long) count.lanes[i]);
  }
}

/* Where byte @offset of a run of spectra is in shared memory. */
template <unsigned size, unsigned pitch>
INLINE unsigned
spread (unsigned offset)
{
  return offset + offset / size * (pitch - size);
}

/* With per-pixel references, frames are the first to leave the cache, so that those stay. */
INLINE void
start_fetch (char *tile, const char *run, unsigned bytes)
{
  constexpr auto place = spread<IN_BANDS * IN_SIZE, IN_PITCH>;
#if __CUDA_ARCH__ >= 800
  unsigned long long policy;

  if (PIXEL_PLANES)
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  else
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
#endif

  UNROLL_NONE
  for (unsigned offset = threadIdx.x * 16; offset + 16 <= bytes; offset += THREADS * 16) {
#if __CUDA_ARCH__ >= 800
    /* All of these are in flight at once, and none takes a register. */
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(
                     (unsigned) __cvta_generic_to_shared (tile + place (offset))),
        "l"(run + offset), "l"(policy));
#else
    *(uint4 *) (tile + place (offset)) = __ldg ((const uint4 *) (run + offset));
#endif
  }
  if (threadIdx.x < bytes % 16)
    tile[place (bytes - 1 - threadIdx.x)] = run[bytes - 1 - threadIdx.x];
}

INLINE void
finish_fetches ()
{
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads ();
}

INLINE void
flush_tile (const char *tile, char *run, unsigned bytes)
{
  constexpr auto place = spread<OUT_BANDS * OUT_SIZE, OUT_PITCH>;

  UNROLL_NONE
  for (unsigned offset = threadIdx.x * 16; offset + 16 <= bytes; offset += THREADS * 16) {
    const uint4 words = *(const uint4 *) (tile + place (offset));
    if (PIXEL_PLANES)
      __stcs ((uint4 *) (run + offset), words);
    else
      *(uint4 *) (run + offset) = words;
  }
  if (threadIdx.x < bytes % 16)
    run[bytes - 1 - threadIdx.x] = tile[place (bytes - 1 - threadIdx.x)];
}

INLINE void process (const Place *at);

extern "C" __global__ void
__launch_bounds__ (THREADS, BLOCKS) gst_cube_pass (const GstCubeArguments arguments)
{
  constexpr unsigned across = RUN_STRIDE / RUN;
  /* Every other launch goes backwards, and finds the references that the last one left cached. */
  const unsigned block =
      PIXEL_PLANES && arguments.launch % 2 ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  const size_t pixels = (size_t) arguments.lines * WIDTH,
               first = (size_t) (block / across) * RUNS * RUN_STRIDE + block % across * RUN;
  const char *input = (const char *) arguments.input;
  char *output = (char *) arguments.output;
  char *in_tile = (char *) shared + SCRATCH_BYTES, *out_tile = in_tile + SLOTS * IN_PITCH;
  const auto find_run = [&] (unsigned run) { return first + (size_t) run * RUN_STRIDE; };
  const auto count_run = [&] (unsigned run) {
    return find_run (run) < pixels ? (unsigned) min (pixels - find_run (run), (size_t) RUN) : 0;
  };
  Place at;

  if (first >= pixels)
    return;
  if constexpr (IN_PITCH != 0) {
    UNROLL_FEW
    for (int run = 0; run < RUNS; run++)
      start_fetch (in_tile + run * RUN * IN_PITCH, input + find_run (run) * IN_BANDS * IN_SIZE,
          count_run (run) * IN_BANDS * IN_SIZE);
  }

  UNROLL_FEW
  for (int i = 0; i < LANES; i++) {
    const unsigned slot = i * PART + threadIdx.x % PART;
    const unsigned within = min (slot % RUN, count_run (0) - 1);

    at.own[i] = slot < SLOTS && slot % RUN < count_run (slot / RUN);

    const unsigned run = at.own[i] ? slot / RUN : 0;
    const size_t pixel = find_run (run) + within, line = pixel / WIDTH, column = pixel % WIDTH;
    at.input[i] = IN_PITCH ? in_tile + (run * RUN + within) * IN_PITCH
                           : input + (line * IN_LINE_STRIDE + column * IN_COLUMN_STRIDE) * IN_SIZE;
    at.output[i] = OUT_PITCH
        ? out_tile + slot * OUT_PITCH
        : output + (line * OUT_LINE_STRIDE + column * OUT_COLUMN_STRIDE) * OUT_SIZE;
    at.pixel[i] = (size_t) arguments.first_line * WIDTH + pixel;
    if (i == 0)
      at.column = column;
  }
  at.planes = arguments.planes;
  at.saturated = (unsigned long long *) arguments.totals;
  at.lines = arguments.lines;
  at.sharer = find_sharer ();
  at.parameters = arguments.parameters;
  at.measures = (const float *) arguments.earlier;

  if constexpr (IN_PITCH != 0)
    finish_fetches ();
  process (&at);
  if constexpr (OUT_PITCH != 0) {
    __syncthreads ();
    UNROLL_FEW
    for (int run = 0; run < RUNS; run++)
      flush_tile (out_tile + run * RUN * OUT_PITCH, output + find_run (run) * OUT_BANDS * OUT_SIZE,
          count_run (run) * OUT_BANDS * OUT_SIZE);
  }
}
