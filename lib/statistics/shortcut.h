/* Solves rx, mf and ace on their GPU, for a caller that would otherwise wait for LAPACK. It knows
 * only the Cholesky factor, and so leaves to the solver a covariance that has directions to drop.
 */
#pragma once

#include "jit/run.h"
#include "statistics/model.h"

typedef struct _GstCubeShortcut GstCubeShortcut;

/* NULL where it would be no quicker, or cannot be had. @transform is the program that uses the
 * matrix. It and @model must outlast the shortcut. */
GstCubeShortcut *gst_cube_shortcut_new (
    const GstCubeModel *model, const GstCubeProgram *transform, GstCubeRun *run);
void gst_cube_shortcut_free (GstCubeShortcut *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeShortcut, gst_cube_shortcut_free)

/* Puts in the cache what the shortcut would compile. */
gboolean gst_cube_shortcut_compile (const GstCubeModel *model, const GstCubeProgram *transform,
    const gchar *architecture, GError **error);

/* Waits for the device. Returns whether @matrix is the solution; otherwise it is spoilt. */
gboolean gst_cube_shortcut_take (GstCubeShortcut *self, GstMemory *moments, GstMemory *matrix);
