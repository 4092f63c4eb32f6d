/* Strips and tiles. libtiff decodes one at a time, so each thread opens the file for itself. */
#include "tiff.h"

#include "fail.h"

#include <math.h>
#include <unistd.h>

typedef struct {
  GstCubeTiff file;
  guint64 page; /* the offset of the one that it is on, or 0 */
  guint8 *tile;
} Decoder;

static void
free_decoder (gpointer data)
{
  Decoder *decoder = data;

  gst_cube_tiff_clear (&decoder->file);
  g_free (decoder->tile);
  g_free (decoder);
}

GstCubeTiffPage
gst_cube_tiff_describe_page (TIFF *tiff)
{
  GstCubeTiffPage page = { .tiled = TIFFIsTiled (tiff) };

  TIFFGetField (tiff, TIFFTAG_IMAGEWIDTH, &page.width);
  TIFFGetField (tiff, TIFFTAG_IMAGELENGTH, &page.height);
  TIFFGetField (tiff, TIFFTAG_TILEWIDTH, &page.block_width);
  TIFFGetField (tiff, TIFFTAG_PHOTOMETRIC, &page.photometric);
  TIFFGetFieldDefaulted (
      tiff, page.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &page.block_height);
  TIFFGetFieldDefaulted (tiff, TIFFTAG_SAMPLESPERPIXEL, &page.samples);
  TIFFGetFieldDefaulted (tiff, TIFFTAG_BITSPERSAMPLE, &page.bits);
  TIFFGetFieldDefaulted (tiff, TIFFTAG_SAMPLEFORMAT, &page.sample_format);
  TIFFGetFieldDefaulted (tiff, TIFFTAG_PLANARCONFIG, &page.planar);
  return page;
}

static gboolean
turn_to (const GstCubeTiffSource *self, Decoder *decoder, guint64 offset, GError **error)
{
  GstCubeTiff *file = &decoder->file;

  if (decoder->page == offset)
    return TRUE;
  if (!file->tiff && !gst_cube_tiff_init (file, self->fd, self->parent.path, FALSE, error))
    return FALSE;
  if (TIFFCurrentDirOffset (file->tiff) != offset && !TIFFSetSubDirectory (file->tiff, offset))
    return gst_cube_tiff_fail (file, error);

  GstCubeTiffPage page = gst_cube_tiff_describe_page (file->tiff);
  /* A recording may have grown since it was opened. */
  page.height = MIN (page.height, self->page.height);
  decoder->page = offset;
  return memcmp (&page, &self->page, sizeof page) == 0 ||
      FAIL (error, FILE, "%s changed its shape while in use; start again", file->path);
}

/* A sparse file leaves out the blocks that hold only no-data or, if it has no such value, 0. */
static gboolean
is_absent (TIFF *tiff, guint32 block)
{
  gint failed = 0;

  return TIFFGetStrileByteCountWithErr (tiff, block, &failed) == 0 && !failed;
}

static void
fill_gap (const GstCubeTiffSource *self, TIFF *tiff, guint8 *samples, gsize size)
{
  g_autofree gchar *tag = gst_cube_tiff_get_text (tiff, TIFFTAG_GDAL_NODATA);
  gdouble value = self->parent.info->no_data;
  gsize bytes = self->page.bits / 8;
  union {
    guint64 whole;
    gdouble f64;
    gfloat f32;
    guint16 f16;
  } sample = { 0 };
  const guint8 *start = (const guint8 *) &sample;

  if (self->page.sample_format != SAMPLEFORMAT_IEEEFP) {
    if (value >= -0x1p63 && value <= 0x1p64)
      sample.whole = value < 0 ? (guint64) (gint64) value
          : value < 0x1p64     ? (guint64) value
                               : G_MAXUINT64;
    start += G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof sample - bytes : 0;
  } else if (tag || !isnan (value)) {
    if (bytes == sizeof sample.f64)
      sample.f64 = value;
    else if (bytes == sizeof sample.f32)
      sample.f32 = (gfloat) value;
    else
      sample.f16 = 0x7e00; /* NaN */
  }
  for (gsize i = 0; i < size; i += bytes)
    memcpy (samples + i, start, bytes);
}

static gboolean
decode (
    const GstCubeTiffSource *self, Decoder *decoder, const GstCubeBlockPart *part, GError **error)
{
  const GstCubeTiffPage *page = &self->page;
  gboolean paged = self->pages->len > 1, pixels = self->parent.info->layout == GST_CUBE_LAYOUT_BIP;
  gsize pixel_size = (gsize) page->bits / 8 * (pixels ? page->samples : 1);
  guint plane = paged ? 0 : part->plane;

  if (!turn_to (
          self, decoder, g_array_index (self->pages, guint64, paged ? part->plane : 0), error))
    return FALSE;

  TIFF *tiff = decoder->file.tiff;
  gsize x = (gsize) part->index * page->block_width, line_size = page->width * pixel_size;
  gsize row_size = page->tiled ? MIN (page->block_width, page->width - x) * pixel_size : line_size;
  guint32 block = page->tiled ? TIFFComputeTile (tiff, x, part->first_line, 0, plane)
                              : TIFFComputeStrip (tiff, part->first_line, plane);
  tmsize_t size = page->tiled ? TIFFTileSize (tiff) : (tmsize_t) (line_size * part->lines);
  guint8 *corner = part->samples + x * pixel_size;

  if (is_absent (tiff, block)) {
    fill_gap (self, tiff, corner, row_size);
    for (gsize y = 1; y < part->lines; y++)
      memcpy (corner + y * line_size, corner, row_size);
    return TRUE;
  }
  if (!page->tiled)
    return TIFFReadEncodedStrip (tiff, block, corner, size) == size ||
        gst_cube_tiff_fail (&decoder->file, error);

  if (!decoder->tile && !(decoder->tile = g_try_malloc (size)))
    return FAIL (error, NO_MEMORY, "there is no memory for a tile of %s; save it in smaller tiles",
        self->parent.path);
  if (TIFFReadEncodedTile (tiff, block, decoder->tile, size) != size)
    return gst_cube_tiff_fail (&decoder->file, error);
  for (gsize y = 0; y < part->lines; y++)
    memcpy (corner + y * line_size, decoder->tile + y * page->block_width * pixel_size, row_size);
  return TRUE;
}

static gboolean
load (GstCubeBlocks *blocks, const GstCubeBlockPart *part, GError **error)
{
  const GstCubeTiffSource *self = (GstCubeTiffSource *) blocks;
  Decoder *decoder = g_async_queue_try_pop (self->decoders);

  if (!decoder)
    decoder = g_new0 (Decoder, 1);
  if (!decode (self, decoder, part, error)) {
    free_decoder (decoder);
    return FALSE;
  }
  g_async_queue_push_front (self->decoders, decoder);
  return TRUE;
}

static void
clear (GstCubeBlocks *blocks)
{
  GstCubeTiffSource *self = (GstCubeTiffSource *) blocks;

  g_async_queue_unref (self->decoders);
  g_array_unref (self->pages);
  close (self->fd);
}

GstCubeTiffSource *
gst_cube_tiff_source_new (GstCubeEnvi *envi, gint fd)
{
  GstCubeTiffSource *self = g_new0 (GstCubeTiffSource, 1);

  self->parent = (GstCubeBlocks){ envi->info, envi->data_path, .load = load, .clear = clear };
  self->fd = fd;
  self->pages = g_array_new (FALSE, FALSE, sizeof (guint64));
  self->decoders = g_async_queue_new_full (free_decoder);
  envi->blocks = &self->parent;
  return self;
}
