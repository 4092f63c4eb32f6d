#include "ops/totals.h"

/* Of kernels/totals.h. */
#define LONGEST_RUN 16
#define DOWN 8
/* Copies of the totals are made up to this many pairs. */
#define ENOUGH_PAIRS 1024

static guint
count_labels (GBytes *image)
{
  gsize size = 0;
  const guint16 *labels = image ? g_bytes_get_data (image, &size) : NULL;
  guint highest = 0;

  for (gsize i = 0; i < size / sizeof *labels; i++)
    highest = labels[i] == G_MAXUINT16 ? highest : MAX (highest, labels[i]);
  return highest + 1;
}

static gsize
count_totals (const GstCubeTotals *step)
{
  return 2 * (gsize) step->copies * step->labels * step->survey.step.input->bands;
}

static GstCubeProgram *
new_adder (const GstCubeTotals *self)
{
  const GstCubeInfo *input = self->survey.step.input;
  GstCubeRegion region = self->region;
  /* An endless stream is taken to come a line at a time, so its items go further along that. */
  guint slots = gst_cube_count_runs (region.width, LONGEST_RUN * (input->height > 1 ? 1 : DOWN));
  guint run = MIN (divide_up (region.width, slots), LONGEST_RUN);
  GstCubeProgram *program = gst_cube_routine_new (input, self->region_labels, slots * input->bands,
      "ops/kernels/totals.h",
      "#define LEFT %u\n#define BOTTOM %uu\n#define LABELS %u\n#define COPIES %u\n"
      "#define RUN %u\n#define DOWN %d\n#define LABELLED %d\n",
      region.x, region.height ? region.y + region.height : 0, self->labels, self->copies, run, DOWN,
      self->label_image || !gst_cube_is_always_finite (input));

  program->item_samples = run * DOWN;
  return program;
}

GstCubeTotals *
gst_cube_totals_new (const GstCubeSurveyClass *klass, const GstCubeInfo *input,
    GstCubeRegion region, GBytes *label_image)
{
  GstCubeTotals *self = gst_cube_step_new (&klass->step, input, input);
  GstCubeStep *step = &self->survey.step;
  GstCubeWord *good = g_new (GstCubeWord, input->bands);
  gsize label_lines =
      label_image ? g_bytes_get_size (label_image) / sizeof (guint16) / input->width : 0;

  for (guint b = 0; b < input->bands; b++)
    good[b].index = !gst_cube_info_is_bad_band (input, b);
  self->good = g_bytes_new_take (good, input->bands * sizeof *good);
  self->region = region;
  self->labels = count_labels (label_image);
  self->copies = MAX (ENOUGH_PAIRS / self->labels / input->bands, 1);
  self->label_image = label_image ? g_bytes_ref (label_image) : NULL;
  self->region_labels =
      gst_cube_info_new (GST_CUBE_FORMAT_U16, GST_CUBE_LAYOUT_BIP, region.width, 0, 1);
  self->means =
      gst_cube_info_new (GST_CUBE_FORMAT_F32, input->layout, self->labels, 1, input->bands);

  GstCubeProgram *label = gst_cube_routine_new (step->input, self->region_labels, region.width,
      "ops/kernels/labels.h", "#define LEFT %u\n#define LABEL_LINES %zu\n#define TOTALS %zu\n",
      region.x, label_lines, count_totals (self));
  GstCubeProgram *add = new_adder (self);
  label->table_words = add->table_words = label->item_samples = input->bands;
  g_ptr_array_add (step->programs, label);
  g_ptr_array_add (step->programs, add);
  g_ptr_array_add (step->programs,
      gst_cube_routine_new (step->input, self->means, self->labels * input->bands,
          "ops/kernels/means.h", "#define COPIES %u\n", self->copies));
  return self;
}

void
gst_cube_totals_clear (GstCubeStep *step)
{
  GstCubeTotals *self = (GstCubeTotals *) step;

  g_clear_pointer (&self->label_image, g_bytes_unref);
  g_bytes_unref (self->good);
  gst_cube_info_free (self->region_labels);
  gst_cube_info_free (self->means);
}

gboolean
gst_cube_totals_start (GstCubeRunner *runner, GError **error)
{
  GstCubeTotalsRunner *self = (GstCubeTotalsRunner *) runner;
  const GstCubeTotals *step = (const GstCubeTotals *) runner->step;

  for (guint i = 0; i < runner->step->programs->len; i++) {
    self->kernels[i] = gst_cube_kernel_new (runner->run, runner->step->programs->pdata[i],
        i <= GST_CUBE_TOTALS_ADD ? step->good : NULL, error);
    if (!self->kernels[i])
      return FALSE;
  }

  gsize size = count_totals (step) * sizeof (gdouble);
  g_autofree gpointer zeros = g_malloc0 (size);
  if (!(self->zeros = gst_cube_run_upload (runner->run, zeros, size, error)) ||
      !(self->met_missing = gst_cube_run_upload (runner->run, zeros, sizeof (gint), error)))
    return FALSE;
  if (step->label_image)
    self->label_image = gst_cube_run_upload (runner->run,
        g_bytes_get_data (step->label_image, NULL), g_bytes_get_size (step->label_image), error);
  return !step->label_image || self->label_image;
}

