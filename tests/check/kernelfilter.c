/* cudakernelfilter as an element. The Python tests check what its ops compute. */
#include "support.h"

#define WIDTH 4
#define FIELDS "format=U8, layout=bil, width=4, height=0, framerate=30/1"
#define PLAIN "video/x-cube, " FIELDS ", bands=2"
#define RESIDENT "video/x-cube(" GST_CAPS_FEATURE_MEMORY_CUBE "), " FIELDS ", bands=2"

static GstHarness *
filter_new (const gchar *ops, const gchar *input, const gchar *output)
{
  GstHarness *harness = test_harness_new ("cudakernelfilter");

  g_object_set (harness->element, "ops", ops, NULL);
  if (output)
    gst_harness_set_sink_caps_str (harness, output);
  gst_harness_set_src_caps_str (harness, input);
  return harness;
}

/* One line, in which band 1 is 10, 11, 12, 13, band 2 is 20, 21, 22, 23, and so on. */
static GstBuffer *
line_new (guint bands, GstCubeAllocator *allocator)
{
  GstBuffer *buffer =
      gst_buffer_new_allocate (GST_ALLOCATOR_CAST (allocator), (gsize) WIDTH * bands, NULL);

  for (guint i = 0; i < WIDTH * bands; i++)
    gst_buffer_memset (buffer, i, 10 * (i / WIDTH + 1) + i % WIDTH, 1);
  return buffer;
}

static GstBuffer *
process (GstHarness *harness, GstBuffer *input)
{
  assert_equals_int (gst_harness_push (harness, input), GST_FLOW_OK);
  return gst_harness_pull (harness);
}

/* The last pixel's last band: for "math(B1+B2)", 13 + 23. */
static gfloat
last_result (GstHarness *harness, GstBuffer *input)
{
  g_autoptr (GstBuffer) output = process (harness, input);
  gfloat value = 0;

  gst_buffer_extract (output, gst_buffer_get_size (output) - sizeof value, &value, sizeof value);
  return value;
}

static gfloat
next_result (GstHarness *harness)
{
  return last_result (harness, line_new (2, NULL));
}

static void
assert_output_caps (GstHarness *harness, const gchar *expected)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (harness->sinkpad);
  g_autoptr (GstCaps) wider = gst_caps_from_string (expected);
  g_autofree gchar *text = gst_caps_to_string (caps);

  fail_unless (gst_caps_is_subset (caps, wider), "the caps are %s", text);
}

/* Sets @ops, and keeps frames coming until the element answers with a message. Each frame must
 * give @before or, from some frame on, @after. */
static GstMessage *
change_ops (GstHarness *harness, const gchar *ops, gfloat before, gfloat after)
{
  const GstMessageType answers = GST_MESSAGE_ELEMENT | GST_MESSAGE_WARNING | GST_MESSAGE_ERROR;
  GstMessage *message = NULL;

  g_object_set (harness->element, "ops", ops, NULL);
  for (guint tries = 0; !message && tries < 6000; tries++) {
    gfloat result = next_result (harness);
    fail_unless (result == before || result == after, "a frame gave %g", result);
    before = result;
    message =
        gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (harness->element), 10 * GST_MSECOND, answers);
  }
  fail_unless (message != NULL, "nothing came of %s", ops);
  assert_equals_float (next_result (harness), after);
  fail_if (test_has_message (harness, answers));
  return message;
}

static void
assert_applied (GstHarness *harness, const gchar *ops, gfloat before, gfloat after)
{
  g_autoptr (GstMessage) message = change_ops (harness, ops, before, after);

  fail_unless (gst_message_has_name (message, "cube-ops-applied"));
}

static void
assert_refused (GstHarness *harness, const gchar *ops, gfloat result, const gchar *cause)
{
  g_autoptr (GstMessage) message = change_ops (harness, ops, result, result);
  g_autoptr (GError) warning = NULL;

  assert_equals_int (GST_MESSAGE_TYPE (message), GST_MESSAGE_WARNING);
  gst_message_parse_warning (message, &warning, NULL);
  assert_contains (warning->message, cause);
}

