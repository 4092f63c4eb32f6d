/* A file that grows by lines. A kind of file starts its struct with this one. */
#pragma once

#include "exposure.h"

#include <gst/cube/guard.h>
#include <gst/cube/info.h>

typedef struct _GstCubeOutput GstCubeOutput;

typedef gboolean (*GstCubeAppendFunc) (GstCubeOutput *output, gconstpointer samples, guint lines,
    GstCubeExposure exposure, GError **error);
/* Closes the file, and frees what the kind added to the struct. */
typedef gboolean (*GstCubeFinishFunc) (GstCubeOutput *output, GError **error);

struct _GstCubeOutput {
  GstCubeInfo *info; /* of the strips that @append takes */
  GstCubeGuard *guard;
  GstCubeAppendFunc append;
  GstCubeFinishFunc finish;
  guint lines;
};

/* The kind that @location's extension names. With @live, a file must be readable to any program
 * before it is whole. */
GstCubeOutput *gst_cube_output_create (
    const gchar *location, const GstCubeInfo *info, gboolean live, GError **error);
/* @info is the one that @output was created with, but for its height. */
gboolean gst_cube_output_write (GstCubeOutput *output, const GstCubeInfo *info,
    const guint8 *samples, guint lines, GstCubeExposure exposure, GError **error);
/* Frees @output, whether or not it succeeds. */
gboolean gst_cube_output_close (GstCubeOutput *output, GError **error);

/* For the kinds of file. */
GstCubeOutput *gst_cube_output_new (
    gsize size, const GstCubeInfo *info, GstCubeAppendFunc append, GstCubeFinishFunc finish);
void gst_cube_output_free (GstCubeOutput *output);
gboolean gst_cube_output_check_path (const gchar *path, GError **error);
/* Opens @path and guards it, but leaves its content. */
gboolean gst_cube_output_open (GstCubeOutput *output, const gchar *path, gint *fd, GError **error);
gboolean gst_cube_output_empty (gint fd, const gchar *path, GError **error);
/* The three above in turn. @fd is -1 after a failure. */
gboolean gst_cube_output_replace (
    GstCubeOutput *output, const gchar *path, gint *fd, GError **error);
gboolean gst_cube_truncate (gint fd, const gchar *path, guint64 size, GError **error);

/* spectra/write.c. @info is BIP. */
GstCubeOutput *gst_cube_csv_create (const gchar *path, const GstCubeInfo *info, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeOutput, gst_cube_output_free)
