/* Reads an image as a reference's samples, on all cores. */
#pragma once

#include "jit/graph.h"

#include <gst/cube/reader.h>

/* What is learnt of an image's samples while it is read. */
typedef struct {
  gdouble saturation;
  guint64 saturated;
  gdouble peak;
  guint64 at_peak;
} GstCubeClipping;

/* Fills @plane from the image's @bands: with its pixels, or the mean of each column or of all, as
 * the plane's size says. Means leave out the samples that are missing. */
gboolean gst_cube_plane_decode (GstCubePlane *plane, GstCubeReader *reader, const guint *bands,
    GstCubeClipping *clipping, GError **error);
