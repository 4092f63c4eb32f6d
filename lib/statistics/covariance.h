/* What is made from a covariance. Square matrices here are LAPACK's, with a column's values
 * together, and only their upper triangles count. */
#pragma once

#include <glib.h>

/* The covariance of some pixels, times a factor. */
typedef struct {
  const gdouble *moments; /* as device/products.h says */
  gint bands;
  gdouble factor;
} GstCubeCovariance;

/* Writes the columns from @first to @end of the square @matrix. */
void gst_cube_covariance_write (
    const GstCubeCovariance *covariance, gsize first, gsize end, gdouble *matrix);

/* Whether the traces of a covariance and of its inverse, which bound the extreme eigenvalues, prove
 * that no direction is to be dropped. */
gboolean gst_cube_covariance_keeps_all (gdouble trace, gdouble inverse_trace);

/* Makes @whitening a triangle V for which V V' is the pseudo-inverse. @scratch is as large. */
gboolean gst_cube_covariance_whiten (
    const GstCubeCovariance *covariance, gdouble *whitening, gdouble *scratch);

/* Replaces the last @count columns of the symmetric @matrix by its leading eigenvectors, the first
 * of them last. Those that are dropped are zero, and with @whiten the rest are divided by their
 * standard deviations. */
gboolean gst_cube_covariance_decompose (gdouble *matrix, gint n, gint count, gboolean whiten);
