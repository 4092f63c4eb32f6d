/* The keys that say what the samples mean. */
#include "envi.h"

#include "frame/colours.h"
#include "io/text.h"

#include <math.h>

static gboolean
match_number (const GRegex *regex, const gchar *text, gdouble *number)
{
  g_autoptr (GMatchInfo) match = NULL;

  if (!text || !g_regex_match (regex, text, 0, &match))
    return FALSE;

  g_autofree gchar *digits = g_match_info_fetch (match, 1);
  return gst_cube_text_to_number (g_strdelimit (digits, ",", '.'), '.', number);
}

/* A file converted by GDAL may have them only as "450.0 Nanometers" or "name (450.0 Nanometers)",
 * or the same with no unit, but for a small number in brackets, which is a band's. Returns the text
 * that names their unit. */
static const gchar *
take_wavelengths_from_names (GstCubeInfo *info, const gchar *unit)
{
  g_autoptr (GRegex) label = g_regex_new ("(?:^|\\()(?!\\d\\d?\\)?$)([0-9.]+)"
                                          "(?: (?:nanometers|micrometers|nm|um))?\\)?$",
      G_REGEX_CASELESS, 0, NULL);
  g_autofree gdouble *centres = g_new (gdouble, info->bands);

  for (guint band = 0; band < info->bands; band++) {
    if (!match_number (label, info->band_names[band], centres + band))
      return NULL;
  }
  info->wavelengths = g_steal_pointer (&centres);

  const gchar *last_word = strrchr (info->band_names[0], ' ');
  return last_word && g_ascii_isalpha (last_word[1]) ? last_word : unit;
}

/* With @named, the band names stand in for a missing list. */
static gboolean
read_wavelengths (const GstCubeHeader *header, gboolean named, GstCubeInfo *info, GError **error)
{
  const gchar *key = gst_cube_header_get (header, "wavelength") ? "wavelength" : "wavelengths";
  const gchar *unit = gst_cube_header_get (header, "wavelength units");

  if (!gst_cube_header_get_numbers (header, key, info->bands, &info->wavelengths, error) ||
      !gst_cube_header_get_numbers (header, "fwhm", info->bands, &info->fwhm, error))
    return FALSE;
  if (!info->wavelengths && named)
    unit = take_wavelengths_from_names (info, unit);
  if (!info->wavelengths ||
      !gst_cube_wavelengths_to_nm (unit, info->wavelengths, info->fwhm, info->bands)) {
    g_clear_pointer (&info->wavelengths, g_free);
    g_clear_pointer (&info->fwhm, g_free);
  }
  return TRUE;
}

/* @info has its band count, and no wavelengths or widths yet. */
gboolean
gst_cube_envi_read_wavelengths (const GstCubeHeader *header, GstCubeInfo *info, GError **error)
{
  return read_wavelengths (header, FALSE, info, error);
}

static gboolean
may_name_wavelengths (const GstCubeEnvi *envi)
{
  g_autofree gchar *joined =
      envi->info->band_names ? g_strjoinv ("", envi->info->band_names) : NULL;

  return joined && (envi->whole_names || joined[strspn (joined, "0123456789")]);
}

/* No value depends on these names, and a comma in one of them is enough to spoil the list. */
static void
read_band_names (GstCubeEnvi *envi)
{
  g_auto (GStrv) names = gst_cube_header_get_list (envi->header, "band names");

  if (!names || gst_cube_envi_is_library (envi->header))
    return;
  if (g_strv_length (names) == envi->info->bands)
    envi->info->band_names = g_steal_pointer (&names);
  else if (!envi->warning)
    envi->warning = g_strdup_printf (
        "%s has %u band names for %u bands, so they are left out; a name cannot hold a comma",
        envi->header->path, g_strv_length (names), envi->info->bands);
}

/* No value depends on the colours either, so a list that does not fit gives way to our own. */
static void
read_classes (const GstCubeHeader *header, GstCubeInfo *info)
{
  g_autofree gdouble *colours = NULL;

  info->class_names = gst_cube_header_get_list (header, "class names");
  if (info->class_names &&
      gst_cube_header_get_numbers (
          header, "class lookup", 3 * g_strv_length (info->class_names), &colours, NULL) &&
      colours)
    gst_cube_info_set_class_colours (info, colours);
}

gboolean
gst_cube_envi_read_bad_bands (const GstCubeHeader *header, GstCubeInfo *info, GError **error)
{
  g_autofree gdouble *good = NULL;

  if (!gst_cube_header_get_numbers (header, "bbl", info->bands, &good, error))
    return FALSE;
  if (good) {
    info->bad_bands = g_new (gboolean, info->bands);
    for (guint band = 0; band < info->bands; band++)
      info->bad_bands[band] = good[band] == 0;
  }
  return TRUE;
}

static gboolean
read_no_data (const GstCubeHeader *header, GstCubeInfo *info, GError **error)
{
  gdouble value = NAN, min, max;

  if (!gst_cube_header_get_number (header, "data ignore value", &value, error))
    return FALSE;
  /* It names a stored sample: -1.23e34 is another number as a float, and -9999 is no U16. */
  if (info->format == GST_CUBE_FORMAT_F32)
    value = (gfloat) value;
  gst_cube_format_get_range (info->format, &min, &max);
  if (value >= min && value <= max &&
      (!gst_cube_format_is_integer (info->format) || value == floor (value)))
    info->no_data = value;
  return TRUE;
}

