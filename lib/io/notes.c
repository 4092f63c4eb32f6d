#include "notes.h"

#include "fail.h"
#include "text.h"

#include <math.h>

#define MAX_NOTES_SIZE (64 << 20)
#define ALL_BANDS (-1)

/* Where two give the same list, the later wins. */
static const struct {
  const gchar *name;
  const gchar *key;
  const gchar *neutral;
} band_items[] = {
  { "description", NULL, "" },
  { "central_wavelength_um", "wavelength", "" },
  { "fwhm_um", "fwhm", "" },
  { "wavelength", "wavelength", "" },
  { "fwhm", "fwhm", "" },
  { "bbl", "bbl", "1" },
  { "scale", "data gain values", "1" },
  { "offset", "data offset values", "0" },
};

enum {
  DESCRIPTION,
  CENTRE_UM,
  FWHM_UM,
  CENTRE
};

typedef struct {
  GstCubeEnvi *envi;
  gchar **lists[G_N_ELEMENTS (band_items)];
  gint64 band;
  gchar *name; /* of the item whose text comes next */
  gboolean beyond; /* they describe a band that the image lacks */
} Notes;

static void
clear_notes (Notes *notes)
{
  for (guint i = 0; i < G_N_ELEMENTS (band_items); i++)
    g_strfreev (notes->lists[i]);
  g_free (notes->name);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Notes, clear_notes)

static const gchar *
find_attribute (const gchar **names, const gchar **values, const gchar *name)
{
  for (; *names; names++, values++) {
    if (g_str_equal (*names, name))
      return *values;
  }
  return NULL;
}

static void
start_element (GMarkupParseContext *context, const gchar *element, const gchar **names,
    const gchar **values, gpointer data, GError **error)
{
  Notes *notes = data;
  gboolean item = g_str_equal (element, "Item");
  const gchar *number = find_attribute (names, values, item ? "sample" : "band");
  const gchar *name = find_attribute (names, values, item ? "name" : "key");

  if (item || g_str_equal (element, "PAMRasterBand"))
    notes->band = number ? (gint64) (g_ascii_strtoull (number, NULL, 10) - !item) : ALL_BANDS;
  g_free (notes->name);
  notes->name = g_ascii_strdown (name ? name : element, -1);
}

static void
end_element (GMarkupParseContext *context, const gchar *element, gpointer data, GError **error)
{
  Notes *notes = data;

  g_clear_pointer (&notes->name, g_free);
  if (g_str_equal (element, "PAMRasterBand") || g_str_equal (element, "Item"))
    notes->band = ALL_BANDS;
}

static void
add_band_item (Notes *notes, guint item, const gchar *value)
{
  guint bands = notes->envi->info->bands;

  if (!notes->lists[item]) {
    notes->lists[item] = g_new0 (gchar *, bands + 1);
    for (guint band = 0; band < bands; band++)
      notes->lists[item][band] = g_strdup (band_items[item].neutral);
  }
  g_free (notes->lists[item][notes->band]);
  notes->lists[item][notes->band] = g_strdup (value);
}

static void
add_text (
    GMarkupParseContext *context, const gchar *text, gsize size, gpointer data, GError **error)
{
  static const gchar *const entities[][2] = { { "&lt;", "<" }, { "&gt;", ">" }, { "&quot;", "\"" },
    { "&apos;", "'" }, { "&amp;", "&" } };
  g_autoptr (GString) value = g_string_new_len (text, (gssize) size);
  Notes *notes = data;
  GstCubeHeader *header = notes->envi->header;

  if (!notes->name || !g_strstrip (value->str)[0])
    return;
  g_string_truncate (value, strlen (value->str));
  /* In the tag, GDAL escapes values twice. */
  if (g_str_equal (g_markup_parse_context_get_element (context), "Item")) {
    for (guint i = 0; i < G_N_ELEMENTS (entities); i++)
      g_string_replace (value, entities[i][0], entities[i][1], 0);
  }

  if (g_str_equal (notes->name, "nodatavalue")) {
    gst_cube_header_set (header, "data ignore value", value->str, 0);
  } else if (notes->band == ALL_BANDS || g_str_equal (notes->name, "wavelength_units")) {
    if (value->str[0] == '{' && g_str_has_suffix (value->str, "}"))
      g_string_erase (g_string_truncate (value, value->len - 1), 0, 1);
    gst_cube_header_set (header, notes->name, value->str, 0);
  } else if (notes->band < 0 || notes->band >= notes->envi->info->bands) {
    notes->beyond = TRUE;
  } else {
    for (guint i = 0; i < G_N_ELEMENTS (band_items); i++) {
      if (g_str_equal (notes->name, band_items[i].name))
        add_band_item (notes, i, value->str);
    }
  }
}

static gboolean
parse (Notes *notes, const gchar *text, const gchar *path, GError **error)
{
  static const GMarkupParser parser = { start_element, end_element, add_text };
  g_autoptr (GMarkupParseContext) context = g_markup_parse_context_new (&parser, 0, notes, NULL);

  if (g_markup_parse_context_parse (context, text, -1, error) &&
      g_markup_parse_context_end_parse (context, error))
    return TRUE;
  g_prefix_error (error, "GDAL's metadata in %s is damaged; save the image again: ", path);
  return FALSE;
}

static void
set_list (GstCubeHeader *header, const gchar *key, gchar **items)
{
  g_autofree gchar *list = g_strjoinv (", ", items);

  gst_cube_header_set (header, key, list, 0);
}

