/* Drives the C API for wide.py, so that no Python runs between one frame and the next. */
#include <gmodule.h>
#include <gst/cube/cube.h>

typedef struct {
  GstCubeStream *stream;
  GstCubeChain *chain;
  GPtrArray *frames;
  guint pushed;
  GstBuffer *result;
} Bench;

G_MODULE_EXPORT GstCubePlan *bench_plan (const gchar *ops, const gchar *caps, GError **error);
G_MODULE_EXPORT Bench *bench_new (
    GstCubePlan *plan, GstCubeDevice *device, gpointer *frames, GError **error);
G_MODULE_EXPORT gboolean bench_run (Bench *bench, guint count, GError **error);
G_MODULE_EXPORT gboolean bench_read (Bench *bench, gpointer to, GError **error);
G_MODULE_EXPORT void bench_free (Bench *bench);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Bench, bench_free)

GstCubePlan *
bench_plan (const gchar *ops, const gchar *caps, GError **error)
{
  g_autoptr (GstCaps) parsed = gst_caps_from_string (caps);
  g_autoptr (GstCubeInfo) info = gst_cube_info_new_from_caps (parsed, error);

  return info ? gst_cube_plan_new (ops, info, error) : NULL;
}

/* @frames are whole images in @device's memory, and end with NULL. */
Bench *
bench_new (GstCubePlan *plan, GstCubeDevice *device, gpointer *frames, GError **error)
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
  if (!bench->chain)
    return NULL;
  gst_cube_chain_set_max_memory (bench->chain, G_MAXUINT64);
  return g_steal_pointer (&bench);
}

/* Returns once the last of @count frames is done. */
gboolean
bench_run (Bench *bench, guint count, GError **error)
{
  while (count--) {
    GstBuffer *frame = bench->frames->pdata[bench->pushed++ % bench->frames->len];

    if (!gst_cube_chain_push (bench->chain, frame, error))
      return FALSE;
    for (GstBuffer *result; (result = gst_cube_chain_pull (bench->chain));)
      gst_mini_object_take ((GstMiniObject **) &bench->result, GST_MINI_OBJECT (result));
    for (GstStructure *message; (message = gst_cube_chain_pop_message (bench->chain));)
      gst_structure_free (message);
  }
  return gst_cube_memory_synchronize (gst_buffer_peek_memory (bench->result, 0), error);
}

/* Copies the last result to @to, on the device. */
gboolean
bench_read (Bench *bench, gpointer to, GError **error)
{
  GstCubeView view;

  return gst_cube_memory_get_view (gst_buffer_peek_memory (bench->result, 0), &view) &&
      gst_cube_stream_copy (bench->stream, to, view.pointer, view.size, error) &&
      gst_cube_stream_synchronize (bench->stream, error);
}

void
bench_free (Bench *bench)
{
  gst_clear_buffer (&bench->result);
  g_clear_pointer (&bench->chain, gst_cube_chain_free);
  g_clear_pointer (&bench->stream, gst_cube_stream_unref);
  g_ptr_array_unref (bench->frames);
  g_free (bench);
}
