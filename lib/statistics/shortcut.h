/* Solves a model on its device, unless directions are to be dropped or components are hard to tell
 * apart. That takes a fraction of the host's time, but the device does little else meanwhile. */
#pragma once

#include "statistics/model.h"
#include "statistics/moments.h"

typedef struct {
  const GstCubeModel *model;
  GstCubeRun *run;
  GstCubeKernel *whitening; /* either may be NULL */
  GstCubeKernel *components;
  GstMemory *targets;
  GstMemory *work;
  GstMemory *verdict; /* pinned; NULL if there is no shortcut */
} GstCubeShortcut;

/* Appends the programs that @model needs, if it has a shortcut at all. */
void gst_cube_shortcut_plan (
    GPtrArray *programs, const GstCubeModel *model, const GstCubeProgram *transform);

/* It finds its own among @programs. @model must outlast it. */
gboolean gst_cube_shortcut_init (GstCubeShortcut *shortcut, const GstCubeModel *model,
    GstCubeRun *run, const GPtrArray *programs, GError **error);
void gst_cube_shortcut_clear (GstCubeShortcut *shortcut);

/* Tries, if that is worth while, and waits to learn whether it has @solved @matrix. If not, @matrix
 * may be spoilt, unless @moments are of too few pixels. For MNF the differences' follow them. With
 * @urgent there is no later frame to get on with while the host would solve. */
gboolean gst_cube_shortcut_take (GstCubeShortcut *shortcut, const GstCubeMoments *moments,
    gboolean urgent, GstMemory *matrix, gboolean *solved, GError **error);
