/* Every STEP-th pixel of an image. Lines differ in how many they hold, so the last may be NaN. */
INLINE void
item (const Place *at, int line, unsigned index)
{
  const unsigned long long start = ((unsigned long long) at->arguments.first_line + line) * WIDTH;
  const unsigned long long column = (STEP - start % STEP) % STEP + index * STEP;

  for (unsigned band = 0; band < IN_BANDS; band++)
    put (line, index, band, column < WIDTH ? get (line, (int) column, band) : NOT_A_NUMBER);
}
