/**
 * SECTION:element-cudaipcsrc
 *
 * Receives the frames that a `cudaipcsink` shares. Also named `cubeipcsrc`.
 *
 * |[
 * gst-launch-1.0 cudaipcsrc address=belt ! cudaimagesink location=recording.hdr
 * ]|
 *
 * It needs no preroll, but is live, to the latency query, only if its producer is. Timestamps
 * arrive unchanged; the segment's base moves them onto this pipeline's running time.
 */
#include "gdp/gdp.h"
#include "ipc.h"

/* For a live frame to get here, on top of the producer's own latency. */
#define TRANSIT_TIME (10 * GST_MSECOND)

typedef struct {
  gchar *address;
  gchar *device;
  gboolean leaky;
  gboolean reconnect;
  guint connection_timeout;
} Settings;

/* The streaming thread's. */
typedef struct {
  gboolean connected;
  GstCaps *caps;
  GstSegment segment; /* the producer's */
  GstClockTimeDiff origin;
  GstClockTimeDiff shift; /* from its running time to ours */
  gboolean anchored;
} State;

struct _GstCubeIpcSrc {
  GstCubeSource parent;
  State state;

  /* Under the object lock. The streaming thread uses the client and the timing freely. */
  Settings settings;
  GstCubeIpcClient *client;
  GstCubeIpcTiming timing;
  GstCubeIpcCounters counters; /* the last client's */
};

G_DEFINE_FINAL_TYPE (GstCubeIpcSrc, gst_cube_ipc_src, GST_TYPE_CUBE_SOURCE)

enum {
  PROP_ADDRESS = 1,
  PROP_LEAKY,
  PROP_CONNECTION_TIMEOUT,
  PROP_RECONNECT,
  PROP_DEVICE,
  PROP_COUNTERS,
};

static GstCubeIpcResult
find_producer (GstCubeIpcSrc *self, GError **error)
{
  g_autofree gchar *address = NULL;
  guint seconds;

  g_object_get (self, "address", &address, "connection-timeout", &seconds, NULL);

  GstCubeIpcResult result = gst_cube_ipc_client_connect (self->client, GST_SECOND, error);
  if (result == GST_CUBE_IPC_TIMEOUT && seconds != 1) {
    gst_cube_ipc_note_waiting (self, address);
    result = gst_cube_ipc_client_connect (
        self->client, seconds ? (seconds - 1) * GST_SECOND : GST_CLOCK_TIME_NONE, error);
  }
  if (result == GST_CUBE_IPC_TIMEOUT)
    gst_cube_ipc_set_timeout_error (error, address, seconds);
  self->state.connected = result == GST_CUBE_IPC_OK;
  self->state.anchored = FALSE;
  return result;
}

static GstCubeIpcResult
take_frame (GstCubeIpcSrc *self, GstSample **frame, GError **error)
{
  for (;;) {
    GstCubeIpcResult result = self->state.connected ? GST_CUBE_IPC_OK : find_producer (self, error);
    gboolean reconnect = FALSE;

    if (result == GST_CUBE_IPC_OK)
      result = gst_cube_ipc_client_next (self->client, GST_CLOCK_TIME_NONE, frame, error);
    if (result == GST_CUBE_IPC_LOST)
      g_object_get (self, "reconnect", &reconnect, NULL);
    if (!reconnect)
      return result;
    gst_cube_element_warn (self, "The producer is gone; waiting for the next one");
    g_clear_error (error);
    self->state.connected = FALSE;
  }
}

static gboolean
follow_caps (GstCubeIpcSrc *self, GstCaps *caps, GError **error)
{
  if (caps == self->state.caps)
    return TRUE;

  g_autoptr (GstCubeInfo) info = gst_cube_info_new_from_caps (caps, error);
  g_autoptr (GstCaps) form =
      info ? gst_cube_pad_choose_caps (GST_BASE_SRC_PAD (self), info, error) : NULL;
  if (!form)
    return FALSE;

  /* Fields that mean nothing to us arrive too. */
  g_autoptr (GstCaps) chosen = gst_caps_copy (caps);
  gst_caps_set_features (chosen, 0, gst_caps_features_copy (gst_caps_get_features (form, 0)));
  /* It fails only if the pad is flushing, which pushing the buffer reports as well. */
  gst_caps_replace (
      &self->state.caps, gst_base_src_set_caps (GST_BASE_SRC (self), chosen) ? caps : NULL);
  return TRUE;
}

/* A live frame keeps its moment of capture. Any other stream plays from now, and again after a gap,
 * which is where a leaky consumer has skipped ahead. */
