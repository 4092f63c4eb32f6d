/* The kind of survey that adds up the spectra in a region, by label. Pixels that have a missing
 * sample in a good band take no part. */
#pragma once

#include "jit/survey.h"
#include "ops/spatial.h"

typedef struct {
  GstCubeSurvey survey;
  GstCubeRegion region;
  guint labels;
  guint copies; /* of the totals */
  GBytes *label_image; /* NULL if there is one label */
  GstCubeInfo *region_labels;
  GstCubeInfo *means; /* a line, with a pixel for each label */
  GBytes *good; /* a GstCubeWord for each band */
} GstCubeTotals;

/* Those that find the means, and one that a subclass may append to the step's programs. */
enum {
  GST_CUBE_TOTALS_LABEL,
  GST_CUBE_TOTALS_ADD,
  GST_CUBE_TOTALS_DIVIDE,
  GST_CUBE_TOTALS_OWN,
  GST_CUBE_TOTALS_KERNELS
};

typedef struct {
  GstCubeSurveyRunner survey;
  GstCubeKernel *kernels[GST_CUBE_TOTALS_KERNELS];
  GstMemory *label_image;
  GstMemory *zeros;
  GstMemory *totals; /* NULL until some of the region has come */
  GstMemory *met_missing; /* an int, which the device sets */
} GstCubeTotalsRunner;

/* A step of @klass, whose output is a copy of @input until the caller changes it. @input has no
 * scale or no-data value. @label_image is from gst_cube_marks_load(), or NULL. */
GstCubeTotals *gst_cube_totals_new (const GstCubeSurveyClass *klass, const GstCubeInfo *input,
    GstCubeRegion region, GBytes *label_image);

/* Methods, to use or to build on. */
void gst_cube_totals_clear (GstCubeStep *step);
gboolean gst_cube_totals_start (GstCubeRunner *runner, GError **error);
void gst_cube_totals_stop (GstCubeRunner *runner);
gboolean gst_cube_totals_gather (GstCubeRunner *runner, GstBuffer *frame, GError **error);
void gst_cube_totals_forget (GstCubeRunner *runner);

/* Of one label in one band. The mean of nothing is NaN. */
typedef struct {
  gdouble mean;
  gdouble count;
} GstCubeMean;

/* Hands over what has been gathered, without waiting for it: as memory that starts with a
 * GstCubeMean for each [label][band], and in @line as the step's means. */
GstMemory *gst_cube_totals_finish (GstCubeRunner *runner, GstMemory **line, GError **error);
/* The pixels that count toward one label's @bands @means. */
gdouble gst_cube_means_count_pixels (const GstCubeMean *means, guint bands);
