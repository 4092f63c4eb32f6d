/* One uncompressed strip of a BigTIFF, after a directory that is brought up to date in place. Such
 * a file can grow to any size, and is whole after every buffer. */
#include "tiff.h"

#include "io/text.h"

#include <unistd.h>

typedef struct {
  GstCubeOutput parent;
  GstCubeTiff file;
  guint lines;
  GstCubeExposure exposure;
} Output;

static gboolean
append (GstCubeOutput *output, gconstpointer samples, guint lines, GstCubeExposure exposure,
    GError **error)
{
  Output *self = (Output *) output;
  TIFF *tiff = self->file.tiff;
  tmsize_t size = (tmsize_t) (lines * gst_cube_info_get_line_size (output->info));

  /* The directory has no room to grow, so it may lose an exposure but never gain one. */
  if (self->lines == 0 ||
      (self->exposure.first > 0 && !gst_cube_exposure_equal (exposure, self->exposure))) {
    self->exposure = self->lines == 0 ? exposure : (GstCubeExposure){ 0 };
    gst_cube_tiff_write_metadata (tiff, output->info, self->exposure);
  }
  if (self->lines == 0 &&
      (!TIFFWriteCheck (tiff, FALSE, "append") || !TIFFCheckpointDirectory (tiff)))
    return gst_cube_fail_errno (error, "write", self->file.path);
  gst_cube_reserve (self->file.fd, TIFFGetSizeProc (tiff) (TIFFClientdata (tiff)), size);
  if (TIFFWriteRawStrip (tiff, 0, (gpointer) samples, size) != size)
    return gst_cube_fail_errno (error, "write", self->file.path);
  self->lines += lines;
  return (TIFFSetField (tiff, TIFFTAG_IMAGELENGTH, self->lines) &&
             TIFFCheckpointDirectory (tiff)) ||
      gst_cube_fail_errno (error, "write", self->file.path);
}

static gboolean
finish (GstCubeOutput *output, GError **error)
{
  Output *self = (Output *) output;
  g_autofree gchar *path = g_steal_pointer (&self->file.path);

  /* Or libtiff would move the directory to the end, for which there may be no room. */
  if (self->file.tiff)
    TIFFSetMode (self->file.tiff, 0);
  gst_cube_tiff_clear (&self->file);
  return self->file.fd < 0 || close (self->file.fd) == 0 ||
      gst_cube_fail_errno (error, "write", path);
}

GstCubeOutput *
gst_cube_tiff_create (const gchar *path, const GstCubeInfo *info, GError **error)
{
  g_autoptr (GstCubeOutput) output = gst_cube_output_new (sizeof (Output), info, append, finish);
  g_autofree guint16 *extras = g_new0 (guint16, info->bands);
  Output *self = (Output *) output;

  if (!gst_cube_output_replace (output, path, &self->file.fd, error) ||
      !gst_cube_tiff_init (&self->file, self->file.fd, path, TRUE, error))
    return NULL;

  TIFF *tiff = self->file.tiff;
  TIFFSetField (tiff, TIFFTAG_IMAGEWIDTH, info->width);
  TIFFSetField (tiff, TIFFTAG_IMAGELENGTH, 1);
  TIFFSetField (tiff, TIFFTAG_ROWSPERSTRIP, G_MAXINT);
  TIFFSetField (tiff, TIFFTAG_SAMPLESPERPIXEL, info->bands);
  TIFFSetField (tiff, TIFFTAG_BITSPERSAMPLE, (guint) gst_cube_format_get_size (info->format) * 8);
  TIFFSetField (tiff, TIFFTAG_SAMPLEFORMAT, gst_cube_tiff_get_sample_format (info->format));
  TIFFSetField (tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField (tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField (tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (info->bands > 1)
    TIFFSetField (tiff, TIFFTAG_EXTRASAMPLES, info->bands - 1, extras);
  gst_cube_tiff_write_map (tiff, info);
  return g_steal_pointer (&output);
}
