/* The skeleton for routines on a CPU: a block is some items of a line. */

typedef struct {
  GstCubeArguments arguments;
  const GstCubeWord *tables;
} Place;

#define ABREAST 1
#define WORD(i) (at->tables[i])
#define IN_SIZE sizeof (In)
#define OUT_SIZE sizeof (Out)

#define lowest_bit(bits) __builtin_ctz (bits)
#define add_abreast(value) (value)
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

INLINE void
run_block (const GstCubeArguments *arguments, const GstCubeWord *tables, size_t block)
{
  const size_t blocks_per_line = (ITEMS + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
  const unsigned start = block % blocks_per_line * BLOCK_COLUMNS;
  const Place at = { *arguments, tables };

  for (unsigned index = start; index < start + BLOCK_COLUMNS && index < ITEMS; index++)
    item (&at, block / blocks_per_line, index);
}

void
gst_cube_pass (
    const GstCubeArguments *arguments, const GstCubeWord *tables, size_t first, size_t end)
{
  for (size_t block = first; block < end; block++)
    run_block (arguments, tables, block);
}
