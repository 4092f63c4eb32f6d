/* What the files of cudakernelfilter share. */
#pragma once

#include "element.h"

#include <gst/base/gstbasetransform.h>

#define GST_TYPE_CUBE_KERNEL_FILTER (gst_cube_kernel_filter_get_type ())
G_DECLARE_FINAL_TYPE (
    GstCubeKernelFilter, gst_cube_kernel_filter, GST, CUBE_KERNEL_FILTER, GstBaseTransform)

/* One value of `ops` and its takes, made ready for one input. */
typedef struct {
  gchar *ops;
  GPtrArray *takes;
  GstCubePlan *plan;
  GstCubeChain *chain; /* NULL until the first buffer has shown the device */
  gboolean seamless; /* it can take over in the middle of an image */
} Prepared;

struct _GstCubeKernelFilter {
  GstBaseTransform parent;

  /* Under the object lock. */
  gchar *ops;
  GPtrArray *takes; /* it is replaced, never changed */
  GstCubeTake *take; /* from the signal until its message */
  gboolean taken; /* it is complete */
  gchar *device;
  guint max_memory;
  GstCubeCounters counters;
  GThreadPool *preparer;
  guint generation; /* goes up when what the preparer is working on is outdated */
  Prepared *next;

  /* The streaming thread's. It writes these two under the object lock, so that others can read. */
  Prepared *running;
  GstCubeStream *stream;

  GThreadPool *reporter; /* NULL unless the ops have reported since the last drain */
  GstCubeGuard *guard; /* of the ops' files, until a plan guards them */
  GstCaps *input_caps; /* those of @running: the pad keeps older ones if a flush cuts in */
  GstCubeStrip strip;
  gboolean owes_output; /* the last buffer has given none yet */
  gboolean failed;
  gboolean warned_of_saturation;
};

/* kernelfilter-ops.c: which chain runs. All but the first two are for the streaming thread. */
/* Call with the object lock. */
void gst_cube_filter_request_preparation (GstCubeKernelFilter *self);
/* Answers gst_cube_pad_check_change(), on any thread. */
gboolean gst_cube_filter_consider_change (GstCubeKernelFilter *self, GstQuery *query);
GstCaps *gst_cube_filter_choose_caps (GstCubeKernelFilter *self, GstCubePlan *plan, GError **error);
gboolean gst_cube_filter_set_input (GstCubeKernelFilter *self, const GstCaps *caps, GError **error);
gboolean gst_cube_filter_process (GstCubeKernelFilter *self, GstBuffer **buffer, GError **error);
gboolean gst_cube_filter_drain (GstCubeKernelFilter *self, GError **error);
/* Waits until what the ops have reported is on the bus. */
void gst_cube_filter_finish_reports (GstCubeKernelFilter *self);
void gst_cube_filter_start_ops (GstCubeKernelFilter *self);
void gst_cube_filter_stop_ops (GstCubeKernelFilter *self);

/* kernelfilter-takes.c: a reference is averaged, put in the takes, applied with them, then saved.
 */
gboolean gst_cube_filter_take_reference (
    GstCubeKernelFilter *self, const gchar *name, guint frames, const gchar *location);
/* The one that is still being averaged, if there is one; for the streaming thread. */
GstCubeTake *gst_cube_filter_get_open_take (GstCubeKernelFilter *self);
void gst_cube_filter_feed_take (GstCubeKernelFilter *self, GstBuffer *buffer);
/* Reports on the take in hand: that it has failed with @cause, or else how saving it went. */
void gst_cube_filter_close_take (GstCubeKernelFilter *self, const GError *cause);
