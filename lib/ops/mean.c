/* mean: the mean spectrum of a region, or of each label, as a line of pixels and as messages. */
#include "frame/caps.h"
#include "jit/report.h"
#include "ops/totals.h"

#define MAX_MEANS (1 << 24)

typedef struct {
  GstCubeTotals totals;
  GStrv label_names;
} Mean;

typedef struct {
  GstCubeTotalsRunner totals;
  GstBuffer *model; /* the last frame, without its memory */
} MeanRunner;

/* What the messages say besides the numbers. */
typedef struct {
  guint64 frame;
  gchar *source;
  guint labels;
  guint bands;
  GStrv label_names;
} Subject;

static gboolean
gather (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  MeanRunner *self = (MeanRunner *) runner;

  gst_clear_buffer (&self->model);
  self->model = gst_buffer_copy_region (frame, GST_BUFFER_COPY_METADATA, 0, -1);
  return gst_cube_totals_gather (runner, frame, error);
}

static void
free_subject (gpointer data)
{
  Subject *subject = data;

  g_free (subject->source);
  g_strfreev (subject->label_names);
  g_free (subject);
}

static void
write_messages (gconstpointer numbers, gconstpointer data, GPtrArray *messages)
{
  const Subject *subject = data;
  guint named = subject->label_names ? g_strv_length (subject->label_names) : 0;
  g_autofree gdouble *spectrum = g_new (gdouble, subject->bands);

  for (guint label = 0; label < subject->labels; label++) {
    const GstCubeMean *means = (const GstCubeMean *) numbers + (gsize) label * subject->bands;
    gdouble pixels = gst_cube_means_count_pixels (means, subject->bands);

    if (pixels == 0 && subject->labels > 1)
      continue;

    GstStructure *message = gst_structure_new ("cube-mean", "frame", G_TYPE_UINT64, subject->frame,
        "label", G_TYPE_UINT, label, "pixels", G_TYPE_UINT64, (guint64) pixels, NULL);
    if (label < named)
      gst_structure_set (message, "name", G_TYPE_STRING, subject->label_names[label], NULL);
    if (subject->source)
      gst_structure_set (message, "source", G_TYPE_STRING, subject->source, NULL);
    for (guint b = 0; b < subject->bands; b++)
      spectrum[b] = means[b].mean;
    gst_cube_structure_set_numbers (message, "spectrum", spectrum, subject->bands);
    g_ptr_array_add (messages, message);
  }
}

static gboolean
conclude (GstCubeRunner *runner, GError **error)
{
  const Mean *step = (const Mean *) runner->step;
  GstBuffer *model = ((MeanRunner *) runner)->model;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (model);
  guint window = step->totals.survey.window;
  g_autoptr (GstMemory) line = NULL;
  GstMemory *means = gst_cube_totals_finish (runner, &line, error);

  if (!means)
    return FALSE;

  const Subject subject = { meta->number, g_strdup (meta->source), step->totals.labels,
    runner->step->input->bands, g_strdupv (step->label_names) };
  return gst_cube_run_report (runner->run, means, write_messages,
             g_memdup2 (&subject, sizeof subject), free_subject, error) &&
      gst_cube_runner_emit (runner,
          gst_cube_frame_new (
              g_steal_pointer (&line), model, window ? meta->first_line / window : 0, 1),
          error);
}

static void
stop (GstCubeRunner *runner)
{
  gst_clear_buffer (&((MeanRunner *) runner)->model);
  gst_cube_totals_stop (runner);
}

static void
clear (GstCubeStep *step)
{
  g_strfreev (((Mean *) step)->label_names);
  gst_cube_totals_clear (step);
}

static const GstCubeSurveyClass mean_class = {
  .step = { .step_size = sizeof (Mean),
      .runner_size = sizeof (MeanRunner),
      .clear = clear,
      .start = gst_cube_totals_start,
      .stop = stop,
      GST_CUBE_SURVEY_METHODS },
  .gather = gather,
  .conclude = conclude,
  .forget = gst_cube_totals_forget,
};

static gchar **
name_columns (gchar **label_names, guint count)
{
  gchar **names = label_names ? g_new0 (gchar *, count + 1) : NULL;

  for (guint i = 0; names && i < count; i++)
    names[i] = *label_names ? g_strdup (*label_names++) : g_strdup_printf ("label %u", i);
  return names;
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  const GstCubeArgument *by = gst_cube_argument_find (l, "by");
  g_autoptr (GstCubeInfo) label_info = NULL;
  g_autoptr (GBytes) labels = NULL;
  GstCubeLayout layout = l->info->layout;
  GstCubeRegion region;
  guint window = 0;

  if (!gst_cube_region_get (l, &region, error) ||
      !gst_cube_argument_get_count (l, "window", &window, error))
    return FALSE;
  if (!window && !l->info->height)
    return FAIL (error, OPS, "this stream has no end; add window=N for a mean of every N lines");
  if (by) {
    labels = gst_cube_marks_load (l, by, &label_info, error);
    if (!labels)
      return FALSE;
    if (label_info->bands != 1)
      return FAIL (error, OPS, "%s has %u bands, and labels are one; make it with classify",
          by->text, label_info->bands);
  }

  gst_cube_lowering_decode_for_routine (l);
  if (window && layout == GST_CUBE_LAYOUT_BSQ)
    l->info->layout = GST_CUBE_LAYOUT_BIL;

  Mean *self = (Mean *) gst_cube_totals_new (&mean_class, l->info, region, labels);
  g_autoptr (GstCubeStep) step = &self->totals.survey.step;
  if ((guint64) self->totals.labels * l->info->bands > MAX_MEANS)
    return FAIL (error, OPS,
        "%u labels of %u bands are too many means; number the labels from 0 without gaps",
        self->totals.labels, l->info->bands);
  self->label_names = label_info ? g_strdupv (label_info->class_names) : NULL;
  self->totals.survey.window = window;
  step->output->format = GST_CUBE_FORMAT_F32;
  step->output->layout = layout;
  step->output->class_names = name_columns (self->label_names, self->totals.labels);
  step->output->width = self->totals.labels;
  step->output->height = window ? divide_up (l->info->height, window) : 1;
  g_clear_pointer (&step->output->map_info, g_free);
  g_clear_pointer (&step->output->projection_info, g_free);
  g_clear_pointer (&step->output->coordinate_system, g_free);
  return gst_cube_lowering_add_step (l, g_steal_pointer (&step), error);
}

const GstCubeOp gst_cube_op_mean = {
  .name = "mean",
  .summary = "The mean spectrum of a region, or of each label",
  .usage = "mean(x, y, width, height, by=file, window=N)",
  .keys = "x y width height by window",
  .max_values = 4,
  .flags = GST_CUBE_OP_TAKES_STORED | GST_CUBE_OP_SPARES_SPECTRA,
  .lower = lower,
};
