#include "ops/stretch.h"

#include "jit/survey.h"
#include "ops/percentiles.h"

#define MAX_CHANNELS 3
/* Percentiles come from about this many pixels, evenly spread. */
#define SAMPLED_PIXELS 32768
#define ENDLESS_WINDOW 64
/* How far a stream's stretch moves toward each new image's or window's own. */
#define FOLLOW 0.1

/* The parameters of the pass that follows. */
#define LOW(channel) (1 + 2 * (channel))
#define GAIN(channel) (2 + 2 * (channel))

typedef struct {
  GstCubeSurvey survey;
  GstCubeInfo *sampled; /* NULL where every pixel counts */
} Stretch;

typedef struct {
  GstCubeSurveyRunner survey;
  GstCubeKernel *sampler;
  GArray *samples; /* [pixel][channel] */
  gchar *source;
  gboolean known[MAX_CHANNELS];
  gdouble low[MAX_CHANNELS];
  gdouble high[MAX_CHANNELS];
} Stretcher;

static void
clear (GstCubeStep *step)
{
  g_clear_pointer (&((Stretch *) step)->sampled, gst_cube_info_free);
}

static gboolean
start (GstCubeRunner *runner, GError **error)
{
  Stretcher *self = (Stretcher *) runner;
  const GPtrArray *programs = runner->step->programs;

  self->samples = g_array_new (FALSE, FALSE, sizeof (gfloat));
  return programs->len == 0 ||
      (self->sampler = gst_cube_kernel_new (runner->run, programs->pdata[0], NULL, error));
}

static void
stop (GstCubeRunner *runner)
{
  g_array_unref (((Stretcher *) runner)->samples);
  g_free (((Stretcher *) runner)->source);
}

static void
forget (GstCubeRunner *runner)
{
  g_array_set_size (((Stretcher *) runner)->samples, 0);
}

/* The pixels of @frame that count. They are picked on the device, so that only they come down. */
static GstMemory *
sample (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  const GstCubeInfo *sampled = ((const Stretch *) runner->step)->sampled;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);

  if (!sampled)
    return gst_buffer_get_memory (frame, 0);

  g_autoptr (GstMemory) pixels = gst_cube_run_alloc (runner->run, sampled, meta->lines, error);
  const GstCubeLaunch launch = {
    .input = gst_buffer_peek_memory (frame, 0),
    .output = pixels,
    .first_line = meta->first_line,
    .lines = meta->lines,
    .input_lines = meta->lines,
  };
  return pixels && gst_cube_kernel_launch (((Stretcher *) runner)->sampler, &launch, error)
      ? g_steal_pointer (&pixels)
      : NULL;
}

static gboolean
gather (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  Stretcher *self = (Stretcher *) runner;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  g_autoptr (GstMemory) memory = sample (runner, frame, error);
  GstMapInfo map;

  /* Another file is another scene, not the next frame of this one. */
  if (g_strcmp0 (self->source, meta->source) != 0) {
    g_free (self->source);
    self->source = g_strdup (meta->source);
    memset (self->known, 0, sizeof self->known);
  }

  if (!memory || !gst_cube_memory_map (memory, &map, GST_MAP_READ, error))
    return FALSE;
  g_array_append_vals (self->samples, map.data, map.size / sizeof (gfloat));
  gst_memory_unmap (memory, &map);
  return TRUE;
}

static gboolean
conclude (GstCubeRunner *runner, GError **error)
{
  Stretcher *self = (Stretcher *) runner;
  guint channels = runner->step->input->bands, count = self->samples->len / channels;

  for (guint c = 0; count && c < channels; c++) {
    const gfloat *values = &g_array_index (self->samples, gfloat, c);
    gdouble low, high;

    if (!gst_cube_find_percentiles (values, count, channels, 2, &low, &high))
      continue;
    /* A mask with few pixels set would otherwise show nothing. */
    if (low == high)
      gst_cube_find_percentiles (values, count, channels, 0, &low, &high);
    self->low[c] = self->known[c] ? self->low[c] + FOLLOW * (low - self->low[c]) : low;
    self->high[c] = self->known[c] ? self->high[c] + FOLLOW * (high - self->high[c]) : high;
    self->known[c] = TRUE;
  }
  forget (runner);
  return TRUE;
}

