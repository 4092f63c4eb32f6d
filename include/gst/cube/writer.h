/* Writes a stream of cubes to files. No file is touched before its first buffer, and after each
 * buffer it is complete as far as it goes. A writer is for one thread at a time. */
#pragma once

#include <gst/cube/info.h>

G_BEGIN_DECLS

typedef struct _GstCubeWriter GstCubeWriter;

GST_CUBE_API GstCubeWriter *gst_cube_writer_new (
    const gchar *location, gboolean live, GError **error);
GST_CUBE_API void gst_cube_writer_free (GstCubeWriter *writer);

GST_CUBE_API void gst_cube_writer_set_info (GstCubeWriter *writer, const GstCubeInfo *info);
GST_CUBE_API gboolean gst_cube_writer_write (
    GstCubeWriter *writer, GstBuffer *buffer, GError **error);
GST_CUBE_API gboolean gst_cube_writer_submit (
    GstCubeWriter *writer, GstBuffer *buffer, GError **error);
GST_CUBE_API gboolean gst_cube_writer_is_per_image (GstCubeWriter *writer);
GST_CUBE_API gchar *gst_cube_writer_locate (GstCubeWriter *writer, const gchar *source);
GST_CUBE_API guint64 gst_cube_writer_get_missing_lines (GstCubeWriter *writer);
GST_CUBE_API void gst_cube_writer_flush (GstCubeWriter *writer);
GST_CUBE_API gboolean gst_cube_writer_finish (GstCubeWriter *writer, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeWriter, gst_cube_writer_free)

G_END_DECLS
