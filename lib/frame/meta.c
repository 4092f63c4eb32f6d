#include "fail.h"

#include <gst/cube/meta.h>

GType
gst_cube_meta_api_get_type (void)
{
  static gsize type;
  static const gchar *tags[] = { NULL };

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, gst_meta_api_type_register ("GstCubeMetaAPI", tags));
  return type;
}

static gboolean
meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  *(GstCubeMeta *) meta = (GstCubeMeta){ .meta = *meta, .capture_time = GST_CLOCK_TIME_NONE };
  return TRUE;
}

static void
meta_free (GstMeta *meta, GstBuffer *buffer)
{
  g_free (((GstCubeMeta *) meta)->source);
}

static gboolean
meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  const GstCubeMeta *old = (GstCubeMeta *) meta;

  /* Some of a buffer's bytes are no longer the lines that the meta names. */
  if (!GST_META_TRANSFORM_IS_COPY (type) || ((GstMetaTransformCopy *) data)->region)
    return FALSE;

  GstCubeMeta *copy = gst_buffer_add_cube_meta (to, old->number, old->first_line, old->lines);
  copy->exposure = old->exposure;
  copy->capture_time = old->capture_time;
  copy->source = g_strdup (old->source);
  copy->verbatim = old->verbatim && gst_buffer_n_memory (to) == 1 &&
      gst_buffer_n_memory (from) == 1 &&
      gst_buffer_peek_memory (to, 0) == gst_buffer_peek_memory (from, 0);
  return TRUE;
}

const GstMetaInfo *
gst_cube_meta_get_info (void)
{
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info))
    g_once_init_leave (&info,
        gst_meta_register (GST_CUBE_META_API_TYPE, "GstCubeMeta", sizeof (GstCubeMeta), meta_init,
            meta_free, meta_transform));
  return info;
}

/**
 * gst_buffer_add_cube_meta:
 *
 * Returns: (transfer none): the new meta, with no exposure, capture time or source
 */
GstCubeMeta *
gst_buffer_add_cube_meta (GstBuffer *buffer, guint64 number, guint64 first_line, guint lines)
{
  GstCubeMeta *meta = (GstCubeMeta *) gst_buffer_add_meta (buffer, gst_cube_meta_get_info (), NULL);

  meta->number = number;
  meta->first_line = first_line;
  meta->lines = lines;
  return meta;
}

/**
 * gst_buffer_get_cube_meta:
 *
 * Returns: (transfer none) (nullable):
 */
GstCubeMeta *
gst_buffer_get_cube_meta (GstBuffer *buffer)
{
  return (GstCubeMeta *) gst_buffer_get_meta (buffer, GST_CUBE_META_API_TYPE);
}

/**
 * gst_cube_strip_advance:
 * @strip: the strip before @buffer, or zeros at the start of a stream
 *
 * Finds the lines that @buffer holds, and checks them against its size and the image's. A buffer
 * with no #GstCubeMeta is taken to follow the one before.
 */
gboolean
gst_cube_strip_advance (
    GstCubeStrip *strip, const GstCubeInfo *info, GstBuffer *buffer, GError **error)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (buffer);
  gsize size = gst_buffer_get_size (buffer), line_size = gst_cube_info_get_line_size (info);
  guint64 lines = size / line_size, first = strip->first_line + strip->lines;

  if (lines == 0 || lines > G_MAXINT || size % line_size != 0)
    return FAIL (error, FRAME,
        "a buffer of %zu bytes does not hold whole lines: the caps make a line %zu bytes (%u "
        "samples by %u bands of %s)",
        size, line_size, info->width, info->bands, gst_cube_format_to_string (info->format));
  if (meta && meta->lines != lines)
    return FAIL (error, FRAME, "a buffer of %zu bytes says that it holds %u lines of %zu bytes",
        size, meta->lines, line_size);

  if (meta)
    first = meta->first_line;
  else if (info->height && first >= info->height)
    first = 0;
  if (info->height && (first >= info->height || lines > info->height - first))
    return FAIL (error, FRAME,
        "a buffer holds %" G_GUINT64_FORMAT " lines from line %" G_GUINT64_FORMAT
        ", but the caps give the image only %u",
        lines, first, info->height);

  *strip = (GstCubeStrip){ first, lines };
  return TRUE;
}
