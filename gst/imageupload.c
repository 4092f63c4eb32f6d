/**
 * SECTION:element-cudaimageupload
 *
 * Makes resident cubes from the video of a line, mosaic or filter-wheel camera, or from cubes in
 * system memory. Video in `memory:CUDAMemory` stays on the GPU.
 *
 * |[
 * gst-launch-1.0 aravissrc ! cudaimageupload mode=line wavelengths=camera.hdr \
 *     ! cudaimagesink location=scan.hdr
 * ]|
 */
#include "converter.h"
#include "nvcodec/video.h"

G_DECLARE_FINAL_TYPE (
    GstCubeImageUpload, gst_cube_image_upload, GST, CUBE_IMAGE_UPLOAD, GstCubeConverter)

struct _GstCubeImageUpload {
  GstCubeConverter parent;

  /* Under the object lock. */
  GstCubeCameraSettings settings;
  gdouble exposure;
  gchar *device_name;
  GstCubeUploadCounters counters;
  GstClockTime latency;
  GstCubeDevice *device; /* only the streaming thread writes it */

  /* The streaming thread's. */
  GstCubeUploader *uploader;
  GstCubeStream *stream;
  GstCubeGuard *guard;
  gboolean takes_cuda;
  GstVideoInfo cuda_video;
};

enum {
  PROP_MODE = 1,
  PROP_PACKING,
  PROP_WAVELENGTHS,
  PROP_BANDS,
  PROP_LINES,
  PROP_TRANSPOSE,
  PROP_REVERSE_BANDS,
  PROP_FREE_RUNNING,
  PROP_EXPOSURE,
  PROP_DEVICE,
  PROP_COUNTERS,
};

G_DEFINE_FINAL_TYPE (GstCubeImageUpload, gst_cube_image_upload, GST_TYPE_CUBE_CONVERTER)
GST_ELEMENT_REGISTER_DEFINE (
    cudaimageupload, "cudaimageupload", GST_RANK_NONE, gst_cube_image_upload_get_type ());

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
        GST_STATIC_CAPS (GST_VIDEO_CAPS_MAKE (
            "{ GRAY16_LE, GRAY16_BE, GRAY8 }") "; " GST_CUBE_CAPS "; " GST_CUBE_CUDA_INPUT_CAPS));
static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_CUBE_CAPS));

static gboolean
set_caps (GstCubeConverter *base, GstCaps *caps, GError **error)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (base);

  GST_OBJECT_LOCK (self);
  GstCubeCameraSettings settings = self->settings;
  g_autofree gchar *wavelengths = g_strdup (settings.wavelengths);
  GST_OBJECT_UNLOCK (self);

  settings.wavelengths = wavelengths && *wavelengths ? wavelengths : NULL;
  g_clear_pointer (&self->uploader, gst_cube_uploader_free);
  self->takes_cuda =
      gst_cube_caps_are_cuda (caps) && gst_video_info_from_caps (&self->cuda_video, caps);
  g_autoptr (GstCaps) input =
      self->takes_cuda ? gst_cube_video_get_luma_caps (&self->cuda_video) : gst_caps_ref (caps);
  self->uploader = gst_cube_uploader_new (&settings, input, error);
  if (!self->uploader)
    return FALSE;
  gst_cube_guard_add_input (self->guard, settings.wavelengths);

  GstClockTime latency = gst_cube_uploader_get_latency (self->uploader);
  GST_OBJECT_LOCK (self);
  gboolean changed = self->latency != latency;
  self->latency = latency;
  GST_OBJECT_UNLOCK (self);
  if (changed)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));

  g_autoptr (GstCaps) output =
      gst_cube_pad_choose_caps (base->srcpad, gst_cube_uploader_get_output (self->uploader), error);
  return output && gst_cube_converter_set_output (base, output, error);
}

/* The choice that was made for a pool stands, unless the first @buffer is on a device already. */
static gboolean
choose_device (GstCubeImageUpload *self, GstBuffer *buffer, GError **error)
{
  if (self->device && !(buffer && gst_cube_buffer_get_device (buffer)))
    return TRUE;

  g_autofree gchar *name = NULL;
  g_object_get (self, "device", &name, NULL);

  GstCubeDevice *device = gst_cube_context_choose_device (GST_ELEMENT (self), name, buffer, error);
  GST_OBJECT_LOCK (self);
  self->device = device;
  GST_OBJECT_UNLOCK (self);
  return device != NULL;
}

static GstFlowReturn
push_results (GstCubeImageUpload *self)
{
  GstFlowReturn flow = GST_FLOW_OK;
  GstBuffer *buffer;

  GST_OBJECT_LOCK (self);
  guint64 before = self->counters.dropped;
  gst_cube_uploader_collect_counters (self->uploader, &self->counters);
  gboolean first_loss = !before && self->counters.dropped;
  GST_OBJECT_UNLOCK (self);
  if (first_loss)
    gst_cube_element_warn (self,
        "frames from the camera are missing; the counters property keeps count. If it is "
        "triggered, and so pauses on purpose, set free-running=false");

  while (flow == GST_FLOW_OK && (buffer = gst_cube_uploader_pull (self->uploader)))
    flow = gst_pad_push (self->parent.srcpad, buffer);
  return flow;
}

