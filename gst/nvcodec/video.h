/* Video in memory:CUDAMemory, for cudaimageupload and cudaimagedownload. It is negotiated only
 * where plain video cannot be, so that having nvcodec changes no pipeline that works without it. */
#pragma once

#include "library.h"

#include <gst/cube/cube.h>

/* Decoders give a monochrome camera's samples as the luma of YUV, and up to GStreamer 1.28 no
 * element of nvcodec has a grey format. */
#define GST_CUBE_CUDA_INPUT_CAPS \
  GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_CUBE_CUDA_FEATURE, \
      "{ GRAY16_LE, GRAY8, NV12, I420, Y444, P016_LE, P012_LE, P010_10LE, Y444_16LE }")

gboolean gst_cube_caps_are_cuda (const GstCaps *caps);
/* Whether @caps allow @video in CUDA memory and not as it is. */
gboolean gst_cube_caps_need_cuda (const GstCaps *caps, const GstCaps *video);
/* Answers a caps query with @pad's template, less CUDA memory if its peer has an alternative. */
void gst_cube_pad_answer_caps (GstPad *pad, GstQuery *query);
/* The plain grey caps of @video's first plane. */
GstCaps *gst_cube_video_get_luma_caps (const GstVideoInfo *video);

/* @frame's first plane as a grey frame. It is resident if a GPU that we use holds @frame, which is
 * then kept until the result has gone and the work on it is done. */
GstBuffer *gst_cube_cuda_borrow_luma (GstBuffer *frame, const GstVideoInfo *video, GError **error);
/* Puts a copy on @stream's device in the place of @frame's memory. */
gboolean gst_cube_cuda_copy_in (GstBuffer *frame, GstCubeStream *stream, GError **error);

/* Takes @offered, and returns it if it is a pool of CUDA memory. Otherwise it makes one in the
 * context of @pad's peer or of the pipeline or, if there is none, in @device's own. */
GstBufferPool *gst_cube_cuda_choose_pool (
    GstBufferPool *offered, GstPad *pad, GstCubeDevice *device, GError **error);
/* As gst_cube_canvas_draw(), for a buffer of such a pool and a canvas that is on a device. */
gboolean gst_cube_cuda_draw (GstCubeCanvas *canvas, GstBuffer *buffer, GError **error);
