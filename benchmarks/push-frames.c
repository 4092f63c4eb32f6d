/* Pushes frames through a chain or an uploader for c_api.py, so that no Python runs between one
 * frame and the next. */
#include "camera-frames.h"

#include <gmodule.h>
#include <gst/cube/cube.h>

typedef struct {
  GPtrArray *frames;
  guint pushed;
  GstBuffer *result;
  GQueue reports;
  GstCubeStream *stream;
  GstCubeChain *chain; /* or else an uploader; with neither, frames are copied to the result */
  GstCubeUploader *uploader;
} Bench;

G_MODULE_EXPORT Bench *bench_new_chain (
    GstCubePlan *plan, gpointer *frames, GstCubeDevice *device, GError **error);
G_MODULE_EXPORT Bench *bench_new_uploader (const GstCubeCameraSettings *settings, GstCaps *caps,
    guint size, gboolean pinned, GstCubeDevice *device, GError **error);
G_MODULE_EXPORT Bench *bench_new_copy (guint size, GstCubeDevice *device, GError **error);
G_MODULE_EXPORT gboolean bench_run (Bench *bench, guint count, GError **error);
G_MODULE_EXPORT gboolean bench_read (Bench *bench, gpointer to, GError **error);
G_MODULE_EXPORT void bench_free (Bench *bench);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Bench, bench_free)

/* @frames are whole images in @device's memory, and end with NULL. */
Bench *
bench_new_chain (GstCubePlan *plan, gpointer *frames, GstCubeDevice *device, GError **error)
{
  const GstCubeInfo *info = gst_cube_plan_get_input (plan);
  g_autoptr (Bench) bench = g_new0 (Bench, 1);

  bench->frames = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);
  for (; *frames; frames++) {
    GstMemory *memory = gst_cube_memory_new_wrapped (device, GST_MEMORY_FLAG_READONLY, *frames,
        gst_cube_info_get_line_size (info) * info->height, NULL, NULL, NULL, error);
    if (!memory)
      return NULL;

    GstBuffer *frame = gst_buffer_new ();
    gst_buffer_append_memory (frame, memory);
    g_ptr_array_add (bench->frames, frame);
  }
  bench->stream = gst_cube_stream_new (device, error);
  bench->chain = bench->stream ? gst_cube_chain_new (plan, bench->stream, error) : NULL;
  return bench->chain ? g_steal_pointer (&bench) : NULL;
}

Bench *
bench_new_uploader (const GstCubeCameraSettings *settings, GstCaps *caps, guint size,
    gboolean pinned, GstCubeDevice *device, GError **error)
{
  g_autoptr (GstQuery) offer = gst_query_new_allocation (caps, TRUE);
  g_autoptr (Bench) bench = g_new0 (Bench, 1);

  if (!(bench->stream = gst_cube_stream_new (device, error)) ||
      !(bench->uploader = gst_cube_uploader_new (settings, caps, error)))
    return NULL;
  if (pinned)
    gst_cube_uploader_propose_allocation (bench->uploader, device, offer);
  bench->frames = camera_frames_new (offer, size);
  return g_steal_pointer (&bench);
}

/* The floor of an upload: bare copies from pinned memory. */
Bench *
bench_new_copy (guint size, GstCubeDevice *device, GError **error)
{
  g_autoptr (GstQuery) offer = gst_query_new_allocation (NULL, FALSE);
  g_autoptr (Bench) bench = g_new0 (Bench, 1);

  if (!(bench->stream = gst_cube_stream_new (device, error)))
    return NULL;
  gst_query_add_allocation_param (
      offer, GST_ALLOCATOR (gst_cube_allocator_get_pinned (device)), NULL);
  bench->frames = camera_frames_new (offer, size);
  bench->result =
      gst_buffer_new_allocate (GST_ALLOCATOR (gst_cube_allocator_get (device)), size, NULL);
  return g_steal_pointer (&bench);
}

static GstBuffer *
next_frame (Bench *bench)
{
  return bench->frames->pdata[bench->pushed++ % bench->frames->len];
}

static GstCubeView
view_of (GstBuffer *buffer)
{
  GstCubeView view;

  gst_cube_memory_get_view (gst_buffer_peek_memory (buffer, 0), &view);
  return view;
}

/* All but the last @kept, whose work the device may not have begun. */
static gboolean
read_reports (Bench *bench, guint kept, GError **error)
{
  while (bench->reports.length > kept) {
    g_autoptr (GstCubeReport) report = g_queue_pop_head (&bench->reports);
    g_autoptr (GPtrArray) messages = gst_cube_report_read (report, error);
    if (!messages)
      return FALSE;
  }
  return TRUE;
}

static gboolean
push (Bench *bench, GstBuffer *frame, GError **error)
{
  GstBuffer *result;

  if (bench->chain) {
    if (!gst_cube_chain_push (bench->chain, frame, error))
      return FALSE;
    while ((result = gst_cube_chain_pull (bench->chain)))
      gst_mini_object_take ((GstMiniObject **) &bench->result, GST_MINI_OBJECT (result));
    for (GstCubeReport *report; (report = gst_cube_chain_pop_report (bench->chain));)
      g_queue_push_tail (&bench->reports, report);
  } else if (bench->uploader) {
    if (!gst_cube_uploader_push (bench->uploader, frame, 0, bench->stream, error))
      return FALSE;
    while ((result = gst_cube_uploader_pull (bench->uploader)))
      gst_mini_object_take ((GstMiniObject **) &bench->result, GST_MINI_OBJECT (result));
  } else {
    GstCubeView from = view_of (frame);
    return gst_cube_stream_copy (
        bench->stream, view_of (bench->result).pointer, from.pointer, from.size, error);
  }
  return TRUE;
}

/* Returns once the last of @count frames is done. */
gboolean
bench_run (Bench *bench, guint count, GError **error)
{
  while (count--) {
    if (!push (bench, next_frame (bench), error) || !read_reports (bench, count ? 2 : 0, error))
      return FALSE;
  }
  return gst_cube_memory_synchronize (gst_buffer_peek_memory (bench->result, 0), error) &&
      gst_cube_stream_synchronize (bench->stream, error);
}

/* Copies the last result to @to, on the device. */
gboolean
bench_read (Bench *bench, gpointer to, GError **error)
{
  GstCubeView view = view_of (bench->result);

  return gst_cube_stream_copy (bench->stream, to, view.pointer, view.size, error) &&
      gst_cube_stream_synchronize (bench->stream, error);
}

void
bench_free (Bench *bench)
{
  gst_clear_buffer (&bench->result);
  g_queue_clear_full (&bench->reports, (GDestroyNotify) gst_cube_report_free);
  g_clear_pointer (&bench->uploader, gst_cube_uploader_free);
  g_clear_pointer (&bench->chain, gst_cube_chain_free);
  g_clear_pointer (&bench->stream, gst_cube_stream_unref);
  g_clear_pointer (&bench->frames, g_ptr_array_unref);
  g_free (bench);
}
