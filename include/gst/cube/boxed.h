/* Boxed types for the opaque structures, through which other languages own them. A boxed copy is
 * another reference to the same object. Where a type has a `_free` function and no `_unref`, an
 * object that has such copies must be released only through g_boxed_free(). */
#pragma once

#include <gst/cube/prelude.h>

G_BEGIN_DECLS

#define GST_TYPE_CUBE_CHAIN (gst_cube_chain_get_type ())
GST_CUBE_API GType gst_cube_chain_get_type (void);
#define GST_TYPE_CUBE_COMPILER (gst_cube_compiler_get_type ())
GST_CUBE_API GType gst_cube_compiler_get_type (void);
#define GST_TYPE_CUBE_EVENT (gst_cube_event_get_type ())
GST_CUBE_API GType gst_cube_event_get_type (void);
#define GST_TYPE_CUBE_GUARD (gst_cube_guard_get_type ())
GST_CUBE_API GType gst_cube_guard_get_type (void);
#define GST_TYPE_CUBE_IPC_CLIENT (gst_cube_ipc_client_get_type ())
GST_CUBE_API GType gst_cube_ipc_client_get_type (void);
#define GST_TYPE_CUBE_IPC_EXPORT (gst_cube_ipc_export_get_type ())
GST_CUBE_API GType gst_cube_ipc_export_get_type (void);
#define GST_TYPE_CUBE_IPC_SERVER (gst_cube_ipc_server_get_type ())
GST_CUBE_API GType gst_cube_ipc_server_get_type (void);
#define GST_TYPE_CUBE_PLAN (gst_cube_plan_get_type ())
GST_CUBE_API GType gst_cube_plan_get_type (void);
#define GST_TYPE_CUBE_READER (gst_cube_reader_get_type ())
GST_CUBE_API GType gst_cube_reader_get_type (void);
#define GST_TYPE_CUBE_REPORT (gst_cube_report_get_type ())
GST_CUBE_API GType gst_cube_report_get_type (void);
#define GST_TYPE_CUBE_STREAM (gst_cube_stream_get_type ())
GST_CUBE_API GType gst_cube_stream_get_type (void);
#define GST_TYPE_CUBE_TAKE (gst_cube_take_get_type ())
GST_CUBE_API GType gst_cube_take_get_type (void);
#define GST_TYPE_CUBE_TIMER (gst_cube_timer_get_type ())
GST_CUBE_API GType gst_cube_timer_get_type (void);
#define GST_TYPE_CUBE_UPLOADER (gst_cube_uploader_get_type ())
GST_CUBE_API GType gst_cube_uploader_get_type (void);
#define GST_TYPE_CUBE_WRITER (gst_cube_writer_get_type ())
GST_CUBE_API GType gst_cube_writer_get_type (void);

G_END_DECLS
