#include "fail.h"
#include "jit/writer.h"

#include <math.h>

/* They live on the stack of a thread, and a GPU has some hundred thousand threads. */
#define MAX_ARRAY_VALUES 16384

typedef struct {
  GstCubeStep step;
  GBytes *tables;
  GPtrArray *planes; /* the plane nodes, in the order in which they are packed */
  gboolean counts_saturation;
} Pass;

typedef struct {
  GstCubeRunner runner;
  GstCubeKernel *kernel;
  GstMemory *planes;
  GstMemory *saturated; /* one guint64, which the kernel adds to */
  GstMemory *snapshot; /* of that, on its way to the host */
  guint unseen; /* launches since the snapshot */
  guint64 counted;
} PassRunner;

static gboolean
start (GstCubeRunner *runner, GError **error)
{
  const Pass *pass = (const Pass *) runner->step;
  PassRunner *self = (PassRunner *) runner;

  self->kernel =
      gst_cube_kernel_new (runner->run, pass->step.programs->pdata[0], pass->tables, error);
  return self->kernel &&
      gst_cube_planes_upload (pass->planes, self->kernel, runner->run, &self->planes, error);
}

/* Counts what the last snapshot shows, and takes the next. */
static gboolean
read_saturated (PassRunner *self, GError **error)
{
  g_autoptr (GstMemory) arrived = g_steal_pointer (&self->snapshot);
  GstCubeRun *run = self->runner.run;
  GstMapInfo map;

  if (arrived) {
    if (!gst_cube_memory_map (arrived, &map, GST_MAP_READ, error))
      return FALSE;
    run->counters.saturated += *(const guint64 *) map.data - self->counted;
    self->counted = *(const guint64 *) map.data;
    gst_memory_unmap (arrived, &map);
  }
  if (!self->unseen)
    return TRUE;

  g_autoptr (GstMemory) next = gst_cube_allocator_alloc (
      gst_cube_allocator_get_pinned (gst_cube_stream_get_device (run->stream)), sizeof (guint64),
      error);
  if (!next || !gst_cube_memory_copy (next, 0, self->saturated, run->stream, error))
    return FALSE;
  self->snapshot = g_steal_pointer (&next);
  self->unseen = 0;
  return TRUE;
}

static gboolean
keep_count (PassRunner *self, GError **error)
{
  static const guint64 zero;

  if (!self->saturated &&
      !(self->saturated = gst_cube_run_upload (self->runner.run, &zero, sizeof zero, error)))
    return FALSE;
  /* Far enough apart that the snapshot has arrived, and nothing waits for it. */
  if (self->unseen == 2 * GST_CUBE_IN_FLIGHT && !read_saturated (self, error))
    return FALSE;
  self->unseen++;
  return TRUE;
}

static gboolean
push (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  PassRunner *self = (PassRunner *) runner;

  if (((const Pass *) runner->step)->counts_saturation && !keep_count (self, error))
    return FALSE;
  runner->run->parameters[GST_CUBE_PARAMETER_EXPOSURE] =
      gst_cube_exposure_to_parameter (meta->exposure);
  return gst_cube_runner_transform (
      runner, &self->kernel, 1, frame, self->planes, self->saturated, error);
}

static gboolean
drain (GstCubeRunner *runner, GError **error)
{
  PassRunner *self = (PassRunner *) runner;

  while (self->unseen || self->snapshot) {
    if (!read_saturated (self, error))
      return FALSE;
  }
  return TRUE;
}

static void
stop (GstCubeRunner *runner)
{
  PassRunner *self = (PassRunner *) runner;

  g_clear_pointer (&self->planes, gst_memory_unref);
  g_clear_pointer (&self->saturated, gst_memory_unref);
  g_clear_pointer (&self->snapshot, gst_memory_unref);
}

static void
clear (GstCubeStep *step)
{
  g_bytes_unref (((Pass *) step)->tables);
  g_ptr_array_unref (((Pass *) step)->planes);
}

static const GstCubeStepClass pass_class = {
  .step_size = sizeof (Pass),
  .runner_size = sizeof (PassRunner),
  .per_pixel = TRUE,
  .clear = clear,
  .start = start,
  .push = push,
  .drain = drain,
  .stop = stop,
};

static void
write_program (
    Pass *pass, GstCubeProgram *program, const GPtrArray *sweeps, const GPtrArray *saturated)
{
  g_autoptr (GHashTable) offsets = g_hash_table_new (NULL, NULL);
  g_autofree gboolean *bands_read = g_new0 (gboolean, program->input->bands);
  g_autoptr (GArray) wide_tables = g_array_new (FALSE, TRUE, sizeof (GstCubeWord));
  GstCubeCodeWriter writer = {
    .pixel = gst_cube_scope_open (0, "0"),
    .tables = g_array_new (FALSE, TRUE, sizeof (GstCubeWord)),
    .wide_tables = wide_tables,
    .offsets = offsets,
    .planes = pass->planes,
    .bands_read = bands_read,
    .program = program,
  };

  PRINT (&writer.pixel, "INLINE void process (const Place *at) {");
  gst_cube_code_sweeps (&writer, sweeps);
  for (guint i = 0; i < saturated->len; i++)
    PRINT (&writer.pixel, "count_saturated (at, v%u);",
        gst_cube_code_value (&writer, &writer.pixel, saturated->pdata[i]));
  PRINT (&writer.pixel, "}");

  program->code = g_strdup (writer.pixel.text->str);
  if (wide_tables->len)
    g_array_set_size (writer.tables, GST_ROUND_UP_16 (writer.tables->len));
  program->table_words = writer.tables->len;
  program->wide_words = wide_tables->len;
  g_array_append_vals (writer.tables, wide_tables->data, wide_tables->len);
  program->array_values = writer.array_values;
  for (guint b = 0; b < program->input->bands; b++)
    program->bands_read += bands_read[b];
  pass->tables = g_bytes_new_take (g_array_free (writer.tables, FALSE),
      (program->table_words + program->wide_words) * sizeof (GstCubeWord));
  gst_cube_scope_clear (&writer.pixel);
}

GstCubeStep *
gst_cube_pass_new (const GstCubeInfo *input, const GstCubeInfo *output, GstCubeNode *value,
    GPtrArray *saturated, GError **error)
{
  g_autoptr (GPtrArray) sweeps = gst_cube_schedule (value, saturated);
  g_autoptr (GstCubeStep) step = gst_cube_step_new (&pass_class, input, output);
  GstCubeProgram *program = g_new0 (GstCubeProgram, 1);
  Pass *pass = (Pass *) step;

  g_ptr_array_add (step->programs, program);
  program->input = step->input;
  program->output = step->output;
  pass->planes = g_ptr_array_new ();
  pass->counts_saturation = saturated->len > 0;
  write_program (pass, program, sweeps, saturated);
  if (program->array_values > MAX_ARRAY_VALUES)
    return FAIL_NULL (error, OPS,
        "the chain keeps %u values for each pixel, and one kernel can keep %u; split it between "
        "two elements",
        program->array_values, MAX_ARRAY_VALUES);

  step->notes = g_strdup_printf (" * bands read: %u\n * loops over bands: %u\n * weights and "
                                 "limits: %zu bytes\n * references: %zu bytes\n",
      program->bands_read, sweeps->len, g_bytes_get_size (pass->tables),
      gst_cube_planes_get_offset (pass->planes, pass->planes->len));
  return g_steal_pointer (&step);
}
