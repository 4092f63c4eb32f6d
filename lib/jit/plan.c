#include "camera/take.h"
#include "jit/cache.h"
#include "jit/plan-private.h"
#include "ops/op.h"
#include "parallel.h"

struct _GstCubePlan {
  GstCubeOps *ops;
  GstCubeInfo *input;
  GstCubeLowering lowered;
};

/**
 * gst_cube_plan_new:
 * @ops: a chain, or `@` and the path of a file that holds one
 *
 * Returns: (transfer full) (nullable):
 */
GstCubePlan *
gst_cube_plan_new (const gchar *ops, const GstCubeInfo *input, GError **error)
{
  return gst_cube_plan_new_with_takes (ops, input, NULL, error);
}

/**
 * gst_cube_plan_new_with_takes:
 * @takes: (element-type GstCubeTake) (nullable): complete takes, each with another name
 *
 * Each take replaces its argument of `calibrate` in the first plan that it is given to, and in
 * later ones for as long as that argument is written the same, or is still left out.
 *
 * Returns: (transfer full) (nullable):
 */
GstCubePlan *
gst_cube_plan_new_with_takes (
    const gchar *ops, const GstCubeInfo *input, const GPtrArray *takes, GError **error)
{
  g_autoptr (GstCubePlan) plan = g_atomic_rc_box_new0 (GstCubePlan);
  GstCubeLowering *l = &plan->lowered;

  plan->ops = gst_cube_ops_parse (ops, error);
  if (!plan->ops)
    return NULL;
  plan->input = gst_cube_info_copy (input);
  gst_cube_lowering_init (l, plan->ops, plan->input);
  l->takes = takes;
  for (guint i = 0; i < plan->ops->stages->len; i++) {
    if (!gst_cube_lowering_apply (l, i, error))
      return NULL;
  }
  /* Where there was no calibrate, they are for one that leaves their arguments out. */
  for (guint i = 0; takes && i < takes->len; i++)
    gst_cube_take_replaces (takes->pdata[i], "");
  return gst_cube_lowering_end_pass (l, error) ? g_steal_pointer (&plan) : NULL;
}

/**
 * gst_cube_plan_ref: (skip)
 */
GstCubePlan *
gst_cube_plan_ref (GstCubePlan *plan)
{
  return g_atomic_rc_box_acquire (plan);
}

static void
clear_plan (gpointer data)
{
  GstCubePlan *plan = data;

  gst_cube_lowering_clear (&plan->lowered);
  g_clear_pointer (&plan->input, gst_cube_info_free);
  g_clear_pointer (&plan->ops, gst_cube_ops_free);
}

/**
 * gst_cube_plan_unref: (skip)
 */
void
gst_cube_plan_unref (GstCubePlan *plan)
{
  g_atomic_rc_box_release_full (plan, clear_plan);
}

const GstCubeInfo *
gst_cube_plan_get_input (GstCubePlan *plan)
{
  return plan->input;
}

const GstCubeInfo *
gst_cube_plan_get_output (GstCubePlan *plan)
{
  return plan->lowered.info;
}

/**
 * gst_cube_plan_get_warnings:
 *
 * Returns: (transfer none) (array zero-terminated=1): what the user should know of, such as a
 * clipped reference
 */
const gchar *const *
gst_cube_plan_get_warnings (GstCubePlan *plan)
{
  static const gchar *const none[] = { NULL };

  return plan->lowered.warnings->len ? (const gchar *const *) plan->lowered.warnings->pdata : none;
}

/**
 * gst_cube_plan_list_files:
 *
 * Returns: (transfer full) (array zero-terminated=1) (element-type filename): the files that its
 * ops read
 */
gchar **
gst_cube_plan_list_files (GstCubePlan *plan)
{
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();

  if (plan->ops->guard)
    gst_cube_guard_list (plan->ops->guard, paths);
  gst_cube_guard_list (plan->lowered.guard, paths);
  return g_strv_builder_end (paths);
}

/**
 * gst_cube_plan_is_per_pixel:
 *
 * Returns: whether each result depends on its own pixel alone, so that a chain of this plan can
 * start or stop in the middle of an image
 */
gboolean
gst_cube_plan_is_per_pixel (GstCubePlan *plan)
{
  for (guint i = 0; i < plan->lowered.steps->len; i++) {
    if (!((GstCubeStep *) plan->lowered.steps->pdata[i])->klass->per_pixel)
      return FALSE;
  }
  return TRUE;
}

