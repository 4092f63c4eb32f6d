INLINE void
item (const Place *at, int line, unsigned index)
{
  if (is_spare (index))
    return;
  FOR_RUN (k) {
    LOCATE (index, k);
    const char *from = find_input (at, at->arguments.origin + line, LEFT + column, band);
#ifdef AS_FLOATS
    put (line, column, band, read_sample (from));
#else
    copy_sample (find_output (at, line, column, band), from);
#endif
  }
}
