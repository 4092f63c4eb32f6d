/* Clients and servers. Each call waits no longer than it is told, so that Python sees signals. */
#include "core.h"

/* A client or a server, and the warnings that Python has yet to give. */
typedef struct {
  GstCubeIpcClient *client;
  GstCaps *caps; /* of the last frame */
  guint changes; /* of those */
  GstCubeIpcServer *server;
  GAsyncQueue *warnings;
} Peer;

static Peer *
peer_new (void)
{
  Peer *peer = g_new0 (Peer, 1);

  peer->warnings = g_async_queue_new_full (g_free);
  return peer;
}

static void
peer_free (Peer *peer)
{
  g_clear_pointer (&peer->client, gst_cube_ipc_client_free);
  g_clear_pointer (&peer->server, gst_cube_ipc_server_free);
  gst_clear_caps (&peer->caps);
  g_async_queue_unref (peer->warnings);
  g_free (peer);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Peer, peer_free)

static void
keep_warning (const gchar *message, gpointer peer)
{
  g_async_queue_push (((Peer *) peer)->warnings, g_strdup (message));
}

/* Raises the error, if there is one, and gives the warnings. */
static gboolean
check (Peer *peer, const GError *error)
{
  for (gchar *next; (next = g_async_queue_try_pop (peer->warnings));) {
    g_autofree gchar *message = next;
    g_autoptr (PyObject) errors = PyImport_ImportModule ("gstcube._errors");
    g_autoptr (PyObject) none =
        errors ? PyObject_CallMethod (errors, "warn", "N", core_text (message)) : NULL;
    if (!none)
      return FALSE;
  }
  if (error)
    core_raise (error);
  return !error;
}

/* True if it is done, and False if the time ran out. */
static PyObject *
conclude (Peer *peer, GstCubeIpcResult result, const GError *error)
{
  return check (peer, error) ? PyBool_FromLong (result == GST_CUBE_IPC_OK) : NULL;
}

static GstClockTime
to_time (gdouble seconds)
{
  return (GstClockTime) (MAX (seconds, 0) * GST_SECOND);
}

static PyObject *
counters_to_dict (const GstCubeIpcCounters *counters)
{
  return Py_BuildValue ("{sKsKsKsKsK}", "frames", (unsigned long long) counters->frames, "dropped",
      (unsigned long long) counters->dropped, "copies", (unsigned long long) counters->copies,
      "imports", (unsigned long long) counters->imports, "consumers",
      (unsigned long long) counters->consumers);
}

static PyObject *
client_new (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeDevice *device = NULL;
  const gchar *address;
  gint leaky;

  if (!PyArg_ParseTuple (arguments, "yp|O&", &address, &leaky, to_device, &device) ||
      !core_start ())
    return NULL;

  g_autoptr (Peer) peer = peer_new ();
  DETACHED (peer->client = gst_cube_ipc_client_new (address, device, leaky, &error));
  if (!peer->client)
    return core_raise (error);
  gst_cube_ipc_client_set_warn_func (peer->client, keep_warning, peer);
  return core_wrap ("client", g_steal_pointer (&peer), (GDestroyNotify) peer_free, NULL);
}

static PyObject *
client_connect (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeIpcResult result;
  gdouble seconds;
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&d", to_client, &handle, &seconds))
    return NULL;

  Peer *peer = handle->object;
  EXCLUSIVELY (
      handle, result = gst_cube_ipc_client_connect (peer->client, to_time (seconds), &error));
  return conclude (peer, result, error);
}

/* A frame comes with its caps unless the caller says that it has them: an interrupt may have lost
 * the frame that brought them. */
static PyObject *
client_next (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstSample) sample = NULL;
  GstCubeIpcResult result;
  gdouble seconds;
  gint survive;
  guint known;
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&dpI", to_client, &handle, &seconds, &survive, &known))
    return NULL;

  Peer *peer = handle->object;
  EXCLUSIVELY (
      handle, result = gst_cube_ipc_client_next (peer->client, to_time (seconds), &sample, &error));
  if (result == GST_CUBE_IPC_LOST && survive)
    return PyUnicode_FromString ("lost");
  if (!check (peer, error))
    return NULL;
  if (!sample)
    return PyUnicode_FromString (result == GST_CUBE_IPC_END ? "end" : "timeout");

  GstCaps *caps = gst_sample_get_caps (sample);
  peer->changes += gst_caps_replace (&peer->caps, caps);
  return Py_BuildValue ("NIN",
      core_wrap_buffer (gst_buffer_ref (gst_sample_get_buffer (sample)), NULL), peer->changes,
      known == peer->changes ? Py_NewRef (Py_None)
                             : core_structure_to_dict (gst_caps_get_structure (caps, 0)));
}

