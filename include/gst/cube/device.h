/* The places where frames live and kernels run: each GPU, and the host. Devices last as long as
 * the process. Everything here is thread-safe, and works before gst_init(). */
#pragma once

#include <gst/cube/prelude.h>

G_BEGIN_DECLS

/* The ordinal of the host device. GPUs count from 0, as in CUDA. */
#define GST_CUBE_DEVICE_HOST (-1)

/**
 * GstCubeFeature:
 * @GST_CUBE_FEATURE_KERNELS: it can compile and run chains of ops
 * @GST_CUBE_FEATURE_ASYNC: work on its streams overlaps the calling thread
 * @GST_CUBE_FEATURE_HOST_ACCESS: the CPU can use its pointers directly
 * @GST_CUBE_FEATURE_EXPORT: its memory is allocated so that a file descriptor can name it
 */
typedef enum {
  GST_CUBE_FEATURE_KERNELS,
  GST_CUBE_FEATURE_ASYNC,
  GST_CUBE_FEATURE_HOST_ACCESS,
  GST_CUBE_FEATURE_EXPORT,
} GstCubeFeature;

typedef struct _GstCubeDevice GstCubeDevice;

#define GST_TYPE_CUBE_DEVICE (gst_cube_device_get_type ())
GST_CUBE_API GType gst_cube_device_get_type (void);

GST_CUBE_API guint gst_cube_device_count (GError **error);
GST_CUBE_API GstCubeDevice *gst_cube_device_get (gint ordinal, GError **error);
GST_CUBE_API GstCubeDevice *gst_cube_device_find (const gchar *name, GError **error);
GST_CUBE_API GstCubeDevice *gst_cube_device_deal (GError **error);
GST_CUBE_API GstCubeDevice *gst_cube_device_from_pointer (gconstpointer pointer);

GST_CUBE_API GPtrArray *gst_cube_device_get_allowed (GError **error);
GST_CUBE_API gboolean gst_cube_device_set_allowed (const gchar *list, GError **error);

GST_CUBE_API GstCubeDevice *gst_cube_device_get_current (void);
GST_CUBE_API gboolean gst_cube_device_push_current (GstCubeDevice *device, GError **error);
GST_CUBE_API gboolean gst_cube_device_pop_current (GstCubeDevice *device, GError **error);

GST_CUBE_API gint gst_cube_device_get_ordinal (GstCubeDevice *device);
GST_CUBE_API const gchar *gst_cube_device_get_name (GstCubeDevice *device);
GST_CUBE_API const gchar *gst_cube_device_get_uuid (GstCubeDevice *device);
GST_CUBE_API const gchar *gst_cube_device_get_pci_id (GstCubeDevice *device);
GST_CUBE_API const gchar *gst_cube_device_get_architecture (GstCubeDevice *device);
GST_CUBE_API gboolean gst_cube_device_get_attribute (
    GstCubeDevice *device, gint attribute, gint *value, GError **error);
GST_CUBE_API gboolean gst_cube_device_get_memory (
    GstCubeDevice *device, guint64 *free_bytes, guint64 *total_bytes, GError **error);
GST_CUBE_API gboolean gst_cube_device_supports (
    GstCubeDevice *device, GstCubeFeature feature, GError **error);
GST_CUBE_API gboolean gst_cube_device_synchronize (GstCubeDevice *device, GError **error);
GST_CUBE_API void gst_cube_device_make_fork_safe (GstCubeDevice *device);

G_END_DECLS
