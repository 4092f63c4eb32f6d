#pragma once

#include <gst/cube/plan.h>

/* Its GstCubeSteps, in order. There are none if the ops leave the samples as they are. */
const GPtrArray *gst_cube_plan_get_steps (GstCubePlan *plan);

/* Puts the kernels of the first @count steps in the cache side by side, if there are several, and
 * returns how many were compiled. A failure is left for whoever asks for that kernel. */
guint gst_cube_plan_compile_ahead (GstCubePlan *plan, guint count, const gchar *architecture);
