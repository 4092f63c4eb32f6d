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

  GstCubeProgram *label = gst_cube_routine_new (step->input, self->region_labels, region.width,
      "ops/kernels/labels.h", "#define LEFT %u\n#define LABEL_LINES %zu\n", region.x, label_lines);
  GstCubeProgram *add = new_adder (self);
  label->table_words = add->table_words = label->item_samples = input->bands;
  g_ptr_array_add (step->programs, label);
  g_ptr_array_add (step->programs, add);
  return self;
}

void
gst_cube_totals_clear (GstCubeStep *step)
{
  GstCubeTotals *self = (GstCubeTotals *) step;

  g_clear_pointer (&self->label_image, g_bytes_unref);
  g_bytes_unref (self->good);
  gst_cube_info_free (self->region_labels);
}

gboolean
gst_cube_totals_start (GstCubeRunner *runner, GError **error)
{
  GstCubeTotalsRunner *self = (GstCubeTotalsRunner *) runner;
  const GstCubeTotals *step = (const GstCubeTotals *) runner->step;

  for (guint i = 0; i < runner->step->programs->len; i++) {
    self->kernels[i] = gst_cube_kernel_new (runner->run, runner->step->programs->pdata[i],
        i != GST_CUBE_TOTALS_OWN ? step->good : NULL, error);
    if (!self->kernels[i])
      return FALSE;
  }
  if (step->label_image)
    self->label_image = gst_cube_run_upload (runner->run,
        g_bytes_get_data (step->label_image, NULL), g_bytes_get_size (step->label_image), error);
  return !step->label_image || self->label_image;
}

void
gst_cube_totals_stop (GstCubeRunner *runner)
{
  gst_cube_totals_forget (runner);
  g_clear_pointer (&((GstCubeTotalsRunner *) runner)->label_image, gst_memory_unref);
}

void
gst_cube_totals_forget (GstCubeRunner *runner)
{
  GstCubeTotalsRunner *self = (GstCubeTotalsRunner *) runner;

  g_clear_pointer (&self->totals, gst_memory_unref);
  gst_clear_buffer (&self->unchecked);
}

static gsize
count_pairs (const GstCubeTotals *step)
{
  return (gsize) step->labels * step->survey.step.input->bands;
}

static gboolean
start_totals (GstCubeTotalsRunner *self, GError **error)
{
  GstCubeRunner *runner = &self->survey.runner;
  const GstCubeTotals *step = (const GstCubeTotals *) runner->step;
  gsize size = 2 * sizeof (gdouble) * step->copies * count_pairs (step);
  g_autofree gpointer zeros = g_malloc0 (size);

  self->totals = gst_cube_run_upload (runner->run, zeros, size, error);
  return self->totals != NULL;
}

/* Looking for missing samples takes a pass of its own. So until one has turned up, a frame that is
 * all there is to add is added unchecked, and kept in case the sums show one. */
static gboolean
needs_labels (GstCubeTotalsRunner *self, GstBuffer *frame)
{
  const GstCubeTotals *step = (const GstCubeTotals *) self->survey.runner.step;
  const GstCubeInfo *input = step->survey.step.input;
  guint all = step->survey.window ? step->survey.window : input->height;

  if (step->label_image)
    return TRUE;
  if (gst_cube_is_always_finite (input))
    return FALSE;
  if (self->met_missing || gst_buffer_get_cube_meta (frame)->lines != all)
    return TRUE;
  gst_buffer_replace (&self->unchecked, frame);
  return FALSE;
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
  if (!self->totals && !start_totals (self, error))
    return FALSE;

  GstCubeLaunch label = {
    .input = gst_buffer_peek_memory (frame, 0),
    .first_line = first,
    .lines = end - first,
    .input_lines = meta->lines,
    .origin = (gint) (first - meta->first_line),
  };
  GstCubeLaunch add = label;
  g_autoptr (GstMemory) labels = NULL;

  if (needs_labels (self, frame)) {
    labels = gst_cube_run_alloc (runner->run, step->region_labels, label.lines, error);
    label.planes = self->label_image;
    label.output = add.planes = labels;
    if (!labels || !gst_cube_kernel_launch (self->kernels[GST_CUBE_TOTALS_LABEL], &label, error))
      return FALSE;
  }
  add.lines = divide_up (label.lines, DOWN);
  add.totals = self->totals;
  return gst_cube_kernel_launch (self->kernels[GST_CUBE_TOTALS_ADD], &add, error);
}

/* Like gst_cube_totals_read(), but clears @finite if a sum is not. */
static gboolean
read_totals (
    GstCubeTotalsRunner *self, gdouble *means, gdouble *pixels, gboolean *finite, GError **error)
{
  const GstCubeTotals *step = (const GstCubeTotals *) self->survey.runner.step;
  gsize bands = step->survey.step.input->bands, pairs = count_pairs (step);
  GstMapInfo map;

  if ((!self->totals && !start_totals (self, error)) ||
      !gst_cube_memory_map (self->totals, &map, GST_MAP_READ, error))
    return FALSE;
  memset (pixels, 0, step->labels * sizeof *pixels);
  for (gsize i = 0; i < pairs; i++) {
    gdouble sum = 0, count = 0;

    for (gsize copy = 0; copy < step->copies; copy++) {
      const gdouble *pair = (const gdouble *) map.data + 2 * (copy * pairs + i);
      sum += pair[0];
      count += pair[1];
    }
    *finite &= isfinite (sum) != 0;
    means[i] = count > 0 ? sum / count : NAN;
    pixels[i / bands] = fmax (pixels[i / bands], count);
  }
  gst_memory_unmap (self->totals, &map);
  gst_cube_totals_forget (&self->survey.runner);
  return TRUE;
}

gboolean
gst_cube_totals_read (GstCubeRunner *runner, gdouble *means, gdouble *pixels, GError **error)
{
  GstCubeTotalsRunner *self = (GstCubeTotalsRunner *) runner;
  g_autoptr (GstBuffer) unchecked = g_steal_pointer (&self->unchecked);
  gboolean finite = TRUE;

  if (!read_totals (self, means, pixels, &finite, error))
    return FALSE;
  if (finite || !unchecked)
    return TRUE;
  self->met_missing = TRUE;
  return gst_cube_totals_gather (runner, unchecked, error) &&
      read_totals (self, means, pixels, &finite, error);
}
