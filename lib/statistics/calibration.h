/* Arithmetic that the products do as they load samples, so that no cube of floats has to be written
 * and read twice: what decoding and `calibrate` lower to, unless references are per pixel. */
#pragma once

#include "jit/graph.h"
#include "jit/run.h"

/* Each sample, less its dark, times its gain and the factor. The nodes belong to the plan's graph,
 * and any may be NULL. */
typedef struct {
  GstCubeNode *no_data;
  GstCubeNode *limit; /* the first value that is NaN */
  GstCubeNode *dark;
  GstCubeNode *gain;
  GstCubeNode *factor; /* which follows the frame's exposure */
} GstCubeCalibration;

/* Whether the products can make @value from frames of @input. If so it sets @calibration. */
gboolean gst_cube_calibration_find (
    GstCubeNode *value, const GstCubeInfo *input, GstCubeCalibration *calibration);
/* Whether it does anything at all. */
gboolean gst_cube_calibration_is_needed (const GstCubeCalibration *calibration);

/* These give a kernel what device/products.h asks for: its macros, its planes if any, and before
 * each launch its parameters. */
gchar *gst_cube_calibration_define (const GstCubeCalibration *calibration);
gboolean gst_cube_calibration_upload (const GstCubeCalibration *calibration,
    const GstCubeInfo *input, GstCubeRun *run, GstMemory **levels, GError **error);
void gst_cube_calibration_set_parameters (
    const GstCubeCalibration *calibration, GstBuffer *frame, GstCubeRun *run);
