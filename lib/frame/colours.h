#pragma once

#include <gst/cube/info.h>

/* Red, green and blue from 0 to 255 for each of @info's classes: its own, or else ours. */
gdouble *gst_cube_info_get_class_colours (const GstCubeInfo *info);
void gst_cube_info_set_class_colours (GstCubeInfo *info, const gdouble *colours);
