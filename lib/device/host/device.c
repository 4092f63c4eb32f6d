/* The CPU as a device. Work is done by the time it has been queued, so there is nothing to wait
 * for, and an event is only the time at which it was recorded. */
#include "device/host/host.h"
#include "fail.h"

#include <stdio.h>

typedef GstCubeDevice GstCubeHostDevice;
typedef GstCubeDeviceClass GstCubeHostDeviceClass;

GType gst_cube_host_device_get_type (void);
G_DEFINE_FINAL_TYPE (GstCubeHostDevice, gst_cube_host_device, GST_TYPE_CUBE_DEVICE)

gchar *
gst_cube_host_read_proc (const gchar *path, const gchar *key)
{
  FILE *file = fopen (path, "re");
  gchar *line = NULL, *value = NULL;
  size_t size = 0;

  if (!file)
    return NULL;
  /* Line by line: the kernel takes its time over each further CPU in /proc/cpuinfo. */
  while (!value && getline (&line, &size, file) > 1) {
    if (g_str_has_prefix (line, key) && strchr (line, ':'))
      value = g_strdup (g_strstrip (strchr (line, ':') + 1));
  }
  free (line);
  (void) fclose (file);
  return value;
}

static gboolean
succeed (GstCubeDevice *device, GError **error)
{
  return TRUE;
}

static gboolean
already_done (GstCubeDevice *device, gpointer stream_or_event, GError **error)
{
  return TRUE;
}

static gboolean
supports (GstCubeDevice *device, GstCubeFeature feature, GError **error)
{
  return feature != GST_CUBE_FEATURE_ASYNC ||
      FAIL (error, UNAVAILABLE, "the host device works on the calling thread");
}

static gboolean
get_attribute (GstCubeDevice *device, gint attribute, gint *value, GError **error)
{
  return FAIL (error, UNAVAILABLE, "the host device has no CUDA attributes");
}

static gboolean
stream_new (GstCubeDevice *device, gpointer *stream, GError **error)
{
  *stream = NULL;
  return TRUE;
}

static void
free_handle (GstCubeDevice *device, gpointer handle)
{
  g_free (handle);
}

static gboolean
stream_copy (GstCubeDevice *device, gpointer stream, gpointer to, gconstpointer from, gsize size,
    GError **error)
{
  memcpy (to, from, size);
  return TRUE;
}

static gboolean
stream_wait (GstCubeDevice *device, gpointer stream, gpointer event, GError **error)
{
  return TRUE;
}

static gboolean
stream_call (GstCubeDevice *device, gpointer stream, void (*function) (gpointer data),
    gpointer data, GError **error)
{
  function (data);
  return TRUE;
}

static gboolean
event_new (GstCubeDevice *device, gboolean timed, gpointer *event, GError **error)
{
  *event = g_new0 (GstClockTime, 1);
  return TRUE;
}

static gboolean
event_record (GstCubeDevice *device, gpointer event, gpointer stream, GError **error)
{
  *(GstClockTime *) event = gst_util_get_timestamp ();
  return TRUE;
}

static gboolean
event_is_done (GstCubeDevice *device, gpointer event)
{
  return TRUE;
}

static gboolean
event_elapsed (
    GstCubeDevice *device, gpointer from, gpointer to, GstClockTime *elapsed, GError **error)
{
  *elapsed = *(GstClockTime *) to - *(GstClockTime *) from;
  return TRUE;
}

static void
gst_cube_host_device_class_init (GstCubeHostDeviceClass *klass)
{
  klass->push_current = klass->pop_current = klass->synchronize = succeed;
  klass->supports = supports;
  klass->get_attribute = get_attribute;
  klass->get_memory = gst_cube_host_get_memory;
  klass->slab_alloc = gst_cube_host_slab_alloc;
  klass->slab_free = gst_cube_host_slab_free;
  klass->slab_export = gst_cube_host_slab_export;
  klass->slab_import = gst_cube_host_slab_import;
  klass->stream_new = stream_new;
  klass->stream_free = klass->event_free = free_handle;
  klass->stream_copy = stream_copy;
  klass->stream_wait = stream_wait;
  klass->stream_call = stream_call;
  klass->stream_synchronize = klass->event_synchronize = klass->event_record_all = already_done;
  klass->event_new = event_new;
  klass->event_record = event_record;
  klass->event_is_done = event_is_done;
  klass->event_elapsed = event_elapsed;
  gst_cube_host_install_kernels (klass);
}

static void
gst_cube_host_device_init (GstCubeHostDevice *device)
{
  gchar *model = gst_cube_host_read_proc ("/proc/cpuinfo", "model name");

  device->ordinal = GST_CUBE_DEVICE_HOST;
  device->name = model ? model : g_strdup ("CPU");
  device->label = g_strdup ("the host device");
  device->uuid = g_strdup ("00000000-0000-0000-0000-000000000000");
  device->architecture = g_strdup ("host");
}

GstCubeDevice *
gst_cube_host_device_new (void)
{
  return g_object_new (gst_cube_host_device_get_type (), NULL);
}
