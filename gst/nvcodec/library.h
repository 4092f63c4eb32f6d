/* As much of libgstcuda, GStreamer's library for memory:CUDAMemory, as this plugin uses. It is
 * loaded at first use, so that building and loading the plugin do not need it. */
#pragma once

#include <gst/video/video.h>

#define GST_CUBE_CUDA_FEATURE "memory:CUDAMemory"
#define GST_CUBE_CUDA_CONTEXT_TYPE "gst.cuda.context"
#define GST_CUBE_MAP_CUDA (GST_MAP_FLAG_LAST << 1)

/* The public part of a GstCudaMemory. */
typedef struct {
  GstMemory memory;
  GstObject *context;
  GstVideoInfo info;
} GstCubeCudaMemory;

#define GST_CUBE_CUDA_FUNCTIONS(X) \
  X (gboolean, gst_cuda_load_library, (void) ) \
  X (GstObject *, gst_cuda_context_new, (guint ordinal)) \
  X (GstObject *, gst_cuda_context_new_wrapped, (gpointer handle, gint ordinal)) \
  X (gboolean, gst_cuda_context_push, (GstObject * context)) \
  X (gboolean, gst_cuda_context_pop, (gpointer * handle)) \
  X (GType, gst_cuda_buffer_pool_get_type, (void) ) \
  X (GstBufferPool *, gst_cuda_buffer_pool_new, (GstObject * context)) \
  X (gboolean, gst_is_cuda_memory, (GstMemory * memory)) \
  X (gpointer, gst_cuda_memory_get_stream, (GstMemory * memory)) \
  X (gpointer, gst_cuda_stream_get_handle, (gpointer stream)) \
  X (guint, CuStreamSynchronize, (gpointer handle))

typedef struct {
#define MEMBER(result, name, parameters) result (*name) parameters;
  GST_CUBE_CUDA_FUNCTIONS (MEMBER)
#undef MEMBER
} GstCubeCudaLibrary;

/* NULL without a driver, or without the library from GStreamer 1.24 or later. */
const GstCubeCudaLibrary *gst_cube_cuda_library_get (GError **error);
