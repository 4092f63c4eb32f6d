#include "support.h"

#include <malloc.h>

#define PERIOD (10 * GST_MSECOND)

/* Frames of four columns and two rows, a hundred a second. */
static GstHarness *
harness_with (const gchar *property, ...)
{
  GstHarness *harness = test_harness_new ("cudaimageupload");
  va_list values;

  va_start (values, property);
  g_object_set_valist (G_OBJECT (harness->element), property, values);
  va_end (values);
  gst_harness_set_src_caps_str (
      harness, "video/x-raw,format=GRAY8,width=4,height=2,framerate=100/1");
  return harness;
}

static GstBuffer *
new_frame (const gchar *samples)
{
  return gst_buffer_new_memdup (samples, strlen (samples));
}

static void
push_numbered (GstHarness *harness, guint64 number, const gchar *samples)
{
  GstBuffer *frame = new_frame (samples);

  GST_BUFFER_OFFSET (frame) = number;
  GST_BUFFER_OFFSET_END (frame) = number + 1;
  GST_BUFFER_PTS (frame) = number * PERIOD;
  GST_BUFFER_DURATION (frame) = PERIOD;
  assert_equals_int (gst_harness_push (harness, frame), GST_FLOW_OK);
}

static GstBuffer *
pull_holding (GstHarness *harness, const gchar *samples)
{
  GstBuffer *buffer = gst_harness_try_pull (harness);

  fail_unless (buffer != NULL, "no buffer holds %s", samples);
  fail_unless (gst_cube_buffer_get_device (buffer) == test_device ());
  gst_check_buffer_data (buffer, samples, strlen (samples));
  return buffer;
}

GST_START_TEST (test_video_meta_gives_stride_and_offset)
{
  g_autoptr (GstHarness) harness = harness_with (NULL);
  const gchar *stored[] = { "...abcd...efgh", ".abcd.efgh..", "..abcdefgh" };

  for (guint i = 0; i < G_N_ELEMENTS (stored); i++) {
    GstBuffer *frame = new_frame (stored[i]);
    gsize offsets[GST_VIDEO_MAX_PLANES] = { strcspn (stored[i], "a") };
    gint strides[GST_VIDEO_MAX_PLANES] = { (gint) (strcspn (stored[i], "e") - offsets[0]) };
    gst_buffer_add_video_meta_full (frame, 0, GST_VIDEO_FORMAT_GRAY8, 4, 2, 1, offsets, strides);
    gst_harness_push (harness, frame);
    gst_buffer_unref (pull_holding (harness, "abcdefgh"));
  }
}
GST_END_TEST

GST_START_TEST (test_video_meta_beyond_the_buffer_is_one_error)
{
  g_autoptr (GstHarness) harness = harness_with (NULL);
  GstBuffer *frame = new_frame ("abcdefgh");

  gst_buffer_add_video_meta (frame, 0, GST_VIDEO_FORMAT_GRAY8, 4, 2)->stride[0] = 16;
  fail_if (gst_harness_push (harness, frame) == GST_FLOW_OK);
  fail_if (gst_harness_push (harness, new_frame ("abcdefgh")) == GST_FLOW_OK);

  g_autofree gchar *message = test_pop_text (harness, GST_MESSAGE_ERROR);
  assert_contains (message, "has 8 bytes, and its GstVideoMeta needs 20");
  fail_if (test_has_message (harness, GST_MESSAGE_ERROR));
}
GST_END_TEST

GST_START_TEST (test_video_meta_shows_a_wrong_packing)
{
  g_autoptr (GstHarness) harness = test_harness_new ("cudaimageupload");
  GstBuffer *packed = gst_buffer_new_memdup ("\1\0\0\1\0\0\1\0\0\1\0\0..", 14);
  GstBuffer *unpacked = new_frame ("aabbccddeeffgghh");

  g_object_set (harness->element, "packing", GST_CUBE_PACKING_MONO12P, NULL);
  gst_harness_set_src_caps_str (
      harness, "video/x-raw,format=GRAY16_LE,width=8,height=1,framerate=0/1");
  gst_buffer_add_video_meta (packed, 0, GST_VIDEO_FORMAT_GRAY16_LE, 8, 1)->stride[0] = 14;
  g_autoptr (GstBuffer) line = gst_harness_push_and_pull (harness, packed);
  gst_check_buffer_data (line, (guint16[]){ 1, 0, 1, 0, 1, 0, 1, 0 }, 16);

  gst_buffer_add_video_meta (unpacked, 0, GST_VIDEO_FORMAT_GRAY16_LE, 8, 1);
  fail_if (gst_harness_push (harness, unpacked) == GST_FLOW_OK);
  g_autofree gchar *message = test_pop_text (harness, GST_MESSAGE_ERROR);
  assert_contains (message, "packing=none");
}
GST_END_TEST

