/**
 * SECTION:element-cudaimagesrc
 *
 * Reads ENVI files, or draws a synthetic scene, into a device's memory.
 *
 * |[
 * gst-launch-1.0 cudaimagesrc location="scan-*.hdr" ! progressreport ! fakesink
 * ]|
 */
#include "imagesrc.h"
#include "gdp/gdp.h"

#define DEFAULT_LIVE_RATE 30

G_DEFINE_FINAL_TYPE (GstCubeImageSrc, gst_cube_image_src, GST_TYPE_CUBE_SOURCE)
GST_ELEMENT_REGISTER_DEFINE (
    cudaimagesrc, "cudaimagesrc", GST_RANK_NONE, gst_cube_image_src_get_type ());

/* What downstream asks for, with defaults for the rest. */
static GstCubeInfo *
ask_for_shape (GstCubeImageSrc *self, GstCubePattern pattern, GError **error)
{
  g_autoptr (GstCaps) possible = gst_pad_get_pad_template_caps (GST_BASE_SRC_PAD (self));
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (GST_BASE_SRC_PAD (self), NULL);
  g_autoptr (GstCaps) caps = gst_caps_intersect_full (wanted, possible, GST_CAPS_INTERSECT_FIRST);

  if (gst_caps_is_empty (caps)) {
    g_set_error (error, GST_CUBE_ERROR, GST_CUBE_ERROR_FRAME,
        "the next element takes no " GST_CUBE_MEDIA_TYPE
        " frames; check the caps after the source");
    return NULL;
  }

  caps = gst_caps_make_writable (caps);
  GstStructure *s = gst_caps_get_structure (caps, 0);
  gst_structure_fixate_field_string (s, "format", "U16");
  gst_structure_fixate_field_string (s, "layout", "bil");
  gst_structure_fixate_field_nearest_int (s, "width", 320);
  gst_structure_fixate_field_nearest_int (
      s, "height", pattern == GST_CUBE_PATTERN_SCENE ? 240 : 16);
  gst_structure_fixate_field_nearest_int (s, "bands", 61);
  gst_structure_fixate_field_nearest_fraction (
      s, "framerate", gst_base_src_is_live (GST_BASE_SRC (self)) ? DEFAULT_LIVE_RATE : 0, 1);
  caps = gst_caps_fixate (caps);
  return gst_cube_info_new_from_caps (caps, error);
}

