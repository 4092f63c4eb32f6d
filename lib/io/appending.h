/* A strip that a thread of its own is adding to a file. */
#pragma once

#include "output.h"

typedef struct _GstCubeAppending GstCubeAppending;

/* As gst_cube_output_write(). @output is not to be used until this has been finished. */
GstCubeAppending *gst_cube_appending_start (GstCubeOutput *output, const GstCubeInfo *info,
    GstBuffer *buffer, guint lines, GstCubeExposure exposure, GError **error);
/* Waits for @appending, and frees it. */
gboolean gst_cube_appending_finish (GstCubeAppending *appending, GError **error);
