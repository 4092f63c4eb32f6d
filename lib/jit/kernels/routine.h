/* What a routine can call, the same on every device.
 *
 * A routine is for work that is not a function of one pixel. It is scalar C that also compiles as
 * C++, and defines
 *
 *   INLINE void item (const Place *at, int line, unsigned index)
 *
 * which is run, in no order, for each line of the launch and each index below ITEMS. A device's own
 * files supply the Place, whose member `arguments` is the launch's, and read_sample(),
 * write_sample(), copy_sample(), add_count(), add_total(), lowest_bit(), sqrt(), GST_CUBE_UNROLL(),
 * WORD() and ABREAST, which is how many neighbouring items it runs in step. If all of those call
 * add_abreast(), the first gets the sum. SELDOM declares a function that few items call. A device
 * with no items abreast also has INDEPENDENT, for a loop whose steps may run at once.
 *
 * Where a program asks for a team and the device has such, each item is run by TEAM threads, which
 * MEMBER numbers; otherwise TEAM is 1. They have in common what is declared SHARED, and change it
 * at once by add_shared() and lower_shared(). All must call meet(), which waits for the others, and
 * add_up_to_member(), which sums a value over the caller and those before it. */

/* Lines are counted from the input's first, and those before it are in `earlier`. */
INLINE int
has_line (const Place *at, int line)
{
  return line >= -at->arguments.earlier_lines && line < at->arguments.input_lines;
}

/* Sizes are 64 bits wide, which is slow on a GPU; but what lies within a line fits an int. */
#define FIND_SAMPLE(side, line, column, band, lines) \
  (side##_SIZE * \
      ((line) *side##_LINE_STRIDE + \
          (ABREAST > 1 && side##_BAND_STRIDE (2) == side##_BAND_STRIDE (1) \
                  ? (size_t) ((column) * (unsigned) side##_COLUMN_STRIDE + \
                        (band) * (unsigned) side##_BAND_STRIDE (1)) \
                  : (column) *side##_COLUMN_STRIDE + (band) *side##_BAND_STRIDE (lines))))

INLINE const char *
find_input (const Place *at, int line, unsigned column, unsigned band)
{
  const int lines = line < 0 ? at->arguments.earlier_lines : at->arguments.input_lines;
  const char *strip = (const char *) (line < 0 ? at->arguments.earlier : at->arguments.input);

  return strip + FIND_SAMPLE (IN, line < 0 ? line + lines : line, column, band, lines);
}

INLINE char *
find_output (const Place *at, int line, unsigned column, unsigned band)
{
  return (char *) at->arguments.output + FIND_SAMPLE (OUT, line, column, band, at->arguments.lines);
}

#define get(line, column, band) read_sample (find_input (at, line, column, band))
#define put(line, column, band, value) write_sample (find_output (at, line, column, band), value)

/* A GPU needs many loads in flight, so an item may take a run of RUN things. This is its @k-th, if
 * @abreast items take turns at things that lie side by side. */
INLINE unsigned
find_in_run (unsigned index, unsigned k, unsigned run, unsigned abreast)
{
  return index / abreast * (abreast * run) + index % abreast + k * abreast;
}

#ifndef LOCATE
/* Declares the `column` and `band` of the @k-th of an item's samples of the output, which are taken
 * in the order of their memory. Past the line's end it is the last sample again. */
#define LOCATE(index, k) \
  const unsigned place = find_in_run (index, k, RUN, ABREAST), \
                 within = place < OUT_WIDTH * OUT_BANDS ? place : OUT_WIDTH * OUT_BANDS - 1, \
                 column = OUT_COLUMN_STRIDE == 1 ? within % OUT_WIDTH : within / OUT_BANDS, \
                 band = OUT_COLUMN_STRIDE == 1 ? within / OUT_WIDTH : within % OUT_BANDS

/* Items come in whole groups, so the last few may have nothing to do. */
#define is_spare(index) (find_in_run (index, 0, RUN, ABREAST) >= OUT_WIDTH * OUT_BANDS)
#endif

#define FOR_RUN(k) UNROLL_ALL for (int k = 0; k < RUN; k++)

/* Whether a sample of the input is not missing. */
INLINE int
is_finite (float value)
{
  return IN_ALWAYS_FINITE || value - value == 0;
}
