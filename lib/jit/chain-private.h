#pragma once

#include "jit/step.h"

struct _GstCubeChain {
  GstCubePlan *plan;
  GPtrArray *runs; /* the head's, and one for each step that forks */
  GstCubeRunner head; /* has no step, and only emits into the first that does */
  GQueue results;
  GQueue messages; /* the rest of a report that is being popped */
  GstCubeStrip strip;
  gboolean dropped; /* the last flush found frames held */
  gboolean applying; /* its caller is waiting for one image alone */
  guint64 frames;
  const gchar *file; /* during a push, if the buffer is verbatim */
};

/* Of no more than the first @count steps. */
GstCubeChain *gst_cube_chain_new_partial (
    GstCubePlan *plan, guint count, GstCubeStream *stream, GError **error);
