/* Backends, and memory to descriptors and back. */
#include "ipc/export.h"

#include "fail.h"

#include <unistd.h>

G_STATIC_ASSERT (sizeof (GstCubeIpcDescriptor) == 176);

struct _GstCubeIpcExport {
  GstCubeIpcDescriptor descriptor;
  GstBuffer *holder; /* memory in two buffers is not writable, which a mere reference would allow */
};

static const GEnumValue backends[] = {
  { GST_CUBE_IPC_BACKEND_AUTO, "The first that works", "auto" },
  { GST_CUBE_IPC_BACKEND_VMM, "CUDA virtual memory", "vmm" },
  { GST_CUBE_IPC_BACKEND_POOL, "A CUDA memory pool", "pool" },
  { GST_CUBE_IPC_BACKEND_LEGACY, "CUDA IPC handles", "legacy" },
  { GST_CUBE_IPC_BACKEND_MEMFD, "Shared host memory", "memfd" },
  { 0 },
};

GType
gst_cube_ipc_backend_get_type (void)
{
  static gsize type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, g_enum_register_static ("GstCubeIpcBackend", backends));
  return type;
}

const gchar *
gst_cube_ipc_backend_to_string (GstCubeIpcBackend backend)
{
  g_return_val_if_fail (backend <= GST_CUBE_IPC_BACKEND_MEMFD, NULL);

  return backends[backend].value_nick;
}

GstCubeIpcBackend
gst_cube_ipc_backend_resolve (GstCubeIpcBackend backend, GstCubeDevice *device, GError **error)
{
  /* Without vmm, frames are allocated as legacy needs them. */
  static const GstCubeIpcBackend order[] = { GST_CUBE_IPC_BACKEND_MEMFD, GST_CUBE_IPC_BACKEND_VMM,
    GST_CUBE_IPC_BACKEND_LEGACY, GST_CUBE_IPC_BACKEND_POOL };
  g_autoptr (GString) reasons = g_string_new (NULL);

  for (guint i = 0; i < G_N_ELEMENTS (order); i++) {
    g_autoptr (GError) cause = NULL;
    if (backend && backend != order[i])
      continue;
    if (gst_cube_device_can_share (device, order[i], &cause))
      return order[i];
    g_string_append_printf (reasons, "%sthe backend %s is unavailable on %s: %s",
        reasons->len ? "; " : "", backends[order[i]].value_nick, device->label, cause->message);
  }
  (void) FAIL (error, UNAVAILABLE, "%s. gst-cube-info shows which backends work", reasons->str);
  return GST_CUBE_IPC_BACKEND_AUTO;
}

/**
 * gst_cube_ipc_backend_is_available:
 * @error: why not
 *
 * Finds out by allocating and exporting some memory, once.
 */
gboolean
gst_cube_ipc_backend_is_available (GstCubeIpcBackend backend, GstCubeDevice *device, GError **error)
{
  g_return_val_if_fail (backend <= GST_CUBE_IPC_BACKEND_MEMFD, FALSE);

  return gst_cube_ipc_backend_resolve (backend, device, error) != GST_CUBE_IPC_BACKEND_AUTO;
}

/**
 * gst_cube_ipc_alloc:
 *
 * Only a choice of backend needs this: what gst_cube_allocator_get() gives can be exported too.
 *
 * Returns: (transfer full) (nullable): resident memory that @backend can share
 */
GstMemory *
gst_cube_ipc_alloc (GstCubeIpcBackend backend, GstCubeDevice *device, gsize size, GError **error)
{
  static const GstAllocationParams plain;

  backend = gst_cube_ipc_backend_resolve (backend, device, error);
  return backend
      ? gst_cube_memory_new (gst_cube_allocator_get (device), size, backend, &plain, error)
      : NULL;
}

/**
 * gst_cube_ipc_export_new:
 * @memory: from a device's resident allocator
 *
 * Waits until @memory has been written, and keeps it from being freed or reused. Free the export
 * only when its importers have freed their memory, or died.
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeIpcExport *
gst_cube_ipc_export_new (GstMemory *memory, GError **error)
{
  GstCubeIpcExport self;
  gsize offset;
  GstCubeSlab *slab = gst_cube_memory_get_slab (memory, &offset);

  if (!slab || !slab->backend)
    return FAIL_NULL (error, FRAME,
        "this memory cannot be exported; copy it into memory from gst_cube_ipc_alloc()");
  if (!gst_cube_memory_synchronize (memory, error) ||
      !gst_cube_slab_export (slab, &self.descriptor, error))
    return NULL;
  self.descriptor.offset = offset;
  self.descriptor.size = memory->size;
  self.holder = gst_buffer_new ();
  gst_buffer_append_memory (self.holder, gst_memory_ref (memory));
  return g_memdup2 (&self, sizeof self);
}

/**
 * gst_cube_ipc_export_get_descriptor:
 *
 * Returns: (transfer none): the export owns its fd
 */
