#include "ops/custom.h"

#include "io/text.h"
#include "jit/headers.h"
#include "ops/globals.h"

#include <gst/cube/compiler.h>

#define WARP 32
#define DEFAULT_WARPS 8

typedef struct {
  GstCubeRunner runner;
  GstCubeKernel *kernel;
  GstMemory *wavelengths;
  GQueue held; /* strips of an image that is not yet whole */
  guint held_lines;
  gboolean proven; /* a launch has ended well */
} Runner;

/* It belongs to the run, so that it outlasts its launches. */
typedef struct {
  const GstCubeCustom *custom;
  GstCubeModule *module;
  GstCubeEntry *entry;
  GstCubeGrid grid;
} Loaded;

static GBytes *
read_binary (const GstCubeCustom *custom, guint index, GstCubeCompiler *compiler, GError **error)
{
  const gchar *path = custom->files[index];
  g_autofree gchar *text = NULL;
  gsize size;

  if (gst_cube_path_has_extension (path, "ptx cubin fatbin"))
    return g_file_get_contents (path, &text, &size, error) ? g_bytes_new (text, size) : NULL;
  if (!(text = gst_cube_text_load (path, GST_CUBE_MAX_SOURCE, error)))
    return NULL;

  g_autoptr (GString) source = g_string_new (text);
  if (index == 0 && custom->globals->len)
    gst_cube_globals_ask_types (custom->globals, source);
  return gst_cube_compiler_compile (compiler, source->str, path, error);
}

/* A binary for each file. */
static GPtrArray *
build (const GstCubeCustom *custom, const gchar *architecture, guint64 *compiles, GError **error)
{
  g_autoptr (GstCubeCompiler) compiler = gst_cube_compiler_new (architecture, error);
  g_autoptr (GPtrArray) binaries = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_autofree gchar *usual = g_strdup_printf ("GST_CUBE_USUAL_FORMAT=GST_CUBE_SAMPLE_%s",
      gst_cube_format_to_string (custom->step.input->format));

  if (!compiler) {
    g_prefix_error (error, "kernel(%s): ", custom->files[0]);
    return NULL;
  }
  for (gchar **path = custom->include_paths; *path; path++)
    gst_cube_compiler_add_include_path (compiler, *path);
  gst_cube_compiler_add_define (compiler, usual);
  for (gchar **define = custom->defines; *define; define++)
    gst_cube_compiler_add_define (compiler, *define);
  gst_cube_compiler_set_relocatable (compiler, custom->files[1] != NULL);
  for (guint i = 0; custom->files[i]; i++) {
    GBytes *binary = read_binary (custom, i, compiler, error);
    if (!binary)
      return NULL;
    g_ptr_array_add (binaries, binary);
  }
  *compiles += gst_cube_compiler_get_compiles (compiler);
  return g_steal_pointer (&binaries);
}

static gboolean
compile (const GstCubeStep *step, const gchar *architecture, GError **error)
{
  guint64 compiles = 0;
  g_autoptr (GPtrArray) binaries =
      build ((const GstCubeCustom *) step, architecture, &compiles, error);

  return binaries != NULL;
}

static GstCubeModule *
load_module (const GstCubeCustom *custom, GstCubeRun *run, GError **error)
{
  GstCubeDevice *device = gst_cube_stream_get_device (run->stream);
  g_autoptr (GPtrArray) parts =
      build (custom, gst_cube_device_get_architecture (device), &run->counters.compiles, error);

  if (!parts)
    return NULL;

  g_autoptr (GBytes) binary = parts->len == 1
      ? g_bytes_ref (parts->pdata[0])
      : gst_cube_module_link (device, (GBytes **) parts->pdata,
            (const gchar *const *) custom->files, parts->len, error);
  return binary ? gst_cube_module_load (device, binary, custom->files[0], error) : NULL;
}

static gboolean
prepare_entry (Loaded *loaded, GError **error)
{
  static const gsize sizes[] = { sizeof (GstCubeFrameView), sizeof (GstCubeFrameView) };
  g_autoptr (GError) cause = NULL;
  guint *threads = loaded->grid.threads;
  gint most;

  loaded->entry = gst_cube_module_get_entry (loaded->module, loaded->custom->entry, error);
  if (!loaded->entry ||
      !gst_cube_entry_get_attribute (loaded->entry, GST_CUBE_ENTRY_MAX_THREADS, &most, error))
    return FALSE;
  if (!threads[0]) {
    threads[0] = MIN (most, WARP);
    threads[1] = CLAMP (most / WARP, 1, DEFAULT_WARPS);
    threads[2] = 1;
  }
  if (gst_cube_entry_prepare (loaded->entry, &loaded->grid, sizes, G_N_ELEMENTS (sizes), &cause))
    return TRUE;
  g_set_error (error, cause->domain, cause->code, "%s%s", cause->message,
      cause->code == GST_CUBE_ERROR_COMPILE
          ? "; declare it with (GstCubeFrameView in, GstCubeFrameView out)"
          : "");
  return FALSE;
}

static void
unload (gpointer data)
{
  g_clear_pointer (&((Loaded *) data)->module, gst_cube_module_unload);
  g_free (data);
}

