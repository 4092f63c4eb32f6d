/* Which frames go in which buffer, and what is said of them. */
#include "camera/skips.h"
#include "camera/transfer.h"
#include "jit/step.h"

#include <gst/cube/feed.h>
#include <gst/cube/meta.h>
#include <gst/cube/pool.h>

/* A pool hands them out in turn, so the source fills one while the others are on their way. */
#define POOL_BUFFERS 4

struct _GstCubeUploader {
  GstCubeCameraSettings settings; /* without the wavelengths */
  GstCubeSensor *sensor; /* NULL if the input is cubes */
  GstCubeInfo *output;
  guint slots; /* frames in a full buffer */
  GstClockTime period; /* 0 if it is not stated */
  GstCaps *unix_time;

  GstCubeTransfer *transfer;
  GstCubeSkips skips;
  GstCubeStrip strip;
  guint64 position; /* frames since the start, with those skipped */
  guint64 number;
  gboolean discont;

  GstBuffer *filling; /* it gets its memory when it is full */
  GstMemory *memory;
  guint filled;

  GQueue results;
  guint64 frames; /* these two count since they were last collected */
  guint64 dropped;
};

static gboolean
describe_video (GstCubeUploader *self, const GstCubeCameraSettings *settings, const GstCaps *caps,
    GError **error)
{
  self->sensor = gst_cube_sensor_new (settings, caps, error);
  if (!self->sensor)
    return FALSE;

  const GstVideoInfo *video = &self->sensor->video;
  GstCubeInfo *output = self->output = gst_cube_info_copy (self->sensor->cube);
  self->slots = settings->mode == GST_CUBE_CAMERA_BANDS ? output->bands : MAX (settings->lines, 1);
  if (video->fps_n > 0) {
    self->period = gst_util_uint64_scale_int (GST_SECOND, video->fps_d, video->fps_n);
    gst_util_fraction_multiply (
        video->fps_n, video->fps_d, 1, (gint) self->slots, &output->fps_n, &output->fps_d);
  }
  return TRUE;
}

/**
 * gst_cube_uploader_new:
 * @input: fixed caps of GRAY8 or GRAY16 video, or of cubes, to which only the wavelengths apply
 *
 * Reads the file that @settings name, but needs no device.
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeUploader *
gst_cube_uploader_new (const GstCubeCameraSettings *settings, const GstCaps *input, GError **error)
{
  g_autoptr (GstCubeUploader) self = g_new0 (GstCubeUploader, 1);

  self->settings = *settings;
  self->settings.wavelengths = NULL;
  self->unix_time = gst_caps_new_empty_simple ("timestamp/x-unix");
  if (gst_structure_has_name (gst_caps_get_structure (input, 0), GST_CUBE_MEDIA_TYPE)) {
    self->output = gst_cube_info_new_from_caps (input, error);
    if (!self->output ||
        (settings->wavelengths &&
            !gst_cube_info_parse_wavelengths (self->output, settings->wavelengths, error)))
      return NULL;
  } else if (!describe_video (self, settings, input, error)) {
    return NULL;
  }
  gst_cube_uploader_flush (self);
  return g_steal_pointer (&self);
}

/**
 * gst_cube_uploader_free: (skip)
 */
void
gst_cube_uploader_free (GstCubeUploader *uploader)
{
  gst_cube_uploader_flush (uploader);
  g_clear_pointer (&uploader->transfer, gst_cube_transfer_free);
  g_clear_pointer (&uploader->sensor, gst_cube_sensor_free);
  g_clear_pointer (&uploader->output, gst_cube_info_free);
  gst_caps_unref (uploader->unix_time);
  g_free (uploader);
}

/**
 * gst_cube_uploader_get_output:
 *
 * Returns: (transfer none):
 */
const GstCubeInfo *
gst_cube_uploader_get_output (GstCubeUploader *uploader)
{
  return uploader->output;
}

/**
 * gst_cube_uploader_get_latency:
 *
 * Returns: how long a buffer's first frame waits for its last
 */
GstClockTime
gst_cube_uploader_get_latency (GstCubeUploader *uploader)
{
  return uploader->period * (uploader->slots - 1);
}

