/* A consumer: takes frames from a producer, and blocks while there are none.
 *
 * A client is for one thread at a time, except where a function says otherwise. Its frames can be
 * used and freed on any thread, and may outlive it. */
#pragma once

#include <gst/cube/ipc.h>

G_BEGIN_DECLS

#define GST_CUBE_IPC_DEFAULT_ADDRESS "default"
/* However large they are, a consumer may have this many frames; a leaky one has no more. */
#define GST_CUBE_IPC_FEW_FRAMES 4

/**
 * GstCubeIpcResult:
 * @GST_CUBE_IPC_OK: done
 * @GST_CUBE_IPC_TIMEOUT: not done in the time given; the call can be repeated
 * @GST_CUBE_IPC_FLUSHING: interrupted; the call can be repeated
 * @GST_CUBE_IPC_END: the stream has ended in order
 * @GST_CUBE_IPC_LOST: the producer has died, and the error says so; a client can connect again
 * @GST_CUBE_IPC_ERROR: the error says what else went wrong
 */
typedef enum {
  GST_CUBE_IPC_OK,
  GST_CUBE_IPC_TIMEOUT,
  GST_CUBE_IPC_FLUSHING,
  GST_CUBE_IPC_END,
  GST_CUBE_IPC_LOST,
  GST_CUBE_IPC_ERROR,
} GstCubeIpcResult;

/**
 * GstCubeIpcTiming:
 * @live: frames come at their own pace, and the producer waits for no one
 * @epoch: changes when the running time starts afresh, as after a seek
 * @latency: by how much a live frame may trail its running time as it is sent
 * @origin: the `CLOCK_MONOTONIC` time of running time 0, in nanoseconds; 0 if it is not known
 */
typedef struct {
  gboolean live;
  guint32 epoch;
  GstClockTime latency;
  GstClockTimeDiff origin;
} GstCubeIpcTiming;

/**
 * GstCubeIpcCounters:
 * @frames: sent to someone; or received
 * @dropped: while no one listened; or skipped by a leaky client
 * @copies: whole frames copied on this side, or for this client
 * @imports: allocations that a client has mapped
 * @consumers: how many a server has now
 */
typedef struct {
  guint64 frames;
  guint64 dropped;
  guint64 copies;
  guint64 imports;
  guint64 consumers;
} GstCubeIpcCounters;

typedef void (*GstCubeIpcWarnFunc) (const gchar *message, gpointer user_data);

/**
 * GstCubeIpcOccupant:
 * @GST_CUBE_IPC_OCCUPANT_NONE: nothing yet
 * @GST_CUBE_IPC_OCCUPANT_CUBE: a producer of cubes, or what a dead one has left
 * @GST_CUBE_IPC_OCCUPANT_OTHER: another program's socket
 */
typedef enum {
  GST_CUBE_IPC_OCCUPANT_NONE,
  GST_CUBE_IPC_OCCUPANT_CUBE,
  GST_CUBE_IPC_OCCUPANT_OTHER,
} GstCubeIpcOccupant;

GST_CUBE_API GstCubeIpcOccupant gst_cube_ipc_address_get_occupant (const gchar *address);

typedef struct _GstCubeIpcClient GstCubeIpcClient;

GST_CUBE_API GstCubeIpcClient *gst_cube_ipc_client_new (
    const gchar *address, GstCubeDevice *device, gboolean leaky, GError **error);
GST_CUBE_API void gst_cube_ipc_client_free (GstCubeIpcClient *self);
GST_CUBE_API void gst_cube_ipc_client_set_warn_func (
    GstCubeIpcClient *self, GstCubeIpcWarnFunc func, gpointer user_data);

GST_CUBE_API GstCubeIpcResult gst_cube_ipc_client_connect (
    GstCubeIpcClient *self, GstClockTime timeout, GError **error);
GST_CUBE_API GstCubeIpcResult gst_cube_ipc_client_next (
    GstCubeIpcClient *self, GstClockTime timeout, GstSample **frame, GError **error);
GST_CUBE_API const GstCubeIpcTiming *gst_cube_ipc_client_get_timing (GstCubeIpcClient *self);
GST_CUBE_API guint gst_cube_ipc_client_count_held (GstCubeIpcClient *self);

GST_CUBE_API void gst_cube_ipc_client_set_flushing (GstCubeIpcClient *self, gboolean flushing);
GST_CUBE_API void gst_cube_ipc_client_get_counters (
    GstCubeIpcClient *self, GstCubeIpcCounters *counters);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeIpcClient, gst_cube_ipc_client_free)

G_END_DECLS