static GstClockTimeDiff
choose_shift (GstCubeIpcSrc *self, GstSample *frame, const GstCubeIpcTiming *timing)
{
  State *state = &self->state;
  GstBuffer *buffer = gst_sample_get_buffer (frame);

  gst_cube_ipc_track_origin (self, &state->origin);
  if (timing->live && timing->origin && state->origin)
    return timing->origin - state->origin;
  if (state->anchored && timing->epoch == self->timing.epoch &&
      !(self->settings.leaky && GST_BUFFER_IS_DISCONT (buffer)))
    return state->shift;

  GstClockTime time = gst_segment_to_running_time (
      gst_sample_get_segment (frame), GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));
  GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));
  return time <= G_MAXINT64 && GST_CLOCK_TIME_IS_VALID (now) ? GST_CLOCK_DIFF (time, now) : 0;
}

static void
follow_time (GstCubeIpcSrc *self, GstSample *frame)
{
  const GstCubeIpcTiming *timing = gst_cube_ipc_client_get_timing (self->client);
  GstSegment segment = *gst_sample_get_segment (frame);
  GstClockTimeDiff shift = choose_shift (self, frame, timing);
  State *state = &self->state;

  GST_OBJECT_LOCK (self);
  gboolean latency_changed =
      timing->live != self->timing.live || timing->latency != self->timing.latency;
  self->timing = *timing;
  GST_OBJECT_UNLOCK (self);
  if (latency_changed)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));

  if (state->anchored && shift == state->shift && gst_segment_is_equal (&segment, &state->segment))
    return;
  state->anchored = TRUE;
  state->shift = shift;
  state->segment = segment;
  gst_segment_offset_running_time (&segment, GST_FORMAT_TIME, shift);
  gst_base_src_new_segment (GST_BASE_SRC (self), &segment);
}

static GstFlowReturn
create (GstPushSrc *src, GstBuffer **buffer)
{
  GstCubeIpcSrc *self = (GstCubeIpcSrc *) src;
  g_autoptr (GstSample) frame = NULL;
  g_autoptr (GError) error = NULL;
  GstCubeIpcResult result = take_frame (self, &frame, &error);

  if (frame)
    follow_caps (self, gst_sample_get_caps (frame), &error);
  if (error)
    return gst_cube_element_fail (self, error);
  if (!frame)
    return result == GST_CUBE_IPC_END ? GST_FLOW_EOS : GST_FLOW_FLUSHING;
  follow_time (self, frame);
  *buffer = gst_buffer_ref (gst_sample_get_buffer (frame));
  return GST_FLOW_OK;
}

/* Caps are known only with each frame, so this just has them chosen again for the next. */
static gboolean
negotiate (GstBaseSrc *src)
{
  gst_clear_caps (&GST_CUBE_IPC_SRC (src)->state.caps);
  return TRUE;
}

static gboolean
query (GstBaseSrc *src, GstQuery *query)
{
  const GstCubeIpcTiming *timing = &GST_CUBE_IPC_SRC (src)->timing;

  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return GST_BASE_SRC_CLASS (gst_cube_ipc_src_parent_class)->query (src, query);

  GST_OBJECT_LOCK (src);
  gst_query_set_latency (
      query, timing->live, timing->live ? timing->latency + TRANSIT_TIME : 0, GST_CLOCK_TIME_NONE);
  GST_OBJECT_UNLOCK (src);
  return TRUE;
}

static void
set_flushing (GstCubeSource *source, gboolean flushing)
{
  GstCubeIpcSrc *self = GST_CUBE_IPC_SRC (source);

  if (self->client)
    gst_cube_ipc_client_set_flushing (self->client, flushing);
}

