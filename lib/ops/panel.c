#include "ops/panel.h"

#include "ops/totals.h"

#define START "region("

typedef struct {
  GstCubeTotalsRunner totals;
  GstMemory *gains;
} PanelRunner;

static gboolean
find_gains (GstCubeRunner *runner, const GstCubeMean *means, GError **error)
{
  PanelRunner *self = (PanelRunner *) runner;
  GstCubeRegion region = ((const GstCubeTotals *) runner->step)->region;
  guint bands = runner->step->input->bands;
  g_autofree gfloat *gains = g_new (gfloat, bands);
  gboolean lit = FALSE;

  if (gst_cube_means_count_pixels (means, bands) == 0)
    return FAIL (error, OPS,
        "calibrate: the white panel at (%u, %u) has no pixel that arrived whole and unsaturated; "
        "move the region, or shorten the exposure",
        region.x, region.y);
  for (guint b = 0; b < bands; b++) {
    gains[b] = means[b].mean > 0 ? (gfloat) (1 / means[b].mean) : NAN;
    lit |= means[b].mean > 0 && !gst_cube_info_is_bad_band (runner->step->input, b);
  }
  if (!lit)
    return FAIL (error, OPS,
        "calibrate: the white panel at (%u, %u) is nowhere brighter than the dark; check the "
        "region and the dark",
        region.x, region.y);
  g_clear_pointer (&self->gains, gst_memory_unref);
  self->gains = gst_cube_run_upload (runner->run, gains, bands * sizeof *gains, error);
  return self->gains != NULL;
}

static gboolean
conclude (GstCubeRunner *runner, GError **error)
{
  const GstCubeTotalsRunner *self = (const GstCubeTotalsRunner *) runner;
  g_autoptr (GstMemory) line = NULL;
  GstMapInfo map;

  /* The first window ends with the panel, and those below it have nothing to add. */
  if (!self->totals && !self->survey.held.length)
    return TRUE;

  g_autoptr (GstMemory) means = gst_cube_totals_finish (runner, &line, error);
  if (!means || !gst_cube_memory_map (means, &map, GST_MAP_READ, error))
    return FALSE;

  gboolean found = find_gains (runner, (const GstCubeMean *) map.data, error);
  gst_memory_unmap (means, &map);
  return found;
}

static gboolean
release (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  PanelRunner *self = (PanelRunner *) runner;

  return gst_cube_runner_transform (
      runner, &self->totals.kernels[GST_CUBE_TOTALS_OWN], 1, frame, self->gains, NULL, error);
}

static void
stop (GstCubeRunner *runner)
{
  g_clear_pointer (&((PanelRunner *) runner)->gains, gst_memory_unref);
  gst_cube_totals_stop (runner);
}

static const GstCubeSurveyClass panel_class = {
  .step = { .step_size = sizeof (GstCubeTotals),
      .runner_size = sizeof (PanelRunner),
      .clear = gst_cube_totals_clear,
      .start = gst_cube_totals_start,
      .stop = stop,
      GST_CUBE_SURVEY_METHODS },
  .gather = gst_cube_totals_gather,
  .conclude = conclude,
  .release = release,
  .forget = gst_cube_totals_forget,
};

gboolean
gst_cube_panel_is_named (const GstCubeArgument *white)
{
  return white && g_str_has_prefix (white->text, START) && g_str_has_suffix (white->text, ")");
}

static gboolean
read_region (
    GstCubeLowering *l, const GstCubeArgument *white, GstCubeRegion *region, GError **error)
{
  g_autofree gchar *inside =
      g_strndup (white->text + strlen (START), strlen (white->text) - strlen (START ")"));
  g_auto (GStrv) items = g_strsplit (inside, ",", 0);
  guint64 n[4];

  for (guint i = 0; i < G_N_ELEMENTS (n); i++) {
    if (g_strv_length (items) != G_N_ELEMENTS (n) ||
        !g_ascii_string_to_unsigned (g_strstrip (items[i]), 10, i / 2, G_MAXINT, &n[i], NULL))
      return FAIL (error, OPS, "the form is region(x, y, width, height), in whole pixels");
  }
  *region = (GstCubeRegion){ n[0], n[1], n[2], n[3] };
  return gst_cube_region_fit (l, region, error);
}

gboolean
gst_cube_panel_divide (GstCubeLowering *l, const GstCubeArgument *white, GError **error)
{
  GstCubeLayout layout = l->info->layout;
  GstCubeRegion region;

  l->blame = white->offset;
  if (!read_region (l, white, &region, error))
    return FALSE;
  if (layout == GST_CUBE_LAYOUT_BSQ)
    l->info->layout = GST_CUBE_LAYOUT_BIL;

  GstCubeSurvey *survey = &gst_cube_totals_new (&panel_class, l->info, region, NULL)->survey;
  GstCubeStep *step = &survey->step;
  survey->window = region.y + region.height;
  survey->cure = "use a panel nearer the top of the image, or a white of its own";
  step->output->layout = layout;
  g_ptr_array_add (step->programs,
      gst_cube_routine_new_for_samples (step->input, step->output, 1, "ops/kernels/gains.h", ""));
  return gst_cube_lowering_add_step (l, step, error);
}
