/* Messages whose numbers a device is still working out. */
#pragma once

#include "jit/run.h"

/* Adds to @messages what the mapped @numbers say. It may outlast the chain, and run on any thread.
 */
typedef void (*GstCubeReportFunc) (gconstpointer numbers, gconstpointer data, GPtrArray *messages);

/* Queues one for the application. It takes @numbers and @data. */
gboolean gst_cube_run_report (GstCubeRun *run, GstMemory *numbers, GstCubeReportFunc write,
    gpointer data, GDestroyNotify free, GError **error);
