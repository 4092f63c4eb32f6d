#include "statistics/step.h"

#include "jit/chain-private.h"
#include "jit/replay.h"
#include "jit/survey.h"
#include "memory/resident.h"
#include "statistics/shortcut.h"
#include "statistics/solver.h"

/* Its programs are the transform, then those of each kind of moments. */
typedef struct {
  GstCubeSurvey survey;
  GstCubeStatistics statistics;
  guint kinds; /* of moments: the pixels', and for MNF their differences' */
} Step;

/* A frame that is waiting for its matrix. Were it let go, the next frame would be given its memory,
 * and would have to wait as well. */
typedef struct {
  GstMemory *samples;
  GstCubeEvent *scored;
} Waiting;

typedef struct {
  GstCubeSurveyRunner survey;
  GstCubeMoments moments[2];
  GstCubeSolver *solver;
  GstCubeShortcut *shortcut; /* or NULL */
  guint64 calls; /* of gst_cube_chain_apply() */
  GstCubeKernel *transform;
  GstMemory *levels; /* or NULL */
  GArray *waiting;
} Runner;

static const Step *
get_step (GstCubeRunner *runner)
{
  return (const Step *) runner->step;
}

static void
clear_waiting (gpointer data)
{
  gst_memory_unref (((Waiting *) data)->samples);
  gst_cube_event_unref (((Waiting *) data)->scored);
}

static gboolean
gather (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  Runner *self = (Runner *) runner;

  gst_cube_calibration_set_parameters (
      &get_step (runner)->statistics.calibration, frame, runner->run);
  for (guint i = 0; i < get_step (runner)->kinds; i++) {
    if (!gst_cube_moments_add (&self->moments[i], frame, self->levels, error))
      return FALSE;
  }
  return TRUE;
}

static void
forget (GstCubeRunner *runner)
{
  ((Runner *) runner)->moments[0].begun = ((Runner *) runner)->moments[1].begun = FALSE;
}

static gboolean
refuse_few_pixels (const Step *step, guint64 pixels, GError **error)
{
  const GstCubeStatistics *statistics = &step->statistics;
  const gchar *where = statistics->window ? "the first window" : "the image";
  const gchar *cure = statistics->window ? "use a larger window, fewer bands or background=file"
                                         : "use fewer bands, or a larger image as background=file";

  return FAIL (error, FRAME,
      "%s needs %u pixels with a number in each of the %u bands, and %s has %" G_GUINT64_FORMAT
      "; %s",
      step->survey.step.title, gst_cube_model_get_pixels_needed (&statistics->model),
      statistics->model.bands, statistics->background ? statistics->background->path : where,
      pixels, pixels ? cure : "if some bands are NaN throughout, leave them out with bands()");
}

/* It takes longer to set up than a single call would gain. A window needs its matrix unspoilt. */
static gboolean
take_shortcut (GstCubeRunner *runner)
{
  const GstCubeStatistics *statistics = &get_step (runner)->statistics;
  Runner *self = (Runner *) runner;

  if (!runner->chain->applying || statistics->window)
    return FALSE;
  if (++self->calls == 2)
    self->shortcut =
        gst_cube_shortcut_new (&statistics->model, runner->step->programs->pdata[0], runner->run);
  return self->shortcut &&
      gst_cube_shortcut_take (
          self->shortcut, self->moments[0].totals, gst_cube_solver_get_matrix (self->solver));
}

static gboolean
conclude (GstCubeRunner *runner, GError **error)
{
  const Step *step = get_step (runner);
  Runner *self = (Runner *) runner;
  guint64 pixels;

  forget (runner);
  if (take_shortcut (runner))
    return TRUE;
  if (!gst_cube_solver_fetch (
          self->solver, self->moments, step->kinds, runner->run->stream, &pixels, error))
    return FALSE;
  /* Only a stream has later frames to get on with meanwhile. */
  if (pixels >= gst_cube_model_get_pixels_needed (&step->statistics.model))
    return gst_cube_solver_start (
        self->solver, runner->chain->applying || step->statistics.background, error);
  /* A gap in the data leaves the statistics of the window before it in use. */
  return self->survey.concluded || refuse_few_pixels (step, pixels, error);
}

/* The event of its last launch, or NULL. */
static GstCubeEvent *
get_last (const GstCubeRun *run)
{
  return run->in_flight[(run->launches - 1) % GST_CUBE_IN_FLIGHT];
}

static gboolean
keep_until_scored (Runner *self, GstMemory *samples, GError **error)
{
  Waiting newest = { gst_memory_ref (samples),
    gst_cube_event_ref (get_last (self->survey.runner.onward)) };

  g_array_append_val (self->waiting, newest);
  while (self->waiting->len) {
    GstCubeEvent *oldest = g_array_index (self->waiting, Waiting, 0).scored;
    gboolean room = (self->waiting->len + 1) * samples->size <= self->survey.runner.run->max_memory;

    if (room && !gst_cube_event_is_done (oldest))
      break;
    if (!gst_cube_event_synchronize (oldest, error))
      return FALSE;
    g_array_remove_index (self->waiting, 0);
  }
  return TRUE;
}

static gboolean
release (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  Runner *self = (Runner *) runner;
  GstMemory *samples = gst_buffer_peek_memory (frame, 0);

  gst_cube_calibration_set_parameters (
      &get_step (runner)->statistics.calibration, frame, runner->onward);
  if (!gst_cube_runner_transform (runner, &self->transform, 1, frame, self->levels,
          gst_cube_solver_get_matrix (self->solver), error))
    return FALSE;
  /* Memory that is not ours may be awaited by its owner. */
  return runner->chain->applying || !gst_cube_memory_get_slab (samples, NULL) ||
      keep_until_scored (self, samples, error);
}

