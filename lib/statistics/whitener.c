#include "statistics/whitener.h"

#include "device/products.h"
#include "statistics/covariance.h"

gboolean
gst_cube_whitener_init (GstCubeWhitener *whitener, const GstCubeModel *model, GstCubeRun *run,
    const GstCubeProgram *program, GError **error)
{
  GstCubeDevice *device = gst_cube_stream_get_device (run->stream);
  gsize bands = model->bands, scores = model->scores;

  *whitener = (GstCubeWhitener){ model, run, gst_cube_kernel_new (run, program, NULL, error) };
  return whitener->kernel &&
      (!scores ||
          (whitener->targets = gst_cube_run_upload (
               run, model->targets, sizeof (gdouble) * scores * bands, error))) &&
      (whitener->work =
              gst_cube_run_alloc_bytes (run, GST_CUBE_WHITENING_SIZE (bands, scores), error)) &&
      (whitener->verdict = gst_cube_allocator_alloc (
           gst_cube_allocator_get_pinned (device), sizeof (GstCubeVerdict), error));
}

void
gst_cube_whitener_clear (GstCubeWhitener *whitener)
{
  g_clear_pointer (&whitener->targets, gst_memory_unref);
  g_clear_pointer (&whitener->work, gst_memory_unref);
  g_clear_pointer (&whitener->verdict, gst_memory_unref);
}

gboolean
gst_cube_whitener_solve (GstCubeWhitener *whitener, GstMemory *moments, GstMemory *matrix,
    gboolean *solved, GError **error)
{
  guint pivots = GST_CUBE_SQUARES (whitener->model->bands);
  g_autoptr (GstMemory) head = gst_memory_share (whitener->work, 0, sizeof (GstCubeVerdict));
  GstMapInfo map;

  for (guint i = 0; i < pivots + 2; i++) {
    gboolean eliminates = i > 0 && i <= pivots;
    guint pivot = eliminates ? i - 1 : 0;
    const GstCubeLaunch launch = {
      .input = moments,
      .output = i > pivots ? matrix : NULL,
      .planes = whitener->targets,
      .totals = whitener->work,
      .first_line = pivot,
      .lines = pivots + GST_CUBE_SQUARES (whitener->model->scores) - pivot,
      .origin = eliminates ? GST_CUBE_WHITENING_ELIMINATE
          : i              ? GST_CUBE_WHITENING_END
                           : GST_CUBE_WHITENING_BEGIN,
    };

    if (!gst_cube_kernel_launch (whitener->kernel, &launch, error))
      return FALSE;
  }
  if (!gst_cube_memory_copy (whitener->verdict, 0, head, whitener->run->stream, error) ||
      !gst_cube_memory_map (whitener->verdict, &map, GST_MAP_READ, error))
    return FALSE;

  const GstCubeVerdict *verdict = (const GstCubeVerdict *) map.data;
  *solved = verdict->count > whitener->model->bands &&
      gst_cube_covariance_keeps_all (verdict->trace, verdict->inverse_trace);
  gst_memory_unmap (whitener->verdict, &map);
  return TRUE;
}
