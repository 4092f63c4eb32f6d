/* GPU and pinned memory from the driver, and the ways to share it. */
#include "device/cuda/gpu.h"
#include "fail.h"
#include "parallel.h"

#include <sys/mman.h>

#define SMALL_PAGE 4096

static gboolean
map_handle (GstCubeDevice *device, GstCubeSlab *slab, GError **error)
{
  const CUmemAccessDesc access = { { CU_MEM_LOCATION_TYPE_DEVICE, device->ordinal },
    slab->imported ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
  CUdeviceptr address;

  if (CU (device, error, cuMemAddressReserve, &address, slab->size, 0, 0, 0)) {
    /* This refuses a size beyond the allocation's. */
    if (CU (device, error, cuMemMap, address, slab->size, 0, slab->handle, 0)) {
      if (CU (device, error, cuMemSetAccess, address, slab->size, &access, 1)) {
        slab->pointer = GSIZE_TO_POINTER (address);
        return TRUE;
      }
      CU_RELEASE (device, cuMemUnmap, address, slab->size);
    }
    CU_RELEASE (device, cuMemAddressFree, address, slab->size);
  }
  CU_RELEASE (device, cuMemRelease, slab->handle);
  return FALSE;
}

static gboolean
alloc_vmm (GstCubeDevice *device, GstCubeSlab *slab, GError **error)
{
  const CUmemAllocationProp properties = {
    .type = CU_MEM_ALLOCATION_TYPE_PINNED,
    .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
    .location = { CU_MEM_LOCATION_TYPE_DEVICE, device->ordinal },
  };
  CUmemGenericAllocationHandle handle;

  if (g_getenv ("GST_CUBE_PLAIN_MEMORY"))
    return FAIL (error, UNAVAILABLE, "GST_CUBE_PLAIN_MEMORY is set");
  if (!CU (device, error, cuMemCreate, &handle, slab->size, &properties, 0))
    return FALSE;
  slab->handle = handle;
  return map_handle (device, slab, error);
}

static gboolean
import_vmm (GstCubeDevice *device, gint fd, GstCubeSlab *slab, GError **error)
{
  CUmemGenericAllocationHandle handle;

  if (!CU (device, error, cuMemImportFromShareableHandle, &handle, GINT_TO_POINTER (fd),
          CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR))
    return FALSE;
  slab->handle = handle;
  return map_handle (device, slab, error);
}

gboolean
gst_cube_cuda_can_export (GstCubeDevice *device)
{
  g_autoptr (GError) error = NULL;

  return gst_cube_device_can_share (device, GST_CUBE_IPC_BACKEND_VMM, &error) ||
      error->code == GST_CUBE_ERROR_NO_MEMORY;
}

static gboolean
refuse_memfd (GstCubeDevice *device, GError **error)
{
  return FAIL (error, UNAVAILABLE, "it is for the host device's memory, not a GPU's");
}

static void
touch (gsize first, gsize end, gconstpointer memory)
{
  for (; first < end; first += SMALL_PAGE)
    ((guint8 *) memory)[first] = 0;
}

/* The driver clears and pins its own in small pages on one core, which for a large frame takes a
 * third as long as to start the GPU. Not every system lets it pin ours. */
static gboolean
pin_own_pages (GstCubeDevice *device, GstCubeSlab *slab)
{
  void *memory =
      mmap (NULL, slab->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (memory == MAP_FAILED)
    return FALSE;
  (void) madvise (memory, slab->size, MADV_HUGEPAGE);
  (void) madvise (memory, slab->size, MADV_DONTFORK);
  gst_cube_parallel_for (slab->size, GST_CUBE_SLAB_UNIT, touch, memory);
  if (!CU (device, NULL, cuMemHostRegister, memory, slab->size, CU_MEMHOSTREGISTER_PORTABLE)) {
    munmap (memory, slab->size);
    return FALSE;
  }
  slab->pointer = memory;
  slab->handle = TRUE;
  return TRUE;
}

gboolean
gst_cube_cuda_slab_alloc (GstCubeDevice *device, GstCubeSlab *slab, GError **error)
{
  CUdeviceptr address;

  if (slab->pinned)
    return pin_own_pages (device, slab) ||
        CU (device, error, cuMemHostAlloc, (void **) &slab->pointer, slab->size,
            CU_MEMHOSTALLOC_PORTABLE);
  if (slab->backend == GST_CUBE_IPC_BACKEND_AUTO)
    slab->backend =
        gst_cube_cuda_can_export (device) ? GST_CUBE_IPC_BACKEND_VMM : GST_CUBE_IPC_BACKEND_LEGACY;

  switch (slab->backend) {
    case GST_CUBE_IPC_BACKEND_VMM:
      return alloc_vmm (device, slab, error);
    case GST_CUBE_IPC_BACKEND_POOL:
      return gst_cube_cuda_pool_alloc (device, slab, error);
    case GST_CUBE_IPC_BACKEND_LEGACY:
      if (!CU (device, error, cuMemAlloc, &address, slab->size))
        return FALSE;
      slab->pointer = GSIZE_TO_POINTER (address);
      return TRUE;
    default:
      return refuse_memfd (device, error);
  }
}

void
gst_cube_cuda_slab_free (GstCubeDevice *device, GstCubeSlab *slab)
{
  CUdeviceptr address = (guintptr) slab->pointer;

  if (slab->pinned && slab->handle) {
    CU_RELEASE (device, cuMemHostUnregister, slab->pointer);
    munmap (slab->pointer, slab->size);
  } else if (slab->pinned) {
    CU_RELEASE (device, cuMemFreeHost, slab->pointer);
  } else if (slab->backend == GST_CUBE_IPC_BACKEND_VMM) {
    CU_RELEASE (device, cuMemUnmap, address, slab->size);
    CU_RELEASE (device, cuMemAddressFree, address, slab->size);
    CU_RELEASE (device, cuMemRelease, slab->handle);
  } else if (slab->backend == GST_CUBE_IPC_BACKEND_POOL) {
    gst_cube_cuda_pool_free (device, slab);
  } else if (slab->imported) {
    CU_RELEASE (device, cuIpcCloseMemHandle, address);
  } else {
    CU_RELEASE (device, cuMemFree, address);
  }
}

gboolean
gst_cube_cuda_slab_export (
    GstCubeDevice *device, GstCubeSlab *slab, GstCubeIpcDescriptor *descriptor, GError **error)
{
  CUipcMemHandle handle = { 0 };

  if (slab->backend == GST_CUBE_IPC_BACKEND_POOL)
    return gst_cube_cuda_pool_export (device, slab, descriptor, error);
  if (slab->backend == GST_CUBE_IPC_BACKEND_VMM) {
    descriptor->handle_type = GST_CUBE_IPC_HANDLE_FD;
    return CU (device, error, cuMemExportToShareableHandle, &descriptor->fd, slab->handle,
        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  }
  if (!CU (device, error, cuIpcGetMemHandle, &handle, (guintptr) slab->pointer))
    return FALSE;
  descriptor->handle_type = GST_CUBE_IPC_HANDLE_OPAQUE;
  memcpy (descriptor->handle, &handle, sizeof handle);
  return TRUE;
}

static gboolean
import_legacy (GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor, GstCubeSlab *slab,
    GError **error)
{
  CUipcMemHandle handle;
  CUdeviceptr address;

  memcpy (&handle, descriptor->handle, sizeof handle);
  if (!CU (device, error, cuIpcOpenMemHandle, &address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
    return FALSE;
  slab->pointer = GSIZE_TO_POINTER (address);
  return TRUE;
}

/* The driver maps what the handle names, whatever size came with it. Frees @slab if that is less.
 */
static gboolean
check_size (GstCubeDevice *device, GstCubeSlab *slab, GError **error)
{
  CUdeviceptr address = (guintptr) slab->pointer, base;
  size_t size;

  if (CU (device, error, cuMemGetAddressRange, &base, &size, address)) {
    if (slab->size <= base + size - address)
      return TRUE;
    (void) FAIL (error, PEER, "memory that is said to hold %zu bytes holds %llu", slab->size,
        base + size - address);
  }
  gst_cube_cuda_slab_free (device, slab);
  return FALSE;
}

gboolean
gst_cube_cuda_slab_import (GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor,
    GstCubeSlab *slab, GError **error)
{
  switch (slab->backend) {
    case GST_CUBE_IPC_BACKEND_VMM:
      return import_vmm (device, descriptor->fd, slab, error);
    case GST_CUBE_IPC_BACKEND_POOL:
      return gst_cube_cuda_pool_import (device, descriptor, slab, error) &&
          check_size (device, slab, error);
    case GST_CUBE_IPC_BACKEND_LEGACY:
      return import_legacy (device, descriptor, slab, error) && check_size (device, slab, error);
    default:
      return refuse_memfd (device, error);
  }
}
