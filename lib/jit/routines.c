#include "jit/routines.h"

typedef struct {
  GstCubeStep step;
  GBytes *tables;
} Routines;

typedef struct {
  GstCubeRunner runner;
  GstCubeKernel **kernels;
} RoutinesRunner;

static gboolean
start (GstCubeRunner *runner, GError **error)
{
  RoutinesRunner *self = (RoutinesRunner *) runner;
  const GPtrArray *programs = runner->step->programs;

  self->kernels = g_new0 (GstCubeKernel *, programs->len);
  for (guint i = 0; i < programs->len; i++) {
    self->kernels[i] = gst_cube_kernel_new (
        runner->run, programs->pdata[i], ((const Routines *) runner->step)->tables, error);
    if (!self->kernels[i])
      return FALSE;
  }
  return TRUE;
}

static gboolean
push (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  return gst_cube_runner_transform (runner, ((RoutinesRunner *) runner)->kernels,
      runner->step->programs->len, frame, NULL, NULL, error);
}

static void
stop (GstCubeRunner *runner)
{
  g_free (((RoutinesRunner *) runner)->kernels);
}

static void
clear (GstCubeStep *step)
{
  g_bytes_unref (((Routines *) step)->tables);
}

static const GstCubeStepClass routines_class = {
  .step_size = sizeof (Routines),
  .runner_size = sizeof (RoutinesRunner),
  .per_pixel = TRUE,
  .clear = clear,
  .start = start,
  .push = push,
  .stop = stop,
};

GstCubeStep *
gst_cube_routines_new (const GstCubeInfo *input, const GstCubeInfo *output, GBytes *tables)
{
  Routines *self = gst_cube_step_new (&routines_class, input, output);

  self->tables = tables;
  return &self->step;
}

void
gst_cube_routines_add (GstCubeStep *step, GstCubeProgram *program)
{
  program->item_samples =
      divide_up ((guint64) step->output->width * step->output->bands, program->items);
  program->table_words = g_bytes_get_size (((Routines *) step)->tables) / sizeof (GstCubeWord);
  program->scattered_tables = TRUE;
  g_ptr_array_add (step->programs, program);
}
