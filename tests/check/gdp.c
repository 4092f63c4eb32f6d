#include "support.h"

#define CAPS "video/x-cube,format=U8,layout=bil,width=2,height=4,bands=1,framerate=0/1"

static GstBuffer *
new_strip (guint64 number, guint64 first_line)
{
  GstBuffer *strip = gst_buffer_new_memdup ("abcd", 4);

  gst_buffer_add_cube_meta (strip, number, first_line, 2);
  return strip;
}

static GstHarness *
harness_for (const gchar *description)
{
  GstHarness *harness = gst_harness_new_parse (description);

  gst_harness_set_src_caps_str (harness, CAPS);
  return harness;
}

GST_START_TEST (test_every_field_arrives)
{
  g_autoptr (GstHarness) harness = harness_for (
      "cudaimageupload ! tee ! queue ! bin.( gdppay ) ! gdpdepay ! queue ! cudaimagedownload");
  const gchar *sources[] = { "/a b/\"%41\xb5.hdr", NULL };

  for (guint i = 0; i < G_N_ELEMENTS (sources); i++) {
    GstBuffer *strip = new_strip (G_MAXUINT64 - i, 2 * i);
    GstCubeMeta *sent = gst_buffer_get_cube_meta (strip);
    sent->exposure = i / 3.0;
    sent->capture_time = i ? GST_CLOCK_TIME_NONE : 1234567890123456789;
    sent->source = g_strdup (sources[i]);
    sent->verbatim = TRUE;
    GST_BUFFER_PTS (strip) = 5 + i;
    GST_BUFFER_OFFSET (strip) = 70 + i;

    g_autoptr (GstBuffer) got = gst_harness_push_and_pull (harness, gst_buffer_ref (strip));
    const GstCubeMeta *meta = gst_buffer_get_cube_meta (got);
    gst_check_buffer_data (got, "abcd", 4);
    fail_unless (meta->number == sent->number && meta->first_line == sent->first_line);
    fail_unless (meta->lines == 2 && meta->exposure == sent->exposure && !meta->verbatim);
    assert_equals_uint64 (meta->capture_time, sent->capture_time);
    assert_equals_string (meta->source, sources[i]);
    fail_unless (GST_BUFFER_PTS (got) == 5 + i && GST_BUFFER_OFFSET (got) == 70 + i);
    fail_if (GST_BUFFER_OFFSET_END_IS_VALID (got));
    gst_buffer_unref (strip);
  }
}
GST_END_TEST

GST_START_TEST (test_gap_is_flagged)
{
  g_autoptr (GstHarness) harness =
      harness_for ("cudaimageupload ! gdppay ! gdpdepay ! identity name=net ! cudaimagedownload");
  g_autoptr (GstElement) net = gst_bin_get_by_name (GST_BIN (harness->element), "net");

  for (guint number = 0; number < 5; number++) {
    g_object_set (net, "drop-probability", number == 2 ? 1.0 : 0.0, NULL);
    gst_harness_push (harness, new_strip (number, number % 2 * 2));
    if (number == 2)
      continue;

    g_autoptr (GstBuffer) got = gst_harness_pull (harness);
    assert_equals_uint64 (gst_buffer_get_cube_meta (got)->number, number);
    assert_equals_int (GST_BUFFER_IS_DISCONT (got), number == 3);
  }
}
GST_END_TEST

GST_START_TEST (test_branch_added_while_playing)
{
  g_autoptr (GstHarness) harness = harness_for ("cudaimageupload ! tee name=t ! identity");
  g_autoptr (GstHarness) branch = gst_harness_new_parse ("gdppay ! gdpdepay ! cudaimagedownload");
  g_autoptr (GstElement) tee = gst_bin_get_by_name (GST_BIN (harness->element), "t");
  g_autoptr (GstPad) entry = gst_pad_get_peer (branch->srcpad);

  gst_buffer_unref (gst_harness_push_and_pull (harness, new_strip (7, 0)));

  g_autoptr (GstPad) spur = gst_element_request_pad_simple (tee, "src_%u");
  gst_harness_play (branch);
  gst_pad_unlink (branch->srcpad, entry);
  assert_equals_int (gst_pad_link_full (spur, entry, GST_PAD_LINK_CHECK_NOTHING), GST_PAD_LINK_OK);

  g_autoptr (GstBuffer) local = gst_harness_push_and_pull (harness, new_strip (8, 0));
  g_autoptr (GstBuffer) remote = gst_harness_pull (branch);
  assert_equals_uint64 (gst_buffer_get_cube_meta (remote)->number, 8);
  fail_if (GST_BUFFER_OFFSET_IS_VALID (local));
}
GST_END_TEST

GST_START_TEST (test_frame_of_4_gib_is_refused)
{
  g_autoptr (GstHarness) harness = gst_harness_new_parse ("cudaimagedownload ! gdppay");
  g_autoptr (GstBus) bus = gst_bus_new ();
  gsize size = (gsize) 1 << 32;

  gst_element_set_bus (harness->element, bus);
  gst_harness_set_src_caps_str (
      harness, "video/x-cube,format=U8,layout=bil,width=65536,height=65536,bands=1,framerate=0/1");
  /* Nothing may read it. */
  fail_if (gst_harness_push (harness,
               gst_buffer_new_wrapped_full (0, &size, size, 0, size, NULL, NULL)) == GST_FLOW_OK);

  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;
  gst_message_parse_error (message, &error, NULL);
  assert_contains (error->message, "lines=");
  gst_element_set_bus (harness->element, NULL);
}
GST_END_TEST

static Suite *
gdp_suite (void)
{
  Suite *suite = suite_create ("gdp");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_test (tcase, test_every_field_arrives);
  tcase_add_test (tcase, test_gap_is_flagged);
  tcase_add_test (tcase, test_branch_added_while_playing);
  tcase_add_test (tcase, test_frame_of_4_gib_is_refused);
  return suite;
}

GST_CHECK_MAIN (gdp)
