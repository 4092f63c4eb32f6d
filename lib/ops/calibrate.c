/* calibrate: counts to reflectance, by a dark and a white reference. */
#include "camera/take.h"
#include "io/text.h"
#include "ops/panel.h"
#include "ops/reference.h"
#include "parallel.h"

#define PIXELS_PER_SHARE 4096

typedef struct {
  GstCubeReference dark; /* each has no samples if it is not given */
  GstCubeReference white;
  GstCubeReference white_dark;
  GstCubeReference reflectance;
  const GstCubeArgument *panel; /* in place of a white */
  gdouble exposure_ratio; /* 0 if it is not given */
  gdouble saturation;
} Inputs;

static void
clear_inputs (Inputs *in)
{
  gst_cube_reference_clear (&in->dark);
  gst_cube_reference_clear (&in->white);
  gst_cube_reference_clear (&in->white_dark);
  gst_cube_reference_clear (&in->reflectance);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Inputs, clear_inputs)

static gboolean
load_reflectance (GstCubeLowering *l, GstCubeReference *reflectance, GError **error)
{
  const GstCubeArgument *argument = gst_cube_argument_find (l, "reflectance");
  const GstCubeArgument one = { .text = "1" };
  gdouble scale = 1, number;
  guint above_two = 0;

  if (!gst_cube_argument_get_positive (l, "scale", &scale, error) ||
      !gst_cube_reference_load_spectrum (l, argument ? argument : &one, scale, reflectance, error))
    return FALSE;
  if (!argument || gst_cube_text_to_number (argument->text, '.', &number))
    return gst_cube_argument_get_positive (l, "reflectance", &number, error);

  for (guint b = 0; b < l->info->bands; b++)
    above_two += reflectance->plane.samples[b] > 2;
  if (above_two > l->info->bands / 2 && !gst_cube_argument_find (l, "scale"))
    return FAIL_AT (l, argument, error,
        "%s does not hold fractions, and states no unit; add scale=100 if it is in percent",
        argument->text);
  return TRUE;
}

static GstCubeTake *
find_take (GstCubeLowering *l, const gchar *key)
{
  const GstCubeArgument *argument = gst_cube_argument_find (l, key);

  for (guint i = 0; l->takes && i < l->takes->len; i++) {
    GstCubeTake *take = l->takes->pdata[i];
    if (g_str_equal (gst_cube_take_get_name (take), key) &&
        gst_cube_take_replaces (take, argument ? argument->text : ""))
      return take;
  }
  return NULL;
}

static gboolean
is_auto (const GstCubeArgument *argument)
{
  return argument && g_str_equal (argument->text, "auto");
}

/* Specim's scans end in dark lines. With dark=auto, a white that has its own uses those. */
static gboolean
load_dark_lines (GstCubeLowering *l, Inputs *in, GstCubePer per, GError **error)
{
  const GstCubeArgument *arguments[] = { gst_cube_argument_find (l, "dark"),
    gst_cube_argument_find (l, "white-dark") };
  const gchar *origins[] = { l->info->origin, in->white.origin };
  GstCubeReference *darks[] = { &in->dark, &in->white_dark };

  for (guint i = 0; i < G_N_ELEMENTS (darks); i++) {
    if (darks[i]->plane.samples || !is_auto (arguments[i] ? arguments[i] : arguments[0]))
      continue;
    if (!gst_cube_reference_load_dark_lines (l, origins[i], per, darks[i], error))
      return FALSE;
    if (arguments[i] && !darks[i]->plane.samples)
      return FAIL_AT (l, arguments[i], error,
          "the %s no dark lines at the end, which a header marks with autodarkstartline; name a "
          "dark reference",
          i ? "white has" : "frames have");
  }
  return TRUE;
}

