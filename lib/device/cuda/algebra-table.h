/* cuSOLVER's and cuBLAS's entry points, ENTRY (name, result, parameters), and CONSTANT (name,
 * value). A test checks them against cusolverDn.h, where that is installed. */
CONSTANT (CUBLAS_FILL_MODE_LOWER, 0)
CONSTANT (CUBLAS_SIDE_LEFT, 0)
CONSTANT (CUBLAS_DIAG_NON_UNIT, 0)
CONSTANT (CUBLAS_OP_N, 0)
CONSTANT (CUBLAS_OP_T, 1)

ENTRY (cusolverDnCreate, cusolverStatus_t, (cusolverDnHandle_t *) )
ENTRY (cusolverDnDestroy, cusolverStatus_t, (cusolverDnHandle_t))
ENTRY (cusolverDnSetStream, cusolverStatus_t, (cusolverDnHandle_t, CUstream))
ENTRY (cusolverDnDpotrf_bufferSize, cusolverStatus_t,
    (cusolverDnHandle_t, cublasFillMode_t, int, double *, int, int *) )
ENTRY (cusolverDnDpotrf, cusolverStatus_t,
    (cusolverDnHandle_t, cublasFillMode_t, int, double *, int, double *, int, int *) )
ENTRY (cublasCreate_v2, cublasStatus_t, (cublasHandle_t *) )
ENTRY (cublasSetStream_v2, cublasStatus_t, (cublasHandle_t, CUstream))
ENTRY (cublasDtrsm_v2, cublasStatus_t,
    (cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t, int,
        int, const double *, const double *, int, double *, int) )
ENTRY (cublasDgemm_v2, cublasStatus_t,
    (cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const double *,
        const double *, int, const double *, int, const double *, double *, int) )
