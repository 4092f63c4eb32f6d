#include "support.h"

#include <gio/gio.h>

#define BANDS 7

/* The bytes of a TIFF of @samples, which is left in @path. */
static GBytes *
write_tiff (const gchar *path, guint width, guint height, const guint16 *samples)
{
  g_autoptr (GstCubeInfo) info =
      gst_cube_info_new (GST_CUBE_FORMAT_U16, GST_CUBE_LAYOUT_BIP, width, height, BANDS);
  g_autoptr (GstCubeWriter) writer = gst_cube_writer_new (path, FALSE, NULL);
  g_autoptr (GstBuffer) buffer =
      gst_buffer_new_memdup (samples, height * gst_cube_info_get_line_size (info));
  g_autoptr (GFile) file = g_file_new_for_path (path);

  gst_cube_writer_set_info (writer, info);
  assert_ok (gst_cube_writer_write (writer, buffer, &error));
  assert_ok (gst_cube_writer_finish (writer, &error));
  return g_file_load_bytes (file, NULL, NULL, NULL);
}

/* As when another process writes to in.tif between its opening and its first strip. */
static GstCubeReader *
open_before_it_becomes (GBytes *bytes)
{
  g_autoptr (GFile) file = g_file_new_for_path ("in.tif");
  g_autoptr (GFileIOStream) in_place = NULL;
  GstCubeReader *reader = NULL;

  assert_ok (reader = gst_cube_reader_open ("in.tif", &error));
  assert_ok (in_place = g_file_open_readwrite (file, NULL, &error));
  assert_ok (g_output_stream_write_all (g_io_stream_get_output_stream (G_IO_STREAM (in_place)),
      g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), NULL, NULL, &error));
  return reader;
}

GST_START_TEST (test_tiff_that_grows_gives_the_lines_that_it_had)
{
  static guint16 samples[130 * 50 * BANDS], found[101 * 50 * BANDS];

  for (guint i = 0; i < G_N_ELEMENTS (samples); i++)
    samples[i] = i;
  g_bytes_unref (write_tiff ("in.tif", 50, 101, samples));

  g_autoptr (GBytes) longer = write_tiff ("longer.tif", 50, 130, samples);
  g_autoptr (GstCubeReader) reader = open_before_it_becomes (longer);
  assert_equals_int (gst_cube_reader_get_info (reader)->height, 101);
  assert_ok (gst_cube_reader_read (reader, 0, 101, found, &error));
  fail_unless (memcmp (found, samples, sizeof found) == 0);
}
GST_END_TEST

GST_START_TEST (test_tiff_that_becomes_another_image_is_an_error)
{
  static guint16 samples[40 * 60 * BANDS];

  g_bytes_unref (write_tiff ("in.tif", 50, 40, samples));

  g_autoptr (GBytes) wider = write_tiff ("wider.tif", 60, 40, samples);
  g_autoptr (GstCubeReader) reader = open_before_it_becomes (wider);
  assert_fails (
      gst_cube_reader_read (reader, 0, 40, samples, &error), FILE, "in.tif changed its shape");
}
GST_END_TEST

static Suite *
reader_suite (void)
{
  Suite *suite = suite_create ("reader");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_test (tcase, test_tiff_that_grows_gives_the_lines_that_it_had);
  tcase_add_test (tcase, test_tiff_that_becomes_another_image_is_an_error);
  return suite;
}

GST_CHECK_MAIN (reader)
