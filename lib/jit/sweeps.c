/* Writes the loops over bands. */
#include "jit/writer.h"

/* A float32 sum of more terms than this is made in pieces, or angles near zero would miss their
 * bound. */
#define LONG_SUM 320
#define PIECE 128
/* A thread's share of the bands starts at a multiple of this, which keeps its loads wide. */
#define GRAIN 4

static gboolean
is_sum (const GstCubeNode *node)
{
  return node->kind == GST_CUBE_NODE_PROJECT || node->kind == GST_CUBE_NODE_SUM;
}

/* Of a narrow projection's rows of weights, which a GPU loads two at a time. */
static guint
get_pitch (const GstCubeNode *node)
{
  return node->bands > 1 ? GST_ROUND_UP_2 (node->bands) : 1;
}

static void
declare_array (GstCubeCodeWriter *writer, const GstCubeNode *node)
{
  PRINT (&writer->pixel, "V a%u[%u];", node->id, node->bands);
  writer->array_values += node->bands;
}

/* A wide projection is left to wide.c. */
static guint
get_first_own (const GstCubeSweep *sweep)
{
  return sweep->tiled ? 1 : 0;
}

void
gst_cube_loop_begin (const GstCubeLoop *loop)
{
  const GstCubeSweep *sweep = loop->sweep;
  GstCubeProgram *program = loop->writer->program;
  guint live_values = sweep->filter ? sweep->filter->taps : 0;

  for (guint i = get_first_own (sweep); i < sweep->nodes->len; i++) {
    const GstCubeNode *node = sweep->nodes->pdata[i];
    guint id = node->id, bands = node->bands, offset;

    declare_array (loop->writer, node);
    if (node->kind == GST_CUBE_NODE_PROJECT) {
      gsize rows = (gsize) sweep->length + 1, pitch = get_pitch (node);
      GstCubeWord *words = gst_cube_code_reserve (loop->writer, rows * pitch, &offset);
      for (gsize k = 0; k < rows * bands; k++)
        words[k / bands * pitch + k % bands].number = (gfloat) node->numbers[k];
      PRINT (loop->scope, "const int weights%u = %u;", id, offset);
    }
    if (is_sum (node)) {
      PRINT (loop->scope, "V s%u[%u];", id, bands);
      PRINT (loop->scope, "clear (s%u, %u), clear (a%u, %u);", id, bands, id, bands);
      live_values += sweep->length > LONG_SUM ? 2 * bands : bands;
    } else if (node->kind == GST_CUBE_NODE_BEST) {
      PRINT (loop->scope, "Best s%u = no_best ();", id);
    } else if (node->kind == GST_CUBE_NODE_CALL) {
      PRINT (loop->scope, "V in%u[%u];", id, sweep->length);
      loop->writer->array_values += sweep->length;
      live_values += MAX (sweep->length, bands);
    }
  }
  program->live_values = MAX (program->live_values, live_values);
}

void
gst_cube_loop_settle (const GstCubeLoop *loop)
{
  for (guint i = get_first_own (loop->sweep); i < loop->sweep->nodes->len; i++) {
    const GstCubeNode *node = loop->sweep->nodes->pdata[i];
    if (is_sum (node))
      PRINT (loop->scope, "settle (a%u, s%u, %u);", node->id, node->id, node->bands);
  }
}

void
gst_cube_loop_end (const GstCubeLoop *loop)
{
  gst_cube_loop_settle (loop);
  for (guint i = get_first_own (loop->sweep); i < loop->sweep->nodes->len; i++) {
    const GstCubeNode *node = loop->sweep->nodes->pdata[i];
    guint id = node->id;

    loop->writer->program->gathers |= loop->shared;
    if (loop->shared && is_sum (node))
      PRINT (loop->scope, "gather_sums (at, a%u, %u);", id, node->bands);
    else if (loop->shared)
      PRINT (loop->scope, "gather_best (at, s%u);", id);

    if (node->kind == GST_CUBE_NODE_PROJECT)
      PRINT (loop->scope, "accumulate (at, a%u, %u, splat (1), weights%u + %u);", id, node->bands,
          id, loop->sweep->length * get_pitch (node));
    else if (node->kind == GST_CUBE_NODE_BEST)
      PRINT (loop->scope, "a%u[0] = s%u.value + s%u.spoilt;", id, id, id);
    else if (node->kind == GST_CUBE_NODE_CALL)
      gst_cube_code_call (loop->writer, loop->scope, node);
  }
}