/**
 * gst_cube_plan_check_late_start:
 *
 * Returns: whether a chain of this plan can join a stream that has begun, at its next image or, if
 * it is endless, at any line
 */
gboolean
gst_cube_plan_check_late_start (GstCubePlan *plan, GError **error)
{
  return !plan->lowered.anchored_by ||
      FAIL (error, OPS,
          "the region of %s is counted from the first line of this endless stream, which has gone "
          "by; restart the stream to use it",
          plan->lowered.anchored_by);
}

const GPtrArray *
gst_cube_plan_get_steps (GstCubePlan *plan)
{
  return plan->lowered.steps;
}

static void
describe (GString *text, const gchar *side, const GstCubeInfo *info)
{
  g_string_append_printf (text, " * %s: %u x %u, %u band%s of %s, %s\n", side, info->width,
      info->height, info->bands, info->bands == 1 ? "" : "s",
      gst_cube_format_to_string (info->format), gst_cube_layout_to_string (info->layout));
}

/**
 * gst_cube_plan_explain:
 *
 * Returns: (transfer full) (nullable): for each pass, a summary and its kernels' whole source,
 * which ends with the arithmetic that was generated for it
 */
gchar *
gst_cube_plan_explain (GstCubePlan *plan, const gchar *architecture, GError **error)
{
  const GstCubeTarget *target = gst_cube_target_find (architecture, error);
  const GPtrArray *steps = plan->lowered.steps;
  GstCubeGeometry geometry;

  if (!target)
    return NULL;

  GString *text =
      g_string_new (steps->len ? NULL : "/* No passes: frames go through unchanged. */\n");
  for (guint i = 0; i < steps->len; i++) {
    const GstCubeStep *step = steps->pdata[i];

    g_string_append_printf (
        text, "/* Pass %u of %u: %s, for %s\n", i + 1, steps->len, step->title, architecture);
    describe (text, "input", step->input);
    describe (text, "output", step->output);
    g_string_append_printf (text, "%s */\n", step->notes ? step->notes : "");
    for (guint k = 0; k < step->programs->len; k++) {
      g_autofree gchar *source =
          target->specialise (architecture, step->programs->pdata[k], &geometry);
      g_string_append_printf (text, "%s\n", source);
    }
  }
  return g_string_free (text, FALSE);
}

typedef struct {
  GPtrArray *programs;
  const gchar *architecture;
  gint *compiles;
} Batch;

static void
compile_one (gsize index, gsize end, gconstpointer data)
{
  const Batch *batch = data;
  GstCubeGeometry geometry;
  gboolean compiled;
  g_autoptr (GBytes) binary = gst_cube_cache_get (
      batch->architecture, batch->programs->pdata[index], &geometry, &compiled, NULL);

  if (binary && compiled)
    g_atomic_int_inc (batch->compiles);
}

guint
gst_cube_plan_compile_ahead (GstCubePlan *plan, guint count, const gchar *architecture)
{
  g_autoptr (GPtrArray) programs = g_ptr_array_new ();
  gint compiles = 0;

  for (guint i = 0; i < MIN (count, plan->lowered.steps->len); i++) {
    const GstCubeStep *step = plan->lowered.steps->pdata[i];
    g_ptr_array_extend (programs, step->programs, NULL, NULL);
  }
  if (programs->len > 1)
    gst_cube_parallel_for (
        programs->len, 1, compile_one, &(Batch){ programs, architecture, &compiles });
  return compiles;
}

/**
 * gst_cube_plan_compile:
 *
 * Puts the plan's kernels in the cache, so that a chain made from it later compiles nothing.
 */
gboolean
gst_cube_plan_compile (GstCubePlan *plan, const gchar *architecture, GError **error)
{
  GstCubeGeometry geometry;
  gboolean compiled;

  gst_cube_plan_compile_ahead (plan, G_MAXUINT, architecture);
  for (guint i = 0; i < plan->lowered.steps->len; i++) {
    const GstCubeStep *step = plan->lowered.steps->pdata[i];
    if (step->klass->compile && !step->klass->compile (step, architecture, error))
      return FALSE;
    for (guint k = 0; k < step->programs->len; k++) {
      g_autoptr (GBytes) binary =
          gst_cube_cache_get (architecture, step->programs->pdata[k], &geometry, &compiled, error);
      if (!binary)
        return FALSE;
    }
  }
  return TRUE;
}
