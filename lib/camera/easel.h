/* A canvas's rows, kept on a device. They are a ring: the one after the last is the first. */
#pragma once

#include "jit/run.h"

typedef struct _GstCubeEasel GstCubeEasel;

/* For strips of @info. */
GstCubeEasel *gst_cube_easel_new (const GstCubeInfo *info, GstCubeStream *stream);
void gst_cube_easel_free (GstCubeEasel *easel);

/* Starts a black picture. */
gboolean gst_cube_easel_clear (GstCubeEasel *easel, guint height, GError **error);
gboolean gst_cube_easel_paint (
    GstCubeEasel *easel, GstBuffer *strip, guint lines, guint first_row, GError **error);
/* Queues a copy of the rows from @top on, @pitch apart, to @memory of any kind. */
gboolean gst_cube_easel_draw (
    GstCubeEasel *easel, guint top, GstMemory *memory, gsize offset, gsize pitch, GError **error);

GstCubeProgram *gst_cube_easel_new_routine (const GstCubeInfo *input, gsize pitch);
