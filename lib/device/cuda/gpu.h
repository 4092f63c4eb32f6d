/* What the files of the CUDA back end share. */
#pragma once

#include "device/algebra.h"
#include "device/backend.h"
#include "device/cuda/abi.h"

#include <gst/cube/library.h>

/* Filled in once gst_cube_library_check() has passed. */
extern GstCubeDriver gst_cube_driver;
extern GstCubeNvrtc gst_cube_nvrtc;

typedef struct {
  GstCubeDevice parent;
  CUdevice handle;
  CUcontext context; /* the primary one, retained at first use */
  GstCubeAlgebra *algebra; /* made at first use */
} GstCubeCudaDevice;

#define GST_CUBE_CUDA_DEVICE(device) ((GstCubeCudaDevice *) (device))

/* The version as the driver counts it: CUDA 12.4 is 12040. 0 where the library is unusable. */
gint gst_cube_library_get_number (GstCubeLibrary library);

gboolean gst_cube_cuda_check (
    GstCubeDevice *device, const gchar *call, CUresult result, GError **error);
gboolean gst_cube_cuda_check_entry (const gchar *name, GCallback entry, GError **error);
gboolean gst_cube_cuda_enter (GstCubeDevice *device, GError **error);
gboolean gst_cube_cuda_leave (
    GstCubeDevice *device, const gchar *call, CUresult result, GError **error);
void gst_cube_cuda_report (GError *error);

/* Calls the driver, with an error that names the call and @device (which may be NULL). */
#define CU_BARE(device, error, call, ...) \
  gst_cube_cuda_check (device, #call, gst_cube_driver.call (__VA_ARGS__), error)

/* The same, in @device's context. The entry point may be an optional one. */
#define CU(device, error, call, ...) \
  (gst_cube_cuda_check_entry (#call, (GCallback) gst_cube_driver.call, error) && \
      gst_cube_cuda_enter (device, error) && \
      gst_cube_cuda_leave (device, #call, gst_cube_driver.call (__VA_ARGS__), error))

/* For releasing things, where there is no caller to tell. */
#define CU_RELEASE(device, call, ...) \
  G_STMT_START \
  { \
    GError *failure = NULL; \
    if (!CU (device, &failure, call, __VA_ARGS__)) \
      gst_cube_cuda_report (failure); \
  } \
  G_STMT_END

gboolean gst_cube_cuda_can_export (GstCubeDevice *device);
gboolean gst_cube_cuda_slab_alloc (GstCubeDevice *device, GstCubeSlab *slab, GError **error);
void gst_cube_cuda_slab_free (GstCubeDevice *device, GstCubeSlab *slab);
gboolean gst_cube_cuda_slab_export (
    GstCubeDevice *device, GstCubeSlab *slab, GstCubeIpcDescriptor *descriptor, GError **error);
gboolean gst_cube_cuda_slab_import (GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor,
    GstCubeSlab *slab, GError **error);

gboolean gst_cube_cuda_pool_alloc (GstCubeDevice *device, GstCubeSlab *slab, GError **error);
void gst_cube_cuda_pool_free (GstCubeDevice *device, GstCubeSlab *slab);
gboolean gst_cube_cuda_pool_export (
    GstCubeDevice *device, GstCubeSlab *slab, GstCubeIpcDescriptor *descriptor, GError **error);
gboolean gst_cube_cuda_pool_import (GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor,
    GstCubeSlab *slab, GError **error);

void gst_cube_cuda_install_streams (GstCubeDeviceClass *klass);
void gst_cube_cuda_install_kernels (GstCubeDeviceClass *klass);

GBytes *gst_cube_cuda_add_halves (const GstCubeProgram *program, GBytes *tables);
gchar *gst_cube_cuda_specialise (
    const gchar *architecture, const GstCubeProgram *program, GstCubeGeometry *geometry);

/* A pass that names this macro is first compiled with it, and kept if no register spills. A unit
 * that walks its spectrum once then uses each band as it arrives, and twice the warps fit. */
#define GST_CUBE_FRUGAL "GST_CUBE_FRUGAL"

/* A log is shown only on failure, where warnings would bury the error. */
#define GST_CUBE_NO_WARNINGS "--disable-warnings"

#define GST_CUBE_NEEDS_GPU \
  "CUDA code needs an NVIDIA GPU, and this is the host device; gst-cube-info shows whether there " \
  "is one. The op pixel() runs plain C on any device"

typedef struct {
  const gchar *name; /* of the source's file */
  const gchar *target;
  const gchar *const *options; /* ends with NULL */
  const gchar *const *header_names; /* likewise: headers that are not files */
  const gchar *header_text; /* of each of those */
  const gchar *const *include_paths; /* as in the options; or NULL */
} GstCubeNvrtcJob;

static inline gint
get_architecture_number (const gchar *architecture)
{
  return (gint) g_ascii_strtoll (architecture + strlen ("sm_"), NULL, 10);
}

/* "sm_" or "compute_", and a number. */
gchar *gst_cube_nvrtc_choose_target (const gchar *architecture, GError **error);
GBytes *gst_cube_nvrtc_compile (const GstCubeNvrtcJob *job, const gchar *source, GError **error);
