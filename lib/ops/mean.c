/* mean: the mean spectrum of a region, or of each label, as a line of pixels and as messages. */
#include "frame/caps.h"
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

static gboolean
gather (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  MeanRunner *self = (MeanRunner *) runner;

  gst_clear_buffer (&self->model);
  self->model = gst_buffer_copy_region (frame, GST_BUFFER_COPY_METADATA, 0, -1);
  return gst_cube_totals_gather (runner, frame, error);
}

static void
report (GstCubeRunner *runner, guint label, const gdouble *spectrum, gdouble pixels)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (((MeanRunner *) runner)->model);
  GStrv names = ((const Mean *) runner->step)->label_names;
  GstStructure *message = gst_structure_new ("cube-mean", "frame", G_TYPE_UINT64, meta->number,
      "label", G_TYPE_UINT, label, "pixels", G_TYPE_UINT64, (guint64) pixels, NULL);

  if (names && label < g_strv_length (names))
    gst_structure_set (message, "name", G_TYPE_STRING, names[label], NULL);
  if (meta->source)
    gst_structure_set (message, "source", G_TYPE_STRING, meta->source, NULL);
  gst_cube_structure_set_numbers (message, "spectrum", spectrum, runner->step->input->bands);
  g_queue_push_tail (&runner->run->messages, message);
}

static gboolean
conclude (GstCubeRunner *runner, GError **error)
{
  const GstCubeInfo *output = runner->step->output;
  GstBuffer *model = ((MeanRunner *) runner)->model;
  guint window = ((const GstCubeSurvey *) runner->step)->window;
  gsize bands = output->bands, count = output->width * bands;
  g_autofree gdouble *means = g_new (gdouble, count);
  g_autofree gdouble *pixels = g_new (gdouble, output->width);
  g_autofree gfloat *line = g_new (gfloat, count);
  GstCubeStrides strides = gst_cube_info_get_strides (output, 1);

  if (!gst_cube_totals_read (runner, means, pixels, error))
    return FALSE;
  for (gsize label = 0; label < output->width; label++) {
    for (gsize b = 0; b < bands; b++)
      line[label * strides.column + b * strides.band] = (gfloat) means[label * bands + b];
    if (pixels[label] > 0 || output->width == 1)
      report (runner, label, means + label * bands, pixels[label]);
  }

  GstMemory *memory = gst_cube_run_upload (runner->run, line, count * sizeof *line, error);
  return memory &&
      gst_cube_runner_emit (runner,
          gst_cube_frame_new (
              memory, model, window ? gst_buffer_get_cube_meta (model)->first_line / window : 0, 1),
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
