/* GstCubeInfo to caps and back. */
#include "frame/caps.h"

#include "fail.h"

#include <gst/cube/info.h>

#include <math.h>

static const struct {
  const gchar *field;
  glong offset;
} texts[] = {
  { "map-info", G_STRUCT_OFFSET (GstCubeInfo, map_info) },
  { "projection-info", G_STRUCT_OFFSET (GstCubeInfo, projection_info) },
  { "coordinate-system", G_STRUCT_OFFSET (GstCubeInfo, coordinate_system) },
  { "origin", G_STRUCT_OFFSET (GstCubeInfo, origin) },
};

/* Caps typed on a command line make 450 an integer. */
static gboolean
get_number (const GValue *value, gdouble *number)
{
  GValue converted = G_VALUE_INIT;

  g_value_init (&converted, G_TYPE_DOUBLE);
  if (!g_value_transform (value, &converted))
    return FALSE;
  *number = g_value_get_double (&converted);
  return TRUE;
}

static gboolean
read_number (const GstStructure *s, const gchar *field, gdouble *number, GError **error)
{
  const GValue *value = gst_structure_get_value (s, field);

  if (value && !get_number (value, number))
    return FAIL (error, FRAME, "the caps field %s must be a number", field);
  return TRUE;
}

/* A @count of 0 takes any length. */
static gboolean
check_array (const GValue *array, const gchar *field, guint count, GError **error)
{
  if (!GST_VALUE_HOLDS_ARRAY (array))
    return FAIL (error, FRAME, "the caps field %s must be an array, written <a, b, ...>", field);
  if (count && gst_value_array_get_size (array) != count)
    return FAIL (error, FRAME, "the caps have %u bands but %u %s", count,
        gst_value_array_get_size (array), field);
  return TRUE;
}

static gboolean
read_numbers (
    const GstStructure *s, const gchar *field, guint count, gdouble **numbers, GError **error)
{
  const GValue *array = gst_structure_get_value (s, field);

  if (!array)
    return TRUE;
  if (!check_array (array, field, count, error))
    return FALSE;
  *numbers = g_new (gdouble, count);
  for (guint i = 0; i < count; i++) {
    if (!get_number (gst_value_array_get_value (array, i), *numbers + i) ||
        !isfinite ((*numbers)[i]))
      return FAIL (error, FRAME, "the caps field %s must hold finite numbers", field);
  }
  return TRUE;
}

static gboolean
read_names (const GstStructure *s, const gchar *field, guint count, gchar ***names, GError **error)
{
  const GValue *array = gst_structure_get_value (s, field);

  if (!array)
    return TRUE;
  if (!check_array (array, field, count, error))
    return FALSE;
  *names = g_new0 (gchar *, gst_value_array_get_size (array) + 1);
  for (guint i = 0; i < gst_value_array_get_size (array); i++) {
    const GValue *name = gst_value_array_get_value (array, i);
    if (!G_VALUE_HOLDS_STRING (name) || !g_value_get_string (name))
      return FAIL (error, FRAME, "the caps field %s must hold strings", field);
    (*names)[i] = g_value_dup_string (name);
  }
  return TRUE;
}

static gboolean
read_bad_bands (const GstStructure *s, GstCubeInfo *info, GError **error)
{
  const GValue *array = gst_structure_get_value (s, "bad-bands");

  if (!array)
    return TRUE;
  if (!check_array (array, "bad-bands", 0, error))
    return FALSE;
  info->bad_bands = g_new0 (gboolean, info->bands);
  for (guint i = 0; i < gst_value_array_get_size (array); i++) {
    const GValue *value = gst_value_array_get_value (array, i);
    gint band = G_VALUE_HOLDS_INT (value) ? g_value_get_int (value) : 0;
    if (band < 1 || (guint) band > info->bands)
      return FAIL (error, FRAME, "the caps field bad-bands must hold band numbers from 1 to %u",
          info->bands);
    info->bad_bands[band - 1] = TRUE;
  }
  return TRUE;
}

static gboolean
read_size (
    const GstStructure *s, const gchar *field, gint min, gint max, guint *size, GError **error)
{
  gint value;

  if (!gst_structure_get_int (s, field, &value) || value < min || value > max)
    return FAIL (error, FRAME, "the caps need a %s from %d to %d", field, min, max);
  *size = value;
  return TRUE;
}

gboolean
gst_cube_info_check_line (const GstCubeInfo *info, GError **error)
{
  return (guint64) info->width * info->bands <= GST_CUBE_MAX_LINE_SAMPLES ||
      FAIL (error, FRAME,
          "a line of %u samples by %u bands is over the limit of %d values; make the image "
          "narrower "
          "and taller",
          info->width, info->bands, GST_CUBE_MAX_LINE_SAMPLES);
}

