#pragma once

#include <glib.h>

/* The values that @percent of the finite ones lie below and above, interpolated as by NumPy. There
 * are @count, at every @stride of @values. Returns FALSE if none is finite. */
gboolean gst_cube_find_percentiles (
    const gfloat *values, gsize count, gsize stride, gdouble percent, gdouble *low, gdouble *high);