static gboolean
release (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  Stretcher *self = (Stretcher *) runner;

  for (guint c = 0; c < MAX_CHANNELS; c++) {
    runner->run->parameters[LOW (c)] = (gfloat) self->low[c];
    runner->run->parameters[GAIN (c)] =
        self->high[c] > self->low[c] ? (gfloat) (1 / (self->high[c] - self->low[c])) : 0;
  }
  return gst_cube_runner_emit (runner, gst_buffer_ref (frame), error);
}

static void
reset (GstCubeRunner *runner)
{
  memset (((Stretcher *) runner)->known, 0, sizeof ((Stretcher *) runner)->known);
}

static const GstCubeSurveyClass stretch_class = {
  .step = { .step_size = sizeof (Stretch),
      .runner_size = sizeof (Stretcher),
      .clear = clear,
      .start = start,
      .reset = reset,
      .stop = stop,
      GST_CUBE_SURVEY_METHODS },
  .gather = gather,
  .conclude = conclude,
  .release = release,
  .forget = forget,
};

static GstCubeStep *
new_step (const GstCubeInfo *info)
{
  Stretch *self = gst_cube_step_new (&stretch_class.step, info, info);
  GstCubeStep *step = &self->survey.step;
  guint64 pixels = (guint64) info->width * (info->height ? info->height : ENDLESS_WINDOW);
  /* Odd, so that it seldom divides the width and keeps to a few columns. */
  guint64 stride = pixels / SAMPLED_PIXELS | 1;

  self->survey.window = info->height ? 0 : ENDLESS_WINDOW;
  self->survey.cure = "give a range, such as range=0..1";
  if (stride > 1) {
    guint most = (info->width - 1) / stride + 1;
    self->sampled = gst_cube_info_new (info->format, info->layout, most, 0, info->bands);
    g_ptr_array_add (step->programs,
        gst_cube_routine_new (step->input, self->sampled, most, "ops/kernels/sample.h",
            "#define STEP %" G_GUINT64_FORMAT "ULL\n", stride));
  }
  return step;
}

gboolean
gst_cube_stretch (GstCubeLowering *l, GError **error)
{
  const GstCubeArgument *range = gst_cube_argument_find (l, "range");
  GstCubeNode *lows[MAX_CHANNELS], *gains[MAX_CHANNELS];
  guint channels = l->info->bands;
  gdouble low = 0, high = 1;

  l->info->layout = GST_CUBE_LAYOUT_BIP;
  if (!gst_cube_argument_read_range (l, range, &low, &high, error))
    return FALSE;
  if (!range && !gst_cube_lowering_add_step (l, new_step (l->info), error))
    return FALSE;

  for (guint c = 0; c < channels; c++) {
    lows[c] = range ? NUMBER (l, low) : gst_cube_graph_parameter (l->graph, LOW (c));
    gains[c] = range ? NUMBER (l, 1 / (high - low)) : gst_cube_graph_parameter (l->graph, GAIN (c));
  }
  GstCubeNode *scaled =
      MAP2 (MULTIPLY, MAP2 (SUBTRACT, l->value, gst_cube_node_stack (lows, channels)),
          gst_cube_node_stack (gains, channels));
  l->value = MAP2 (MIN, MAP2 (MAX, scaled, NUMBER (l, 0)), NUMBER (l, 1));
  return TRUE;
}

void
gst_cube_picture_finish (GstCubeLowering *l, GstCubeNode *colours)
{
  gst_cube_lowering_replace (l, MAP2 (FILL_NAN, MAP1 (ROUND, colours), NUMBER (l, 0)),
      g_strsplit ("red green blue", " ", 0));
  l->info->format = GST_CUBE_FORMAT_U8;
  l->info->layout = GST_CUBE_LAYOUT_BIP;
}
