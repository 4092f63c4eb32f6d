/* What the files that size kernels for a GPU share. */
#pragma once

#include "device/cuda/gpu.h"

#define WARP 32
/* What the driver takes of each block's shared memory. */
#define RESERVED_BYTES 1024
/* Numbers under 2 are scaled by 2 to this power, which is as far as halves go. */
#define HALF_EXPONENT 14
/* A number that is 2 to this power smaller still keeps 19 bits as two halves. */
#define HALF_REACH 20

static inline gboolean
is_interleaved (const GstCubeInfo *info)
{
  return info->layout == GST_CUBE_LAYOUT_BIP && info->bands > 1;
}

/* These fill in @geometry, and start the source. */
GString *gst_cube_cuda_start_planar (const GstCubeProgram *program, GstCubeGeometry *geometry);
GString *gst_cube_cuda_start_interleaved (const GstCubeProgram *program, GstCubeGeometry *geometry);
GString *gst_cube_cuda_start_moments (const GstCubeProgram *program, GstCubeGeometry *geometry);
GString *gst_cube_cuda_start_transform (const GstCubeProgram *program, GstCubeGeometry *geometry);
/* Moments or a transform, if this says so. */
gboolean gst_cube_cuda_has_few_bands (const GstCubeProgram *program);
GString *gst_cube_cuda_start_few (const GstCubeProgram *program, GstCubeGeometry *geometry);
