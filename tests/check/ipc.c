/* The C API for sharing, with both ends in this process. */
#include "support.h"

#include <sys/mman.h>

#define ADDRESS "./belt"
#define PATIENCE (60 * GST_SECOND)
#define LINE 64 /* bytes */
#define CAPS "video/x-cube, format=U8, layout=bil, width=16, height=0, bands=4, framerate=0/1"

#define FOR_EACH_BACKEND(backend) \
  for (GstCubeIpcBackend backend = test_device_is_host () ? GST_CUBE_IPC_BACKEND_MEMFD \
                                                          : GST_CUBE_IPC_BACKEND_VMM; \
       backend <= \
       (test_device_is_host () ? GST_CUBE_IPC_BACKEND_MEMFD : GST_CUBE_IPC_BACKEND_LEGACY); \
       backend++)

typedef struct {
  GstCubeIpcServer *server;
  GstCubeIpcClient *client;
} Pair;

static void
pair_clear (Pair *pair)
{
  g_clear_pointer (&pair->client, gst_cube_ipc_client_free);
  g_clear_pointer (&pair->server, gst_cube_ipc_server_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pair, pair_clear)

static GstCubeIpcClient *
join (gboolean leaky)
{
  GstCubeIpcClient *client = NULL;

  assert_ok (client = gst_cube_ipc_client_new (ADDRESS, NULL, leaky, &error));
  assert_ok (gst_cube_ipc_client_connect (client, PATIENCE, &error) == GST_CUBE_IPC_OK);
  return client;
}

static void
set_caps (GstCubeIpcServer *server, const gchar *text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);

  assert_ok (gst_cube_ipc_server_set_caps (server, caps, &error));
}

static Pair
pair_new (GstCubeIpcBackend backend, gboolean leaky)
{
  Pair pair = { 0 };

  assert_ok (pair.server = gst_cube_ipc_server_new (
                 &(GstCubeIpcServerSettings){ ADDRESS, NULL, backend, -1 }, &error));
  set_caps (pair.server, CAPS);
  pair.client = join (leaky);
  return pair;
}

static GstBuffer *
frame_new (guint8 value, gsize size)
{
  GstBuffer *buffer =
      gst_buffer_new_allocate (GST_ALLOCATOR (gst_cube_allocator_get (test_device ())), size, NULL);

  gst_buffer_memset (buffer, 0, value, size);
  return buffer;
}

/* Takes @buffer. */
static void
send_frame (Pair *pair, GstBuffer *buffer)
{
  assert_ok (gst_cube_ipc_server_send (pair->server, buffer, PATIENCE, &error) == GST_CUBE_IPC_OK);
  gst_buffer_unref (buffer);
}

static GstSample *
take (Pair *pair)
{
  GstSample *frame = NULL;

  assert_ok (gst_cube_ipc_client_next (pair->client, PATIENCE, &frame, &error) == GST_CUBE_IPC_OK);
  return frame;
}

/* The value of every byte. */
static guint8
value_of (GstSample *frame)
{
  GstMapInfo map;

  fail_unless (gst_buffer_map (gst_sample_get_buffer (frame), &map, GST_MAP_READ));
  guint8 value = map.data[0];
  fail_unless (memcmp (map.data, map.data + 1, map.size - 1) == 0);
  gst_buffer_unmap (gst_sample_get_buffer (frame), &map);
  return value;
}

static guint64
bytes_in_use (void)
{
  GstCubeAllocatorStatus status;

  gst_cube_allocator_get_status (gst_cube_allocator_get (test_device ()), &status);
  return status.used;
}