GST_START_TEST (test_plain_input_is_uploaded)
{
  g_autoptr (GstHarness) harness = filter_new ("math(sum=B1+B2)", PLAIN, NULL);
  g_autoptr (GstBuffer) output = process (harness, line_new (2, NULL));

  assert_output_caps (harness,
      "video/x-cube(" GST_CAPS_FEATURE_MEMORY_CUBE "), format=F32, layout=bil, width=4, height=0, "
      "bands=1, framerate=30/1, band-names=<sum>");
  fail_unless (gst_cube_buffer_get_device (output) == test_device ());
  assert_equals_float (next_result (harness), 36);
  assert_equals_uint64 (test_counter (harness->element, "frames"), 2);
  assert_equals_uint64 (test_counter (harness->element, "copies"), 2);
}
GST_END_TEST

GST_START_TEST (test_resident_input_is_not_copied)
{
  g_autoptr (GstHarness) harness = filter_new ("math(B1+B2)", RESIDENT, "video/x-cube");

  assert_equals_float (
      last_result (harness, line_new (2, gst_cube_allocator_get (test_device ()))), 36);
  assert_output_caps (harness, "video/x-cube, format=F32");
  assert_equals_uint64 (test_counter (harness->element, "copies"), 0);

  /* Caps do not guarantee where a buffer is. */
  assert_equals_float (next_result (harness), 36);
  assert_equals_uint64 (test_counter (harness->element, "copies"), 1);
}
GST_END_TEST

GST_START_TEST (test_named_device_takes_frames_from_another)
{
  g_autoptr (GstHarness) harness = test_harness_new ("cudakernelfilter");

  gst_element_set_state (harness->element, GST_STATE_READY);
  g_object_set (harness->element, "device", "host", "ops", "math(B1+B2)", NULL);
  gst_harness_play (harness);
  gst_harness_set_src_caps_str (harness, RESIDENT);

  g_autoptr (GstBuffer) input = line_new (2, gst_cube_allocator_get (test_device ()));
  g_autoptr (GstBuffer) output = process (harness, gst_buffer_ref (input));
  assert_equals_int (
      gst_cube_device_get_ordinal (gst_cube_buffer_get_device (output)), GST_CUBE_DEVICE_HOST);
  assert_equals_uint64 (test_counter (harness->element, "copies"), !test_device_is_host ());
  assert_equals_float (last_result (harness, gst_buffer_ref (input)), 36);
}
GST_END_TEST

GST_START_TEST (test_negotiation_compiles_nothing)
{
  g_autofree gchar *cache = g_canonicalize_filename ("cache", NULL);

  /* In an empty cache, any kernel that was needed would count as a compile. */
  g_setenv ("XDG_CACHE_HOME", cache, TRUE);
  g_autoptr (GstHarness) harness = filter_new ("snv", PLAIN, NULL);
  g_autoptr (GstCaps) video = gst_caps_from_string ("video/x-raw");

  assert_output_caps (harness, "video/x-cube(ANY), format=F32, bands=2");
  fail_if (gst_pad_peer_query_accept_caps (harness->srcpad, video));
  assert_equals_uint64 (test_counter (harness->element, "compiles"), 0);
  fail_if (test_has_message (harness, GST_MESSAGE_ERROR));
}
GST_END_TEST

static void
assert_one_error (GstHarness *harness, GstBuffer *input, const gchar *cause)
{
  fail_if (gst_harness_push (harness, input) == GST_FLOW_OK);

  g_autofree gchar *text = test_pop_text (harness, GST_MESSAGE_ERROR);
  assert_contains (text, cause);
  fail_if (test_has_message (harness, GST_MESSAGE_ERROR));
  assert_equals_int (gst_harness_buffers_in_queue (harness), 0);
}

GST_START_TEST (test_refused_output_names_convert)
{
  g_autoptr (GstHarness) harness = filter_new ("snv", PLAIN, "video/x-cube, format=U16");

  assert_one_error (harness, line_new (2, NULL), "convert");
}
GST_END_TEST

