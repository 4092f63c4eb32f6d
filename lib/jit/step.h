/* A plan is a list of steps, and a chain is a runner for each. Most steps are pixel passes; an op
 * that needs neighbours or a whole image puts a step of its own between two of those.
 *
 * Runners hand each other buffers of one resident memory, each with a GstCubeMeta. */
#pragma once

#include "jit/run.h"

#include <gst/cube/meta.h>

typedef struct _GstCubeStep GstCubeStep;
typedef struct _GstCubeRunner GstCubeRunner;

/* A kind of step extends both structs, and needs only push(). */
typedef struct {
  gsize step_size;
  gsize runner_size;
  gboolean per_pixel;
  /* Its results wait for the host, so they and all later steps get a stream of their own, and the
   * earlier steps go on meanwhile. */
  gboolean forks;
  void (*clear) (GstCubeStep *step);
  /* Puts in the cache what it needs besides its programs. */
  gboolean (*compile) (const GstCubeStep *step, const gchar *architecture, GError **error);

  gboolean (*start) (GstCubeRunner *runner, GError **error);
  gboolean (*push) (GstCubeRunner *runner, GstBuffer *frame, GError **error);
  /* The stream has ended: emit what is held. */
  gboolean (*drain) (GstCubeRunner *runner, GError **error);
  /* Drop what is held. This also comes before stop(), which follows even a failed start(). */
  void (*flush) (GstCubeRunner *runner);
  /* Forget what earlier images have left it with, which a flush keeps. */
  void (*reset) (GstCubeRunner *runner);
  void (*stop) (GstCubeRunner *runner);
} GstCubeStepClass;

/* It never changes once it is in a plan. */
struct _GstCubeStep {
  const GstCubeStepClass *klass;
  GstCubeInfo *input;
  GstCubeInfo *output;
  GPtrArray *programs; /* all that it compiles */
  gchar *title;
  gchar *notes; /* lines for gst_cube_plan_explain(), or NULL */
};

struct _GstCubeRunner {
  const GstCubeStep *step;
  GstCubeChain *chain;
  GstCubeRun *run;
  GstCubeRun *onward; /* where its results are made: @run, unless the step forks */
  GstCubeRunner *next;
  GQueue *results; /* where the last one's frames go */
};

/* Zeroed, with copies of the infos. */
gpointer gst_cube_step_new (
    const GstCubeStepClass *klass, const GstCubeInfo *input, const GstCubeInfo *output);
void gst_cube_step_free (GstCubeStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeStep, gst_cube_step_free)

/* Hands @frame, which it takes, straight to the next runner. */
gboolean gst_cube_runner_emit (GstCubeRunner *runner, GstBuffer *frame, GError **error);

/* Emits what @count @kernels, in turn, make of the lines of @frame. @planes and @totals may be
 * NULL. */
gboolean gst_cube_runner_transform (GstCubeRunner *runner, GstCubeKernel *const *kernels,
    guint count, GstBuffer *frame, GstMemory *planes, GstMemory *totals, GError **error);

/* @frame, for holding until later ones have come; or a copy, if its memory is another process's or
 * the application's, who may send no more until it is back. */
GstBuffer *gst_cube_runner_keep (GstCubeRunner *runner, GstBuffer *frame, GError **error);

/* A frame of @memory, which it takes, with the times and metas of @model but these lines. */
GstBuffer *gst_cube_frame_new (
    GstMemory *memory, GstBuffer *model, guint64 first_line, guint lines);
