/* One connection, as the consumer sees it: turns messages into frames, and gives the frames back.
 * The socket stays open until the last of them is, since closing it gives them all back. */
#pragma once

#include "ipc/channel.h"

#include <gst/cube/info.h>

typedef struct {
  GstCubeChannel channel;

  /* The reader's. */
  GPtrArray *devices; /* on which memory may be mapped */
  gboolean leaky;
  gboolean greeted;
  GHashTable *slabs; /* by the producer's id */
  GError *unmappable; /* why frames come as copies */
  GstCaps *caps;
  GstCubeInfo *info;
  GstSegment segment;
  GstCubeIpcTiming timing;
  guint64 taken, wanted, skipped, imports;

  gint held; /* atomic: frames that someone still refers to */

  GMutex lock; /* guards the channel's writing half, and these */
  gboolean more_waiting;
  gint64 last_flush;
} GstCubeSession;

/* Takes @fd, and greets the producer. */
GstCubeSession *gst_cube_session_new (gint fd, GPtrArray *devices, gboolean leaky);
void gst_cube_session_leave (GstCubeSession *self);

/* Lets the producer know that a frame is about to be asked for. */
void gst_cube_session_want (GstCubeSession *self);
/* Returns whether nothing is left to send. */
gboolean gst_cube_session_flush (GstCubeSession *self);
/* Handles what has come, up to the first frame, or up to the greeting if that is yet to come.
 * GST_CUBE_IPC_TIMEOUT means that more is needed. */
GstCubeIpcResult gst_cube_session_read (GstCubeSession *self, GstBuffer **frame, GError **error);
