/* The skeleton for routines on a CPU: a block is some items of a line. */

#ifdef __clang__
#define INDEPENDENT _Pragma ("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma ("GCC ivdep")
#endif

typedef struct {
  GstCubeArguments arguments;
  const GstCubeWord *tables;
  unsigned column; /* with the band, only BY_ROWS */
  unsigned band;
} Place;

#define ABREAST 1
#define TEAM 1
#define MEMBER 0
#define SHARED
#define meet()
#define SELDOM static __attribute__ ((noinline, cold))
#define WORD(i) (at->tables[i])
#define IN_SIZE sizeof (In)
#define OUT_SIZE sizeof (Out)

#define PRAGMA(text) _Pragma (#text)
#define GST_CUBE_UNROLL(count) PRAGMA (GCC unroll count)
#define sqrt __builtin_sqrt
#define lowest_bit(bits) __builtin_ctz (bits)
#define add_abreast(value) (value)
#define add_up_to_member(value) (value)
#define add_shared(count, more) (*(count) += (more))
#define lower_shared(least, value) (*(least) = (value) < *(least) ? (value) : *(least))
#define read_sample(from) ((float) *(const In *) (from))
#define write_sample(to, value) (*(Out *) (to) = (Out) (value))
#define copy_sample(to, from) __builtin_memcpy (to, from, IN_SIZE)

INLINE void
add_count (unsigned long long *count, unsigned long long more)
{
  __atomic_fetch_add (count, more, __ATOMIC_RELAXED);
}

INLINE void
add_total (double *total, double more)
{
  double seen, sum;

  __atomic_load (total, &seen, __ATOMIC_RELAXED);
  do
    sum = seen + more;
  while (!__atomic_compare_exchange (total, &seen, &sum, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

INLINE void item (const Place *at, int line, unsigned index);

#if BY_ROWS
/* An item makes one sample, and a block is some rows of them as they lie in memory. The compiler
 * can then turn a row's loop into vectors. */
#define RUN 1
#define LOCATE(index, k) const unsigned column = at->column, band = at->band
#define is_spare(index) 0

#define PLANAR_OUTPUT (OUT_COLUMN_STRIDE == 1)
#define PER_LINE (PLANAR_OUTPUT ? OUT_BANDS : OUT_WIDTH)
#define ROW_LENGTH (PLANAR_OUTPUT ? OUT_WIDTH : OUT_BANDS)

INLINE void
make_sample (Place *at, int line, unsigned row, unsigned place)
{
  at->column = PLANAR_OUTPUT ? place : row;
  at->band = PLANAR_OUTPUT ? row : place;
  item (at, line, 0);
}

INLINE void
run_one (Place *at, int line, unsigned row)
{
  /* The last is apart, since an edge may make it a case of its own. */
  INDEPENDENT
  for (unsigned place = 0; place < ROW_LENGTH - PLANAR_OUTPUT; place++)
    make_sample (at, line, row, place);
  if (PLANAR_OUTPUT)
    make_sample (at, line, row, ROW_LENGTH - 1);
}
#else
#define PER_LINE ITEMS
#define run_one item
#endif

INLINE void
run_block (const GstCubeArguments *arguments, const GstCubeWord *tables, size_t block)
{
  const size_t blocks_per_line = (PER_LINE + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
  const unsigned start = block % blocks_per_line * BLOCK_COLUMNS;
  Place at = { *arguments, tables };

  for (unsigned index = start; index < start + BLOCK_COLUMNS && index < PER_LINE; index++)
    run_one (&at, block / blocks_per_line, index);
}

void
gst_cube_pass (
    const GstCubeArguments *arguments, const GstCubeWord *tables, size_t first, size_t end)
{
  for (size_t block = first; block < end; block++)
    run_block (arguments, tables, block);
}
