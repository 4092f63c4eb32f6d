/* The module: starting the library, errors, handles and devices. */
#include "core.h"

#include <pthread.h>

static gboolean started, forked;
static gint ending;

static void
note_fork (void)
{
  forked = TRUE;
}

gboolean
core_is_abandoned (void)
{
  return forked || g_atomic_int_get (&ending);
}

static PyObject *
raise_named (const gchar *name, const gchar *message)
{
  g_autoptr (PyObject) errors = PyImport_ImportModule ("gstcube._errors");
  g_autoptr (PyObject) type = errors ? PyObject_GetAttrString (errors, name) : NULL;
  g_autoptr (PyObject) text = type ? core_text (message) : NULL;

  if (text)
    PyErr_SetObject (type, text);
  return NULL;
}

PyObject *
core_raise (const GError *error)
{
  g_assert (error);
  if (error->domain != GST_CUBE_ERROR)
    return raise_named (error->domain == G_FILE_ERROR ? "FileError" : "Error", error->message);

  switch (error->code) {
    case GST_CUBE_ERROR_COMPILE:
    case GST_CUBE_ERROR_OPS:
      return raise_named ("OpsError", error->message);
    case GST_CUBE_ERROR_FRAME:
      return raise_named ("FrameError", error->message);
    case GST_CUBE_ERROR_FILE:
      return raise_named ("FileError", error->message);
    case GST_CUBE_ERROR_PEER:
      return raise_named ("PeerError", error->message);
    case GST_CUBE_ERROR_NO_MEMORY:
      return raise_named ("OutOfMemoryError", error->message);
    default:
      return raise_named ("Error", error->message);
  }
}

gboolean
core_start (void)
{
  g_autoptr (GError) error = NULL;

  /* A child has none of the threads, no CUDA, and its parent's very sockets. */
  if (forked) {
    raise_named ("Error",
        "gstcube was in use when this process was forked, and cannot work in it; start processes "
        "with the method \"spawn\", as by DataLoader(..., multiprocessing_context=\"spawn\")");
    return FALSE;
  }
  if (started)
    return TRUE;
  if (!gst_init_check (NULL, NULL, &error)) {
    core_raise (error);
    return FALSE;
  }
  /* Children do inherit arrays, which must be their own like any others. */
  gst_cube_device_make_fork_safe (gst_cube_device_get (GST_CUBE_DEVICE_HOST, NULL));
  pthread_atfork (NULL, NULL, note_fork);
  return started = TRUE;
}

static void
free_handle (PyObject *capsule)
{
  Handle *handle = PyCapsule_GetPointer (capsule, PyCapsule_GetName (capsule));

  if (handle->slow ? forked : core_is_abandoned ())
    return;
  /* Where another thread is busy, getting the GIL back takes milliseconds. */
  if (handle->slow)
    DETACHED (handle->free (handle->object));
  else
    handle->free (handle->object);
  g_mutex_clear (&handle->lock);
  g_free (handle);
}

PyObject *
core_wrap (const gchar *kind, gpointer object, GDestroyNotify free, const GError *error)
{
  if (!object)
    return core_raise (error);

  Handle *handle = g_new (Handle, 1);
  *handle = (Handle){ object, free, .slow = free != g_free && !g_str_equal (kind, "buffer") };
  g_mutex_init (&handle->lock);
  return PyCapsule_New (handle, kind, free_handle);
}

PyObject *
core_wrap_buffer (GstBuffer *buffer, const GError *error)
{
  return core_wrap ("buffer", buffer, (GDestroyNotify) gst_mini_object_unref, error);
}

Handle *
core_unwrap (PyObject *capsule, const gchar *kind)
{
  if (capsule == Py_None) {
    PyErr_Format (PyExc_ValueError, "the %s is closed", kind);
    return NULL;
  }
  return core_start () ? PyCapsule_GetPointer (capsule, kind) : NULL;
}

