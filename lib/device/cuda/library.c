/* Finds and loads the driver and NVRTC. */
#include "device/cuda/gpu.h"
#include "fail.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#define OLDEST_MAJOR 11
#define NEWEST_MAJOR 14

GstCubeDriver gst_cube_driver;
GstCubeNvrtc gst_cube_nvrtc;

typedef struct {
  const gchar *symbol;
  gpointer slot;
} Entry;

typedef struct {
  gsize once;
  gchar *path;
  gint number;
  gchar *version;
  GStrv missing;
  GError *error;
} Library;

static const Entry driver_entries[] = {
#define ENTRY(name, suffix, parameters) { #name #suffix, &gst_cube_driver.name },
#define WITHOUT_OPTIONAL
#include "driver-table.h"
  { NULL },
};

static const Entry optional_entries[] = {
#include "optional-table.h"
#undef ENTRY
  { NULL },
};

static const Entry nvrtc_entries[] = {
#define ENTRY(name, result, parameters) { #name, &gst_cube_nvrtc.name },
#include "nvrtc-table.h"
#undef ENTRY
  { NULL },
};

/* @handle is NULL for a library that did not load, which lacks everything. */
static gboolean
bind_entry (gpointer handle, const Entry *entry)
{
  gpointer address = handle ? dlsym (handle, entry->symbol) : NULL;

  memcpy (entry->slot, &address, sizeof address);
  return address != NULL;
}

