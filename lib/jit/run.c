#include "jit/run.h"

#include "device/backend.h"
#include "jit/cache.h"

/* Timing a launch costs more than a small kernel, so only some are timed, and fewer of short ones.
 * Being at least GST_CUBE_IN_FLIGHT apart, each is over by the time of the next. */
#define TIMED_EVERY 16
#define SHORT_TIMED_EVERY 128
#define SHORT_KERNEL (20 * GST_USECOND)
/* Where the device keeps up, the launch so many before the next is over. */
#define RECENT 3

/* Of jit/kernels/routine.h. Every device's ABREAST divides the first. */
#define MOST_ABREAST 32
#define LONGEST_RUN 8

struct _GstCubeKernel {
  GstCubeRun *run;
  gpointer handle;
  GstCubeLaunchFunc launch; /* for a handle that is not the back end's */
  GDestroyNotify free;
  const GArray *units;
  GstCubeGeometry geometry;
  GstCubeTimer *timer;
  guint64 launches;
  guint untimed; /* launches since the timer was started */
  guint timed_every;
};

static GstCubeDevice *
get_device (GstCubeRun *run)
{
  return gst_cube_stream_get_device (run->stream);
}

static void
list_suspects (GstCubeKernel *kernel, void (*change) (GstCubeDevice *device, const gchar *name))
{
  for (guint i = 0; kernel->units && i < kernel->units->len; i++) {
    const gchar *title = g_array_index (kernel->units, GstCubeUnit, i).title;
    if (title)
      change (get_device (kernel->run), title);
  }
}

static void
free_kernel (gpointer data)
{
  GstCubeKernel *kernel = data;
  GstCubeDevice *device = get_device (kernel->run);

  g_clear_pointer (&kernel->timer, gst_cube_timer_free);
  list_suspects (kernel, gst_cube_device_remove_suspect);
  if (kernel->free)
    kernel->free (kernel->handle);
  else if (kernel->handle && !kernel->launch)
    gst_cube_backend (device)->kernel_unload (device, kernel->handle);
  g_free (kernel);
}

void
gst_cube_run_init (GstCubeRun *run, GstCubeStream *stream)
{
  *run = (GstCubeRun){ .stream = gst_cube_stream_ref (stream),
    .max_memory = GST_CUBE_DEFAULT_MAX_MEMORY,
    .kernels = g_ptr_array_new_with_free_func (free_kernel) };
}

/* Counts the launches since the timer was started as taking as long as the one that it timed. */
static gboolean
read_timer (GstCubeKernel *kernel, GError **error)
{
  GstClockTime elapsed = 0;

  if (kernel->untimed && !gst_cube_timer_get_elapsed (kernel->timer, &elapsed, error))
    return FALSE;
  kernel->run->counters.kernel_time += elapsed * kernel->untimed;
  kernel->timed_every = elapsed && elapsed < SHORT_KERNEL ? SHORT_TIMED_EVERY : TIMED_EVERY;
  kernel->untimed = 0;
  return TRUE;
}

gboolean
gst_cube_run_finish (GstCubeRun *run, GError **error)
{
  GstCubeEvent *last = run->in_flight[(run->launches - 1) % GST_CUBE_IN_FLIGHT];

  if (last && !gst_cube_event_synchronize (last, error))
    return FALSE;
  for (guint i = 0; i < run->kernels->len; i++) {
    if (!read_timer (run->kernels->pdata[i], error))
      return FALSE;
  }
  return TRUE;
}

void
gst_cube_run_clear (GstCubeRun *run)
{
  /* A kernel must outlast its launches. A failure has ended those too. */
  gst_cube_run_finish (run, NULL);
  for (guint i = 0; i < GST_CUBE_IN_FLIGHT; i++)
    g_clear_pointer (&run->in_flight[i], gst_cube_event_unref);
  g_queue_clear_full (&run->reports, (GDestroyNotify) gst_cube_report_free);
  g_clear_pointer (&run->kernels, g_ptr_array_unref);
  g_clear_pointer (&run->stream, gst_cube_stream_unref);
}

GstMemory *
gst_cube_run_alloc_bytes (GstCubeRun *run, gsize size, GError **error)
{
  return gst_cube_allocator_alloc (gst_cube_allocator_get (get_device (run)), size, error);
}

GstMemory *
gst_cube_run_alloc (GstCubeRun *run, const GstCubeInfo *info, guint lines, GError **error)
{
  gsize size;

  if (!g_size_checked_mul (&size, gst_cube_info_get_line_size (info), lines))
    size = G_MAXSIZE;
  return gst_cube_run_alloc_bytes (run, size, error);
}

