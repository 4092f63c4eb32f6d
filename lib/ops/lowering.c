/* Takes a chain's stages one by one from text to graph. */
#include "device/target.h"
#include "frame/caps.h"
#include "jit/pass.h"
#include "ops/op.h"

/* The graph is walked by recursion. */
#define MAX_DEPTH 2000
#define MAX_NODES 100000

void
gst_cube_lowering_init (GstCubeLowering *l, const GstCubeOps *ops, const GstCubeInfo *input)
{
  *l = (GstCubeLowering){
    .ops = ops,
    .input = input,
    .steps = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_cube_step_free),
    .pass_input = gst_cube_info_copy (input),
    .graph = gst_cube_graph_new (),
    .info = gst_cube_info_copy (input),
    .saturated = g_ptr_array_new (),
    .warnings = g_ptr_array_new_null_terminated (0, g_free, TRUE),
    .guard = gst_cube_guard_new (),
    .plain_info = gst_cube_info_copy (input),
  };
  l->value = gst_cube_graph_input (l->graph, input->bands);
}

void
gst_cube_lowering_clear (GstCubeLowering *l)
{
  g_clear_pointer (&l->steps, g_ptr_array_unref);
  g_clear_pointer (&l->pass_input, gst_cube_info_free);
  g_clear_pointer (&l->graph, gst_cube_graph_free);
  g_clear_pointer (&l->info, gst_cube_info_free);
  g_clear_pointer (&l->plain_info, gst_cube_info_free);
  gst_cube_snapshot_clear (&l->unshaped);
  g_clear_pointer (&l->saturated, g_ptr_array_unref);
  g_clear_pointer (&l->guard, gst_cube_guard_free);
  g_clear_pointer (&l->warnings, g_ptr_array_unref);
}

static gchar *
name_stages (GstCubeLowering *l, guint first)
{
  GString *names = g_string_new (NULL);

  for (guint i = first; i <= l->index; i++)
    g_string_append_printf (
        names, "%s%s", i > first ? " | " : "", ((GstCubeStage *) l->ops->stages->pdata[i])->name);
  return g_string_free (names, FALSE);
}

static void
append_step (GstCubeLowering *l, GstCubeStep *step, guint first_stage)
{
  step->title = name_stages (l, first_stage);
  g_ptr_array_add (l->steps, step);
  gst_cube_info_free (l->info);
  gst_cube_info_free (l->pass_input);
  l->info = gst_cube_info_copy (step->output);
  l->pass_input = gst_cube_info_copy (step->output);
  l->pass_index = l->index;
  l->value = gst_cube_graph_input (l->graph, l->info->bands);
  g_ptr_array_set_size (l->saturated, 0);
}

gboolean
gst_cube_lowering_end_pass (GstCubeLowering *l, GError **error)
{
  const GstCubeInfo *input = l->pass_input;
  gboolean same_samples =
      l->info->format == input->format && isnan (l->info->no_data) == isnan (input->no_data);
  gboolean same_order = l->info->layout == input->layout || input->bands == 1;

  if (l->value == gst_cube_graph_input (l->graph, input->bands) && same_samples && same_order)
    return TRUE;

  GstCubeStep *pass = gst_cube_pass_new (input, l->info, l->value, l->saturated, error);
  if (pass)
    append_step (l, pass, l->pass_index);
  return pass != NULL;
}

gboolean
gst_cube_lowering_add_step (GstCubeLowering *l, GstCubeStep *step, GError **error)
{
  g_autoptr (GstCubeStep) owned = step;

  if (!l->steps)
    return FAIL (error, OPS,
        "a library's spectra cannot go through a stage that depends on the image; use "
        "prepare=false with spectra that are ready");
  if ((guint64) l->info->width * l->info->bands > G_MAXINT)
    return FAIL (error, OPS, "a line can have %d samples here; put bands() before it", G_MAXINT);
  if (!gst_cube_lowering_end_pass (l, error))
    return FALSE;
  append_step (l, g_steal_pointer (&owned), l->index);
  return TRUE;
}

/* Every op starts from here, whether the samples come from memory or from the stage before, so a
 * chain gives the same in one element as in several. */