static gboolean
load_inputs (GstCubeLowering *l, Inputs *in, GError **error)
{
  const gchar *keys[] = { "dark", "white", "white-dark" };
  GstCubeReference *references[] = { &in->dark, &in->white, &in->white_dark };
  gint per = GST_CUBE_PER_UNSTATED;

  in->saturation = INFINITY;
  if ((!find_take (l, "white") && !gst_cube_argument_require (l, "white", error)) ||
      !gst_cube_argument_get_choice (l, "per", "band column pixel", &per, error) ||
      !gst_cube_argument_get_positive (l, "exposure-ratio", &in->exposure_ratio, error) ||
      !gst_cube_argument_get_positive (l, "saturation", &in->saturation, error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (keys); i++) {
    const GstCubeArgument *argument = gst_cube_argument_find (l, keys[i]);
    GstCubeTake *take = find_take (l, keys[i]);
    if (take && !gst_cube_reference_load_take (l, take, per, in->saturation, references[i], error))
      return FALSE;
    if (!take && references[i] == &in->white && gst_cube_panel_is_named (argument))
      in->panel = argument;
    else if (!take && argument && (references[i] == &in->white || !is_auto (argument)) &&
        !gst_cube_reference_load (l, argument, per, in->saturation, references[i], error))
      return FALSE;
  }
  if (in->panel && (in->white_dark.plane.samples || in->exposure_ratio > 0))
    return FAIL (error, OPS,
        "a panel in the image has the image's own dark and exposure; leave out white-dark and "
        "exposure-ratio");
  l->takes = NULL;
  return load_dark_lines (l, in, per, error) && load_reflectance (l, &in->reflectance, error);
}

/* Where a camera has two detectors, each band has a ratio of its own, and that is then the only
 * one. */
static gboolean
apply_band_exposures (GstCubeLowering *l, Inputs *in, GError **error)
{
  g_autofree gdouble *frame = NULL;
  g_autofree gdouble *white = NULL;

  if (in->exposure_ratio > 0 || in->panel)
    return TRUE;
  if (!gst_cube_origin_get_exposures (l, l->info->origin, &frame, error) ||
      !gst_cube_origin_get_exposures (l, in->white.origin, &white, error))
    return FALSE;
  if (!frame && white)
    return FAIL (error, OPS,
        "the white has an exposure for each of two detectors, and the frames do not; calibrate the "
        "camera's own file, or give exposure-ratio");
  if (!frame)
    return TRUE;
  if (!white && in->white.exposure == 0) {
    gst_cube_lowering_warn (l,
        "the white states no exposure, so it is taken to share the frames' two; give "
        "exposure-ratio=1 if it does");
    return TRUE;
  }
  for (guint b = 0; b < l->info->bands; b++)
    in->reflectance.plane.samples[b] *=
        (gfloat) ((white ? white[b] : in->white.exposure) / frame[b]);
  in->exposure_ratio = 1;
  return TRUE;
}

typedef struct {
  const GstCubeReference *white;
  const GstCubeReference *dark;
  const gfloat *reflectance;
  GstCubePlane *plane;
  gint *lit; /* for each band, whether its span is positive anywhere */
} Span;

/* Where the plane is not U16, it gets reflectance / span. */
static void
find_spans (gsize first, gsize end, gconstpointer data)
{
  const Span *span = data;
  gsize bands = span->plane->bands;
  g_autofree gboolean *lit = g_new0 (gboolean, bands);

  for (gsize pixel = first; pixel < end; pixel++) {
    const gfloat *high = gst_cube_reference_get (span->white, pixel),
                 *low =
                     span->dark->plane.samples ? gst_cube_reference_get (span->dark, pixel) : NULL;
    gfloat *samples = span->plane->samples + pixel * bands;

    for (gsize b = 0; b < bands; b++) {
      gfloat difference = high[b] - (low ? low[b] : 0);
      samples[b] = difference > 0 ? difference : 0;
      lit[b] |= difference > 0;
    }
    for (gsize b = 0; !span->plane->u16 && b < bands; b++)
      samples[b] = samples[b] > 0 ? span->reflectance[b] / samples[b] : NAN;
  }
  for (gsize b = 0; b < bands; b++) {
    if (lit[b])
      g_atomic_int_set (&span->lit[b], TRUE);
  }
}

static gboolean
check_lit (GstCubeLowering *l, const gboolean *lit, GError **error)
{
  guint bands = l->info->bands, good = 0, dead = 0;

  for (guint b = 0; b < bands; b++) {
    good += !gst_cube_info_is_bad_band (l->info, b);
    dead += !gst_cube_info_is_bad_band (l->info, b) && !lit[b];
  }
  if (dead && dead == good)
    return FAIL (
        error, OPS, "the white is nowhere brighter than the dark; see whether they are swapped");
  if (dead)
    gst_cube_lowering_warn (l,
        "in %u bands the white is nowhere brighter than the dark, so they are NaN and spoil "
        "whatever uses them; leave them out with bands()",
        dead);
  return TRUE;
}

/* reflectance / span, where the span is the white less its dark; NaN where that is not positive.
 * References of whole numbers that apply per pixel are as much traffic as the frame, so they stay
 * U16 and the kernel divides. */
static GstCubeNode *
make_gain (GstCubeLowering *l, Inputs *in, GError **error)
{
  const GstCubeReference *dark = in->white_dark.plane.samples ? &in->white_dark : &in->dark;
  gboolean u16 = in->white.plane.u16 && (dark->plane.u16 || !dark->plane.samples);
  g_auto (GstCubeReference) finer = { 0 };
  /* It takes the white's place if it can. */
  GstCubeReference *span = dark->per > in->white.per ? &finer : &in->white;
  g_autofree gboolean *lit = g_new0 (gboolean, l->info->bands);

  if (span == &finer && !gst_cube_reference_init (span, l->info, dark->per, error))
    return NULL;
  span->plane.u16 = u16;
  gst_cube_parallel_for (span->plane.pixels, PIXELS_PER_SHARE, find_spans,
      &(Span){ &in->white, dark, in->reflectance.plane.samples, &span->plane, lit });
  if (!check_lit (l, lit, error))
    return NULL;

  GstCubeNode *node = gst_cube_reference_to_node (l, span);
  return u16 ? MAP2 (MULTIPLY, MAP1 (GAIN, node), gst_cube_reference_to_node (l, &in->reflectance))
             : node;
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_auto (Inputs) in = { 0 };
  GstCubeNode *x = l->value, *gain = NULL;

  if (!load_inputs (l, &in, error) || !apply_band_exposures (l, &in, error))
    return FALSE;
  g_clear_pointer (&l->info->origin, g_free);
  for (guint b = 0; in.exposure_ratio > 0 && b < l->info->bands; b++)
    in.reflectance.plane.samples[b] *= (gfloat) in.exposure_ratio;
  if (!in.panel && !(gain = make_gain (l, &in, error)))
    return FALSE;

  if (isfinite (in.saturation))
    x = MAP2 (NAN_UNLESS_LESS, x, NUMBER (l, in.saturation));
  if (in.dark.plane.samples)
    x = MAP2 (SUBTRACT, x, gst_cube_reference_to_node (l, &in.dark));
  if (in.panel) {
    l->value = x;
    if (!gst_cube_panel_divide (l, in.panel, error))
      return FALSE;
    l->value = MAP2 (MULTIPLY, l->value, gst_cube_reference_to_node (l, &in.reflectance));
    return TRUE;
  }
  x = MAP2 (MULTIPLY, x, gain);
  if (in.exposure_ratio == 0 && in.white.exposure > 0) {
    GstCubeNode *ratio = MAP2 (DIVIDE, NUMBER (l, in.white.exposure),
        gst_cube_graph_parameter (l->graph, GST_CUBE_PARAMETER_EXPOSURE));
    x = gst_cube_node_affine (x, MAP2 (FILL_NAN, ratio, NUMBER (l, 1)), NULL);
  }
  l->value = x;
  return TRUE;
}

const GstCubeOp gst_cube_op_calibrate = {
  .name = "calibrate",
  .summary = "Counts to reflectance, by a dark and a white reference",
  .usage = "calibrate(dark=, white=, white-dark=, per=pixel|column|band, exposure-ratio=, "
           "reflectance=, scale=, saturation=)",
  .keys = "dark white white-dark per exposure-ratio reflectance scale saturation",
  .flags = GST_CUBE_OP_CALIBRATES,
  .lower = lower,
};
