/* GDAL's notes on an image: XML in a TIFF tag, and in a file beside the data. They are read into an
 * ENVI header, whose keys they mostly share. */
#pragma once

#include "envi/envi.h"

#define GST_CUBE_NOTES_SUFFIX ".aux.xml"

/* Adds to @envi's header what @tag, which may be NULL, and then the file say. */
gboolean gst_cube_notes_read (GstCubeEnvi *envi, const gchar *tag, GError **error);
/* For an image whose own header has none. Notes that cannot be used give a warning. */
void gst_cube_notes_supply_wavelengths (GstCubeEnvi *envi);