#define await(condition) \
  for (guint tries = 0; !(condition); g_usleep (1000)) \
  fail_if (++tries > GST_TIME_AS_MSECONDS (PATIENCE), "never %s", #condition)

GST_START_TEST (an_import_is_the_exported_memory)
{
  FOR_EACH_BACKEND (backend)
  {
    g_autoptr (GstMemory) neighbour = gst_cube_ipc_alloc (backend, test_device (), 1000, NULL);
    g_autoptr (GstBuffer) buffer = gst_buffer_new ();
    g_autoptr (GstCubeIpcExport) export = NULL;
    g_autoptr (GstMemory) import = NULL;
    g_autoptr (GstCubeStream) stream = test_stream_new ();
    GstMapInfo map;

    assert_ok (gst_cube_ipc_backend_is_available (backend, test_device (), &error));
    gst_buffer_append_memory (buffer, gst_cube_ipc_alloc (backend, test_device (), 1000, NULL));
    gst_buffer_memset (buffer, 0, 7, 1000);
    assert_ok (export = gst_cube_ipc_export_new (gst_buffer_peek_memory (buffer, 0), &error));
    fail_if (gst_buffer_is_all_memory_writable (buffer));

    GstCubeIpcDescriptor descriptor = *gst_cube_ipc_export_get_descriptor (export);
    assert_equals_int (descriptor.backend, backend);
    assert_equals_uint64 (descriptor.size, 1000);
    assert_equals_uint64 (descriptor.offset, 1024);
    assert_equals_string (descriptor.device_uuid, gst_cube_device_get_uuid (test_device ()));
    assert_ok (import = gst_cube_ipc_import (&descriptor, &error));
    fail_unless (gst_memory_map (import, &map, GST_MAP_READ));
    fail_unless (gst_buffer_memcmp (buffer, 0, map.data, 1000) == 0);
    gst_memory_unmap (import, &map);

    fail_if (gst_memory_map (import, &map, GST_MAP_WRITE));
    assert_fails (
        gst_cube_memory_begin (import, GST_MAP_WRITE, stream, &error), FRAME, "read-only");
    assert_fails (gst_cube_ipc_export_new (import, &error), FRAME, "cannot be exported");
    descriptor.offset = descriptor.allocation_size - 999;
    assert_fails (gst_cube_ipc_import (&descriptor, &error), PEER, "outside its memory");
    descriptor.offset = G_MAXUINT64 - 10;
    assert_fails (gst_cube_ipc_import (&descriptor, &error), PEER, "outside its memory");
    descriptor.offset = 0;
    descriptor.allocation_size *= 2;
    fail_if (gst_cube_ipc_import (&descriptor, NULL));
  }
}
GST_END_TEST;

GST_START_TEST (the_system_refuses_to_write_to_an_import)
{
  g_autoptr (GstBuffer) buffer = frame_new (7, LINE);
  g_autoptr (GstCubeIpcExport) export =
      gst_cube_ipc_export_new (gst_buffer_peek_memory (buffer, 0), NULL);
  const GstCubeIpcDescriptor *descriptor = gst_cube_ipc_export_get_descriptor (export);
  g_autoptr (GstMemory) import = gst_cube_ipc_import (descriptor, NULL);
  g_autoptr (GstCubeStream) stream = test_stream_new ();
  guint8 bytes[LINE] = { 0 };
  GstCubeView view;

  fail_unless (gst_cube_memory_get_view (import, &view));
  if (test_device_is_host ())
    fail_unless (mprotect (view.pointer, LINE, PROT_READ | PROT_WRITE) != 0);
  else
    fail_if (gst_cube_stream_copy (stream, view.pointer, bytes, LINE, NULL) &&
        gst_cube_stream_synchronize (stream, NULL));
}
GST_END_TEST;

GST_START_TEST (caps_times_segments_and_metas_arrive)
{
  const gchar *later =
      "video/x-cube(memory:CubeMemory), format=U16, layout=bip, width=16, height=8, "
      "bands=2, framerate=25/1, wavelengths=<400.1, 0.30000000000000004>, "
      "band-names=<\"a, \\\"b\\\"\", \"µ\">, lens=wide, focus=(guint64)3";
  g_autoptr (GstCaps) expected = gst_caps_from_string (later);
  g_autoptr (GstCaps) reference = gst_caps_from_string ("timestamp/x-ptp, domain=3");
  g_auto (Pair) pair = pair_new (GST_CUBE_IPC_BACKEND_AUTO, FALSE);
  GstBuffer *buffer = frame_new (2, 3 * LINE);
  GstCubeMeta *meta = gst_buffer_add_cube_meta (buffer, 41, 5, 3);
  const GstCubeIpcTiming timing = { TRUE, 3, 40, 50 };
  GstSegment segment;

  gst_meta_register_custom ("Encoder", (const gchar *[]){ NULL }, NULL, NULL, NULL);
  gst_structure_set (gst_custom_meta_get_structure (gst_buffer_add_custom_meta (buffer, "Encoder")),
      "ticks", G_TYPE_INT, 77, NULL);
  gst_buffer_add_reference_timestamp_meta (buffer, reference, 88, 99);
  meta->exposure = 1.5;
  meta->capture_time = 123;
  meta->source = g_strdup ("scan \xff.hdr");
  GST_BUFFER_PTS (buffer) = 1000;
  GST_BUFFER_DURATION (buffer) = 10;
  GST_BUFFER_OFFSET (buffer) = 6;
  GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_MARKER);
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_segment_do_seek (
      &segment, 2, GST_FORMAT_TIME, 0, GST_SEEK_TYPE_SET, 900, GST_SEEK_TYPE_SET, 5000, NULL);

  send_frame (&pair, frame_new (1, LINE));
  set_caps (pair.server, later);
  gst_cube_ipc_server_set_segment (pair.server, &segment, &timing);
  send_frame (&pair, buffer);

  g_autoptr (GstSample) before = take (&pair);
  g_autoptr (GstSample) after = take (&pair);
  assert_equals_string (
      gst_structure_get_string (gst_caps_get_structure (gst_sample_get_caps (before), 0), "format"),
      "U8");
  assert_equals_int (value_of (before), 1);
  assert_equals_int (value_of (after), 2);
  fail_unless (gst_caps_is_strictly_equal (gst_sample_get_caps (after), expected));
  fail_unless (gst_segment_is_equal (gst_sample_get_segment (after), &segment));
  fail_unless (memcmp (gst_cube_ipc_client_get_timing (pair.client), &timing, sizeof timing) == 0);

  buffer = gst_sample_get_buffer (after);
  fail_unless (GST_BUFFER_PTS (buffer) == 1000 && GST_BUFFER_DURATION (buffer) == 10 &&
      GST_BUFFER_OFFSET (buffer) == 6 && !GST_BUFFER_DTS_IS_VALID (buffer));
  assert_equals_int (
      GST_BUFFER_FLAGS (buffer) & ~GST_BUFFER_FLAG_TAG_MEMORY, GST_BUFFER_FLAG_MARKER);
  meta = gst_buffer_get_cube_meta (buffer);
  fail_unless (meta->number == 41 && meta->first_line == 5 && meta->lines == 3 &&
      meta->exposure == 1.5 && meta->capture_time == 123);
  assert_equals_string (meta->source, "scan \xff.hdr");
  assert_equals_uint64 (gst_buffer_get_reference_timestamp_meta (buffer, reference)->timestamp, 88);
  assert_equals_int (
      g_value_get_int (gst_structure_get_value (
          gst_custom_meta_get_structure (gst_buffer_get_custom_meta (buffer, "Encoder")), "ticks")),
      77);
}
GST_END_TEST;

