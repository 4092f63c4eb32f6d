/* Prepares cudakernelfilter's chains, and changes from one to the next between two frames. */
#include "kernelfilter.h"

/* That may wait to be posted, before the stream has to wait for them. */
#define MOST_REPORTS 32

static void
prepared_free (Prepared *prepared)
{
  g_clear_pointer (&prepared->chain, gst_cube_chain_free);
  g_clear_pointer (&prepared->plan, gst_cube_plan_unref);
  g_ptr_array_unref (prepared->takes);
  g_free (prepared->ops);
  g_free (prepared);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Prepared, prepared_free)

GstCaps *
gst_cube_filter_choose_caps (GstCubeKernelFilter *self, GstCubePlan *plan, GError **error)
{
  return gst_cube_pad_choose_caps (
      GST_BASE_TRANSFORM_SRC_PAD (self), gst_cube_plan_get_output (plan), error);
}

static Prepared *
prepare (GstCubeKernelFilter *self, const gchar *ops, GPtrArray *takes, const GstCubeInfo *input,
    GError **error)
{
  g_autoptr (Prepared) prepared = g_new0 (Prepared, 1);

  prepared->ops = g_strdup (ops);
  prepared->takes = g_ptr_array_ref (takes);
  prepared->plan = gst_cube_plan_new_with_takes (ops, input, takes, error);

  g_autoptr (GstCaps) caps =
      prepared->plan ? gst_cube_filter_choose_caps (self, prepared->plan, error) : NULL;
  if (!caps)
    return NULL;
  for (const gchar *const *warning = gst_cube_plan_get_warnings (prepared->plan); *warning;
       warning++)
    gst_cube_element_warn (self, "%s", *warning);
  return g_steal_pointer (&prepared);
}

/* The ops and takes go back to what is running, unless they have changed again meanwhile. Where
 * both are new, the ops get another try without the take. */
static void
reject (GstCubeKernelFilter *self, guint generation, const GError *error)
{
  gboolean loses_take = FALSE;

  GST_OBJECT_LOCK (self);
  if (generation == self->generation) {
    const Prepared *good = self->next ? self->next : self->running;
    loses_take = self->takes != good->takes;
    g_ptr_array_unref (self->takes);
    self->takes = g_ptr_array_ref (good->takes);
    if (loses_take && g_strcmp0 (self->ops, good->ops) != 0) {
      gst_cube_filter_request_preparation (self);
    } else {
      g_free (self->ops);
      self->ops = g_strdup (good->ops);
    }
  }
  GST_OBJECT_UNLOCK (self);
  if (loses_take)
    gst_cube_filter_close_take (self, error);
  else
    gst_cube_element_warn (self, "The old ops stay, since the new ones fail: %s", error->message);
}

static gboolean
has_same_output (GstCubePlan *a, GstCubePlan *b)
{
  g_autoptr (GstCaps) first = gst_cube_info_to_caps (gst_cube_plan_get_output (a));
  g_autoptr (GstCaps) second = gst_cube_info_to_caps (gst_cube_plan_get_output (b));

  return gst_caps_is_strictly_equal (first, second);
}

static gboolean
is_seamless (GstCubePlan *a, GstCubePlan *b)
{
  return gst_cube_plan_is_per_pixel (a) && gst_cube_plan_is_per_pixel (b) && has_same_output (a, b);
}

/* Whether @plan can follow @old in a stream that has begun. */
static gboolean
check_succession (GstCubeKernelFilter *self, GstCubePlan *old, GstCubePlan *plan, GError **error)
{
  return gst_cube_plan_check_late_start (plan, error) &&
      (has_same_output (old, plan) ||
          gst_cube_pad_check_change (
              GST_BASE_TRANSFORM_SRC_PAD (self), gst_cube_plan_get_output (plan), error));
}

