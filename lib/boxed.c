#include <gst/cube/cube.h>

G_DEFINE_BOXED_TYPE (GstCubeEvent, gst_cube_event, gst_cube_event_ref, gst_cube_event_unref)
G_DEFINE_BOXED_TYPE (GstCubePlan, gst_cube_plan, gst_cube_plan_ref, gst_cube_plan_unref)
G_DEFINE_BOXED_TYPE (GstCubeStream, gst_cube_stream, gst_cube_stream_ref, gst_cube_stream_unref)
G_DEFINE_BOXED_TYPE (GstCubeTake, gst_cube_take, gst_cube_take_ref, gst_cube_take_unref)

/* The rest have one owner in C, and cannot be duplicated. Their further owners are counted here. */
static GHashTable *copies;
G_LOCK_DEFINE_STATIC (copies);

/* Returns how many copies there are now, or -1 if there was none to take away. */
static gint
count_copies (gpointer object, gint change)
{
  G_LOCK (copies);
  if (!copies)
    copies = g_hash_table_new (NULL, NULL);

  gint count = GPOINTER_TO_INT (g_hash_table_lookup (copies, object)) + change;
  if (count > 0)
    g_hash_table_insert (copies, object, GINT_TO_POINTER (count));
  else
    g_hash_table_remove (copies, object);
  G_UNLOCK (copies);
  return count;
}

static gpointer
share (gpointer object)
{
  count_copies (object, 1);
  return object;
}

#define DEFINE_SHARED_TYPE(Type, prefix) \
  static void prefix##_release (gpointer object) \
  { \
    if (count_copies (object, -1) < 0) \
      prefix##_free (object); \
  } \
  G_DEFINE_BOXED_TYPE (Type, prefix, share, prefix##_release)

DEFINE_SHARED_TYPE (GstCubeChain, gst_cube_chain)
DEFINE_SHARED_TYPE (GstCubeCompiler, gst_cube_compiler)
DEFINE_SHARED_TYPE (GstCubeGuard, gst_cube_guard)
DEFINE_SHARED_TYPE (GstCubeIpcClient, gst_cube_ipc_client)
DEFINE_SHARED_TYPE (GstCubeIpcExport, gst_cube_ipc_export)
DEFINE_SHARED_TYPE (GstCubeIpcServer, gst_cube_ipc_server)
DEFINE_SHARED_TYPE (GstCubeReader, gst_cube_reader)
DEFINE_SHARED_TYPE (GstCubeReport, gst_cube_report)
DEFINE_SHARED_TYPE (GstCubeTimer, gst_cube_timer)
DEFINE_SHARED_TYPE (GstCubeUploader, gst_cube_uploader)
DEFINE_SHARED_TYPE (GstCubeWriter, gst_cube_writer)
