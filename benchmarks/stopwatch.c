/* A sink that lets frames through in batches, so that start-up is left out, and so that processes
 * can start together and be timed in turn.
 *
 * The first batch is one frame. Once a batch's last frame is done on the device, it prints how many
 * nanoseconds the batch took, and holds the pipeline until it has read the size of the next. */
#include "elements.h"

#include <gst/cube/cube.h>

#include <stdio.h>

struct _Stopwatch {
  GstBaseSink parent;
  guint64 left;
  GstClockTime start;
};

G_DEFINE_FINAL_TYPE (Stopwatch, stopwatch, GST_TYPE_BASE_SINK)

static GstFlowReturn
render (GstBaseSink *sink, GstBuffer *buffer)
{
  Stopwatch *self = (Stopwatch *) sink;
  g_autoptr (GError) error = NULL;
  gchar line[32];

  if (--self->left)
    return GST_FLOW_OK;
  if (!gst_cube_memory_synchronize (gst_buffer_peek_memory (buffer, 0), &error)) {
    GST_ELEMENT_ERROR (self, LIBRARY, FAILED, ("%s", error->message), (NULL));
    return GST_FLOW_ERROR;
  }
  g_print ("%" G_GUINT64_FORMAT "\n", gst_util_get_timestamp () - self->start);
  self->left = fgets (line, sizeof line, stdin) ? g_ascii_strtoull (line, NULL, 10) : 0;
  self->start = gst_util_get_timestamp ();
  return self->left ? GST_FLOW_OK : GST_FLOW_EOS;
}

static void
stopwatch_class_init (StopwatchClass *klass)
{
  static GstStaticPadTemplate pad =
      GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);

  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &pad);
  gst_element_class_set_static_metadata (
      GST_ELEMENT_CLASS (klass), "Stopwatch", "Sink", "Times batches of frames", "GstCube");
  GST_BASE_SINK_CLASS (klass)->render = render;
}

static void
stopwatch_init (Stopwatch *self)
{
  self->left = 1;
  self->start = gst_util_get_timestamp ();
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_async_enabled (GST_BASE_SINK (self), FALSE);
}