gboolean
gst_cube_filter_consider_change (GstCubeKernelFilter *self, GstQuery *query)
{
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  g_autofree gchar *ops = g_strdup (self->ops);
  g_autoptr (GPtrArray) takes = self->running ? g_ptr_array_ref (self->running->takes) : NULL;
  g_autoptr (GstCubePlan) old = self->running ? gst_cube_plan_ref (self->running->plan) : NULL;
  GST_OBJECT_UNLOCK (self);
  if (!old)
    return FALSE;

  g_autoptr (GstCubePlan) plan =
      gst_cube_plan_new_with_takes (ops, gst_cube_query_get_change (query), takes, &error);
  g_autoptr (GstCaps) caps = plan ? gst_cube_filter_choose_caps (self, plan, &error) : NULL;
  return !(caps && check_succession (self, old, plan, &error)) &&
      gst_cube_query_object (query, self, error->message);
}

static void
prepare_next (GstCubeKernelFilter *self, guint generation)
{
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  g_autofree gchar *ops = g_strdup (self->ops);
  g_autoptr (GPtrArray) takes = g_ptr_array_ref (self->takes);
  g_autoptr (GstCubePlan) old = generation == self->generation && self->running
      ? gst_cube_plan_ref (self->running->plan)
      : NULL;
  GstCubeStream *stream = self->stream;
  GST_OBJECT_UNLOCK (self);
  if (!old)
    return;

  g_autoptr (Prepared) prepared = prepare (self, ops, takes, gst_cube_plan_get_input (old), &error);
  if (prepared && stream && check_succession (self, old, prepared->plan, &error))
    prepared->chain = gst_cube_chain_new (prepared->plan, stream, &error);
  if (!prepared || error) {
    reject (self, generation, error);
    return;
  }

  GST_OBJECT_LOCK (self);
  if (generation == self->generation) {
    Prepared *overtaken = self->next;
    prepared->seamless = is_seamless (self->running->plan, prepared->plan);
    self->next = prepared;
    prepared = overtaken;
  }
  GST_OBJECT_UNLOCK (self);
}

/* A job is the generation to prepare, or the element itself to have its take saved. */
static void
work_in_background (gpointer job, gpointer element)
{
  if (job == element)
    gst_cube_filter_close_take (element, NULL);
  else
    prepare_next (element, GPOINTER_TO_UINT (job));
}

void
gst_cube_filter_request_preparation (GstCubeKernelFilter *self)
{
  self->generation++;
  if (self->preparer)
    g_thread_pool_push (self->preparer, GUINT_TO_POINTER (self->generation), NULL);
}

static void
announce (GstCubeKernelFilter *self)
{
  gst_element_post_message (GST_ELEMENT (self),
      gst_message_new_element (GST_OBJECT (self),
          gst_structure_new ("cube-ops-applied", "ops", G_TYPE_STRING, self->running->ops, NULL)));
}

static void
post_report (gpointer data, gpointer element)
{
  g_autoptr (GstCubeReport) report = data;
  /* A device that has failed also fails the streaming thread. */
  g_autoptr (GPtrArray) messages = gst_cube_report_read (report, NULL);

  if (!messages)
    return;
  g_ptr_array_set_free_func (messages, NULL);
  for (guint i = 0; i < messages->len; i++)
    gst_element_post_message (element, gst_message_new_element (element, messages->pdata[i]));
}

void
gst_cube_filter_finish_reports (GstCubeKernelFilter *self)
{
  if (self->reporter)
    g_thread_pool_free (g_steal_pointer (&self->reporter), FALSE, TRUE);
}

