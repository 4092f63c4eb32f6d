/* Shares work among the cores. */
#pragma once

#include <glib.h>

/* Those that this thread may run on. */
guint gst_cube_count_cores (void);

typedef void (*GstCubeShareFunc) (gsize first, gsize end, gconstpointer data);

/* Calls @func on ranges of up to @share that cover 0 to @count, on this thread and on others, and
 * returns when all are done. A share should be worth waking a thread for. */
void gst_cube_parallel_for (gsize count, gsize share, GstCubeShareFunc func, gconstpointer data);
/* The same, but a range may be many shares: for work that gains from going on where it is. */
void gst_cube_parallel_for_runs (
    gsize count, gsize share, GstCubeShareFunc func, gconstpointer data);

typedef gboolean (*GstCubeTryFunc) (gsize first, gsize end, gconstpointer data, GError **error);

/* As gst_cube_parallel_for(), for work that can fail. The error is that of the first range that
 * does, whichever thread came to it first. Later ranges may be left out. */
gboolean gst_cube_parallel_try (
    gsize count, gsize share, GstCubeTryFunc func, gconstpointer data, GError **error);

/* One core copies at a seventh of the rate at which a GPU can take the bytes. */
void gst_cube_parallel_copy (gpointer to, gconstpointer from, gsize size);