static gboolean
open_client (GstCubeSource *source, GError **error)
{
  GstCubeIpcSrc *self = GST_CUBE_IPC_SRC (source);
  g_autofree gchar *address = NULL;
  g_autofree gchar *name = NULL;
  gboolean leaky;

  g_object_get (self, "address", &address, "device", &name, "leaky", &leaky, NULL);

  gboolean named = name && !g_str_equal (name, "auto");
  GstCubeDevice *device = named ? gst_cube_device_find (name, error) : NULL;
  GstCubeIpcClient *client =
      named && !device ? NULL : gst_cube_ipc_client_new (address, device, leaky, error);
  if (!client)
    return FALSE;
  gst_cube_ipc_client_set_warn_func (client, gst_cube_ipc_warn, self);

  GST_OBJECT_LOCK (self);
  self->client = client;
  self->timing = (GstCubeIpcTiming){ 0 };
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static void
close_client (GstCubeSource *source)
{
  GstCubeIpcSrc *self = GST_CUBE_IPC_SRC (source);

  GST_OBJECT_LOCK (self);
  GstCubeIpcClient *client = g_steal_pointer (&self->client);
  if (client)
    gst_cube_ipc_client_get_counters (client, &self->counters);
  GST_OBJECT_UNLOCK (self);
  g_clear_pointer (&client, gst_cube_ipc_client_free);
  gst_clear_caps (&self->state.caps);
  self->state = (State){ 0 };
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  Settings *settings = &GST_CUBE_IPC_SRC (object)->settings;
  gchar **text = id == PROP_ADDRESS ? &settings->address : &settings->device;

  GST_OBJECT_LOCK (object);
  switch (id) {
    case PROP_LEAKY:
      settings->leaky = g_value_get_boolean (value);
      break;
    case PROP_CONNECTION_TIMEOUT:
      settings->connection_timeout = g_value_get_uint (value);
      break;
    case PROP_RECONNECT:
      settings->reconnect = g_value_get_boolean (value);
      break;
    default:
      g_free (*text);
      *text = g_value_dup_string (value);
  }
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstCubeIpcSrc *self = GST_CUBE_IPC_SRC (object);
  GstCubeIpcCounters *counters = &self->counters;

  GST_OBJECT_LOCK (self);
  switch (id) {
    case PROP_LEAKY:
      g_value_set_boolean (value, self->settings.leaky);
      break;
    case PROP_CONNECTION_TIMEOUT:
      g_value_set_uint (value, self->settings.connection_timeout);
      break;
    case PROP_RECONNECT:
      g_value_set_boolean (value, self->settings.reconnect);
      break;
    case PROP_COUNTERS:
      if (self->client)
        gst_cube_ipc_client_get_counters (self->client, counters);
      g_value_take_boxed (value,
          gst_structure_new ("counters", "frames", G_TYPE_UINT64, counters->frames, "dropped",
              G_TYPE_UINT64, counters->dropped, "copies", G_TYPE_UINT64, counters->copies,
              "imports", G_TYPE_UINT64, counters->imports, NULL));
      break;
    default:
      g_value_set_string (
          value, id == PROP_ADDRESS ? self->settings.address : self->settings.device);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  g_free (GST_CUBE_IPC_SRC (object)->settings.address);
  g_free (GST_CUBE_IPC_SRC (object)->settings.device);
  G_OBJECT_CLASS (gst_cube_ipc_src_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
{
  const GParamFlags flags = G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS;
  GParamSpec *specs[] = {
    [PROP_ADDRESS] = gst_cube_ipc_param_spec_address (),
    [PROP_LEAKY] = g_param_spec_boolean ("leaky", "Leaky",
        "Take the newest frame each time, and never hold the producer back", FALSE, flags),
    [PROP_CONNECTION_TIMEOUT] = g_param_spec_uint ("connection-timeout", "Connection timeout",
        "Seconds to wait for a producer (0: for ever)", 0, G_MAXUINT, 0, flags),
    [PROP_RECONNECT] = g_param_spec_boolean (
        "reconnect", "Reconnect", "If the producer dies, wait for the next one", FALSE, flags),
    [PROP_DEVICE] = gst_cube_param_spec_device (),
    [PROP_COUNTERS] = gst_cube_param_spec_counters (),
  };

  g_object_class_install_properties (klass, G_N_ELEMENTS (specs), specs);
}

static void
gst_cube_ipc_src_class_init (GstCubeIpcSrcClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS (klass);

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "Cube IPC source", "Source/Video",
      "Receives frames from another process, without a copy", GST_CUBE_AUTHOR);

  base_class->negotiate = negotiate;
  base_class->query = query;
  GST_PUSH_SRC_CLASS (klass)->create = create;
  GST_CUBE_SOURCE_CLASS (klass)->open = open_client;
  GST_CUBE_SOURCE_CLASS (klass)->close = close_client;
  GST_CUBE_SOURCE_CLASS (klass)->set_flushing = set_flushing;
}

static void
gst_cube_ipc_src_init (GstCubeIpcSrc *self)
{
  self->settings = (Settings){
    .address = g_strdup (GST_CUBE_IPC_DEFAULT_ADDRESS),
    .device = g_strdup ("auto"),
  };
  gst_base_src_set_live (GST_BASE_SRC (self), TRUE);
  gst_base_src_set_automatic_eos (GST_BASE_SRC (self), FALSE);
  gst_cube_gdp_send_from (GST_BASE_SRC_PAD (self));
}
