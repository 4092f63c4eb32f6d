#include "formats.h"

#include "fail.h"
#include "io/envi/envi.h"
#include "io/text.h"

#include <math.h>

#define MAX_FILE_SIZE (64 << 20)
#define TEXT_EXTENSIONS "csv tsv txt asc"

void
gst_cube_spectra_allocate (GstCubeSpectra *spectra, guint count, guint points)
{
  spectra->count = count;
  spectra->points = points;
  spectra->names = g_new0 (gchar *, count + 1);
  spectra->labels = g_new0 (gchar *, points + 1);
  spectra->values = g_new0 (gdouble, (gsize) count * points);
}

void
gst_cube_spectra_free (GstCubeSpectra *spectra)
{
  g_free (spectra->path);
  g_strfreev (spectra->names);
  g_strfreev (spectra->labels);
  g_free (spectra->wavelengths);
  g_free (spectra->values);
  g_free (spectra->bias);
  g_free (spectra);
}

static gboolean
is_envi (const gchar *path)
{
  g_autofree gchar *header = gst_cube_envi_find_header (path, NULL);

  return header && !gst_cube_path_has_extension (path, TEXT_EXTENSIONS);
}

gboolean
gst_cube_spectra_is_file (const gchar *path)
{
  if (!is_envi (path))
    return gst_cube_path_has_extension (path, TEXT_EXTENSIONS) &&
        g_file_test (path, G_FILE_TEST_IS_REGULAR);

  g_autoptr (GstCubeEnvi) envi = gst_cube_envi_describe (path, NULL);
  return envi && gst_cube_envi_is_library (envi->header);
}

static gboolean
name_library (GstCubeSpectra *spectra, const GstCubeHeader *header, GError **error)
{
  g_auto (GStrv) names = gst_cube_header_get_list (header, "spectra names");

  if (names && g_strv_length (names) != spectra->count)
    return gst_cube_header_fail (header, "spectra names", error,
        "has %u names for %u spectra; a name cannot hold a comma", g_strv_length (names),
        spectra->count);
  for (guint i = 0; names && i < spectra->count; i++)
    spectra->names[i] = g_strdup (names[i]);
  return TRUE;
}

/* A library, or the image of one pixel in which some programs save a spectrum. */
static gboolean
load_envi (GstCubeSpectra *spectra, GError **error)
{
  g_autoptr (GstCubeEnvi) envi = gst_cube_envi_describe (spectra->path, error);
  g_autoptr (GstCubeReader) reader = envi ? gst_cube_reader_open (spectra->path, error) : NULL;

  if (!reader)
    return FALSE;

  const GstCubeInfo *info = gst_cube_reader_get_info (reader);
  if (!gst_cube_envi_is_library (envi->header) && (info->width > 1 || info->height > 1))
    return FAIL (error, FILE,
        "%s is an image of %ux%u pixels; spectra come from CSV, an ENVI library or ECOSTRESS text",
        spectra->path, info->width, info->height);
  if (envi->size > MAX_FILE_SIZE)
    return FAIL (error, FILE, "%s is larger than the %d MiB that a file of spectra may be",
        spectra->path, MAX_FILE_SIZE >> 20);

  g_autofree gpointer samples = g_malloc (gst_cube_info_get_line_size (info) * info->height);
  if (!gst_cube_reader_read (reader, 0, info->height, samples, error))
    return FALSE;

  gsize total = (gsize) info->height * info->bands;
  gst_cube_spectra_allocate (spectra, info->height, info->bands);
  gst_cube_format_unpack (info->format, samples, total, spectra->values);
  for (gsize i = 0; i < total; i++) {
    gdouble value = spectra->values[i];
    gboolean gap = value == info->no_data || gst_cube_info_is_bad_band (info, i % info->bands);
    spectra->values[i] = gap ? NAN : value / info->scale;
  }
  if (info->wavelengths)
    spectra->wavelengths = g_memdup2 (info->wavelengths, info->bands * sizeof (gdouble));
  for (guint band = 0; info->band_names && band < info->bands; band++)
    spectra->labels[band] = g_strdup (info->band_names[band]);
  return name_library (spectra, envi->header, error);
}

static gchar *
find_field (const gchar *text, const gchar *name)
{
  g_autofree gchar *pattern = g_strdup_printf ("^%s:(.*)$", name);
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_regex_match (regex, text, 0, &match)
      ? g_strchomp (g_strchug (g_match_info_fetch (match, 1)))
      : NULL;
}

