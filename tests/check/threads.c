/* Every kind of thread at once, chiefly for ThreadSanitizer. */
#include "pipelines.h"

/* The frames are large enough for the host to share each among its cores. */
#define BRANCH(name, ops) \
  " t. ! queue ! cudakernelfilter name=" name " ops=\"" ops "\" ! fakesink name=" name "-sink " \
  "signal-handoffs=true enable-last-sample=false"
#define PIPELINE \
  "cudaimagesrc lines=32 loop=true cache-size=0 ! video/x-cube,width=512,height=64,bands=32 " \
  "! tee name=t" BRANCH ("changing", "math(B1*0+1)") BRANCH ("rx", "rx")

static void
check_uniform (GstElement *sink, GstBuffer *buffer, GstPad *pad, gint *latest)
{
  GstMapInfo map;

  fail_unless (gst_buffer_map (buffer, &map, GST_MAP_READ));

  const gfloat *values = (const gfloat *) map.data;
  fail_unless (memcmp (values, values + 1, map.size - sizeof *values) == 0);
  fail_unless ((gint) values[0] >= g_atomic_int_get (latest));
  g_atomic_int_set (latest, (gint) values[0]);
  gst_buffer_unmap (buffer, &map);
}

GST_START_TEST (test_ops_change_and_seeks_come_while_two_branches_share_frames)
{
  gint latest = 0;
  g_autoptr (TestPipeline) pipeline = test_pipeline_new (PIPELINE);
  GstElement *filter = test_pipeline_get (pipeline, "changing");

  g_signal_connect (test_pipeline_get (pipeline, "changing-sink"), "handoff",
      G_CALLBACK (check_uniform), &latest);
  test_pipeline_reach (pipeline, GST_STATE_PLAYING);
  for (gint value = 2; value <= 12; value++) {
    g_autofree gchar *ops = g_strdup_printf ("math(B1*0+%d)", value);

    g_object_set (filter, "ops", ops, NULL);
    if (value % 3 == 0)
      fail_unless (test_pipeline_seek (pipeline, GST_FORMAT_BUFFERS, value, -1));
    while (g_atomic_int_get (&latest) != value) {
      fail_if (gst_bus_timed_pop_filtered (
          GST_ELEMENT_BUS (pipeline), 2 * GST_MSECOND, GST_MESSAGE_ERROR));
      fail_unless (test_counter (filter, "frames") > 0);
    }
  }
}
GST_END_TEST

/* Large enough that the cores share the reference, and that strips are written behind. */
#define SHAPE " ! video/x-cube,width=512,height=64,bands=32,layout=bsq"
#define CALIBRATE " ! cudakernelfilter ops=\"calibrate(white=white.hdr)\""

GST_START_TEST (test_strips_written_behind_equal_a_whole_image)
{
  static const gchar *const descriptions[] = {
    "cudaimagesrc pattern=white" SHAPE " ! cudaimagesink location=white.hdr",
    "cudaimagesrc" SHAPE CALIBRATE " ! cudaimagesink location=whole.hdr",
    "cudaimagesrc lines=16" SHAPE CALIBRATE " ! cudaimagesink location=strips.hdr",
  };
  g_autofree gchar *whole = NULL;
  g_autofree gchar *strips = NULL;
  gsize size, strips_size;

  for (guint i = 0; i < G_N_ELEMENTS (descriptions); i++) {
    g_autoptr (TestPipeline) pipeline = test_pipeline_new (descriptions[i]);
    assert_equals_string (test_pipeline_play (pipeline), NULL);
  }
  fail_unless (g_file_get_contents ("whole.img", &whole, &size, NULL));
  fail_unless (g_file_get_contents ("strips.img", &strips, &strips_size, NULL));
  assert_equals_uint64 (size, sizeof (gfloat) * 512 * 64 * 32);
  fail_unless (strips_size == size && memcmp (whole, strips, size) == 0);
}
GST_END_TEST

static Suite *
threads_suite (void)
{
  Suite *suite = suite_create ("threads");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_test (tcase, test_ops_change_and_seeks_come_while_two_branches_share_frames);
  tcase_add_test (tcase, test_strips_written_behind_equal_a_whole_image);
  return suite;
}

GST_CHECK_MAIN (threads)
