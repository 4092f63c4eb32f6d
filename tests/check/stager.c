#include "device/stager.h"

#include "support.h"

#define LARGEST ((gsize) 3 << 20)

/* Sizes on both sides of every unit, from any address, and with pauses in which helpers sleep. */
GST_START_TEST (test_copies_exactly)
{
  static const gsize units[] = { 1, 256, 64 << 10, 7 << 16, 1 << 20, LARGEST - 64 };
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autofree guint8 *from = g_malloc (LARGEST);
  g_autofree guint8 *to = g_malloc (LARGEST);

  for (gsize i = 0; i < LARGEST; i++)
    from[i] = g_rand_int_range (random, 1, 256);
  for (guint helpers = 0; helpers < 8; helpers = 2 * helpers + 1) {
    g_autoptr (GstCubeStager) stager = gst_cube_stager_new (helpers);
    for (guint round = 0; round < 90; round++) {
      gsize size = units[round % G_N_ELEMENTS (units)] + g_rand_int_range (random, -1, 2);
      const guint8 *start = from + g_rand_int_range (random, 0, 32);
      memset (to, 0, size + 1);
      gst_cube_stager_copy (stager, to, from, size);
      gst_cube_stager_copy (stager, to, start, size);
      fail_unless (memcmp (to, start, size) == 0 && to[size] == 0, "%zu bytes differ", size);
      g_usleep (round % 7 == 0 ? 1000 : 0);
    }
  }
}
GST_END_TEST

static gpointer
copy_own_bytes (gpointer stager)
{
  g_autofree guint8 *from = g_malloc (LARGEST);
  g_autofree guint8 *to = g_malloc0 (LARGEST);

  for (guint round = 0; round < 20; round++) {
    memset (from, g_random_int_range (1, 256), LARGEST);
    gst_cube_stager_copy (stager, to, from, LARGEST);
    fail_unless (memcmp (to, from, LARGEST) == 0);
  }
  return NULL;
}

GST_START_TEST (test_threads_may_share_one)
{
  g_autoptr (GstCubeStager) stager = gst_cube_stager_new (1);
  GThread *other = g_thread_new ("other", copy_own_bytes, stager);

  copy_own_bytes (stager);
  g_thread_join (other);
}
GST_END_TEST

static Suite *
stager_suite (void)
{
  Suite *suite = suite_create ("stager");
  TCase *tcase = tcase_create ("general");

  suite_add_tcase (suite, tcase);
  tcase_add_test (tcase, test_copies_exactly);
  tcase_add_test (tcase, test_threads_may_share_one);
  return suite;
}

GST_CHECK_MAIN (stager)
