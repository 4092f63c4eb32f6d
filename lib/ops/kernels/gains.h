/* Multiplies each band by its float at `planes`. */
INLINE void
item (const Place *at, int line, unsigned index)
{
  float products[RUN];

  if (is_spare (index))
    return;
  FOR_RUN (k) {
    LOCATE (index, k);
    products[k] = get (line, column, band) * ((const float *) at->arguments.planes)[band];
  }
  FOR_RUN (k) {
    LOCATE (index, k);
    put (line, column, band, products[k]);
  }
}
