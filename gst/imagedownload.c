/**
 * SECTION:element-cudaimagedownload
 *
 * Brings frames to the host: as video if they have one or three bands and the next element needs
 * it, and otherwise as cubes. An endless stream of lines is shown as a scrolling waterfall. For an
 * element that takes only `memory:CUDAMemory`, the video stays on the GPU.
 *
 * |[
 * gst-launch-1.0 cudaimagesrc location=scan.hdr ! cudakernelfilter ops=rgb ! cudaimagedownload \
 *     ! pngenc ! filesink location=scan.png
 * ]|
 */
#include "converter.h"
#include "nvcodec/video.h"

#define DEFAULT_WATERFALL 512
#define DEFAULT_RATE 30
#define FORMATS "{ RGB, GRAY8, " GST_VIDEO_NE (GRAY16) " }"

G_DECLARE_FINAL_TYPE (
    GstCubeImageDownload, gst_cube_image_download, GST, CUBE_IMAGE_DOWNLOAD, GstCubeConverter)

typedef struct {
  guint waterfall;
  gint fps_n;
  gint fps_d;
} Settings;

struct _GstCubeImageDownload {
  GstCubeConverter parent;

  /* Under the object lock. */
  Settings settings;
  guint64 frames;

  /* The streaming thread's; for video only. */
  GstCubeCanvas *canvas;
  gboolean wants_device; /* the canvas is to be kept on that of the next buffer */
  GstCubeDevice *device; /* that it is kept on, if any */
  GstVideoInfo picture;
  GstBufferPool *pool;
  GError *error; /* from showing a picture */
};

enum {
  PROP_WATERFALL = 1,
  PROP_WATERFALL_RATE,
  PROP_COUNTERS,
};

G_DEFINE_FINAL_TYPE (GstCubeImageDownload, gst_cube_image_download, GST_TYPE_CUBE_CONVERTER)
GST_ELEMENT_REGISTER_DEFINE (
    cudaimagedownload, "cudaimagedownload", GST_RANK_NONE, gst_cube_image_download_get_type ());

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_CUBE_CAPS));
static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS,
        GST_STATIC_CAPS (GST_CUBE_MEDIA_TYPE ", " GST_CUBE_CAPS_FIELDS "; " GST_VIDEO_CAPS_MAKE (
            FORMATS) "; " GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_CUBE_CUDA_FEATURE, FORMATS)));

static void
drop_pool (GstCubeImageDownload *self)
{
  if (self->pool)
    gst_buffer_pool_set_active (self->pool, FALSE);
  gst_clear_object (&self->pool);
}

static gboolean
configure_pool (GstBufferPool *pool, GstQuery *query, guint size, guint min, guint max)
{
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  gst_buffer_pool_config_set_params (config, caps, size, min, max);
  if (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL))
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  /* A pool that has had to change the configuration says so by failing once. */
  return (gst_buffer_pool_set_config (pool, config) ||
             gst_buffer_pool_set_config (pool, gst_buffer_pool_get_config (pool))) &&
      gst_buffer_pool_set_active (pool, TRUE);
}

static gboolean
needs_cuda (const GstCaps *wanted, GstVideoFormat format)
{
  g_autoptr (GstCaps) video = gst_caps_new_simple (
      "video/x-raw", "format", G_TYPE_STRING, gst_video_format_to_string (format), NULL);

  return gst_cube_caps_need_cuda (wanted, video);
}

static gboolean
use_cuda_pool (GstCubeImageDownload *self, GstQuery *query, guint min, guint max, GError **error)
{
  self->pool = gst_cube_cuda_choose_pool (self->pool, self->parent.srcpad, self->device, error);
  if (!self->pool || configure_pool (self->pool, query, self->picture.size, min, max))
    return self->pool != NULL;
  g_set_error (error, GST_CUBE_ERROR, GST_CUBE_ERROR_FRAME,
      "GStreamer cannot allocate %dx%d of %s in CUDA memory%s", self->picture.width,
      self->picture.height, GST_VIDEO_INFO_NAME (&self->picture),
      GST_VIDEO_INFO_IS_GRAY (&self->picture)
          ? ", where it has no grey up to version 1.28; end the ops with colorize"
          : "; is the GPU full?");
  return FALSE;
}

