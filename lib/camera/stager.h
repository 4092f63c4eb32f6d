/* Copies a stream of frames into the pinned memory that a GPU uploads them from. It is for one
 * thread, and has others of its own. */
#pragma once

#include <glib.h>

typedef struct _GstCubeStager GstCubeStager;

GstCubeStager *gst_cube_stager_new (guint helpers);
void gst_cube_stager_free (GstCubeStager *self);
/* @to is a multiple of 16. */
void gst_cube_stager_copy (GstCubeStager *self, gpointer to, gconstpointer from, gsize size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeStager, gst_cube_stager_free)