void
gst_cube_loop_write_step (const GstCubeLoop *loop, GstCubeScope *step)
{
  GstCubeCodeWriter *writer = loop->writer;
  const GstCubeSweep *sweep = loop->sweep;

  for (guint i = 0; i < sweep->nodes->len; i++) {
    GstCubeNode *node = sweep->nodes->pdata[i];
    gboolean wide = i < get_first_own (sweep);
    guint id = node->id, count = is_sum (node) && !wide ? node->bands : 1;
    guint value = gst_cube_code_value (
        writer, step, node->kind == GST_CUBE_NODE_FILTER ? node : node->arguments[0]);

    if (wide)
      PRINT (step, "stage (at, product, b - first, v%u);", value);
    else if (sweep->tiled)
      PRINT (step, "s%u[0] = fresh ? s%u[0] + v%u : s%u[0];", id, id, value, id);
    else if (node->kind == GST_CUBE_NODE_PROJECT)
      PRINT (step, "accumulate (at, s%u, %u, v%u, weights%u + b * %u);", id, count, value, id,
          get_pitch (node));
    else if (node->kind == GST_CUBE_NODE_SUM)
      PRINT (step, "s%u[0] = s%u[0] + v%u;", id, id, value);
    else if (node->kind == GST_CUBE_NODE_BEST)
      PRINT (step, "s%u = consider (s%u, v%u, v%u, b);", id, id, value,
          gst_cube_code_value (writer, step, node->arguments[1]));
    else
      PRINT (step, "%s%u[b] = v%u;", node->kind == GST_CUBE_NODE_CALL ? "in" : "a", id, value);
    step->indexes_registers |= gst_cube_call_is_unrolled (node);
    step->cost += count;
  }
  if (sweep->output) {
    PRINT (step, "%sstore (at, b, v%u);", loop->shared ? "" : "if (leads (at)) ",
        gst_cube_code_value (writer, step, sweep->output));
    step->cost += 2;
  }
}

/* Unrolling puts several loads in flight, and costs compile time. */
const gchar *
gst_cube_choose_unrolling (guint length, guint cost)
{
  if (length <= GST_CUBE_SHORT_LOOP && length * cost <= 400)
    return "UNROLL_FEW";
  return cost <= GST_CUBE_CHEAP_STEP ? "UNROLL_SOME" : "UNROLL_NONE";
}

static void
repeat (const GstCubeLoop *loop, const GstCubeScope *step)
{
  guint length = loop->sweep->length;
  gboolean in_runs = !step->indexes_registers && step->cost <= GST_CUBE_CHEAP_STEP &&
      (length > GST_CUBE_SHORT_LOOP || loop->sweep->tiled);

  if (length > GST_CUBE_SHORT_LOOP)
    loop->writer->program->step_cost = MAX (loop->writer->program->step_cost, step->cost);
  if (in_runs && loop->sweep->tiled)
    PRINT (loop->scope, "FOR_STAGED (%u, b, first, end, {", length);
  else if (in_runs)
    PRINT (loop->scope, "FOR_SOME (b, first, end, {");
  else
    PRINT (loop->scope, "%s for (int b = first; b < end; b++) {",
        step->indexes_registers ? "UNROLL_FOR_REGISTERS"
                                : gst_cube_choose_unrolling (length, step->cost));
  gst_cube_scope_append (loop->scope, step);
  PRINT (loop->scope, "}%s", in_runs ? ")" : "");
}

