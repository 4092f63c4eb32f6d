#include "statistics/shortcut.h"

#include "device/products.h"
#include "statistics/covariance.h"

/* With so many bands the host takes longer over one frame than the device over several. */
#define MANY_FOR_DETECTORS 400
#define MANY_FOR_COMPONENTS 200
/* Components are found one by one, each by a dozen products of whole matrices. LAPACK is quicker
 * for few bands, or for many components. */
#define FEWEST_FOR_COMPONENTS 48
#define BANDS_PER_COMPONENT 8
#define MOST_MULTIPLY_ADDS 4000000000

static guint
count_targets (const GstCubeModel *model)
{
  return model->targets ? model->scores : 0;
}

static void
add_program (GPtrArray *programs, const GstCubeModel *model, const GstCubeProgram *transform,
    GstCubeProduct product)
{
  GstCubeProgram program = *transform;

  program.product = product;
  program.code = g_strdup_printf ("%s#define TARGETS %u\n#define NOISE %d\n", transform->code,
      count_targets (model), model->method == GST_CUBE_METHOD_MNF);
  g_ptr_array_add (programs, g_memdup2 (&program, sizeof program));
}

void
gst_cube_shortcut_plan (
    GPtrArray *programs, const GstCubeModel *model, const GstCubeProgram *transform)
{
  guint64 bands = model->bands;
  gboolean detects = gst_cube_model_is_detector (model);
  guint most = MIN (bands / BANDS_PER_COMPONENT, MOST_MULTIPLY_ADDS / (bands * bands * bands));

  if (!detects && (bands < FEWEST_FOR_COMPONENTS || model->scores > most))
    return;
  if (model->method != GST_CUBE_METHOD_PCA)
    add_program (programs, model, transform, GST_CUBE_PRODUCT_WHITENING);
  if (!detects)
    add_program (programs, model, transform, GST_CUBE_PRODUCT_COMPONENTS);
}

gboolean
gst_cube_shortcut_init (GstCubeShortcut *shortcut, const GstCubeModel *model, GstCubeRun *run,
    const GPtrArray *programs, GError **error)
{
  GstCubeDevice *device = gst_cube_stream_get_device (run->stream);
  const GstCubeTarget *target =
      gst_cube_target_find (gst_cube_device_get_architecture (device), NULL);
  gsize bands = model->bands, targets = count_targets (model);

  *shortcut = (GstCubeShortcut){ model, run };
  for (guint i = 0; target->solves && i < programs->len; i++) {
    const GstCubeProgram *program = programs->pdata[i];
    GstCubeKernel **kernel = program->product == GST_CUBE_PRODUCT_WHITENING ? &shortcut->whitening
                                                                            : &shortcut->components;

    if (gst_cube_program_solves (program) &&
        !(*kernel = gst_cube_kernel_new (run, program, NULL, error)))
      return FALSE;
  }
  if (!shortcut->whitening && !shortcut->components)
    return TRUE;
  if (targets &&
      !(shortcut->targets =
              gst_cube_run_upload (run, model->targets, sizeof (gdouble) * targets * bands, error)))
    return FALSE;
  shortcut->work = gst_cube_run_alloc_bytes (
      run, GST_CUBE_WORK_SIZE (bands, targets, shortcut->components != NULL), error);
  if (shortcut->work)
    shortcut->verdict = gst_cube_allocator_alloc (
        gst_cube_allocator_get_pinned (device), sizeof (GstCubeVerdict), error);
  return shortcut->verdict != NULL;
}

void
gst_cube_shortcut_clear (GstCubeShortcut *shortcut)
{
  g_clear_pointer (&shortcut->targets, gst_memory_unref);
  g_clear_pointer (&shortcut->work, gst_memory_unref);
  g_clear_pointer (&shortcut->verdict, gst_memory_unref);
}

static gboolean
whiten (GstCubeShortcut *shortcut, GstMemory *moments, GstMemory *matrix, GError **error)
{
  guint pivots = GST_CUBE_SQUARES (shortcut->model->bands);
  guint rows = pivots + GST_CUBE_SQUARES (count_targets (shortcut->model));
  GstCubeLaunch launch = {
    .input = moments,
    .planes = shortcut->targets,
    .totals = shortcut->work,
    .lines = rows,
    .origin = GST_CUBE_WHITENING_BEGIN,
  };

  if (!gst_cube_kernel_launch (shortcut->whitening, &launch, error))
    return FALSE;
  launch.origin = GST_CUBE_WHITENING_ELIMINATE;
  for (; launch.first_line < pivots; launch.first_line++, launch.lines--) {
    if (!gst_cube_kernel_launch (shortcut->whitening, &launch, error))
      return FALSE;
  }
  launch.origin = GST_CUBE_WHITENING_END;
  launch.lines = rows;
  launch.output = matrix;
  return gst_cube_kernel_launch (shortcut->whitening, &launch, error);
}

static gboolean
read_verdict (GstCubeShortcut *shortcut, gboolean *solved, GError **error)
{
  g_autoptr (GstMemory) head = gst_memory_share (shortcut->work, 0, sizeof (GstCubeVerdict));
  GstMapInfo map;

  if (!gst_cube_memory_copy (shortcut->verdict, 0, head, shortcut->run->stream, error) ||
      !gst_cube_memory_map (shortcut->verdict, &map, GST_MAP_READ, error))
    return FALSE;

  const GstCubeVerdict *verdict = (const GstCubeVerdict *) map.data;
  *solved = verdict->count >= gst_cube_model_get_pixels_needed (shortcut->model) &&
      gst_cube_covariance_keeps_all (verdict->trace * verdict->inverse_trace) &&
      gst_cube_covariance_keeps_all (verdict->spread);
  gst_memory_unmap (shortcut->verdict, &map);
  return TRUE;
}

gboolean
gst_cube_shortcut_take (GstCubeShortcut *shortcut, const GstCubeMoments *moments, gboolean urgent,
    GstMemory *matrix, gboolean *solved, GError **error)
{
  guint many = shortcut->components ? MANY_FOR_COMPONENTS : MANY_FOR_DETECTORS;

  *solved = FALSE;
  if (!shortcut->verdict || (!urgent && shortcut->model->bands < many))
    return TRUE;

  const GstCubeLaunch launch = {
    .input = moments[0].totals,
    .output = matrix,
    .totals = shortcut->work,
    .lines = GST_CUBE_SQUARES (shortcut->model->bands),
  };
  return (!shortcut->whitening ||
             whiten (shortcut, moments[shortcut->components ? 1 : 0].totals, matrix, error)) &&
      (!shortcut->components || gst_cube_kernel_launch (shortcut->components, &launch, error)) &&
      read_verdict (shortcut, solved, error);
}
