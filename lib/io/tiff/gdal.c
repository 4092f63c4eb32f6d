/* The tags in which GDAL keeps what TIFF has no place for. */
#include "tiff.h"

#include "io/notes.h"
#include "io/text.h"

#include <math.h>

#define ALL_BANDS (-1)

gboolean
gst_cube_tiff_read_metadata (TIFF *tiff, GstCubeEnvi *envi, GError **error)
{
  g_autofree gchar *notes = gst_cube_tiff_get_text (tiff, TIFFTAG_GDAL_METADATA);
  g_autofree gchar *no_data = gst_cube_tiff_get_text (tiff, TIFFTAG_GDAL_NODATA);

  envi->header = gst_cube_header_new (envi->data_path);
  envi->whole_names = TRUE;
  if (no_data)
    gst_cube_header_set (envi->header, "data ignore value", no_data, 0);
  return gst_cube_notes_read (envi, notes, error) && gst_cube_envi_read_metadata (envi, error);
}

static void
put_text (GString *xml, const gchar *name, gint band, const gchar *text)
{
  if (!text)
    return;

  g_autofree gchar *valid = g_utf8_make_valid (text, -1);
  g_autofree gchar *once = g_markup_escape_text (valid, -1);
  g_autofree gchar *twice = g_markup_escape_text (once, -1);
  g_string_append_printf (xml, "<Item name=\"%s\"", name);
  if (band != ALL_BANDS)
    g_string_append_printf (xml, " sample=\"%d\"%s", band,
        g_str_equal (name, "DESCRIPTION") ? " role=\"description\"" : "");
  g_string_append_printf (xml, ">%s</Item>\n", twice);
}

static void
put_number (GString *xml, const gchar *name, gint band, gdouble number)
{
  gchar text[G_ASCII_DTOSTR_BUF_SIZE];

  put_text (xml, name, band, gst_cube_number_to_text (text, number));
}

void
gst_cube_tiff_write_metadata (TIFF *tiff, const GstCubeInfo *info, GstCubeExposure exposure)
{
  g_autoptr (GString) xml = g_string_new ("<GDALMetadata>\n");
  g_autofree gchar *classes = gst_cube_envi_format_classes (info);
  g_autofree gchar *colours = gst_cube_envi_format_colours (info);
  g_auto (GStrv) exposures = gst_cube_exposure_format (exposure, info->bands);
  gchar text[G_ASCII_DTOSTR_BUF_SIZE];

  /* "Index" keeps names that are numbers from being taken for wavelengths. */
  put_text (xml, "wavelength_units", ALL_BANDS, info->wavelengths ? "Nanometers" : "Index");
  for (gchar **field = exposures; *field; field += 2)
    put_text (xml, field[0], ALL_BANDS, field[1]);
  if (info->scale != 1)
    put_number (xml, "reflectance_scale_factor", ALL_BANDS, info->scale);
  put_text (xml, "class_names", ALL_BANDS, classes);
  put_text (xml, "class_lookup", ALL_BANDS, colours);
  put_text (xml, "map_info", ALL_BANDS, info->map_info);
  put_text (xml, "projection_info", ALL_BANDS, info->projection_info);
  put_text (xml, "coordinate_system_string", ALL_BANDS, info->coordinate_system);
  for (gint band = 0; band < (gint) info->bands; band++) {
    if (info->band_names)
      put_text (xml, "DESCRIPTION", band, info->band_names[band]);
    if (info->wavelengths) {
      put_number (xml, "wavelength", band, info->wavelengths[band]);
      put_text (xml, "wavelength_units", band, "Nanometers");
    }
    if (info->fwhm)
      put_number (xml, "fwhm", band, info->fwhm[band]);
    if (info->bad_bands)
      put_number (xml, "bbl", band, !info->bad_bands[band]);
  }
  g_string_append (xml, "</GDALMetadata>");
  gst_cube_tiff_set_text (tiff, TIFFTAG_GDAL_METADATA, xml->str);
  if (!isnan (info->no_data))
    gst_cube_tiff_set_text (
        tiff, TIFFTAG_GDAL_NODATA, gst_cube_number_to_text (text, info->no_data));
}
