/* Copies a stream of frames into the pinned memory that a GPU uploads them from. It has threads of
 * its own, which help one caller at a time. */
#pragma once

#include <gst/cube/stream.h>

typedef struct _GstCubeStager GstCubeStager;

GstCubeStager *gst_cube_stager_new (guint helpers);
void gst_cube_stager_free (GstCubeStager *self);
/* @to is a multiple of 16. */
void gst_cube_stager_copy (GstCubeStager *self, gpointer to, gconstpointer from, gsize size);

/* Made at first use, and freed with @stream. */
GstCubeStager *gst_cube_stream_get_stager (GstCubeStream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeStager, gst_cube_stager_free)
