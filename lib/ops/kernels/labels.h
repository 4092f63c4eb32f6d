/* Labels the pixels of a region for totals.h: from an image of LABEL_LINES lines, or as 0 if it has
 * none; and as 65535 where a sample is missing in a band whose word in the tables is set.
 *
 * Given an int at `earlier`, it works only if that is set, and then also clears the TOTALS. */
INLINE void
item (const Place *at, int line, unsigned index)
{
  const unsigned short *labels = (const unsigned short *) at->arguments.planes;
  const size_t y = LABEL_LINES > 1 ? at->arguments.first_line + line : 0;
  const int *needed = (const int *) at->arguments.earlier;
  int whole = 1;

  if (needed && !*needed)
    return;
  for (size_t i = index; needed && line == 0 && i < TOTALS; i += ITEMS)
    ((double *) at->arguments.totals)[i] = 0;
  UNROLL_ALL
  for (unsigned band = 0; band < IN_BANDS; band++)
    whole &= !WORD (band).index | is_finite (get (at->arguments.origin + line, LEFT + index, band));
  put (line, index, 0, !whole ? 65535 : LABEL_LINES ? labels[y * WIDTH + LEFT + index] : 0);
}