static gboolean
negotiate_video (GstCubeImageDownload *self, const GstVideoInfo *picture, GError **error)
{
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (picture);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (self->parent.srcpad, NULL);
  gboolean cuda = needs_cuda (wanted, GST_VIDEO_INFO_FORMAT (picture));
  guint size = 0, min = 0, max = 0;

  if (cuda)
    gst_caps_set_features_simple (caps, gst_caps_features_from_string (GST_CUBE_CUDA_FEATURE));

  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  drop_pool (self);
  if (!gst_cube_converter_set_output (&self->parent, caps, error))
    return FALSE;
  self->picture = *picture;
  if (gst_pad_peer_query (self->parent.srcpad, query) && gst_query_get_n_allocation_pools (query))
    gst_query_parse_nth_allocation_pool (query, 0, &self->pool, &size, &min, &max);
  if (cuda)
    return use_cuda_pool (self, query, min, max, error);
  if (!self->pool || !configure_pool (self->pool, query, MAX (size, picture->size), min, max)) {
    gst_clear_object (&self->pool);
    self->pool = gst_video_buffer_pool_new ();
    configure_pool (self->pool, query, picture->size, 0, 0);
  }
  return TRUE;
}

static GstFlowReturn
show (GstCubeCanvas *canvas, const GstVideoInfo *picture, gpointer element)
{
  GstCubeImageDownload *self = element;
  g_autoptr (GstBuffer) buffer = NULL;

  if ((gst_pad_check_reconfigure (self->parent.srcpad) || !self->pool ||
          !gst_video_info_is_equal (picture, &self->picture)) &&
      !negotiate_video (self, picture, &self->error))
    return GST_FLOW_ERROR;

  GstFlowReturn flow = gst_buffer_pool_acquire_buffer (self->pool, &buffer, NULL);
  if (flow != GST_FLOW_OK)
    return flow;
  if (!(self->device ? gst_cube_cuda_draw : gst_cube_canvas_draw) (canvas, buffer, &self->error))
    return GST_FLOW_ERROR;
  return gst_pad_push (self->parent.srcpad, g_steal_pointer (&buffer));
}

static gboolean
takes_video (const GstCaps *caps)
{
  g_autoptr (GstCaps) video = gst_caps_new_empty_simple ("video/x-raw");

  return gst_caps_can_intersect (caps, video) || gst_cube_caps_need_cuda (caps, video);
}

/* A cube loses nothing, so it comes first where both would do. */
static gboolean
set_caps (GstCubeConverter *base, GstCaps *caps, GError **error)
{
  GstCubeImageDownload *self = GST_CUBE_IMAGE_DOWNLOAD (base);
  g_autoptr (GstCubeInfo) info = gst_cube_info_new_from_caps (caps, error);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (base->srcpad, NULL);
  g_autoptr (GstCaps) plain = gst_caps_copy (caps);

  g_clear_pointer (&self->canvas, gst_cube_canvas_free);
  if (!info)
    return FALSE;
  gst_caps_set_features (plain, 0, NULL);
  if (gst_caps_can_intersect (plain, wanted) || !takes_video (wanted)) {
    g_autoptr (GstCaps) possible = gst_cube_pad_choose_caps (base->srcpad, info, error);
    drop_pool (self);
    return possible && gst_cube_converter_set_output (base, plain, error);
  }

  GST_OBJECT_LOCK (self);
  Settings settings = self->settings;
  GST_OBJECT_UNLOCK (self);
  self->canvas = gst_cube_canvas_new (
      info, settings.waterfall, settings.fps_n, settings.fps_d, show, self, error);
  self->device = NULL;
  self->wants_device =
      self->canvas && needs_cuda (wanted, gst_cube_info_get_video_format (info, NULL));
  return self->canvas != NULL;
}

static gboolean
place_canvas (GstCubeImageDownload *self, GstBuffer *buffer, GError **error)
{
  self->wants_device = FALSE;
  self->device = gst_cube_buffer_get_device (buffer);
  if (!self->device)
    return TRUE;

  g_autoptr (GstCubeStream) stream = gst_cube_stream_new (self->device, error);
  if (stream)
    gst_cube_canvas_set_stream (self->canvas, stream);
  return stream != NULL;
}

static GstFlowReturn
finish_showing (GstCubeImageDownload *self, GstFlowReturn flow, GError **error)
{
  if (self->error)
    g_propagate_error (error, g_steal_pointer (&self->error));
  return flow;
}

