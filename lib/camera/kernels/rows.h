/* Lines in any layout to rows of video, PITCH bytes apart. An item is a pixel. With no input, the
 * rows are black. */
INLINE void
item (const Place *at, int line, unsigned column)
{
  char *pixel = (char *) at->arguments.output + (size_t) line * PITCH + column * IN_BANDS * IN_SIZE;

  for (unsigned band = 0; band < IN_BANDS; band++) {
    if (at->arguments.input)
      copy_sample (
          pixel + band * IN_SIZE, find_input (at, at->arguments.origin + line, column, band));
    else
      write_sample (pixel + band * IN_SIZE, 0);
  }
}
