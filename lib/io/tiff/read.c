/* Bands are a pixel's samples, together or in planes, or else pages. */
#include "tiff.h"

#include "divide.h"
#include "fail.h"
#include "io/text.h"

#include <fcntl.h>
#include <sys/stat.h>

guint
gst_cube_tiff_get_sample_format (GstCubeFormat format)
{
  gdouble min, max;

  gst_cube_format_get_range (format, &min, &max);
  if (!gst_cube_format_is_integer (format))
    return SAMPLEFORMAT_IEEEFP;
  return min < 0 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

static gboolean
check_size (GstCubeTiff *file, GError **error)
{
  TIFF *tiff = file->tiff;
  guint32 last = (TIFFIsTiled (tiff) ? TIFFNumberOfTiles (tiff) : TIFFNumberOfStrips (tiff)) - 1;
  guint64 end = TIFFGetStrileOffset (tiff, last) + TIFFGetStrileByteCount (tiff, last);
  struct stat status;

  if (fstat (file->fd, &status) != 0)
    return gst_cube_fail_errno (error, "read", file->path);
  return end <= (guint64) status.st_size ||
      FAIL (error, FILE,
          "%s is too short: it holds %" G_GUINT64_FORMAT " bytes, but describes %" G_GUINT64_FORMAT
          ". Copy the file again",
          file->path, (guint64) status.st_size, end);
}

static gboolean
find_pages (GstCubeTiffSource *self, GstCubeTiff *file, GError **error)
{
  TIFF *tiff = file->tiff;

  for (guint count = 1; count <= GST_CUBE_MAX_BANDS; count++) {
    guint64 offset = TIFFCurrentDirOffset (tiff);
    GstCubeTiffPage page = gst_cube_tiff_describe_page (tiff);
    guint32 kind = 0;

    TIFFGetField (tiff, TIFFTAG_SUBFILETYPE, &kind);
    if (!(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))) {
      if (self->pages->len && (page.samples > 1 || memcmp (&page, &self->page, sizeof page) != 0))
        return FAIL (error, FILE,
            "the pages of %s are not single bands that are all stored alike (see page %u); save "
            "each image in a file of its own",
            self->parent.path, count);
      if (!check_size (file, error))
        return FALSE;
      self->page = page;
      g_array_append_val (self->pages, offset);
    }
    if (TIFFLastDirectory (tiff))
      return (self->pages->len &&
                 TIFFSetSubDirectory (tiff, g_array_index (self->pages, guint64, 0))) ||
          gst_cube_tiff_fail (file, error);
    if (!TIFFReadDirectory (tiff))
      return gst_cube_tiff_fail (file, error);
  }
  return FAIL (error, FILE, "%s has more than %d pages", self->parent.path, GST_CUBE_MAX_BANDS);
}

/* ImageJ and tifffile can store a stack behind a single page, which hides all bands but one. */
static gboolean
check_stack (GstCubeTiffSource *self, TIFF *tiff, GstCubeEnvi *envi, GError **error)
{
  const gchar *text = "";
  guint32 depth = 1;

  TIFFGetField (tiff, TIFFTAG_IMAGEDESCRIPTION, &text);
  TIFFGetField (tiff, TIFFTAG_IMAGEDEPTH, &depth);

  const gchar *images = g_str_has_prefix (text, "ImageJ=") ? strstr (text, "\nimages=") : NULL;
  if (depth > 1 || strstr (text, "\"truncated\": true") ||
      (images &&
          g_ascii_strtoull (strchr (images, '=') + 1, NULL, 10) >
              (guint64) self->pages->len * self->page.samples))
    return FAIL (error, FILE,
        "%s is a truncated or volumetric stack, with fewer pages than images; save it with a page "
        "for each band",
        self->parent.path);
  if (self->pages->len > 1 && !envi->warning &&
      g_regex_match_simple ("^{\"shape\": \\[[\\d, ]*\\]}$", text, 0, 0))
    envi->warning =
        g_strdup_printf ("the %u pages of %s are taken as bands; if the array was (lines, samples, "
                         "bands), save it with planarconfig=\"contig\", photometric=\"minisblack\"",
            self->pages->len, self->parent.path);
  return TRUE;
}

static gboolean
read_type (const GstCubeTiffPage *page, GstCubeEnvi *envi, GError **error)
{
  guint kind = page->sample_format;

  if (page->bits == 64 && (kind == SAMPLEFORMAT_INT || kind == SAMPLEFORMAT_UINT)) {
    envi->type = kind == SAMPLEFORMAT_INT ? GST_CUBE_ENVI_S64 : GST_CUBE_ENVI_U64;
    kind = SAMPLEFORMAT_IEEEFP;
  }
  for (GstCubeFormat format = 0; format <= GST_CUBE_FORMAT_F64; format++) {
    envi->info->format = format;
    if (gst_cube_format_get_size (format) * 8 == page->bits &&
        gst_cube_tiff_get_sample_format (format) == kind && page->photometric != PHOTOMETRIC_YCBCR)
      return TRUE;
  }
  return FAIL (error, FILE,
      "%s has packed, complex, YCbCr or signed 8-bit samples; convert it with gdal_translate -ot "
      "Float32",
      envi->data_path);
}

static gboolean
read_shape (GstCubeTiffSource *self, GstCubeInfo *info, GError **error)
{
  const GstCubeTiffPage *page = &self->page;

  info->width = page->width;
  info->height = page->height;
  info->bands = self->pages->len * page->samples;
  if (self->pages->len > 1 || page->planar == PLANARCONFIG_SEPARATE)
    info->layout = GST_CUBE_LAYOUT_BSQ;
  self->parent.lines = MIN (page->block_height, page->height);
  self->parent.parts =
      page->tiled && page->block_width ? divide_up (page->width, page->block_width) : 1;
  return (info->width && self->parent.lines && info->width <= GST_CUBE_MAX_WIDTH &&
             info->height <= G_MAXINT && info->bands <= GST_CUBE_MAX_BANDS) ||
      FAIL (error, FILE, "%s has %u samples, %u lines and %u bands; the limits are %d, %d and %d",
          self->parent.path, info->width, info->height, info->bands, GST_CUBE_MAX_WIDTH, G_MAXINT,
          GST_CUBE_MAX_BANDS);
}

GstCubeReader *
gst_cube_tiff_open (const gchar *path, GError **error)
{
  g_autoptr (GstCubeEnvi) envi = gst_cube_envi_new (path);
  g_auto (GstCubeTiff) file = { 0 };
  gint fd = open (path, O_RDONLY | O_CLOEXEC);

  if (fd < 0) {
    gst_cube_fail_errno (error, "read", path);
    return NULL;
  }

  GstCubeTiffSource *self = gst_cube_tiff_source_new (envi, fd);
  if (!gst_cube_tiff_init (&file, fd, path, FALSE, error) || !find_pages (self, &file, error) ||
      !read_type (&self->page, envi, error) || !read_shape (self, envi->info, error) ||
      !gst_cube_tiff_read_metadata (file.tiff, envi, error) ||
      !check_stack (self, file.tiff, envi, error))
    return NULL;
  gst_cube_tiff_read_map (file.tiff, envi);
  return gst_cube_envi_open (g_steal_pointer (&envi), error);
}
