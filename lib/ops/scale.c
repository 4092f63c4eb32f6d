#include "ops/scale.h"

#include "ops/wavelengths.h"

#define SAMPLED_PIXELS 64
#define SAMPLED_LINES 8
/* A stream may start with no-data, but one that never has any must not be downloaded for ever. */
#define MAX_BUFFERS 64
/* Glint and noise take reflectance past 1, but not a whole spectrum past this. */
#define LARGEST_FRACTION 2
/* Units differ by 100 or more. Materials differ too, so less than these proves nothing. */
#define RATIO_TO_FRACTIONS 10
#define RATIO_TO_OTHERS 50

typedef struct {
  GstCubeStep step;
  GstCubeGraph *graph; /* the value's, unless that is the plan's own */
  GstCubeNode *value;
  GstCubeInfo *value_info;
  gdouble level;
  gboolean of_background;
  const GstCubeOps *ops;
  guint index;
} Check;

typedef struct {
  GstCubeRunner runner;
  guint buffers;
} Checker;

gdouble
gst_cube_scale_get_level (const GstCubeInfo *info, const gdouble *spectrum)
{
  gdouble squares = 0, count = 0;

  for (guint b = 0; b < info->bands; b++) {
    if (!gst_cube_info_is_bad_band (info, b) && !isnan (spectrum[b])) {
      squares += spectrum[b] * spectrum[b];
      count++;
    }
  }
  return sqrt (squares / count);
}

/* Steps of the golden ratio fall into no row or column. */
static gsize
scatter (guint step, gsize count)
{
  return (gsize) (fmod (0.5 + step * 0.6180339887498949, 1) * (gdouble) count);
}

static gdouble *
read_pixel (const GstCubeInfo *info, const guint8 *samples, guint lines, gsize pixel)
{
  GstCubeStrides strides = gst_cube_info_get_strides (info, lines);
  gsize first = pixel / info->width * strides.line + pixel % info->width * strides.column;
  gdouble no_data = info->format == GST_CUBE_FORMAT_F32 ? (gfloat) info->no_data : info->no_data;
  gdouble *stored = g_new (gdouble, info->bands);

  for (gsize b = 0; b < info->bands; b++) {
    gst_cube_format_unpack (info->format,
        samples + (first + b * strides.band) * gst_cube_format_get_size (info->format), 1,
        stored + b);
    stored[b] = stored[b] == no_data ? NAN : stored[b];
  }
  return stored;
}

static gdouble
measure_pixel (const Check *check, const GstCubeMeta *meta, const guint8 *samples, gsize pixel,
    const gfloat *parameters)
{
  const GstCubeInfo *info = check->step.input;
  g_autofree gdouble *stored = read_pixel (info, samples, meta->lines, pixel);
  const GstCubePixel at = { stored, meta->first_line * info->width + pixel, parameters };
  g_autofree gdouble *spectrum = gst_cube_node_evaluate_at (check->value, &at);
  return gst_cube_scale_get_level (check->value_info, spectrum);
}

static gboolean
is_too_bright (const Check *check, gdouble level)
{
  gdouble ratio = check->level > LARGEST_FRACTION ? RATIO_TO_OTHERS : RATIO_TO_FRACTIONS;

  return level > LARGEST_FRACTION && !(level <= ratio * check->level);
}

/* Counts that are merely low may be an empty belt, so only fractions are too dark. */
static gboolean
is_too_dark (const Check *check, gdouble level)
{
  return level <= LARGEST_FRACTION &&
      check->level > fmax (LARGEST_FRACTION, RATIO_TO_FRACTIONS * level);
}

static gdouble
round_roughly (gdouble level)
{
  gdouble digit = pow (10, floor (log10 (level)) - 1);

  return round (level / digit) * digit;
}

static gboolean
refuse (const Check *check, gdouble level, GError **error)
{
  const GstCubeStage *stage = check->ops->stages->pdata[check->index];
  gdouble rough = round_roughly (level);

  if (isnan (check->level))
    (void) FAIL (error, OPS,
        "this needs reflectance from 0 to 1, and the frames' values are around %s; calibrate them, "
        "or say what stands for 1, as in scale=10000",
        SHOW (rough));
  else if (check->of_background)
    (void) FAIL (error, OPS,
        "this element's input is around %s and the background around %s, so their units differ; "
        "use a background like that input, or for a raw one, put calibrate in this element",
        SHOW (rough), SHOW (round_roughly (check->level)));
  else
    (void) FAIL (error, OPS,
        "the frames' values are around %s and the spectra's up to %s, so their units differ; "
        "calibrate the frames or set the source's scale property, or divide the spectra, as in "
        "scale=100 for percent. If they do agree, add scale=1",
        SHOW (rough), SHOW (check->level));
  gst_cube_ops_locate (check->ops, check->index, stage->offset, error);
  return FALSE;
}

static gfloat *
read_parameters (const GstCubeRun *run, const GstCubeMeta *meta, GError **error)
{
  GstMapInfo map = { 0 };

  if (run->measures && !gst_cube_memory_map (run->measures, &map, GST_MAP_READ, error))
    return NULL;

  gfloat *parameters = g_new (gfloat, GST_CUBE_PARAMETERS + map.size / sizeof (gfloat));
  parameters[GST_CUBE_PARAMETER_EXPOSURE] = gst_cube_exposure_to_parameter (meta->exposure);
  if (run->measures) {
    memcpy (parameters + GST_CUBE_PARAMETERS, map.data, map.size);
    gst_memory_unmap (run->measures, &map);
  }
  return parameters;
}

