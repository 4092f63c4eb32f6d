/* The step that learns a model from lines, or from a background, and scores each pixel by it. */
#pragma once

#include "statistics/background.h"
#include "statistics/calibration.h"
#include "statistics/model.h"

typedef struct {
  GstCubeModel model;
  GstCubeCalibration calibration; /* of the frames */
  GstCubeBackground *background; /* or NULL */
  guint window; /* lines, or 0 */
} GstCubeStatistics;

/* @input is as device/products.h says, with no bad bands; @output has the model's scores, then its
 * distance. It takes over the targets and the background. */
GstCubeStep *gst_cube_statistics_step_new (
    const GstCubeStatistics *statistics, const GstCubeInfo *input, const GstCubeInfo *output);