/* Another thread waits for their numbers, so that the stream neither waits nor has to go on. */
static void
collect_reports (GstCubeKernelFilter *self)
{
  for (GstCubeReport *report; (report = gst_cube_chain_pop_report (self->running->chain));) {
    if (self->reporter && g_thread_pool_unprocessed (self->reporter) >= MOST_REPORTS)
      gst_cube_filter_finish_reports (self);
    if (!self->reporter)
      self->reporter = g_thread_pool_new (post_report, self, 1, FALSE, NULL);
    g_thread_pool_push (self->reporter, report, NULL);
  }

  GST_OBJECT_LOCK (self);
  gst_cube_chain_collect_counters (self->running->chain, &self->counters);
  guint64 saturated = self->counters.saturated;
  GST_OBJECT_UNLOCK (self);

  if (saturated && !self->warned_of_saturation) {
    self->warned_of_saturation = TRUE;
    gst_cube_element_warn (self,
        "convert has saturated %" G_GUINT64_FORMAT
        " samples that its format cannot hold; use a smaller scale, or a wider or signed format. "
        "The counters property keeps count",
        saturated);
  }
}

gboolean
gst_cube_filter_drain (GstCubeKernelFilter *self, GError **error)
{
  if (!self->running || !self->running->chain)
    return TRUE;

  gboolean drained = gst_cube_chain_drain (self->running->chain, error);
  collect_reports (self);
  gst_cube_filter_finish_reports (self);
  /* If downstream has stopped, the next buffer or event finds that out too. */
  for (GstBuffer *result; drained && (result = gst_cube_chain_pull (self->running->chain));)
    gst_pad_push (GST_BASE_TRANSFORM_SRC_PAD (self), result);
  return drained;
}

/* Takes @prepared, which may be NULL. */
static gboolean
replace_running (GstCubeKernelFilter *self, Prepared *prepared, GError **error)
{
  gboolean drained = gst_cube_filter_drain (self, error);

  GST_OBJECT_LOCK (self);
  Prepared *old = self->running;
  gboolean applies_take = old && prepared && prepared->takes != old->takes;
  self->running = prepared;
  GST_OBJECT_UNLOCK (self);

  g_clear_pointer (&self->guard, gst_cube_guard_free);
  /* The old plan goes first, since it guards the file that the take may be saved over. */
  g_clear_pointer (&old, prepared_free);
  if (applies_take)
    g_thread_pool_push (self->preparer, self, NULL);
  return drained;
}

gboolean
gst_cube_filter_set_input (GstCubeKernelFilter *self, const GstCaps *caps, GError **error)
{
  g_autoptr (GstCubeInfo) input = gst_cube_info_new_from_caps (caps, error);
  g_autoptr (GError) cause = NULL;

  if (!input)
    return FALSE;

  GST_OBJECT_LOCK (self);
  guint generation = ++self->generation;
  g_autofree gchar *ops = g_strdup (self->ops);
  g_autoptr (GPtrArray) takes = g_ptr_array_ref (self->takes);
  g_autoptr (Prepared) outdated = g_steal_pointer (&self->next);
  GST_OBJECT_UNLOCK (self);

  gboolean untried =
      self->running && (g_strcmp0 (ops, self->running->ops) != 0 || takes != self->running->takes);
  Prepared *prepared = prepare (self, ops, takes, input, untried ? &cause : error);
  if (!prepared && untried) {
    reject (self, generation, cause);
    prepared = prepare (self, self->running->ops, self->running->takes, input, error);
  }
  if (!prepared || !replace_running (self, prepared, error))
    return FALSE;
  if (untried && !cause)
    announce (self);

  /* If it was set meanwhile, the preparer has had the wrong input, or none. */
  GST_OBJECT_LOCK (self);
  g_autoptr (Prepared) stale = g_steal_pointer (&self->next);
  if (generation != self->generation)
    gst_cube_filter_request_preparation (self);
  GST_OBJECT_UNLOCK (self);
  self->strip = (GstCubeStrip){ 0 };

  GstCubeTake *take = gst_cube_filter_get_open_take (self);
  if (take)
    gst_cube_take_restart (take);
  return TRUE;
}

