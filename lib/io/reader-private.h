/* What a kind of file, or the synthetic scene, implements. Its struct starts with this one. */
#pragma once

#include "raster.h"

#include <gst/cube/reader.h>

struct _GstCubeReader {
  GstCubeInfo *info;
  gdouble exposure;
  const gdouble *band_exposures; /* in its place where bands differ (NaN if unknown), or NULL */
  guint dark_lines; /* that @read finds after the image's */
  const gchar *header_path; /* the three are NULL where they do not apply */
  const gchar *data_path;
  const gchar *warning;
  gboolean (*read) (
      GstCubeReader *reader, const GstCubeRows *rows, gpointer samples, GError **error);
  void (*close) (GstCubeReader *reader);
};

/* @origin is as in a GstCubeInfo. */
GstCubeReader *gst_cube_reader_open_origin (const gchar *origin, GError **error);
/* Takes @whole, which has dark lines, and reads those as an image. */
GstCubeReader *gst_cube_reader_take_dark (GstCubeReader *whole);
