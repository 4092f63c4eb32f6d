/* The questions that any device answers. */
#include "device/backend.h"

G_DEFINE_ABSTRACT_TYPE (GstCubeDevice, gst_cube_device, G_TYPE_OBJECT)

/* A GSList of the devices that this thread has pushed, the latest first. */
static GPrivate current = G_PRIVATE_INIT ((GDestroyNotify) g_slist_free);

static void
gst_cube_device_class_init (GstCubeDeviceClass *klass)
{
}

static void
gst_cube_device_init (GstCubeDevice *device)
{
  g_mutex_init (&device->lock);
  device->spare_events = g_ptr_array_new ();
}

/**
 * gst_cube_device_get_current:
 *
 * Returns: (transfer none) (nullable): the device that this thread pushed last
 */
GstCubeDevice *
gst_cube_device_get_current (void)
{
  GSList *stack = g_private_get (&current);

  return stack ? stack->data : NULL;
}

/**
 * gst_cube_device_push_current:
 *
 * Makes @device current on this thread, and on a GPU its primary context, so that the application
 * can make CUDA calls of its own. The library's functions do not need it.
 */
gboolean
gst_cube_device_push_current (GstCubeDevice *device, GError **error)
{
  if (!gst_cube_backend (device)->push_current (device, error))
    return FALSE;
  g_private_set (&current, g_slist_prepend (g_private_get (&current), device));
  return TRUE;
}

gboolean
gst_cube_device_pop_current (GstCubeDevice *device, GError **error)
{
  GSList *stack = g_private_get (&current);

  g_return_val_if_fail (stack && stack->data == device, FALSE);
  g_private_set (&current, g_slist_delete_link (stack, stack));
  return gst_cube_backend (device)->pop_current (device, error);
}

gint
gst_cube_device_get_ordinal (GstCubeDevice *device)
{
  return device->ordinal;
}

const gchar *
gst_cube_device_get_name (GstCubeDevice *device)
{
  return device->name;
}

/**
 * gst_cube_device_get_uuid:
 *
 * Returns: as `nvidia-smi -L` prints it; all zeros for the host
 */
const gchar *
gst_cube_device_get_uuid (GstCubeDevice *device)
{
  return device->uuid;
}

/**
 * gst_cube_device_get_pci_id:
 *
 * Returns: (nullable): "domain:bus:device.function"; %NULL for the host
 */
const gchar *
gst_cube_device_get_pci_id (GstCubeDevice *device)
{
  return device->pci_id;
}

/**
 * gst_cube_device_get_architecture:
 *
 * Returns: "host", or a name such as "sm_90"
 */
const gchar *
gst_cube_device_get_architecture (GstCubeDevice *device)
{
  return device->architecture;
}

/**
 * gst_cube_device_get_attribute:
 * @attribute: a `CUdevice_attribute`; the host has none
 * @value: (out):
 */
gboolean
gst_cube_device_get_attribute (GstCubeDevice *device, gint attribute, gint *value, GError **error)
{
  return gst_cube_backend (device)->get_attribute (device, attribute, value, error);
}

/**
 * gst_cube_device_get_memory:
 * @free_bytes: (out):
 * @total_bytes: (out):
 */
gboolean
gst_cube_device_get_memory (
    GstCubeDevice *device, guint64 *free_bytes, guint64 *total_bytes, GError **error)
{
  return gst_cube_backend (device)->get_memory (device, free_bytes, total_bytes, error);
}

/**
 * gst_cube_device_supports:
 * @error: why not
 */
gboolean
gst_cube_device_supports (GstCubeDevice *device, GstCubeFeature feature, GError **error)
{
  if (feature == GST_CUBE_FEATURE_KERNELS) {
    const GstCubeTarget *target = gst_cube_target_find (device->architecture, error);
    g_autofree gchar *compiler = target ? target->identify (device->architecture, error) : NULL;
    if (!compiler)
      return FALSE;
  }
  return gst_cube_backend (device)->supports (device, feature, error);
}

/**
 * gst_cube_device_synchronize:
 *
 * Waits for the work on all of @device's streams.
 */
gboolean
gst_cube_device_synchronize (GstCubeDevice *device, GError **error)
{
  return gst_cube_backend (device)->synchronize (device, error);
}

/**
 * gst_cube_device_make_fork_safe:
 *
 * The host's frames are in shared memory, where a forked child would see them change as they are
 * reused. After this, new ones are private unless a backend is named, and so sharing one takes a
 * copy. It makes no difference to a GPU.
 */
void
gst_cube_device_make_fork_safe (GstCubeDevice *device)
{
  g_atomic_int_set (&device->fork_safe, TRUE);
}