static gboolean
launch (gpointer data, GstCubeStream *stream, const GstCubeArguments *arguments, GError **error)
{
  const Loaded *loaded = data;
  const GstCubeStep *step = &loaded->custom->step;
  GstCubeGrid grid = loaded->grid;
  GstCubeFrameView in, out;

  gst_cube_frame_view_init (&in, step->input, (gpointer) arguments->input, arguments->input_lines);
  gst_cube_frame_view_init (&out, step->output, arguments->output, arguments->lines);
  in.first_line = out.first_line = arguments->first_line;
  in.wavelengths = (const gfloat *) arguments->planes;
  out.wavelengths = step->output->wavelengths ? in.wavelengths : NULL;
  if (!grid.blocks[0])
    gst_cube_grid_cover (&grid, out.width, out.lines, 1);
  return gst_cube_entry_launch (loaded->entry, &grid, (gpointer[]){ &in, &out }, stream, error);
}

static gboolean
upload_wavelengths (Runner *self, GError **error)
{
  const GstCubeInfo *info = self->runner.step->input;
  g_autofree gfloat *numbers = g_new (gfloat, info->bands);

  if (!info->wavelengths)
    return TRUE;
  for (guint b = 0; b < info->bands; b++)
    numbers[b] = (gfloat) info->wavelengths[b];
  self->wavelengths =
      gst_cube_run_upload (self->runner.run, numbers, info->bands * sizeof *numbers, error);
  return self->wavelengths != NULL;
}

static gboolean
start (GstCubeRunner *runner, GError **error)
{
  const GstCubeCustom *custom = (const GstCubeCustom *) runner->step;
  Runner *self = (Runner *) runner;
  Loaded *loaded = g_new0 (Loaded, 1);

  loaded->custom = custom;
  loaded->grid = custom->grid;
  self->kernel = gst_cube_kernel_new_custom (runner->run, launch, loaded, unload, error);
  return self->kernel && (loaded->module = load_module (custom, runner->run, error)) &&
      prepare_entry (loaded, error) &&
      gst_cube_globals_set (custom->globals, loaded->module, runner->run->stream, error) &&
      upload_wavelengths (self, error);
}

static void
flush (GstCubeRunner *runner)
{
  g_queue_clear_full (&((Runner *) runner)->held, (GDestroyNotify) gst_buffer_unref);
  ((Runner *) runner)->held_lines = 0;
}

/* Runs the kernel on what is held. */
static gboolean
drain (GstCubeRunner *runner, GError **error)
{
  const GstCubeStep *step = runner->step;
  Runner *self = (Runner *) runner;

  if (!self->held.length)
    return TRUE;

  g_autoptr (GstBuffer) first = gst_buffer_ref (self->held.head->data);
  g_autoptr (GstMemory) input = gst_cube_run_join (runner->run, step->input, &self->held, error);
  gboolean same_lines = step->output->height == step->input->height;
  GstCubeLaunch work = {
    .input = input,
    .planes = self->wavelengths,
    .first_line = same_lines ? gst_buffer_get_cube_meta (first)->first_line : 0,
    .lines = same_lines ? self->held_lines : step->output->height,
    .input_lines = self->held_lines,
  };

  flush (runner);
  g_autoptr (GstMemory) output =
      input ? gst_cube_run_alloc (runner->run, step->output, work.lines, error) : NULL;
  work.output = output;
  if (!output || !gst_cube_kernel_launch (self->kernel, &work, error))
    return FALSE;
  /* Most faults come at once, and then no sink should be left with a frame that cannot be read. */
  self->proven = self->proven || gst_cube_memory_synchronize (output, error);
  return self->proven &&
      gst_cube_runner_emit (runner,
          gst_cube_frame_new (g_steal_pointer (&output), first, work.first_line, work.lines),
          error);
}

static gboolean
push (GstCubeRunner *runner, GstBuffer *frame, GError **error)
{
  const GstCubeInfo *info = runner->step->input;
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (frame);
  Runner *self = (Runner *) runner;

  if (self->held.length &&
      gst_buffer_get_cube_meta (self->held.head->data)->first_line + self->held_lines !=
          meta->first_line &&
      !drain (runner, error))
    return FALSE;

  gboolean last = ((const GstCubeCustom *) runner->step)->strips ||
      meta->first_line + meta->lines == info->height;
  GstBuffer *kept = last ? gst_buffer_ref (frame) : gst_cube_runner_keep (runner, frame, error);
  if (!kept)
    return FALSE;
  g_queue_push_tail (&self->held, kept);
  self->held_lines += meta->lines;
  if (last)
    return drain (runner, error);

  guint64 size = gst_cube_info_get_line_size (info) * info->height;
  return size <= runner->run->max_memory ||
      FAIL (error, NO_MEMORY,
          "kernel has to hold %" G_GUINT64_FORMAT " MiB of the image, and max-memory is "
          "%" G_GUINT64_FORMAT "; raise it, or give strips=true if no line needs another",
          (size >> 20) + 1, runner->run->max_memory >> 20);
}

static void
stop (GstCubeRunner *runner)
{
  g_clear_pointer (&((Runner *) runner)->wavelengths, gst_memory_unref);
}

static void
clear (GstCubeStep *step)
{
  GstCubeCustom *custom = (GstCubeCustom *) step;

  g_strfreev (custom->files);
  g_free (custom->entry);
  g_strfreev (custom->include_paths);
  g_strfreev (custom->defines);
  g_clear_pointer (&custom->globals, g_ptr_array_unref);
}

const GstCubeStepClass gst_cube_custom_class = {
  .step_size = sizeof (GstCubeCustom),
  .runner_size = sizeof (Runner),
  .clear = clear,
  .compile = compile,
  .start = start,
  .push = push,
  .drain = drain,
  .flush = flush,
  .stop = stop,
};
