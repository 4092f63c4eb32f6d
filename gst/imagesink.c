/**
 * SECTION:element-cudaimagesink
 *
 * Writes cubes as ENVI files.
 *
 * |[
 * gst-launch-1.0 cudaimagesrc pattern=scene ! cudaimagesink location=scene.hdr
 * ]|
 */
#include "element.h"
#include "gdp/gdp.h"

#include <gst/base/gstbasesink.h>

G_DECLARE_FINAL_TYPE (GstCubeImageSink, gst_cube_image_sink, GST, CUBE_IMAGE_SINK, GstBaseSink)

/* The streaming thread's. */
typedef struct {
  GstCubeInfo *info; /* new caps, until the writer has them */
  GstCubeWriter *writer;
  GstCubeGuard *guard;
  gboolean warned;
  gboolean failed;
} State;

struct _GstCubeImageSink {
  GstBaseSink parent;
  gchar *location; /* these two are under the object lock */
  guint64 frames;
  gboolean stacks; /* it is writing one file for all images */
  State state;
};

G_DEFINE_FINAL_TYPE (GstCubeImageSink, gst_cube_image_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE (
    cudaimagesink, "cudaimagesink", GST_RANK_NONE, gst_cube_image_sink_get_type ());

enum {
  PROP_LOCATION = 1,
  PROP_COUNTERS,
};

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_CUBE_CAPS));

/* Only the first failure is reported: the rest follow from it. */
static GstFlowReturn
fail (GstCubeImageSink *self, const GError *error)
{
  if (self->state.failed)
    return GST_FLOW_FLUSHING;
  self->state.failed = TRUE;
  g_clear_pointer (&self->state.writer, gst_cube_writer_free);
  return gst_cube_element_fail (self, error);
}

/* Our own sources guard their files; filesrc and its like only name theirs. */
static void
guard_upstream_file (GstCubeImageSink *self)
{
  g_autoptr (GstQuery) query = gst_query_new_uri ();
  g_autofree gchar *uri = NULL;

  if (gst_pad_peer_query (GST_BASE_SINK_PAD (self), query))
    gst_query_parse_uri (query, &uri);

  g_autofree gchar *path = uri ? g_filename_from_uri (uri, NULL, NULL) : NULL;
  self->state.guard = gst_cube_guard_new ();
  gst_cube_guard_add (self->state.guard, path);
}

static gboolean
open_writer (GstCubeImageSink *self, GError **error)
{
  g_autoptr (GstQuery) latency = gst_query_new_latency ();
  g_autofree gchar *location = NULL;
  gboolean live = FALSE;

  if (gst_pad_peer_query (GST_BASE_SINK_PAD (self), latency))
    gst_query_parse_latency (latency, &live, NULL, NULL);
  g_object_get (self, "location", &location, NULL);
  if (!(self->state.writer = gst_cube_writer_new (location, live, error)))
    return FALSE;
  guard_upstream_file (self);
  return TRUE;
}

static gboolean
set_caps (GstBaseSink *sink, GstCaps *caps)
{
  GstCubeImageSink *self = GST_CUBE_IMAGE_SINK (sink);
  g_autoptr (GError) error = NULL;

  g_clear_pointer (&self->state.info, gst_cube_info_free);
  /* Refusing the caps would bury the cause under the source's "not-negotiated". */
  if (!(self->state.info = gst_cube_info_new_from_caps (caps, &error)))
    fail (self, error);
  return TRUE;
}

static GstFlowReturn
render (GstBaseSink *sink, GstBuffer *buffer)
{
  GstCubeImageSink *self = GST_CUBE_IMAGE_SINK (sink);
  State *state = &self->state;
  g_autoptr (GError) error = NULL;

  if (state->failed || (!state->writer && !open_writer (self, &error)))
    return fail (self, error);
  if (state->info)
    gst_cube_writer_set_info (state->writer, state->info);
  g_clear_pointer (&state->info, gst_cube_info_free);
  if (!gst_cube_writer_submit (state->writer, buffer, &error))
    return fail (self, error);

  if (!state->warned && gst_cube_writer_get_missing_lines (state->writer)) {
    state->warned = TRUE;
    gst_cube_element_warn (self, "lines were lost upstream; the file holds only those that came");
  }
  GST_OBJECT_LOCK (self);
  self->frames++;
  self->stacks = !gst_cube_writer_is_per_image (state->writer);
  GST_OBJECT_UNLOCK (self);
  return GST_FLOW_OK;
}

