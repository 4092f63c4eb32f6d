/* CUDA's streams and events. */
#include "device/cuda/gpu.h"

static gboolean
stream_new (GstCubeDevice *device, gpointer *stream, GError **error)
{
  return CU (device, error, cuStreamCreate, stream, CU_STREAM_NON_BLOCKING);
}

static void
stream_free (GstCubeDevice *device, gpointer stream)
{
  CU_RELEASE (device, cuStreamDestroy, stream);
}

static gboolean
stream_copy (GstCubeDevice *device, gpointer stream, gpointer to, gconstpointer from, gsize size,
    GError **error)
{
  return CU (device, error, cuMemcpyAsync, (guintptr) to, (guintptr) from, size, stream);
}

static gboolean
stream_wait (GstCubeDevice *device, gpointer stream, gpointer event, GError **error)
{
  return CU (device, error, cuStreamWaitEvent, stream, event, 0);
}

static gboolean
stream_synchronize (GstCubeDevice *device, gpointer stream, GError **error)
{
  return CU (device, error, cuStreamSynchronize, stream);
}

static gboolean
stream_call (GstCubeDevice *device, gpointer stream, void (*function) (gpointer data),
    gpointer data, GError **error)
{
  return CU (device, error, cuLaunchHostFunc, stream, function, data);
}

static gboolean
event_new (GstCubeDevice *device, gboolean timed, gpointer *event, GError **error)
{
  return CU (device, error, cuEventCreate, event, timed ? 0 : CU_EVENT_DISABLE_TIMING);
}

static void
event_free (GstCubeDevice *device, gpointer event)
{
  CU_RELEASE (device, cuEventDestroy, event);
}

static gboolean
event_record (GstCubeDevice *device, gpointer event, gpointer stream, GError **error)
{
  return CU (device, error, cuEventRecord, event, stream);
}

static gboolean
event_record_all (GstCubeDevice *device, gpointer event, GError **error)
{
  if (gst_cube_driver.cuCtxRecordEvent)
    return CU (device, error, cuCtxRecordEvent, GST_CUBE_CUDA_DEVICE (device)->context, event);
  return CU (device, error, cuCtxSynchronize) && event_record (device, event, NULL, error);
}

/* A failure counts as not done, so the wait that follows reports it. */
static gboolean
event_is_done (GstCubeDevice *device, gpointer event)
{
  return CU (device, NULL, cuEventQuery, event);
}

static gboolean
event_synchronize (GstCubeDevice *device, gpointer event, GError **error)
{
  return CU (device, error, cuEventSynchronize, event);
}

static gboolean
event_elapsed (
    GstCubeDevice *device, gpointer from, gpointer to, GstClockTime *elapsed, GError **error)
{
  gfloat milliseconds;

  if (!CU (device, error, cuEventElapsedTime, &milliseconds, from, to))
    return FALSE;
  *elapsed = (GstClockTime) ((gdouble) milliseconds * GST_MSECOND);
  return TRUE;
}

void
gst_cube_cuda_install_streams (GstCubeDeviceClass *klass)
{
  klass->stream_new = stream_new;
  klass->stream_free = stream_free;
  klass->stream_copy = stream_copy;
  klass->stream_wait = stream_wait;
  klass->stream_call = stream_call;
  klass->stream_synchronize = stream_synchronize;
  klass->event_new = event_new;
  klass->event_free = event_free;
  klass->event_record = event_record;
  klass->event_record_all = event_record_all;
  klass->event_is_done = event_is_done;
  klass->event_synchronize = event_synchronize;
  klass->event_elapsed = event_elapsed;
}