GST_START_TEST (a_frame_outlives_its_client_and_its_server)
{
  FOR_EACH_BACKEND (backend)
  {
    g_auto (Pair) pair = pair_new (backend, FALSE);

    send_frame (&pair, frame_new (9, LINE));
    send_frame (&pair, frame_new (10, LINE));

    GstSample *frame = take (&pair);
    pair_clear (&pair);
    await (bytes_in_use () == 256);
    gst_cube_allocator_trim (gst_cube_allocator_get (test_device ()));

    g_auto (Pair) next = pair_new (backend, FALSE);
    for (guint i = 0; i < 10; i++) {
      send_frame (&next, frame_new (0, LINE));
      gst_sample_unref (take (&next));
    }
    assert_equals_int (value_of (frame), 9);
    gst_sample_unref (frame);
    await (bytes_in_use () == 0);
  }
}
GST_END_TEST;

GST_START_TEST (a_pool_does_not_rewrite_a_shared_frame)
{
  g_auto (Pair) pair = pair_new (GST_CUBE_IPC_BACKEND_AUTO, FALSE);
  g_autoptr (GstBufferPool) pool =
      gst_cube_buffer_pool_new (gst_cube_allocator_get (test_device ()));
  GstStructure *config = gst_buffer_pool_get_config (pool);
  GstBuffer *buffer;

  gst_buffer_pool_config_set_params (config, NULL, LINE, 1, 1);
  fail_unless (
      gst_buffer_pool_set_config (pool, config) && gst_buffer_pool_set_active (pool, TRUE));
  for (guint i = 0; i < 5; i++) {
    fail_unless (gst_buffer_pool_acquire_buffer (pool, &buffer, NULL) == GST_FLOW_OK);
    gst_buffer_memset (buffer, 0, i, LINE);
    send_frame (&pair, buffer);
  }
  for (guint i = 0; i < 5; i++) {
    g_autoptr (GstSample) frame = take (&pair);
    assert_equals_int (value_of (frame), i);
  }
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (a_leaky_client_gets_the_newest_and_holds_four)
{
  g_auto (Pair) pair = pair_new (GST_CUBE_IPC_BACKEND_AUTO, TRUE);
  g_autoptr (GPtrArray) held = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_sample_unref);
  GstCubeIpcCounters counters;
  GstSample *frame;

  for (guint i = 1; i <= 50; i++) {
    GstBuffer *buffer = frame_new (i, LINE);
    assert_ok (gst_cube_memory_synchronize (gst_buffer_peek_memory (buffer, 0), &error));
    send_frame (&pair, buffer);
    if (i % 10 == 0 && i < 50) {
      g_ptr_array_add (held, frame = take (&pair));
      assert_equals_int (value_of (frame), i);
      fail_unless (GST_BUFFER_IS_DISCONT (gst_sample_get_buffer (frame)));
    }
  }
  assert_equals_int (
      gst_cube_ipc_client_next (pair.client, 50 * GST_MSECOND, &frame, NULL), GST_CUBE_IPC_TIMEOUT);
  g_ptr_array_remove_index (held, 0);
  g_ptr_array_add (held, frame = take (&pair));
  assert_equals_int (value_of (frame), 50);
  gst_cube_ipc_client_get_counters (pair.client, &counters);
  fail_unless (counters.frames == 5 && counters.dropped == 45 && counters.imports == 1);
}
GST_END_TEST;

