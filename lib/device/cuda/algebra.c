#include "device/algebra.h"

#include "device/cuda/gpu.h"
#include "fail.h"

#include <dlfcn.h>

typedef unsigned cusolverStatus_t, cublasStatus_t, cublasFillMode_t, cublasSideMode_t,
    cublasDiagType_t, cublasOperation_t;
typedef void *cusolverDnHandle_t, *cublasHandle_t;

enum {
#define CONSTANT(name, value) name = (value),
#define ENTRY(name, result, parameters)
#include "algebra-table.h"
#undef ENTRY
#undef CONSTANT
#define CONSTANT(name, value)
};

struct _GstCubeAlgebra {
  GstCubeDevice *device;
  cusolverDnHandle_t solver;
  cublasHandle_t blas;
#define ENTRY(name, result, parameters) result (*name) parameters;
#include "algebra-table.h"
#undef ENTRY
};

/* A handle has one stream at a time. */
static GMutex lock;
static const gdouble one = 1, zero = 0;

static gboolean
leave (const GstCubeAlgebra *self, const gchar *call, guint status, GError **error)
{
  return gst_cube_cuda_leave (self->device, call, CUDA_SUCCESS, error) &&
      (status == 0 ||
          FAIL (error, DEVICE, "%s failed on %s (%u)", call, self->device->label, status));
}

/* The libraries work in the context that is current. */
#define CALL(error, call, ...) \
  (gst_cube_cuda_enter (self->device, error) && \
      leave (self, #call, self->call (__VA_ARGS__), error))

/* cuSOLVER is 12 in CUDA 13, and 11 before that. It brings cuBLAS, and is never closed. */
static gboolean
bind_entries (GstCubeAlgebra *self, GError **error)
{
  gpointer handle = dlopen ("libcusolver.so.12", RTLD_LAZY | RTLD_NOLOAD);

  if (!handle && !(handle = dlopen ("libcusolver.so.11", RTLD_LAZY | RTLD_NOLOAD)))
    return FAIL (error, UNAVAILABLE, "the process has not loaded cuSOLVER");
#define ENTRY(name, result, parameters) \
  self->name = dlsym (handle, #name); \
  if (!self->name) \
    return FAIL (error, UNAVAILABLE, "%s", dlerror ());
#include "algebra-table.h"
#undef ENTRY
  return TRUE;
}

static GstCubeAlgebra *
create (GstCubeDevice *device, GError **error)
{
  g_autofree GstCubeAlgebra *self = g_new0 (GstCubeAlgebra, 1);

  self->device = device;
  if (!bind_entries (self, error) || !CALL (error, cusolverDnCreate, &self->solver))
    return NULL;
  if (CALL (error, cublasCreate_v2, &self->blas))
    return g_steal_pointer (&self);
  (void) CALL (NULL, cusolverDnDestroy, self->solver);
  return NULL;
}

GstCubeAlgebra *
gst_cube_algebra_get (GstCubeDevice *device, GError **error)
{
  if (device->ordinal == GST_CUBE_DEVICE_HOST)
    return FAIL_NULL (error, UNAVAILABLE, "cuSOLVER needs a GPU");

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GstCubeCudaDevice *gpu = GST_CUBE_CUDA_DEVICE (device);
  if (!gpu->algebra)
    gpu->algebra = create (device, error);
  return gpu->algebra;
}

gboolean
gst_cube_algebra_count_scratch (GstCubeAlgebra *self, gint n, gint *doubles, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return CALL (error, cusolverDnDpotrf_bufferSize, self->solver, CUBLAS_FILL_MODE_LOWER, n, NULL, n,
      doubles);
}

/* The upper triangle would take twice as long to factor, and so would trtri to invert it. */
gboolean
gst_cube_algebra_whiten (GstCubeAlgebra *self, GstCubeStream *stream, gint n, gdouble *square,
    gdouble *columns, gint count, gdouble *scratch, gint doubles, gint *failed, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return CALL (error, cusolverDnSetStream, self->solver, gst_cube_stream_get_handle (stream)) &&
      CALL (error, cusolverDnDpotrf, self->solver, CUBLAS_FILL_MODE_LOWER, n, square, n, scratch,
          doubles, failed) &&
      CALL (error, cublasSetStream_v2, self->blas, gst_cube_stream_get_handle (stream)) &&
      CALL (error, cublasDtrsm_v2, self->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
          CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, count, &one, square, n, columns, n);
}

gboolean
gst_cube_algebra_multiply (GstCubeAlgebra *self, GstCubeStream *stream, gint n,
    const gdouble *square, const gdouble *columns, gint count, gdouble *products, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  return CALL (error, cublasSetStream_v2, self->blas, gst_cube_stream_get_handle (stream)) &&
      CALL (error, cublasDgemm_v2, self->blas, CUBLAS_OP_T, CUBLAS_OP_N, n, count, n, &one, square,
          n, columns, n, &zero, products, n);
}
