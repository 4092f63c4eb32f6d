/* Moving bytes on a CPU. */

#define CACHE_LINE 64

/* An output this large would be gone from the cache before anything read it. */
#define IS_STREAMED(lines) ((size_t) (lines) *OUT_WIDTH * OUT_BANDS * sizeof (Out) > 24 << 20)

/* Into the second level of the cache, which has room for a block. */
#define prefetch(address) __builtin_prefetch (address, 0, 2)

/* A store that goes round the cache, and so does not first read what it replaces. */
INLINE void
stream (M *to, M words)
{
#if defined(__clang__)
  __builtin_nontemporal_store (words, to);
#elif defined(__AVX__)
  __asm__("vmovntps %1, %0" : "=m"(*to) : "v"(words));
#else
  *to = words;
#endif
}

/* Other threads see what was streamed only after this. */
INLINE void
end_streaming (void)
{
#ifdef __SSE__
  __builtin_ia32_sfence ();
#endif
}

INLINE M
read_words (const void *from)
{
  M words;

  __builtin_memcpy (&words, from, sizeof words);
  return words;
}

INLINE void
write_words (void *to, M words)
{
  /* Keeps a loop of these from becoming a call or a string instruction, both slow to start. */
  __asm__("" : "+r"(to));
  __builtin_memcpy (to, &words, sizeof words);
}

INLINE void
copy_bytes (void *to, const void *from, size_t size)
{
  if (size < sizeof (M)) {
    __builtin_memcpy (to, from, size);
    return;
  }
  for (size_t done = 0; done < size - sizeof (M); done += sizeof (M))
    write_words ((char *) to + done, read_words ((const char *) from + done));
  write_words (
      (char *) to + size - sizeof (M), read_words ((const char *) from + size - sizeof (M)));
}

/* Only whole lines of the cache gain from being streamed. */
INLINE void
write_bytes (void *target, const void *source, size_t size, int streamed)
{
  char *to = target;
  const char *from = source;
  size_t done = -(size_t) to % CACHE_LINE;

  if (!streamed || size < 4 * CACHE_LINE) {
    copy_bytes (to, from, size);
    return;
  }
  if (done)
    __builtin_memcpy (to, from, done);
  for (; done + CACHE_LINE <= size; done += CACHE_LINE) {
    UNROLL_ALL
    for (size_t i = 0; i < CACHE_LINE; i += sizeof (M))
      stream ((M *) (to + done + i), read_words (from + done + i));
  }
  if (done < size)
    __builtin_memcpy (to + done, from + done, size - done);
}
