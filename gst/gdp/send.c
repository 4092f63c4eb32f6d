#include "gdp.h"

static GstEvent *
new_label (GstBuffer *frame, const GstCubeMeta *meta, guint64 serial)
{
  /* A path need not be UTF-8, and gdpdepay fails on a string that is not. */
  g_autofree gchar *source = g_uri_escape_string (meta->source ? meta->source : "", "/", FALSE);

  return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new (GST_CUBE_GDP_LABEL, "serial", G_TYPE_UINT64, serial, "offset",
          G_TYPE_UINT64, GST_BUFFER_OFFSET (frame), "offset-end", G_TYPE_UINT64,
          GST_BUFFER_OFFSET_END (frame), "number", G_TYPE_UINT64, meta->number, "first-line",
          G_TYPE_UINT64, meta->first_line, "lines", G_TYPE_UINT, meta->lines, "exposure",
          G_TYPE_DOUBLE, meta->exposure, "capture-time", G_TYPE_UINT64, meta->capture_time,
          "source", G_TYPE_STRING, source, NULL));
}

/* gdppay would send the low 32 bits of its size, and then all of its bytes. */
static GstPadProbeReturn
refuse (GstPad *pad, GstPadProbeInfo *info)
{
  GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER (info);
  g_autoptr (GError) error = g_error_new (GST_CUBE_ERROR, GST_CUBE_ERROR_FRAME,
      "gdppay cannot send a frame of %zu bytes, since its limit is 4 GiB; send strips, with lines= "
      "on the source",
      gst_buffer_get_size (frame));

  gst_buffer_unref (frame);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = gst_cube_element_fail (GST_PAD_PARENT (pad), error);
  return GST_PAD_PROBE_HANDLED;
}

static GstPadProbeReturn
label_frame (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER (info);
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);

  if (gst_buffer_get_size (frame) > G_MAXUINT32)
    return refuse (pad, info);
  if (!meta)
    return GST_PAD_PROBE_OK;

  guint64 serial = ++*(guint64 *) count;
  /* If this fails then so will the frame, with the reason. */
  gst_pad_send_event (pad, new_label (frame, meta, serial));
  GST_PAD_PROBE_INFO_DATA (info) = frame = gst_buffer_make_writable (frame);
  GST_BUFFER_OFFSET (frame) = serial;
  GST_BUFFER_OFFSET_END (frame) = GST_CUBE_GDP_MARK;
  return GST_PAD_PROBE_OK;
}

static gboolean
is_payloader (GstPad *pad)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (pad);
  GstElementFactory *factory = element ? gst_element_get_factory (element) : NULL;

  return factory && g_str_equal (GST_OBJECT_NAME (factory), "gdppay");
}

static gboolean
find_payloaders (GstPad *srcpad, gpointer seen)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (srcpad);

  if (!peer || !g_hash_table_add (seen, peer))
    return FALSE;
  if (!is_payloader (peer))
    gst_pad_forward (peer, find_payloaders, seen);
  else if (g_object_replace_data (G_OBJECT (peer), GST_CUBE_GDP_LABEL, NULL, peer, NULL, NULL))
    gst_pad_add_probe (peer, GST_PAD_PROBE_TYPE_BUFFER, label_frame, g_new0 (guint64, 1), g_free);
  return FALSE;
}

/* Linking anything downstream sends a reconfigure event. */
static GstPadProbeReturn
watch_links (GstPad *srcpad, GstPadProbeInfo *info, gpointer unused)
{
  GstEventType type = GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info));

  if (type == GST_EVENT_CAPS || type == GST_EVENT_RECONFIGURE) {
    g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
    find_payloaders (srcpad, seen);
  }
  return GST_PAD_PROBE_OK;
}

void
gst_cube_gdp_send_from (GstPad *srcpad)
{
  gst_pad_add_probe (srcpad, GST_PAD_PROBE_TYPE_EVENT_BOTH, watch_links, NULL, NULL);
}