GST_START_TEST (test_buffer_of_the_wrong_size)
{
  g_autoptr (GstHarness) harness = filter_new ("snv", PLAIN, NULL);

  assert_one_error (harness, line_new (3, NULL), "12");
}
GST_END_TEST

GST_START_TEST (test_times_and_meta_pass_through)
{
  g_autoptr (GstHarness) harness = filter_new ("snv", PLAIN, NULL);
  g_autoptr (GstCaps) clock = gst_caps_new_empty_simple ("timestamp/x-camera");
  GstBuffer *input = line_new (2, NULL);
  GstCubeMeta *meta = gst_buffer_add_cube_meta (input, 7, 21, 1);

  meta->exposure = 2.5;
  meta->capture_time = 123456;
  meta->source = g_strdup ("scan.hdr");
  gst_buffer_add_reference_timestamp_meta (input, clock, 99, GST_CLOCK_TIME_NONE);
  GST_BUFFER_PTS (input) = GST_SECOND;
  GST_BUFFER_DURATION (input) = GST_MSECOND;
  GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_DISCONT);

  g_autoptr (GstBuffer) output = process (harness, input);
  meta = gst_buffer_get_cube_meta (output);
  fail_unless (meta && meta->number == 7 && meta->first_line == 21 && meta->lines == 1);
  fail_unless (meta->exposure == 2.5 && meta->capture_time == 123456);
  assert_equals_string (meta->source, "scan.hdr");
  fail_unless (gst_buffer_get_reference_timestamp_meta (output, clock));
  assert_equals_uint64 (GST_BUFFER_PTS (output), GST_SECOND);
  assert_equals_uint64 (GST_BUFFER_DURATION (output), GST_MSECOND);
  fail_unless (GST_BUFFER_IS_DISCONT (output));
}
GST_END_TEST

GST_START_TEST (test_caps_change)
{
  g_autoptr (GstHarness) harness = filter_new ("math(2*x)", PLAIN, "video/x-cube");

  assert_equals_float (next_result (harness), 46);
  gst_harness_set_src_caps_str (harness, "video/x-cube, " FIELDS ", bands=5, scale=4");
  assert_equals_float (last_result (harness, line_new (5, NULL)), 26.5);
  assert_output_caps (harness, "video/x-cube, bands=5");
  gst_harness_set_src_caps_str (harness, PLAIN);
  assert_equals_float (next_result (harness), 46);
  assert_equals_uint64 (test_counter (harness->element, "frames"), 3);
}
GST_END_TEST

GST_START_TEST (test_flush_starts_a_new_image)
{
  g_autoptr (GstHarness) harness = filter_new ("math(B1+B2)", PLAIN ", height=3", NULL);
  GstSegment segment;

  for (guint64 line = 0; line < 2; line++) {
    g_autoptr (GstBuffer) output = process (harness, line_new (2, NULL));
    assert_equals_uint64 (gst_buffer_get_cube_meta (output)->first_line, line);
  }

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_start ()));
  assert_equals_int (gst_harness_push (harness, line_new (2, NULL)), GST_FLOW_FLUSHING);
  fail_unless (gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE)));
  fail_unless (gst_harness_push_event (harness, gst_event_new_segment (&segment)));

  g_autoptr (GstBuffer) output = process (harness, line_new (2, NULL));
  assert_equals_uint64 (gst_buffer_get_cube_meta (output)->first_line, 0);
  assert_equals_float (next_result (harness), 36);
  fail_if (test_has_message (harness, GST_MESSAGE_ERROR));
}
GST_END_TEST

GST_START_TEST (test_steady_state_allocates_nothing)
{
  g_autoptr (GstHarness) harness = filter_new ("math(B1+B2)", PLAIN, NULL);
  GstCubeAllocator *allocator = gst_cube_allocator_get (test_device ());
  GstCubeAllocatorStatus warm, later;

  /* Each block is then an allocation of its own, so one that leaks shows at once. */
  gst_cube_allocator_set_block_limits (allocator, 2 << 20, 0);
  for (guint frame = 0; frame < 200; frame++) {
    assert_equals_float (next_result (harness), 36);
    if (frame == 20)
      gst_cube_allocator_get_status (allocator, &warm);
  }
  gst_cube_allocator_get_status (allocator, &later);
  assert_equals_uint64 (later.allocations, warm.allocations);

  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
  assert_equals_uint64 (test_counter (harness->element, "launches"), 200);
  fail_unless (test_counter (harness->element, "kernel-time") > 0);

  g_clear_pointer (&harness, test_harness_free);
  gst_cube_allocator_get_status (allocator, &later);
  assert_equals_uint64 (later.used, 0);
}
GST_END_TEST

