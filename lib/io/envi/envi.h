/* ENVI: a text header beside a file of samples. */
#pragma once

#include "header.h"
#include "io/blocks.h"
#include "io/output.h"

#include <gst/cube/reader.h>

/* Data types that are no GstCubeFormat, and are read as F64. */
#define GST_CUBE_ENVI_S64 14
#define GST_CUBE_ENVI_U64 15

/* In the header of a BSQ file until all its lines are there. */
#define GST_CUBE_ENVI_LINES_WRITTEN "lines written"

/* What a header says of its data file. A library is described as an image one pixel wide, with a
 * line for each spectrum. NPY and TIFF files are described in these terms too. */
typedef struct {
  GstCubeHeader *header;
  gchar *data_path;
  GstCubeInfo *info; /* of the samples as they are stored */
  guint type;
  gboolean swapped;
  gboolean compressed;
  guint64 offset; /* of the first sample */
  guint64 row_padding;
  guint64 frame_padding;
  guint stored_lines; /* with those that are not the image's; 0 if there are none */
  guint dark_lines; /* taken with the shutter closed, after the image's */
  GstCubeBlocks *blocks; /* where the samples are not plain rows */
  guint64 size; /* of the data file, uncompressed */
  gdouble *gains; /* both NULL, or both given */
  gdouble *offsets;
  gdouble exposure;
  gdouble *band_exposures; /* in its place, where bands differ */
  gboolean whole_names; /* even band names that are bare whole numbers are wavelengths */
  gchar *warning;
} GstCubeEnvi;

/* describe.c. @path is either file of the pair. */
GstCubeEnvi *gst_cube_envi_describe (const gchar *path, GError **error);
GstCubeEnvi *gst_cube_envi_new (const gchar *data_path);
void gst_cube_envi_free (GstCubeEnvi *envi);
gboolean gst_cube_envi_is_library (const GstCubeHeader *header);
guint gst_cube_envi_get_type_code (GstCubeFormat format);

/* metadata.c */
gboolean gst_cube_envi_read_wavelengths (
    const GstCubeHeader *header, GstCubeInfo *info, GError **error);
gboolean gst_cube_envi_read_bad_bands (
    const GstCubeHeader *header, GstCubeInfo *info, GError **error);
gboolean gst_cube_envi_read_metadata (GstCubeEnvi *envi, GError **error);

/* names.c */
gchar *gst_cube_envi_get_image_name (const gchar *path);
gchar *gst_cube_envi_find_header (const gchar *path, GError **error);
gchar *gst_cube_envi_find_data (
    const gchar *path, const gchar *header, guint64 size, GError **error);
gboolean gst_cube_envi_name_output (
    const gchar *location, gchar **header, gchar **data, GError **error);

/* read.c */
gboolean gst_cube_envi_check_size (const GstCubeEnvi *envi, gint fd, GError **error);
/* Takes @envi, and is NULL if that is. */
GstCubeReader *gst_cube_envi_open (GstCubeEnvi *envi, GError **error);

/* write.c. A @location that ends in .npy gets NumPy's preamble too, and @info must then be BIP. */
GstCubeOutput *gst_cube_envi_create (
    const gchar *location, const GstCubeInfo *info, gboolean live, GError **error);

/* format.c: a header is its shape, which changes as the file grows, and then its details. */
gchar *gst_cube_envi_format_shape (
    const GstCubeInfo *info, guint offset, guint written, GstCubeExposure exposure);
gchar *gst_cube_envi_format_classes (const GstCubeInfo *info);
gchar *gst_cube_envi_format_colours (const GstCubeInfo *info);
gchar *gst_cube_envi_format_details (const GstCubeInfo *info);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeEnvi, gst_cube_envi_free)
