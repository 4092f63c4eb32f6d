#pragma once

#include <glib.h>

/* Makes the @rows by @columns samples at @from the columns and rows of @to. Strides are from row to
 * row, in samples. */
void gst_cube_transpose (guint8 *to, gsize to_stride, const guint8 *from, gsize from_stride,
    gsize rows, gsize columns, gsize sample_size);