/**
 * gst_cube_uploader_propose_allocation:
 * @query: an allocation query for the input's caps
 *
 * Offers memory that @device reads at full speed and without blocking.
 */
void
gst_cube_uploader_propose_allocation (
    GstCubeUploader *uploader, GstCubeDevice *device, GstQuery *query)
{
  GstCubeAllocator *pinned = gst_cube_allocator_get_pinned (device);
  GstCaps *caps;

  gst_query_add_allocation_param (query, GST_ALLOCATOR (pinned), NULL);
  gst_query_add_allocation_meta (
      query, uploader->sensor ? GST_VIDEO_META_API_TYPE : GST_CUBE_META_API_TYPE, NULL);
  /* Only of plain video do the caps give a buffer's size. */
  if (!uploader->sensor || uploader->sensor->packing || uploader->sensor->video.size > G_MAXUINT)
    return;

  guint size = uploader->sensor->video.size;
  g_autoptr (GstBufferPool) pool = gst_cube_buffer_pool_new (pinned);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_query_parse_allocation (query, &caps, NULL);
  gst_buffer_pool_config_set_params (config, caps, size, POOL_BUFFERS, 0);
  gst_buffer_pool_set_config (pool, config);
  gst_query_add_allocation_pool (query, pool, size, POOL_BUFFERS, 0);
}

static void
discard (GstCubeUploader *self)
{
  gst_clear_buffer (&self->filling);
  g_clear_pointer (&self->memory, gst_memory_unref);
  self->filled = 0;
}

/* A strip is of use with fewer lines, but not an image with fewer bands. */
static void
close_buffer (GstCubeUploader *self)
{
  if (self->settings.mode == GST_CUBE_CAMERA_BANDS && self->filled < self->slots) {
    self->dropped += self->filled;
  } else if (self->filled) {
    GstBuffer *buffer = g_steal_pointer (&self->filling);
    gst_buffer_append_memory (buffer, g_steal_pointer (&self->memory));
    if (self->filled < self->slots)
      gst_buffer_set_size (
          buffer, (gssize) (self->filled * gst_cube_sensor_get_piece_size (self->sensor)));
    gst_buffer_get_cube_meta (buffer)->lines =
        self->output->height ? self->output->height : self->filled;
    if (self->discont)
      GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
    self->discont = FALSE;
    g_queue_push_tail (&self->results, buffer);
  }
  discard (self);
}

static void
open_buffer (GstCubeUploader *self, GstBuffer *frame, gdouble exposure)
{
  const GstReferenceTimestampMeta *stamp =
      gst_buffer_get_reference_timestamp_meta (frame, self->unix_time);
  gboolean endless = self->output->height == 0;

  self->filling = gst_buffer_new ();
  GST_BUFFER_PTS (self->filling) = GST_BUFFER_PTS (frame);

  GstCubeMeta *meta = gst_buffer_add_cube_meta (self->filling,
      endless ? self->number++ : self->position / self->slots, endless ? self->position : 0, 0);
  meta->exposure = exposure;
  meta->capture_time = stamp ? stamp->timestamp : (GstClockTime) g_get_real_time () * GST_USECOND;
}

static void
extend_to (GstBuffer *buffer, GstBuffer *frame)
{
  if (GST_BUFFER_PTS_IS_VALID (frame) && GST_BUFFER_DURATION_IS_VALID (frame) &&
      GST_BUFFER_PTS (frame) >= GST_BUFFER_PTS (buffer))
    GST_BUFFER_DURATION (buffer) =
        GST_BUFFER_PTS (frame) - GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (frame);
}