static gboolean
is_offered_cuda (const gchar *camera_caps)
{
  g_autoptr (GstHarness) harness = test_harness_new ("cudaimageupload");
  g_autoptr (GstCaps) cuda = gst_caps_from_string ("video/x-raw(memory:CUDAMemory)");
  g_autofree gchar *description = g_strdup_printf ("capsfilter caps=\"%s\"", camera_caps);
  g_autoptr (GstElement) camera = gst_object_ref_sink (gst_parse_launch (description, NULL));
  g_autoptr (GstPad) own = gst_pad_get_peer (harness->srcpad);

  gst_pad_unlink (harness->srcpad, own);
  assert_equals_int (gst_pad_link (camera->srcpads->data, own), GST_PAD_LINK_OK);

  g_autoptr (GstCaps) offered = gst_pad_query_caps (own, NULL);
  return gst_caps_can_intersect (offered, cuda);
}

GST_START_TEST (test_cuda_memory_is_the_last_resort)
{
  fail_unless (is_offered_cuda ("video/x-raw(memory:CUDAMemory); video/x-raw,format=NV12"));
  fail_if (is_offered_cuda ("video/x-raw(memory:CUDAMemory); video/x-raw,format=GRAY8"));
}
GST_END_TEST

GST_START_TEST (test_skip_ends_a_strip_and_moves_the_next)
{
  g_autoptr (GstHarness) harness = harness_with ("lines", 3, "exposure", 1.5, NULL);

  push_numbered (harness, 100, "aaaaAAAA");
  push_numbered (harness, 101, "bbbbBBBB");
  push_numbered (harness, 107, "ccccCCCC");
  gst_harness_push_event (harness, gst_event_new_eos ());

  g_autoptr (GstBuffer) before = pull_holding (harness, "aaaaAAAAbbbbBBBB");
  g_autoptr (GstBuffer) after = pull_holding (harness, "ccccCCCC");
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (after);
  assert_equals_uint64 (GST_BUFFER_PTS (before), 100 * PERIOD);
  assert_equals_uint64 (GST_BUFFER_DURATION (before), 2 * PERIOD);
  fail_unless (GST_BUFFER_IS_DISCONT (after));
  fail_unless (meta->number == 1 && meta->first_line == 7 && meta->lines == 1);
  fail_unless (meta->exposure == 1.5 && GST_CLOCK_TIME_IS_VALID (meta->capture_time));
  assert_equals_uint64 (test_counter (harness->element, "dropped"), 5);
  fail_unless (test_has_message (harness, GST_MESSAGE_WARNING));
}
GST_END_TEST

GST_START_TEST (test_skips_by_timestamps)
{
  static const struct {
    gboolean free_running;
    guint milliseconds[6];
    guint64 dropped;
  } cases[] = {
    { TRUE, { 0, 10, 20, 50, 60, 80 }, 3 },
    { TRUE, { 0, 13, 20, 28, 41, 50 }, 0 }, /* jitter */
    { TRUE, { 0, 25, 50, 75, 125, 150 }, 1 }, /* slower than its caps */
    { FALSE, { 0, 10, 20, 500, 510, 900 }, 0 },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) harness = harness_with ("free-running", cases[i].free_running, NULL);
    for (guint n = 0; n < G_N_ELEMENTS (cases[i].milliseconds); n++) {
      GstBuffer *frame = new_frame ("abcdefgh");
      GST_BUFFER_PTS (frame) = cases[i].milliseconds[n] * GST_MSECOND;
      gst_harness_push (harness, frame);
    }
    assert_equals_uint64 (test_counter (harness->element, "dropped"), cases[i].dropped);
  }
}
GST_END_TEST

GST_START_TEST (test_skip_never_shifts_a_wheels_bands)
{
  g_autoptr (GstHarness) harness = harness_with ("mode", GST_CUBE_CAMERA_BANDS, "bands", 3, NULL);

  push_numbered (harness, 0, "xxxxxxxx");
  push_numbered (harness, 2, "zzzzzzzz");
  push_numbered (harness, 3, "aaaaaaaa");
  push_numbered (harness, 4, "bbbbbbbb");
  push_numbered (harness, 5, "cccccccc");

  g_autoptr (GstBuffer) image = pull_holding (harness, "aaaaaaaabbbbbbbbcccccccc");
  assert_equals_uint64 (gst_buffer_get_cube_meta (image)->number, 1);
  assert_equals_uint64 (test_counter (harness->element, "dropped"), 3);
}
GST_END_TEST

