#include "statistics/calibration.h"

#include "device/products.h"

#include <gst/cube/meta.h>
#include <math.h>

/* With more, a pass takes little time beside the products, which load each sample many times. */
#define MOST_BANDS 400
#define MOST_BYTES ((gsize) 64 << 20)
/* Of the arithmetic that makes a reference. A graph may reach one node by very many paths. */
#define DEEPEST 4

static gsize
get_size (const GstCubeInfo *input)
{
  return sizeof (GstCubeLevels) * input->bands *
      (input->width + GST_CUBE_LEVELS_PITCH ((gsize) input->width));
}

/* Whether @node is known for each column; or, with @per_frame, once for each frame. */
static gboolean
is_known (const GstCubeNode *node, gboolean per_frame)
{
  gboolean known = node->depth <= DEEPEST && (!per_frame || node->bands == 1);

  switch (node->kind) {
    case GST_CUBE_NODE_TABLE:
      return known;
    case GST_CUBE_NODE_PLANE:
      return !per_frame && !node->plane->per_pixel;
    case GST_CUBE_NODE_PARAMETER:
      return per_frame && node->sources[0] == GST_CUBE_PARAMETER_EXPOSURE;
    case GST_CUBE_NODE_MAP:
      for (guint i = 0; known && i < node->n_arguments; i++)
        known = is_known (node->arguments[i], per_frame);
      return known;
    default:
      return FALSE;
  }
}

/* If @value is @function of something and of what is known, it becomes the first of them, and the
 * second is returned. */
static GstCubeNode *
peel (GstCubeNode **value, GstCubeFunction function, gboolean per_frame)
{
  const GstCubeNode *node = *value;
  gboolean applies = node->kind == GST_CUBE_NODE_AFFINE
      ? function == GST_CUBE_MULTIPLY && node->n_arguments == 2
      : node->kind == GST_CUBE_NODE_MAP && node->function == function;

  if (!applies || node->arguments[0]->bands != node->bands ||
      !is_known (node->arguments[1], per_frame))
    return NULL;
  *value = node->arguments[0];
  return node->arguments[1];
}

gboolean
gst_cube_calibration_find (
    GstCubeNode *value, const GstCubeInfo *input, GstCubeCalibration *calibration)
{
  GstCubeCalibration found;

  found.factor = peel (&value, GST_CUBE_MULTIPLY, TRUE);
  found.gain = peel (&value, GST_CUBE_MULTIPLY, FALSE);
  found.dark = peel (&value, GST_CUBE_SUBTRACT, FALSE);
  found.limit = peel (&value, GST_CUBE_NAN_UNLESS_LESS, TRUE);
  found.no_data = peel (&value, GST_CUBE_NAN_IF_EQUAL, TRUE);
  if (value != gst_cube_graph_input (value->graph, input->bands) ||
      !gst_cube_format_fits_float (input->format) || input->format == GST_CUBE_FORMAT_F16 ||
      (gst_cube_calibration_is_needed (&found) &&
          (input->bands > MOST_BANDS || get_size (input) > MOST_BYTES)))
    return FALSE;
  *calibration = found;
  return TRUE;
}

static gboolean
has_levels (const GstCubeCalibration *calibration)
{
  return calibration->dark || calibration->gain;
}

static gboolean
screens (const GstCubeCalibration *calibration)
{
  return calibration->no_data || calibration->limit;
}

gboolean
gst_cube_calibration_is_needed (const GstCubeCalibration *calibration)
{
  return has_levels (calibration) || screens (calibration) || calibration->factor;
}

gchar *
gst_cube_calibration_define (const GstCubeCalibration *calibration)
{
  return g_strdup_printf ("#define LEVELLED %d\n#define SCALED %d\n#define SCREENED %d\n",
      has_levels (calibration), calibration->factor != NULL, screens (calibration));
}

/* Fills @values, which are @stride apart. */
static void
evaluate (GstCubeNode *node, const GstCubePixel *pixel, gfloat otherwise, gfloat *values,
    gsize count, gsize stride)
{
  g_autofree gdouble *numbers = node ? gst_cube_node_evaluate_at (node, pixel) : NULL;

  for (gsize i = 0; i < count; i++)
    values[i * stride] = node ? (gfloat) numbers[node->bands > 1 ? i : 0] : otherwise;
}

gboolean
gst_cube_calibration_upload (const GstCubeCalibration *calibration, const GstCubeInfo *input,
    GstCubeRun *run, GstMemory **levels, GError **error)
{
  gsize bands = input->bands, width = input->width, pitch = GST_CUBE_LEVELS_PITCH (width);

  if (!has_levels (calibration))
    return TRUE;

  g_autofree GstCubeLevels *by_band = g_malloc (get_size (input));
  GstCubeLevels *by_column = by_band + bands * pitch;

  for (gsize column = 0; column < width; column++) {
    const GstCubePixel pixel = { .index = column };

    evaluate (calibration->dark, &pixel, 0, &by_column[column * bands].dark, bands, 2);
    evaluate (calibration->gain, &pixel, 1, &by_column[column * bands].gain, bands, 2);
  }
  for (gsize band = 0; band < bands; band++) {
    for (gsize column = 0; column < pitch; column++)
      by_band[band * pitch + column] = column < width ? by_column[column * bands + band]
                                                      : by_band[band * pitch + column - width];
  }
  *levels = gst_cube_run_upload (run, by_band, get_size (input), error);
  return *levels != NULL;
}

void
gst_cube_calibration_set_parameters (
    const GstCubeCalibration *calibration, GstBuffer *frame, GstCubeRun *run)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  const gfloat exposure = gst_cube_exposure_to_parameter (meta->exposure);
  const GstCubePixel pixel = { .parameters = &exposure };

  evaluate (calibration->factor, &pixel, 1, run->parameters + GST_CUBE_LEVELS_FACTOR, 1, 0);
  evaluate (calibration->limit, &pixel, INFINITY, run->parameters + GST_CUBE_LEVELS_LIMIT, 1, 0);
  evaluate (calibration->no_data, &pixel, NAN, run->parameters + GST_CUBE_LEVELS_NO_DATA, 1, 0);
}