static gboolean
upload (GstCubeImageUpload *self, GstBuffer *buffer, GError **error)
{
  g_autoptr (GstBuffer) frame = self->takes_cuda
      ? gst_cube_cuda_borrow_luma (buffer, &self->cuda_video, error)
      : gst_buffer_ref (buffer);

  if (frame && !self->stream && choose_device (self, frame, error))
    self->stream = gst_cube_stream_new (self->device, error);
  if (!frame || !self->stream)
    return FALSE;

  gboolean borrowed = self->takes_cuda && gst_cube_buffer_get_device (frame);
  GST_OBJECT_LOCK (self);
  gdouble exposure = self->exposure;
  self->counters.copies += borrowed;
  GST_OBJECT_UNLOCK (self);
  return (!borrowed || gst_cube_cuda_copy_in (frame, self->stream, error)) &&
      gst_cube_uploader_push (self->uploader, frame, exposure, self->stream, error);
}

static GstFlowReturn
convert (GstCubeConverter *base, GstBuffer *buffer, GError **error)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (base);
  gboolean pushed = upload (self, buffer, error);

  /* A camera has few buffers, and downstream may block. */
  gst_buffer_unref (buffer);
  if (pushed)
    return push_results (self);
  /* The lines before a bad frame are good. */
  if (gst_cube_uploader_drain (self->uploader, NULL))
    push_results (self);
  return GST_FLOW_ERROR;
}

static GstFlowReturn
drain (GstCubeConverter *base, GError **error)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (base);

  if (!self->uploader)
    return GST_FLOW_OK;
  return gst_cube_uploader_drain (self->uploader, error) ? push_results (self) : GST_FLOW_ERROR;
}

static void
flush (GstCubeConverter *base)
{
  if (GST_CUBE_IMAGE_UPLOAD (base)->uploader)
    gst_cube_uploader_flush (GST_CUBE_IMAGE_UPLOAD (base)->uploader);
}

static gboolean
query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (parent);
  GstClockTime min, max;
  gboolean live;

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS && GST_PAD_IS_SINK (pad)) {
    gst_cube_pad_answer_caps (pad, query);
    return TRUE;
  }
  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION && self->takes_cuda) {
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
  }
  /* If there is no device, the first buffer says why. */
  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION) {
    if (!self->uploader || !choose_device (self, NULL, NULL))
      return FALSE;
    gst_cube_uploader_propose_allocation (self->uploader, self->device, query);
    return TRUE;
  }

  GST_OBJECT_LOCK (self);
  GstCubeDevice *device = self->device;
  GstClockTime latency = self->latency;
  GST_OBJECT_UNLOCK (self);
  if (!gst_cube_context_answer_query (query, device) && !gst_pad_query_default (pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY) {
    gst_query_parse_latency (query, &live, &min, &max);
    gst_query_set_latency (
        query, live, min + latency, GST_CLOCK_TIME_IS_VALID (max) ? max + latency : max);
  }
  return TRUE;
}

static void
start (GstCubeConverter *base)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (base);

  GST_OBJECT_LOCK (self);
  self->counters = (GstCubeUploadCounters){ 0 };
  g_autofree gchar *wavelengths = g_strdup (self->settings.wavelengths);
  GST_OBJECT_UNLOCK (self);

  /* A sink on another branch may write before caps have come here. */
  self->guard = gst_cube_guard_new ();
  gst_cube_guard_add_input (self->guard, wavelengths);
}

