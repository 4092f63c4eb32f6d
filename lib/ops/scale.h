/* Refusing frames that are in other units than an op assumes. Headers often state no scale, so only
 * the samples can tell: a few pixels of the first buffer are worked out on the host. */
#pragma once

#include "ops/op.h"

#include <gst/cube/reader.h>

/* The root mean square of @spectrum's good bands, leaving out those that are NaN. */
gdouble gst_cube_scale_get_level (const GstCubeInfo *info, const gdouble *spectrum);

/* In place of a level: the op has no spectra, and needs reflectance from 0 to 1. */
#define GST_CUBE_SCALE_FRACTIONS NAN

/* Has the stream, as it is now, compared with spectra whose brightest has this @level. It does not
 * end the pass, and does nothing for a stage that has the argument `scale`. */
void gst_cube_scale_check (GstCubeLowering *l, gdouble level);
/* The same for the stream as it was before it was reshaped. */
void gst_cube_scale_check_unshaped (GstCubeLowering *l, gdouble level);
/* Has the chain's input compared with @reader's image, whose samples @info describes. */
gboolean gst_cube_scale_check_background (
    GstCubeLowering *l, GstCubeReader *reader, const GstCubeInfo *info, GError **error);
