/* Finds a frame's rows in a buffer. Cameras label packed samples as plain grey and seldom attach a
 * GstVideoMeta, so the size is all there is to go by: one that no known storage has is refused. */
#include "camera/sensor.h"
#include "fail.h"

G_DEFINE_ENUM_TYPE (GstCubePacking, gst_cube_packing,
    G_DEFINE_ENUM_VALUE (GST_CUBE_PACKING_NONE, "none"),
    G_DEFINE_ENUM_VALUE (GST_CUBE_PACKING_MONO10P, "mono10p"),
    G_DEFINE_ENUM_VALUE (GST_CUBE_PACKING_MONO12P, "mono12p"),
    G_DEFINE_ENUM_VALUE (GST_CUBE_PACKING_MONO10PACKED, "mono10packed"),
    G_DEFINE_ENUM_VALUE (GST_CUBE_PACKING_MONO12PACKED, "mono12packed"))

static guint
get_bits (const GstCubeSensor *sensor)
{
  if (sensor->packing == GST_CUBE_PACKING_NONE)
    return GST_VIDEO_INFO_COMP_DEPTH (&sensor->video, 0);
  return sensor->packing == GST_CUBE_PACKING_MONO10P ? 10 : 12;
}

static gsize
count_bytes (gsize samples, guint bits)
{
  return divide_up (samples * bits, 8);
}

static gboolean
find_stride (const GstVideoInfo *video, guint bits, gsize size, gsize *stride)
{
  gsize row = count_bytes (video->width, bits);

  if (size == GST_ROUND_UP_4 (row) * video->height)
    *stride = GST_ROUND_UP_4 (row);
  else if (size == row * video->height)
    *stride = row;
  else if (size == count_bytes ((gsize) video->width * video->height, bits))
    *stride = 0;
  else
    return FALSE;
  return TRUE;
}

static const gchar *
suggest_cure (const GstCubeSensor *sensor, gsize size)
{
  const GstVideoInfo *video = &sensor->video;
  gsize stride;

  if (find_stride (video, GST_VIDEO_INFO_COMP_DEPTH (video, 0), size, &stride))
    return "these samples are not packed, so set packing=none";
  if (find_stride (video, 10, size, &stride))
    return "if the camera sends Mono10p, set packing=mono10p";
  if (find_stride (video, 12, size, &stride))
    return "set packing to what the camera sends: mono12p, mono12packed or mono10packed";
  return "make the caps match the camera's region and pixel format";
}

gboolean
gst_cube_storage_find (
    GstCubeStorage *storage, const GstCubeSensor *sensor, GstBuffer *buffer, GError **error)
{
  const GstVideoInfo *video = &sensor->video;
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  guint bits = get_bits (sensor);
  gsize size = gst_buffer_get_size (buffer), row = count_bytes (video->width, bits);

  *storage = (GstCubeStorage){ 0 };
  if (!meta)
    return find_stride (video, bits, size, &storage->stride) ||
        FAIL (error, FRAME, "a frame has %zu bytes, and %dx%d samples of %u bits take %zu; %s",
            size, video->width, video->height, bits, GST_ROUND_UP_4 (row) * video->height,
            suggest_cure (sensor, size));

  if (meta->width != (guint) video->width || meta->height != (guint) video->height)
    return FAIL (error, FRAME, "a frame's GstVideoMeta says %ux%u, and the caps say %dx%d",
        meta->width, meta->height, video->width, video->height);
  if (meta->stride[0] < 0 || (gsize) meta->stride[0] < row)
    return FAIL (error, FRAME,
        "a frame's GstVideoMeta puts rows %d bytes apart, and %d samples of %u bits take %zu",
        meta->stride[0], video->width, bits, row);
  /* Rows may be padded, but hardly to the length that they would have unpacked. */
  if (sensor->packing && (gsize) meta->stride[0] > GST_ROUND_UP_4 (row) &&
      meta->stride[0] >= 2 * video->width)
    return FAIL (error, FRAME,
        "a frame's GstVideoMeta puts rows %d bytes apart, and %d samples of %u bits take %zu; "
        "these "
        "samples are not packed, so set packing=none",
        meta->stride[0], video->width, bits, row);

  *storage = (GstCubeStorage){ meta->offset[0], meta->stride[0] };
  gsize span = storage->stride * (video->height - 1) + row;
  return (storage->offset <= size && span <= size - storage->offset) ||
      FAIL (error, FRAME, "a frame has %zu bytes, and its GstVideoMeta needs %zu from byte %zu on",
          size, span, storage->offset);
}

gboolean
gst_cube_sensor_is_piece (const GstCubeSensor *sensor, GstBuffer *buffer)
{
  const GstVideoFormat swapped =
      G_BYTE_ORDER == G_LITTLE_ENDIAN ? GST_VIDEO_FORMAT_GRAY16_BE : GST_VIDEO_FORMAT_GRAY16_LE;

  /* A buffer that fits and is no larger than the piece has no padding or margin. */
  return sensor->packing == GST_CUBE_PACKING_NONE &&
      GST_VIDEO_INFO_FORMAT (&sensor->video) != swapped && sensor->column_x == 1 &&
      sensor->tile_width == 1 && sensor->cells[0] == 0 && sensor->line_y <= 1 &&
      gst_buffer_get_size (buffer) == gst_cube_sensor_get_piece_size (sensor);
}
