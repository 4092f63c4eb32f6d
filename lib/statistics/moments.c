#include "statistics/moments.h"

#include "device/products.h"

#include <gst/cube/meta.h>

void
gst_cube_moments_plan (
    GPtrArray *programs, const GstCubeInfo *info, gboolean differences, const gchar *calibration)
{
  GstCubeProgram add = {
    .input = info,
    .output = info,
    .code = g_strdup_printf ("#define DIFFERENCES %d\n%s", differences, calibration),
    .product = GST_CUBE_PRODUCT_MOMENTS,
  };
  g_autoptr (GString) head = g_string_new (add.code);

  gst_cube_source_include (head, "device/products.h");
  g_ptr_array_add (programs,
      gst_cube_routine_new (info, info, GST_CUBE_MOMENTS_ORIGIN (info->bands),
          "statistics/kernels/origin.h", "%s", head->str));
  g_ptr_array_add (programs, g_memdup2 (&add, sizeof add));
}

gboolean
gst_cube_moments_init (
    GstCubeMoments *moments, GstCubeRun *run, GstCubeProgram *const *programs, GError **error)
{
  gsize bands = programs[0]->input->bands;

  moments->begin = gst_cube_kernel_new (run, programs[0], NULL, error);
  moments->add = moments->begin ? gst_cube_kernel_new (run, programs[1], NULL, error) : NULL;
  if (moments->add)
    moments->totals =
        gst_cube_allocator_alloc (gst_cube_allocator_get (gst_cube_stream_get_device (run->stream)),
            GST_CUBE_MOMENTS_SIZE (bands) * sizeof (gdouble), error);
  return moments->totals != NULL;
}

void
gst_cube_moments_clear (GstCubeMoments *moments)
{
  g_clear_pointer (&moments->totals, gst_memory_unref);
}

gboolean
gst_cube_moments_add (GstCubeMoments *moments, GstBuffer *frame, GstMemory *levels, GError **error)
{
  GstCubeLaunch launch = {
    .input = gst_buffer_peek_memory (frame, 0),
    .planes = levels,
    .totals = moments->totals,
    .lines = 1,
    .input_lines = gst_buffer_get_cube_meta (frame)->lines,
  };

  if (!moments->begun && !gst_cube_kernel_launch (moments->begin, &launch, error))
    return FALSE;
  moments->begun = TRUE;
  launch.lines = launch.input_lines;
  return gst_cube_kernel_launch (moments->add, &launch, error);
}
