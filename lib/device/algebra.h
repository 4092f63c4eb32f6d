/* Linear algebra in float64 on a GPU, by cuSOLVER and cuBLAS. Matrices are in its memory, with a
 * column's @n values together, and work is queued on one stream. */
#pragma once

#include <gst/cube/stream.h>

typedef struct _GstCubeAlgebra GstCubeAlgebra;

/* Fails unless the process has loaded cuSOLVER itself, as PyTorch does. To load it takes longer
 * than a whole start, and a copy of our choosing could displace the one that the application
 * needs. */
GstCubeAlgebra *gst_cube_algebra_new (GstCubeStream *stream, gint n, GError **error);
/* Its work must be over. */
void gst_cube_algebra_free (GstCubeAlgebra *algebra);
/* In doubles. */
gsize gst_cube_algebra_get_scratch (GstCubeAlgebra *algebra);

/* Replaces the lower triangle of @square by its Cholesky factor L, and @count @columns by L⁻¹ times
 * them. @failed, on the device too, becomes 0 if there is such a factor. */
gboolean gst_cube_algebra_whiten (GstCubeAlgebra *algebra, gdouble *square, gdouble *columns,
    gint count, gdouble *scratch, gint *failed, GError **error);
/* Makes @products the transpose of @square times @count @columns. */
gboolean gst_cube_algebra_multiply (GstCubeAlgebra *algebra, const gdouble *square,
    const gdouble *columns, gint count, gdouble *products, GError **error);