static gboolean
parse_pair (const gchar *line, gdouble pair[2])
{
  gchar *middle, *end;

  pair[0] = g_ascii_strtod (line, &middle);
  pair[1] = g_ascii_strtod (middle, &end);
  return middle != line && end != middle && !end[strspn (end, " \t")] && isfinite (pair[0]);
}

/* ECOSTRESS and ASTER: "Name: value" fields, which may wrap, then two columns. */
static gboolean
parse_ecostress (GstCubeSpectra *spectra, gchar *text, const gchar *x_unit, GError **error)
{
  g_autofree gchar *name = find_field (text, "Name");
  g_autofree gchar *y_unit = find_field (text, "Y Units");
  g_autofree gchar *stated = find_field (text, "Number of X Values");
  g_autoptr (GArray) pairs = g_array_new (FALSE, FALSE, sizeof (gdouble[2]));
  gboolean percent = y_unit && g_regex_match_simple ("percent|%", y_unit, G_REGEX_CASELESS, 0);
  gboolean past_units = FALSE;
  gdouble pair[2], count;

  for (guint number = 1; text; number++) {
    const gchar *line = g_strchug (strsep (&text, "\n"));
    past_units |= g_ascii_strncasecmp (line, "X Units:", 8) == 0;
    if (past_units && parse_pair (line, pair))
      g_array_append_vals (pairs, pair, 1);
    else if (pairs->len && line[0])
      return FAIL (error, FILE, "%s, line %u: \"%.40s\" is not a wavelength and a value",
          spectra->path, number, line);
  }
  if (pairs->len == 0 ||
      (stated && gst_cube_text_to_number (stated, '.', &count) && pairs->len < count))
    return FAIL (
        error, FILE, "%s is cut short after %u values; copy it again", spectra->path, pairs->len);

  gst_cube_spectra_allocate (spectra, 1, pairs->len);
  spectra->names[0] = g_steal_pointer (&name);
  spectra->wavelengths = g_new (gdouble, pairs->len);
  for (gsize i = 0; i < pairs->len; i++) {
    spectra->wavelengths[i] = g_array_index (pairs, gdouble, 2 * i);
    spectra->values[i] = g_array_index (pairs, gdouble, 2 * i + 1) / (percent ? 100 : 1);
  }
  if (!gst_cube_wavelengths_to_nm (x_unit, spectra->wavelengths, NULL, spectra->points))
    g_clear_pointer (&spectra->wavelengths, g_free);
  return TRUE;
}

static gboolean
load_text (GstCubeSpectra *spectra, GError **error)
{
  g_autofree gchar *text = gst_cube_text_load (spectra->path, MAX_FILE_SIZE, error);
  /* A large table takes long to search, and seldom has a colon. */
  g_autofree gchar *x_unit = text && strchr (text, ':') ? find_field (text, "X Units") : NULL;

  if (!text)
    return FALSE;
  return x_unit ? parse_ecostress (spectra, text, x_unit, error)
                : gst_cube_spectra_parse_csv (spectra, text, error);
}

static void
fill_blanks (GstCubeSpectra *spectra)
{
  g_autofree gchar *file_name = g_filename_display_basename (spectra->path);

  for (guint i = 0; i < spectra->count; i++) {
    if (spectra->names[i] && spectra->names[i][0])
      continue;
    g_free (spectra->names[i]);
    spectra->names[i] = spectra->count == 1 ? gst_cube_path_get_stem (file_name)
                                            : g_strdup_printf ("spectrum %u", i + 1);
  }
  for (guint i = 0; i < spectra->points; i++) {
    gchar text[G_ASCII_DTOSTR_BUF_SIZE];
    if (!spectra->labels[i])
      spectra->labels[i] = g_strdup (g_ascii_formatd (
          text, sizeof text, "%.10g", spectra->wavelengths ? spectra->wavelengths[i] : i + 1));
  }
  /* USGS libraries mark gaps with -1.23e34, and seldom say so. */
  for (gsize i = 0; i < (gsize) spectra->count * spectra->points; i++) {
    if (spectra->values[i] < -1e28 || isinf (spectra->values[i]))
      spectra->values[i] = NAN;
  }
}

GstCubeSpectra *
gst_cube_spectra_load (const gchar *path, GError **error)
{
  g_autoptr (GstCubeSpectra) spectra = g_new0 (GstCubeSpectra, 1);
  gboolean envi = is_envi (path) || gst_cube_path_has_extension (path, "sli");

  spectra->path = g_strdup (path);
  if (!(envi ? load_envi (spectra, error) : load_text (spectra, error)))
    return NULL;
  fill_blanks (spectra);
  return g_steal_pointer (&spectra);
}
