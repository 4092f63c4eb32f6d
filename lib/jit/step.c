#include "jit/step.h"
#include "memory/resident.h"

gpointer
gst_cube_step_new (
    const GstCubeStepClass *klass, const GstCubeInfo *input, const GstCubeInfo *output)
{
  GstCubeStep *step = g_malloc0 (MAX (klass->step_size, sizeof *step));

  step->klass = klass;
  step->input = gst_cube_info_copy (input);
  step->output = gst_cube_info_copy (output);
  step->programs = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_cube_program_free);
  return step;
}

void
gst_cube_step_free (GstCubeStep *step)
{
  if (step->klass->clear)
    step->klass->clear (step);
  g_ptr_array_unref (step->programs);
  gst_cube_info_free (step->input);
  gst_cube_info_free (step->output);
  g_free (step->title);
  g_free (step->notes);
  g_free (step);
}

gboolean
gst_cube_runner_emit (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  if (!runner->next) {
    g_queue_push_tail (runner->results, frame);
    return TRUE;
  }

  g_autoptr (GstBuffer) owned = frame;
  return runner->next->step->klass->push (runner->next, frame, error);
}

/* Metas that describe the old samples or their memory do not hold for the new. */
static gboolean
copy_meta (GstBuffer *from, GstMeta **meta, gpointer to)
{
  const GstMetaInfo *info = (*meta)->info;
  const gchar *const *tags = gst_meta_api_type_get_tags (info->api);
  GstMetaTransformCopy whole = { FALSE, 0, (gsize) -1 };

  if ((!tags || !*tags) && info->transform_func)
    info->transform_func (to, *meta, from, _gst_meta_transform_copy, &whole);
  return TRUE;
}

GstBuffer *
gst_cube_frame_new (GstMemory *memory, GstBuffer *model, guint64 first_line, guint lines)
{
  GstBuffer *frame = gst_buffer_new ();

  gst_buffer_append_memory (frame, memory);
  gst_buffer_copy_into (frame, model, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  gst_buffer_foreach_meta (model, copy_meta, frame);

  GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  if (!meta)
    meta = gst_buffer_add_cube_meta (frame, 0, 0, 0);
  meta->first_line = first_line;
  meta->lines = lines;
  return frame;
}

GstBuffer *
gst_cube_runner_keep (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);

  if (gst_cube_memory_get_slab (gst_buffer_peek_memory (frame, 0), NULL))
    return gst_buffer_ref (frame);

  g_autoptr (GstMemory) copy =
      gst_cube_run_alloc (runner->run, runner->step->input, meta->lines, error);
  if (!copy || !gst_cube_buffer_copy_to_memory (frame, copy, runner->run->stream, error))
    return NULL;
  runner->run->counters.copies++;
  return gst_cube_frame_new (g_steal_pointer (&copy), frame, meta->first_line, meta->lines);
}

gboolean
gst_cube_runner_transform (GstCubeRunner *runner, GstCubeKernel *const *kernels, guint count,
    GstBuffer *frame, GstMemory *planes, GstMemory *totals, GError **error)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  g_autoptr (GstMemory) output =
      gst_cube_run_alloc (runner->run, runner->step->output, meta->lines, error);
  const GstCubeLaunch launch = {
    .input = gst_buffer_peek_memory (frame, 0),
    .output = output,
    .planes = planes,
    .totals = totals,
    .earlier = runner->run->measures,
    .first_line = meta->first_line,
    .lines = meta->lines,
    .input_lines = meta->lines,
  };

  if (!output)
    return FALSE;
  for (guint i = 0; i < count; i++) {
    if (!gst_cube_kernel_launch (kernels[i], &launch, error))
      return FALSE;
  }
  return gst_cube_runner_emit (runner,
      gst_cube_frame_new (g_steal_pointer (&output), frame, meta->first_line, meta->lines), error);
}
