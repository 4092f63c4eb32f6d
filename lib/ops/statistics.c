/* rx, mf, ace, pca and mnf: scores by the mean and covariance of many pixels. */
#include "device/products.h"
#include "linalg.h"
#include "ops/library.h"
#include "statistics/step.h"

#include <float.h>

static void
clear_statistics (GstCubeStatistics *statistics)
{
  g_free (statistics->model.targets);
  g_clear_pointer (&statistics->background, gst_cube_background_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCubeStatistics, clear_statistics)

/* These give the names of the scores. */
static gchar **
load_targets (GstCubeLowering *l, const GArray *good, GstCubeModel *model, GError **error)
{
  g_autoptr (GstCubeSpectrumSet) set = gst_cube_spectrum_set_load (l, error);

  if (!set)
    return NULL;
  gst_cube_spectrum_set_check_scale (l, set);
  model->scores = set->names->len;
  model->targets = g_new (gdouble, (gsize) model->scores * good->len);
  for (gsize i = 0; i < model->scores; i++) {
    for (gsize b = 0; b < good->len; b++)
      model->targets[i * good->len + b] =
          g_array_index (set->values, gdouble, i * l->info->bands + g_array_index (good, guint, b));
  }
  return g_strdupv ((gchar **) set->names->pdata);
}

static gchar **
count_components (GstCubeLowering *l, GstCubeModel *model, GError **error)
{
  const GstCubeArgument *count = gst_cube_argument_require (l, "n", error);

  if (!count || !gst_cube_argument_get_count (l, "n", &model->scores, error))
    return NULL;
  if (model->scores < 1 || model->scores > model->bands) {
    (void) FAIL_AT (l, count, error,
        "there are %u good bands, so ask for 1 to %u components, not %u", model->bands,
        model->bands, model->scores);
    return NULL;
  }

  gchar **names = g_new0 (gchar *, model->scores + 1);
  for (guint i = 0; i < model->scores; i++)
    names[i] = g_strdup_printf ("%s%u", model->method == GST_CUBE_METHOD_PCA ? "pc" : "mnf", i + 1);
  return names;
}

static gchar **
choose_scores (GstCubeLowering *l, const GArray *good, GstCubeModel *model, GError **error)
{
  switch (model->method) {
    case GST_CUBE_METHOD_RX:
      return g_strsplit ("rx", " ", 0);
    case GST_CUBE_METHOD_MF:
    case GST_CUBE_METHOD_ACE:
      return load_targets (l, good, model, error);
    default:
      return count_components (l, model, error);
  }
}

static gboolean
choose_pixels (GstCubeLowering *l, GstCubeStatistics *statistics, GError **error)
{
  const GstCubeArgument *background = gst_cube_argument_find (l, "background");
  const GstCubeArgument *window = gst_cube_argument_find (l, "window");
  const GstCubeInfo *sampled = l->info;

  if (!gst_cube_argument_get_count (l, "window", &statistics->window, error))
    return FALSE;
  if (window && background)
    return FAIL_AT (l, window, error, "statistics come from background or by window; keep one");
  if (window && statistics->window == 0)
    return FAIL_AT (l, window, error, "window is a number of lines, from 1 up");
  if (!window && !background && l->info->height == 0)
    return FAIL (error, OPS,
        "an endless stream has no image to take statistics from; add window=N to renew them every "
        "N lines, or background=file");
  if (!gst_cube_background_check_bases (l, error))
    return FALSE;
  if (background) {
    statistics->background =
        gst_cube_background_open (l, background, statistics->model.bands, error);
    if (!statistics->background)
      return FALSE;
    sampled = gst_cube_plan_get_output (statistics->background->plan);
  }
  return statistics->model.method != GST_CUBE_METHOD_MNF || sampled->width > 1 ||
      FAIL (error, OPS,
          "noise is estimated from neighbours on a line, and the image is one pixel wide; use pca");
}

/* Leaves to the products what they can do as they load the pass's input, which saves the pass. */
static void
take_stored_samples (GstCubeLowering *l, GstCubeCalibration *calibration)
{
  const GstCubeInfo *input = l->pass_input;

  if (l->info->layout != input->layout || l->saturated->len ||
      !gst_cube_calibration_find (l->value, input, calibration))
    return;
  l->value = gst_cube_graph_input (l->graph, input->bands);
  l->info->format = input->format;
  l->info->no_data = input->no_data;
}

static gboolean
add_step (GstCubeLowering *l, const GArray *good, GstCubeStatistics *statistics, GError **error)
{
  const GstCubeModel *model = &statistics->model;
  GstCubeLayout layout = l->info->layout;

  gst_cube_lowering_replace (l, SELECT (l->value, good), NULL);
  /* Strips are cut where windows end. */
  if (statistics->window && layout == GST_CUBE_LAYOUT_BSQ)
    l->info->layout = GST_CUBE_LAYOUT_BIL;

  g_autoptr (GstCubeInfo) output = gst_cube_info_copy (l->info);
  if (l->steps)
    take_stored_samples (l, &statistics->calibration);
  output->layout = layout;
  output->bands = model->scores + gst_cube_model_has_distance (model);

  GstCubeStep *step = gst_cube_statistics_step_new (statistics, l->info, output);
  *statistics = (GstCubeStatistics){ 0 };
  return gst_cube_lowering_add_step (l, step, error);
}

/* From the step's scores and its distance. A pixel at the mean has no direction, and gets 0. */
static GstCubeNode *
square_cosines (GstCubeLowering *l)
{
  guint targets = l->info->bands - 1;
  g_autofree guint *bands = g_new (guint, targets);

  for (guint i = 0; i < targets; i++)
    bands[i] = i;

  GstCubeNode *scores = gst_cube_node_select (l->value, bands, targets);
  GstCubeNode *distance = gst_cube_node_select (l->value, &targets, 1);
  return MAP2 (DIVIDE, MAP2 (MULTIPLY, scores, scores),
      MAP2 (MAX, distance, NUMBER (l, FLT_EPSILON * FLT_EPSILON)));
}

static gboolean
lower (GstCubeLowering *l, GstCubeMethod method, GError **error)
{
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);
  g_auto (GstCubeStatistics) statistics = { .model = { method, good ? good->len : 0 } };

  if (!good || !gst_cube_lapack_load (error))
    return FALSE;
  if (good->len > GST_CUBE_PRODUCT_MAX_BANDS)
    return FAIL (error, OPS,
        "there are %u good bands, and the limit is %d; keep fewer with bands()", good->len,
        GST_CUBE_PRODUCT_MAX_BANDS);

  g_auto (GStrv) names = choose_scores (l, good, &statistics.model, error);
  if (!names || !choose_pixels (l, &statistics, error) || !add_step (l, good, &statistics, error))
    return FALSE;
  gst_cube_lowering_replace (
      l, method == GST_CUBE_METHOD_ACE ? square_cosines (l) : l->value, g_steal_pointer (&names));
  return TRUE;
}

