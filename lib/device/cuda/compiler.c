/* Compiles kernels with NVRTC. */
#include "device/cuda/gpu.h"
#include "fail.h"
#include "jit/headers.h"

#include <gst/cube/compiler.h>

#define ALL_FOR_DEVICE "--device-as-default-execution-space"
#define BYTE_ORDER_MARK "\uFEFF"

#define NVRTC(error, call, ...) check (#call, gst_cube_nvrtc.call (__VA_ARGS__), error)

static gboolean
check (const gchar *call, nvrtcResult result, GError **error)
{
  return result == 0 ||
      FAIL (error, COMPILE, "%s failed: %s", call, gst_cube_nvrtc.nvrtcGetErrorString (result));
}

/**
 * gst_cube_compiler_list_architectures:
 *
 * Returns: (transfer full) (nullable): those that NVRTC knows, such as "sm_90", the oldest first
 */
gchar **
gst_cube_compiler_list_architectures (GError **error)
{
  gint count;

  if (!gst_cube_library_check (GST_CUBE_LIBRARY_NVRTC, error) ||
      !NVRTC (error, nvrtcGetNumSupportedArchs, &count))
    return NULL;

  g_autofree gint *known = g_new (gint, count);
  if (!NVRTC (error, nvrtcGetSupportedArchs, known))
    return NULL;

  gchar **names = g_new0 (gchar *, count + 1);
  for (gint i = 0; i < count; i++)
    names[i] = g_strdup_printf ("sm_%d", known[i]);
  return names;
}

/* A driver refuses PTX from a newer NVRTC, so PTX is only for a GPU that NVRTC does not know. */
gchar *
gst_cube_nvrtc_choose_target (const gchar *architecture, GError **error)
{
  g_auto (GStrv) known = gst_cube_compiler_list_architectures (error);
  gint wanted = get_architecture_number (architecture), best = 0;

  if (!known)
    return NULL;
  for (gchar **name = known; *name; name++) {
    if (get_architecture_number (*name) <= wanted)
      best = MAX (best, get_architecture_number (*name));
  }
  if (!best)
    return FAIL_NULL (error, UNAVAILABLE,
        "NVRTC %s no longer compiles for %s; set GST_CUBE_NVRTC to an older one",
        gst_cube_library_get_version (GST_CUBE_LIBRARY_NVRTC), architecture);
  return g_strdup_printf ("%s_%d", best == wanted ? "sm" : "compute", best);
}

static gchar *
identify (const gchar *architecture, GError **error)
{
  g_autofree gchar *target = gst_cube_nvrtc_choose_target (architecture, error);

  return target ? g_strdup_printf (
                      "NVRTC %s %s", gst_cube_library_get_version (GST_CUBE_LIBRARY_NVRTC), target)
                : NULL;
}

static GBytes *
fetch (nvrtcProgram program, const gchar *call, nvrtcResult (*get_size) (nvrtcProgram, size_t *),
    nvrtcResult (*get) (nvrtcProgram, char *), GError **error)
{
  size_t size;

  if (!check (call, get_size (program, &size), error))
    return NULL;

  g_autofree gchar *data = g_malloc (size);
  return check (call, get (program, data), error) ? g_bytes_new_take (g_steal_pointer (&data), size)
                                                  : NULL;
}