/**
 * gst_cube_info_new_from_caps:
 * @caps: fixed caps, resident or plain
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeInfo *
gst_cube_info_new_from_caps (const GstCaps *caps, GError **error)
{
  const GstStructure *s = gst_caps_is_fixed (caps) ? gst_caps_get_structure (caps, 0) : NULL;
  g_autoptr (GstCubeInfo) info = gst_cube_info_new (0, 0, 0, 0, 0);

  if (!s || !gst_structure_has_name (s, GST_CUBE_MEDIA_TYPE))
    return FAIL_NULL (error, FRAME, "the caps are not fixed " GST_CUBE_MEDIA_TYPE " caps");
  if (!gst_cube_format_from_string (gst_structure_get_string (s, "format"), &info->format) ||
      !gst_cube_layout_from_string (gst_structure_get_string (s, "layout"), &info->layout))
    return FAIL_NULL (
        error, FRAME, "the caps need a format, such as U16, and a layout, such as bil");
  if (!read_size (s, "width", 1, GST_CUBE_MAX_WIDTH, &info->width, error) ||
      !read_size (s, "height", 0, G_MAXINT, &info->height, error) ||
      !read_size (s, "bands", 1, GST_CUBE_MAX_BANDS, &info->bands, error) ||
      !gst_cube_info_check_line (info, error) ||
      !read_numbers (s, "wavelengths", info->bands, &info->wavelengths, error) ||
      !read_numbers (s, "fwhm", info->bands, &info->fwhm, error) ||
      !read_names (s, "band-names", info->bands, &info->band_names, error) ||
      !read_names (s, "class-names", 0, &info->class_names, error) ||
      !read_names (s, "class-colours", 0, &info->class_colours, error) ||
      !read_bad_bands (s, info, error) || !read_number (s, "no-data", &info->no_data, error) ||
      !read_number (s, "scale", &info->scale, error))
    return NULL;
  if (!isfinite (info->scale) || info->scale <= 0)
    return FAIL_NULL (error, FRAME, "the caps field scale must be positive");

  gst_structure_get_fraction (s, "framerate", &info->fps_n, &info->fps_d);
  for (guint i = 0; i < G_N_ELEMENTS (texts); i++)
    G_STRUCT_MEMBER (gchar *, info, texts[i].offset) =
        g_strdup (gst_structure_get_string (s, texts[i].field));
  return g_steal_pointer (&info);
}

void
gst_cube_structure_set_numbers (
    GstStructure *s, const gchar *field, const gdouble *numbers, guint count)
{
  GValue array = G_VALUE_INIT;

  if (!numbers)
    return;
  gst_value_array_init (&array, count);
  for (guint i = 0; i < count; i++) {
    GValue item = G_VALUE_INIT;
    g_value_set_double (g_value_init (&item, G_TYPE_DOUBLE), numbers[i]);
    gst_value_array_append_and_take_value (&array, &item);
  }
  gst_structure_take_value (s, field, &array);
}

static void
write_names (GstStructure *s, const gchar *field, gchar **names)
{
  GValue array = G_VALUE_INIT;

  if (!names)
    return;
  gst_value_array_init (&array, 0);
  for (; *names; names++) {
    GValue item = G_VALUE_INIT;
    g_value_set_string (g_value_init (&item, G_TYPE_STRING), *names);
    gst_value_array_append_and_take_value (&array, &item);
  }
  gst_structure_take_value (s, field, &array);
}

static void
write_bad_bands (GstStructure *s, const GstCubeInfo *info)
{
  g_auto (GValue) array = G_VALUE_INIT;

  gst_value_array_init (&array, 0);
  for (guint band = 0; band < info->bands; band++) {
    GValue item = G_VALUE_INIT;
    if (!gst_cube_info_is_bad_band (info, band))
      continue;
    g_value_set_int (g_value_init (&item, G_TYPE_INT), (gint) band + 1);
    gst_value_array_append_and_take_value (&array, &item);
  }
  if (gst_value_array_get_size (&array))
    gst_structure_set_value (s, "bad-bands", &array);
}

/**
 * gst_cube_info_to_caps:
 *
 * Returns: (transfer full): two fixed structures to choose from: resident, then plain
 */
GstCaps *
gst_cube_info_to_caps (const GstCubeInfo *info)
{
  GstCaps *caps = gst_caps_new_empty ();
  GstStructure *s = gst_structure_new (GST_CUBE_MEDIA_TYPE, "format", G_TYPE_STRING,
      gst_cube_format_to_string (info->format), "layout", G_TYPE_STRING,
      gst_cube_layout_to_string (info->layout), "width", G_TYPE_INT, info->width, "height",
      G_TYPE_INT, info->height, "bands", G_TYPE_INT, info->bands, "framerate", GST_TYPE_FRACTION,
      info->fps_n, info->fps_d, NULL);

  gst_cube_structure_set_numbers (s, "wavelengths", info->wavelengths, info->bands);
  gst_cube_structure_set_numbers (s, "fwhm", info->fwhm, info->bands);
  write_names (s, "band-names", info->band_names);
  write_names (s, "class-names", info->class_names);
  write_names (s, "class-colours", info->class_names ? info->class_colours : NULL);
  write_bad_bands (s, info);
  /* NaN in caps does not intersect with itself, and always means no-data anyway. */
  if (!isnan (info->no_data))
    gst_structure_set (s, "no-data", G_TYPE_DOUBLE, info->no_data, NULL);
  if (info->scale != 1)
    gst_structure_set (s, "scale", G_TYPE_DOUBLE, info->scale, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (texts); i++) {
    const gchar *text = G_STRUCT_MEMBER (gchar *, info, texts[i].offset);
    if (text)
      gst_structure_set (s, texts[i].field, G_TYPE_STRING, text, NULL);
  }

  gst_caps_append_structure_full (
      caps, gst_structure_copy (s), gst_caps_features_from_string (GST_CAPS_FEATURE_MEMORY_CUBE));
  gst_caps_append_structure (caps, s);
  return caps;
}
