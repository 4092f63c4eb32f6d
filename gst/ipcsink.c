/**
 * SECTION:element-cudaipcsink
 *
 * Shares frames with any number of other processes, without a copy. Also named `cubeipcsink`.
 *
 * |[
 * gst-launch-1.0 cudaimagesrc is-live=true loop=true ! cudaipcsink address=belt
 * ]|
 */
#include "gdp/gdp.h"
#include "ipc.h"

typedef struct {
  gchar *address;
  gchar *group;
  gchar *device;
  GstCubeIpcBackend backend;
  gint wait_for_consumers;
  guint max_backlog;
} Settings;

/* The streaming thread's. */
typedef struct {
  GstCubeIpcTiming timing;
  gboolean has_device;
  gboolean announced; /* the server has the segment and the timing */
  gboolean failed;
} State;

struct _GstCubeIpcSink {
  GstBaseSink parent;
  State state;
  GstBus *bus; /* the pipeline's, while we watch it */
  gint pipeline_failed;
  gint playing; /* the change to PLAYING is complete */

  /* Under the object lock. The streaming thread uses the server freely. */
  Settings settings;
  GstCubeIpcServer *server;
  GstCubeIpcCounters counters; /* the last server's */
};

G_DEFINE_FINAL_TYPE (GstCubeIpcSink, gst_cube_ipc_sink, GST_TYPE_BASE_SINK)

enum {
  PROP_ADDRESS = 1,
  PROP_GROUP,
  PROP_BACKEND,
  PROP_WAIT_FOR_CONSUMERS,
  PROP_MAX_BACKLOG,
  PROP_DEVICE,
  PROP_COUNTERS,
};

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_CUBE_CAPS));

static GstFlowReturn
fail (GstCubeIpcSink *self, const GError *error)
{
  self->state.failed = TRUE;
  return gst_cube_element_fail (self, error);
}

static gboolean
set_caps (GstBaseSink *sink, GstCaps *caps)
{
  GstCubeIpcSink *self = GST_CUBE_IPC_SINK (sink);
  g_autoptr (GError) error = NULL;

  /* Refusing the caps would bury the cause under the source's "not-negotiated". */
  if (!self->state.failed && !gst_cube_ipc_server_set_caps (self->server, caps, &error))
    fail (self, error);
  return TRUE;
}

static gboolean
choose_device (GstCubeIpcSink *self, GstBuffer *first, GError **error)
{
  g_autofree gchar *name = NULL;

  g_object_get (self, "device", &name, NULL);

  GstCubeDevice *device = gst_cube_context_choose_device (GST_ELEMENT (self), name, first, error);
  return self->state.has_device =
             device && gst_cube_ipc_server_set_device (self->server, device, error);
}

static void
announce (GstCubeIpcSink *self)
{
  GstCubeIpcTiming *timing = &self->state.timing;
  g_autoptr (GstQuery) query = gst_query_new_latency ();

  if (gst_pad_peer_query (GST_BASE_SINK_PAD (self), query))
    gst_query_parse_latency (query, &timing->live, &timing->latency, NULL);
  /* Then a frame leaves only when the whole pipeline's latency has passed. */
  if (gst_base_sink_get_sync (GST_BASE_SINK (self)))
    timing->latency = MAX (timing->latency, gst_base_sink_get_latency (GST_BASE_SINK (self)));
  gst_cube_ipc_server_set_segment (self->server, &GST_BASE_SINK (self)->segment, timing);
  self->state.announced = TRUE;
}

/* Sends @buffer, or the end if that is NULL, and sits out any pause meanwhile. */
static GstFlowReturn
send_or_finish (GstCubeIpcSink *self, GstBuffer *buffer)
{
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = self->state.failed ? GST_FLOW_FLUSHING : GST_FLOW_OK;

  /* With no preroll, the base class may let a frame through just before that change. It would then
   * wait for our lock, which we hold until a consumer comes. */
  while (flow == GST_FLOW_OK && !g_atomic_int_get (&self->playing) &&
      !gst_base_sink_is_async_enabled (GST_BASE_SINK (self)))
    flow = gst_base_sink_wait_preroll (GST_BASE_SINK (self));

  while (flow == GST_FLOW_OK) {
    GstCubeIpcResult result = buffer
        ? gst_cube_ipc_server_send (self->server, buffer, GST_CLOCK_TIME_NONE, &error)
        : gst_cube_ipc_server_finish (self->server, GST_CLOCK_TIME_NONE, &error);
    if (result != GST_CUBE_IPC_FLUSHING)
      return error ? fail (self, error) : GST_FLOW_OK;
    flow = gst_base_sink_wait_preroll (GST_BASE_SINK (self));
  }
  return flow;
}

