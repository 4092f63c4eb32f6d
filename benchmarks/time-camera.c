/* Acts as a camera for a pipeline: time-camera MEMORY RATE FRAMES BYTES CAPS DESCRIPTION...
 *
 * MEMORY is "pool" to use the pool or allocator that is offered, or "own" for pageable buffers.
 * RATE is in frames a second, and 0 is flat out. A frame has BYTES. The pipeline starts with an
 * element named "in", and has one named "out" at which each result is mapped. It prints a line of
 * JSON. */
#include "camera-frames.h"

#include <gst/cube/cube.h>

#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Frames that start the device, compile and fill the allocators. */
#define WARM_UP 16

typedef struct {
  guint64 frames;
  gboolean paced;
  guint64 done;
  GArray *latencies;
  GAsyncQueue *marks;
} Timing;

static GstPadProbeReturn
note_output (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Timing *timing = data;
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  gboolean mark = ++timing->done == WARM_UP || timing->done == WARM_UP + timing->frames;
  GstMapInfo map;

  if (gst_buffer_map (buffer, &map, GST_MAP_READ))
    gst_buffer_unmap (buffer, &map);

  GstClockTime latency = gst_util_get_timestamp () - GST_BUFFER_PTS (buffer);
  if (timing->paced && timing->done > WARM_UP)
    g_array_append_val (timing->latencies, latency);
  if (mark)
    g_async_queue_push (timing->marks, timing);
  return GST_PAD_PROBE_OK;
}

static GstBusSyncReply
exit_on_error (GstBus *bus, GstMessage *message, gpointer unused)
{
  GError *error;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, NULL);
    g_printerr ("%s\n", error->message);
    _exit (1);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstPad *
get_sink_pad (GstElement *pipeline, const gchar *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);

  return gst_element_get_static_pad (element, "sink");
}

static void
send_frame (GstPad *pad, const GPtrArray *frames, guint64 number, GstClockTime arrival)
{
  GstBuffer *frame = gst_buffer_copy (frames->pdata[number % frames->len]);

  GST_BUFFER_PTS (frame) = arrival;
  gst_pad_chain (pad, frame);
}

/* A frame that finds the thread still busy has been waiting since it was due. */
static GstClockTime
await_arrival (GstClockTime due)
{
  struct timespec time;

  if (gst_util_get_timestamp () >= due)
    return due;
  GST_TIME_TO_TIMESPEC (due, time);
  clock_nanosleep (CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
  return gst_util_get_timestamp ();
}

static guint64
count_bytes_held (GstCubeDevice *device)
{
  g_autofree gchar *pages = NULL;
  GstCubeAllocatorStatus status;

  g_file_get_contents ("/proc/self/statm", &pages, NULL, NULL);
  gst_cube_allocator_get_status (gst_cube_allocator_get (device), &status);
  return g_ascii_strtoull (strchr (pages, ' '), NULL, 10) * getpagesize () + status.reserved;
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);

  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) pipeline =
      argc > 6 ? gst_parse_launchv ((const gchar **) argv + 6, &error) : NULL;
  GstCubeDevice *device = pipeline && !error ? gst_cube_device_find ("auto", &error) : NULL;
  if (!device) {
    g_printerr (
        "%s\n", error ? error->message : "usage: time-camera MEMORY RATE FRAMES BYTES CAPS ...");
    return 1;
  }

  guint64 rate = g_ascii_strtoull (argv[2], NULL, 10);
  Timing timing = { g_ascii_strtoull (argv[3], NULL, 10), rate > 0,
    .latencies = g_array_new (FALSE, FALSE, sizeof (GstClockTime)), .marks = g_async_queue_new () };
  g_autoptr (GstCaps) caps = gst_caps_from_string (argv[5]);
  g_autoptr (GstPad) in = get_sink_pad (pipeline, "in");
  g_autoptr (GstPad) out = get_sink_pad (pipeline, "out");
  GstSegment segment;

  prctl (PR_SET_TIMERSLACK, 1);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), exit_on_error, NULL, NULL);
  gst_pad_add_probe (out, GST_PAD_PROBE_TYPE_BUFFER, note_output, &timing, NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_send_event (in, gst_event_new_stream_start ("camera"));
  gst_pad_send_event (in, gst_event_new_caps (caps));
  gst_pad_send_event (in, gst_event_new_segment (&segment));

  g_autoptr (GstQuery) offer = gst_query_new_allocation (caps, TRUE);
  if (g_str_equal (argv[1], "pool"))
    gst_pad_query (in, offer);

  g_autoptr (GPtrArray) frames = camera_frames_new (offer, g_ascii_strtoull (argv[4], NULL, 10));
  for (guint i = 0; i < WARM_UP; i++)
    send_frame (in, frames, i, gst_util_get_timestamp ());
  g_async_queue_pop (timing.marks);

  GstClockTime start = gst_util_get_timestamp ();
  guint64 early_bytes = 0;
  for (guint64 i = 0; i < timing.frames; i++) {
    if (i == timing.frames / 10)
      early_bytes = count_bytes_held (device);
    send_frame (in, frames, i,
        rate ? await_arrival (start + (i + 1) * GST_SECOND / rate) : gst_util_get_timestamp ());
  }
  g_async_queue_pop (timing.marks);

  GstClockTime elapsed = gst_util_get_timestamp () - start;
  guint64 late_bytes = count_bytes_held (device);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  g_print ("{\"elapsed\": %" G_GUINT64_FORMAT ", \"early-bytes\": %" G_GUINT64_FORMAT
           ", \"late-bytes\": %" G_GUINT64_FORMAT ", \"latencies\": [",
      elapsed, early_bytes, late_bytes);
  for (guint i = 0; i < timing.latencies->len; i++)
    g_print (
        "%s%" G_GUINT64_FORMAT, i ? "," : "", g_array_index (timing.latencies, GstClockTime, i));
  g_print ("]}\n");
  return 0;
}