static gboolean
push_frame (GstCubeUploader *self, GstBuffer *frame, gdouble exposure, GError **error)
{
  gboolean by_band = self->settings.mode == GST_CUBE_CAMERA_BANDS;
  guint64 skipped = gst_cube_skips_count (&self->skips, frame);

  /* A strip's lines are neighbours, and share one exposure. */
  if (skipped ||
      (!by_band && self->filling && gst_buffer_get_cube_meta (self->filling)->exposure != exposure))
    close_buffer (self);
  self->discont |= skipped > 0;
  self->dropped += skipped;
  self->position += skipped;
  if (by_band && self->position % self->slots != self->filled) {
    self->dropped++;
    self->position++;
    return TRUE;
  }

  guint slot =
      by_band && self->settings.reverse_bands ? self->slots - 1 - self->filled : self->filled;
  if (!gst_cube_transfer_piece (
          self->transfer, self->sensor, frame, &self->memory, slot, self->slots, error))
    return FALSE;
  if (!self->filling)
    open_buffer (self, frame, exposure);
  extend_to (self->filling, frame);
  self->position++;
  if (++self->filled == self->slots)
    close_buffer (self);
  return TRUE;
}

static gboolean
push_cube (GstCubeUploader *self, GstBuffer *cube, gdouble exposure, GError **error)
{
  GstMemory *memory = gst_cube_strip_advance (&self->strip, self->output, cube, error)
      ? gst_cube_transfer_bytes (self->transfer, cube, error)
      : NULL;

  if (!memory)
    return FALSE;

  GstBuffer *result = gst_cube_frame_new (memory, cube, self->strip.first_line, self->strip.lines);
  GstCubeMeta *meta = gst_buffer_get_cube_meta (result);
  if (!gst_buffer_get_cube_meta (cube))
    meta->number = self->number++;
  if (exposure > 0)
    meta->exposure = exposure;
  g_queue_push_tail (&self->results, result);
  return TRUE;
}

/**
 * gst_cube_uploader_push:
 * @buffer: (transfer none): unless it is resident already, nothing of it is kept
 * @exposure: in milliseconds, or 0 if it is not known
 * @stream: the same each time. Kernels are queued on it, and copies beside it; a result's memory
 *   carries the events of both
 */
gboolean
gst_cube_uploader_push (GstCubeUploader *uploader, GstBuffer *buffer, gdouble exposure,
    GstCubeStream *stream, GError **error)
{
  if (!uploader->transfer)
    uploader->transfer = gst_cube_transfer_new (stream);
  uploader->frames++;
  return (uploader->sensor ? push_frame : push_cube) (uploader, buffer, exposure, error);
}

/**
 * gst_cube_uploader_pull:
 *
 * Returns: (transfer full) (nullable): the next buffer, whose memory carries the work still to do
 */
GstBuffer *
gst_cube_uploader_pull (GstCubeUploader *uploader)
{
  return g_queue_pop_head (&uploader->results);
}

/**
 * gst_cube_uploader_drain:
 *
 * Makes a strip that is partly filled ready to be pulled, and waits until all work is done.
 */
gboolean
gst_cube_uploader_drain (GstCubeUploader *uploader, GError **error)
{
  close_buffer (uploader);
  return !uploader->transfer || gst_cube_transfer_finish (uploader->transfer, error);
}

/**
 * gst_cube_uploader_flush:
 *
 * Drops what was not pulled. The next buffer starts a stream.
 */
void
gst_cube_uploader_flush (GstCubeUploader *uploader)
{
  /* A filter wheel takes longer over some steps than others. */
  gboolean regular =
      uploader->settings.free_running && uploader->settings.mode != GST_CUBE_CAMERA_BANDS;

  discard (uploader);
  g_queue_clear_full (&uploader->results, (GDestroyNotify) gst_buffer_unref);
  uploader->skips = (GstCubeSkips){ .period = regular ? uploader->period : 0 };
  uploader->strip = (GstCubeStrip){ 0 };
  uploader->position = 0;
  uploader->discont = TRUE;
}

/**
 * gst_cube_uploader_collect_counters:
 * @totals: gets what the uploader has done since the last call added to it
 */
void
gst_cube_uploader_collect_counters (GstCubeUploader *uploader, GstCubeUploadCounters *totals)
{
  totals->frames += uploader->frames;
  totals->dropped += uploader->dropped;
  uploader->frames = uploader->dropped = 0;
  if (uploader->transfer)
    gst_cube_transfer_collect_counters (uploader->transfer, totals);
}
