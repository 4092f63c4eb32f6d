/* The skeleton for a CPU: a block is part of a line, walked a vector of pixels at a time.
 *
 * BIP is transposed, a vector at a time. The rows of other layouts may be staged: a block copies
 * them to or from the stack, so that memory sees one row after another. */

#define BLOCKS_PER_LINE ((WIDTH + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS)
#define ALIGNED __attribute__ ((aligned (CACHE_LINE)))

INLINE void process (const Place *at);

/* Where @count columns start, if they are to end within the line. */
INLINE size_t
fit (size_t column, size_t count)
{
  return column + count <= WIDTH ? column : count < WIDTH ? WIDTH - count : 0;
}

INLINE const In *
find_block (const GstCubeArguments *arguments, size_t block)
{
  return (const In *) arguments->input + block / BLOCKS_PER_LINE * IN_LINE_STRIDE +
      block % BLOCKS_PER_LINE * BLOCK_COLUMNS * IN_COLUMN_STRIDE;
}

INLINE void
add_saturated (unsigned long long *total, U counts)
{
  unsigned long long sum = 0;

  UNROLL_ALL
  for (int lane = 0; lane < LANES; lane++)
    sum += counts[lane];
  if (sum)
    __atomic_fetch_add (total, sum, __ATOMIC_RELAXED);
}

INLINE void
run_block (const GstCubeArguments *arguments, const GstCubeWord *tables, size_t block)
{
  const size_t lines = arguments->lines, line = block / BLOCKS_PER_LINE;
  const size_t start = block % BLOCKS_PER_LINE * BLOCK_COLUMNS, left = fit (start, LANES);
  const size_t end = start + BLOCK_COLUMNS < WIDTH ? start + BLOCK_COLUMNS : WIDTH;
  const In *input = (const In *) arguments->input + line * IN_LINE_STRIDE;
  const In *input_end = (const In *) arguments->input + lines * IN_LINE_STRIDE;
  const In *next_block = find_block (arguments, block + 1);
  Out *output = (Out *) arguments->output + line * OUT_LINE_STRIDE;
  const int streamed = IS_STREAMED (lines);
  U saturated = { 0 };
  V in_tile[IN_TRANSPOSED ? IN_BANDS : 1], out_tile[OUT_TRANSPOSED ? OUT_BANDS : 1];
  In in_rows[IN_STAGED ? IN_BANDS : 1][ROW (In)] ALIGNED;
  Out out_rows[OUT_STAGED ? OUT_BANDS : 1][ROW (Out)] ALIGNED;

  for (size_t band = 0; IN_STAGED && band < IN_BANDS; band++)
    copy_bytes (
        in_rows[band], input + band * IN_BAND_STRIDE (lines) + left, (end - left) * sizeof (In));

  for (size_t next = start; next < end; next += LANES) {
    const size_t column = fit (next, LANES);
    const Place at = {
      .input = IN_STAGED ? in_rows[0] + column - left : input + column * IN_COLUMN_STRIDE,
      .output = OUT_STAGED ? out_rows[0] + column - left : output + column * OUT_COLUMN_STRIDE,
      .ahead = IN_SCATTERED ? next_block + (next - start) / LANES * IN_BAND_STRIDE (lines)
                            : input + (next + LANES) * IN_COLUMN_STRIDE + LEAD / sizeof (In),
      .target = streamed ? 0
          : OUT_STAGED   ? output + start + (next - start) / LANES * OUT_BAND_STRIDE (lines)
                         : output + next * OUT_COLUMN_STRIDE,
      .in_tile = in_tile,
      .out_tile = out_tile,
      .planes = arguments->planes,
      .plane_tile = next / PLANE_TILE,
      .plane_lane = LANES == PLANE_TILE ? 0 : column - fit (next - next % PLANE_TILE, PLANE_TILE),
      .line = arguments->first_line + line,
      .lines = lines,
      .tables = tables,
      .parameters = arguments->parameters,
      .measures = arguments->earlier,
      .saturated = &saturated,
      .first_lane = next - column,
    };

#if IN_TRANSPOSED
    read_spectra (in_tile, at.input, input_end);
#endif
    process (&at);
#if OUT_TRANSPOSED
    write_spectra (at.output, out_tile, PIXELS, streamed);
#endif
  }

  for (size_t band = 0; OUT_STAGED && band < OUT_BANDS; band++)
    write_bytes (output + band * OUT_BAND_STRIDE (lines) + left, out_rows[band],
        (end - left) * sizeof (Out), streamed);
  if ((OUT_STAGED || OUT_TRANSPOSED) && streamed)
    end_streaming ();
  add_saturated (arguments->totals, saturated);
}

void
gst_cube_pass (
    const GstCubeArguments *arguments, const GstCubeWord *tables, size_t first, size_t end)
{
  for (size_t block = first; block < end; block++)
    run_block (arguments, tables, block);
}