static gboolean
read_per_band (GstCubeEnvi *envi, const gchar *key, gdouble neutral, gdouble **values,
    gboolean *matters, GError **error)
{
  if (!gst_cube_header_get_numbers (envi->header, key, envi->info->bands, values, error))
    return FALSE;

  gboolean stated = *values != NULL;
  if (!stated)
    *values = g_new (gdouble, envi->info->bands);
  for (guint band = 0; band < envi->info->bands; band++) {
    if (!stated)
      (*values)[band] = neutral;
    *matters |= (*values)[band] != neutral;
  }
  return TRUE;
}

static gboolean
read_scaling (GstCubeEnvi *envi, GError **error)
{
  const gchar *key = "reflectance scale factor";
  gdouble *scale = &envi->info->scale;
  gboolean per_band = FALSE;

  if (!gst_cube_header_get_number (envi->header, key, scale, error) ||
      !read_per_band (envi, "data gain values", 1, &envi->gains, &per_band, error) ||
      !read_per_band (envi, "data offset values", 0, &envi->offsets, &per_band, error))
    return FALSE;
  if (!isfinite (*scale) || *scale <= 0)
    return gst_cube_header_fail (envi->header, key, error, "must be positive");
  if (per_band && *scale != 1)
    return gst_cube_header_fail (envi->header, key, error,
        "and the data gain or offset values both scale the samples; delete one or the other");
  if (!per_band) {
    g_clear_pointer (&envi->gains, g_free);
    g_clear_pointer (&envi->offsets, g_free);
  }
  return TRUE;
}

static gdouble
read_exposure (const GstCubeHeader *header)
{
  static const struct {
    const gchar *key;
    const gchar *prefix;
    gdouble milliseconds;
  } habits[] = {
    { "tint", "^", 1 }, /* Specim */
    { "shutter", "^", 1 }, /* Resonon */
    { ";exposure (ms)", "^", 1 }, /* Headwall */
    { "description", "Integration time\\s*=\\s*", 1e-3 }, /* HySpex */
    { "exposure", "^", 1 },
    { "exposure time", "^", 1 },
    { "integration time", "^", 1 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (habits); i++) {
    const gchar *text = gst_cube_header_get (header, habits[i].key);
    if (!text)
      continue;

    g_autofree gchar *pattern =
        g_strconcat (habits[i].prefix, "([0-9][-+0-9.,e]*) *(ms)?\\s*$", NULL);
    g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, NULL);
    gdouble exposure;
    if (match_number (regex, text, &exposure) && isfinite (exposure))
      return exposure * habits[i].milliseconds;
  }
  return 0;
}

/* Resonon's gain, in dB, brightens an image as a longer exposure would. */
static gboolean
read_gain (GstCubeEnvi *envi, GError **error)
{
  gdouble gain = 0;

  if (gst_cube_header_get (envi->header, "shutter") &&
      !gst_cube_header_get_number (envi->header, "gain", &gain, error))
    return FALSE;
  envi->exposure *= pow (10, gain / 20);
  return fabs (gain) <= 100 ||
      gst_cube_header_fail (envi->header, "gain", error, "is no gain in dB; correct or delete it");
}

/* Specim's cameras with two detectors state an exposure and a range of bands for each. */
static gboolean
read_band_exposures (GstCubeEnvi *envi, GError **error)
{
  const GstCubeHeader *header = envi->header;
  g_autofree gdouble *range = NULL;
  gdouble first = 0, second = 0;
  guint bands = envi->info->bands;

  if (!gst_cube_header_get_number (header, "tint1", &first, error) ||
      !gst_cube_header_get_number (header, "tint2", &second, error) ||
      (second > 0 && !gst_cube_header_get_numbers (header, "vimg2", 2, &range, error)))
    return FALSE;
  if (!isfinite (first + second) || first <= 0)
    return TRUE;

  gboolean alike = second <= 0 || second == first;
  envi->exposure = alike ? first : 0;
  if (alike)
    return TRUE;
  /* Other programs keep these keys when they drop bands. */
  envi->band_exposures = g_new (gdouble, bands);
  for (guint band = 0; band < bands; band++)
    envi->band_exposures[band] = !range || range[1] != bands ? NAN
        : band + 1 < range[0]                                ? first
                                                             : second;
  return TRUE;
}

gboolean
gst_cube_envi_read_metadata (GstCubeEnvi *envi, GError **error)
{
  const GstCubeHeader *header = envi->header;
  GstCubeInfo *info = envi->info;

  read_band_names (envi);
  read_classes (header, info);
  info->map_info = g_strdup (gst_cube_header_get (header, "map info"));
  info->projection_info = g_strdup (gst_cube_header_get (header, "projection info"));
  info->coordinate_system = g_strdup (gst_cube_header_get (header, "coordinate system string"));
  envi->exposure = read_exposure (header);
  return read_wavelengths (header, may_name_wavelengths (envi), info, error) &&
      gst_cube_envi_read_bad_bands (header, info, error) && read_no_data (header, info, error) &&
      read_scaling (envi, error) && read_gain (envi, error) && read_band_exposures (envi, error);
}