GstMemory *
gst_cube_run_upload (GstCubeRun *run, gconstpointer data, gsize size, GError **error)
{
  g_autoptr (GstMemory) plain =
      gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, (gpointer) data, size, 0, size, NULL, NULL);
  g_autoptr (GstMemory) resident = gst_cube_run_alloc_bytes (run, size, error);

  return resident && gst_cube_memory_copy (resident, 0, plain, run->stream, error)
      ? g_steal_pointer (&resident)
      : NULL;
}

GstMemory *
gst_cube_run_join (GstCubeRun *run, const GstCubeInfo *info, const GQueue *strips, GError **error)
{
  /* In BSQ each band of a strip goes to a place of its own. */
  guint planes = info->layout == GST_CUBE_LAYOUT_BSQ ? info->bands : 1, lines = 0;
  gsize offset = 0;

  if (strips->length == 1)
    return gst_buffer_get_memory (strips->head->data, 0);
  for (const GList *strip = strips->head; strip; strip = strip->next)
    lines += gst_buffer_get_size (strip->data) / gst_cube_info_get_line_size (info);

  g_autoptr (GstMemory) whole = gst_cube_run_alloc (run, info, lines, error);
  for (guint plane = 0; whole && plane < planes; plane++) {
    for (const GList *strip = strips->head; strip; strip = strip->next) {
      gssize size = (gssize) (gst_buffer_get_size (strip->data) / planes);
      g_autoptr (GstMemory) part =
          gst_memory_share (gst_buffer_peek_memory (strip->data, 0), plane * size, size);

      if (!gst_cube_memory_copy (whole, offset, part, run->stream, error))
        return NULL;
      offset += size;
    }
  }
  return g_steal_pointer (&whole);
}

static GBytes *
arrange_tables (const GstCubeTarget *target, const GstCubeProgram *program, GBytes *tables)
{
  if (program->wide_weights && target->extend_tables)
    return target->extend_tables (program, tables);
  return tables ? g_bytes_ref (tables) : g_bytes_new (NULL, 0);
}

GstCubeKernel *
gst_cube_kernel_new (GstCubeRun *run, const GstCubeProgram *program, GBytes *tables, GError **error)
{
  GstCubeDevice *device = get_device (run);
  GstCubeKernel *kernel = g_new0 (GstCubeKernel, 1);
  gboolean compiled;

  kernel->run = run;
  g_ptr_array_add (run->kernels, kernel);
  if (!gst_cube_device_supports (device, GST_CUBE_FEATURE_KERNELS, error))
    return NULL;

  g_autoptr (GBytes) binary =
      gst_cube_cache_get (device->architecture, program, &kernel->geometry, &compiled, error);
  if (!binary)
    return NULL;

  g_autoptr (GBytes) arranged =
      arrange_tables (gst_cube_target_find (device->architecture, NULL), program, tables);
  run->counters.compiles += compiled;
  kernel->units = program->units;
  list_suspects (kernel, gst_cube_device_add_suspect);
  kernel->handle =
      gst_cube_backend (device)->kernel_load (device, binary, &kernel->geometry, arranged, error);
  kernel->timer = kernel->handle ? gst_cube_timer_new (run->stream, error) : NULL;
  return kernel->timer ? kernel : NULL;
}

GstCubeKernel *
gst_cube_kernel_new_custom (
    GstCubeRun *run, GstCubeLaunchFunc launch, gpointer data, GDestroyNotify free, GError **error)
{
  GstCubeKernel *kernel = g_new0 (GstCubeKernel, 1);

  *kernel = (GstCubeKernel){ .run = run, .handle = data, .launch = launch, .free = free };
  g_ptr_array_add (run->kernels, kernel);
  kernel->timer = gst_cube_timer_new (run->stream, error);
  return kernel->timer ? kernel : NULL;
}

const GstCubeGeometry *
gst_cube_kernel_get_geometry (GstCubeKernel *kernel)
{
  return &kernel->geometry;
}

static gpointer
get_pointer (GstMemory *memory)
{
  GstCubeView view;

  return memory && gst_cube_memory_get_view (memory, &view) ? view.pointer : NULL;
}