#define DEFINE_OP(op, METHOD, own_usage, own_keys, values, text) \
  static gboolean lower_##op (GstCubeLowering *l, GError **error) \
  { \
    return lower (l, GST_CUBE_METHOD_##METHOD, error); \
  } \
  const GstCubeOp gst_cube_op_##op = { \
    .name = #op, \
    .summary = (text), \
    .usage = #op "(" own_usage "background=file, window=N)", \
    .keys = own_keys "background window", \
    .max_values = (values), \
    .flags = GST_CUBE_OP_RESHAPES, \
    .lower = lower_##op, \
  }

#define TARGETS "file, ..., prepare=true|false, scale=1, "

DEFINE_OP (rx, RX, "", "", 0, "How unusual each pixel is: its squared Mahalanobis distance");
DEFINE_OP (mf, MF, TARGETS, "prepare scale ", GST_CUBE_ANY_NUMBER,
    "The matched filter for each spectrum: 0 at the mean, 1 at the target");
DEFINE_OP (ace, ACE, TARGETS, "prepare scale ", GST_CUBE_ANY_NUMBER,
    "The squared adaptive cosine to each spectrum, from 0 to 1");
DEFINE_OP (pca, PCA, "n, ", "n ", 1, "The n principal components with the most variance");
DEFINE_OP (mnf, MNF, "n, ", "n ", 1, "The n components with the most signal for their noise");