#define FETCH(program, what, error) \
  fetch (program, "nvrtcGet" #what, gst_cube_nvrtc.nvrtcGet##what##Size, \
      gst_cube_nvrtc.nvrtcGet##what, error)

/* Headers that NVRTC takes from memory, in place of any file. */
typedef struct {
  GPtrArray *names;
  GPtrArray *texts;
} Headers;

static void
add_header (Headers *headers, const gchar *name, const gchar *text)
{
  g_ptr_array_add (headers->names, g_strdup (name));
  g_ptr_array_add (headers->texts, g_strdup (text));
}

/* C compilers skip the mark that Windows editors start a file with, but NVRTC does not. It
 * knows a header in memory by the name as written, which is certain only for a whole path. */
static void
hide_byte_order_mark (const gchar *path, const gchar *text, gpointer headers)
{
  if (g_path_is_absolute (path) && g_str_has_prefix (text, BYTE_ORDER_MARK))
    add_header (headers, path, text + strlen (BYTE_ORDER_MARK));
}

static gboolean
create_program (
    nvrtcProgram *program, const GstCubeNvrtcJob *job, const gchar *source, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) texts = g_ptr_array_new_with_free_func (g_free);
  g_autofree gchar *folder = g_path_get_dirname (job->name);
  Headers headers = { names, texts };

  for (const gchar *const *name = job->header_names; *name; name++)
    add_header (&headers, *name, job->header_text);
  gst_cube_headers_foreach (source, folder, job->include_paths, hide_byte_order_mark, &headers);
  return NVRTC (error, nvrtcCreateProgram, program, source, job->name, (gint) names->len,
      (const gchar *const *) texts->pdata, (const gchar *const *) names->pdata);
}

GBytes *
gst_cube_nvrtc_compile (const GstCubeNvrtcJob *job, const gchar *source, GError **error)
{
  g_autofree gchar *target = g_strconcat ("--gpu-architecture=", job->target, NULL);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  nvrtcProgram program;
  GBytes *binary = NULL;

  g_strv_builder_add_many (builder, target, "--std=c++17", NULL);
  g_strv_builder_addv (builder, (const gchar **) job->options);
  if (!create_program (&program, job, source, error))
    return NULL;

  g_auto (GStrv) options = g_strv_builder_end (builder);
  nvrtcResult result = gst_cube_nvrtc.nvrtcCompileProgram (
      program, (gint) g_strv_length (options), (const gchar *const *) options);
  if (result == 0) {
    binary = *job->target == 's' ? FETCH (program, CUBIN, error) : FETCH (program, PTX, error);
  } else {
    g_autoptr (GBytes) log = FETCH (program, ProgramLog, NULL);
    g_autofree gchar *text = g_utf8_make_valid (log ? g_bytes_get_data (log, NULL) : "", -1);
    (void) FAIL (error, COMPILE, "NVRTC could not compile a kernel for %s: %s%s", job->target,
        strstr (text, BYTE_ORDER_MARK)
            ? "it takes no header that starts with a byte-order mark; save that as plain UTF-8. "
            : "",
        *text ? g_strchomp (text) : gst_cube_nvrtc.nvrtcGetErrorString (result));
  }
  if (!NVRTC (binary ? error : NULL, nvrtcDestroyProgram, &program))
    g_clear_pointer (&binary, g_bytes_unref);
  return binary;
}

static GBytes *
compile (const gchar *architecture, const gchar *source, GError **error)
{
  /* A unit may include these, and finds what they declare in unit.cuh or built in. */
  static const gchar *const standard[] = { "assert.h", "float.h", "limits.h", "math.h", "stdbool.h",
    "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", NULL };
  g_autofree gchar *target = gst_cube_nvrtc_choose_target (architecture, error);
  const gchar *strict[] = { ALL_FOR_DEVICE, "-D", GST_CUBE_FRUGAL,
    "--ptxas-options=--warn-on-spills", "--ptxas-options=--warning-as-error", NULL };
  const gchar *plain[] = { ALL_FOR_DEVICE, GST_CUBE_NO_WARNINGS, NULL };
  GstCubeNvrtcJob job = { "pass.cu", target, strict, standard, "" };

  if (!target)
    return NULL;

  GBytes *frugal = *target == 's' && strstr (source, GST_CUBE_FRUGAL)
      ? gst_cube_nvrtc_compile (&job, source, NULL)
      : NULL;
  job.options = plain;
  return frugal ? frugal : gst_cube_nvrtc_compile (&job, source, error);
}

const GstCubeTarget gst_cube_cuda_target = { gst_cube_cuda_specialise, identify, compile,
  gst_cube_cuda_add_halves };