static gboolean
launch_timed (GstCubeKernel *kernel, const GstCubeLaunch *launch, GError **error)
{
  GstCubeRun *run = kernel->run;
  GstCubeDevice *device = get_device (run);
  GstCubeArguments arguments = {
    .input = get_pointer (launch->input),
    .output = get_pointer (launch->output),
    .planes = get_pointer (launch->planes),
    .totals = get_pointer (launch->totals),
    .first_line = launch->first_line,
    .lines = launch->lines,
    .launch = (guint) kernel->launches,
    .earlier = get_pointer (launch->earlier),
    .earlier_lines = (gint) launch->earlier_lines,
    .input_lines = (gint) launch->input_lines,
    .origin = launch->origin,
  };

  memcpy (arguments.parameters, run->parameters, sizeof arguments.parameters);
  /* The first launch pays for cold caches and pages, so its time stands for few others. */
  if ((kernel->launches++ == GST_CUBE_IN_FLIGHT || kernel->untimed == kernel->timed_every) &&
      !read_timer (kernel, error))
    return FALSE;

  gboolean timed = kernel->untimed++ == 0;
  return (!timed || gst_cube_timer_start (kernel->timer, error)) &&
      (kernel->launch ? kernel->launch (kernel->handle, run->stream, &arguments, error)
                      : gst_cube_backend (device)->kernel_launch (device, kernel->handle,
                            gst_cube_stream_get_handle (run->stream), &arguments, error)) &&
      (!timed || gst_cube_timer_stop (kernel->timer, error));
}

/* To learn that a launch is over takes half as long as to make one. Where the device is keeping up,
 * a look at a recent one serves for all before it. */
static gboolean
await_room (GstCubeRun *run, GError **error)
{
  guint64 recent = run->launches - RECENT;

  if (run->launches - run->finished < GST_CUBE_IN_FLIGHT)
    return TRUE;
  if (gst_cube_event_is_done (run->in_flight[recent % GST_CUBE_IN_FLIGHT]))
    run->finished = recent;
  else if (!gst_cube_event_synchronize (run->in_flight[run->finished % GST_CUBE_IN_FLIGHT], error))
    return FALSE;
  run->finished++;
  return TRUE;
}

gboolean
gst_cube_kernel_launch (GstCubeKernel *kernel, const GstCubeLaunch *launch, GError **error)
{
  const struct {
    GstMemory *memory;
    GstMapFlags access;
  } uses[] = {
    { launch->input, GST_MAP_READ },
    { launch->earlier, GST_MAP_READ },
    { launch->planes, GST_MAP_READ },
    { launch->output, GST_MAP_WRITE },
    { launch->totals, GST_MAP_WRITE },
  };
  GstCubeRun *run = kernel->run;
  GstCubeEvent **slot = &run->in_flight[run->launches % GST_CUBE_IN_FLIGHT];

  if (!await_room (run, error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (uses); i++) {
    if (uses[i].memory &&
        !gst_cube_memory_begin (uses[i].memory, uses[i].access, run->stream, error))
      return FALSE;
  }

  GstCubeEvent *done =
      launch_timed (kernel, launch, error) ? gst_cube_stream_record (run->stream, error) : NULL;
  if (!done)
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (uses); i++) {
    if (uses[i].memory)
      gst_cube_memory_end (uses[i].memory, uses[i].access, done);
  }
  g_clear_pointer (slot, gst_cube_event_unref);
  *slot = done;
  run->launches++;
  run->counters.launches++;
  return TRUE;
}

GstCubeProgram *
gst_cube_routine_new (const GstCubeInfo *input, const GstCubeInfo *output, guint items,
    const gchar *path, const gchar *defines, ...)
{
  GString *code = g_string_new (NULL);
  va_list arguments;

  va_start (arguments, defines);
  g_string_vprintf (code, defines, arguments);
  va_end (arguments);
  gst_cube_source_include (code, path);

  GstCubeProgram program = {
    .input = input,
    .output = output,
    .code = g_string_free (code, FALSE),
    .items = items,
    .item_samples = 1,
  };
  return g_memdup2 (&program, sizeof program);
}

guint
gst_cube_count_runs (guint things, guint run)
{
  return divide_up (things, (guint64) MOST_ABREAST * run) * MOST_ABREAST;
}

GstCubeProgram *
gst_cube_routine_new_for_samples (const GstCubeInfo *input, const GstCubeInfo *output, guint block,
    const gchar *path, const gchar *defines)
{
  guint run = CLAMP (2 * LONGEST_RUN / block, 1, LONGEST_RUN);
  GstCubeProgram *program =
      gst_cube_routine_new (input, output, gst_cube_count_runs (output->width * output->bands, run),
          path, "#ifndef RUN\n#define RUN %u\n#endif\n%s", run, defines);

  program->item_samples = run * block;
  program->makes_samples = TRUE;
  return program;
}

void
gst_cube_program_free (GstCubeProgram *program)
{
  g_free (program->code);
  g_clear_pointer (&program->units, g_array_unref);
  g_clear_pointer (&program->wide_weights, g_array_unref);
  g_free (program);
}
