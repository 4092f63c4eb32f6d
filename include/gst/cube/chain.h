/* A plan, loaded on a device. Buffers are pushed in and results pulled out, since one buffer in
 * need not give one out. A chain is for one thread at a time. */
#pragma once

#include <gst/cube/plan.h>
#include <gst/cube/stream.h>

G_BEGIN_DECLS

/**
 * GST_CUBE_DEFAULT_MAX_MEMORY: (skip)
 *
 * How much of an image a chain may hold, unless it is told otherwise.
 */
#define GST_CUBE_DEFAULT_MAX_MEMORY ((guint64) 2048 << 20)

typedef struct _GstCubeChain GstCubeChain;
typedef struct _GstCubeReport GstCubeReport;

/**
 * GstCubeCounters:
 * @frames: buffers pushed
 * @copies: of those, the ones that had to be copied to the device, or out of borrowed memory for
 *   an op to hold
 * @launches: kernels launched
 * @compiles: kernels compiled, as opposed to found in the cache
 * @saturated: samples that `convert` could not represent; it lags until a drain
 * @kernel_time: time in kernels, extrapolated from every 16th launch, or every 128th of a kernel
 *   that takes under 20 µs
 */
typedef struct {
  guint64 frames;
  guint64 copies;
  guint64 launches;
  guint64 compiles;
  guint64 saturated;
  GstClockTime kernel_time;
} GstCubeCounters;

GST_CUBE_API GstCubeChain *gst_cube_chain_new (
    GstCubePlan *plan, GstCubeStream *stream, GError **error);
GST_CUBE_API void gst_cube_chain_free (GstCubeChain *chain);
GST_CUBE_API GstCubePlan *gst_cube_chain_get_plan (GstCubeChain *chain);
GST_CUBE_API void gst_cube_chain_set_max_memory (GstCubeChain *chain, guint64 bytes);

GST_CUBE_API gboolean gst_cube_chain_push (GstCubeChain *chain, GstBuffer *buffer, GError **error);
GST_CUBE_API GstBuffer *gst_cube_chain_pull (GstCubeChain *chain);
GST_CUBE_API GstStructure *gst_cube_chain_pop_message (GstCubeChain *chain);
GST_CUBE_API GstCubeReport *gst_cube_chain_pop_report (GstCubeChain *chain);
GST_CUBE_API gboolean gst_cube_chain_drain (GstCubeChain *chain, GError **error);
GST_CUBE_API gboolean gst_cube_chain_flush (GstCubeChain *chain);
GST_CUBE_API GstBuffer *gst_cube_chain_apply (
    GstCubeChain *chain, GstBuffer *buffer, GError **error);

GST_CUBE_API void gst_cube_chain_collect_counters (GstCubeChain *chain, GstCubeCounters *totals);

GST_CUBE_API GPtrArray *gst_cube_report_read (const GstCubeReport *report, GError **error);
GST_CUBE_API void gst_cube_report_free (GstCubeReport *report);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeChain, gst_cube_chain_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeReport, gst_cube_report_free)

G_END_DECLS