static gboolean
query (GstBaseSink *sink, GstQuery *query)
{
  if (!gst_cube_query_get_change (query))
    return GST_BASE_SINK_CLASS (gst_cube_image_sink_parent_class)->query (sink, query);

  GST_OBJECT_LOCK (sink);
  gboolean stacks = GST_CUBE_IMAGE_SINK (sink)->stacks;
  GST_OBJECT_UNLOCK (sink);
  return stacks &&
      gst_cube_query_object (query, sink,
          "it cannot be stacked on the file so far; put %d in the location for a file per image");
}

static gboolean
finish (GstCubeImageSink *self)
{
  g_autoptr (GError) error = NULL;

  if (self->state.writer && !gst_cube_writer_finish (self->state.writer, &error))
    fail (self, error);
  return !self->state.failed;
}

static gboolean
event (GstBaseSink *sink, GstEvent *event)
{
  GstCubeImageSink *self = GST_CUBE_IMAGE_SINK (sink);

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP && self->state.writer)
    gst_cube_writer_flush (self->state.writer);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && !finish (self)) {
    gst_event_unref (event);
    return FALSE;
  }
  return GST_BASE_SINK_CLASS (gst_cube_image_sink_parent_class)->event (sink, event);
}

/* Not in stop(), which comes only at NULL: a pipeline back in READY has finished its files. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCubeImageSink *self = GST_CUBE_IMAGE_SINK (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    GST_OBJECT_LOCK (self);
    self->frames = 0;
    self->stacks = FALSE;
    GST_OBJECT_UNLOCK (self);
  }

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_cube_image_sink_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    finish (self);
    g_clear_pointer (&self->state.writer, gst_cube_writer_free);
    g_clear_pointer (&self->state.guard, gst_cube_guard_free);
    g_clear_pointer (&self->state.info, gst_cube_info_free);
    self->state = (State){ 0 };
  }
  return result;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  GstCubeImageSink *self = GST_CUBE_IMAGE_SINK (object);

  g_return_if_fail (id == PROP_LOCATION);
  GST_OBJECT_LOCK (self);
  g_free (self->location);
  self->location = g_value_dup_string (value);
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstCubeImageSink *self = GST_CUBE_IMAGE_SINK (object);

  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION)
    g_value_set_string (value, self->location);
  else
    g_value_take_boxed (
        value, gst_structure_new ("counters", "frames", G_TYPE_UINT64, self->frames, NULL));
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  g_free (GST_CUBE_IMAGE_SINK (object)->location);
  G_OBJECT_CLASS (gst_cube_image_sink_parent_class)->finalize (object);
}

static void
gst_cube_image_sink_class_init (GstCubeImageSinkClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSinkClass *base_class = GST_BASE_SINK_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property (object_class, PROP_LOCATION,
      g_param_spec_string ("location", "Location",
          "The ENVI file; with %d (a number) or %s (the source's name), one for each image", NULL,
          G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS));
  g_object_class_install_property (object_class, PROP_COUNTERS, gst_cube_param_spec_counters ());

  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_set_static_metadata (element_class, "Cube sink", "Sink/File",
      "Writes hyperspectral images as ENVI files", GST_CUBE_AUTHOR);
  element_class->change_state = change_state;

  base_class->set_caps = set_caps;
  base_class->render = render;
  base_class->query = query;
  base_class->event = event;
}

static void
gst_cube_image_sink_init (GstCubeImageSink *self)
{
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
  gst_cube_gdp_receive_at (GST_BASE_SINK_PAD (self));
}
