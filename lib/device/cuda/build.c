/* The compiler of users' own CUDA code. */
#include "device/cuda/gpu.h"
#include "fail.h"
#include "io/text.h"
#include "jit/cache.h"
#include "jit/headers.h"

#include <gst/cube/compiler.h>

#define VIEW_HEADER "gst/cube/kernel.h"

struct _GstCubeCompiler {
  gchar *target;
  GPtrArray *paths;
  GPtrArray *defines;
  gboolean relocatable;
  guint compiles;
};

/**
 * gst_cube_compiler_new:
 * @architecture: such as "sm_90", or a device's
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeCompiler *
gst_cube_compiler_new (const gchar *architecture, GError **error)
{
  const GstCubeTarget *kind = gst_cube_target_find (architecture, error);

  if (kind == &gst_cube_host_target)
    return FAIL_NULL (error, UNAVAILABLE, GST_CUBE_NEEDS_GPU);

  gchar *target = kind ? gst_cube_nvrtc_choose_target (architecture, error) : NULL;
  if (!target)
    return NULL;

  GstCubeCompiler *compiler = g_new0 (GstCubeCompiler, 1);
  compiler->target = target;
  compiler->paths = g_ptr_array_new_null_terminated (1, g_free, TRUE);
  compiler->defines = g_ptr_array_new_with_free_func (g_free);
  g_ptr_array_add (compiler->paths, g_strdup (GST_CUBE_INCLUDE_DIR));
  return compiler;
}

/**
 * gst_cube_compiler_free: (skip)
 */
void
gst_cube_compiler_free (GstCubeCompiler *compiler)
{
  g_ptr_array_unref (compiler->defines);
  g_ptr_array_unref (compiler->paths);
  g_free (compiler->target);
  g_free (compiler);
}

/**
 * gst_cube_compiler_get_target:
 *
 * Returns: what it makes: a cubin for "sm_90", say; or, where NVRTC is older than the GPU, PTX for
 * "compute_90"
 */
const gchar *
gst_cube_compiler_get_target (GstCubeCompiler *compiler)
{
  return compiler->target;
}

/**
 * gst_cube_compiler_get_include_paths:
 *
 * Returns: (transfer none) (array zero-terminated=1): the folders that are searched, in order; the
 * last is where GstCube installs its headers. `<gst/cube/kernel.h>` is found even if it has not.
 */
const gchar *const *
gst_cube_compiler_get_include_paths (GstCubeCompiler *compiler)
{
  return (const gchar *const *) compiler->paths->pdata;
}

/**
 * gst_cube_compiler_get_compiles:
 *
 * Returns: how many of its results did not come from the cache
 */
guint
gst_cube_compiler_get_compiles (GstCubeCompiler *compiler)
{
  return compiler->compiles;
}

/**
 * gst_cube_compiler_add_include_path:
 * @path: (type filename):
 */
void
gst_cube_compiler_add_include_path (GstCubeCompiler *compiler, const gchar *path)
{
  g_ptr_array_insert (compiler->paths, (gint) compiler->paths->len - 1, g_strdup (path));
}

/**
 * gst_cube_compiler_add_define:
 * @define: `NAME` or `NAME=value`
 */
void
gst_cube_compiler_add_define (GstCubeCompiler *compiler, const gchar *define)
{
  g_ptr_array_add (compiler->defines, g_strdup (define));
}

/**
 * gst_cube_compiler_set_relocatable:
 * @relocatable: whether results are for gst_cube_module_link(), and so may use each other's symbols
 */
void
gst_cube_compiler_set_relocatable (GstCubeCompiler *compiler, gboolean relocatable)
{
  compiler->relocatable = relocatable;
}

static GStrv
list_options (GstCubeCompiler *compiler)
{
  GPtrArray *options = g_ptr_array_new_null_terminated (1, NULL, TRUE);

  g_ptr_array_add (options, g_strdup (GST_CUBE_NO_WARNINGS));
  /* It costs no speed, and lets compute-sanitizer and profilers name the user's lines. */
  g_ptr_array_add (options, g_strdup ("--generate-line-info"));
  if (compiler->relocatable)
    g_ptr_array_add (options, g_strdup ("--relocatable-device-code=true"));
  for (guint i = 0; i < compiler->paths->len; i++)
    g_ptr_array_add (options, g_strconcat ("--include-path=", compiler->paths->pdata[i], NULL));
  for (guint i = 0; i < compiler->defines->len; i++)
    g_ptr_array_add (options, g_strconcat ("--define-macro=", compiler->defines->pdata[i], NULL));
  return (GStrv) g_ptr_array_free (options, FALSE);
}

static GBytes *
run_job (gconstpointer job, const gchar *source, GError **error)
{
  return gst_cube_nvrtc_compile (job, source, error);
}

/**
 * gst_cube_compiler_compile:
 * @name: (type filename): the file that messages name, and beside which includes are looked for
 *
 * Returns: (transfer full) (nullable): a binary
 */
GBytes *
gst_cube_compiler_compile (
    GstCubeCompiler *compiler, const gchar *source, const gchar *name, GError **error)
{
  g_auto (GStrv) options = list_options (compiler);
  g_autoptr (GString) header = g_string_new (NULL);

  gst_cube_source_include (header, VIEW_HEADER);

  const GstCubeNvrtcJob job = {
    .name = name,
    .target = compiler->target,
    .options = (const gchar *const *) options,
    .header_names = (const gchar *[]){ VIEW_HEADER, NULL },
    .header_text = header->str,
    .include_paths = gst_cube_compiler_get_include_paths (compiler),
  };
  g_autofree gchar *folder = g_path_get_dirname (name);
  g_autofree gchar *command = g_strjoinv ("\n", options);
  g_autofree gchar *identity =
      g_strjoin ("\n", gst_cube_library_get_version (GST_CUBE_LIBRARY_NVRTC), compiler->target,
          name, command, header->str, NULL);
  const GstCubeRecipe recipe = { identity, source, folder, job.include_paths, run_job, &job };
  gboolean compiled;
  GBytes *binary = gst_cube_cache_make (&recipe, &compiled, error);

  compiler->compiles += binary && compiled;
  return binary;
}

/**
 * gst_cube_compiler_compile_file:
 * @path: (type filename):
 *
 * Returns: (transfer full) (nullable): a binary
 */
GBytes *
gst_cube_compiler_compile_file (GstCubeCompiler *compiler, const gchar *path, GError **error)
{
  g_autofree gchar *source = gst_cube_text_load (path, GST_CUBE_MAX_SOURCE, error);

  return source ? gst_cube_compiler_compile (compiler, source, path, error) : NULL;
}