void
gst_cube_totals_stop (GstCubeRunner *runner)
{
  GstCubeTotalsRunner *self = (GstCubeTotalsRunner *) runner;

  gst_cube_totals_forget (runner);
  g_clear_pointer (&self->label_image, gst_memory_unref);
  g_clear_pointer (&self->zeros, gst_memory_unref);
  g_clear_pointer (&self->met_missing, gst_memory_unref);
}

void
gst_cube_totals_forget (GstCubeRunner *runner)
{
  g_clear_pointer (&((GstCubeTotalsRunner *) runner)->totals, gst_memory_unref);
}

static gboolean
start_totals (GstCubeTotalsRunner *self, GError **error)
{
  GstCubeRun *run = self->survey.runner.run;

  if (self->totals)
    return TRUE;
  self->totals = gst_cube_run_alloc_bytes (run, self->zeros->size, error);
  return self->totals && gst_cube_memory_copy (self->totals, 0, self->zeros, run->stream, error);
}

static gboolean
add (GstCubeTotalsRunner *self, GstCubeLaunch launch, GError **error)
{
  launch.lines = divide_up (launch.lines, DOWN);
  return gst_cube_kernel_launch (self->kernels[GST_CUBE_TOTALS_ADD], &launch, error);
}

static gboolean
label_and_add (GstCubeTotalsRunner *self, GstCubeLaunch launch, GError **error)
{
  GstCubeRunner *runner = &self->survey.runner;
  g_autoptr (GstMemory) labels = gst_cube_run_alloc (
      runner->run, ((const GstCubeTotals *) runner->step)->region_labels, launch.lines, error);
  GstCubeLaunch label = launch;

  label.planes = self->label_image;
  label.output = launch.planes = labels;
  return labels && gst_cube_kernel_launch (self->kernels[GST_CUBE_TOTALS_LABEL], &label, error) &&
      add (self, launch, error);
}

/* Looking for missing samples takes a pass of its own. So a frame that is all there is to add is
 * added unchecked, until the sums show one. Both ways are queued, and the device skips one. */
static gboolean
add_hopefully (GstCubeTotalsRunner *self, GstCubeLaunch launch, GError **error)
{
  GstCubeLaunch unchecked = launch;

  unchecked.output = launch.earlier = self->met_missing;
  return add (self, unchecked, error) && label_and_add (self, launch, error);
}

gboolean
gst_cube_totals_gather (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  GstCubeTotalsRunner *self = (GstCubeTotalsRunner *) runner;
  const GstCubeTotals *step = (const GstCubeTotals *) runner->step;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  guint64 first = MAX (meta->first_line, step->region.y), end = meta->first_line + meta->lines;

  if (step->region.height)
    end = MIN (end, (guint64) step->region.y + step->region.height);
  if (first >= end)
    return TRUE;
  if (!start_totals (self, error))
    return FALSE;

  const GstCubeInfo *input = runner->step->input;
  const GstCubeLaunch launch = {
    .input = gst_buffer_peek_memory (frame, 0),
    .totals = self->totals,
    .first_line = first,
    .lines = end - first,
    .input_lines = meta->lines,
    .origin = (gint) (first - meta->first_line),
  };

  if (step->label_image)
    return label_and_add (self, launch, error);
  if (gst_cube_is_always_finite (input))
    return add (self, launch, error);
  if (meta->lines == (step->survey.window ? step->survey.window : input->height))
    return add_hopefully (self, launch, error);
  return label_and_add (self, launch, error);
}

GstMemory *
gst_cube_totals_finish (GstCubeRunner *runner, GstMemory **line, GError **error)
{
  GstCubeTotalsRunner *self = (GstCubeTotalsRunner *) runner;

  *line = gst_cube_run_alloc (runner->run, ((const GstCubeTotals *) runner->step)->means, 1, error);
  if (!*line || !start_totals (self, error))
    return NULL;

  const GstCubeLaunch launch = { .output = *line, .totals = self->totals, .lines = 1 };
  return gst_cube_kernel_launch (self->kernels[GST_CUBE_TOTALS_DIVIDE], &launch, error)
      ? g_steal_pointer (&self->totals)
      : NULL;
}

gdouble
gst_cube_means_count_pixels (const GstCubeMean *means, guint bands)
{
  gdouble pixels = 0;

  for (guint b = 0; b < bands; b++)
    pixels = fmax (pixels, means[b].count);
  return pixels;
}
