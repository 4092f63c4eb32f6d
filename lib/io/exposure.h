/* The exposure that a file states. */
#pragma once

#include <gst/cube/info.h>

/* In ms, and 0 if it is not known. A camera with two detectors has one for each. */
typedef struct {
  gdouble first;
  gdouble second;
  guint split; /* the first band of the second detector, from 0; 0 if there is only one */
} GstCubeExposure;

gboolean gst_cube_exposure_equal (GstCubeExposure a, GstCubeExposure b);
/* That of @info's bands, where they are some of its origin's and that has two detectors. */
GstCubeExposure gst_cube_exposure_of_origin (const GstCubeInfo *info);
/* A header's keys, each followed by its value. */
gchar **gst_cube_exposure_format (GstCubeExposure exposure, guint bands);