static gboolean
start (GstCubeRunner *runner, GError **error)
{
  GstCubeProgram *const *programs = (GstCubeProgram **) runner->step->programs->pdata;
  const GstCubeStatistics *statistics = &get_step (runner)->statistics;
  Runner *self = (Runner *) runner;

  self->waiting = g_array_new (FALSE, FALSE, sizeof (Waiting));
  g_array_set_clear_func (self->waiting, clear_waiting);
  self->transform = gst_cube_kernel_new (runner->onward, programs[0], NULL, error);
  self->solver = self->transform
      ? gst_cube_solver_new (&statistics->model, runner->onward->stream, error)
      : NULL;
  if (!self->solver ||
      !gst_cube_calibration_upload (
          &statistics->calibration, runner->step->input, runner->run, &self->levels, error))
    return FALSE;
  for (gsize i = 0; i < get_step (runner)->kinds; i++) {
    if (!gst_cube_moments_init (
            &self->moments[i], runner->run, programs + 1 + i * GST_CUBE_MOMENTS_PROGRAMS, error))
      return FALSE;
  }
  return !statistics->background ||
      (gst_cube_runner_play (runner, statistics->background->plan, G_MAXUINT,
           statistics->background->path, gather, error) &&
          conclude (runner, error));
}

static gboolean
drain (GstCubeRunner *runner, GError **error)
{
  Runner *self = (Runner *) runner;

  if (!gst_cube_survey_drain (runner, error))
    return FALSE;
  /* It has been solved on this thread, so the stream can wait in place of the caller. */
  if (runner->chain->applying)
    return !get_last (runner->onward) ||
        gst_cube_stream_wait (runner->chain->head.run->stream, get_last (runner->onward), error);
  if (!gst_cube_run_finish (runner->onward, error))
    return FALSE;
  g_array_set_size (self->waiting, 0);
  return gst_cube_solver_check (self->solver, error);
}

static void
stop (GstCubeRunner *runner)
{
  Runner *self = (Runner *) runner;

  g_clear_pointer (&self->shortcut, gst_cube_shortcut_free);
  g_clear_pointer (&self->solver, gst_cube_solver_free);
  g_clear_pointer (&self->waiting, g_array_unref);
  g_clear_pointer (&self->levels, gst_memory_unref);
  gst_cube_moments_clear (&self->moments[0]);
  gst_cube_moments_clear (&self->moments[1]);
}

static void
clear (GstCubeStep *step)
{
  GstCubeStatistics *statistics = &((Step *) step)->statistics;

  g_free (statistics->model.targets);
  g_clear_pointer (&statistics->background, gst_cube_background_free);
}

static gboolean
compile (const GstCubeStep *step, const gchar *architecture, GError **error)
{
  const GstCubeStatistics *statistics = &((const Step *) step)->statistics;

  return statistics->window ||
      gst_cube_shortcut_compile (&statistics->model, step->programs->pdata[0], architecture, error);
}

#define COMMON \
  .step_size = sizeof (Step), .runner_size = sizeof (Runner), .forks = TRUE, .clear = clear, \
  .start = start, .drain = drain, .stop = stop

static const GstCubeStepClass background_class = { COMMON, .per_pixel = TRUE, .push = release };

static const GstCubeSurveyClass survey_class = {
  .step = { COMMON, .compile = compile, .push = gst_cube_survey_push,
      .flush = gst_cube_survey_flush },
  .gather = gather,
  .conclude = conclude,
  .release = release,
  .forget = forget,
};

GstCubeStep *
gst_cube_statistics_step_new (
    const GstCubeStatistics *statistics, const GstCubeInfo *input, const GstCubeInfo *output)
{
  const GstCubeBackground *background = statistics->background;
  Step *self =
      gst_cube_step_new (background ? &background_class : &survey_class.step, input, output);
  GstCubeStep *step = &self->survey.step;
  g_autofree gchar *calibration = gst_cube_calibration_define (&statistics->calibration);
  g_autofree gchar *none = gst_cube_calibration_define (&(GstCubeCalibration){ 0 });
  GstCubeProgram transform = {
    .input = step->input,
    .output = step->output,
    .code = g_strdup_printf ("#define DISTANCE %d\n#define DIFFERENCES 0\n%s",
        gst_cube_model_has_distance (&statistics->model), calibration),
    .product = GST_CUBE_PRODUCT_TRANSFORM,
    .panels = gst_cube_model_count_panels (&statistics->model),
  };

  self->statistics = *statistics;
  self->kinds = statistics->model.method == GST_CUBE_METHOD_MNF ? 2 : 1;
  self->survey.window = statistics->window;
  self->survey.cure = statistics->window ? "use a smaller window"
                                         : "add window=N or background=file. A file is read twice "
                                           "instead, if its source feeds this element";
  g_ptr_array_add (step->programs, g_memdup2 (&transform, sizeof transform));
  for (guint i = 0; i < self->kinds; i++)
    gst_cube_moments_plan (step->programs,
        background ? gst_cube_plan_get_output (background->plan) : step->input, i == 1,
        background ? none : calibration);
  if (gst_cube_calibration_is_needed (&statistics->calibration))
    step->notes = g_strdup (" * calibrates samples as it loads them\n");
  return step;
}