GST_START_TEST (test_new_ops_apply_between_frames)
{
  g_autoptr (GstHarness) harness = filter_new ("math(B1+B2)", PLAIN, "video/x-cube");

  assert_equals_float (next_result (harness), 36);
  assert_applied (harness, "math(a=B1, b=B1-B2, c=B1*B2)", 36, 299);
  assert_output_caps (harness, "video/x-cube, bands=3");
}
GST_END_TEST

GST_START_TEST (test_new_limit_compiles_nothing)
{
#define LABEL(limit) "classify(highest, limit=" #limit ") | convert(format=F32)"
  g_autoptr (GstHarness) harness = filter_new (LABEL (22.5), PLAIN, NULL);

  assert_equals_float (next_result (harness), 2);
  guint64 compiles = test_counter (harness->element, "compiles");
  assert_applied (harness, LABEL (23.5), 2, 0);
  assert_equals_uint64 (test_counter (harness->element, "compiles"), compiles);
#undef LABEL
}
GST_END_TEST

/* @stage is all of a stage but the value of its gain, by which it multiplies the last band. */
static void
assert_gain_is_data (const gchar *stage)
{
  g_autofree gchar *twice = g_strconcat (stage, "2)", NULL);
  g_autofree gchar *half = g_strconcat (stage, "0.5)", NULL);
  g_autofree gchar *wrong = g_strconcat (stage, "[1, 2])", NULL);
  g_autoptr (GstHarness) harness = filter_new (twice, PLAIN, NULL);

  assert_equals_float (next_result (harness), 46);
  guint64 compiles = test_counter (harness->element, "compiles");
  assert_applied (harness, half, 46, 11.5f);
  assert_equals_uint64 (test_counter (harness->element, "compiles"), compiles);
  assert_refused (harness, wrong, 11.5f, "gain");
}

GST_START_TEST (test_users_values_change_while_playing)
{
  assert_ok (g_file_set_contents (
      "gain.c", "void pixel (const float *in, float *out) { out[0] = in[1] * gain; }", -1, &error));
  assert_gain_is_data ("pixel(gain.c, bands=1, gain=");
  if (test_device_is_host ())
    return;
  assert_ok (g_file_set_contents ("gain.cu",
      "#include <gst/cube/kernel.h>\n__constant__ float gain;\n"
      "extern \"C\" __global__ void run (GstCubeFrameView in, GstCubeFrameView out) {"
      "gst_cube_at<float> (out, 3, 0, 0) = gain * gst_cube_read (in, 3, 0, 1); }",
      -1, &error));
  assert_gain_is_data ("kernel(gain.cu, entry=run, bands=1, block=1, gain=");
}
GST_END_TEST

GST_START_TEST (test_bad_ops_leave_the_old_running)
{
  g_autoptr (GstHarness) harness = filter_new ("math(B1+B2)", PLAIN, "video/x-cube, bands=1");

  assert_equals_float (next_result (harness), 36);
  assert_refused (harness, "maths(B1)", 36, "maths");
  assert_refused (harness, "math(B3)", 36, "B3");
  assert_refused (harness, "sam(absent.csv)", 36, "absent.csv");
  assert_refused (harness, "snv", 36, "refuses");

  /* New caps go on with the chain that works. */
  gst_harness_set_src_caps_str (harness, PLAIN ", scale=2");
  assert_equals_float (next_result (harness), 18);
  assert_applied (harness, "math(B2-B1)", 18, 5);
}
GST_END_TEST

