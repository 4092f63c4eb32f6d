/* Least squares with no negative abundance. */
#pragma once

#include "jit/graph.h"

/* A pixel keeps half the square of this in float64. */
#define GST_CUBE_MOST_NONNEGATIVE 100

/* The abundances in @pixel of @count independent @spectra, which are [spectrum][@pixel's band].
 * There are as many as @pixel has bands; or one more, and then the abundances sum to 1. LAPACK must
 * have been loaded. */
GstCubeNode *gst_cube_node_fit_nonnegative (
    GstCubeNode *pixel, const gdouble *spectra, guint count);
