/* What a user says of the bands where a header does not. */
#include "bands.h"

#include "envi/envi.h"
#include "fail.h"
#include "spectra.h"
#include "text.h"

#include <math.h>

/* In nm. No imager works mostly below it. */
#define SHORTEST 100

static gboolean
take_wavelengths (
    GstCubeInfo *info, const gdouble *wavelengths, guint count, const gchar *origin, GError **error)
{
  if (!wavelengths || count != info->bands)
    return FAIL (error, FRAME, "%.80s gives %u wavelengths for %u bands; give one for each", origin,
        wavelengths ? count : 0, info->bands);
  g_free (info->wavelengths);
  info->wavelengths = g_memdup2 (wavelengths, count * sizeof (gdouble));
  return TRUE;
}

static gboolean
load_wavelengths (GstCubeInfo *info, const gchar *path, GError **error)
{
  if (!gst_cube_path_has_extension (path, "hdr")) {
    g_autoptr (GstCubeSpectra) spectra = gst_cube_spectra_load (path, error);
    return spectra && take_wavelengths (info, spectra->wavelengths, spectra->points, path, error);
  }

  g_autoptr (GstCubeHeader) header = gst_cube_header_load (path, error);
  g_autoptr (GstCubeInfo) other = gst_cube_info_new (0, 0, 0, 0, info->bands);
  if (!header || !gst_cube_envi_read_wavelengths (header, other, error) ||
      !take_wavelengths (info, other->wavelengths, other->bands, path, error) ||
      !gst_cube_envi_read_bad_bands (header, other, error))
    return FALSE;
  if (!info->bad_bands)
    info->bad_bands = g_steal_pointer (&other->bad_bands);
  g_free (info->fwhm);
  info->fwhm = g_steal_pointer (&other->fwhm);
  return TRUE;
}

static gboolean
is_path (const gchar *text)
{
  return text[strspn (text, "0123456789.,+-e ")];
}

gboolean
gst_cube_wavelengths_count (const gchar *text, guint *count, GError **error)
{
  g_auto (GStrv) items = NULL;

  if (!is_path (text)) {
    if (strstr (text, ".."))
      return TRUE;
    items = g_strsplit (text, ",", -1);
    *count = g_strv_length (items);
  } else if (gst_cube_path_has_extension (text, "hdr")) {
    g_autoptr (GstCubeHeader) header = gst_cube_header_load (text, error);
    if (!header)
      return FALSE;
    items = gst_cube_header_get_list (header, "wavelength");
    *count = items ? g_strv_length (items) : *count;
  } else {
    g_autoptr (GstCubeSpectra) spectra = gst_cube_spectra_load (text, error);
    if (!spectra)
      return FALSE;
    *count = spectra->points;
  }
  return *count <= GST_CUBE_MAX_BANDS ||
      FAIL (error, FRAME, "%.80s gives %u wavelengths, and the limit is %d", text, *count,
          GST_CUBE_MAX_BANDS);
}

/**
 * gst_cube_info_parse_wavelengths:
 * @text: a list in nm such as "450,550,650", an evenly spaced range such as "400..1000", or the
 *   path of an ENVI header or a file of spectra
 *
 * Replaces @info's wavelengths.
 */
gboolean
gst_cube_info_parse_wavelengths (GstCubeInfo *info, const gchar *text, GError **error)
{
  if (is_path (text))
    return load_wavelengths (info, text, error);

  gboolean range = strstr (text, "..") != NULL;
  g_auto (GStrv) items = g_strsplit (text, range ? ".." : ",", range ? 2 : -1);
  guint count = g_strv_length (items), small = 0;
  g_autofree gdouble *numbers = g_new0 (gdouble, MAX (count, info->bands));

  for (guint i = 0; i < count; i++) {
    if (!gst_cube_text_to_number (items[i], '.', numbers + i) || !isfinite (numbers[i]) ||
        numbers[i] < 0)
      return FAIL (error, FRAME,
          "\"%.40s\" is not a wavelength; write a list in nm, as 450,550,650, or 400..1000",
          items[i]);
    small += numbers[i] < SHORTEST;
  }
  if (small > count / 2)
    return FAIL (error, FRAME,
        "the wavelengths %.20s..%.20s must be in nm; multiply micrometres by 1000, and any fwhm "
        "too",
        items[0], items[count - 1]);
  if (range) {
    gdouble first = numbers[0], span = numbers[1] - first;
    count = info->bands;
    for (guint i = 1; i < count; i++)
      numbers[i] = first + span * i / (count - 1);
  }
  return take_wavelengths (info, numbers, count, text, error);
}

static gboolean
mark_range (GstCubeInfo *info, const gchar *text, GError **error)
{
  g_autoptr (GRegex) range = g_regex_new (
      "^B?(\\d+(?:\\.\\d+)?) *(?:(?:\\.\\.|-) *B?(\\d+(?:\\.\\d+)?))? *(nm)?$", 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  if (!g_regex_match (range, text, 0, &match))
    return FAIL (error, FRAME,
        "\"%.40s\" names no bands; write bad bands as 1,5..9,1350..1450nm, or none", text);

  g_autofree gchar *first = g_match_info_fetch (match, 1);
  g_autofree gchar *last = g_match_info_fetch (match, 2);
  gdouble low = g_ascii_strtod (first, NULL);
  gdouble high = last && last[0] ? g_ascii_strtod (last, NULL) : low;
  gboolean in_nm = g_str_has_suffix (text, "nm");

  if (in_nm && (!info->wavelengths || low >= high))
    return FAIL (error, FRAME,
        "the bad bands %s must be a range, such as 1350..1450nm, of frames that have wavelengths",
        text);
  if (!in_nm &&
      (low < 1 || low > high || high > info->bands || low + high != floor (low) + floor (high)))
    return FAIL (error, FRAME,
        "the bad bands %s are not among bands 1 to %u; wavelengths are written 1350..1450nm", text,
        info->bands);
  for (guint band = 0; band < info->bands; band++) {
    gdouble place = in_nm ? info->wavelengths[band] : band + 1;
    info->bad_bands[band] |= place >= low && place <= high;
  }
  return TRUE;
}

/**
 * gst_cube_info_parse_bad_bands:
 * @text: band numbers from 1 and ranges, such as "1,5..9,1350..1450nm", or "none"
 *
 * Marks those bands bad as well; "none" marks every band good.
 */
gboolean
gst_cube_info_parse_bad_bands (GstCubeInfo *info, const gchar *text, GError **error)
{
  g_auto (GStrv) items = g_strsplit (text, ",", -1);
  gboolean none = g_str_equal (text, "none");

  if (none || !info->bad_bands) {
    g_free (info->bad_bands);
    info->bad_bands = g_new0 (gboolean, info->bands);
  }
  for (gchar **item = items; !none && *item; item++) {
    if (!mark_range (info, g_strstrip (*item), error))
      return FALSE;
  }
  return TRUE;
}
