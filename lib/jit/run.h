/* Kernels at work on one stream: loading them, ordering their launches, and keeping count. */
#pragma once

#include "device/arguments.h"
#include "device/target.h"

#include <gst/cube/chain.h>
#include <gst/cube/memory.h>

/* Launches that may be waiting on the device. */
#define GST_CUBE_IN_FLIGHT 8

typedef struct {
  GstCubeStream *stream;
  GstCubeCounters counters; /* since they were last collected */
  GQueue reports; /* for the application */
  guint64 max_memory;
  gfloat parameters[GST_CUBE_PARAMETERS]; /* for the next launch */
  GstMemory *measures; /* the floats of the parameters after those, for the next pass; or NULL */

  guint64 launches;
  guint64 finished; /* how many of them are known to be over */
  GstCubeEvent *in_flight[GST_CUBE_IN_FLIGHT];
  GPtrArray *kernels;
} GstCubeRun;

void gst_cube_run_init (GstCubeRun *run, GstCubeStream *stream);
/* Waits for its work, and unloads its kernels. */
void gst_cube_run_clear (GstCubeRun *run);
/* Waits for its work, and brings the time in its counters up to date. */
gboolean gst_cube_run_finish (GstCubeRun *run, GError **error);

/* Resident memory for @lines of @info, some of any @size, and some that holds @data. */
GstMemory *gst_cube_run_alloc (
    GstCubeRun *run, const GstCubeInfo *info, guint lines, GError **error);
GstMemory *gst_cube_run_alloc_bytes (GstCubeRun *run, gsize size, GError **error);
GstMemory *gst_cube_run_upload (GstCubeRun *run, gconstpointer data, gsize size, GError **error);
/* The lines of @strips, a queue of resident buffers, as one memory. */
GstMemory *gst_cube_run_join (
    GstCubeRun *run, const GstCubeInfo *info, const GQueue *strips, GError **error);

typedef struct _GstCubeKernel GstCubeKernel;

/* It belongs to @run. @tables, if given, holds the program's table_words and wide_words. */
GstCubeKernel *gst_cube_kernel_new (
    GstCubeRun *run, const GstCubeProgram *program, GBytes *tables, GError **error);
/* One that is not made from a program. @free, if given, gets @data once its launches are over. */
typedef gboolean (*GstCubeLaunchFunc) (
    gpointer data, GstCubeStream *stream, const GstCubeArguments *arguments, GError **error);
GstCubeKernel *gst_cube_kernel_new_custom (
    GstCubeRun *run, GstCubeLaunchFunc launch, gpointer data, GDestroyNotify free, GError **error);
const GstCubeGeometry *gst_cube_kernel_get_geometry (GstCubeKernel *kernel);

/* GstCubeArguments, with resident memory or NULL for each pointer. */
typedef struct {
  GstMemory *input;
  GstMemory *output;
  GstMemory *planes;
  GstMemory *totals;
  GstMemory *earlier;
  guint64 first_line;
  guint lines;
  guint earlier_lines;
  guint input_lines;
  gint origin;
} GstCubeLaunch;

/* Queues the kernel after the work that it depends on, and leaves its event on each memory. It
 * blocks only while too many earlier launches are still waiting. */
gboolean gst_cube_kernel_launch (
    GstCubeKernel *kernel, const GstCubeLaunch *launch, GError **error);

/* A program that runs item(), from the embedded file @path, for @items on each line. @defines is
 * text to put ahead of the file. It refers to both infos. */
GstCubeProgram *gst_cube_routine_new (const GstCubeInfo *input, const GstCubeInfo *output,
    guint items, const gchar *path, const gchar *defines, ...) G_GNUC_PRINTF (5, 6);
/* How many items it takes for find_in_run() to reach all @things. */
guint gst_cube_count_runs (guint things, guint run);
/* One whose items each make RUN samples of the output, each from about @block of the input. */
GstCubeProgram *gst_cube_routine_new_for_samples (const GstCubeInfo *input,
    const GstCubeInfo *output, guint block, const gchar *path, const gchar *defines);
void gst_cube_program_free (GstCubeProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeProgram, gst_cube_program_free)