static GstFlowReturn
render (GstBaseSink *sink, GstBuffer *buffer)
{
  GstCubeIpcSink *self = (GstCubeIpcSink *) sink;
  State *state = &self->state;
  g_autoptr (GError) error = NULL;

  if (!state->failed && !state->has_device && !choose_device (self, buffer, &error))
    return fail (self, error);
  if (gst_cube_ipc_track_origin (self, &state->timing.origin) || !state->announced)
    announce (self);
  return send_or_finish (self, buffer);
}

static GstFlowReturn
wait_event (GstBaseSink *sink, GstEvent *event)
{
  GstCubeIpcSink *self = GST_CUBE_IPC_SINK (sink);
  GstFlowReturn flow =
      GST_BASE_SINK_CLASS (gst_cube_ipc_sink_parent_class)->wait_event (sink, event);

  if (flow != GST_FLOW_OK || GST_EVENT_TYPE (event) != GST_EVENT_EOS)
    return flow;
  /* A source sends EOS after an error too. */
  if (g_atomic_int_get (&self->pipeline_failed))
    gst_cube_ipc_server_abort (self->server);
  return send_or_finish (self, NULL);
}

static gboolean
event (GstBaseSink *sink, GstEvent *event)
{
  State *state = &GST_CUBE_IPC_SINK (sink)->state;

  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    state->timing.epoch++;
  else if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT)
    state->announced = FALSE;
  return GST_BASE_SINK_CLASS (gst_cube_ipc_sink_parent_class)->event (sink, event);
}

