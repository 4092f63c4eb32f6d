/* From an image's moments to the matrix that scores its pixels. Both are laid out as
 * device/products.h says. */
#pragma once

#include <glib.h>

typedef enum {
  GST_CUBE_METHOD_RX, /* no scores, and the distance */
  GST_CUBE_METHOD_MF,
  GST_CUBE_METHOD_ACE, /* each whitened target's share of the whitened pixel, and the distance */
  GST_CUBE_METHOD_PCA,
  GST_CUBE_METHOD_MNF,
} GstCubeMethod;

typedef struct {
  GstCubeMethod method;
  guint bands;
  guint scores; /* targets or components */
  gdouble *targets; /* [target][band] */
} GstCubeModel;

gboolean gst_cube_model_has_distance (const GstCubeModel *model);
/* These are of the matrix. */
guint gst_cube_model_count_panels (const GstCubeModel *model);
gsize gst_cube_model_get_size (const GstCubeModel *model);
/* The fewest pixels from which it can be estimated. */
guint gst_cube_model_get_pixels_needed (const GstCubeModel *model);

gsize gst_cube_model_get_scratch_size (const GstCubeModel *model);
/* @differences are moments too, for MNF alone. @matrix must be zeros, or an earlier solution. It
 * fails only if LAPACK does not converge. */
gboolean gst_cube_model_solve (const GstCubeModel *model, const gdouble *moments,
    const gdouble *differences, gdouble *scratch, gdouble *matrix);
