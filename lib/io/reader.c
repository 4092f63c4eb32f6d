#include "envi/envi.h"
#include "frame/caps.h"
#include "npy/npy.h"
#include "reader-private.h"
#include "text.h"
#include "tiff/tiff.h"

static GstCubeReader *
open_by_kind (const gchar *path, GError **error)
{
  gboolean regular = g_file_test (path, G_FILE_TEST_IS_REGULAR);

  if (regular && gst_cube_path_has_extension (path, "npy"))
    return gst_cube_npy_open (path, error);
  if (regular && gst_cube_path_has_extension (path, GST_CUBE_TIFF_EXTENSIONS))
    return gst_cube_tiff_open (path, error);
  return gst_cube_envi_open (gst_cube_envi_describe (path, error), error);
}

/**
 * gst_cube_reader_open:
 * @path: (type filename): an ENVI header or its data file, or a TIFF or NPY file
 *
 * A spectral library opens as an image one pixel wide, with a line for each spectrum.
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeReader *
gst_cube_reader_open (const gchar *path, GError **error)
{
  g_autoptr (GstCubeReader) reader = open_by_kind (path, error);

  if (reader && !gst_cube_info_check_line (reader->info, error)) {
    g_prefix_error (error, "%s: ", path);
    return NULL;
  }
  return g_steal_pointer (&reader);
}

GstCubeReader *
gst_cube_reader_open_origin (const gchar *origin, GError **error)
{
  g_autofree gchar *path = g_filename_from_uri (origin, NULL, error);

  return path ? gst_cube_reader_open (path, error) : NULL;
}

/**
 * gst_cube_reader_free: (skip)
 */
void
gst_cube_reader_free (GstCubeReader *reader)
{
  reader->close (reader);
  gst_cube_info_free (reader->info);
  g_free (reader);
}

/**
 * gst_cube_reader_get_info:
 *
 * Returns: (transfer none):
 */
const GstCubeInfo *
gst_cube_reader_get_info (GstCubeReader *reader)
{
  return reader->info;
}

gdouble
gst_cube_reader_get_exposure (GstCubeReader *reader)
{
  return reader->exposure;
}

/**
 * gst_cube_reader_read: (skip)
 * @samples: room for @lines lines, aligned for the format
 */
gboolean
gst_cube_reader_read (
    GstCubeReader *reader, guint first_line, guint lines, gpointer samples, GError **error)
{
  g_return_val_if_fail ((guint64) first_line + lines <= reader->info->height, FALSE);

  GstCubeRows rows = gst_cube_rows_of_strip (reader->info, first_line, lines);
  return reader->read (reader, &rows, samples, error);
}

typedef struct {
  GstCubeReader parent;
  GstCubeReader *whole;
} DarkReader;

static gboolean
read_dark (GstCubeReader *reader, const GstCubeRows *rows, gpointer samples, GError **error)
{
  GstCubeReader *whole = ((DarkReader *) reader)->whole;
  GstCubeRows later = *rows;

  later.first_line += whole->info->height;
  return whole->read (whole, &later, samples, error);
}

static void
close_dark (GstCubeReader *reader)
{
  gst_cube_reader_free (((DarkReader *) reader)->whole);
}

GstCubeReader *
gst_cube_reader_take_dark (GstCubeReader *whole)
{
  DarkReader *self = g_new (DarkReader, 1);

  self->whole = whole;
  self->parent = (GstCubeReader){
    .info = gst_cube_info_copy (whole->info), .read = read_dark, .close = close_dark
  };
  self->parent.info->height = whole->dark_lines;
  return &self->parent;
}
