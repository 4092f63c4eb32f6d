#include "converter.h"

#include "gdp/gdp.h"
#include "nvcodec/video.h"

static GstElementClass *parent_class;

#define GET_CLASS(self) ((GstCubeConverterClass *) G_OBJECT_GET_CLASS (self))

static gboolean
follows_caps (GstEvent *event)
{
  return GST_EVENT_IS_STICKY (event) && GST_EVENT_TYPE (event) > GST_EVENT_CAPS &&
      GST_EVENT_TYPE (event) != GST_EVENT_EOS;
}

static gboolean
forward_waiting (GstPad *pad, GstEvent **event, gpointer srcpad)
{
  if (follows_caps (*event))
    gst_pad_push_event (srcpad, gst_event_ref (*event));
  return TRUE;
}

gboolean
gst_cube_converter_set_output (GstCubeConverter *self, GstCaps *caps, GError **error)
{
  gboolean first = !gst_pad_has_current_caps (self->srcpad);

  if (!gst_pad_peer_query_accept_caps (self->srcpad, caps)) {
    g_autofree gchar *text = gst_caps_to_string (caps);
    g_set_error (error, GST_CUBE_ERROR, GST_CUBE_ERROR_FRAME,
        "the next element refuses %.400s; put %s before it", text,
        gst_cube_caps_are_cuda (caps) ? "cudaconvertscale" : "videoconvert or videoscale");
    return FALSE;
  }
  gst_pad_set_caps (self->srcpad, caps);
  if (first)
    gst_pad_sticky_events_foreach (self->sinkpad, forward_waiting, self->srcpad);
  return TRUE;
}

static GstFlowReturn
fail (GstCubeConverter *self, const GError *error)
{
  self->failed = TRUE;
  return gst_cube_element_fail (self, error);
}

static GstFlowReturn
chain (GstPad *pad, GstObject *parent, GstBuffer *input)
{
  GstCubeConverter *self = (GstCubeConverter *) parent;
  g_autoptr (GError) error = NULL;

  if (self->failed || !gst_pad_has_current_caps (pad)) {
    gst_buffer_unref (input);
    return self->failed ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }

  GstFlowReturn flow = GET_CLASS (self)->convert (self, input, &error);
  return error ? fail (self, error) : flow;
}

static void
take_caps (GstCubeConverter *self, GstEvent *event, GError **error)
{
  g_autoptr (GstCaps) current = gst_pad_get_current_caps (self->sinkpad);
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  if (current && gst_caps_is_strictly_equal (caps, current))
    return;
  GET_CLASS (self)->drain (self, error);
  if (!*error)
    GET_CLASS (self)->set_caps (self, caps, error);
}

static gboolean
sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCubeConverter *self = (GstCubeConverter *) parent;
  GstEventType type = GST_EVENT_TYPE (event);
  g_autoptr (GError) error = NULL;

  if (type == GST_EVENT_FLUSH_STOP)
    GET_CLASS (self)->flush (self);
  else if (!self->failed && type == GST_EVENT_CAPS)
    take_caps (self, event, &error);
  else if (!self->failed && type == GST_EVENT_EOS)
    GET_CLASS (self)->drain (self, &error);
  if (error)
    fail (self, error);

  /* Refusing an event would have upstream add "not negotiated" to the real cause. */
  if (type == GST_EVENT_CAPS || (GST_EVENT_IS_STICKY (event) && self->failed) ||
      (follows_caps (event) && !gst_pad_has_current_caps (self->srcpad))) {
    gst_event_unref (event);
    return TRUE;
  }
  return gst_pad_event_default (pad, parent, event);
}

static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCubeConverter *self = (GstCubeConverter *) element;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    self->failed = FALSE;
    GET_CLASS (self)->start (self);
  }

  GstStateChangeReturn result = parent_class->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    GET_CLASS (self)->stop (self);
  return result;
}

static void
class_init (gpointer klass, gpointer data)
{
  parent_class = g_type_class_peek_parent (klass);
  GST_ELEMENT_CLASS (klass)->change_state = change_state;
}

static GstPad *
add_pad (GstCubeConverter *self, GstElementClass *klass, const gchar *name)
{
  GstPad *pad = gst_pad_new_from_template (gst_element_class_get_pad_template (klass, name), name);

  gst_element_add_pad (GST_ELEMENT (self), pad);
  return pad;
}

/* G_DEFINE_TYPE would not pass the subclass, which has the templates. */
static void
instance_init (GTypeInstance *instance, gpointer klass)
{
  GstCubeConverter *self = (GstCubeConverter *) instance;

  self->sinkpad = add_pad (self, klass, "sink");
  self->srcpad = add_pad (self, klass, "src");
  gst_pad_set_chain_function (self->sinkpad, chain);
  gst_pad_set_event_function (self->sinkpad, sink_event);
  GST_PAD_SET_ACCEPT_TEMPLATE (self->sinkpad);
  gst_cube_gdp_receive_at (self->sinkpad);
  gst_cube_gdp_send_from (self->srcpad);
}

GType
gst_cube_converter_get_type (void)
{
  static gsize type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type,
        g_type_register_static_simple (GST_TYPE_ELEMENT, "GstCubeConverter",
            sizeof (GstCubeConverterClass), class_init, sizeof (GstCubeConverter), instance_init,
            G_TYPE_FLAG_ABSTRACT));
  return type;
}
