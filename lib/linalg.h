/* LAPACK and BLAS. They are loaded at first use, since fast ones are large. */
#pragma once

#include <cblas.h>
#include <glib.h>
#include <lapacke.h>

#define GST_CUBE_LAPACK_FUNCTIONS(F) \
  F (cblas_ddot) \
  F (cblas_dgemm) \
  F (cblas_dsyrk) \
  F (cblas_dtrmm) \
  F (cblas_dtrsm) \
  F (LAPACKE_dgels) \
  F (LAPACKE_dgerqf) \
  F (LAPACKE_dgesvd) \
  F (LAPACKE_dpotrf_work) \
  F (LAPACKE_dsyevd) \
  F (LAPACKE_dsyevx_work)

typedef struct {
#define MEMBER(name) __typeof__ (&(name)) name;
  GST_CUBE_LAPACK_FUNCTIONS (MEMBER)
#undef MEMBER
} GstCubeLapack;

extern GstCubeLapack gst_cube_lapack;

gboolean gst_cube_lapack_load (GError **error);

/* Once they are loaded, any number of threads may use this. The function works on the caller's. */
#define LAPACK(function, ...) \
  ({ \
    __attribute__ ((cleanup (gst_cube_lapack_leave), unused)) gint turn = \
        gst_cube_lapack_enter (); \
    gst_cube_lapack.function (__VA_ARGS__); \
  })
gint gst_cube_lapack_enter (void);
void gst_cube_lapack_leave (const gint *turn);
