/* gstcube._core: the C library as plain functions over opaque handles. The package around it gives
 * them their Python form, and _core.pyi their types. */
#pragma once

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <gst/cube/cube.h>

static inline void
core_decref (PyObject *object)
{
  Py_DECREF (object);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (PyObject, core_decref)

#define FUNCTION(name) \
  { \
#name, name, METH_VARARGS \
  }
extern PyMethodDef core_buffer_functions[], core_chain_functions[], core_dlpack_functions[],
    core_field_functions[], core_file_functions[], core_ipc_functions[];

/* Whether the library can be used: it starts at first use, and does not survive a fork. */
gboolean core_start (void);
/* Whether frames must be left as they are, since they are a parent's, or the process is ending. */
gboolean core_is_abandoned (void);
/* Raises the exception for @error. Returns NULL. */
PyObject *core_raise (const GError *error);

/* A capsule that owns one object. */
typedef struct {
  gpointer object;
  GDestroyNotify free;
  gboolean slow; /* freeing it may wait */
  GMutex lock; /* the library's objects are for one thread at a time */
} Handle;

/* Takes @object; if that is NULL, raises @error. */
PyObject *core_wrap (const gchar *kind, gpointer object, GDestroyNotify free, const GError *error);
PyObject *core_wrap_buffer (GstBuffer *buffer, const GError *error);
/* buffers.c: the caller keeps the bytes for as long as the buffer, and uses it only on their own
 * stream. */
PyObject *core_borrow (GstCubeDevice *device, gpointer pointer, gsize size);
Handle *core_unwrap (PyObject *capsule, const gchar *kind);

/* Converters for PyArg_ParseTuple(), which give borrowed values. */
#define CONVERTER(name, value) \
  static inline int to_##name (PyObject *capsule, void *result) \
  { \
    Handle *handle = core_unwrap (capsule, #name); \
    *(gpointer *) result = handle ? (value) : NULL; \
    return handle != NULL; \
  }
CONVERTER (buffer, handle->object)
CONVERTER (stream, handle->object)
CONVERTER (plan, handle->object)
CONVERTER (pattern, handle->object)
CONVERTER (report, handle->object)
CONVERTER (chain, handle)
CONVERTER (client, handle)
CONVERTER (server, handle)
CONVERTER (feed, handle)
CONVERTER (writer, handle)
/* From an ordinal. */
int to_device (PyObject *ordinal, void *device);
/* From an integer. */
int to_pointer (PyObject *address, void *pointer);

/* Runs @statement without the GIL. */
#define DETACHED(statement) \
  G_STMT_START \
  { \
    PyThreadState *state = PyEval_SaveThread (); \
    statement; \
    PyEval_RestoreThread (state); \
  } \
  G_STMT_END

/* The same, with @handle's object to itself. */
#define EXCLUSIVELY(handle, statement) \
  DETACHED (g_mutex_lock (&(handle)->lock); statement; g_mutex_unlock (&(handle)->lock))

/* fields.c: a stream is described by a dict of its caps' fields. */
PyObject *core_text (const gchar *text);
PyObject *core_texts (const gchar *const *texts);
PyObject *core_structure_to_dict (const GstStructure *structure);
PyObject *core_info_to_dict (const GstCubeInfo *info);
GstCubeInfo *core_dict_to_info (PyObject *fields);
