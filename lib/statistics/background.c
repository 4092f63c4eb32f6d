#include "statistics/background.h"

#include "ops/scale.h"
#include "ops/wavelengths.h"

#include <gst/cube/reader.h>

gboolean
gst_cube_background_check_bases (GstCubeLowering *l, GError **error)
{
  for (guint i = 0; i < l->index; i++) {
    GstCubeLowering earlier = { .stage = l->ops->stages->pdata[i],
      .op = gst_cube_op_find (l->ops, i, NULL) };
    const gchar *name = earlier.op->name;

    if (!strstr (earlier.op->keys, "background") || gst_cube_argument_find (&earlier, "background"))
      continue;
    if (gst_cube_argument_find (l, "background"))
      return FAIL (error, OPS,
          "%s would treat the background by its own statistics and the frames by theirs, so the "
          "two could not be compared; give %s the same background=",
          name, name);
    if (gst_cube_argument_find (&earlier, "window") &&
        (g_str_equal (name, "pca") || g_str_equal (name, "mnf")))
      return FAIL (error, OPS,
          "the components of %s change with each window, so statistics of some lines do not fit "
          "others; give %s background=file in place of window",
          name, name);
  }
  return TRUE;
}

static gboolean
check_bands (const GstCubeInfo *frames, const GstCubeInfo *image, GError **error)
{
  if (image->bands != frames->bands)
    return FAIL (error, OPS,
        "it has %u bands, and the element's input has %u; use an image like that input, which goes "
        "through the same stages",
        image->bands, frames->bands);
  if (!frames->wavelengths || !image->wavelengths)
    return TRUE;

  /* A camera's headers may drift a little between two calibrations. */
  gdouble drift = fmax (gst_cube_bands_get_spacing (image), 0.5);
  for (guint b = 0; b < frames->bands; b++) {
    if (fabs (image->wavelengths[b] - frames->wavelengths[b]) > drift)
      return FAIL (error, OPS,
          "its band B%u is at %s nm, and the frames' at %s; use an image taken with the same "
          "settings",
          b + 1, SHOW (image->wavelengths[b]), SHOW (frames->wavelengths[b]));
  }
  return TRUE;
}

/* The image's samples under the frames' description of the bands, so that the stages do the same to
 * both. That may come from the source's properties, and so be in no header. */
static GstCubeInfo *
describe (const GstCubeInfo *frames, const GstCubeInfo *image)
{
  GstCubeInfo *info = gst_cube_info_copy (frames);

  if (image->scale != 1 || image->format != frames->format)
    info->scale = image->scale;
  info->format = image->format;
  info->layout = image->layout;
  info->width = image->width;
  info->height = image->height;
  info->no_data = image->no_data;
  if (image->bad_bands && !info->bad_bands)
    info->bad_bands = g_new0 (gboolean, info->bands);
  for (guint b = 0; image->bad_bands && b < info->bands; b++)
    info->bad_bands[b] |= image->bad_bands[b];
  return info;
}

static GstCubePlan *
plan_stages (GstCubeLowering *l, const GstCubeInfo *image, guint good_bands, GError **error)
{
  const GstCubeInfo *frames = l->input;

  if (!check_bands (frames, image, error))
    return NULL;
  if (l->plain_index && gst_cube_format_is_integer (frames->format) && frames->scale == 1 &&
      (!gst_cube_format_is_integer (image->format) || image->scale != 1))
    return FAIL_NULL (error, OPS,
        "it seems to be calibrated, and would go through calibrate again; use a raw scan, or put "
        "calibrate in an element of its own");

  g_autoptr (GstCubeInfo) info = describe (frames, image);
  g_autofree gchar *ops =
      g_strdup_printf ("%.*sbands(good)", (gint) l->stage->offset, l->ops->text);
  g_autoptr (GstCubePlan) plan = gst_cube_plan_new_with_takes (ops, info, l->takes, error);
  if (plan && gst_cube_plan_get_output (plan)->bands != good_bands)
    return FAIL_NULL (error, OPS,
        "it marks bands as bad that the frames do not; leave them out with bands(), or list them "
        "in the source's bad-bands");
  return g_steal_pointer (&plan);
}

GstCubeBackground *
gst_cube_background_open (
    GstCubeLowering *l, const GstCubeArgument *file, guint good_bands, GError **error)
{
  g_autoptr (GstCubeBackground) background = g_new0 (GstCubeBackground, 1);

  l->blame = file->offset;
  background->path = gst_cube_argument_read_path (l, file);

  g_autoptr (GstCubeReader) reader = gst_cube_reader_open (background->path, error);
  if (!reader)
    return NULL;
  background->plan = plan_stages (l, gst_cube_reader_get_info (reader), good_bands, error);
  if (!background->plan ||
      !gst_cube_scale_check_background (
          l, reader, gst_cube_plan_get_input (background->plan), error)) {
    g_prefix_error (error, "%s does not fit: ", background->path);
    return NULL;
  }
  l->blame = l->stage->offset;
  return g_steal_pointer (&background);
}

void
gst_cube_background_free (GstCubeBackground *background)
{
  g_clear_pointer (&background->plan, gst_cube_plan_unref);
  g_free (background->path);
  g_free (background);
}
