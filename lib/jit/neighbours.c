#include "jit/neighbours.h"

enum {
  WORK,
  KEEP
};

typedef struct {
  GstCubeStep step;
  GstCubeReach reach;
  GBytes *data;
} Neighbours;

typedef struct {
  GstCubeRunner runner;
  GstCubeKernel *kernels[2];
  GstMemory *data;

  GstBuffer *model; /* the last frame, without its memory; NULL between images */
  GstMemory *earlier;
  guint earlier_lines;
  gint64 next_in;
  gint64 next_out;
} NeighboursRunner;

static gboolean
start (GstCubeRunner *runner, GError **error)
{
  NeighboursRunner *self = (NeighboursRunner *) runner;
  GBytes *data = ((const Neighbours *) runner->step)->data;

  for (guint i = 0; i < runner->step->programs->len; i++) {
    self->kernels[i] =
        gst_cube_kernel_new (runner->run, runner->step->programs->pdata[i], NULL, error);
    if (!self->kernels[i])
      return FALSE;
  }
  if (data)
    self->data = gst_cube_run_upload (
        runner->run, g_bytes_get_data (data, NULL), g_bytes_get_size (data), error);
  return !data || self->data;
}

static GstCubeReach
get_reach (NeighboursRunner *self)
{
  return ((const Neighbours *) self->runner.step)->reach;
}

/* How many lines of the output start from a line before @line. */
static gint64
count_before (NeighboursRunner *self, gint64 line)
{
  GstCubeReach reach = get_reach (self);
  gint64 count = (gint64) divide_up (MAX (line - reach.first, 0), reach.stride);
  guint height = self->runner.step->output->height;

  return height ? MIN (count, height) : count;
}

/* Runs a kernel over the kept lines and the @input_lines of @input that follow them. */
static GstMemory *
make_lines (NeighboursRunner *self, guint kernel, GstMemory *input, guint input_lines,
    gint64 origin, guint lines, GError **error)
{
  const GstCubeProgram *program = self->runner.step->programs->pdata[kernel];
  g_autoptr (GstMemory) output =
      gst_cube_run_alloc (self->runner.run, program->output, lines, error);
  const GstCubeLaunch launch = {
    .input = input,
    .output = output,
    .planes = self->data,
    .earlier = self->earlier,
    .first_line = self->next_out,
    .lines = lines,
    .earlier_lines = self->earlier_lines,
    .input_lines = input_lines,
    .origin = (gint) (origin - self->next_in),
  };

  return output && gst_cube_kernel_launch (self->kernels[kernel], &launch, error)
      ? g_steal_pointer (&output)
      : NULL;
}

static gint64
get_origin (NeighboursRunner *self)
{
  return get_reach (self).first + self->next_out * get_reach (self).stride;
}

/* Emits the lines that start from before input line @limit. */
static gboolean
emit_up_to (
    NeighboursRunner *self, gint64 limit, GstMemory *input, guint input_lines, GError **error)
{
  gint64 first = self->next_out, lines = count_before (self, limit) - first;

  if (lines <= 0)
    return TRUE;

  GstMemory *output = make_lines (self, WORK, input, input_lines, get_origin (self), lines, error);
  self->next_out += lines;
  return output &&
      gst_cube_runner_emit (
          &self->runner, gst_cube_frame_new (output, self->model, first, lines), error);
}

static void
flush (GstCubeRunner *runner)
{
  NeighboursRunner *self = (NeighboursRunner *) runner;

  gst_clear_buffer (&self->model);
  g_clear_pointer (&self->earlier, gst_memory_unref);
  self->earlier_lines = 0;
}

static gboolean
drain (GstCubeRunner *runner, GError **error)
{
  NeighboursRunner *self = (NeighboursRunner *) runner;
  gboolean drained = !self->earlier || emit_up_to (self, self->next_in, NULL, 0, error);

  flush (runner);
  return drained;
}

static gboolean
keep_lines (NeighboursRunner *self, GstMemory *input, guint input_lines, GError **error)
{
  gint64 from =
      MAX (get_origin (self) - get_reach (self).before, self->next_in - self->earlier_lines);
  gint64 lines = self->kernels[KEEP] ? MAX (self->next_in + input_lines - from, 0) : 0;
  GstMemory *kept = lines ? make_lines (self, KEEP, input, input_lines, from, lines, error) : NULL;

  g_clear_pointer (&self->earlier, gst_memory_unref);
  self->earlier = kept;
  self->earlier_lines = kept ? lines : 0;
  self->next_in += input_lines;
  return kept || !lines;
}

static gboolean
push (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  NeighboursRunner *self = (NeighboursRunner *) runner;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  GstMemory *input = gst_buffer_peek_memory (frame, 0);
  gint64 first = (gint64) meta->first_line, end = first + meta->lines;

  /* Lines on the two sides of a gap are not neighbours. */
  if (!self->model || first != self->next_in) {
    if (!drain (runner, error))
      return FALSE;
    self->next_in = first;
    self->next_out = count_before (self, first);
  }
  gst_clear_buffer (&self->model);
  self->model = gst_buffer_copy_region (frame, GST_BUFFER_COPY_METADATA, 0, -1);

  if (end != runner->step->input->height)
    return emit_up_to (self, end - get_reach (self).after, input, meta->lines, error) &&
        keep_lines (self, input, meta->lines, error);

  gboolean emitted = emit_up_to (self, end, input, meta->lines, error);
  flush (runner);
  return emitted;
}

static void
stop (GstCubeRunner *runner)
{
  g_clear_pointer (&((NeighboursRunner *) runner)->data, gst_memory_unref);
}

static void
clear (GstCubeStep *step)
{
  g_clear_pointer (&((Neighbours *) step)->data, g_bytes_unref);
}

static const GstCubeStepClass neighbours_class = {
  .step_size = sizeof (Neighbours),
  .runner_size = sizeof (NeighboursRunner),
  .clear = clear,
  .start = start,
  .push = push,
  .drain = drain,
  .flush = flush,
  .stop = stop,
};

GstCubeStep *
gst_cube_neighbours_new (const GstCubeInfo *input, const GstCubeInfo *output, GstCubeReach reach,
    GBytes *data, const gchar *path, const gchar *defines, ...)
{
  Neighbours *self = gst_cube_step_new (&neighbours_class, input, output);
  GstCubeStep *step = &self->step;
  va_list arguments;

  va_start (arguments, defines);
  g_autofree gchar *text = g_strdup_vprintf (defines, arguments);
  va_end (arguments);

  self->reach = reach;
  self->data = data ? g_bytes_ref (data) : NULL;

  GstCubeProgram *program = gst_cube_routine_new_for_samples (
      step->input, step->output, reach.stride * MAX (reach.across, 1), path, text);
  program->makes_samples = !reach.works_in_runs;
  g_ptr_array_add (step->programs, program);
  if (reach.before || reach.after)
    g_ptr_array_add (step->programs,
        gst_cube_routine_new_for_samples (
            step->input, step->input, 1, GST_CUBE_COPY_ROUTINE, "#define LEFT 0\n"));
  return step;
}