void
gst_cube_lowering_decode (GstCubeLowering *l)
{
  GstCubeInfo *info = l->info;

  gboolean done_by_load = l->value->kind == GST_CUBE_NODE_INPUT &&
      !gst_cube_format_fits_float (info->format) && isfinite (info->no_data);
  if (!isnan (info->no_data) && !done_by_load)
    l->value = MAP2 (NAN_IF_EQUAL, l->value, NUMBER (l, info->no_data));
  if (info->scale != 1)
    l->value = gst_cube_node_affine (l->value, NUMBER (l, 1 / info->scale), NULL);
  info->format = GST_CUBE_FORMAT_F32;
  info->no_data = NAN;
  info->scale = 1;
  g_clear_pointer (&info->class_names, g_strfreev);
}

GstCubeSnapshot
gst_cube_lowering_snapshot (const GstCubeLowering *l)
{
  GstCubeLowering decoded = *l;

  decoded.info = gst_cube_info_copy (l->info);
  gst_cube_lowering_decode (&decoded);
  return (GstCubeSnapshot){
    .pass_input = gst_cube_info_copy (l->pass_input),
    .info = decoded.info,
    .value = gst_cube_graph_can_evaluate (l->graph) ? decoded.value : NULL,
    .after = l->steps && l->steps->len ? l->steps->pdata[l->steps->len - 1] : NULL,
  };
}

void
gst_cube_snapshot_clear (GstCubeSnapshot *snapshot)
{
  g_clear_pointer (&snapshot->pass_input, gst_cube_info_free);
  g_clear_pointer (&snapshot->info, gst_cube_info_free);
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  if (!(l->op->flags & GST_CUBE_OP_TAKES_STORED))
    gst_cube_lowering_decode (l);
  if (l->op->flags & GST_CUBE_OP_RESHAPES && !l->reshaped_by) {
    gst_cube_snapshot_clear (&l->unshaped);
    l->unshaped = gst_cube_lowering_snapshot (l);
  }
  if (!l->op->lower (l, error))
    return FALSE;
  if (!l->steps && !gst_cube_graph_can_evaluate (l->graph))
    return FAIL (error, OPS,
        "a library's spectra cannot go through this stage; use prepare=false with spectra that are "
        "ready");
  if (l->value->depth > MAX_DEPTH || gst_cube_graph_get_size (l->graph) > MAX_NODES)
    return FAIL (error, OPS, "the chain is too long for one kernel; split it between two elements");
  if (l->info->bands > GST_CUBE_MAX_BANDS)
    return FAIL (
        error, OPS, "this makes %u bands, and the limit is %d", l->info->bands, GST_CUBE_MAX_BANDS);
  return gst_cube_info_check_line (l->info, error);
}

gboolean
gst_cube_lowering_apply (GstCubeLowering *l, guint index, GError **error)
{
  l->index = index;
  l->stage = l->ops->stages->pdata[index];
  l->blame = l->stage->offset;
  l->op = gst_cube_op_find (l->ops, index, error);
  if (!l->op)
    return FALSE;
  if (!lower (l, error)) {
    gst_cube_ops_locate (l->ops, index, l->blame, error);
    return FALSE;
  }

  if (l->op->flags & GST_CUBE_OP_RESHAPES)
    l->reshaped_by = l->op->name;
  if (l->op->flags & GST_CUBE_OP_CALIBRATES) {
    gst_cube_info_free (l->plain_info);
    l->plain_info = gst_cube_info_copy (l->info);
    l->plain_index = index + 1;
    l->reshaped_by = NULL;
  }
  return TRUE;
}

void
gst_cube_lowering_warn (GstCubeLowering *l, const gchar *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree gchar *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_ptr_array_add (l->warnings, g_strdup_printf ("%s: %s", l->op->name, text));
}

void
gst_cube_lowering_replace (GstCubeLowering *l, GstCubeNode *value, gchar **names)
{
  GstCubeInfo *info = l->info;

  g_clear_pointer (&info->wavelengths, g_free);
  g_clear_pointer (&info->fwhm, g_free);
  g_clear_pointer (&info->bad_bands, g_free);
  g_strfreev (info->band_names);
  info->band_names = names;
  info->bands = value->bands;
  l->value = value;
}

GArray *
gst_cube_lowering_get_good_bands (GstCubeLowering *l, GError **error)
{
  g_autoptr (GArray) good = g_array_new (FALSE, FALSE, sizeof (guint));

  for (guint band = 0; band < l->info->bands; band++) {
    if (!gst_cube_info_is_bad_band (l->info, band))
      g_array_append_val (good, band);
  }
  if (good->len == 0)
    return FAIL_NULL (error, OPS,
        "all %u bands are marked bad; choose others, or correct the file's bbl or the source's "
        "bad-bands",
        l->info->bands);
  return g_steal_pointer (&good);
}
