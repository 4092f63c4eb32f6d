#pragma once

#include <gst/gst.h>

/* A camera writes by DMA, so its buffers are filled once and then sent again and again. They come
 * from what the allocation query @offer has, or are pageable if it has nothing. */
GPtrArray *camera_frames_new (GstQuery *offer, gsize size);
