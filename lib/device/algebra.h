/* Linear algebra in float64 on a GPU, by cuSOLVER and cuBLAS. Matrices are in its memory, with a
 * column's @n values together. Any thread may queue work, on any of the GPU's streams. */
#pragma once

#include <gst/cube/stream.h>

typedef struct _GstCubeAlgebra GstCubeAlgebra;

/* Fails unless the process has loaded cuSOLVER itself, as PyTorch does. To load it takes longer
 * than a whole start, and a copy of our choosing could displace the one that the application
 * needs. It takes some 150 MiB of @device, which therefore has one for all, and keeps it. */
GstCubeAlgebra *gst_cube_algebra_get (GstCubeDevice *device, GError **error);

/* How many @doubles of scratch the next function needs. */
gboolean gst_cube_algebra_count_scratch (
    GstCubeAlgebra *self, gint n, gint *doubles, GError **error);
/* Replaces the lower triangle of @square by its Cholesky factor L, and @count @columns by L⁻¹ times
 * them. @failed, on the device too, becomes 0 if there is such a factor. */
gboolean gst_cube_algebra_whiten (GstCubeAlgebra *self, GstCubeStream *stream, gint n,
    gdouble *square, gdouble *columns, gint count, gdouble *scratch, gint doubles, gint *failed,
    GError **error);
/* Makes @products the transpose of @square times @count @columns. */
gboolean gst_cube_algebra_multiply (GstCubeAlgebra *self, GstCubeStream *stream, gint n,
    const gdouble *square, const gdouble *columns, gint count, gdouble *products, GError **error);
