#include "support.h"

/* Images of four lines, one sample and two bands, so a BSQ strip of two lines is "abAB". */
static GstHarness *
harness_writing (const gchar *location)
{
  GstHarness *harness = test_harness_new ("cudaimagesink");

  g_object_set (harness->element, "location", location, NULL);
  gst_harness_set_src_caps_str (
      harness, "video/x-cube,format=U8,layout=bsq,width=1,height=4,bands=2,framerate=0/1");
  return harness;
}

static GstFlowReturn
push (GstHarness *harness, guint first_line, const gchar *samples)
{
  GstBuffer *buffer = gst_buffer_new_memdup (samples, strlen (samples));

  gst_buffer_add_cube_meta (buffer, 0, first_line, strlen (samples) / 2);
  return gst_harness_push (harness, buffer);
}

static void
assert_file (const gchar *path, GstCubeLayout layout, const gchar *samples)
{
  g_autoptr (GstCubeReader) reader = NULL;
  gchar found[32] = "";

  assert_ok (reader = gst_cube_reader_open (path, &error));
  assert_equals_int (gst_cube_reader_get_info (reader)->layout, layout);
  assert_equals_int (gst_cube_reader_get_info (reader)->height, strlen (samples) / 2);
  assert_ok (gst_cube_reader_read (reader, 0, strlen (samples) / 2, found, &error));
  assert_equals_string (found, samples);
}

GST_START_TEST (test_stopping_without_eos_finishes_the_file)
{
  g_autoptr (GstHarness) harness = harness_writing ("out.hdr");

  fail_if (g_file_test ("out.hdr", G_FILE_TEST_EXISTS));
  assert_equals_int (push (harness, 0, "abAB"), GST_FLOW_OK);
  assert_equals_int (push (harness, 2, "cC"), GST_FLOW_OK);
  gst_element_set_state (harness->element, GST_STATE_READY);
  assert_file ("out.hdr", GST_CUBE_LAYOUT_BSQ, "abcABC");
  assert_equals_uint64 (test_counter (harness->element, "frames"), 2);
  fail_if (test_has_message (harness, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING));
}
GST_END_TEST

GST_START_TEST (test_growing_file_is_always_readable)
{
  g_autoptr (GstHarness) harness = harness_writing ("out.hdr");

  push (harness, 0, "abcdABCD");
  assert_file ("out.hdr", GST_CUBE_LAYOUT_BSQ, "abcdABCD");
  push (harness, 0, "efEF");
  assert_file ("out.hdr", GST_CUBE_LAYOUT_BIL, "aAbBcCdDeEfF");
  fail_unless (gst_harness_push_event (harness, gst_event_new_eos ()));
  assert_file ("out.hdr", GST_CUBE_LAYOUT_BSQ, "abcdefABCDEF");
}
GST_END_TEST

GST_START_TEST (test_lost_lines_are_reported_and_images_kept_apart)
{
  g_autoptr (GstHarness) harness = harness_writing ("%d.hdr");

  push (harness, 0, "abAB");
  push (harness, 1, "xyzXYZ");
  assert_file ("0.hdr", GST_CUBE_LAYOUT_BSQ, "abAB");
  assert_file ("1.hdr", GST_CUBE_LAYOUT_BSQ, "xyzXYZ");

  g_autofree gchar *warning = test_pop_text (harness, GST_MESSAGE_WARNING);
  assert_contains (warning, "lines were lost");
}
GST_END_TEST

GST_START_TEST (test_bad_buffer_is_one_error_and_no_eos)
{
  g_autoptr (GstHarness) harness = harness_writing ("out.hdr");

  push (harness, 0, "abAB");
  fail_if (push (harness, 2, "odd") == GST_FLOW_OK);
  fail_if (push (harness, 2, "cC") == GST_FLOW_OK);
  gst_harness_push_event (harness, gst_event_new_eos ());

  g_autofree gchar *message = test_pop_text (harness, GST_MESSAGE_ERROR);
  assert_contains (message, "whole lines");
  fail_if (test_has_message (harness, GST_MESSAGE_ERROR | GST_MESSAGE_EOS));
  assert_file ("out.hdr", GST_CUBE_LAYOUT_BSQ, "abAB");
}
GST_END_TEST

/* Strips of 1 MiB, which another thread writes. */
GST_START_TEST (test_strips_written_behind_are_all_there_at_a_stop)
{
  g_autoptr (GstHarness) harness = harness_writing ("out.hdr");
  g_autofree gchar *written = NULL;
  const gsize strip = 1 << 20;
  gsize size;

  gst_harness_set_live (harness, FALSE);
  gst_harness_set_src_caps_str (
      harness, "video/x-cube,format=U8,layout=bil,width=1048576,height=0,bands=1,framerate=0/1");
  for (guint8 line = 0; line < 6; line++) {
    GstBuffer *buffer = gst_buffer_new_and_alloc (strip);
    gst_buffer_memset (buffer, 0, line, strip);
    assert_equals_int (gst_harness_push (harness, buffer), GST_FLOW_OK);
  }
  gst_element_set_state (harness->element, GST_STATE_READY);

  assert_ok (g_file_get_contents ("out.img", &written, &size, &error));
  assert_equals_uint64 (size, 6 * strip);
  for (gsize line = 0; line < 6; line++)
    assert_equals_int ((guint8) written[line * strip + strip - 1], line);
}
GST_END_TEST

static Suite *
imagesink_suite (void)
{
  Suite *suite = suite_create ("imagesink");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_test (tcase, test_stopping_without_eos_finishes_the_file);
  tcase_add_test (tcase, test_growing_file_is_always_readable);
  tcase_add_test (tcase, test_lost_lines_are_reported_and_images_kept_apart);
  tcase_add_test (tcase, test_bad_buffer_is_one_error_and_no_eos);
  tcase_add_test (tcase, test_strips_written_behind_are_all_there_at_a_stop);
  return suite;
}

GST_CHECK_MAIN (imagesink)