static guint
count_mappings (void)
{
  g_autofree gchar *maps = NULL;
  guint count = 0;

  fail_unless (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  for (const gchar *at = maps; (at = strstr (at, "memfd:gstcube")); at++)
    count++;
  return count;
}

GST_START_TEST (memory_that_the_heap_lets_go_is_unmapped)
{
  g_auto (Pair) pair = pair_new (GST_CUBE_IPC_BACKEND_MEMFD, FALSE);
  GstCubeAllocator *host =
      gst_cube_allocator_get (gst_cube_device_get (GST_CUBE_DEVICE_HOST, NULL));
  GstSample *frame;

  for (gsize lines = 1; lines <= 4096; lines *= 8) {
    send_frame (&pair, frame_new (1, lines * LINE));
    gst_sample_unref (take (&pair));
  }
  assert_equals_int (count_mappings (), 10);
  await ((gst_cube_allocator_trim (host),
      gst_cube_ipc_client_next (pair.client, 0, &frame, NULL) == GST_CUBE_IPC_TIMEOUT &&
          count_mappings () == 0));
}
GST_END_TEST;

GST_START_TEST (waits_time_out_flush_and_end)
{
  g_auto (Pair) pair = { gst_cube_ipc_server_new (
      &(GstCubeIpcServerSettings){ ADDRESS, .wait_for_consumers = 1 }, NULL) };
  g_autoptr (GstBuffer) buffer = frame_new (1, LINE);
  g_autoptr (GstBuffer) ragged = frame_new (1, LINE + 1);
  GstSample *frame;

  assert_fails (gst_cube_ipc_server_send (pair.server, buffer, 0, &error) != GST_CUBE_IPC_ERROR,
      FRAME, "before its caps");
  set_caps (pair.server, CAPS);
  assert_fails (gst_cube_ipc_server_send (pair.server, ragged, 0, &error) != GST_CUBE_IPC_ERROR,
      FRAME, "whole lines");
  assert_equals_int (
      gst_cube_ipc_server_send (pair.server, buffer, GST_MSECOND, NULL), GST_CUBE_IPC_TIMEOUT);
  pair.client = join (FALSE);
  send_frame (&pair, gst_buffer_ref (buffer));
  gst_cube_ipc_client_set_flushing (pair.client, TRUE);
  assert_equals_int (
      gst_cube_ipc_client_next (pair.client, PATIENCE, &frame, NULL), GST_CUBE_IPC_FLUSHING);
  gst_cube_ipc_client_set_flushing (pair.client, FALSE);
  gst_sample_unref (take (&pair));

  assert_ok (gst_cube_ipc_server_finish (pair.server, PATIENCE, &error) == GST_CUBE_IPC_OK);
  g_autoptr (GstCubeIpcClient) late = join (FALSE);
  for (guint i = 0; i < 2; i++) {
    assert_equals_int (
        gst_cube_ipc_client_next (pair.client, PATIENCE, &frame, NULL), GST_CUBE_IPC_END);
    assert_equals_int (gst_cube_ipc_client_next (late, PATIENCE, &frame, NULL), GST_CUBE_IPC_END);
  }
}
GST_END_TEST;

/* The running time of a sample in the consumer's pipeline. */
static GstClockTime
pull_running_time (GstHarness *harness, GstClockTime pts)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (harness);
  g_autoptr (GstEvent) event = gst_pad_get_sticky_event (harness->sinkpad, GST_EVENT_SEGMENT, 0);
  const GstSegment *segment;

  assert_equals_uint64 (GST_BUFFER_PTS (buffer), pts);
  gst_event_parse_segment (event, &segment);
  return gst_segment_to_running_time (segment, GST_FORMAT_TIME, pts);
}

