/* Runs a plan's steps over buffers. */
#include "fail.h"
#include "jit/chain-private.h"
#include "jit/plan-private.h"

static void
free_run (gpointer run)
{
  gst_cube_run_clear (run);
  g_free (run);
}

static GstCubeRun *
add_run (GstCubeChain *chain, GstCubeStream *stream)
{
  GstCubeRun *run = g_new (GstCubeRun, 1);

  gst_cube_run_init (run, stream);
  g_ptr_array_add (chain->runs, run);
  return run;
}

/**
 * gst_cube_chain_new:
 * @stream: where its work is queued, up to the first op that needs statistics
 *
 * Compiles the plan's kernels, unless they are in the cache, and uploads its references.
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeChain *
gst_cube_chain_new (GstCubePlan *plan, GstCubeStream *stream, GError **error)
{
  return gst_cube_chain_new_partial (plan, G_MAXUINT, stream, error);
}

GstCubeChain *
gst_cube_chain_new_partial (GstCubePlan *plan, guint count, GstCubeStream *stream, GError **error)
{
  const GPtrArray *steps = gst_cube_plan_get_steps (plan);
  g_autoptr (GstCubeChain) chain = g_new0 (GstCubeChain, 1);
  GstCubeRunner *last = &chain->head;

  chain->plan = gst_cube_plan_ref (plan);
  chain->head.results = &chain->results;
  chain->runs = g_ptr_array_new_with_free_func (free_run);
  chain->head.run = chain->head.onward = add_run (chain, stream);
  chain->head.run->counters.compiles = gst_cube_plan_compile_ahead (
      plan, count, gst_cube_device_get_architecture (gst_cube_stream_get_device (stream)));
  for (guint i = 0; i < MIN (count, steps->len); i++) {
    const GstCubeStep *step = steps->pdata[i];
    GstCubeRun *run = last->onward, *onward = run;

    if (step->klass->forks) {
      g_autoptr (GstCubeStream) fork =
          gst_cube_stream_new (gst_cube_stream_get_device (stream), error);
      if (!fork)
        return NULL;
      onward = add_run (chain, fork);
    }
    last = last->next = g_malloc0 (MAX (step->klass->runner_size, sizeof *last));
    *last = (GstCubeRunner){
      .step = step, .chain = chain, .run = run, .onward = onward, .results = &chain->results
    };
    if (step->klass->start && !step->klass->start (last, error))
      return NULL;
  }
  return g_steal_pointer (&chain);
}

/**
 * gst_cube_chain_free: (skip)
 */
void
gst_cube_chain_free (GstCubeChain *chain)
{
  gst_cube_chain_flush (chain);
  for (GstCubeRunner *runner = chain->head.next, *next; runner; runner = next) {
    next = runner->next;
    if (runner->step->klass->stop)
      runner->step->klass->stop (runner);
    g_free (runner);
  }
  g_queue_clear_full (&chain->messages, (GDestroyNotify) gst_structure_free);
  g_ptr_array_unref (chain->runs);
  gst_cube_plan_unref (chain->plan);
  g_free (chain);
}

/**
 * gst_cube_chain_get_plan:
 *
 * Returns: (transfer none):
 */
GstCubePlan *
gst_cube_chain_get_plan (GstCubeChain *chain)
{
  return chain->plan;
}

/**
 * gst_cube_chain_set_max_memory:
 * @bytes: how much an op that needs a whole image may hold of it
 */
void
gst_cube_chain_set_max_memory (GstCubeChain *chain, guint64 bytes)
{
  for (guint i = 0; i < chain->runs->len; i++)
    ((GstCubeRun *) chain->runs->pdata[i])->max_memory = bytes;
}

/**
 * gst_cube_chain_push:
 * @buffer: (transfer none): an image or a strip of the plan's input, in any memory
 *
 * Queues the work on @buffer. It blocks only while too much earlier work is still waiting, or where
 * an op needs statistics of the image.
 */
gboolean
gst_cube_chain_push (GstCubeChain *chain, GstBuffer *buffer, GError **error)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (buffer);
  gboolean copied;

  if (!gst_cube_strip_advance (&chain->strip, gst_cube_plan_get_input (chain->plan), buffer, error))
    return FALSE;

  GstMemory *resident =
      gst_cube_buffer_get_resident (buffer, chain->head.run->stream, &copied, error);
  if (!resident)
    return FALSE;

  GstBuffer *frame =
      gst_cube_frame_new (resident, buffer, chain->strip.first_line, chain->strip.lines);
  if (!meta)
    gst_buffer_get_cube_meta (frame)->number = chain->frames;
  chain->frames++;
  chain->head.run->counters.frames++;
  chain->head.run->counters.copies += copied;
  chain->file = meta && meta->verbatim ? meta->source : NULL;

  gboolean pushed = gst_cube_runner_emit (&chain->head, frame, error);
  chain->file = NULL;
  return pushed;
}

/**
 * gst_cube_chain_pull:
 *
 * Returns: (transfer full) (nullable): the next result, whose memory carries the work still to do
 */
GstBuffer *
gst_cube_chain_pull (GstCubeChain *chain)
{
  return g_queue_pop_head (&chain->results);
}

/**
 * gst_cube_chain_pop_report:
 *
 * Takes the place of gst_cube_chain_pop_message() where the caller must not wait for the device.
 *
 * Returns: (transfer full) (nullable): the next messages, whose work may be still to do
 */
GstCubeReport *
gst_cube_chain_pop_report (GstCubeChain *chain)
{
  GstCubeReport *report = NULL;

  for (guint i = 0; !report && i < chain->runs->len; i++)
    report = g_queue_pop_head (&((GstCubeRun *) chain->runs->pdata[i])->reports);
  return report;
}

