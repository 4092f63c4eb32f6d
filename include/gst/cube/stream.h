/* Ordered queues of work on a device, and points in them. On the host device work is done by the
 * time it has been queued. Streams and events are thread-safe; a timer is for one thread. */
#pragma once

#include <gst/cube/device.h>

G_BEGIN_DECLS

typedef struct _GstCubeStream GstCubeStream;
typedef struct _GstCubeEvent GstCubeEvent;
typedef struct _GstCubeTimer GstCubeTimer;

GST_CUBE_API GstCubeStream *gst_cube_stream_new (GstCubeDevice *device, GError **error);
GST_CUBE_API GstCubeStream *gst_cube_stream_new_wrapped (GstCubeDevice *device, gpointer handle);
GST_CUBE_API GstCubeStream *gst_cube_stream_ref (GstCubeStream *stream);
GST_CUBE_API void gst_cube_stream_unref (GstCubeStream *stream);
GST_CUBE_API GstCubeDevice *gst_cube_stream_get_device (GstCubeStream *stream);
GST_CUBE_API gpointer gst_cube_stream_get_handle (GstCubeStream *stream);
GST_CUBE_API gboolean gst_cube_stream_copy (
    GstCubeStream *stream, gpointer to, gconstpointer from, gsize size, GError **error);
GST_CUBE_API GstCubeEvent *gst_cube_stream_record (GstCubeStream *stream, GError **error);
GST_CUBE_API gboolean gst_cube_stream_wait (
    GstCubeStream *stream, GstCubeEvent *event, GError **error);
GST_CUBE_API gboolean gst_cube_stream_wait_handle (
    GstCubeStream *stream, gpointer handle, GError **error);
GST_CUBE_API gboolean gst_cube_stream_synchronize (GstCubeStream *stream, GError **error);

GST_CUBE_API GstCubeEvent *gst_cube_device_record (GstCubeDevice *device, GError **error);
GST_CUBE_API GstCubeEvent *gst_cube_event_ref (GstCubeEvent *event);
GST_CUBE_API void gst_cube_event_unref (GstCubeEvent *event);
GST_CUBE_API gboolean gst_cube_event_is_done (GstCubeEvent *event);
GST_CUBE_API gboolean gst_cube_event_synchronize (GstCubeEvent *event, GError **error);

GST_CUBE_API GstCubeTimer *gst_cube_timer_new (GstCubeStream *stream, GError **error);
GST_CUBE_API void gst_cube_timer_free (GstCubeTimer *timer);
GST_CUBE_API gboolean gst_cube_timer_start (GstCubeTimer *timer, GError **error);
GST_CUBE_API gboolean gst_cube_timer_stop (GstCubeTimer *timer, GError **error);
GST_CUBE_API gboolean gst_cube_timer_get_elapsed (
    GstCubeTimer *timer, GstClockTime *elapsed, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeStream, gst_cube_stream_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeEvent, gst_cube_event_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeTimer, gst_cube_timer_free)

G_END_DECLS
