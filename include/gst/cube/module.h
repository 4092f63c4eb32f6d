/* An application's own GPU code: linking it, loading it and launching it. A binary is PTX, a cubin
 * or a fatbin. Everything here is thread-safe, and fails on the host device. */
#pragma once

#include <gst/cube/info.h>
#include <gst/cube/kernel.h>
#include <gst/cube/stream.h>

G_BEGIN_DECLS

/**
 * GstCubeModule: (skip)
 */
typedef struct _GstCubeModule GstCubeModule;

/**
 * GstCubeEntry: (skip)
 *
 * A module's `__global__` function.
 */
typedef struct _GstCubeEntry GstCubeEntry;

/**
 * GstCubeEntryAttribute:
 *
 * Any other `CUfunction_attribute` may be used too.
 */
typedef enum {
  GST_CUBE_ENTRY_MAX_THREADS = 0,
  GST_CUBE_ENTRY_STATIC_SHARED_BYTES = 1,
  GST_CUBE_ENTRY_CONSTANT_BYTES = 2,
  GST_CUBE_ENTRY_LOCAL_BYTES = 3,
  GST_CUBE_ENTRY_REGISTERS = 4,
  GST_CUBE_ENTRY_MAX_DYNAMIC_SHARED_BYTES = 8,
} GstCubeEntryAttribute;

/**
 * GstCubeGrid:
 * @blocks: along x, y and z
 * @threads: of each block
 * @shared_bytes: of each block's dynamic shared memory
 */
typedef struct {
  guint blocks[3];
  guint threads[3];
  guint shared_bytes;
} GstCubeGrid;

GST_CUBE_API GBytes *gst_cube_module_link (GstCubeDevice *device, GBytes *const *binaries,
    const gchar *const *names, guint count, GError **error);
GST_CUBE_API GstCubeModule *gst_cube_module_load (
    GstCubeDevice *device, GBytes *binary, const gchar *name, GError **error);
GST_CUBE_API void gst_cube_module_unload (GstCubeModule *module);

GST_CUBE_API gboolean gst_cube_module_get_global (
    GstCubeModule *module, const gchar *name, gpointer *pointer, gsize *size, GError **error);
GST_CUBE_API gboolean gst_cube_module_set_global (GstCubeModule *module, const gchar *name,
    gconstpointer data, gsize size, GstCubeStream *stream, GError **error);
GST_CUBE_API GstCubeEntry *gst_cube_module_get_entry (
    GstCubeModule *module, const gchar *name, GError **error);

GST_CUBE_API gboolean gst_cube_entry_get_attribute (
    GstCubeEntry *entry, GstCubeEntryAttribute attribute, gint *value, GError **error);
GST_CUBE_API gboolean gst_cube_entry_set_attribute (
    GstCubeEntry *entry, GstCubeEntryAttribute attribute, gint value, GError **error);
GST_CUBE_API gboolean gst_cube_entry_suggest_grid (
    GstCubeEntry *entry, guint shared_bytes, GstCubeGrid *grid, GError **error);
GST_CUBE_API gboolean gst_cube_entry_prepare (
    GstCubeEntry *entry, const GstCubeGrid *grid, const gsize *sizes, guint count, GError **error);
GST_CUBE_API gboolean gst_cube_entry_launch (GstCubeEntry *entry, const GstCubeGrid *grid,
    gpointer *arguments, GstCubeStream *stream, GError **error);

GST_CUBE_API void gst_cube_grid_cover (GstCubeGrid *grid, guint x, guint y, guint z);
GST_CUBE_API void gst_cube_frame_view_init (
    GstCubeFrameView *view, const GstCubeInfo *info, gpointer data, guint lines);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeModule, gst_cube_module_unload)

G_END_DECLS