static void
send_at (Pair *pair, GstClockTime pts)
{
  GstBuffer *buffer = frame_new (1, LINE);

  GST_BUFFER_PTS (buffer) = pts;
  send_frame (pair, buffer);
}

GST_START_TEST (frames_land_on_the_consumers_running_time)
{
  g_auto (Pair) pair = { gst_cube_ipc_server_new (
      &(GstCubeIpcServerSettings){ ADDRESS, .wait_for_consumers = 1 }, NULL) };
  g_autoptr (GstHarness) harness = test_harness_new ("cubeipcsrc");
  const GstClockTime hour = 3600 * GST_SECOND;
  GstClockTimeDiff now = (GstClockTimeDiff) gst_util_get_timestamp ();

  /* The consumer has been playing since the clock was half as old, and the producer for an hour. */
  gst_harness_use_systemclock (harness);
  gst_element_set_base_time (harness->element, now - now / 2);
  g_object_set (harness->element, "address", ADDRESS, NULL);
  gst_harness_play (harness);
  set_caps (pair.server, CAPS);

  gst_cube_ipc_server_set_segment (pair.server, NULL,
      &(GstCubeIpcTiming){ TRUE, 0, 30 * GST_MSECOND, now - (GstClockTimeDiff) hour });
  send_at (&pair, hour + 500 * GST_SECOND);
  GstClockTime captured = pull_running_time (harness, hour + 500 * GST_SECOND) - now / 2;
  fail_unless (captured > 499 * GST_SECOND && captured < 501 * GST_SECOND);
  assert_equals_uint64 (gst_harness_query_latency (harness), 40 * GST_MSECOND);

  /* A stream that is not live plays from when it arrives, at its own spacing. */
  gst_cube_ipc_server_set_segment (pair.server, NULL, &(GstCubeIpcTiming){ FALSE, 1 });
  GstClockTime before = gst_element_get_current_running_time (harness->element);
  send_at (&pair, hour);
  GstClockTime start = pull_running_time (harness, hour);
  fail_unless (start >= before && start <= gst_element_get_current_running_time (harness->element));
  send_at (&pair, hour + 40 * GST_MSECOND);
  assert_equals_uint64 (
      pull_running_time (harness, hour + 40 * GST_MSECOND), start + 40 * GST_MSECOND);
  assert_equals_uint64 (gst_harness_query_latency (harness), 0);
}
GST_END_TEST;

