/* A chain of ops, checked against its input and lowered to passes. Making a plan reads the files
 * that the ops name, but needs no device and compiles nothing. A plan never changes, so any number
 * of threads may share it. */
#pragma once

#include <gst/cube/guard.h>
#include <gst/cube/info.h>

G_BEGIN_DECLS

typedef struct _GstCubePlan GstCubePlan;

GST_CUBE_API gboolean gst_cube_ops_check (const gchar *ops, GError **error);
GST_CUBE_API GstCubeGuard *gst_cube_ops_guard_files (const gchar *ops);

GST_CUBE_API GstCubePlan *gst_cube_plan_new (
    const gchar *ops, const GstCubeInfo *input, GError **error);
GST_CUBE_API GstCubePlan *gst_cube_plan_new_with_takes (
    const gchar *ops, const GstCubeInfo *input, const GPtrArray *takes, GError **error);
GST_CUBE_API GstCubePlan *gst_cube_plan_ref (GstCubePlan *plan);
GST_CUBE_API void gst_cube_plan_unref (GstCubePlan *plan);

GST_CUBE_API const GstCubeInfo *gst_cube_plan_get_input (GstCubePlan *plan);
GST_CUBE_API const GstCubeInfo *gst_cube_plan_get_output (GstCubePlan *plan);
GST_CUBE_API gboolean gst_cube_plan_is_per_pixel (GstCubePlan *plan);
GST_CUBE_API gboolean gst_cube_plan_check_late_start (GstCubePlan *plan, GError **error);
GST_CUBE_API const gchar *const *gst_cube_plan_get_warnings (GstCubePlan *plan);
GST_CUBE_API gchar **gst_cube_plan_list_files (GstCubePlan *plan);

/* An architecture is "host", or a GPU's such as "sm_90"; that GPU need not be present. */
GST_CUBE_API gchar *gst_cube_plan_explain (
    GstCubePlan *plan, const gchar *architecture, GError **error);
GST_CUBE_API gboolean gst_cube_plan_compile (
    GstCubePlan *plan, const gchar *architecture, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubePlan, gst_cube_plan_unref)

G_END_DECLS