GST_START_TEST (test_strip_has_one_exposure_one_shape_and_nothing_flushed)
{
  g_autoptr (GstHarness) harness = harness_with ("lines", 8, NULL);
  GstSegment segment;

  push_numbered (harness, 0, "xxxxxxxx");
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (harness, gst_event_new_flush_start ());
  gst_harness_push_event (harness, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (harness, gst_event_new_segment (&segment));
  push_numbered (harness, 50, "aaaaaaaa");
  g_object_set (harness->element, "exposure", 2.0, NULL);
  push_numbered (harness, 51, "bbbbbbbb");
  assert_equals_uint64 (gst_harness_query_latency (harness), 7 * PERIOD);
  gst_harness_set_src_caps_str (harness, "video/x-raw,format=GRAY8,width=4,height=1,framerate=0/1");
  gst_buffer_unref (pull_holding (harness, "aaaaaaaa"));
  gst_buffer_unref (pull_holding (harness, "bbbbbbbb"));
  assert_equals_uint64 (test_counter (harness->element, "dropped"), 0);
}
GST_END_TEST

static void
scribble (gpointer samples)
{
  memset (samples, '!', 8);
}

static GstPadProbeReturn
expect_scribble (GstPad *pad, GstPadProbeInfo *info, gpointer samples)
{
  assert_equals_string (samples, "!!!!!!!!");
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (test_camera_has_its_buffer_back_before_the_push)
{
  g_autoptr (GstHarness) harness = harness_with (NULL);
  gchar samples[] = "abcdefgh";

  gst_pad_add_probe (harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, expect_scribble, samples, NULL);
  gst_harness_push (harness, gst_buffer_new_wrapped_full (0, samples, 8, 0, 8, samples, scribble));
  gst_buffer_unref (pull_holding (harness, "abcdefgh"));
}
GST_END_TEST

GST_START_TEST (test_pinned_pool_is_offered_and_may_be_refilled_at_once)
{
  g_autoptr (GstHarness) harness = harness_with (NULL);

  gst_buffer_unref (gst_harness_create_buffer (harness, 8));
  for (guint8 i = 0; i < 100; i++) {
    GstBuffer *frame = gst_harness_create_buffer (harness, 8);
    fail_unless (frame->pool != NULL);
    fail_unless (gst_buffer_peek_memory (frame, 0)->allocator ==
        GST_ALLOCATOR (gst_cube_allocator_get_pinned (test_device ())));
    gst_buffer_memset (frame, 0, i + 1, 8);
    gst_harness_push (harness, frame);
  }
  for (gchar i = 0; i < 100; i++) {
    g_autofree gchar *samples = g_strnfill (8, (gchar) (i + 1));
    gst_buffer_unref (pull_holding (harness, samples));
  }
}
GST_END_TEST

static gsize
count_bytes_held (void)
{
  GstCubeAllocatorStatus resident, pinned;

  gst_cube_allocator_get_status (gst_cube_allocator_get (test_device ()), &resident);
  gst_cube_allocator_get_status (gst_cube_allocator_get_pinned (test_device ()), &pinned);
  return mallinfo2 ().uordblks + mallinfo2 ().hblkhd + resident.reserved + pinned.reserved;
}

GST_START_TEST (test_memory_is_flat)
{
  /* ASan, which hides the heap from mallinfo2(), finds leaks by itself. It and a GPU that other
   * tests share are too slow for a million; benchmarks/camera.py runs that many on any device. */
  guint lines = test_device_is_host () && mallinfo2 ().uordblks ? 1000000 : 3000;
  g_autoptr (GstHarness) harness = gst_harness_new_parse (
      "cudaimageupload ! cudakernelfilter ops=\"calibrate(white=255) | classify(lowest)\" "
      "! cudaimagedownload");
  gsize early = 0;

  gst_harness_set_src_caps_str (harness, "video/x-raw,format=GRAY8,width=4,height=2,framerate=0/1");
  for (guint line = 0; line < lines; line++) {
    g_autoptr (GstBuffer) labels = gst_harness_push_and_pull (harness, new_frame ("azazzaza"));
    if (line % 1000 == 999)
      gst_check_buffer_data (labels, "\1\2\1\2", 4);
    if (line == 1999)
      early = count_bytes_held ();
  }
  fail_unless (count_bytes_held () < early + (256 << 10));
}
GST_END_TEST

static Suite *
imageupload_suite (void)
{
  Suite *suite = suite_create ("imageupload");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_test (tcase, test_video_meta_gives_stride_and_offset);
  tcase_add_test (tcase, test_video_meta_beyond_the_buffer_is_one_error);
  tcase_add_test (tcase, test_video_meta_shows_a_wrong_packing);
  tcase_add_test (tcase, test_cuda_memory_is_the_last_resort);
  tcase_add_test (tcase, test_skip_ends_a_strip_and_moves_the_next);
  tcase_add_test (tcase, test_skips_by_timestamps);
  tcase_add_test (tcase, test_skip_never_shifts_a_wheels_bands);
  tcase_add_test (tcase, test_strip_has_one_exposure_one_shape_and_nothing_flushed);
  tcase_add_test (tcase, test_camera_has_its_buffer_back_before_the_push);
  tcase_add_test (tcase, test_pinned_pool_is_offered_and_may_be_refilled_at_once);
  tcase_add_test (tcase, test_memory_is_flat);
  return suite;
}

GST_CHECK_MAIN (imageupload)