static PyObject *
client_count_held (PyObject *module, PyObject *arguments)
{
  Handle *handle;
  guint held;

  if (!PyArg_ParseTuple (arguments, "O&", to_client, &handle))
    return NULL;
  EXCLUSIVELY (handle, held = gst_cube_ipc_client_count_held (((Peer *) handle->object)->client));
  return PyLong_FromUnsignedLong (held);
}

static PyObject *
client_counters (PyObject *module, PyObject *arguments)
{
  GstCubeIpcCounters counters;
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&", to_client, &handle))
    return NULL;
  gst_cube_ipc_client_get_counters (((Peer *) handle->object)->client, &counters);
  return counters_to_dict (&counters);
}

static PyObject *
server_new (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeIpcServerSettings settings = { .warn = keep_warning };
  GstCubeIpcTiming timing = { 0 };
  unsigned long long max_backlog;
  const gchar *name;

  if (!PyArg_ParseTuple (arguments, "yzspiK", &settings.address, &settings.group, &name,
          &timing.live, &settings.wait_for_consumers, &max_backlog) ||
      !core_start ())
    return NULL;

  g_autoptr (GEnumClass) backends = g_type_class_ref (GST_TYPE_CUBE_IPC_BACKEND);
  const GEnumValue *backend = g_enum_get_value_by_nick (backends, name);
  if (!backend)
    return PyErr_Format (
        PyExc_ValueError, "'%s' is not a backend; use auto, vmm, pool, legacy or memfd", name);

  g_autoptr (Peer) peer = settings.user_data = peer_new ();
  settings.backend = backend->value;
  settings.max_backlog = max_backlog;
  DETACHED (peer->server = gst_cube_ipc_server_new (&settings, &error));
  if (!peer->server)
    return core_raise (error);
  gst_cube_ipc_server_set_segment (peer->server, NULL, &timing);
  return core_wrap ("server", g_steal_pointer (&peer), (GDestroyNotify) peer_free, NULL);
}

static PyObject *
server_describe (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  PyObject *fields;
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&O", to_server, &handle, &fields))
    return NULL;

  g_autoptr (GstCubeInfo) info = core_dict_to_info (fields);
  if (!info)
    return NULL;

  g_autoptr (GstCaps) caps = gst_caps_truncate (gst_cube_info_to_caps (info));
  EXCLUSIVELY (
      handle, gst_cube_ipc_server_set_caps (((Peer *) handle->object)->server, caps, &error));
  return error ? core_raise (error) : Py_NewRef (Py_None);
}

static PyObject *
server_send (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeIpcResult result;
  GstBuffer *buffer;
  gdouble seconds;
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&O&d", to_server, &handle, to_buffer, &buffer, &seconds))
    return NULL;

  Peer *peer = handle->object;
  EXCLUSIVELY (
      handle, result = gst_cube_ipc_server_send (peer->server, buffer, to_time (seconds), &error));
  return conclude (peer, result, error);
}

static PyObject *
server_finish (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeIpcResult result;
  gdouble seconds;
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&d", to_server, &handle, &seconds))
    return NULL;

  Peer *peer = handle->object;
  EXCLUSIVELY (
      handle, result = gst_cube_ipc_server_finish (peer->server, to_time (seconds), &error));
  return conclude (peer, result, error);
}

static PyObject *
server_abort (PyObject *module, PyObject *arguments)
{
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&", to_server, &handle))
    return NULL;
  gst_cube_ipc_server_abort (((Peer *) handle->object)->server);
  Py_RETURN_NONE;
}

static PyObject *
server_counters (PyObject *module, PyObject *arguments)
{
  GstCubeIpcCounters counters;
  Handle *handle;

  if (!PyArg_ParseTuple (arguments, "O&", to_server, &handle))
    return NULL;
  gst_cube_ipc_server_get_counters (((Peer *) handle->object)->server, &counters);
  return counters_to_dict (&counters);
}

PyMethodDef core_ipc_functions[] = {
  FUNCTION (client_new),
  FUNCTION (client_connect),
  FUNCTION (client_next),
  FUNCTION (client_count_held),
  FUNCTION (client_counters),
  FUNCTION (server_new),
  FUNCTION (server_describe),
  FUNCTION (server_send),
  FUNCTION (server_finish),
  FUNCTION (server_abort),
  FUNCTION (server_counters),
  { NULL },
};
