/* The skeleton for BIL and BSQ, where a band's pixels lie side by side. On each of LINES lines a
 * thread owns PATCHES patches of COLUMNS pixels, and a warp's patches follow one another. A
 * sharer's warps lie below one another, to find each other's per-column references in the cache. */

constexpr int PATCH_STRIDE = 32 * COLUMNS, LINE_LANES = PATCHES * COLUMNS;

struct Place {
  const char *input[LINES];
  char *output;
  const char *planes;
  unsigned long long *saturated;
  unsigned line[LINES]; /* of the image; past the strip's end, its last again */
  unsigned column;
  unsigned lines; /* of the strip */
  /* The rest repeat other threads' pixels, and are not stored. */
  unsigned own_lines;
  bool own[PATCHES];
  int sharer;
  const float *parameters;
  const float *measures;
};

template <Format format>
INLINE void
read_line (V &value, int line, const char *from)
{
  UNROLL_FEW
  for (int patch = 0; patch < PATCHES; patch++) {
    Samples<format, COLUMNS> samples;

    samples.read (from + patch * PATCH_STRIDE * sample_size<format>);
    UNROLL_FEW
    for (int i = 0; i < COLUMNS; i++)
      value.lanes[line * LINE_LANES + patch * COLUMNS + i] = samples.get (i);
  }
}

INLINE V
load (const Place *at, long band)
{
  V value;

  UNROLL_FEW
  for (int y = 0; y < LINES; y++)
    read_line<IN_FORMAT> (value, y, at->input[y] + band * IN_BAND_STRIDE (at->lines) * IN_SIZE);
  return value;
}

template <Format format, bool per_pixel, size_t bands>
INLINE V
load_plane (const Place *at, const char *plane, long band)
{
  V value;

  UNROLL_FEW
  for (int y = 0; y < (per_pixel ? LINES : 1); y++) {
    const size_t first = (per_pixel ? at->line[y] * bands * WIDTH : 0) + at->column;
    const char *own = (const char *) conceal ((long) (plane + first * sample_size<format>) );

    read_line<format> (value, y, own + band * WIDTH * sample_size<format>);
  }
  UNROLL_FEW
  for (int i = LINE_LANES; !per_pixel && i < LANES; i++)
    value.lanes[i] = value.lanes[i % LINE_LANES];
  return value;
}

INLINE bool
owns (const Place *at, int lane)
{
  return lane / LINE_LANES < at->own_lines && at->own[lane / COLUMNS % PATCHES];
}

INLINE void
store (const Place *at, long band, V value)
{
  UNROLL_FEW
  for (int lane = 0; lane < LANES; lane += COLUMNS) {
    const size_t offset = lane / LINE_LANES * OUT_LINE_STRIDE + lane % LINE_LANES * 32;
    Samples<OUT_FORMAT, COLUMNS> samples = {};

    UNROLL_FEW
    for (int i = 0; i < COLUMNS; i++)
      samples.set (i, value.lanes[lane + i]);
    if (owns (at, lane))
      samples.write (at->output + (offset + band * OUT_BAND_STRIDE (at->lines)) * OUT_SIZE);
  }
}

INLINE void
count_saturated (const Place *at, V count)
{
  unsigned long long total = 0;

  UNROLL_FEW
  for (int i = 0; i < LANES; i++) {
    if (owns (at, i))
      total += (unsigned) count.lanes[i];
  }
  if (total)
    atomicAdd (at->saturated, total);
}

INLINE void process (const Place *at);

extern "C" __global__ void
__launch_bounds__ (THREADS, BLOCKS) gst_cube_pass (const GstCubeArguments arguments)
{
  constexpr unsigned across = (WIDTH + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
  const unsigned left = blockIdx.x % across * BLOCK_COLUMNS;
  /* With several patches, a line's last block overlaps the one before. */
  const unsigned wanted =
      (PATCHES > 1 ? min (left, WIDTH - BLOCK_COLUMNS) : left) + threadIdx.x % 32 * COLUMNS;
  const unsigned column = min (wanted, WIDTH - COLUMNS);
  const unsigned top = (blockIdx.x / across * (PART / 32) + threadIdx.x % PART / 32) * LINES;
  Place at;

  if (top >= arguments.lines)
    return;
  UNROLL_FEW
  for (int y = 0; y < LINES; y++) {
    const unsigned line = min (top + y, arguments.lines - 1);
    at.input[y] = (const char *) conceal (
        (long) arguments.input + (line * IN_LINE_STRIDE + column) * IN_SIZE);
    at.line[y] = arguments.first_line + line;
  }
  UNROLL_FEW
  for (int patch = 0; patch < PATCHES; patch++)
    at.own[patch] =
        WIDTH % BLOCK_COLUMNS == 0 || (wanted < WIDTH && wanted + patch * PATCH_STRIDE >= left);
  at.output = (char *) arguments.output + (top * OUT_LINE_STRIDE + column) * OUT_SIZE;
  at.planes = arguments.planes;
  at.saturated = (unsigned long long *) arguments.totals;
  at.column = column;
  at.lines = arguments.lines;
  at.own_lines = arguments.lines - top;
  at.sharer = find_sharer ();
  at.parameters = arguments.parameters;
  at.measures = (const float *) arguments.earlier;
  process (&at);
}
