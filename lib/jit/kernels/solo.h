/* A device may give each pixel to several threads, which then divide the long loops. Each finds its
 * own sums and winners, and gathers the others'. Once only short loops remain, one thread leads and
 * the rest stop. These are the same calls for a device whose threads work alone. */
#ifndef SHARERS

#define share_start(at, length, grain) 0
#define share_end(at, length, grain) (length)
#define conceal(number) (number)
#define leads(at) 1
#define gather_sums(at, sums, count)
#define gather_best(at, best)
#define FOR_SOME(i, first, end, ...) UNROLL_SOME for (int i = (first); i < (end); i++) __VA_ARGS__

/* One tile of a wide projection. Its source's bands are staged a piece at a time, and each piece is
 * multiplied. Then the totals are read, between publishing and retiring each STAGED of them. */
typedef struct {
  V staged[STAGED];
  V totals[WIDEST_PRODUCT];
} Product;

#define start_product(at, product, tile) clear ((product).totals, tile)
#define FOR_STAGED(length, ...) FOR_SOME (__VA_ARGS__)
/* Whether a step has its band for the first time, and so is to add it to the sums. */
enum {
  fresh = 1
};
#define stage(at, product, row, value) ((product).staged[row] = (value))
#define publish(at, product, part)
#define get_total(at, product, part, k) ((product).totals[(part) + (k)])
#define retire(at, product)

/* Half of a CPU's registers. Fewer sums would wait for each other. */
#define SUMS_AT_ONCE (LANES >= 16 ? 16 : 8)

INLINE void
multiply_staged (const Place *at, Product *product, int tile, int rows, long weights)
{
  for (int first = 0; first < tile; first += SUMS_AT_ONCE) {
    V sums[SUMS_AT_ONCE];

    clear (sums, SUMS_AT_ONCE);
    for (int row = 0; row < rows; row++)
      accumulate (at, sums, SUMS_AT_ONCE, product->staged[row], weights + row * tile + first);
    settle (product->totals + first, sums, SUMS_AT_ONCE);
  }
}

#define multiply_piece(at, product, tile, rows, weights) \
  multiply_staged (at, &(product), tile, rows, TABLE_WORDS + (weights))

#endif
