/* Stands in for libgstcuda where there is no GPU. Its pools have the real ones' wide rows, in
 * system memory, and like those of 1.28 they may refuse grey: if MOCK_NO_GREY is set. */
#include "../../gst/nvcodec/library.h"

#define PITCH 512

#define DECLARE(result, name, parameters) result name parameters;
GST_CUBE_CUDA_FUNCTIONS (DECLARE)

typedef struct {
  GstBufferPool parent;
  GstVideoInfo video;
} MockPool;
typedef GstBufferPoolClass MockPoolClass;

G_DEFINE_TYPE (MockPool, gst_cuda_buffer_pool, GST_TYPE_BUFFER_POOL)

static gboolean
set_config (GstBufferPool *pool, GstStructure *config)
{
  GstVideoInfo *video = &((MockPool *) pool)->video;
  GstCaps *caps;

  gst_buffer_pool_config_get_params (config, &caps, NULL, NULL, NULL);
  if (!gst_video_info_from_caps (video, caps) ||
      (GST_VIDEO_INFO_IS_GRAY (video) && g_getenv ("MOCK_NO_GREY")))
    return FALSE;
  video->stride[0] = GST_ROUND_UP_N (video->stride[0], PITCH);
  video->size = (gsize) video->stride[0] * video->height;
  gst_buffer_pool_config_set_params (config, caps, video->size, 0, 0);
  return GST_BUFFER_POOL_CLASS (gst_cuda_buffer_pool_parent_class)->set_config (pool, config);
}

static GstFlowReturn
alloc_buffer (GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params)
{
  GstVideoInfo *video = &((MockPool *) pool)->video;

  *buffer = gst_buffer_new_allocate (NULL, video->size, NULL);
  gst_buffer_add_video_meta_full (*buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT (video),
      video->width, video->height, 1, video->offset, video->stride);
  return GST_FLOW_OK;
}

static void
gst_cuda_buffer_pool_class_init (MockPoolClass *klass)
{
  klass->set_config = set_config;
  klass->alloc_buffer = alloc_buffer;
}

static void
gst_cuda_buffer_pool_init (MockPool *self)
{
}

GstBufferPool *
gst_cuda_buffer_pool_new (GstObject *context)
{
  return gst_object_ref_sink (g_object_new (gst_cuda_buffer_pool_get_type (), NULL));
}

GstObject *
gst_cuda_context_new (guint ordinal)
{
  return gst_object_ref_sink (gst_bin_new (NULL));
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ANSWER(result, name, parameters, value) \
  result name parameters \
  { \
    return value; \
  }

ANSWER (GstObject *, gst_cuda_context_new_wrapped, (gpointer handle, gint ordinal),
    gst_cuda_context_new (ordinal))
ANSWER (gboolean, gst_cuda_load_library, (void), TRUE)
ANSWER (gboolean, gst_cuda_context_push, (GstObject * context), TRUE)
ANSWER (gboolean, gst_cuda_context_pop, (gpointer * handle), TRUE)
ANSWER (gboolean, gst_is_cuda_memory, (GstMemory * memory), FALSE)
ANSWER (gpointer, gst_cuda_memory_get_stream, (GstMemory * memory), NULL)
ANSWER (gpointer, gst_cuda_stream_get_handle, (gpointer stream), NULL)
ANSWER (guint, CuStreamSynchronize, (gpointer handle), 0)
