#include "transpose.h"

#include <string.h>

/* In bytes: what a vector register holds on any processor. */
#define SIDE 16

/* So that the size of a sample is a constant in each copy. */
#define SPECIALISED static inline __attribute__ ((always_inline))

typedef guint8 Row __attribute__ ((vector_size (SIDE)));

/* The samples in one half of @a and of @b, in turn. Byte @i of that comes from: */
#define SOURCE(i, size, half) \
  ((i) / (size) % 2 * SIDE + (half) *SIDE / 2 + (i) / (size) / 2 * (size) + (i) % (size))
#define FOUR(i, ...) \
  SOURCE (i, __VA_ARGS__), SOURCE ((i) + 1, __VA_ARGS__), SOURCE ((i) + 2, __VA_ARGS__), \
      SOURCE ((i) + 3, __VA_ARGS__)
#define ZIP(...) \
  __builtin_shufflevector (a, b, FOUR (0, __VA_ARGS__), FOUR (4, __VA_ARGS__), \
      FOUR (8, __VA_ARGS__), FOUR (12, __VA_ARGS__))

SPECIALISED Row
zip (Row a, Row b, gboolean upper, gsize size)
{
  if (size == 1)
    return upper ? ZIP (1, 1) : ZIP (1, 0);
  if (size == 2)
    return upper ? ZIP (2, 1) : ZIP (2, 0);
  if (size == 4)
    return upper ? ZIP (4, 1) : ZIP (4, 0);
  return upper ? ZIP (8, 1) : ZIP (8, 0);
}

/* Shuffling the rows as one does cards, once for each bit of their count, turns a square over. */
SPECIALISED void
turn_square (guint8 *to, gsize to_stride, const guint8 *from, gsize from_stride, gsize size)
{
  const gsize count = SIDE / size;
  Row rows[SIDE], next[SIDE];

#pragma GCC unroll 16
  for (gsize i = 0; i < count; i++)
    memcpy (rows + i, from + i * from_stride * size, SIDE);
#pragma GCC unroll 4
  for (gsize bit = 1; bit < count; bit *= 2) {
#pragma GCC unroll 16
    for (gsize i = 0; i < count; i++)
      next[i] = zip (rows[i / 2], rows[(i + count) / 2], i % 2 == 1, size);
    memcpy (rows, next, count * SIDE);
  }
#pragma GCC unroll 16
  for (gsize i = 0; i < count; i++)
    memcpy (to + i * to_stride * size, rows + i, SIDE);
}

SPECIALISED void
transpose (guint8 *to, gsize to_stride, const guint8 *from, gsize from_stride, gsize rows,
    gsize columns, gsize size)
{
  const gsize count = SIDE / size;

  if (rows < count || columns < count) {
    for (gsize y = 0; y < rows; y++) {
      for (gsize x = 0; x < columns; x++)
        memcpy (to + (x * to_stride + y) * size, from + (y * from_stride + x) * size, size);
    }
    return;
  }
  /* The last square of a row or column overlaps the one before. */
  for (gsize column = 0; column < columns; column += count) {
    for (gsize row = 0; row < rows; row += count) {
      gsize x = MIN (column, columns - count), y = MIN (row, rows - count);
      turn_square (to + (x * to_stride + y) * size, to_stride, from + (y * from_stride + x) * size,
          from_stride, size);
    }
  }
}

void
gst_cube_transpose (guint8 *to, gsize to_stride, const guint8 *from, gsize from_stride, gsize rows,
    gsize columns, gsize sample_size)
{
  if (sample_size == 1)
    transpose (to, to_stride, from, from_stride, rows, columns, 1);
  else if (sample_size == 2)
    transpose (to, to_stride, from, from_stride, rows, columns, 2);
  else if (sample_size == 4)
    transpose (to, to_stride, from, from_stride, rows, columns, 4);
  else
    transpose (to, to_stride, from, from_stride, rows, columns, 8);
}
