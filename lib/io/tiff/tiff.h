/* TIFF through libtiff, with metadata where GDAL keeps it. */
#pragma once

#include "io/envi/envi.h"

#include <tiffio.h>

#define GST_CUBE_TIFF_EXTENSIONS "tif tiff"

/* file.c */
typedef struct {
  TIFF *tiff;
  gint fd;
  guint64 position; /* in reading; its own, so that several can share @fd */
  gchar *path;
  gchar *problem; /* libtiff's first complaint */
} GstCubeTiff;

/* Borrows @fd. @file must stay where it is, and be cleared even after a failure. */
gboolean gst_cube_tiff_init (
    GstCubeTiff *file, gint fd, const gchar *path, gboolean writing, GError **error);
void gst_cube_tiff_clear (GstCubeTiff *file);
/* Sets an error from what libtiff last said, and is FALSE. */
gboolean gst_cube_tiff_fail (GstCubeTiff *file, GError **error);
/* GDAL's and GeoTIFF's tags, of which libtiff may or may not know. */
gconstpointer gst_cube_tiff_get_array (TIFF *tiff, guint tag, TIFFDataType type, guint *count);
gchar *gst_cube_tiff_get_text (TIFF *tiff, guint tag);
void gst_cube_tiff_set_array (
    TIFF *tiff, guint tag, TIFFDataType type, gconstpointer values, guint count);
void gst_cube_tiff_set_text (TIFF *tiff, guint tag, const gchar *text);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCubeTiff, gst_cube_tiff_clear)

/* gdal.c */
gboolean gst_cube_tiff_read_metadata (TIFF *tiff, GstCubeEnvi *envi, GError **error);
void gst_cube_tiff_write_metadata (TIFF *tiff, const GstCubeInfo *info, GstCubeExposure exposure);

/* geo.c */
void gst_cube_tiff_read_map (TIFF *tiff, GstCubeEnvi *envi);
void gst_cube_tiff_write_map (TIFF *tiff, const GstCubeInfo *info);

/* decode.c. What pages must share to be bands of one image: */
typedef struct {
  guint32 width, height, block_width, block_height;
  guint16 samples, bits, sample_format, planar, photometric, tiled;
} GstCubeTiffPage;

typedef struct {
  GstCubeBlocks parent;
  gint fd;
  GstCubeTiffPage page;
  GArray *pages; /* their offsets */
  GAsyncQueue *decoders; /* those that no thread is using */
} GstCubeTiffSource;

GstCubeTiffPage gst_cube_tiff_describe_page (TIFF *tiff);
/* Takes @fd, and becomes @envi's blocks. The pages and the blocks' shape are left to fill in. */
GstCubeTiffSource *gst_cube_tiff_source_new (GstCubeEnvi *envi, gint fd);

/* read.c */
GstCubeReader *gst_cube_tiff_open (const gchar *path, GError **error);
guint gst_cube_tiff_get_sample_format (GstCubeFormat format);

/* write.c. @info is BIP. */
GstCubeOutput *gst_cube_tiff_create (const gchar *path, const GstCubeInfo *info, GError **error);