/* Where each band's own wavelength is in the image's list; NULL unless all are there, and once. */
static guint *
find_places (gchar **own, gchar **listed)
{
  guint count = g_strv_length (listed);
  g_autofree gdouble *centres = g_new (gdouble, count);
  g_autofree guint *places = g_new (guint, g_strv_length (own));
  g_autoptr (GHashTable) index = g_hash_table_new (g_double_hash, g_double_equal);

  for (guint i = 0; i < count; i++) {
    centres[i] = fmax (g_ascii_strtod (listed[i], NULL), 0); /* NaN is no key */
    g_hash_table_insert (
        index, centres + i, g_hash_table_contains (index, centres + i) ? NULL : centres + i);
  }
  for (guint band = 0; own[band]; band++) {
    const gdouble *found =
        g_hash_table_lookup (index, &(gdouble){ g_ascii_strtod (own[band], NULL) });
    if (!found)
      return NULL;
    places[band] = found - centres;
  }
  return g_steal_pointer (&places);
}

/* GDAL copies the lists of a whole image as they are, even when it drops or reorders bands. */
static void
renew_image_lists (Notes *notes)
{
  static const gchar *const keys[] = { "wavelength", "fwhm", "bbl", "band names" };
  GstCubeEnvi *envi = notes->envi;
  guint bands = envi->info->bands;
  g_auto (GStrv) listed = gst_cube_header_get_list (envi->header, "wavelength");
  g_autofree guint *places =
      listed && notes->lists[CENTRE] ? find_places (notes->lists[CENTRE], listed) : NULL;

  for (guint i = 0; i < G_N_ELEMENTS (keys); i++) {
    g_auto (GStrv) items = gst_cube_header_get_list (envi->header, keys[i]);
    guint count = items ? g_strv_length (items) : bands;

    if (items && places && count == g_strv_length (listed)) {
      g_autofree gchar **kept = g_new0 (gchar *, bands + 1);
      for (guint band = 0; band < bands; band++)
        kept[band] = items[places[band]];
      set_list (envi->header, keys[i], kept);
    } else if (count != bands) {
      gst_cube_header_set (envi->header, keys[i], "", 0);
      if (!envi->warning)
        envi->warning = g_strdup_printf (
            "GDAL's notes on %s list %u of `%s` for %u bands, as after gdal_translate -b, so that "
            "list is left out; the source's wavelengths and bad-bands can stand in for it",
            envi->data_path, count, keys[i], bands);
    }
  }
}

static void
gather_lists (Notes *notes)
{
  GstCubeHeader *header = notes->envi->header;
  gchar **names = notes->lists[DESCRIPTION];

  renew_image_lists (notes);
  /* GDAL rounds these copies, so they count only where there is nothing else. */
  if (notes->lists[CENTRE] || gst_cube_header_get (header, "wavelength")) {
    g_clear_pointer (&notes->lists[CENTRE_UM], g_strfreev);
    g_clear_pointer (&notes->lists[FWHM_UM], g_strfreev);
  } else if (notes->lists[CENTRE_UM]) {
    gst_cube_header_set (header, "wavelength units", "um", 0);
  }
  for (guint i = DESCRIPTION + 1; i < G_N_ELEMENTS (band_items); i++) {
    if (notes->lists[i])
      set_list (header, band_items[i].key, notes->lists[i]);
  }
  notes->envi->info->band_names = g_steal_pointer (&notes->lists[DESCRIPTION]);
  if (names)
    gst_cube_header_set (header, "band names", "", 0);
}

static gboolean
load (Notes *notes, const gchar *tag, GError **error)
{
  g_autofree gchar *path = g_strconcat (notes->envi->data_path, GST_CUBE_NOTES_SUFFIX, NULL);

  if (tag && tag[0] && !parse (notes, tag, notes->envi->data_path, error))
    return FALSE;
  if (g_file_test (path, G_FILE_TEST_EXISTS)) {
    g_autofree gchar *beside = gst_cube_text_load (path, MAX_NOTES_SIZE, error);
    if (!beside || !parse (notes, beside, path, error))
      return FALSE;
  }
  gather_lists (notes);
  return TRUE;
}

gboolean
gst_cube_notes_read (GstCubeEnvi *envi, const gchar *tag, GError **error)
{
  g_auto (Notes) notes = { envi, .band = ALL_BANDS };

  return load (&notes, tag, error);
}

static gboolean
read_bands (GstCubeEnvi *noted, GError **error)
{
  g_auto (Notes) notes = { noted, .band = ALL_BANDS };

  if (!load (&notes, NULL, error))
    return FALSE;
  if (notes.beyond)
    return FAIL (
        error, FILE, "%s describes an image of more bands; delete it", noted->header->path);
  return gst_cube_envi_read_wavelengths (noted->header, noted->info, error) &&
      gst_cube_envi_read_bad_bands (noted->header, noted->info, error);
}

void
gst_cube_notes_supply_wavelengths (GstCubeEnvi *envi)
{
  g_autofree gchar *path = g_strconcat (envi->data_path, GST_CUBE_NOTES_SUFFIX, NULL);
  g_autoptr (GstCubeEnvi) noted = gst_cube_envi_new (envi->data_path);
  g_autoptr (GError) error = NULL;
  GstCubeInfo *info = envi->info;

  noted->header = gst_cube_header_new (path);
  noted->info->bands = info->bands;
  if (read_bands (noted, &error)) {
    info->wavelengths = g_steal_pointer (&noted->info->wavelengths);
    info->fwhm = g_steal_pointer (&noted->info->fwhm);
    if (info->wavelengths && !info->bad_bands)
      info->bad_bands = g_steal_pointer (&noted->info->bad_bands);
  }
  if (!envi->warning)
    envi->warning = error ? g_strconcat ("there are no wavelengths, since ", error->message, NULL)
                          : g_steal_pointer (&noted->warning);
}
