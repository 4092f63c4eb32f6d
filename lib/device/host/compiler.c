/* Compiles kernels to shared objects with the system's C compiler. */
#include "device/host/host.h"
#include "fail.h"

#include <glib/gstdio.h>
#include <stdint.h>

#ifdef __x86_64__
/* What the compiler vectorises has to be as wide as a V, or the halves meet in memory. */
#define NATIVE "-march=native", "-mprefer-vector-width=512"
#elif defined(__aarch64__)
#define NATIVE "-mcpu=native"
#else
#define NATIVE "-march=native"
#endif

/* No -ffast-math: it would delete the tests for NaN. With memcpy() to hand, clang would slide a
 * filter's window through memory. */
#define FLAGS \
  "-std=gnu11", "-O2", NATIVE, "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math", \
      "-fno-builtin-memcpy", "-fPIC", "-shared", "-nostartfiles", "-pipe"

/* A routine's loops become vectors once the tests that do not change are outside them. The CPU
 * reorders instructions by itself, and GCC 13 takes seconds to do so for a filter. */
#define SKELETON_FLAGS \
  "-ftree-vectorize", "-fopenmp-simd", "-funswitch-loops", "--param=max-unswitch-insns=300", \
      "-fno-schedule-insns2"

static gchar *
find_compiler (GError **error)
{
  const gchar *name = g_getenv ("GST_CUBE_CC");
  gchar *path = g_find_program_in_path (name ? name : "cc");

  if (!path)
    return FAIL_NULL (error, UNAVAILABLE,
        "the host device needs a C compiler, and '%s' was not found; install gcc, or set "
        "GST_CUBE_CC",
        name ? name : "cc");
  return path;
}

/* The compiler's file stands for its version, since running it would slow every warm start. */
static gchar *
identify (const gchar *architecture, GError **error)
{
  static const gchar *const cpu_keys[] = { "model name", "flags", "Features", "CPU part" };
  g_autofree gchar *compiler = find_compiler (error);
  GStatBuf status = { 0 };

  if (!compiler)
    return NULL;
  (void) g_stat (compiler, &status);

  g_autofree gchar *command = g_strjoin (" ", compiler, FLAGS, SKELETON_FLAGS, NULL);
  GString *identity = g_string_new (command);
  g_string_append_printf (
      identity, "\n%jd %jd", (intmax_t) status.st_size, (intmax_t) status.st_mtime);
  for (guint i = 0; i < G_N_ELEMENTS (cpu_keys); i++) {
    g_autofree gchar *value = gst_cube_host_read_proc ("/proc/cpuinfo", cpu_keys[i]);
    g_string_append_printf (identity, "\n%s", value ? value : "");
  }
  return g_string_free (identity, FALSE);
}

/* Compiles @source to @output. @more is further arguments, and ends with NULL. */
static gboolean
run_compiler (const gchar *compiler, const gchar *source, const gchar *output,
    const gchar *const *more, GError **error)
{
  g_autofree gchar *input = g_strconcat (output, ".c", NULL);
  g_autoptr (GStrvBuilder) command = g_strv_builder_new ();
  g_autofree gchar *log = NULL;
  gint status;

  g_strv_builder_add_many (command, compiler, FLAGS, "-o", output, input, NULL);
  g_strv_builder_addv (command, (const gchar **) more);

  /* Headers found by these would be unknown to the cache, and to a GPU's compiler. */
  g_auto (GStrv) env =
      g_environ_unsetenv (g_environ_unsetenv (g_get_environ (), "CPATH"), "C_INCLUDE_PATH");
  g_auto (GStrv) argv = g_strv_builder_end (command);
  gboolean ran =
      g_file_set_contents_full (input, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
      g_spawn_sync (
          NULL, argv, env, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &log, &status, error);
  (void) g_remove (input);
  if (!ran || g_spawn_check_wait_status (status, NULL))
    return ran;

  g_autofree gchar *text = g_utf8_make_valid (log, -1);
  return FAIL (
      error, COMPILE, "%s could not compile a kernel for the host device:\n%s", compiler, text);
}

static void
remove_file (gpointer path)
{
  (void) g_remove (path);
  g_free (path);
}

static GBytes *
compile_in (const gchar *folder, const gchar *compiler, const gchar *source, GError **error)
{
  /* As a whole program, a unit keeps even the names that are not static to itself. */
  static const gchar *const unit_flags[] = { "-c", "-O3", "-fwhole-program",
    "-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types", NULL };
  g_auto (GStrv) parts = g_strsplit (source, GST_CUBE_HOST_UNIT_MARK, 0);
  g_autoptr (GPtrArray) files = g_ptr_array_new_with_free_func (remove_file);
  g_autoptr (GStrvBuilder) link = g_strv_builder_new ();
  gchar *path, *binary;
  gsize size;

  for (guint i = 1; parts[i]; i++) {
    g_ptr_array_add (files, path = g_strdup_printf ("%s/unit%u.o", folder, i));
    if (!run_compiler (compiler, parts[i], path, unit_flags, error))
      return NULL;
    g_strv_builder_add (link, path);
  }
  g_strv_builder_add_many (link, SKELETON_FLAGS, "-w", "-Wl,--no-undefined", "-lm", NULL);

  g_auto (GStrv) link_flags = g_strv_builder_end (link);
  g_ptr_array_add (files, path = g_build_filename (folder, "pass.so", NULL));
  return run_compiler (compiler, parts[0], path, (const gchar *const *) link_flags, error) &&
          g_file_get_contents (path, &binary, &size, error)
      ? g_bytes_new_take (binary, size)
      : NULL;
}

static GBytes *
compile (const gchar *architecture, const gchar *source, GError **error)
{
  g_autofree gchar *compiler = find_compiler (error);
  g_autofree gchar *folder = compiler ? g_dir_make_tmp ("gstcube-XXXXXX", error) : NULL;

  if (!folder)
    return NULL;

  GBytes *binary = compile_in (folder, compiler, source, error);
  (void) g_remove (folder);
  return binary;
}

const GstCubeTarget gst_cube_host_target = { gst_cube_host_specialise, identify, compile };
