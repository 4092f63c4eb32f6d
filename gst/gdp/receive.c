#include "gdp.h"

/* The streaming thread's. */
typedef struct {
  GstStructure *label; /* the latest */
  guint64 serial; /* of the last frame that was let through, or 0 */
  gboolean skipped;
  guint64 missing_lines; /* of that frame's image */
} Receiver;

static void
free_receiver (gpointer data)
{
  gst_clear_structure (&((Receiver *) data)->label);
  g_free (data);
}

/* 0 for an endless stream. */
static guint
get_height (GstPad *pad)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  gint height = 0;

  if (caps)
    gst_structure_get_int (gst_caps_get_structure (caps, 0), "height", &height);
  return height;
}

/* Whether @frame, which is writable, has had its label. */
static gboolean
restore (GstBuffer *frame, const GstStructure *label)
{
  guint64 serial;

  if (!label || !gst_structure_get_uint64 (label, "serial", &serial) ||
      serial != GST_BUFFER_OFFSET (frame))
    return FALSE;

  GstCubeMeta *meta = gst_buffer_add_cube_meta (frame, 0, 0, 0);
  const gchar *source = gst_structure_get_string (label, "source");
  meta->source = source && *source ? g_uri_unescape_string (source, NULL) : NULL;
  return gst_structure_get (label, "offset", G_TYPE_UINT64, &GST_BUFFER_OFFSET (frame),
      "offset-end", G_TYPE_UINT64, &GST_BUFFER_OFFSET_END (frame), "number", G_TYPE_UINT64,
      &meta->number, "first-line", G_TYPE_UINT64, &meta->first_line, "lines", G_TYPE_UINT,
      &meta->lines, "exposure", G_TYPE_DOUBLE, &meta->exposure, "capture-time", G_TYPE_UINT64,
      &meta->capture_time, NULL);
}

static GstPadProbeReturn
take_frame (Receiver *self, GstPad *pad, GstPadProbeInfo *info)
{
  GstBuffer *frame = GST_PAD_PROBE_INFO_DATA (info) =
      gst_buffer_make_writable (GST_PAD_PROBE_INFO_BUFFER (info));
  guint64 serial = GST_BUFFER_OFFSET (frame), height = get_height (pad);
  const GstCubeMeta *meta = restore (frame, self->label) ? gst_buffer_get_cube_meta (frame) : NULL;

  /* A late client starts with a whole image: part of one would have other statistics. */
  gboolean late = !self->serial && serial > 1;
  if (!meta || (late && height && meta->first_line)) {
    self->skipped = TRUE;
    return GST_PAD_PROBE_DROP;
  }
  if (serial != self->serial + 1)
    GST_BUFFER_FLAG_SET (frame, GST_BUFFER_FLAG_DISCONT);
  self->serial = serial;
  self->missing_lines = height - MIN (height, meta->first_line + meta->lines);
  return GST_PAD_PROBE_OK;
}

/* TCP sources give EOS however the connection ends. */
static void
check_end (Receiver *self, GstPad *pad)
{
  if (self->missing_lines)
    gst_cube_element_warn (GST_PAD_PARENT (pad),
        "the stream from gdpdepay ended %" G_GUINT64_FORMAT " lines before its last image did",
        self->missing_lines);
  else if (self->skipped && !self->serial)
    gst_cube_element_warn (GST_PAD_PARENT (pad),
        "the stream from gdpdepay was joined too late for any whole image; to lose nothing, send "
        "with tcpclientsink to tcpserversrc");
}

static GstPadProbeReturn
take_event (Receiver *self, GstPad *pad, GstEvent *event)
{
  /* gdppay keeps only 16 bits of an event's type, so the name is what identifies a label. */
  if (gst_event_has_name (event, GST_CUBE_GDP_LABEL)) {
    gst_clear_structure (&self->label);
    self->label = gst_structure_copy (gst_event_get_structure (event));
    return GST_PAD_PROBE_DROP;
  }
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    check_end (self, pad);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START && !gst_pad_has_current_caps (pad)) {
    gst_clear_structure (&self->label);
    *self = (Receiver){ 0 };
  }
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
receive (GstPad *pad, GstPadProbeInfo *info, gpointer receiver)
{
  if (!(GST_PAD_PROBE_INFO_TYPE (info) & GST_PAD_PROBE_TYPE_BUFFER))
    return take_event (receiver, pad, GST_PAD_PROBE_INFO_EVENT (info));
  return GST_BUFFER_OFFSET_END (GST_PAD_PROBE_INFO_BUFFER (info)) == GST_CUBE_GDP_MARK
      ? take_frame (receiver, pad, info)
      : GST_PAD_PROBE_OK;
}

void
gst_cube_gdp_receive_at (GstPad *sinkpad)
{
  gst_pad_add_probe (sinkpad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      receive, g_new0 (Receiver, 1), free_receiver);
}
