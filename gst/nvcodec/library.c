#include "library.h"

#include <dlfcn.h>
#include <gst/cube/error.h>

static GstCubeCudaLibrary library;

/* Returns why it cannot be used, if it cannot. */
static gpointer
load (gpointer unused)
{
  gpointer handle = dlopen ("libgstcuda-1.0.so.0", RTLD_NOW | RTLD_LOCAL);
  gboolean complete = handle != NULL;

#define FIND(result, name, parameters) \
  complete = complete && (*(gpointer *) &library.name = dlsym (handle, #name));
  GST_CUBE_CUDA_FUNCTIONS (FIND)
#undef FIND
  if (!complete)
    return (gpointer) "libgstcuda from gst-plugins-bad 1.24 or later";
  return library.gst_cuda_load_library () ? NULL : (gpointer) "an NVIDIA driver";
}

const GstCubeCudaLibrary *
gst_cube_cuda_library_get (GError **error)
{
  static GOnce once = G_ONCE_INIT;
  const gchar *missing = g_once (&once, load, NULL);

  if (!missing)
    return &library;
  g_set_error (error, GST_CUBE_ERROR, GST_CUBE_ERROR_UNAVAILABLE,
      "video in " GST_CUBE_CUDA_FEATURE " needs %s; install that, or use plain video/x-raw",
      missing);
  return NULL;
}