static void
resolve (Library *library, gpointer handle, const Entry *entries, const gchar *cure)
{
  g_autoptr (GStrvBuilder) missing = g_strv_builder_new ();
  struct link_map *map;

  for (; entries->symbol; entries++) {
    if (!bind_entry (handle, entries))
      g_strv_builder_add (missing, entries->symbol);
  }
  library->missing = g_strv_builder_end (missing);
  if (!handle)
    return;

  library->path = g_strdup (dlinfo (handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "");
  if (*library->missing) {
    g_autofree gchar *names = g_strjoinv (", ", library->missing);
    (void) FAIL (&library->error, UNAVAILABLE, "%s lacks %s; %s", library->path, names, cure);
  }
}

static void
load_driver (Library *library)
{
  gpointer handle = dlopen ("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);

  if (!handle)
    (void) FAIL (&library->error, UNAVAILABLE, "no NVIDIA driver is installed (%s)", dlerror ());
  resolve (library, handle, driver_entries, "install an NVIDIA driver of release 470 or later");
  for (const Entry *entry = optional_entries; entry->symbol; entry++)
    bind_entry (handle, entry);
  if (gst_cube_driver.cuDriverGetVersion &&
      gst_cube_driver.cuDriverGetVersion (&library->number) != CUDA_SUCCESS)
    library->number = 0;
}

gboolean
gst_cube_cuda_check_entry (const gchar *name, GCallback entry, GError **error)
{
  return entry ||
      FAIL (error, UNAVAILABLE, "the NVIDIA driver lacks %s; install a later one", name);
}

static gchar *
find_last (const gchar *pattern)
{
  glob_t found;
  gchar *path = NULL;

  if (glob (pattern, GLOB_BRACE, NULL, &found) == 0)
    path = g_strdup (found.gl_pathv[found.gl_pathc - 1]);
  globfree (&found);
  return path;
}

/* NVRTC opens its builtins by name alone, which finds them outside the loader's path only if they
 * are loaded already. */
static void
preload_builtins (const Library *library)
{
  g_autofree gchar *folder = g_path_get_dirname (library->path);
  g_autofree gchar *path = g_strdup_printf (
      "%s/libnvrtc-builtins.so.%d.%d", folder, library->number / 1000, library->number % 1000 / 10);

  dlopen (path, RTLD_NOW | RTLD_LOCAL);
}

static gpointer
search_nvrtc (gint major)
{
  Dl_info own;
  /* In a wheel, the library is in a folder of site-packages. */
  g_autofree gchar *own_folder =
      dladdr (&gst_cube_nvrtc, &own) ? g_path_get_dirname (own.dli_fname) : NULL;
  const gchar *places[][2] = {
    { g_getenv ("CUDA_HOME"), "lib{,64}" },
    { "/usr/local", "cuda{-*,}/lib{,64}" },
    { own_folder, "../nvidia/*/lib" },
    { g_getenv ("CONDA_PREFIX"), "{lib/python3*/site-packages/nvidia/*/,}lib" },
    { g_getenv ("VIRTUAL_ENV"), "lib/python3*/site-packages/nvidia/*/lib" },
    { g_get_user_data_dir (), "gstcube/nvrtc/nvidia/*/lib" },
  };
  g_autofree gchar *name = g_strdup_printf ("libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
  gpointer handle = dlopen (name, RTLD_NOW | RTLD_LOCAL);

  for (guint i = 0; !handle && i < G_N_ELEMENTS (places); i++) {
    if (!places[i][0])
      continue;
    g_autofree gchar *pattern = g_build_filename (places[i][0], places[i][1], name, NULL);
    g_autofree gchar *path = find_last (pattern);
    if (path)
      handle = dlopen (path, RTLD_NOW | RTLD_LOCAL);
  }
  return handle;
}

static void
load_nvrtc (Library *library)
{
  const gchar *named = g_getenv ("GST_CUBE_NVRTC");
  gint driver = gst_cube_library_get_number (GST_CUBE_LIBRARY_DRIVER) / 1000;
  gint major, minor;
  gpointer handle = NULL;

  if (named && *named) {
    handle = dlopen (named, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
      (void) FAIL (&library->error, UNAVAILABLE,
          "GST_CUBE_NVRTC names a library that does not load (%s); correct or unset it",
          dlerror ());
  } else {
    /* A driver cannot load what an NVRTC of a later major version makes. */
    for (major = driver ? driver : NEWEST_MAJOR; !handle && major >= OLDEST_MAJOR; major--)
      handle = search_nvrtc (major);
    if (!handle)
      (void) FAIL (&library->error, UNAVAILABLE,
          "NVRTC, which compiles the GPU's kernels, was not found; install NVIDIA's toolkit or its "
          "wheel nvidia-cuda-nvrtc, or set GST_CUBE_NVRTC to the path of a libnvrtc.so no newer "
          "than the driver's CUDA version");
  }

  resolve (library, handle, nvrtc_entries, "install NVRTC 11.4 or later");
  if (gst_cube_nvrtc.nvrtcVersion && gst_cube_nvrtc.nvrtcVersion (&major, &minor) == 0) {
    library->number = major * 1000 + minor * 10;
    preload_builtins (library);
  }
}

static const Library *
get_library (GstCubeLibrary which)
{
  static Library libraries[2];
  Library *library = &libraries[which == GST_CUBE_LIBRARY_NVRTC];

  if (g_once_init_enter (&library->once)) {
    (which == GST_CUBE_LIBRARY_NVRTC ? load_nvrtc : load_driver) (library);
    if (library->number)
      library->version =
          g_strdup_printf ("%d.%d", library->number / 1000, library->number % 1000 / 10);
    g_once_init_leave (&library->once, 1);
  }
  return library;
}

/**
 * gst_cube_version_string:
 *
 * Returns: GstCube's own version, such as "0.1.0"
 */
const gchar *
gst_cube_version_string (void)
{
  return GST_CUBE_VERSION;
}

/**
 * gst_cube_library_check:
 *
 * This does not start CUDA, and says nothing of any device: for that there is
 * gst_cube_device_supports().
 *
 * Returns: whether @library loads and has every entry point that GstCube uses
 */
gboolean
gst_cube_library_check (GstCubeLibrary library, GError **error)
{
  const GError *cause = get_library (library)->error;

  if (cause)
    g_propagate_error (error, g_error_copy (cause));
  return cause == NULL;
}

/**
 * gst_cube_library_get_missing:
 *
 * Returns: (transfer none) (array zero-terminated=1): the entry points that @library lacks: all of
 * them if it does not load
 */
const gchar *const *
gst_cube_library_get_missing (GstCubeLibrary library)
{
  return (const gchar *const *) get_library (library)->missing;
}

/**
 * gst_cube_library_get_path:
 *
 * Returns: (nullable): the file that was loaded
 */
const gchar *
gst_cube_library_get_path (GstCubeLibrary library)
{
  return get_library (library)->path;
}

/**
 * gst_cube_library_get_version:
 *
 * Returns: (nullable): its CUDA version, such as "13.0"
 */
const gchar *
gst_cube_library_get_version (GstCubeLibrary library)
{
  return get_library (library)->version;
}

gint
gst_cube_library_get_number (GstCubeLibrary library)
{
  return get_library (library)->error ? 0 : get_library (library)->number;
}
