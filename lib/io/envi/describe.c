/* The keys that say where each sample is. */
#include "envi.h"

#include "io/notes.h"
#include "io/text.h"

static const struct {
  guint code;
  GstCubeFormat format;
} types[] = {
  { 1, GST_CUBE_FORMAT_U8 },
  { 2, GST_CUBE_FORMAT_S16 },
  { 3, GST_CUBE_FORMAT_S32 },
  { 4, GST_CUBE_FORMAT_F32 },
  { 5, GST_CUBE_FORMAT_F64 },
  { 12, GST_CUBE_FORMAT_U16 },
  { 13, GST_CUBE_FORMAT_U32 },
  { GST_CUBE_ENVI_S64, GST_CUBE_FORMAT_F64 },
  { GST_CUBE_ENVI_U64, GST_CUBE_FORMAT_F64 },
};

/* Is 0 for F16, which ENVI lacks. */
guint
gst_cube_envi_get_type_code (GstCubeFormat format)
{
  for (guint i = 0; i < G_N_ELEMENTS (types); i++) {
    if (types[i].format == format)
      return types[i].code;
  }
  return 0;
}

static gboolean
file_type_matches (const GstCubeHeader *header, const gchar *pattern)
{
  const gchar *type = gst_cube_header_get (header, "file type");

  return type && g_regex_match_simple (pattern, type, G_REGEX_CASELESS, 0);
}

gboolean
gst_cube_envi_is_library (const GstCubeHeader *header)
{
  return file_type_matches (header, "spectral\\s+library");
}

static gboolean
require (const GstCubeHeader *header, const gchar *key, guint max, guint *value, GError **error)
{
  guint64 number = 0;

  if (!gst_cube_header_get_integer (header, key, 1, max, &number, error))
    return FALSE;
  *value = number;
  return number || gst_cube_header_fail (header, key, error, "is missing; add it to the header");
}

static gboolean
read_shape (const GstCubeHeader *header, GstCubeInfo *info, GError **error)
{
  gboolean library = gst_cube_envi_is_library (header);

  if (file_type_matches (header, "meta|virtual|tiff|hdf"))
    return gst_cube_header_fail (header, "file type", error,
        "is %s, which is not a file of plain samples; save the image as ENVI Standard",
        gst_cube_header_get (header, "file type"));
  return require (header, library ? "bands" : "samples", library ? 1 : GST_CUBE_MAX_WIDTH,
             &info->width, error) &&
      require (header, "lines", G_MAXINT, &info->height, error) &&
      require (header, library ? "samples" : "bands", GST_CUBE_MAX_BANDS, &info->bands, error);
}

static gboolean
read_type (GstCubeEnvi *envi, GError **error)
{
  guint64 big_endian = 0, compressed = 0;

  if (!require (envi->header, "data type", 99, &envi->type, error) ||
      !gst_cube_header_get_integer (envi->header, "byte order", 0, 1, &big_endian, error) ||
      !gst_cube_header_get_integer (envi->header, "file compression", 0, 1, &compressed, error))
    return FALSE;
  envi->swapped = big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
  envi->compressed = compressed != 0;

  for (guint i = 0; i < G_N_ELEMENTS (types); i++) {
    if (types[i].code == envi->type) {
      envi->info->format = types[i].format;
      return TRUE;
    }
  }
  return gst_cube_header_fail (envi->header, "data type", error,
      "is %u; only real samples can be read, which are types 1 to 5 and 12 to 15", envi->type);
}

static gboolean
read_frame_offsets (
    GstCubeEnvi *envi, const gchar *key, guint64 *before, guint64 *after, GError **error)
{
  g_autofree gdouble *bytes = NULL;

  if (!gst_cube_header_get_numbers (envi->header, key, 2, &bytes, error))
    return FALSE;
  if (bytes && (MIN (bytes[0], bytes[1]) < 0 || MAX (bytes[0], bytes[1]) > G_MAXINT))
    return gst_cube_header_fail (envi->header, key, error, "must be two counts of bytes");
  *before = bytes ? (guint64) bytes[0] : 0;
  *after = bytes ? (guint64) bytes[1] : 0;
  return TRUE;
}

