/* The kind of step that runs its programs in turn, from a strip to the same result. They are
 * routines that make each pixel from that pixel alone, where a pass would be too slow. */
#pragma once

#include "jit/step.h"

/* It takes @tables, which all of its programs have. */
GstCubeStep *gst_cube_routines_new (
    const GstCubeInfo *input, const GstCubeInfo *output, GBytes *tables);
/* Adds @program, which it takes. */
void gst_cube_routines_add (GstCubeStep *step, GstCubeProgram *program);