static GstFlowReturn
convert (GstCubeConverter *base, GstBuffer *input, GError **error)
{
  GstCubeImageDownload *self = GST_CUBE_IMAGE_DOWNLOAD (base);
  g_autoptr (GstBuffer) buffer = input;

  GST_OBJECT_LOCK (self);
  self->frames++;
  GST_OBJECT_UNLOCK (self);
  if (self->canvas && self->wants_device && !place_canvas (self, buffer, error))
    return GST_FLOW_ERROR;
  if (self->canvas)
    return finish_showing (self, gst_cube_canvas_push (self->canvas, buffer, error), error);

  /* The copy is only started: whoever maps the cube waits for it, and the next is not held up. */
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    if (!gst_cube_memory_prefetch (gst_buffer_peek_memory (buffer, i), error))
      return GST_FLOW_ERROR;
  }
  return gst_pad_push (base->srcpad, g_steal_pointer (&buffer));
}

static GstFlowReturn
drain (GstCubeConverter *base, GError **error)
{
  GstCubeImageDownload *self = GST_CUBE_IMAGE_DOWNLOAD (base);

  return self->canvas ? finish_showing (self, gst_cube_canvas_drain (self->canvas), error)
                      : GST_FLOW_OK;
}

static void
flush (GstCubeConverter *base)
{
  if (GST_CUBE_IMAGE_DOWNLOAD (base)->canvas)
    gst_cube_canvas_flush (GST_CUBE_IMAGE_DOWNLOAD (base)->canvas);
}

static void
start (GstCubeConverter *base)
{
  GST_OBJECT_LOCK (base);
  GST_CUBE_IMAGE_DOWNLOAD (base)->frames = 0;
  GST_OBJECT_UNLOCK (base);
}

static void
stop (GstCubeConverter *base)
{
  g_clear_pointer (&GST_CUBE_IMAGE_DOWNLOAD (base)->canvas, gst_cube_canvas_free);
  drop_pool (GST_CUBE_IMAGE_DOWNLOAD (base));
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  Settings *settings = &GST_CUBE_IMAGE_DOWNLOAD (object)->settings;

  GST_OBJECT_LOCK (object);
  if (id == PROP_WATERFALL) {
    settings->waterfall = g_value_get_uint (value);
  } else {
    settings->fps_n = gst_value_get_fraction_numerator (value);
    settings->fps_d = gst_value_get_fraction_denominator (value);
  }
  GST_OBJECT_UNLOCK (object);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstCubeImageDownload *self = GST_CUBE_IMAGE_DOWNLOAD (object);

  GST_OBJECT_LOCK (self);
  if (id == PROP_WATERFALL)
    g_value_set_uint (value, self->settings.waterfall);
  else if (id == PROP_WATERFALL_RATE)
    gst_value_set_fraction (value, self->settings.fps_n, self->settings.fps_d);
  else
    g_value_take_boxed (
        value, gst_structure_new ("counters", "frames", G_TYPE_UINT64, self->frames, NULL));
  GST_OBJECT_UNLOCK (self);
}

static void
gst_cube_image_download_class_init (GstCubeImageDownloadClass *klass)
{
  const GParamFlags ready = G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS;
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstCubeConverterClass *base_class = &klass->parent_class;

  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_property (object_class, PROP_WATERFALL,
      g_param_spec_uint ("waterfall", "Waterfall",
          "How many of an endless stream's latest lines to show; 0 makes each strip a picture", 0,
          G_MAXINT, DEFAULT_WATERFALL, ready));
  g_object_class_install_property (object_class, PROP_WATERFALL_RATE,
      gst_param_spec_fraction ("waterfall-rate", "Waterfall rate",
          "The most pictures a second of a waterfall; 0/1 gives one after every strip", 0, 1,
          G_MAXINT, 1, DEFAULT_RATE, 1, ready));
  g_object_class_install_property (object_class, PROP_COUNTERS, gst_cube_param_spec_counters ());

  gst_element_class_set_static_metadata (element_class, "Cube downloader",
      "Filter/Converter/Video/Hardware", "Brings cubes to the host, or shows them as video",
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
gst_cube_image_download_init (GstCubeImageDownload *self)
{
  self->settings = (Settings){ DEFAULT_WATERFALL, DEFAULT_RATE, 1 };
}
