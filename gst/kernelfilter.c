/**
 * SECTION:element-cudakernelfilter
 *
 * Runs a chain of spectral operations as one kernel, compiled for the stream's shape.
 *
 * |[
 * gst-launch-1.0 cudaimagesrc location=scan.hdr ! cudakernelfilter \
 *     ops="calibrate(dark=dark.hdr, white=white.hdr) | sam(library.csv) | classify(lowest)" \
 *     ! cudaimagesink location=labels.hdr
 * ]|
 *
 * `ops` can be set while playing. The new chain is prepared on another thread and takes over
 * between two frames, at which the element posts a `cube-ops-applied` message.
 */
#include "kernelfilter.h"
#include "gdp/gdp.h"

enum {
  PROP_OPS = 1,
  PROP_DEVICE,
  PROP_MAX_MEMORY,
  PROP_COUNTERS
};

G_DEFINE_FINAL_TYPE (GstCubeKernelFilter, gst_cube_kernel_filter, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (
    cudakernelfilter, "cudakernelfilter", GST_RANK_NONE, GST_TYPE_CUBE_KERNEL_FILTER)
#define parent_class GST_BASE_TRANSFORM_CLASS (gst_cube_kernel_filter_parent_class)

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_CUBE_CAPS));
static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_CUBE_CAPS));

static GstFlowReturn
fail (GstCubeKernelFilter *self, const GError *error)
{
  self->failed = TRUE;
  /* An application stops reading the bus at an error. */
  gst_cube_filter_finish_reports (self);
  return gst_cube_element_fail (self, error);
}

static GstFlowReturn
submit_input_buffer (GstBaseTransform *base, gboolean discont, GstBuffer *input)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (base);
  g_autoptr (GError) error = NULL;

  if (self->failed || !self->running) {
    gst_buffer_unref (input);
    return self->failed ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }

  /* The base class renegotiates if it has been asked to, and drops late frames. */
  GstFlowReturn flow = parent_class->submit_input_buffer (base, discont, input);
  g_autoptr (GstBuffer) buffer = g_steal_pointer (&base->queued_buf);
  self->owes_output = buffer != NULL;
  return buffer && !gst_cube_filter_process (self, &buffer, &error) ? fail (self, error) : flow;
}

static GstFlowReturn
generate_output (GstBaseTransform *base, GstBuffer **output)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (base);

  *output =
      self->running && self->running->chain ? gst_cube_chain_pull (self->running->chain) : NULL;
  /* While lines are held, a sink must still preroll, or it blocks the other branches of a tee. The
   * gap takes no time, so that the results which follow are not behind it. */
  if (!*output && self->owes_output)
    gst_pad_push_event (base->srcpad, gst_event_new_gap (base->segment.start, 0));
  self->owes_output = FALSE;
  return GST_FLOW_OK;
}

static gboolean
sink_event (GstBaseTransform *base, GstEvent *event)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (base);
  g_autoptr (GError) error = NULL;
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    self->strip = (GstCubeStrip){ 0 };
    gst_cube_filter_finish_reports (self);
    if (self->running && self->running->chain)
      gst_cube_chain_flush (self->running->chain);
  } else if (GST_EVENT_IS_SERIALIZED (event)) {
    if (!self->failed && GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
      gst_event_parse_caps (event, &caps);
      if (!self->running || !gst_caps_is_strictly_equal (caps, self->input_caps))
        gst_cube_filter_set_input (self, caps, &error);
      gst_caps_replace (&self->input_caps, caps);
    } else if (!self->failed && GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
      gst_cube_filter_drain (self, &error);
    }
    if (error)
      fail (self, error);
    /* Refusing the event would have upstream add "not negotiated" to the real cause. */
    if (self->failed) {
      gst_event_unref (event);
      return TRUE;
    }
  }
  return parent_class->sink_event (base, event);
}

/* What comes out is known only from a plan, and making one reads files: queries get the template.
 */
static GstCaps *
transform_caps (GstBaseTransform *base, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  g_autoptr (GstCaps) any = gst_caps_is_empty (caps)
      ? gst_caps_ref (caps)
      : gst_static_pad_template_get_caps (&src_template);

  return filter ? gst_caps_intersect_full (filter, any, GST_CAPS_INTERSECT_FIRST)
                : gst_caps_ref (any);
}

static GstCaps *
fixate_caps (GstBaseTransform *base, GstPadDirection direction, GstCaps *caps, GstCaps *candidates)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (base);
  GstCaps *chosen =
      self->running ? gst_cube_filter_choose_caps (self, self->running->plan, NULL) : NULL;

  gst_caps_unref (candidates);
  return chosen ? chosen : gst_caps_new_empty ();
}

static gboolean
propose_allocation (GstBaseTransform *base, GstQuery *decided, GstQuery *query)
{
  gst_query_add_allocation_meta (query, GST_CUBE_META_API_TYPE, NULL);
  return TRUE;
}

static gboolean
query (GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (base);

  if (gst_cube_query_get_change (query))
    return gst_cube_filter_consider_change (self, query);

  GST_OBJECT_LOCK (self);
  GstCubeDevice *device = self->stream ? gst_cube_stream_get_device (self->stream) : NULL;
  GST_OBJECT_UNLOCK (self);
  return gst_cube_context_answer_query (query, device) ||
      parent_class->query (base, direction, query);
}

