/* Least squares with no negative abundance. */
#pragma once

#include "ops/op.h"

/* A pixel keeps half the square of this in float64. */
#define GST_CUBE_MOST_NONNEGATIVE 100

/* Makes the stream the abundances in @pixel of independent @spectra, which are [spectrum][@pixel's
 * band] and have these @names. There are as many as @pixel has bands; or one more, and then the
 * abundances sum to 1. LAPACK must have been loaded. */
gboolean gst_cube_fit_nonnegative (GstCubeLowering *l, GstCubeNode *pixel, const gdouble *spectra,
    const GPtrArray *names, GError **error);
