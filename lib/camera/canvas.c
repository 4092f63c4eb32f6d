#include "camera/easel.h"
#include "divide.h"
#include "fail.h"

#include <gst/cube/canvas.h>
#include <gst/cube/memory.h>
#include <gst/cube/meta.h>

struct _GstCubeCanvas {
  GstCubeInfo *info;
  guint waterfall; /* its height, or 0 */
  gint fps_n; /* the waterfall's, or 0 for a picture after every strip */
  gint fps_d;
  GstCubePictureFunc show;
  gpointer user_data;

  GstVideoInfo picture;
  guint8 *rows; /* of the picture, unpadded; a waterfall's are a ring that starts at @top */
  GstCubeEasel *easel; /* holds them instead, if they are on a device */
  guint height; /* of the rows, or 0 while there are none */
  guint top;
  GstCubeStrip strip;
  gboolean unshown; /* it has lines that no picture has had */
  GstClockTime start;
  GstClockTime end;
  guint64 ticks; /* of the waterfall's rate, from time 0 until it is next due */
};

/**
 * gst_cube_info_get_video_format:
 *
 * Returns: the format that holds @info's samples as they are, or %GST_VIDEO_FORMAT_UNKNOWN
 */
GstVideoFormat
gst_cube_info_get_video_format (const GstCubeInfo *info, GError **error)
{
  if (info->format == GST_CUBE_FORMAT_U8 && (info->bands == 1 || info->bands == 3))
    return info->bands == 1 ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_RGB;
  if (info->format == GST_CUBE_FORMAT_U16 && info->bands == 1)
    return G_BYTE_ORDER == G_LITTLE_ENDIAN ? GST_VIDEO_FORMAT_GRAY16_LE
                                           : GST_VIDEO_FORMAT_GRAY16_BE;
  (void) FAIL (error, FRAME,
      "video is 1 or 3 bands of U8, or 1 of U16, and these frames are %u of %s; end the ops with "
      "%s",
      info->bands, gst_cube_format_to_string (info->format),
      info->bands == 1 ? "colorize, or with convert(format=U8, scale=) for grey"
                       : "rgb, or make one band and use colorize or convert");
  return GST_VIDEO_FORMAT_UNKNOWN;
}

/**
 * gst_cube_canvas_new:
 * @waterfall: how many of an endless stream's latest lines make a picture; with 0, each strip does
 * @fps_n: the most pictures a second that a waterfall gives, by the timestamps; 0 for no limit
 * @show: (scope forever): called whenever there is a picture
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeCanvas *
gst_cube_canvas_new (const GstCubeInfo *info, guint waterfall, gint fps_n, gint fps_d,
    GstCubePictureFunc show, gpointer user_data, GError **error)
{
  if (gst_cube_info_get_video_format (info, error) == GST_VIDEO_FORMAT_UNKNOWN)
    return NULL;

  gboolean scrolls = info->height == 0 && waterfall;
  gboolean limited = scrolls &&
      (info->fps_n == 0 || gst_util_fraction_compare (fps_n, fps_d, info->fps_n, info->fps_d) < 0);
  GstCubeCanvas canvas = { gst_cube_info_copy (info), scrolls ? waterfall : 0, limited ? fps_n : 0,
    fps_d, show, user_data };
  return g_memdup2 (&canvas, sizeof canvas);
}

void
gst_cube_canvas_free (GstCubeCanvas *canvas)
{
  gst_cube_info_free (canvas->info);
  g_clear_pointer (&canvas->easel, gst_cube_easel_free);
  g_free (canvas->rows);
  g_free (canvas);
}

/**
 * gst_cube_canvas_set_stream:
 *
 * Keeps the picture on @stream's device and not in system memory, so that resident strips reach a
 * resident buffer without passing through the host. It clears the picture.
 */
void
gst_cube_canvas_set_stream (GstCubeCanvas *canvas, GstCubeStream *stream)
{
  gst_cube_canvas_flush (canvas);
  g_clear_pointer (&canvas->easel, gst_cube_easel_free);
  canvas->easel = gst_cube_easel_new (canvas->info, stream);
}

static gboolean
clear (GstCubeCanvas *canvas, GError **error)
{
  if (canvas->easel)
    return gst_cube_easel_clear (canvas->easel, canvas->height, error);
  memset (canvas->rows, 0, canvas->height * gst_cube_info_get_line_size (canvas->info));
  return TRUE;
}