int
to_device (PyObject *ordinal, void *device)
{
  g_autoptr (GError) error = NULL;
  long number = PyLong_AsLong (ordinal);

  if (PyErr_Occurred () || !core_start ())
    return FALSE;
  if (!(*(GstCubeDevice **) device = gst_cube_device_get (number, &error)))
    core_raise (error);
  return !error;
}

int
to_pointer (PyObject *address, void *pointer)
{
  *(gpointer *) pointer = PyLong_AsVoidPtr (address);
  return !PyErr_Occurred ();
}

static PyObject *
find_device (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeDevice *device;
  const gchar *name;

  if (!PyArg_ParseTuple (arguments, "s", &name) || !core_start ())
    return NULL;
  DETACHED (device = gst_cube_device_find (name, &error));
  return device ? PyLong_FromLong (gst_cube_device_get_ordinal (device)) : core_raise (error);
}

static PyObject *
allowed_devices (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) devices = NULL;

  if (!core_start ())
    return NULL;
  DETACHED (devices = gst_cube_device_get_allowed (&error));
  if (!devices)
    return core_raise (error);

  PyObject *ordinals = PyList_New (devices->len);
  for (guint i = 0; ordinals && i < devices->len; i++)
    PyList_SetItem (ordinals, i, PyLong_FromLong (gst_cube_device_get_ordinal (devices->pdata[i])));
  return ordinals;
}

static PyObject *
stream_new (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeDevice *device;
  GstCubeStream *stream;
  gpointer handle = NULL;

  if (!PyArg_ParseTuple (arguments, "O&|O&", to_device, &device, to_pointer, &handle))
    return NULL;
  DETACHED (stream = PyTuple_Size (arguments) == 2 ? gst_cube_stream_new_wrapped (device, handle)
                                                   : gst_cube_stream_new (device, &error));
  return core_wrap ("stream", stream, (GDestroyNotify) gst_cube_stream_unref, error);
}

static PyObject *
trim (PyObject *module, PyObject *arguments)
{
  GstCubeDevice *device;

  if (!PyArg_ParseTuple (arguments, "O&", to_device, &device))
    return NULL;
  DETACHED (gst_cube_allocator_trim (gst_cube_allocator_get (device));
            gst_cube_allocator_trim (gst_cube_allocator_get_pinned (device)));
  Py_RETURN_NONE;
}

/* Freeing a frame may leave work to a thread, which must not meet the driver as it shuts down. */
static PyObject *
abandon (PyObject *module, PyObject *arguments)
{
  g_atomic_int_set (&ending, TRUE);
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
  FUNCTION (find_device),
  FUNCTION (allowed_devices),
  FUNCTION (stream_new),
  FUNCTION (trim),
  FUNCTION (abandon),
  { NULL },
};

PyMODINIT_FUNC PyInit__core (void);

PyMODINIT_FUNC
PyInit__core (void)
{
  static PyModuleDef definition = { PyModuleDef_HEAD_INIT, "gstcube._core", NULL, -1, functions };
  PyMethodDef *tables[] = { core_buffer_functions, core_chain_functions, core_dlpack_functions,
    core_field_functions, core_file_functions, core_ipc_functions };
  g_autoptr (PyObject) module = PyModule_Create (&definition);

  if (!module || PyModule_AddStringConstant (module, "VERSION", GST_CUBE_VERSION) < 0 ||
      PyModule_AddIntConstant (module, "FEW_FRAMES", GST_CUBE_IPC_FEW_FRAMES) < 0 ||
      PyModule_AddIntConstant (module, "MAX_BACKLOG", GST_CUBE_IPC_DEFAULT_MAX_BACKLOG) < 0 ||
      PyModule_AddIntConstant (module, "MAX_MEMORY", GST_CUBE_DEFAULT_MAX_MEMORY) < 0)
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS (tables); i++) {
    if (PyModule_AddFunctions (module, tables[i]) < 0)
      return NULL;
  }
  return g_steal_pointer (&module);
}
