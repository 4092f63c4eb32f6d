/* The kind of step that makes each line from a few of its input's, with a routine. Between strips
 * it keeps the lines that are still needed, so has_line() is false only beyond the image. */
#pragma once

#include "jit/step.h"

/* Output line y starts from input line @first + y * @stride, and needs @before and @after more. */
typedef struct {
  guint first;
  guint stride;
  guint before;
  guint after;
  guint across; /* the input's columns for each of the output's, if more than one */
  gboolean works_in_runs; /* the samples of an item share work, so it does not use LOCATE */
} GstCubeReach;

/* The routine in @path is one for gst_cube_routine_new_for_samples(). It finds @data, if given, at
 * `planes`. */
GstCubeStep *gst_cube_neighbours_new (const GstCubeInfo *input, const GstCubeInfo *output,
    GstCubeReach reach, GBytes *data, const gchar *path, const gchar *defines, ...)
    G_GNUC_PRINTF (6, 7);

/* Copies samples from column LEFT on: as they are stored, or as floats if AS_FLOATS is defined. */
#define GST_CUBE_COPY_ROUTINE "jit/kernels/copy.h"