static gboolean
take_over (GstCubeKernelFilter *self, GError **error)
{
  gboolean between_images =
      self->strip.first_line == 0 || gst_cube_plan_get_input (self->running->plan)->height == 0;

  GST_OBJECT_LOCK (self);
  Prepared *next =
      self->next && (between_images || self->next->seamless) ? g_steal_pointer (&self->next) : NULL;
  GST_OBJECT_UNLOCK (self);
  if (!next)
    return TRUE;

  gboolean only_a_take =
      next->takes != self->running->takes && g_strcmp0 (next->ops, self->running->ops) == 0;
  if (!replace_running (self, next, error))
    return FALSE;

  g_autoptr (GstCaps) caps = gst_cube_filter_choose_caps (self, next->plan, error);
  if (!caps)
    return FALSE;
  gst_base_transform_update_src_caps (GST_BASE_TRANSFORM (self), caps);
  if (!only_a_take)
    announce (self);
  return TRUE;
}

static gboolean
load_chain (GstCubeKernelFilter *self, GstBuffer *first, GError **error)
{
  if (!self->stream) {
    GST_OBJECT_LOCK (self);
    g_autofree gchar *name = g_strdup (self->device);
    GST_OBJECT_UNLOCK (self);

    GstCubeDevice *device = gst_cube_context_choose_device (GST_ELEMENT (self), name, first, error);
    GstCubeStream *stream = device ? gst_cube_stream_new (device, error) : NULL;
    if (!stream)
      return FALSE;
    GST_OBJECT_LOCK (self);
    self->stream = stream;
    GST_OBJECT_UNLOCK (self);
  }
  self->running->chain = gst_cube_chain_new (self->running->plan, self->stream, error);
  return self->running->chain != NULL;
}

gboolean
gst_cube_filter_process (GstCubeKernelFilter *self, GstBuffer **buffer, GError **error)
{
  if (!gst_cube_strip_advance (
          &self->strip, gst_cube_plan_get_input (self->running->plan), *buffer, error))
    return FALSE;
  /* A chain that takes over cannot know how far the last one had counted. */
  if (!gst_buffer_get_cube_meta (*buffer)) {
    *buffer = gst_buffer_make_writable (*buffer);
    gst_buffer_add_cube_meta (
        *buffer, self->counters.frames, self->strip.first_line, self->strip.lines);
  }
  if (!take_over (self, error) || (!self->running->chain && !load_chain (self, *buffer, error)))
    return FALSE;
  gst_cube_chain_set_max_memory (
      self->running->chain, (guint64) g_atomic_int_get (&self->max_memory) << 20);
  if (!gst_cube_chain_push (self->running->chain, *buffer, error))
    return FALSE;
  collect_reports (self);
  gst_cube_filter_feed_take (self, *buffer);
  return TRUE;
}

void
gst_cube_filter_start_ops (GstCubeKernelFilter *self)
{
  GST_OBJECT_LOCK (self);
  self->takes = g_ptr_array_new ();
  self->preparer = g_thread_pool_new (work_in_background, self, 1, FALSE, NULL);
  g_autofree gchar *ops = g_strdup (self->ops);
  GST_OBJECT_UNLOCK (self);

  /* A sink on another branch may write before caps have come here. */
  self->guard = gst_cube_ops_guard_files (ops);
}

void
gst_cube_filter_stop_ops (GstCubeKernelFilter *self)
{
  GST_OBJECT_LOCK (self);
  GThreadPool *preparer = g_steal_pointer (&self->preparer);
  /* A complete take is still checked and saved. */
  gboolean abandon = !self->taken;
  GST_OBJECT_UNLOCK (self);
  if (preparer)
    g_thread_pool_free (preparer, abandon, TRUE);
  g_clear_pointer (&self->next, prepared_free);
  if (self->running && self->running->chain && gst_cube_chain_flush (self->running->chain) &&
      !self->failed)
    gst_cube_element_warn (self,
        "stopped with lines that the ops were holding for an image or a window, so those have no "
        "result; end the stream with EOS (gst-launch-1.0 -e) to get them");
  replace_running (self, NULL, NULL);
  g_clear_pointer (&self->takes, g_ptr_array_unref);
  gst_cube_filter_close_take (self, NULL);
}
