/* A block is SHARERS equal parts, of whole warps, that have the same pixels and divide their bands.
 * That puts more threads on a tile of shared memory, or on a small strip. A band is still the same
 * across a warp, so weights are still operands from constant memory. */

constexpr int PART = THREADS / SHARERS;

/* The first SCRATCH_BYTES are for gathering, and for wide projections. */
extern __shared__ uint4 shared[];

/* The shuffle tells the compiler that a warp agrees on it. */
INLINE int
find_sharer ()
{
  return SHARERS == 1 ? 0 : __shfl_sync (~0u, threadIdx.x / PART, 0);
}

INLINE int
share_edge (int sharer, int length, int grain)
{
  return (unsigned) sharer * ((length + grain - 1) / grain) / SHARERS * grain;
}

#define share_start(at, length, grain) share_edge ((at)->sharer, length, grain)
#define share_end(at, length, grain) min (share_edge ((at)->sharer + 1, length, grain), length)
#define leads(at) ((at)->sharer == 0)

/* Knowing that its low bits are zero, the compiler would OR offsets into it, where sums become
 * part of a load. Knowing its terms, it would add them up again for every band. */
INLINE long
conceal (long number)
{
  asm("" : "+l"(number));
  return number;
}

#define FOR_SOME(...) IN_RUNS_OF (BANDS_AT_ONCE, __VA_ARGS__)

/* The scratch holds GATHERED values from each thread. */
INLINE float &
scratch (int sharer, int slot, int lane)
{
  float *own = (float *) shared + threadIdx.x % PART;

  return own[((sharer * GATHERED + slot) * LANES + lane) * PART];
}

INLINE void
offer (int sharer, int slot, V value)
{
  UNROLL_FEW
  for (int lane = 0; lane < LANES; lane++)
    scratch (sharer, slot, lane) = value.lanes[lane];
}

INLINE V
take (int sharer, int slot)
{
  EACH_LANE (V, scratch (sharer, slot, i));
}

/* One sharer adds up each sum, always in the same order, and all take the result. */
template <int count>
INLINE void
add_shares (int sharer, V *sums)
{
  UNROLL_FEW
  for (int first = 0; SHARERS > 1 && first < count; first += GATHERED) {
    UNROLL_FEW
    for (int slot = 0; slot < GATHERED; slot++) {
      if (first + slot < count)
        offer (sharer, slot, sums[first + slot]);
    }
    __syncthreads ();
    UNROLL_NONE
    for (int slot = sharer; slot < GATHERED && first + slot < count; slot += SHARERS) {
      V total = take (0, slot);
      UNROLL_FEW
      for (int other = 1; other < SHARERS; other++)
        total = total + take (other, slot);
      offer (0, slot, total);
    }
    __syncthreads ();
    UNROLL_FEW
    for (int slot = 0; slot < GATHERED; slot++) {
      if (first + slot < count)
        sums[first + slot] = take (0, slot);
    }
    __syncthreads ();
  }
}

template <typename Best>
INLINE void
compare_shares (int sharer, Best &best)
{
  if (SHARERS == 1)
    return;
  offer (sharer, 0, best.key), offer (sharer, 1, best.band);
  offer (sharer, 2, best.value + best.spoilt);
  __syncthreads ();
  UNROLL_FEW
  for (int other = 0; other < SHARERS; other++) {
    const V key = take (other, 0), band = take (other, 1), value = take (other, 2);
    const M better = (key < best.key) | ((key == best.key) & (band < best.band));

    best.key = choose (better, key, best.key);
    best.band = choose (better, band, best.band);
    best.value = choose (better, value, best.value);
    best.spoilt = best.spoilt + value * splat (0);
  }
  __syncthreads ();
}

#define gather_sums(at, sums, count) add_shares<count> ((at)->sharer, sums)
#define gather_best(at, best) compare_shares ((at)->sharer, best)