void
gst_cube_loop_write_share (const GstCubeLoop *loop, const gchar *prefix, guint length, guint grain)
{
  if (loop->shared)
    PRINT (loop->scope,
        "const int %sfirst = share_start (at, %u, %u), %send = share_end (at, %u, %u);", prefix,
        length, grain, prefix, length, grain);
  else
    PRINT (loop->scope, "const int %sfirst = 0, %send = %u;", prefix, prefix, length);
}

void
gst_cube_loop_open (const GstCubeLoop *loop, guint piece, guint grain)
{
  const GstCubeSweep *sweep = loop->sweep;
  g_auto (GstCubeScope) step = gst_cube_scope_open (0, "b");

  gst_cube_loop_write_share (loop, piece ? "own_" : "", sweep->length, grain);
  if (sweep->filter) {
    PRINT (loop->scope, "V window[%u];", sweep->filter->taps);
    PRINT (loop->scope, "int held = -1, held_start = 0;");
  }
  if (piece) {
    PRINT (loop->scope, "UNROLL_NONE for (int first = own_first; first < own_end; first += %u) {",
        piece);
    PRINT (loop->scope, "const int end = least (first + %u, own_end);", piece);
  }
  if (sweep->filter) {
    gst_cube_loop_write_filter (loop);
  } else {
    gst_cube_loop_write_step (loop, &step);
    repeat (loop, &step);
  }
}

static void
write_sweep (GstCubeCodeWriter *writer, const GstCubeSweep *sweep, gboolean shared)
{
  g_auto (GstCubeScope) scope = gst_cube_scope_open (1, NULL);
  const GstCubeLoop loop = { writer, sweep, &scope, shared };
  guint piece = sweep->length > LONG_SUM && sweep->nodes->len && !sweep->feeder ? PIECE : 0;

  PRINT (&scope, "{");
  if (sweep->tiled) {
    declare_array (writer, sweep->nodes->pdata[0]);
    gst_cube_loop_write_wide (&loop, NULL);
  } else {
    gst_cube_loop_begin (&loop);
    if (sweep->feeder)
      gst_cube_loop_write_wide (&(GstCubeLoop){ writer, sweep->feeder, &scope, shared }, &loop);
    else
      gst_cube_loop_open (&loop, piece, GRAIN);
    if (piece) {
      gst_cube_loop_settle (&loop);
      PRINT (&scope, "}");
    }
    gst_cube_loop_end (&loop);
  }
  PRINT (&scope, "}");

  /* Only now, after the single bands that the loop turned out to need. */
  g_string_append (writer->pixel.text, scope.text->str);
}

static gboolean
is_long (const GstCubeSweep *sweep)
{
  return sweep->length > GST_CUBE_SHORT_LOOP || sweep->feeder || sweep->tiled;
}

/* How many of @sweeps it takes to reach the last long one; or 0 if one of those keeps an array,
 * which every thread would have to fill for itself. */
static guint
count_shared (const GPtrArray *sweeps)
{
  guint count = 0;

  for (guint i = 0; i < sweeps->len; i++) {
    if (!gst_cube_sweep_is_divisible (sweeps->pdata[i]))
      return 0;
    if (is_long (sweeps->pdata[i]))
      count = i + 1;
  }
  return count;
}

void
gst_cube_code_sweeps (GstCubeCodeWriter *writer, const GPtrArray *sweeps)
{
  GstCubeProgram *program = writer->program;
  guint shared = count_shared (sweeps), longest = 0;

  for (guint i = 0; i < sweeps->len; i++) {
    const GstCubeSweep *sweep = sweeps->pdata[i];

    write_sweep (writer, sweep, i < shared && is_long (sweep));
    if (i + 1 == shared)
      PRINT (&writer->pixel, "if (!leads (at)) return;");
    longest = MAX (longest, (sweep->feeder ? sweep->feeder : sweep)->length);
  }
  program->shared_bands = shared ? longest : 0;
}
