/* The keys of every STEP-th pixel of an image, from the output's place `origin` on. An item is the
 * strip's next such pixel, whatever its line. */
INLINE void
item (const Place *at, int line, unsigned index)
{
  const unsigned long long start = (unsigned long long) at->arguments.first_line * WIDTH;
  const size_t place = (size_t) line * ITEMS + index;
  const unsigned long long pixel = (STEP - start % STEP) % STEP + place * STEP;
  unsigned *keys = (unsigned *) at->arguments.output + at->arguments.origin + place;

  if (pixel / WIDTH >= (unsigned) at->arguments.input_lines)
    return;
  for (unsigned band = 0; band < IN_BANDS; band++)
    keys[band * ROOM] = to_key (get ((int) (pixel / WIDTH), (unsigned) (pixel % WIDTH), band));
}