static gboolean
make_room (GstCubeCanvas *canvas, guint lines, GError **error)
{
  const GstCubeInfo *info = canvas->info;
  GstVideoInfo *picture = &canvas->picture;
  guint height = info->height ? info->height : canvas->waterfall ? canvas->waterfall : lines;

  if (canvas->height == height)
    return TRUE;
  g_clear_pointer (&canvas->rows, g_free);
  canvas->height = 0;
  /* A pool's sizes have 32 bits. */
  gboolean fits = gst_video_info_set_format (
                      picture, gst_cube_info_get_video_format (info, NULL), info->width, height) &&
      picture->size <= G_MAXINT;
  if (fits && !canvas->easel)
    canvas->rows = g_try_malloc0_n (height, gst_cube_info_get_line_size (info));
  if (!fits || !(canvas->rows || canvas->easel))
    return FAIL (error, NO_MEMORY, "a picture of %ux%u is too large for video; write it as a cube",
        info->width, height);
  if (canvas->easel && !gst_cube_easel_clear (canvas->easel, height, error))
    return FALSE;
  canvas->height = height;

  /* A cube's rate counts buffers. */
  gint strips = info->height ? (gint) divide_up (height, lines) : 1;
  if (canvas->fps_n)
    gst_util_fraction_multiply (
        canvas->fps_n, canvas->fps_d, 1, 1, &picture->fps_n, &picture->fps_d);
  else
    gst_util_fraction_multiply (
        info->fps_n, info->fps_d, 1, strips, &picture->fps_n, &picture->fps_d);
  return TRUE;
}

static void
copy_line (const GstCubeInfo *info, const guint8 *from, gsize band_stride, guint8 *row)
{
  if (info->bands == 1 || info->layout == GST_CUBE_LAYOUT_BIP) {
    memcpy (row, from, gst_cube_info_get_line_size (info));
    return;
  }
  for (gsize x = 0; x < info->width; x++) {
    for (gsize band = 0; band < 3; band++)
      row[3 * x + band] = from[band * band_stride + x];
  }
}

static gboolean
paint_on_host (GstCubeCanvas *canvas, GstBuffer *buffer, gsize first, GError **error)
{
  const GstCubeInfo *info = canvas->info;
  GstCubeStrides strides = gst_cube_info_get_strides (info, canvas->strip.lines);
  gsize row_size = gst_cube_info_get_line_size (info);
  GstMapInfo map;

  if (!gst_cube_buffer_read (buffer, &map, error))
    return FALSE;
  for (gsize y = 0; y < canvas->strip.lines; y++)
    copy_line (info, map.data + y * strides.line * gst_cube_format_get_size (info->format),
        strides.band, canvas->rows + (first + y) % canvas->height * row_size);
  gst_buffer_unmap (buffer, &map);
  return TRUE;
}

static gboolean
paint (GstCubeCanvas *canvas, GstBuffer *buffer, GError **error)
{
  guint first = canvas->info->height ? canvas->strip.first_line : canvas->top;
  guint lines = canvas->strip.lines;

  /* Lines that never come stay black, and do not show the last image. */
  if (canvas->info->height && !canvas->unshown && lines < canvas->height && !clear (canvas, error))
    return FALSE;
  if (canvas->easel ? !gst_cube_easel_paint (canvas->easel, buffer, lines, first, error)
                    : !paint_on_host (canvas, buffer, first, error))
    return FALSE;
  if (canvas->waterfall)
    canvas->top = (first + lines) % canvas->waterfall;
  return TRUE;
}

/* Notes @buffer's time, and says whether a picture follows it. */
static gboolean
is_due (GstCubeCanvas *canvas, GstBuffer *buffer)
{
  GstClockTime time = GST_BUFFER_PTS (buffer);
  guint64 period = canvas->fps_d * GST_SECOND;

  if (!canvas->unshown || canvas->waterfall)
    canvas->start = time;
  canvas->end = GST_CLOCK_TIME_IS_VALID (time) && GST_BUFFER_DURATION_IS_VALID (buffer)
      ? time + GST_BUFFER_DURATION (buffer)
      : GST_CLOCK_TIME_NONE;
  if (canvas->info->height)
    return canvas->strip.first_line + canvas->strip.lines == canvas->info->height;
  if (!canvas->fps_n || !GST_CLOCK_TIME_IS_VALID (time))
    return TRUE;

  guint64 ticks = gst_util_uint64_scale (time, canvas->fps_n, period) + 1;
  gboolean due = ticks != canvas->ticks;
  canvas->ticks = ticks;
  canvas->end = time + period / canvas->fps_n;
  return due;
}

