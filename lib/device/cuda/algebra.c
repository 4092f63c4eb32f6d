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
  gint n;
  gint scratch;
  cusolverDnHandle_t solver;
  cublasHandle_t blas;
#define ENTRY(name, result, parameters) result (*name) parameters;
#include "algebra-table.h"
#undef ENTRY
};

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

GstCubeAlgebra *
gst_cube_algebra_new (GstCubeStream *stream, gint n, GError **error)
{
  GstCubeDevice *device = gst_cube_stream_get_device (stream);
  CUstream handle = gst_cube_stream_get_handle (stream);

  if (device->ordinal == GST_CUBE_DEVICE_HOST)
    return FAIL_NULL (error, UNAVAILABLE, "cuSOLVER needs a GPU");

  GstCubeAlgebra *self = g_new0 (GstCubeAlgebra, 1);
  self->device = device;
  self->n = n;
  if (bind_entries (self, error) && CALL (error, cusolverDnCreate, &self->solver) &&
      CALL (error, cusolverDnSetStream, self->solver, handle) &&
      CALL (error, cublasCreate_v2, &self->blas) &&
      CALL (error, cublasSetStream_v2, self->blas, handle) &&
      CALL (error, cusolverDnDpotrf_bufferSize, self->solver, CUBLAS_FILL_MODE_LOWER, n, NULL, n,
          &self->scratch))
    return self;
  gst_cube_algebra_free (self);
  return NULL;
}

void
gst_cube_algebra_free (GstCubeAlgebra *self)
{
  if (self->solver)
    (void) CALL (NULL, cusolverDnDestroy, self->solver);
  if (self->blas)
    (void) CALL (NULL, cublasDestroy_v2, self->blas);
  g_free (self);
}

gsize
gst_cube_algebra_get_scratch (GstCubeAlgebra *self)
{
  return self->scratch;
}

/* The lower triangle takes under half as long as the upper, and so does a solve beside trtri. */
gboolean
gst_cube_algebra_whiten (GstCubeAlgebra *self, gdouble *square, gdouble *columns, gint count,
    gdouble *scratch, gint *failed, GError **error)
{
  gint n = self->n;

  return CALL (error, cusolverDnDpotrf, self->solver, CUBLAS_FILL_MODE_LOWER, n, square, n, scratch,
             self->scratch, failed) &&
      CALL (error, cublasDtrsm_v2, self->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER,
          CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, count, &one, square, n, columns, n);
}

gboolean
gst_cube_algebra_multiply (GstCubeAlgebra *self, const gdouble *square, const gdouble *columns,
    gint count, gdouble *products, GError **error)
{
  gint n = self->n;

  return CALL (error, cublasDgemm_v2, self->blas, CUBLAS_OP_T, CUBLAS_OP_N, n, count, n, &one,
      square, n, columns, n, &zero, products, n);
}
