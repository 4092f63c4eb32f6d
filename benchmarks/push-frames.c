/* Pushes resident frames through a chain or a pipeline for wide.py, so that no Python runs between
 * one frame and the next. */
#include <gmodule.h>
#include <gst/cube/cube.h>

typedef struct {
  GPtrArray *frames;
  guint pushed;
  GstBuffer *result;
  GstCubeStream *stream;
  GstCubeChain *chain; /* or else a pipeline, and the pad that feeds it */
  GstElement *pipeline;
  GstPad *pad;
} Bench;

G_MODULE_EXPORT Bench *bench_new (
    const GstCubeInfo *info, GstCubeDevice *device, gpointer *frames, GError **error);
G_MODULE_EXPORT gboolean bench_load_plan (Bench *bench, GstCubePlan *plan, GError **error);
G_MODULE_EXPORT gboolean bench_launch (
    Bench *bench, const gchar *description, const GstCubeInfo *info, GError **error);
G_MODULE_EXPORT gboolean bench_run (Bench *bench, guint count, GError **error);
G_MODULE_EXPORT gboolean bench_read (Bench *bench, gpointer to, GError **error);
G_MODULE_EXPORT void bench_free (Bench *bench);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Bench, bench_free)

/* @frames are whole images in @device's memory, and end with NULL. */
Bench *
bench_new (const GstCubeInfo *info, GstCubeDevice *device, gpointer *frames, GError **error)
{
  g_autoptr (Bench) bench = g_new0 (Bench, 1);

  bench->frames = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  for (; *frames; frames++) {
    GstMemory *memory = gst_cube_memory_new_wrapped (device, GST_MEMORY_FLAG_READONLY, *frames,
        gst_cube_info_get_line_size (info) * info->height, NULL, NULL, NULL, error);
    if (!memory)
      return NULL;

    GstBuffer *frame = gst_buffer_new ();
    gst_buffer_append_memory (frame, memory);
    g_ptr_array_add (bench->frames, frame);
  }
  bench->stream = gst_cube_stream_new (device, error);
  return bench->stream ? g_steal_pointer (&bench) : NULL;
}

gboolean
bench_load_plan (Bench *bench, GstCubePlan *plan, GError **error)
{
  bench->chain = gst_cube_chain_new (plan, bench->stream, error);
  return bench->chain != NULL;
}

/* @description is as for gst-launch-1.0, with no source, and ends in a sink named "sink". */
gboolean
bench_launch (Bench *bench, const gchar *description, const GstCubeInfo *info, GError **error)
{
  g_autoptr (GstCaps) caps = gst_caps_truncate (gst_cube_info_to_caps (info));
  GstSegment segment;

  bench->pipeline = gst_parse_launch_full (description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!bench->pipeline)
    return FALSE;
  bench->pad = gst_bin_find_unlinked_pad (GST_BIN (bench->pipeline), GST_PAD_SINK);
  gst_element_set_state (bench->pipeline, GST_STATE_PLAYING);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_send_event (bench->pad, gst_event_new_stream_start ("frames"));
  gst_pad_send_event (bench->pad, gst_event_new_caps (caps));
  gst_pad_send_event (bench->pad, gst_event_new_segment (&segment));
  return TRUE;
}

static GstBuffer *
next_frame (Bench *bench)
{
  return bench->frames->pdata[bench->pushed++ % bench->frames->len];
}

static gboolean
run_chain (Bench *bench, guint count, GError **error)
{
  while (count--) {
    if (!gst_cube_chain_push (bench->chain, next_frame (bench), error))
      return FALSE;
    for (GstBuffer *result; (result = gst_cube_chain_pull (bench->chain));)
      gst_mini_object_take ((GstMiniObject **) &bench->result, GST_MINI_OBJECT (result));
    for (GstStructure *message; (message = gst_cube_chain_pop_message (bench->chain));)
      gst_structure_free (message);
  }
  return TRUE;
}

static gboolean
run_pipeline (Bench *bench, guint count, GError **error)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (bench->pipeline), "sink");
  g_autoptr (GstSample) last = NULL;

  gst_clear_buffer (&bench->result);
  while (count-- && gst_pad_chain (bench->pad, gst_buffer_ref (next_frame (bench))) == GST_FLOW_OK)
    continue;

  g_autoptr (GstMessage) failure =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (bench->pipeline), GST_MESSAGE_ERROR);
  if (failure) {
    gst_message_parse_error (failure, error, NULL);
    return FALSE;
  }
  g_object_get (sink, "last-sample", &last, NULL);
  bench->result = gst_buffer_ref (gst_sample_get_buffer (last));
  return TRUE;
}

/* Returns once the last of @count frames is done. */
gboolean
bench_run (Bench *bench, guint count, GError **error)
{
  return (bench->chain ? run_chain : run_pipeline) (bench, count, error) &&
      gst_cube_memory_synchronize (gst_buffer_peek_memory (bench->result, 0), error);
}

/* Copies the last result to @to, on the device. */
gboolean
bench_read (Bench *bench, gpointer to, GError **error)
{
  GstCubeView view;

  return gst_cube_memory_get_view (gst_buffer_peek_memory (bench->result, 0), &view) &&
      gst_cube_stream_copy (bench->stream, to, view.pointer, view.size, error) &&
      gst_cube_stream_synchronize (bench->stream, error);
}

void
bench_free (Bench *bench)
{
  gst_clear_buffer (&bench->result);
  if (bench->pipeline)
    gst_element_set_state (bench->pipeline, GST_STATE_NULL);
  gst_clear_object (&bench->pad);
  gst_clear_object (&bench->pipeline);
  g_clear_pointer (&bench->chain, gst_cube_chain_free);
  g_clear_pointer (&bench->stream, gst_cube_stream_unref);
  g_ptr_array_unref (bench->frames);
  g_free (bench);
}