/* A minor frame is a row. A major one is a band in BSQ, and otherwise a line. */
static gboolean
read_extent (GstCubeEnvi *envi, GError **error)
{
  const GstCubeInfo *info = envi->info;
  GstCubeRaster raster = gst_cube_raster_describe (info, -1, NULL);
  gboolean planar = info->layout == GST_CUBE_LAYOUT_BSQ;
  guint64 minor[2] = { 0 }, major[2] = { 0 }, *size = &envi->size;

  envi->offset = 0;
  if (!gst_cube_header_get_integer (
          envi->header, "header offset", 0, G_MAXINT64, &envi->offset, error) ||
      !read_frame_offsets (envi, "minor frame offsets", minor, minor + 1, error) ||
      !read_frame_offsets (envi, "major frame offsets", major, major + 1, error))
    return FALSE;

  envi->row_padding = minor[0] + minor[1];
  envi->frame_padding = major[0] + major[1];
  if (!g_uint64_checked_mul (size, raster.row_size + envi->row_padding,
          planar ? info->height : raster.rows_per_line) ||
      !g_uint64_checked_add (size, *size, envi->frame_padding) ||
      !g_uint64_checked_mul (size, *size, planar ? info->bands : info->height) ||
      !g_uint64_checked_add (size, *size, envi->offset) || *size > G_MAXINT64)
    return gst_cube_header_fail (
        envi->header, "lines", error, "makes the image larger than any file; correct the sizes");
  envi->offset += minor[0] + major[0];
  return TRUE;
}

/* Leaves out Specim's dark lines, and those that a killed writer of BSQ never reached. */
static gboolean
read_image_lines (GstCubeEnvi *envi, GError **error)
{
  GstCubeInfo *info = envi->info;
  guint64 written = info->height, lit = 0;

  if (!gst_cube_header_get_integer (
          envi->header, GST_CUBE_ENVI_LINES_WRITTEN, 1, info->height, &written, error) ||
      !gst_cube_header_get_integer (envi->header, "autodarkstartline", 0, G_MAXINT, &lit, error))
    return FALSE;

  envi->stored_lines = info->height;
  if (written < info->height && info->layout == GST_CUBE_LAYOUT_BSQ) {
    envi->size -= (info->height - written) * info->width * gst_cube_format_get_size (info->format);
    envi->warning = g_strdup_printf ("%s was never finished: it has %u of its %u lines",
        envi->header->path, (guint) written, info->height);
  }
  envi->dark_lines = lit > 0 && lit < written ? written - lit : 0;
  info->height = written - envi->dark_lines;
  return TRUE;
}

static gboolean
read_layout (GstCubeEnvi *envi, GError **error)
{
  const gchar *name = gst_cube_header_get (envi->header, "interleave");
  const gchar *dot = strrchr (envi->data_path, '.');
  GstCubeInfo *info = envi->info;

  if (gst_cube_envi_is_library (envi->header))
    info->layout = GST_CUBE_LAYOUT_BIP;
  else if (!name && info->bands == 1)
    info->layout = GST_CUBE_LAYOUT_BSQ;
  else if (!gst_cube_layout_from_string (!name && dot ? dot + 1 : name, &info->layout))
    return gst_cube_header_fail (envi->header, "interleave", error,
        "is %.40s; it must be bil, bip or bsq", name ? name : "missing");
  return TRUE;
}

/* @data_path is NULL if it is not known yet. */
GstCubeEnvi *
gst_cube_envi_new (const gchar *data_path)
{
  GstCubeEnvi *envi = g_new0 (GstCubeEnvi, 1);

  envi->data_path = g_strdup (data_path);
  envi->info = gst_cube_info_new (0, GST_CUBE_LAYOUT_BIP, 0, 0, 0);
  return envi;
}

GstCubeEnvi *
gst_cube_envi_describe (const gchar *path, GError **error)
{
  g_autofree gchar *header_path = gst_cube_envi_find_header (path, error);
  g_autoptr (GstCubeEnvi) envi = gst_cube_envi_new (NULL);

  if (!header_path || !(envi->header = gst_cube_header_load (header_path, error)) ||
      !read_shape (envi->header, envi->info, error) || !read_type (envi, error))
    return NULL;

  /* The size helps to find the data file, whose name may in turn give the layout. */
  gst_cube_layout_from_string (
      gst_cube_header_get (envi->header, "interleave"), &envi->info->layout);
  if (!read_extent (envi, error) ||
      !(envi->data_path = gst_cube_envi_find_data (path, header_path, envi->size, error)) ||
      !read_layout (envi, error) || !read_extent (envi, error) || !read_image_lines (envi, error) ||
      !gst_cube_envi_read_metadata (envi, error))
    return NULL;
  /* The notes outlive the image that they were made for, so the header always comes first. */
  if (!envi->info->wavelengths && !gst_cube_envi_is_library (envi->header))
    gst_cube_notes_supply_wavelengths (envi);
  return g_steal_pointer (&envi);
}

void
gst_cube_envi_free (GstCubeEnvi *envi)
{
  g_clear_pointer (&envi->blocks, gst_cube_blocks_free);
  g_clear_pointer (&envi->header, gst_cube_header_free);
  g_clear_pointer (&envi->info, gst_cube_info_free);
  g_free (envi->data_path);
  g_free (envi->gains);
  g_free (envi->offsets);
  g_free (envi->band_exposures);
  g_free (envi->warning);
  g_free (envi);
}