static gboolean
set_flushing (GstCubeIpcSink *self, gboolean flushing)
{
  GST_OBJECT_LOCK (self);
  if (self->server)
    gst_cube_ipc_server_set_flushing (self->server, flushing);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static gboolean
unlock (GstBaseSink *sink)
{
  return set_flushing (GST_CUBE_IPC_SINK (sink), TRUE);
}

static gboolean
unlock_stop (GstBaseSink *sink)
{
  return set_flushing (GST_CUBE_IPC_SINK (sink), FALSE);
}

static void
on_error (GstBus *bus, GstMessage *message, GstCubeIpcSink *self)
{
  g_atomic_int_set (&self->pipeline_failed, TRUE);
}

/* A pipeline that fails is stopped just as Ctrl-C would stop it, but its stream is not complete. */
static void
watch_for_errors (GstCubeIpcSink *self)
{
  GstObject *top = gst_object_ref (self), *parent;

  for (; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);
  self->pipeline_failed = FALSE;
  self->bus = gst_element_get_bus (GST_ELEMENT (top));
  gst_object_unref (top);
  if (self->bus) {
    g_signal_connect_object (self->bus, "sync-message::error", G_CALLBACK (on_error), self, 0);
    gst_bus_enable_sync_message_emission (self->bus);
  }
}

static gboolean
open_server (GstCubeIpcSink *self, GError **error)
{
  GST_OBJECT_LOCK (self);
  const Settings *settings = &self->settings;
  self->state = (State){ 0 };
  self->server =
      gst_cube_ipc_server_new (&(GstCubeIpcServerSettings){ settings->address, settings->group,
                                   settings->backend, settings->wait_for_consumers,
                                   (guint64) settings->max_backlog << 20, gst_cube_ipc_warn, self },
          error);
  GST_OBJECT_UNLOCK (self);
  if (self->server)
    watch_for_errors (self);
  return self->server != NULL;
}

static void
close_server (GstCubeIpcSink *self)
{
  GST_OBJECT_LOCK (self);
  GstCubeIpcServer *server = g_steal_pointer (&self->server);
  if (server)
    gst_cube_ipc_server_get_counters (server, &self->counters);
  self->counters.consumers = 0;
  GST_OBJECT_UNLOCK (self);

  if (self->bus) {
    gst_bus_disable_sync_message_emission (self->bus);
    g_signal_handlers_disconnect_by_data (self->bus, self);
    gst_clear_object (&self->bus);
  }
  if (server && g_atomic_int_get (&self->pipeline_failed))
    gst_cube_ipc_server_abort (server);
  g_clear_pointer (&server, gst_cube_ipc_server_free);
}

/* Not in start() and stop(): the base class would report a failure twice, and stop only at NULL. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstCubeIpcSink *self = GST_CUBE_IPC_SINK (element);
  g_autoptr (GError) error = NULL;

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !open_server (self, &error)) {
    gst_cube_element_fail (self, error);
    return GST_STATE_CHANGE_FAILURE;
  }

  if (GST_STATE_TRANSITION_NEXT (transition) < GST_STATE_PLAYING)
    g_atomic_int_set (&self->playing, FALSE);

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_cube_ipc_sink_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING &&
      !gst_base_sink_is_async_enabled (GST_BASE_SINK (self))) {
    GST_BASE_SINK_PREROLL_LOCK (self);
    g_atomic_int_set (&self->playing, TRUE);
    GST_BASE_SINK_PREROLL_SIGNAL (self);
    GST_BASE_SINK_PREROLL_UNLOCK (self);
  }
  if (GST_STATE_TRANSITION_NEXT (transition) <= GST_STATE_READY)
    close_server (self);
  return result;
}

static gchar **
get_string (Settings *settings, guint id)
{
  if (id == PROP_ADDRESS)
    return &settings->address;
  return id == PROP_GROUP ? &settings->group : &settings->device;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  Settings *settings = &GST_CUBE_IPC_SINK (object)->settings;

  GST_OBJECT_LOCK (object);
  switch (id) {
    case PROP_BACKEND:
      settings->backend = g_value_get_enum (value);
      break;
    case PROP_WAIT_FOR_CONSUMERS:
      settings->wait_for_consumers = g_value_get_int (value);
      break;
    case PROP_MAX_BACKLOG:
      settings->max_backlog = g_value_get_uint (value);
      break;
    default:
      g_free (*get_string (settings, id));
      *get_string (settings, id) = g_value_dup_string (value);
  }
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstCubeIpcSink *self = GST_CUBE_IPC_SINK (object);
  GstCubeIpcCounters *counters = &self->counters;

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_BACKEND:
      g_value_set_enum (value, (gint) self->settings.backend);
      break;
    case PROP_WAIT_FOR_CONSUMERS:
      g_value_set_int (value, self->settings.wait_for_consumers);
      break;
    case PROP_MAX_BACKLOG:
      g_value_set_uint (value, self->settings.max_backlog);
      break;
    case PROP_COUNTERS:
      if (self->server)
        gst_cube_ipc_server_get_counters (self->server, counters);
      g_value_take_boxed (value,
          gst_structure_new ("counters", "frames", G_TYPE_UINT64, counters->frames, "dropped",
              G_TYPE_UINT64, counters->dropped, "copies", G_TYPE_UINT64, counters->copies,
              "consumers", G_TYPE_UINT64, counters->consumers, NULL));
      break;
    default:
      g_value_set_string (value, *get_string (&self->settings, id));
  }
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  Settings *settings = &GST_CUBE_IPC_SINK (object)->settings;

  g_free (settings->address);
  g_free (settings->group);
  g_free (settings->device);
  G_OBJECT_CLASS (gst_cube_ipc_sink_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
{
  const GParamFlags flags = G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS;
  GParamSpec *specs[] = {
    [PROP_ADDRESS] = gst_cube_ipc_param_spec_address (),
    [PROP_GROUP] = g_param_spec_string (
        "group", "Group", "A group whose members may connect too; needs a path", NULL, flags),
    [PROP_BACKEND] = g_param_spec_enum ("backend", "Backend", "How memory is shared",
        GST_TYPE_CUBE_IPC_BACKEND, GST_CUBE_IPC_BACKEND_AUTO, flags),
    [PROP_WAIT_FOR_CONSUMERS] = g_param_spec_int ("wait-for-consumers", "Wait for consumers",
        "How many must be there for the first frame (-1: one, or none behind a live source)", -1,
        G_MAXINT, -1, flags),
    [PROP_MAX_BACKLOG] = g_param_spec_uint ("max-backlog", "Max backlog",
        "MiB of frames that a consumer may hold or have waiting", 1, G_MAXUINT,
        GST_CUBE_IPC_DEFAULT_MAX_BACKLOG >> 20, flags),
    [PROP_DEVICE] = gst_cube_param_spec_device (),
    [PROP_COUNTERS] = gst_cube_param_spec_counters (),
  };

  g_object_class_install_properties (klass, G_N_ELEMENTS (specs), specs);
}

static void
gst_cube_ipc_sink_class_init (GstCubeIpcSinkClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSinkClass *base_class = GST_BASE_SINK_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties (object_class);

  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_set_static_metadata (element_class, "Cube IPC sink", "Sink/Video",
      "Shares frames with other processes, without a copy", GST_CUBE_AUTHOR);
  element_class->change_state = change_state;

  base_class->set_caps = set_caps;
  base_class->render = render;
  base_class->event = event;
  base_class->wait_event = wait_event;
  base_class->unlock = unlock;
  base_class->unlock_stop = unlock_stop;
}

static void
gst_cube_ipc_sink_init (GstCubeIpcSink *self)
{
  self->settings = (Settings){
    .address = g_strdup (GST_CUBE_IPC_DEFAULT_ADDRESS),
    .device = g_strdup ("auto"),
    .wait_for_consumers = -1,
    .max_backlog = GST_CUBE_IPC_DEFAULT_MAX_BACKLOG >> 20,
  };
  gst_cube_gdp_receive_at (GST_BASE_SINK_PAD (self));
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  /* A pipeline that also holds a consumer would never finish its preroll. */
  gst_base_sink_set_async_enabled (GST_BASE_SINK (self), FALSE);
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
}
