/* The driver's entry points: ENTRY (name, suffix of the symbol, parameters). Each returns CUresult.
 * The names and types are cuda.h's, against which a test checks this table. */
ENTRY (cuInit, , (unsigned) )
ENTRY (cuDriverGetVersion, , (int *) )
ENTRY (cuGetErrorName, , (CUresult, const char **) )
ENTRY (cuGetErrorString, , (CUresult, const char **) )

ENTRY (cuDeviceGetCount, , (int *) )
ENTRY (cuDeviceGet, , (CUdevice *, int) )
ENTRY (cuDeviceGetName, , (char *, int, CUdevice))
ENTRY (cuDeviceGetUuid, _v2, (CUuuid *, CUdevice))
ENTRY (cuDeviceGetPCIBusId, , (char *, int, CUdevice))
ENTRY (cuDeviceGetAttribute, , (int *, CUdevice_attribute, CUdevice))
ENTRY (cuDevicePrimaryCtxRetain, , (CUcontext *, CUdevice))
ENTRY (cuCtxPushCurrent, _v2, (CUcontext))
ENTRY (cuCtxPopCurrent, _v2, (CUcontext *) )
ENTRY (cuCtxSynchronize, , (void) )

ENTRY (cuPointerGetAttribute, , (void *, CUpointer_attribute, CUdeviceptr))
ENTRY (cuMemGetInfo, _v2, (size_t *, size_t *) )
ENTRY (cuMemAlloc, _v2, (CUdeviceptr *, size_t))
ENTRY (cuMemFree, _v2, (CUdeviceptr))
ENTRY (cuMemHostAlloc, , (void **, size_t, unsigned) )
ENTRY (cuMemFreeHost, , (void *) )
ENTRY (cuMemHostRegister, _v2, (void *, size_t, unsigned) )
ENTRY (cuMemHostUnregister, , (void *) )
ENTRY (cuMemCreate, ,
    (CUmemGenericAllocationHandle *, size_t, const CUmemAllocationProp *, unsigned long long) )
ENTRY (cuMemRelease, , (CUmemGenericAllocationHandle))
ENTRY (cuMemAddressReserve, , (CUdeviceptr *, size_t, size_t, CUdeviceptr, unsigned long long) )
ENTRY (cuMemAddressFree, , (CUdeviceptr, size_t))
ENTRY (cuMemMap, , (CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long) )
ENTRY (cuMemUnmap, , (CUdeviceptr, size_t))
ENTRY (cuMemSetAccess, , (CUdeviceptr, size_t, const CUmemAccessDesc *, size_t))
ENTRY (cuMemcpyAsync, , (CUdeviceptr, CUdeviceptr, size_t, CUstream))

ENTRY (cuStreamCreate, , (CUstream *, unsigned) )
ENTRY (cuStreamDestroy, _v2, (CUstream))
ENTRY (cuStreamWaitEvent, , (CUstream, CUevent, unsigned) )
ENTRY (cuStreamSynchronize, , (CUstream))
ENTRY (cuLaunchHostFunc, , (CUstream, void (*) (void *), void *) )
ENTRY (cuEventCreate, , (CUevent *, unsigned) )
ENTRY (cuEventDestroy, _v2, (CUevent))
ENTRY (cuEventRecord, , (CUevent, CUstream))
ENTRY (cuEventQuery, , (CUevent))
ENTRY (cuEventSynchronize, , (CUevent))
/* CUDA 12.8 added a _v2 with the same parameters; older drivers have only this one. */
ENTRY (cuEventElapsedTime, , (float *, CUevent, CUevent))

ENTRY (cuModuleLoadData, , (CUmodule *, const void *) )
ENTRY (cuModuleLoadDataEx, , (CUmodule *, const void *, unsigned, CUjit_option *, void **) )
ENTRY (cuModuleUnload, , (CUmodule))
ENTRY (cuModuleGetFunction, , (CUfunction *, CUmodule, const char *) )
ENTRY (cuModuleGetGlobal, _v2, (CUdeviceptr *, size_t *, CUmodule, const char *) )
ENTRY (cuFuncGetAttribute, , (int *, CUfunction_attribute, CUfunction))
ENTRY (cuFuncSetAttribute, , (CUfunction, CUfunction_attribute, int) )
ENTRY (
    cuOccupancyMaxPotentialBlockSize, , (int *, int *, CUfunction, size_t (*) (int), size_t, int) )
ENTRY (cuLaunchKernel, ,
    (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
        void **, void **) )

ENTRY (cuLinkCreate, _v2, (unsigned, CUjit_option *, void **, CUlinkState *) )
ENTRY (cuLinkAddData, _v2,
    (CUlinkState, CUjitInputType, void *, size_t, const char *, unsigned, CUjit_option *, void **) )
ENTRY (cuLinkComplete, , (CUlinkState, void **, size_t *) )
ENTRY (cuLinkDestroy, , (CUlinkState))

#ifndef WITHOUT_OPTIONAL
#include "optional-table.h"
#endif
