/* Copies the planes from FIRST on, as the one piece of memory that they are. A pass would go by
 * lines, which split the words of a device's memory unless the width happens to suit it. */
#define LINE_SAMPLES ((size_t) WIDTH * OUT_BANDS)

INLINE void
item (const Place *at, int line, unsigned index)
{
  const size_t lines = at->arguments.lines;
  const size_t first = (size_t) line * ITEMS * RUN + find_in_run (index, 0, RUN, ABREAST);
  const char *from = (const char *) at->arguments.input + (FIRST * lines * WIDTH + first) * IN_SIZE;
  char *to = (char *) at->arguments.output + first * OUT_SIZE;
  float samples[RUN];

  if (first + (RUN - 1) * ABREAST >= lines * LINE_SAMPLES) {
    for (size_t i = 0; first + i < lines * LINE_SAMPLES; i += ABREAST)
      write_sample (to + i * OUT_SIZE, read_sample (from + i * IN_SIZE));
    return;
  }
  FOR_RUN (k)
    samples[k] = read_sample (from + k * ABREAST * IN_SIZE);
  FOR_RUN (k)
    write_sample (to + k * ABREAST * OUT_SIZE, samples[k]);
}