GST_START_TEST (test_region_that_has_gone_by_is_refused)
{
  g_autoptr (GstHarness) harness = filter_new ("math(B1+B2)", PLAIN, NULL);

  assert_equals_float (next_result (harness), 36);
  assert_refused (harness, "calibrate(white=region(0, 0, 2, 1))", 36, "gone by");
}
GST_END_TEST

/* Nothing may change under the branch @tail, which cannot take the new ops' output. */
static void
assert_objection (const gchar *tail, const gchar *cause)
{
  g_autofree gchar *line =
      g_strconcat ("cudaimagesrc is-live=true framerate=200/1 ! video/x-cube,width=8,height=0 ! "
                   "cudakernelfilter name=first ops=bands(500..900) ! tee name=t ! queue ! "
                   "fakesink t. ! queue ! ",
          tail, NULL);
  g_autoptr (GstElement) pipeline = gst_parse_launch (line, NULL);
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (pipeline), "first");
  g_autoptr (GstElement) last = gst_bin_get_by_name (GST_BIN (pipeline), "last");
  g_autoptr (GError) warning = NULL;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  while (test_counter (last, "frames") == 0)
    g_usleep (1000);
  g_object_set (filter, "ops", "bands(500..600)", NULL);

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline),
      GST_CLOCK_TIME_NONE, GST_MESSAGE_ELEMENT | GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  assert_equals_int (GST_MESSAGE_TYPE (message), GST_MESSAGE_WARNING);
  gst_message_parse_warning (message, &warning, NULL);
  assert_contains (warning->message, cause);
}

GST_START_TEST (test_our_own_elements_refuse_new_ops)
{
  assert_objection ("cudakernelfilter name=last ops=math(R800) ! fakesink", "800 nm");
  assert_objection ("cudaimagesink name=last location=out.hdr", "stacked");
}
GST_END_TEST

GST_START_TEST (test_last_of_many_changes_wins)
{
  g_autoptr (GstHarness) harness = filter_new ("math(B1)", PLAIN, NULL);

  assert_equals_float (next_result (harness), 13);
  g_object_set (harness->element, "ops", "math(B1+B1)", NULL);
  g_object_set (harness->element, "ops", "math(B1*B1)", NULL);
  g_object_set (harness->element, "ops", "math(B2)", NULL);
  for (guint tries = 0; tries < 6000 && next_result (harness) != 23; tries++)
    g_usleep (10 * G_TIME_SPAN_MILLISECOND);
  assert_equals_float (next_result (harness), 23);

  /* And stopping while one is being prepared is safe. */
  g_object_set (harness->element, "ops", "math(B2/B1)", NULL);
}
GST_END_TEST

/* Both bands of a line are a ramp of four, whose end is 1.5 from the mean, with a variance of 5/3.
 */
GST_START_TEST (test_statistics_wait_for_no_later_frame)
{
  g_autoptr (GstHarness) harness = filter_new ("rx(window=1)", PLAIN, NULL);

  for (guint i = 0; i < 20; i++)
    fail_unless (G_APPROX_VALUE (next_result (harness), 1.35, 1e-5));
}
GST_END_TEST

static void
assert_mean_of_frame (const GstStructure *message, guint64 frame)
{
  const GValue *spectrum = gst_structure_get_value (message, "spectrum");

  assert_equals_uint64 (g_value_get_uint64 (gst_structure_get_value (message, "frame")), frame);
  assert_equals_float (g_value_get_double (gst_value_array_get_value (spectrum, 1)), 21.5);
}

GST_START_TEST (test_mean_is_posted_without_a_later_frame)
{
  g_autoptr (GstHarness) harness = filter_new ("mean(window=1)", PLAIN, NULL);

  for (guint frame = 0; frame < 3; frame++) {
    assert_equals_float (next_result (harness), 21.5);

    g_autoptr (GstMessage) message = test_pop_message (harness, GST_MESSAGE_ELEMENT);
    assert_mean_of_frame (gst_message_get_structure (message), frame);
  }
}
GST_END_TEST

/* An application that is slower than the stream. */
static GstBusSyncReply
dawdle (GstBus *bus, GstMessage *message, gpointer unused)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ELEMENT)
    g_usleep (500);
  return GST_BUS_PASS;
}