static void
stop (GstCubeConverter *base)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (base);

  g_clear_pointer (&self->uploader, gst_cube_uploader_free);
  g_clear_pointer (&self->stream, gst_cube_stream_unref);
  g_clear_pointer (&self->guard, gst_cube_guard_free);
  GST_OBJECT_LOCK (self);
  GstCubeDevice *device = g_steal_pointer (&self->device);
  GST_OBJECT_UNLOCK (self);
  if (device) {
    gst_cube_allocator_trim (gst_cube_allocator_get (device));
    gst_cube_allocator_trim (gst_cube_allocator_get_pinned (device));
  }
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (object);
  GstCubeCameraSettings *settings = &self->settings;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_MODE:
      settings->mode = g_value_get_enum (value);
      break;
    case PROP_PACKING:
      settings->packing = g_value_get_enum (value);
      break;
    case PROP_WAVELENGTHS:
      g_free (settings->wavelengths);
      settings->wavelengths = g_value_dup_string (value);
      break;
    case PROP_BANDS:
      settings->bands = g_value_get_uint (value);
      break;
    case PROP_LINES:
      settings->lines = g_value_get_uint (value);
      break;
    case PROP_TRANSPOSE:
      settings->transpose = g_value_get_boolean (value);
      break;
    case PROP_REVERSE_BANDS:
      settings->reverse_bands = g_value_get_boolean (value);
      break;
    case PROP_FREE_RUNNING:
      settings->free_running = g_value_get_boolean (value);
      break;
    case PROP_EXPOSURE:
      self->exposure = g_value_get_double (value);
      break;
    case PROP_DEVICE:
      g_free (self->device_name);
      self->device_name = g_value_dup_string (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
  }
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstCubeImageUpload *self = GST_CUBE_IMAGE_UPLOAD (object);
  const GstCubeCameraSettings *settings = &self->settings;
  const GstCubeUploadCounters *counters = &self->counters;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_MODE:
      g_value_set_enum (value, (gint) settings->mode);
      break;
    case PROP_PACKING:
      g_value_set_enum (value, (gint) settings->packing);
      break;
    case PROP_WAVELENGTHS:
      g_value_set_string (value, settings->wavelengths);
      break;
    case PROP_BANDS:
      g_value_set_uint (value, settings->bands);
      break;
    case PROP_LINES:
      g_value_set_uint (value, settings->lines);
      break;
    case PROP_TRANSPOSE:
      g_value_set_boolean (value, settings->transpose);
      break;
    case PROP_REVERSE_BANDS:
      g_value_set_boolean (value, settings->reverse_bands);
      break;
    case PROP_FREE_RUNNING:
      g_value_set_boolean (value, settings->free_running);
      break;
    case PROP_EXPOSURE:
      g_value_set_double (value, self->exposure);
      break;
    case PROP_DEVICE:
      g_value_set_string (value, self->device_name);
      break;
    case PROP_COUNTERS:
      g_value_take_boxed (value,
          gst_structure_new ("counters", "frames", G_TYPE_UINT64, counters->frames, "dropped",
              G_TYPE_UINT64, counters->dropped, "copies", G_TYPE_UINT64, counters->copies,
              "launches", G_TYPE_UINT64, counters->launches, "compiles", G_TYPE_UINT64,
              counters->compiles, NULL));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
  }
}

static void
finalize (GObject *object)
{
  g_free (GST_CUBE_IMAGE_UPLOAD (object)->settings.wavelengths);
  g_free (GST_CUBE_IMAGE_UPLOAD (object)->device_name);
  G_OBJECT_CLASS (gst_cube_image_upload_parent_class)->finalize (object);
}

static void
gst_cube_image_upload_class_init (GstCubeImageUploadClass *klass)
{
  const GParamFlags ready = G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS;
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstCubeConverterClass *base_class = &klass->parent_class;
  GParamSpec *properties[] = {
    [PROP_MODE] = g_param_spec_enum ("mode", "Mode", "What one video frame is",
        GST_TYPE_CUBE_CAMERA_MODE, GST_CUBE_CAMERA_LINE, ready),
    [PROP_PACKING] = g_param_spec_enum ("packing", "Packing",
        "How the camera packs its samples, whatever the caps say", GST_TYPE_CUBE_PACKING,
        GST_CUBE_PACKING_NONE, ready),
    [PROP_WAVELENGTHS] = g_param_spec_string ("wavelengths", "Wavelengths",
        "A list in nm, a range such as 400..1000, an ENVI header or an imec sensor's XML", NULL,
        ready),
    [PROP_BANDS] = g_param_spec_uint ("bands", "Bands",
        "How many there are; 0 goes by the frames or the wavelengths", 0, GST_CUBE_MAX_BANDS, 0,
        ready),
    [PROP_LINES] = g_param_spec_uint (
        "lines", "Lines", "Lines to gather in each buffer", 1, G_MAXINT, 1, ready),
    [PROP_TRANSPOSE] = g_param_spec_boolean (
        "transpose", "Transpose", "A line camera's columns are the bands", FALSE, ready),
    [PROP_REVERSE_BANDS] = g_param_spec_boolean (
        "reverse-bands", "Reverse bands", "The camera gives the last band first", FALSE, ready),
    [PROP_FREE_RUNNING] = g_param_spec_boolean ("free-running", "Free-running",
        "The camera is not triggered, so a gap in time means lost frames", TRUE, ready),
    [PROP_EXPOSURE] = g_param_spec_double ("exposure", "Exposure",
        "The exposure to record with each frame, in ms; 0 if it is not known", 0, G_MAXFLOAT, 0,
        G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS),
    [PROP_DEVICE] = gst_cube_param_spec_device (),
    [PROP_COUNTERS] = gst_cube_param_spec_counters (),
  };

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = finalize;
  g_object_class_install_properties (object_class, G_N_ELEMENTS (properties), properties);

  gst_element_class_set_static_metadata (element_class, "Cube uploader",
      "Filter/Converter/Video/Hardware", "Makes resident cubes from a spectral camera's video",
      GST_CUBE_AUTHOR);
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);

  base_class->set_caps = set_caps;
  base_class->convert = convert;
  base_class->drain = drain;
  base_class->flush = flush;
  base_class->start = start;
  base_class->stop = stop;
}

static void
gst_cube_image_upload_init (GstCubeImageUpload *self)
{
  self->settings = (GstCubeCameraSettings){ .lines = 1, .free_running = TRUE };
  self->device_name = g_strdup ("auto");
  gst_pad_set_query_function (self->parent.sinkpad, query);
  gst_pad_set_query_function (self->parent.srcpad, query);
}
