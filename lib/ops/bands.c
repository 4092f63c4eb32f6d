/* bands: a subset, in the order given. */
#include "io/text.h"
#include "jit/routines.h"
#include "ops/op.h"
#include "ops/wavelengths.h"

/* The samples that an item of kernels/slice.h copies. */
#define RUN 8

static gboolean
read_nanometres (const gchar *text, gdouble *nm)
{
  return gst_cube_text_to_number (text + (*text == 'R'), '.', nm) && isfinite (*nm);
}

static gboolean
add_wavelength_range (
    const GstCubeInfo *info, gdouble from, gdouble to, GArray *chosen, GError **error)
{
  guint before = chosen->len, nearest;

  if (!gst_cube_bands_need_wavelengths (info, error))
    return FALSE;
  for (guint i = 0; i < info->bands; i++) {
    guint band = from <= to ? i : info->bands - 1 - i;
    if (info->wavelengths[band] >= fmin (from, to) - 1e-6 &&
        info->wavelengths[band] <= fmax (from, to) + 1e-6)
      g_array_append_val (chosen, band);
  }
  if (chosen->len > before)
    return TRUE;
  return gst_cube_bands_find_nearest (info, from, &nearest, error) &&
      FAIL (error, OPS, "no band lies in %s..%s nm; the nearest is R%s", SHOW (from), SHOW (to),
          SHOW (info->wavelengths[nearest]));
}

static gboolean
add_item (const GstCubeInfo *info, const gchar *text, GArray *chosen, GError **error)
{
  g_auto (GStrv) ends = g_strsplit (text, "..", *text == '\'' ? 1 : 2);
  const gchar *start = g_strstrip (ends[0]), *end = ends[1] ? g_strstrip (ends[1]) : start;
  gdouble from, to;
  guint first, last;

  if (ends[1] && read_nanometres (start, &from) && read_nanometres (end, &to))
    return add_wavelength_range (info, from, to, chosen, error);
  if (!gst_cube_bands_parse (info, start, &first, error) ||
      !gst_cube_bands_parse (info, end, &last, error))
    return FALSE;
  for (; first != last; first += first < last ? 1 : -1)
    g_array_append_val (chosen, first);
  g_array_append_val (chosen, last);
  return TRUE;
}

/* Whether all that is left of the chain is to turn one piece of memory to floats. */
static gboolean
is_slice (const GstCubeLowering *l, const GArray *chosen)
{
  const GstCubeInfo *input = l->pass_input;
  const guint *bands = (const guint *) chosen->data;

  for (guint i = 0; i < chosen->len; i++) {
    if (bands[i] != bands[0] + i)
      return FALSE;
  }
  return l->steps && l->index + 1 == l->ops->stages->len && chosen->len < input->bands &&
      l->value == gst_cube_graph_input (l->graph, input->bands) && isnan (input->no_data) &&
      input->layout == GST_CUBE_LAYOUT_BSQ && l->info->layout == GST_CUBE_LAYOUT_BSQ;
}

static gboolean
add_slice (GstCubeLowering *l, const GstCubeInfo *output, guint first, GError **error)
{
  GstCubeStep *step = gst_cube_routines_new (l->info, output, g_bytes_new (NULL, 0));

  /* It decodes the samples itself. */
  l->info->format = step->input->format = l->pass_input->format;
  gst_cube_routines_add (step,
      gst_cube_routine_new (step->input, step->output,
          gst_cube_count_runs (output->width * output->bands, RUN), "ops/kernels/slice.h",
          "#define FIRST %u\n#define RUN %d\n", first, RUN));
  return gst_cube_lowering_add_step (l, step, error);
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_autoptr (GArray) chosen = g_array_new (FALSE, FALSE, sizeof (guint));
  gboolean good_only = FALSE;
  guint kept = 0;

  for (guint i = 0; i < l->stage->values->len && chosen->len <= GST_CUBE_MAX_BANDS; i++) {
    const GstCubeArgument *item = &g_array_index (l->stage->values, GstCubeArgument, i);
    if (g_str_equal (item->text, "good")) {
      good_only = TRUE;
    } else if (!add_item (l->info, item->text, chosen, error)) {
      l->blame = item->offset;
      return FALSE;
    }
  }
  if (chosen->len == 0 && !good_only)
    return FAIL (error, OPS, "no bands are given; the form is %s", l->op->usage);
  if (chosen->len == 0) {
    for (guint band = 0; band < l->info->bands; band++)
      g_array_append_val (chosen, band);
  }

  for (guint i = 0; i < chosen->len; i++) {
    guint band = g_array_index (chosen, guint, i);
    if (!good_only || !gst_cube_info_is_bad_band (l->info, band))
      g_array_index (chosen, guint, kept++) = band;
  }
  if (kept == 0)
    return FAIL (error, OPS, "all of those bands are marked bad; choose others");
  g_array_set_size (chosen, kept);

  g_autoptr (GstCubeInfo) output =
      gst_cube_info_select_bands (l->info, (const guint *) chosen->data, chosen->len);
  if (is_slice (l, chosen))
    return add_slice (l, output, g_array_index (chosen, guint, 0), error);
  gst_cube_info_free (l->info);
  l->info = g_steal_pointer (&output);
  l->value = SELECT (l->value, chosen);
  return TRUE;
}

const GstCubeOp gst_cube_op_bands = {
  .name = "bands",
  .summary = "A subset of the bands, in the order given",
  .usage = "bands(500..900, R1200, B3..B9, name, good)",
  .keys = "",
  .max_values = GST_CUBE_ANY_NUMBER,
  .lower = lower,
};
