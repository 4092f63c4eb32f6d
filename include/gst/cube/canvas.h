/* Strips of one or three bands, as pictures: each image whole, or the latest lines
 * of an endless stream. A canvas is for one thread at a time. */
#pragma once

#include <gst/cube/info.h>
#include <gst/cube/stream.h>
#include <gst/video/video.h>

G_BEGIN_DECLS

/**
 * GstCubeCanvas: (skip)
 */
typedef struct _GstCubeCanvas GstCubeCanvas;

/**
 * GstCubePictureFunc: (skip)
 * @picture: what to make room for; gst_cube_canvas_draw() fills it
 *
 * Returns: anything but %GST_FLOW_OK is passed back to the canvas's caller
 */
typedef GstFlowReturn (*GstCubePictureFunc) (
    GstCubeCanvas *canvas, const GstVideoInfo *picture, gpointer user_data);

GST_CUBE_API GstVideoFormat gst_cube_info_get_video_format (
    const GstCubeInfo *info, GError **error);

GST_CUBE_API GstCubeCanvas *gst_cube_canvas_new (const GstCubeInfo *info, guint waterfall,
    gint fps_n, gint fps_d, GstCubePictureFunc show, gpointer user_data, GError **error);
GST_CUBE_API void gst_cube_canvas_free (GstCubeCanvas *canvas);
GST_CUBE_API void gst_cube_canvas_set_stream (GstCubeCanvas *canvas, GstCubeStream *stream);

GST_CUBE_API GstFlowReturn gst_cube_canvas_push (
    GstCubeCanvas *canvas, GstBuffer *buffer, GError **error);
GST_CUBE_API GstFlowReturn gst_cube_canvas_drain (GstCubeCanvas *canvas);
GST_CUBE_API void gst_cube_canvas_flush (GstCubeCanvas *canvas);
GST_CUBE_API gboolean gst_cube_canvas_draw (
    GstCubeCanvas *canvas, GstBuffer *buffer, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeCanvas, gst_cube_canvas_free)

G_END_DECLS
