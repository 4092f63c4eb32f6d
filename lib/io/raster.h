/* Uncompressed samples in a file, and the parts of a strip in which they are moved. */
#pragma once

#include <gst/cube/info.h>

/* Some rows of a strip. A row is one run of the fastest axis: a pixel in BIP, otherwise one line
 * of one band. In every layout consecutive rows are consecutive in the strip's memory. */
typedef struct {
  guint first_line;
  guint lines;
  gsize first_row;
  gsize rows;
} GstCubeRows;

typedef struct {
  guint line;
  guint column;
  guint band;
} GstCubePosition;

GstCubeRows gst_cube_rows_of_strip (const GstCubeInfo *info, guint first_line, guint lines);
/* In samples. */
gsize gst_cube_rows_get_length (const GstCubeInfo *info);
/* Where in the image row @index of @rows starts. */
GstCubePosition gst_cube_rows_locate (
    const GstCubeRows *rows, const GstCubeInfo *info, gsize index);

/* It owns nothing. */
typedef struct {
  gint fd;
  const gchar *path;
  GstCubeLayout layout;
  guint64 offset; /* of the first sample */
  gsize row_size;
  gsize rows_per_line;
  guint64 row_padding; /* bytes between rows */
  guint64 frame_padding; /* more bytes between bands in BSQ, and otherwise between lines */
  guint height; /* lines between bands, in BSQ */
} GstCubeRaster;

GstCubeRaster gst_cube_raster_describe (const GstCubeInfo *info, gint fd, const gchar *path);
gboolean gst_cube_raster_read (
    const GstCubeRaster *raster, const GstCubeRows *rows, gpointer samples, GError **error);
gboolean gst_cube_raster_write (
    const GstCubeRaster *raster, const GstCubeRows *rows, gconstpointer samples, GError **error);

gboolean gst_cube_read_at (
    gint fd, const gchar *path, guint64 offset, gpointer bytes, gsize size, GError **error);
gboolean gst_cube_write_at (
    gint fd, const gchar *path, guint64 offset, gconstpointer bytes, gsize size, GError **error);

/* Has the disk set room aside for bytes that are about to be written, if that pays. */
void gst_cube_reserve (gint fd, guint64 offset, gsize size);

/* Few programs read F16, so files get F32. */
void gst_cube_widen_halves (gconstpointer halves, gsize count, gfloat *floats);