static GstStateChangeReturn (*change_state) (GstElement *sink, GstStateChange transition);
static gulong holding_probe;

static GstStateChangeReturn
change_state_after_a_frame (GstElement *sink, GstStateChange transition)
{
  if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING) {
    gst_pad_remove_probe (sink->sinkpads->data, holding_probe);
    g_usleep (G_USEC_PER_SEC / 4);
  }
  return change_state (sink, transition);
}

GST_START_TEST (a_sink_starts_playing_with_no_consumer_whenever_its_first_frame_comes)
{
  g_autoptr (GstElement) pipeline = gst_parse_launch (
      "cudaimagesrc ! video/x-cube, width=16, height=4, bands=4 ! cubeipcsink name=tx "
      "address=" ADDRESS,
      NULL);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "tx");
  GstElementClass *klass = GST_ELEMENT_GET_CLASS (sink);

  holding_probe = gst_pad_add_probe (
      sink->sinkpads->data, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, NULL, NULL, NULL);
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  while (!gst_pad_is_blocking (sink->sinkpads->data))
    g_usleep (1000);
  change_state = klass->change_state;
  klass->change_state = change_state_after_a_frame;
  assert_equals_int (gst_element_set_state (pipeline, GST_STATE_PLAYING), GST_STATE_CHANGE_SUCCESS);
  klass->change_state = change_state;

  g_autoptr (GstHarness) consumer = gst_harness_new_parse ("cudaipcsrc address=" ADDRESS);
  gst_harness_play (consumer);
  g_autoptr (GstBuffer) frame = gst_harness_pull (consumer);
  assert_equals_uint64 (gst_buffer_get_cube_meta (frame)->number, 0);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}
GST_END_TEST;

static Suite *
ipc_suite (void)
{
  Suite *suite = suite_create ("ipc");
  TCase *cases = tcase_create ("general");

  suite_add_tcase (suite, cases);
  tcase_add_test (cases, an_import_is_the_exported_memory);
  tcase_add_test (cases, the_system_refuses_to_write_to_an_import);
  tcase_add_test (cases, caps_times_segments_and_metas_arrive);
  tcase_add_test (cases, a_frame_outlives_its_client_and_its_server);
  tcase_add_test (cases, a_pool_does_not_rewrite_a_shared_frame);
  tcase_add_test (cases, a_leaky_client_gets_the_newest_and_holds_four);
  tcase_add_test (cases, memory_that_the_heap_lets_go_is_unmapped);
  tcase_add_test (cases, waits_time_out_flush_and_end);
  tcase_add_test (cases, frames_land_on_the_consumers_running_time);
  tcase_add_test (cases, a_sink_starts_playing_with_no_consumer_whenever_its_first_frame_comes);
  return suite;
}

GST_CHECK_MAIN (ipc)
