#include "ops/stretch.h"

#include "jit/survey.h"

#define MAX_CHANNELS 3
/* Percentiles come from about this many pixels, evenly spread. */
#define SAMPLED_PIXELS 32768
#define ENDLESS_WINDOW 64
#define SAMPLED_AT_ONCE 256
#define TEAM 1024
/* Enough for the Stretches of kernels/percentiles.h. */
#define STRETCHES_BYTES 128

/* The parameters of the pass that follows. */
#define LOW(channel) (GST_CUBE_PARAMETERS + 2 * (channel))
#define GAIN(channel) (LOW (channel) + 1)

typedef struct {
  GstCubeSurvey survey;
  guint64 stride;
  guint room; /* for the keys of one channel */
} Stretch;

typedef struct {
  GstCubeSurveyRunner survey;
  GstCubeKernel *sampler;
  GstCubeKernel *follower;
  GstMemory *keys;
  GstMemory *stretches;
  guint sampled;
  gchar *source;
  gboolean known; /* @stretches are of this scene */
} Stretcher;

static gboolean
start (GstCubeRunner *runner, GError **error)
{
  Stretcher *self = (Stretcher *) runner;
  const Stretch *step = (const Stretch *) runner->step;
  const GPtrArray *programs = runner->step->programs;
  GstCubeRun *run = runner->run;
  gsize channels = runner->step->input->bands;

  return (self->sampler = gst_cube_kernel_new (run, programs->pdata[0], NULL, error)) &&
      (self->follower = gst_cube_kernel_new (run, programs->pdata[1], NULL, error)) &&
      (self->keys =
              gst_cube_run_alloc_bytes (run, channels * step->room * sizeof (guint32), error)) &&
      (self->stretches = gst_cube_run_alloc_bytes (run, STRETCHES_BYTES, error));
}

static void
stop (GstCubeRunner *runner)
{
  Stretcher *self = (Stretcher *) runner;

  g_clear_pointer (&self->keys, gst_memory_unref);
  g_clear_pointer (&self->stretches, gst_memory_unref);
  g_free (self->source);
}

static void
forget (GstCubeRunner *runner)
{
  ((Stretcher *) runner)->sampled = 0;
}

static void
reset (GstCubeRunner *runner)
{
  ((Stretcher *) runner)->known = FALSE;
}

static gboolean
gather (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  Stretcher *self = (Stretcher *) runner;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  guint64 stride = ((const Stretch *) runner->step)->stride, width = runner->step->input->width;
  /* A kernel's count of lines wraps. */
  guint64 first = (guint) meta->first_line * width;
  guint count = divide_up (first + meta->lines * width, stride) - divide_up (first, stride);
  const GstCubeLaunch launch = {
    .input = gst_buffer_peek_memory (frame, 0),
    .output = self->keys,
    .first_line = meta->first_line,
    .lines = divide_up (count, SAMPLED_AT_ONCE),
    .input_lines = meta->lines,
    .origin = (gint) self->sampled,
  };

  /* Another file is another scene, not the next frame of this one. */
  if (g_strcmp0 (self->source, meta->source) != 0) {
    g_free (self->source);
    self->source = g_strdup (meta->source);
    reset (runner);
  }
  self->sampled += count;
  return count == 0 || gst_cube_kernel_launch (self->sampler, &launch, error);
}

static gboolean
conclude (GstCubeRunner *runner, GError **error)
{
  Stretcher *self = (Stretcher *) runner;
  const GstCubeLaunch launch = {
    .output = self->keys,
    .totals = self->stretches,
    .lines = runner->step->input->bands,
    .input_lines = self->sampled,
    .origin = !self->known,
  };

  self->known = TRUE;
  forget (runner);
  return gst_cube_kernel_launch (self->follower, &launch, error);
}

static gboolean
release (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  runner->run->measures = ((Stretcher *) runner)->stretches;

  gboolean emitted = gst_cube_runner_emit (runner, gst_buffer_ref (frame), error);
  runner->run->measures = NULL;
  return emitted;
}

static const GstCubeSurveyClass stretch_class = {
  .step = { .step_size = sizeof (Stretch),
      .runner_size = sizeof (Stretcher),
      .start = start,
      .reset = reset,
      .stop = stop,
      GST_CUBE_SURVEY_METHODS },
  .gather = gather,
  .conclude = conclude,
  .release = release,
  .forget = forget,
};

static GstCubeProgram *
add_routine (Stretch *self, guint items, const gchar *path)
{
  GstCubeStep *step = &self->survey.step;
  g_autoptr (GString) keys = g_string_new (NULL);

  gst_cube_source_include (keys, "ops/kernels/keys.h");

  GstCubeProgram *program = gst_cube_routine_new (step->input, step->output, items, path,
      "#define STEP %" G_GUINT64_FORMAT "ULL\n#define ROOM %uul\n%s", self->stride, self->room,
      keys->str);
  g_ptr_array_add (step->programs, program);
  return program;
}

static GstCubeStep *
new_step (const GstCubeInfo *info)
{
  Stretch *self = gst_cube_step_new (&stretch_class.step, info, info);
  guint64 pixels = (guint64) info->width * (info->height ? info->height : ENDLESS_WINDOW);

  self->survey.window = info->height ? 0 : ENDLESS_WINDOW;
  self->survey.cure = "give a range, such as range=0..1";
  /* Odd, so that it seldom divides the width and keeps to a few columns. */
  self->stride = pixels / SAMPLED_PIXELS | 1;
  /* Each line of a window may come after a gap, and have one more than its share. */
  self->room = GST_ROUND_UP_4 (divide_up (pixels, self->stride) + self->survey.window);
  add_routine (self, SAMPLED_AT_ONCE, "ops/kernels/sample.h")->item_samples = 16 * info->bands;

  GstCubeProgram *follower = add_routine (self, 1, "ops/kernels/percentiles.h");
  follower->team = (GstCubeTeam){ TEAM, 64 };
  follower->item_samples = self->room;
  return &self->survey.step;
}

/* Samples that are only picked out are held as they were stored. */
static gboolean
add_step (GstCubeLowering *l, GError **error)
{
  if (l->value->kind == GST_CUBE_NODE_INPUT && gst_cube_is_always_finite (l->pass_input) &&
      isnan (l->pass_input->no_data))
    l->info->format = l->pass_input->format;
  if (l->info->layout == GST_CUBE_LAYOUT_BSQ && !l->info->height)
    l->info->layout = GST_CUBE_LAYOUT_BIL;
  if (!gst_cube_lowering_add_step (l, new_step (l->info), error))
    return FALSE;
  gst_cube_lowering_decode (l);
  return TRUE;
}

gboolean
gst_cube_stretch (GstCubeLowering *l, GError **error)
{
  const GstCubeArgument *range = gst_cube_argument_find (l, "range");
  GstCubeNode *lows[MAX_CHANNELS], *gains[MAX_CHANNELS];
  guint channels = l->info->bands;
  gdouble low = 0, high = 1;

  if (!gst_cube_argument_read_range (l, range, &low, &high, error))
    return FALSE;
  if (!range && !add_step (l, error))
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