static gboolean
start (GstBaseTransform *base)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (base);

  self->failed = self->warned_of_saturation = FALSE;
  GST_OBJECT_LOCK (self);
  self->counters = (GstCubeCounters){ 0 };
  GST_OBJECT_UNLOCK (self);
  gst_cube_filter_start_ops (self);
  return TRUE;
}

static gboolean
stop (GstBaseTransform *base)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (base);

  gst_cube_filter_stop_ops (self);
  gst_clear_caps (&self->input_caps);
  GST_OBJECT_LOCK (self);
  g_autoptr (GstCubeStream) stream = g_steal_pointer (&self->stream);
  GST_OBJECT_UNLOCK (self);
  if (stream) {
    gst_cube_allocator_trim (gst_cube_allocator_get (gst_cube_stream_get_device (stream)));
    gst_cube_allocator_trim (gst_cube_allocator_get_pinned (gst_cube_stream_get_device (stream)));
  }
  return TRUE;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (object);
  gchar **text = id == PROP_OPS ? &self->ops : &self->device;

  if (id == PROP_MAX_MEMORY) {
    g_atomic_int_set (&self->max_memory, g_value_get_uint (value));
    return;
  }
  GST_OBJECT_LOCK (self);
  g_free (*text);
  *text = g_value_dup_string (value);
  if (id == PROP_OPS)
    gst_cube_filter_request_preparation (self);
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstCubeKernelFilter *self = GST_CUBE_KERNEL_FILTER (object);
  const GstCubeCounters *counters = &self->counters;

  GST_OBJECT_LOCK (self);
  if (id == PROP_COUNTERS)
    g_value_take_boxed (value,
        gst_structure_new ("counters", "frames", G_TYPE_UINT64, counters->frames, "copies",
            G_TYPE_UINT64, counters->copies, "launches", G_TYPE_UINT64, counters->launches,
            "compiles", G_TYPE_UINT64, counters->compiles, "saturated", G_TYPE_UINT64,
            counters->saturated, "kernel-time", G_TYPE_UINT64, counters->kernel_time, NULL));
  else if (id == PROP_MAX_MEMORY)
    g_value_set_uint (value, g_atomic_int_get (&self->max_memory));
  else
    g_value_set_string (value, id == PROP_OPS ? self->ops : self->device);
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  g_free (GST_CUBE_KERNEL_FILTER (object)->ops);
  g_free (GST_CUBE_KERNEL_FILTER (object)->device);
  g_clear_pointer (&GST_CUBE_KERNEL_FILTER (object)->take, gst_cube_take_unref);
  G_OBJECT_CLASS (parent_class)->finalize (object);
}

static void
gst_cube_kernel_filter_class_init (GstCubeKernelFilterClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_property (object_class, PROP_OPS,
      g_param_spec_string ("ops", "Operations",
          "Stages joined by |, or @ and a file that holds them", NULL,
          G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS));
  g_object_class_install_property (object_class, PROP_DEVICE, gst_cube_param_spec_device ());
  g_object_class_install_property (object_class, PROP_MAX_MEMORY,
      g_param_spec_uint ("max-memory", "Most memory",
          "MiB that an op may use to hold a whole image", 0, G_MAXINT,
          GST_CUBE_DEFAULT_MAX_MEMORY >> 20,
          G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS));
  g_object_class_install_property (object_class, PROP_COUNTERS, gst_cube_param_spec_counters ());

  /**
   * GstCubeKernelFilter::take-reference:
   * @reference: "dark", "white" or "white-dark"
   * @frames: how many images to average, or lines of an endless stream
   * @location: (nullable): an ENVI file to save the mean in
   *
   * The mean of the next frames replaces that argument of `calibrate`. When it has done so, or has
   * failed, the element posts `cube-reference-taken`.
   *
   * Returns: %FALSE, with a warning, if the arguments are bad or another is being taken
   */
  g_signal_new_class_handler ("take-reference", G_TYPE_FROM_CLASS (klass),
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (gst_cube_filter_take_reference), NULL, NULL,
      NULL, G_TYPE_BOOLEAN, 3, G_TYPE_STRING, G_TYPE_UINT, G_TYPE_STRING);

  gst_element_class_set_static_metadata (element_class, "Cube kernel filter",
      "Filter/Effect/Video/Hardware", "Runs a chain of spectral operations as one kernel",
      GST_CUBE_AUTHOR);
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);

  base_class->start = start;
  base_class->stop = stop;
  base_class->query = query;
  base_class->sink_event = sink_event;
  base_class->transform_caps = transform_caps;
  base_class->fixate_caps = fixate_caps;
  base_class->propose_allocation = propose_allocation;
  base_class->submit_input_buffer = submit_input_buffer;
  base_class->generate_output = generate_output;
}

static void
gst_cube_kernel_filter_init (GstCubeKernelFilter *self)
{
  self->device = g_strdup ("auto");
  self->max_memory = GST_CUBE_DEFAULT_MAX_MEMORY >> 20;
  gst_cube_gdp_receive_at (GST_BASE_TRANSFORM_SINK_PAD (self));
  gst_cube_gdp_send_from (GST_BASE_TRANSFORM_SRC_PAD (self));
}