const GstCubeIpcDescriptor *
gst_cube_ipc_export_get_descriptor (GstCubeIpcExport *self)
{
  return &self->descriptor;
}

/**
 * gst_cube_ipc_export_free: (skip)
 */
void
gst_cube_ipc_export_free (GstCubeIpcExport *self)
{
  if (self->descriptor.fd >= 0)
    close (self->descriptor.fd);
  gst_buffer_unref (self->holder);
  g_free (self);
}

static gboolean
check_descriptor (const GstCubeIpcDescriptor *descriptor, GError **error)
{
  const gchar *uuid = descriptor->device_uuid;

  if (descriptor->backend == GST_CUBE_IPC_BACKEND_AUTO ||
      descriptor->backend > GST_CUBE_IPC_BACKEND_MEMFD)
    return FAIL (error, PEER, "the descriptor names the unknown backend %u", descriptor->backend);
  if (!memchr (uuid, 0, sizeof descriptor->device_uuid) || !g_str_is_ascii (uuid))
    return FAIL (error, PEER, "the descriptor names no device");
  if (descriptor->backend != GST_CUBE_IPC_BACKEND_LEGACY && descriptor->fd < 0)
    return FAIL (error, PEER, "the descriptor came without its fd");
  return (descriptor->allocation_size > 0 && descriptor->allocation_size <= G_MAXSSIZE) ||
      FAIL (error, PEER, "the descriptor's allocation has an impossible size");
}

GstCubeSlab *
gst_cube_ipc_map (const GstCubeIpcDescriptor *descriptor, GPtrArray *devices, GError **error)
{
  if (!check_descriptor (descriptor, error))
    return NULL;
  if (descriptor->backend == GST_CUBE_IPC_BACKEND_MEMFD)
    return gst_cube_slab_import (
        gst_cube_device_get (GST_CUBE_DEVICE_HOST, NULL), descriptor, error);
  for (guint i = 0; i < devices->len; i++) {
    GstCubeDevice *device = devices->pdata[i];
    if (g_str_equal (device->uuid, descriptor->device_uuid))
      return gst_cube_slab_import (device, descriptor, error);
  }
  return FAIL_NULL (
      error, UNAVAILABLE, "it is on %s, which is not in use here", descriptor->device_uuid);
}

GstMemory *
gst_cube_ipc_borrow (GstCubeSlab *slab, guint64 offset, guint64 size, GDestroyNotify notify,
    gpointer data, GError **error)
{
  if (offset > slab->size || size > slab->size - offset)
    return FAIL_NULL (error, PEER,
        "a frame of %" G_GUINT64_FORMAT " bytes at offset %" G_GUINT64_FORMAT
        " lies outside its memory, which has %zu",
        size, offset, slab->size);
  return gst_cube_memory_borrow (gst_cube_allocator_get (slab->device), slab->pointer + offset,
      size, GST_MEMORY_FLAG_READONLY, notify, data);
}

/**
 * gst_cube_ipc_import:
 * @descriptor: its fd stays the caller's, and can be closed afterwards
 *
 * Maps exported memory, in any process in which its device is allowed. Each call maps it anew.
 *
 * Returns: (transfer full) (nullable): read-only resident memory
 */
GstMemory *
gst_cube_ipc_import (const GstCubeIpcDescriptor *descriptor, GError **error)
{
  g_autoptr (GPtrArray) devices = gst_cube_device_get_allowed (error);
  GstCubeSlab *slab = devices ? gst_cube_ipc_map (descriptor, devices, error) : NULL;

  if (!slab)
    return NULL;

  GstMemory *memory = gst_cube_ipc_borrow (slab, descriptor->offset, descriptor->size,
      (GDestroyNotify) gst_cube_slab_unref, slab, error);
  if (!memory)
    gst_cube_slab_unref (slab);
  return memory;
}
