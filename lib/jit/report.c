#include "jit/report.h"

struct _GstCubeReport {
  GstMemory *numbers;
  GstCubeReportFunc write;
  gpointer data;
  GDestroyNotify free;
};

static gboolean
move_to_host (GstCubeReport *report, GError **error)
{
  GstMapInfo map;

  if (!gst_cube_memory_map (report->numbers, &map, GST_MAP_READ, error))
    return FALSE;

  gpointer copy = g_memdup2 (map.data, map.size);
  gst_memory_unmap (report->numbers, &map);
  gst_memory_unref (report->numbers);
  report->numbers = gst_memory_new_wrapped (0, copy, map.size, 0, map.size, copy, g_free);
  return TRUE;
}

gboolean
gst_cube_run_report (GstCubeRun *run, GstMemory *numbers, GstCubeReportFunc write, gpointer data,
    GDestroyNotify free, GError **error)
{
  const GstCubeReport report = { numbers, write, data, free };
  GQueue *reports = &run->reports;

  g_queue_push_tail (reports, g_memdup2 (&report, sizeof report));
  /* Those that nobody collects must not fill the device. */
  return reports->length <= GST_CUBE_IN_FLIGHT ||
      move_to_host (g_queue_peek_nth (reports, reports->length - 1 - GST_CUBE_IN_FLIGHT), error);
}

/**
 * gst_cube_report_read:
 *
 * Waits for the work that @report is about. Any thread may call this, also once the chain is gone.
 *
 * Returns: (transfer full) (element-type GstStructure) (nullable): its messages
 */
GPtrArray *
gst_cube_report_read (const GstCubeReport *report, GError **error)
{
  GstMapInfo map;

  if (!gst_cube_memory_map (report->numbers, &map, GST_MAP_READ, error))
    return NULL;

  GPtrArray *messages = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_structure_free);
  report->write (map.data, report->data, messages);
  gst_memory_unmap (report->numbers, &map);
  return messages;
}

/**
 * gst_cube_report_free: (skip)
 */
void
gst_cube_report_free (GstCubeReport *report)
{
  gst_memory_unref (report->numbers);
  report->free (report->data);
  g_free (report);
}
