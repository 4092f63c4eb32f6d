/* Adds up the moments of frames on their device. */
#pragma once

#include "jit/run.h"

#define GST_CUBE_MOMENTS_PROGRAMS 2

typedef struct {
  GstCubeKernel *begin;
  GstCubeKernel *add;
  GstMemory *totals; /* as device/products.h says */
  gboolean begun; /* clear it to start afresh */
} GstCubeMoments;

/* Appends its programs, which refer to @info. With @differences they take those between neighbours.
 * @calibration is the macros of one. */
void gst_cube_moments_plan (
    GPtrArray *programs, const GstCubeInfo *info, gboolean differences, const gchar *calibration);

gboolean gst_cube_moments_init (
    GstCubeMoments *moments, GstCubeRun *run, GstCubeProgram *const *programs, GError **error);
void gst_cube_moments_clear (GstCubeMoments *moments);
gboolean gst_cube_moments_add (
    GstCubeMoments *moments, GstBuffer *frame, GstMemory *levels, GError **error);