static gboolean
open_feed (GstCubeSource *source, GError **error)
{
  GstCubeImageSrc *self = GST_CUBE_IMAGE_SRC (source);
  gint limit = GST_BASE_SRC (self)->num_buffers;

  GST_OBJECT_LOCK (self);
  g_auto (GstCubeFeedSettings) settings = gst_cube_feed_settings_copy (&self->settings.feed);
  g_autofree gchar *device = g_strdup (self->settings.device);
  State state = { .fps_n = self->settings.fps_n, .fps_d = self->settings.fps_d };
  GST_OBJECT_UNLOCK (self);

  /* Files have their own shape, and take only the rate. */
  g_autoptr (GstCubeInfo) shape =
      ask_for_shape (self, settings.pattern, settings.location ? NULL : error);
  if (!settings.location && !shape)
    return FALSE;
  if (shape && state.fps_n == 0) {
    state.fps_n = shape->fps_n;
    state.fps_d = shape->fps_d;
  }
  settings.loop |= !settings.location && limit > 0;

  if (!(state.device = gst_cube_context_choose_device (GST_ELEMENT (self), device, NULL, error)) ||
      !(state.feed = gst_cube_feed_new (&settings, shape, state.device, error)))
    return FALSE;
  state.length =
      MIN (gst_cube_feed_get_length (state.feed), limit < 0 ? G_MAXUINT64 : (guint) limit);
  if (gst_cube_feed_get_warning (state.feed))
    gst_cube_element_warn (self, "%s", gst_cube_feed_get_warning (state.feed));

  GST_OBJECT_LOCK (self);
  self->state = state;
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static gboolean
announce (GstCubeImageSrc *self, const GstCubeInfo *info, GError **error)
{
  GstCubeInfo paced = *info;

  paced.fps_n = self->state.fps_n;
  paced.fps_d = self->state.fps_d;

  g_autoptr (GstCaps) caps = gst_cube_pad_choose_caps (GST_BASE_SRC_PAD (self), &paced, error);
  if (!caps)
    return FALSE;
  /* It fails only if the pad is flushing, which pushing the buffer reports as well. */
  self->negotiated = gst_base_src_set_caps (GST_BASE_SRC (self), caps) ? info : NULL;
  return TRUE;
}

static GstFlowReturn
create (GstPushSrc *src, GstBuffer **buffer)
{
  GstCubeImageSrc *self = (GstCubeImageSrc *) src;
  State *state = &self->state;
  g_autoptr (GError) error = NULL;
  GstCubeFeedItem item;

  if (state->position >= state->end)
    return GST_FLOW_EOS;

  /* With early caps, downstream reads its references while the GPU starts. */
  const GstCubeInfo *first = state->frames == 0 ? gst_cube_feed_peek_info (state->feed) : NULL;
  if (first && first != self->negotiated && !announce (self, first, &error))
    return gst_cube_element_fail (self, error);

  GstFlowReturn flow = gst_cube_feed_pull (state->feed, &item, &error);
  if (flow != GST_FLOW_OK)
    return error ? gst_cube_element_fail (self, error) : flow;
  if (item.info != self->negotiated && !announce (self, item.info, &error)) {
    gst_buffer_unref (item.buffer);
    return gst_cube_element_fail (self, error);
  }

  GST_BUFFER_OFFSET (item.buffer) = state->position;
  GST_BUFFER_OFFSET_END (item.buffer) = state->position + 1;
  if (state->fps_n) {
    GST_BUFFER_PTS (item.buffer) = gst_cube_image_src_time_of (state, state->position);
    GST_BUFFER_DURATION (item.buffer) =
        gst_cube_image_src_time_of (state, state->position + 1) - GST_BUFFER_PTS (item.buffer);
  }

  GST_OBJECT_LOCK (self);
  state->position++;
  state->frames++;
  state->copies += !item.replayed;
  GST_OBJECT_UNLOCK (self);
  *buffer = item.buffer;
  return GST_FLOW_OK;
}

/* Caps are known only with each frame, so this just has them chosen again for the next. */
static gboolean
negotiate (GstBaseSrc *src)
{
  GST_CUBE_IMAGE_SRC (src)->negotiated = NULL;
  return TRUE;
}

static void
get_times (GstBaseSrc *src, GstBuffer *buffer, GstClockTime *start, GstClockTime *end)
{
  if (gst_base_src_is_live (src) && GST_BUFFER_PTS_IS_VALID (buffer)) {
    *start = GST_BUFFER_PTS (buffer);
    *end = *start + GST_BUFFER_DURATION (buffer);
  }
}

static void
set_flushing (GstCubeSource *source, gboolean flushing)
{
  GstCubeImageSrc *self = GST_CUBE_IMAGE_SRC (source);

  if (self->state.feed)
    gst_cube_feed_set_flushing (self->state.feed, flushing);
}

static void
close_feed (GstCubeSource *source)
{
  GstCubeImageSrc *self = GST_CUBE_IMAGE_SRC (source);

  GST_OBJECT_LOCK (self);
  GstCubeFeed *feed = g_steal_pointer (&self->state.feed);
  self->state.device = NULL;
  GST_OBJECT_UNLOCK (self);
  g_clear_pointer (&feed, gst_cube_feed_free);
  self->negotiated = NULL;
}

static void
gst_cube_image_src_class_init (GstCubeImageSrcClass *klass)
{
  GstBaseSrcClass *base_class = GST_BASE_SRC_CLASS (klass);

  gst_cube_image_src_install_properties (G_OBJECT_CLASS (klass));
  gst_cube_image_src_install_seeking (base_class);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Cube source", "Source/File",
      "Reads hyperspectral images, or draws a test scene, into a device's memory", GST_CUBE_AUTHOR);

  base_class->negotiate = negotiate;
  base_class->get_times = get_times;
  GST_PUSH_SRC_CLASS (klass)->create = create;
  GST_CUBE_SOURCE_CLASS (klass)->open = open_feed;
  GST_CUBE_SOURCE_CLASS (klass)->close = close_feed;
  GST_CUBE_SOURCE_CLASS (klass)->set_flushing = set_flushing;
}

static void
gst_cube_image_src_init (GstCubeImageSrc *self)
{
  gst_cube_image_src_init_settings (&self->settings);
  gst_cube_gdp_send_from (GST_BASE_SRC_PAD (self));
}