enum {
  END_BY_EOS,
  END_BY_FLUSH,
  END_BY_ERROR,
  ENDS
};

GST_START_TEST (test_means_are_all_posted_in_order_before_the_end)
{
  g_autoptr (GstHarness) harness = filter_new ("mean(window=1)", PLAIN, NULL);
  g_autoptr (GstBus) bus = gst_element_get_bus (harness->element);

  gst_bus_set_sync_handler (bus, dawdle, NULL, NULL);
  for (guint frame = 0; frame < 200; frame++)
    gst_buffer_unref (process (harness, line_new (2, NULL)));
  if (__i__ == END_BY_ERROR)
    gst_harness_push (harness, line_new (3, NULL));
  else
    gst_harness_push_event (
        harness, __i__ == END_BY_EOS ? gst_event_new_eos () : gst_event_new_flush_stop (TRUE));
  for (guint frame = 0; frame < 200; frame++) {
    g_autoptr (GstMessage) message =
        gst_bus_pop_filtered (bus, GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR);
    fail_unless (message && gst_message_has_name (message, "cube-mean"), "frame %u", frame);
    assert_mean_of_frame (gst_message_get_structure (message), frame);
  }
}
GST_END_TEST

GST_START_TEST (test_a_chain_keeps_messages_until_they_are_popped)
{
  g_autoptr (GstCubeInfo) info =
      gst_cube_info_new (GST_CUBE_FORMAT_U8, GST_CUBE_LAYOUT_BIL, WIDTH, 1, 2);
  g_autoptr (GstCubePlan) plan = gst_cube_plan_new ("mean", info, NULL);
  g_autoptr (GstCubeStream) stream = gst_cube_stream_new (gst_cube_device_deal (NULL), NULL);
  g_autoptr (GstCubeChain) chain = gst_cube_chain_new (plan, stream, NULL);
  g_autoptr (GstBuffer) line = line_new (2, NULL);

  for (guint frame = 0; frame < 20; frame++)
    fail_unless (gst_cube_chain_push (chain, line, NULL));
  for (guint frame = 0; frame < 20; frame++) {
    g_autoptr (GstStructure) message = gst_cube_chain_pop_message (chain);
    assert_mean_of_frame (message, frame);
  }
  fail_if (gst_cube_chain_pop_message (chain));
}
GST_END_TEST

static Suite *
kernelfilter_suite (void)
{
  Suite *suite = suite_create ("kernelfilter");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_test (tcase, test_plain_input_is_uploaded);
  tcase_add_test (tcase, test_resident_input_is_not_copied);
  tcase_add_test (tcase, test_named_device_takes_frames_from_another);
  tcase_add_test (tcase, test_negotiation_compiles_nothing);
  tcase_add_test (tcase, test_refused_output_names_convert);
  tcase_add_test (tcase, test_buffer_of_the_wrong_size);
  tcase_add_test (tcase, test_times_and_meta_pass_through);
  tcase_add_test (tcase, test_caps_change);
  tcase_add_test (tcase, test_flush_starts_a_new_image);
  tcase_add_test (tcase, test_steady_state_allocates_nothing);
  tcase_add_test (tcase, test_new_ops_apply_between_frames);
  tcase_add_test (tcase, test_new_limit_compiles_nothing);
  tcase_add_test (tcase, test_users_values_change_while_playing);
  tcase_add_test (tcase, test_bad_ops_leave_the_old_running);
  tcase_add_test (tcase, test_region_that_has_gone_by_is_refused);
  tcase_add_test (tcase, test_our_own_elements_refuse_new_ops);
  tcase_add_test (tcase, test_last_of_many_changes_wins);
  tcase_add_test (tcase, test_statistics_wait_for_no_later_frame);
  tcase_add_test (tcase, test_mean_is_posted_without_a_later_frame);
  tcase_add_loop_test (tcase, test_means_are_all_posted_in_order_before_the_end, 0, ENDS);
  tcase_add_test (tcase, test_a_chain_keeps_messages_until_they_are_popped);
  return suite;
}

GST_CHECK_MAIN (kernelfilter)