static gboolean
inspect (Checker *self, GstBuffer *frame, GError **error)
{
  const Check *check = (const Check *) self->runner.step;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  GstMemory *memory = gst_buffer_peek_memory (frame, 0);
  g_autofree gfloat *parameters = read_parameters (self->runner.run, meta, error);
  gsize pixels = (gsize) meta->lines * check->step.input->width;
  gdouble seen = 0, bright = 0, dark = 0, logarithms = 0;
  GstMapInfo map;

  if (!parameters || !gst_cube_memory_map (memory, &map, GST_MAP_READ, error))
    return FALSE;
  for (guint i = 0; i < SAMPLED_PIXELS; i++) {
    gdouble level = measure_pixel (check, meta, map.data, scatter (i, pixels), parameters);

    if (level > 0 && isfinite (level)) {
      seen++;
      bright += is_too_bright (check, level);
      dark += is_too_dark (check, level);
      logarithms += log (level);
    }
  }
  gst_memory_unmap (memory, &map);

  self->buffers = seen > 0 ? MAX_BUFFERS : self->buffers + 1;
  return (bright <= seen / 2 && dark <= seen * 0.9) ||
      refuse (check, exp (logarithms / seen), error);
}

static gboolean
push (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  Checker *self = (Checker *) runner;

  return (self->buffers >= MAX_BUFFERS || inspect (self, frame, error)) &&
      gst_cube_runner_emit (runner, gst_buffer_ref (frame), error);
}

static void
clear (GstCubeStep *step)
{
  gst_cube_info_free (((Check *) step)->value_info);
  g_clear_pointer (&((Check *) step)->graph, gst_cube_graph_free);
}

static const GstCubeStepClass check_class = {
  .step_size = sizeof (Check),
  .runner_size = sizeof (Checker),
  .per_pixel = TRUE,
  .clear = clear,
  .push = push,
};

/* It goes ahead of the pass that was being built @at that point, and hands on that pass's input. */
static Check *
add_check (GstCubeLowering *l, const GstCubeSnapshot *at, gdouble level)
{
  Check *check = gst_cube_step_new (&check_class, at->pass_input, at->pass_input);
  guint place = 0;

  check->step.title = g_strdup_printf ("a check of the scale for %s", l->op->name);
  check->value = at->value;
  check->value_info = gst_cube_info_copy (at->info);
  check->level = level;
  check->ops = l->ops;
  check->index = l->index;

  if (g_ptr_array_find (l->steps, at->after, &place))
    place++;
  /* Of two errors, the earlier stage's is the one to report. */
  while (place < l->steps->len && ((GstCubeStep *) l->steps->pdata[place])->klass == &check_class)
    place++;
  g_ptr_array_insert (l->steps, (gint) place, check);
  return check;
}

static void
check_at (GstCubeLowering *l, const GstCubeSnapshot *at, gdouble level)
{
  if (l->steps && at->value && !gst_cube_argument_find (l, "scale"))
    add_check (l, at, level);
}

void
gst_cube_scale_check (GstCubeLowering *l, gdouble level)
{
  g_auto (GstCubeSnapshot) now = gst_cube_lowering_snapshot (l);

  check_at (l, &now, level);
}

void
gst_cube_scale_check_unshaped (GstCubeLowering *l, gdouble level)
{
  check_at (l, &l->unshaped, level);
}

static void
check_input (GstCubeLowering *l, gdouble level)
{
  g_auto (GstCubeLowering) start = { 0 };

  gst_cube_lowering_init (&start, l->ops, l->input);

  g_auto (GstCubeSnapshot) input = gst_cube_lowering_snapshot (&start);
  Check *check = add_check (l, &input, level);
  check->graph = g_steal_pointer (&start.graph);
  check->of_background = TRUE;
}

static gint
compare_levels (gconstpointer a, gconstpointer b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
      (*(const gdouble *) a < *(const gdouble *) b);
}

gboolean
gst_cube_scale_check_background (
    GstCubeLowering *l, GstCubeReader *reader, const GstCubeInfo *info, GError **error)
{
  g_autoptr (GArray) levels = g_array_new (FALSE, FALSE, sizeof (gdouble));
  g_autofree guint8 *line = g_malloc (gst_cube_info_get_line_size (info));

  for (guint y = 0; y < SAMPLED_LINES; y++) {
    if (!gst_cube_reader_read (reader, scatter (y, info->height), 1, line, error))
      return FALSE;
    for (guint x = 0; x < SAMPLED_PIXELS; x++) {
      g_autofree gdouble *stored = read_pixel (info, line, 1, scatter (x, info->width));
      gdouble level = gst_cube_scale_get_level (info, stored) / info->scale;

      if (level > 0 && isfinite (level))
        g_array_append_val (levels, level);
    }
  }
  /* Its bright parts, as with spectra, but not its glints. */
  g_array_sort (levels, compare_levels);
  if (l->steps && levels->len)
    check_input (l, g_array_index (levels, gdouble, levels->len * 9 / 10));
  return TRUE;
}
