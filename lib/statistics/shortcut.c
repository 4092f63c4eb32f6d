#include "statistics/shortcut.h"

#include "device/algebra.h"
#include "device/products.h"
#include "jit/cache.h"
#include "statistics/covariance.h"
#include "statistics/kernels/work.h"

/* With fewer bands LAPACK is as quick. */
#define FEWEST_BANDS 128
/* Threads for a row or a column. */
#define ITEMS 64
/* Of cuSOLVER's scratch, in doubles. */
#define ALIGNMENT 32

struct _GstCubeShortcut {
  const GstCubeModel *model;
  GstCubeRun *run;
  GstCubeAlgebra *algebra;
  gint scratch; /* doubles, after the work */
  GstCubeKernel *routine;
  GstCubeKernel *libraries;
  GstMemory *targets; /* or NULL */
  GstMemory *work;
  GstMemory *verdict; /* pinned */
  gboolean broken;
};

static gsize
find_scratch (const GstCubeModel *model)
{
  return GST_ROUND_UP_N (GST_CUBE_WORK_SIZE ((gsize) model->bands, model->scores), ALIGNMENT);
}

static gboolean
call_libraries (
    gpointer data, GstCubeStream *stream, const GstCubeArguments *arguments, GError **error)
{
  const GstCubeShortcut *self = data;
  gsize n = self->model->bands, targets = self->model->scores;
  gdouble *work = arguments->totals, *whitening = work + GST_CUBE_WORK_IDENTITY (n);

  return gst_cube_algebra_whiten (self->algebra, stream, (gint) n, work + GST_CUBE_WORK_COVARIANCE,
             whitening, (gint) (n + 1 + targets), work + find_scratch (self->model), self->scratch,
             &((GstCubeVerdict *) work)->failed, error) &&
      (!targets ||
          gst_cube_algebra_multiply (self->algebra, stream, (gint) n, whitening,
              work + GST_CUBE_WORK_TARGET (n, 0), (gint) targets,
              work + GST_CUBE_WORK_WEIGHTS (n, targets), error));
}

static gboolean
allocate (GstCubeShortcut *self, GError **error)
{
  const GstCubeModel *model = self->model;
  GstCubeAllocator *pinned =
      gst_cube_allocator_get_pinned (gst_cube_stream_get_device (self->run->stream));
  gsize doubles = find_scratch (model) + self->scratch;

  return (self->work = gst_cube_run_alloc_bytes (self->run, doubles * sizeof (gdouble), error)) &&
      (self->verdict = gst_cube_allocator_alloc (pinned, sizeof (GstCubeVerdict), error)) &&
      (!model->scores ||
          (self->targets = gst_cube_run_upload (
               self->run, model->targets, sizeof (gdouble) * model->scores * model->bands, error)));
}

static gboolean
suits (const GstCubeModel *model)
{
  return model->method != GST_CUBE_METHOD_PCA && model->method != GST_CUBE_METHOD_MNF &&
      model->bands >= FEWEST_BANDS;
}

static GstCubeProgram *
new_routine (const GstCubeProgram *transform)
{
  g_autoptr (GString) head = g_string_new (transform->code);

  gst_cube_source_include (head, "device/products.h");
  gst_cube_source_include (head, "statistics/kernels/work.h");
  return gst_cube_routine_new (
      transform->input, transform->output, ITEMS, "statistics/kernels/detector.h", "%s", head->str);
}

gboolean
gst_cube_shortcut_compile (const GstCubeModel *model, const GstCubeProgram *transform,
    const gchar *architecture, GError **error)
{
  GstCubeGeometry geometry;
  gboolean compiled;

  if (!suits (model))
    return TRUE;

  g_autoptr (GstCubeProgram) routine = new_routine (transform);
  g_autoptr (GBytes) binary =
      gst_cube_cache_get (architecture, routine, &geometry, &compiled, error);
  return binary != NULL;
}

static gboolean
load (GstCubeShortcut *self, const GstCubeProgram *transform, GError **error)
{
  g_autoptr (GstCubeProgram) routine = new_routine (transform);

  return (self->routine = gst_cube_kernel_new (self->run, routine, NULL, error)) &&
      (self->libraries = gst_cube_kernel_new_custom (self->run, call_libraries, self, NULL, error));
}

static void
give_up (const GError *cause)
{
  g_info ("LAPACK solves the statistics, since %s", cause->message);
}

GstCubeShortcut *
gst_cube_shortcut_new (const GstCubeModel *model, const GstCubeProgram *transform, GstCubeRun *run)
{
  g_autoptr (GstCubeShortcut) self = g_new0 (GstCubeShortcut, 1);
  g_autoptr (GError) error = NULL;

  self->model = model;
  self->run = run;
  if (!suits (model))
    return NULL;
  self->algebra = gst_cube_algebra_get (gst_cube_stream_get_device (run->stream), &error);
  if (self->algebra &&
      gst_cube_algebra_count_scratch (self->algebra, (gint) model->bands, &self->scratch, &error) &&
      allocate (self, &error) && load (self, transform, &error))
    return g_steal_pointer (&self);
  give_up (error);
  return NULL;
}

void
gst_cube_shortcut_free (GstCubeShortcut *self)
{
  g_clear_pointer (&self->targets, gst_memory_unref);
  g_clear_pointer (&self->work, gst_memory_unref);
  g_clear_pointer (&self->verdict, gst_memory_unref);
  g_free (self);
}

static gboolean
read_verdict (GstCubeShortcut *self, gboolean *solved, GError **error)
{
  g_autoptr (GstMemory) head = gst_memory_share (self->work, 0, sizeof (GstCubeVerdict));
  GstMapInfo map;

  if (!gst_cube_memory_copy (self->verdict, 0, head, self->run->stream, error) ||
      !gst_cube_memory_map (self->verdict, &map, GST_MAP_READ, error))
    return FALSE;

  const GstCubeVerdict *verdict = (const GstCubeVerdict *) map.data;
  *solved = verdict->pixels >= gst_cube_model_get_pixels_needed (self->model) && !verdict->failed &&
      gst_cube_covariance_keeps_all (verdict->trace, verdict->inverse_trace);
  gst_memory_unmap (self->verdict, &map);
  g_debug ("cuSOLVER %s the statistics", *solved ? "has solved" : "could not solve");
  return TRUE;
}

static gboolean
solve (
    GstCubeShortcut *self, GstMemory *moments, GstMemory *matrix, gboolean *solved, GError **error)
{
  GstCubeLaunch launch = {
    .input = moments,
    .planes = self->targets,
    .totals = self->work,
    .lines =
        GST_CUBE_PANEL_COLUMNS (self->model->bands) + GST_CUBE_PANEL_COLUMNS (self->model->scores),
  };

  if (!gst_cube_kernel_launch (self->routine, &launch, error) ||
      !gst_cube_kernel_launch (self->libraries, &launch, error))
    return FALSE;
  launch.output = matrix;
  return gst_cube_kernel_launch (self->routine, &launch, error) &&
      read_verdict (self, solved, error);
}

gboolean
gst_cube_shortcut_take (GstCubeShortcut *self, GstMemory *moments, GstMemory *matrix)
{
  g_autoptr (GError) error = NULL;
  gboolean solved = FALSE;

  if (self->broken || solve (self, moments, matrix, &solved, &error))
    return solved;
  /* Some of the work may be under way. A device that has failed will fail the solver too. */
  gst_cube_stream_synchronize (self->run->stream, NULL);
  give_up (error);
  self->broken = TRUE;
  return FALSE;
}
