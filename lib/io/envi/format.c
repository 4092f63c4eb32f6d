/* Headers that ENVI, GDAL and Spectral Python all read alike. */
#include "envi.h"
#include "frame/colours.h"
#include "io/text.h"

#include <math.h>

/* GDAL gives up at a very long line. */
#define WRAP_COLUMN 76

static void
add_number (GString *header, const gchar *key, gdouble number)
{
  gchar text[G_ASCII_DTOSTR_BUF_SIZE];

  g_string_append_printf (header, "%s = %s\n", key, gst_cube_number_to_text (text, number));
}

/* A header has no quoting, so what would end a value is replaced. */
static gchar *
make_safe (const gchar *text)
{
  gchar *safe = g_utf8_make_valid (text, -1);

  return g_strdelimit (g_strdelimit (g_strdelimit (safe, "{", '('), "}", ')'), "\r\n", ' ');
}

static void
add_text (GString *header, const gchar *key, const gchar *text)
{
  g_autofree gchar *safe = text ? make_safe (text) : NULL;

  if (safe)
    g_string_append_printf (header, "%s = {%s}\n", key, safe);
}

static void
add_list (GString *header, const gchar *key, gchar **items)
{
  gsize column = WRAP_COLUMN;

  if (!items || !items[0])
    return;
  g_string_append_printf (header, "%s = {", key);
  for (; *items; items++) {
    /* An empty item at the end would not be counted. */
    g_autofree gchar *safe = g_strstrip (g_strdelimit (make_safe (*items), ",", ';'));
    gsize width = strlen (safe) + 2;
    if (column + width > WRAP_COLUMN) {
      g_string_append_c (header, '\n');
      column = 0;
    }
    g_string_append_printf (header, " %s%s", safe[0] ? safe : "-", items[1] ? "," : "}\n");
    column += width;
  }
}

static void
add_numbers (GString *header, const gchar *key, const gdouble *numbers, guint count)
{
  g_auto (GStrv) items = g_new0 (gchar *, count + 1);
  gchar text[G_ASCII_DTOSTR_BUF_SIZE];

  for (guint i = 0; numbers && i < count; i++)
    items[i] = g_strdup (gst_cube_number_to_text (text, numbers[i]));
  add_list (header, key, items);
}

static void
add_bad_bands (GString *header, const GstCubeInfo *info)
{
  g_autofree gdouble *good = g_new (gdouble, info->bands);

  for (guint band = 0; band < info->bands; band++)
    good[band] = !info->bad_bands[band];
  add_numbers (header, "bbl", good, info->bands);
}

static void
add_colours (GString *header, const GstCubeInfo *info)
{
  g_autofree gdouble *colours = gst_cube_info_get_class_colours (info);

  add_numbers (header, "class lookup", colours, 3 * g_strv_length (info->class_names));
}

static gboolean
has_classes (const GstCubeInfo *info)
{
  return info->class_names && gst_cube_format_is_integer (info->format);
}

/* The value of `class names`, or NULL. */
gchar *
gst_cube_envi_format_classes (const GstCubeInfo *info)
{
  g_autoptr (GString) field = g_string_new (NULL);

  add_list (field, "", has_classes (info) ? info->class_names : NULL);
  return g_strdup (strchr (field->str, '{'));
}

/* The value of `class lookup`, or NULL if the classes have no colours of their own. */
gchar *
gst_cube_envi_format_colours (const GstCubeInfo *info)
{
  g_autoptr (GString) field = g_string_new (NULL);

  if (has_classes (info) && info->class_colours)
    add_colours (field, info);
  return g_strdup (strchr (field->str, '{'));
}

/* @written is how many of the lines are there. */
gchar *
gst_cube_envi_format_shape (
    const GstCubeInfo *info, guint offset, guint written, GstCubeExposure exposure)
{
  GString *header = g_string_new (NULL);
  gboolean labels = has_classes (info) && info->bands == 1;
  g_auto (GStrv) exposures = gst_cube_exposure_format (exposure, info->bands);

  g_string_printf (header,
      "ENVI\nsamples = %u\nlines = %u\nbands = %u\nheader offset = %u\nfile type = ENVI %s\n"
      "data type = %u\ninterleave = %s\nbyte order = %d\n",
      info->width, info->height, info->bands, offset, labels ? "Classification" : "Standard",
      gst_cube_envi_get_type_code (info->format), gst_cube_layout_to_string (info->layout),
      G_BYTE_ORDER == G_BIG_ENDIAN);
  if (written < info->height)
    add_number (header, GST_CUBE_ENVI_LINES_WRITTEN, written);
  for (gchar **field = exposures; *field; field += 2)
    g_string_append_printf (header, "%s = %s\n", field[0], field[1]);
  return g_string_free (header, FALSE);
}

gchar *
gst_cube_envi_format_details (const GstCubeInfo *info)
{
  GString *header = g_string_new (NULL);

  if (!isnan (info->no_data))
    add_number (header, "data ignore value", info->no_data);
  if (info->scale != 1)
    add_number (header, "reflectance scale factor", info->scale);
  if (info->wavelengths)
    g_string_append (header, "wavelength units = Nanometers\n");
  add_numbers (header, "wavelength", info->wavelengths, info->bands);
  add_numbers (header, "fwhm", info->fwhm, info->bands);
  if (info->bad_bands)
    add_bad_bands (header, info);
  add_list (header, "band names", info->band_names);
  if (has_classes (info)) {
    add_number (header, "classes", g_strv_length (info->class_names));
    add_list (header, "class names", info->class_names);
    add_colours (header, info);
  }
  add_text (header, "map info", info->map_info);
  add_text (header, "projection info", info->projection_info);
  add_text (header, "coordinate system string", info->coordinate_system);
  return g_string_free (header, FALSE);
}
