/* Solves a model on threads of its own, while the device gets on with later frames. A stream that
 * needs the matrix waits for it as it would for a kernel, so no result waits for another frame. */
#pragma once

#include "statistics/model.h"
#include "statistics/moments.h"

typedef struct _GstCubeSolver GstCubeSolver;

/* Each matrix reaches the device on @stream. @model must outlast it. */
GstCubeSolver *gst_cube_solver_new (
    const GstCubeModel *model, GstCubeStream *stream, GError **error);
void gst_cube_solver_free (GstCubeSolver *solver);

/* Downloads the totals of @count @moments on @stream and waits for them. @pixels becomes the fewest
 * that any of them has. */
gboolean gst_cube_solver_fetch (GstCubeSolver *solver, const GstCubeMoments *moments, guint count,
    GstCubeStream *stream, guint64 *pixels, GError **error);
/* Starts on what was fetched last; with @here it is done on this thread, which saves waking two
 * others. Later work on the solver's stream finds the new matrix. */
gboolean gst_cube_solver_start (GstCubeSolver *solver, gboolean here, GError **error);
GstMemory *gst_cube_solver_get_matrix (GstCubeSolver *solver);
/* Fails if a solution has failed by now. */
gboolean gst_cube_solver_check (GstCubeSolver *solver, GError **error);
