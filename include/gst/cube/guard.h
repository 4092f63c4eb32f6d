/* Marks files as in use, so that no writer in this process replaces them, under any name. A guard
 * is for one thread at a time. */
#pragma once

#include <gst/cube/prelude.h>

G_BEGIN_DECLS

typedef struct _GstCubeGuard GstCubeGuard;

GST_CUBE_API GstCubeGuard *gst_cube_guard_new (void);
GST_CUBE_API void gst_cube_guard_free (GstCubeGuard *guard);
GST_CUBE_API void gst_cube_guard_add (GstCubeGuard *guard, const gchar *path);
GST_CUBE_API void gst_cube_guard_add_input (GstCubeGuard *guard, const gchar *path);
GST_CUBE_API void gst_cube_guard_list (GstCubeGuard *guard, GStrvBuilder *paths);
GST_CUBE_API gboolean gst_cube_guard_covers (const gchar *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeGuard, gst_cube_guard_free)

G_END_DECLS
