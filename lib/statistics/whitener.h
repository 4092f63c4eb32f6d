/* Solves a detector's model on its device, if no direction is to be dropped. That takes a fraction
 * of the host's time, but the device does little else meanwhile. */
#pragma once

#include "jit/run.h"
#include "statistics/model.h"

typedef struct {
  const GstCubeModel *model;
  GstCubeRun *run;
  GstCubeKernel *kernel;
  GstMemory *targets;
  GstMemory *work;
  GstMemory *verdict; /* pinned */
} GstCubeWhitener;

/* @program is a GST_CUBE_PRODUCT_WHITENING. @model must outlast it. */
gboolean gst_cube_whitener_init (GstCubeWhitener *whitener, const GstCubeModel *model,
    GstCubeRun *run, const GstCubeProgram *program, GError **error);
void gst_cube_whitener_clear (GstCubeWhitener *whitener);

/* Waits to learn whether it has @solved @matrix. If not, that is spoilt, unless @moments are of too
 * few pixels. */
gboolean gst_cube_whitener_solve (GstCubeWhitener *whitener, GstMemory *moments, GstMemory *matrix,
    gboolean *solved, GError **error);
