/* What a kind of device implements, and what the rest of the library may ask of any device. */
#pragma once

#include "device/arguments.h"
#include "device/target.h"

#include <gst/cube/ipc.h>

/* Slabs are whole multiples of this, the granularity of exportable GPU memory. */
#define GST_CUBE_SLAB_UNIT ((gsize) 2 << 20)

/* One allocation from the driver or the kernel, or a mapping of another process's. */
typedef struct {
  GstCubeDevice *device;
  gsize size;
  gboolean pinned;
  gboolean imported;
  GstCubeIpcBackend backend; /* that can share it; AUTO if none */
  guint8 *pointer;
  guint64 handle; /* a CUDA allocation handle, a memfd, or whether we mapped pinned pages */
  gpointer pool; /* the back end's own */

  guint64 id; /* never reused */
  guint references;
  gint abandoned; /* atomic: its heap has let go of it, so importers should too */
} GstCubeSlab;

struct _GstCubeDevice {
  GObject parent;

  gint ordinal;
  gchar *name;
  gchar *label; /* for messages: "GPU 0 (its name)" or "the host device" */
  gchar *uuid;
  gchar *pci_id;
  gchar *architecture;

  GMutex lock;
  GPtrArray *spare_events;
  GstCubeAllocator *allocators[2]; /* resident and pinned, made at first use */
  guint can_share; /* atomic: a bit for each GstCubeIpcBackend that has worked */
  GError *cannot_share[GST_CUBE_IPC_BACKEND_MEMFD + 1];
  gint fork_safe; /* atomic */
  GSList *suspects;
  gchar *fault; /* atomic: what ended the use of it, or NULL */
};

/* Streams, events and kernels are the back end's own handles here. */
typedef struct {
  GObjectClass parent_class;

  gboolean (*push_current) (GstCubeDevice *device, GError **error);
  gboolean (*pop_current) (GstCubeDevice *device, GError **error);
  gboolean (*supports) (GstCubeDevice *device, GstCubeFeature feature, GError **error);
  gboolean (*get_attribute) (GstCubeDevice *device, gint attribute, gint *value, GError **error);
  gboolean (*get_memory) (
      GstCubeDevice *device, guint64 *free_bytes, guint64 *total_bytes, GError **error);
  gboolean (*synchronize) (GstCubeDevice *device, GError **error);

  /* The caller fills in size, pinned and backend; AUTO leaves the choice to the device. */
  gboolean (*slab_alloc) (GstCubeDevice *device, GstCubeSlab *slab, GError **error);
  void (*slab_free) (GstCubeDevice *device, GstCubeSlab *slab);
  gboolean (*slab_export) (
      GstCubeDevice *device, GstCubeSlab *slab, GstCubeIpcDescriptor *descriptor, GError **error);
  gboolean (*slab_import) (GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor,
      GstCubeSlab *slab, GError **error);

  gboolean (*stream_new) (GstCubeDevice *device, gpointer *stream, GError **error);
  void (*stream_free) (GstCubeDevice *device, gpointer stream);
  gboolean (*stream_copy) (GstCubeDevice *device, gpointer stream, gpointer to, gconstpointer from,
      gsize size, GError **error);
  gboolean (*stream_wait) (GstCubeDevice *device, gpointer stream, gpointer event, GError **error);
  /* Later work waits until @function has returned. It runs on any thread, and must not use a
   * device. */
  gboolean (*stream_call) (GstCubeDevice *device, gpointer stream, void (*function) (gpointer data),
      gpointer data, GError **error);
  gboolean (*stream_synchronize) (GstCubeDevice *device, gpointer stream, GError **error);

  gboolean (*event_new) (GstCubeDevice *device, gboolean timed, gpointer *event, GError **error);
  void (*event_free) (GstCubeDevice *device, gpointer event);
  gboolean (*event_record) (GstCubeDevice *device, gpointer event, gpointer stream, GError **error);
  gboolean (*event_record_all) (GstCubeDevice *device, gpointer event, GError **error);
  gboolean (*event_is_done) (GstCubeDevice *device, gpointer event);
  gboolean (*event_synchronize) (GstCubeDevice *device, gpointer event, GError **error);
  gboolean (*event_elapsed) (
      GstCubeDevice *device, gpointer from, gpointer to, GstClockTime *elapsed, GError **error);

  /* A kernel keeps its own copy of @tables, an array of GstCubeWord. */
  gpointer (*kernel_load) (GstCubeDevice *device, GBytes *binary, const GstCubeGeometry *geometry,
      GBytes *tables, GError **error);
  void (*kernel_unload) (GstCubeDevice *device, gpointer kernel);
  gboolean (*kernel_launch) (GstCubeDevice *device, gpointer kernel, gpointer stream,
      const GstCubeArguments *arguments, GError **error);
} GstCubeDeviceClass;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeDevice, g_object_unref)

static inline const GstCubeDeviceClass *
gst_cube_backend (GstCubeDevice *device)
{
  return (const GstCubeDeviceClass *) G_OBJECT_GET_CLASS (device);
}

GstCubeDevice *gst_cube_host_device_new (void);

/* fault.c. @name is a user's code that @device runs, and must last until it is removed. */
void gst_cube_device_add_suspect (GstCubeDevice *device, const gchar *name);
void gst_cube_device_remove_suspect (GstCubeDevice *device, const gchar *name);
/* The message for @device's first fault, which names the suspects of that time. */
const gchar *gst_cube_device_note_fault (GstCubeDevice *device, const gchar *cause);
/* That of any device, or NULL. */
const gchar *gst_cube_get_last_fault (void);

/* Appends every GPU. A machine with no driver has none, and that is not an error. */
gboolean gst_cube_cuda_enumerate (GPtrArray *devices, GError **error);
/* The ordinal of the GPU that holds @pointer, or GST_CUBE_DEVICE_HOST. */
gint gst_cube_cuda_locate (gconstpointer pointer);

/* The calling thread's own stream on @device, for transfers that belong to no element. */
GstCubeStream *gst_cube_stream_get_for_thread (GstCubeDevice *device, GError **error);
/* Whether anything that waits for @later need not also wait for @earlier, recorded before it. */
gboolean gst_cube_event_supersedes (GstCubeEvent *later, GstCubeEvent *earlier);
/* Like gst_cube_event_synchronize(), in which the driver spins, but asleep and a little later. */
gboolean gst_cube_event_await (GstCubeEvent *event, GError **error);

GstCubeSlab *gst_cube_slab_new (
    GstCubeDevice *device, gsize size, gboolean pinned, GstCubeIpcBackend backend, GError **error);
GstCubeSlab *gst_cube_slab_ref (GstCubeSlab *slab);
void gst_cube_slab_unref (GstCubeSlab *slab);
/* The bytes in its imported slabs. */
guint64 gst_cube_device_get_imported (GstCubeDevice *device);
/* Describes the whole slab. The caller closes the descriptor's fd, after either of these. */
gboolean gst_cube_slab_export (GstCubeSlab *slab, GstCubeIpcDescriptor *descriptor, GError **error);
GstCubeSlab *gst_cube_slab_import (
    GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor, GError **error);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeSlab, gst_cube_slab_unref)

/* Tries @backend, which is not AUTO, and remembers the answer. */
gboolean gst_cube_device_can_share (
    GstCubeDevice *device, GstCubeIpcBackend backend, GError **error);
/* Whether the driver promises that an import stays good when the exporter frees it, or exits. */
gboolean gst_cube_backend_outlives_exporter (GstCubeIpcBackend backend);