/**
 * gst_cube_chain_pop_message:
 *
 * If there is one, this waits for the work that it is about.
 *
 * Returns: (transfer full) (nullable): the next thing that an op has to report, such as a
 * `cube-mean`
 */
GstStructure *
gst_cube_chain_pop_message (GstCubeChain *chain)
{
  while (!chain->messages.length) {
    g_autoptr (GstCubeReport) report = gst_cube_chain_pop_report (chain);
    if (!report)
      return NULL;

    /* A device that has failed also fails the next push or drain. */
    g_autoptr (GPtrArray) messages = gst_cube_report_read (report, NULL);
    while (messages && messages->len)
      g_queue_push_head (&chain->messages, g_ptr_array_steal_index (messages, messages->len - 1));
  }
  return g_queue_pop_head (&chain->messages);
}

static gboolean
drain_steps (GstCubeChain *chain, GError **error)
{
  for (GstCubeRunner *runner = chain->head.next; runner; runner = runner->next) {
    if (runner->step->klass->drain && !runner->step->klass->drain (runner, error))
      return FALSE;
  }
  return TRUE;
}

/**
 * gst_cube_chain_drain:
 *
 * Ends the stream: releases the results that were waiting for more lines, waits until all work is
 * done, and brings the counters up to date.
 */
gboolean
gst_cube_chain_drain (GstCubeChain *chain, GError **error)
{
  if (!drain_steps (chain, error))
    return FALSE;
  for (guint i = 0; i < chain->runs->len; i++) {
    if (!gst_cube_run_finish (chain->runs->pdata[i], error))
      return FALSE;
  }
  return TRUE;
}

/**
 * gst_cube_chain_flush:
 *
 * Drops the lines that are held and the results that were not pulled. The next buffer starts a
 * stream.
 *
 * Returns: whether whole frames were being held for an image or a window
 */
gboolean
gst_cube_chain_flush (GstCubeChain *chain)
{
  chain->dropped = FALSE;
  for (GstCubeRunner *runner = chain->head.next; runner; runner = runner->next) {
    if (runner->step->klass->flush)
      runner->step->klass->flush (runner);
  }
  g_queue_clear_full (&chain->results, (GDestroyNotify) gst_buffer_unref);
  chain->strip = (GstCubeStrip){ 0 };
  return chain->dropped;
}

/* The results that are waiting, as one buffer that has no memory in common with @input. */
static GstBuffer *
join_results (GstCubeChain *chain, GstBuffer *input, GError **error)
{
  const GstCubeInfo *info = gst_cube_plan_get_output (chain->plan);
  GstCubeRun *run = chain->head.run;
  GstBuffer *first = g_queue_peek_head (&chain->results);

  if (!first)
    return FAIL_NULL (error, FRAME, "the ops make nothing of these lines; give a whole image");

  g_autoptr (GstMemory) memory = gst_cube_run_join (run, info, &chain->results, error);
  if (!memory)
    return NULL;

  guint lines = memory->size / gst_cube_info_get_line_size (info);
  if (memory == gst_buffer_peek_memory (input, 0)) {
    g_autoptr (GstMemory) original = g_steal_pointer (&memory);
    memory = gst_cube_run_alloc (run, info, lines, error);
    if (!memory || !gst_cube_memory_copy (memory, 0, original, run->stream, error))
      return NULL;
  }
  if (!gst_cube_memory_begin (memory, GST_MAP_READ, run->stream, error))
    return NULL;
  if (memory == gst_buffer_peek_memory (first, 0))
    return g_queue_pop_head (&chain->results);
  return gst_cube_frame_new (
      g_steal_pointer (&memory), first, gst_buffer_get_cube_meta (first)->first_line, lines);
}

/**
 * gst_cube_chain_apply:
 * @chain: with no stream under way
 * @buffer: (transfer none): a whole image; or, if the plan is per pixel, any strip
 *
 * Runs the chain as a function: earlier calls have no effect on the result, and the counters and
 * messages are complete but for the time in kernels. Later work on the chain's stream comes after
 * all of this call's. It waits for the device only where an op needs statistics of the image, or
 * counts saturated samples.
 *
 * Returns: (transfer full) (nullable): the whole result, in memory of its own
 */
GstBuffer *
gst_cube_chain_apply (GstCubeChain *chain, GstBuffer *buffer, GError **error)
{
  chain->applying = TRUE;

  GstBuffer *result = gst_cube_chain_push (chain, buffer, error) && drain_steps (chain, error)
      ? join_results (chain, buffer, error)
      : NULL;

  chain->applying = FALSE;
  gst_cube_chain_flush (chain);
  for (GstCubeRunner *runner = chain->head.next; runner; runner = runner->next) {
    if (runner->step->klass->reset)
      runner->step->klass->reset (runner);
  }
  return result;
}

/**
 * gst_cube_chain_collect_counters:
 * @totals: gets what the chain has done since the last call added to it
 */
void
gst_cube_chain_collect_counters (GstCubeChain *chain, GstCubeCounters *totals)
{
  for (guint i = 0; i < chain->runs->len; i++) {
    GstCubeCounters *counters = &((GstCubeRun *) chain->runs->pdata[i])->counters;

    totals->frames += counters->frames;
    totals->copies += counters->copies;
    totals->launches += counters->launches;
    totals->compiles += counters->compiles;
    totals->saturated += counters->saturated;
    totals->kernel_time += counters->kernel_time;
    *counters = (GstCubeCounters){ 0 };
  }
}