/**
 * gst_cube_canvas_push:
 * @buffer: (transfer none): an image or a strip, in any memory
 *
 * Returns: %GST_FLOW_ERROR with @error set, or else what showing a picture returned
 */
GstFlowReturn
gst_cube_canvas_push (GstCubeCanvas *canvas, GstBuffer *buffer, GError **error)
{
  guint64 expected = canvas->strip.first_line + canvas->strip.lines;

  if (!gst_cube_strip_advance (&canvas->strip, canvas->info, buffer, error))
    return GST_FLOW_ERROR;

  gboolean new_image = canvas->info->height && canvas->strip.first_line < expected;
  GstFlowReturn flow = new_image ? gst_cube_canvas_drain (canvas) : GST_FLOW_OK;
  if (flow != GST_FLOW_OK)
    return flow;
  if (!make_room (canvas, canvas->strip.lines, error) || !paint (canvas, buffer, error))
    return GST_FLOW_ERROR;

  gboolean due = is_due (canvas, buffer);
  canvas->unshown = TRUE;
  return due ? gst_cube_canvas_drain (canvas) : GST_FLOW_OK;
}

/**
 * gst_cube_canvas_drain:
 *
 * Shows the picture as it stands, if it has lines that have not been shown.
 */
GstFlowReturn
gst_cube_canvas_drain (GstCubeCanvas *canvas)
{
  if (!canvas->unshown)
    return GST_FLOW_OK;
  canvas->unshown = FALSE;
  return canvas->show (canvas, &canvas->picture, canvas->user_data);
}

/**
 * gst_cube_canvas_flush:
 *
 * Clears the picture. The next buffer starts a stream.
 */
void
gst_cube_canvas_flush (GstCubeCanvas *canvas)
{
  g_clear_pointer (&canvas->rows, g_free);
  canvas->strip = (GstCubeStrip){ 0 };
  canvas->unshown = FALSE;
  canvas->ticks = canvas->top = canvas->height = 0;
}

static gboolean
refuse_buffer (GstCubeCanvas *canvas, GError **error)
{
  return FAIL (error, FRAME, "the next element's buffer cannot take a picture of %dx%d",
      canvas->picture.width, canvas->picture.height);
}

static gboolean
draw_on_host (GstCubeCanvas *canvas, GstBuffer *buffer, GError **error)
{
  gsize row_size = gst_cube_info_get_line_size (canvas->info);
  GstVideoFrame frame;

  if (!gst_video_frame_map (&frame, &canvas->picture, buffer, GST_MAP_WRITE))
    return refuse_buffer (canvas, error);
  for (gsize y = 0; y < canvas->height; y++)
    memcpy ((guint8 *) GST_VIDEO_FRAME_PLANE_DATA (&frame, 0) +
            (gssize) y * GST_VIDEO_FRAME_PLANE_STRIDE (&frame, 0),
        canvas->rows + (canvas->top + y) % canvas->height * row_size, row_size);
  gst_video_frame_unmap (&frame);
  return TRUE;
}

static gboolean
draw_on_device (GstCubeCanvas *canvas, GstBuffer *buffer, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  gsize row_size = gst_cube_info_get_line_size (canvas->info), offset = meta ? meta->offset[0] : 0;
  gint pitch = meta ? meta->stride[0] : canvas->picture.stride[0];
  GstMemory *memory = gst_buffer_n_memory (buffer) ? gst_buffer_peek_memory (buffer, 0) : NULL;

  if (!memory || pitch < (gssize) row_size || offset > memory->size ||
      (gsize) pitch * (canvas->height - 1) + row_size > memory->size - offset)
    return refuse_buffer (canvas, error);
  return gst_cube_easel_draw (canvas->easel, canvas->top, memory, offset, pitch, error);
}

/**
 * gst_cube_canvas_draw:
 * @buffer: writable, with room for the picture; its #GstVideoMeta, if it has one, gives the stride
 *
 * Gives @buffer the picture that is being shown, and its time.
 */
gboolean
gst_cube_canvas_draw (GstCubeCanvas *canvas, GstBuffer *buffer, GError **error)
{
  if (!(canvas->easel ? draw_on_device : draw_on_host) (canvas, buffer, error))
    return FALSE;
  GST_BUFFER_PTS (buffer) = canvas->start;
  if (GST_CLOCK_TIME_IS_VALID (canvas->end) && canvas->end >= canvas->start)
    GST_BUFFER_DURATION (buffer) = canvas->end - canvas->start;
  return TRUE;
}
