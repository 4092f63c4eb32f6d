/* Frames as DLPack tensors, and a look at other libraries' tensors. */
#include "core.h"
#include "dlpack-abi.h"

#define LEGACY "dltensor"
#define VERSIONED "dltensor_versioned"

typedef struct {
  union {
    DLManaged legacy;
    DLVersioned versioned;
  };
  GstMemory *memory;
  int64_t shape[3], strides[3];
} Export;

/* On any thread, with or without the GIL. */
static void
free_export (void *export)
{
  if (core_is_abandoned ())
    return;
  gst_memory_unref (((Export *) export)->memory);
  g_free (export);
}

/* A consumer that takes the tensor renames its capsule. */
static void
free_unused (PyObject *capsule)
{
  if (PyCapsule_IsValid (capsule, LEGACY) || PyCapsule_IsValid (capsule, VERSIONED))
    free_export (PyCapsule_GetPointer (capsule, PyCapsule_GetName (capsule)));
}

static gboolean
order_on (PyObject *handle, GstMemory *memory, GstMapFlags access, GstCubeDevice *device)
{
  g_autoptr (GError) error = NULL;
  gpointer pointer;

  if (!to_pointer (handle, &pointer))
    return FALSE;

  g_autoptr (GstCubeStream) stream = gst_cube_stream_new_wrapped (device, pointer);
  if (!gst_cube_memory_begin (memory, access, stream, &error))
    core_raise (error);
  return !error;
}

static PyObject *
dlpack_export (PyObject *module, PyObject *arguments)
{
  Export fields = { 0 };
  DLTensor tensor = { .ndim = 3, .lanes = 1 };
  gint versioned, read_only, copied;
  GstBuffer *buffer;
  GstCubeView view;
  PyObject *stream;

  if (!PyArg_ParseTuple (arguments, "O&(bb)(LLL)(LLL)Oppp", to_buffer, &buffer, &tensor.code,
          &tensor.bits, &fields.shape[0], &fields.shape[1], &fields.shape[2], &fields.strides[0],
          &fields.strides[1], &fields.strides[2], &stream, &versioned, &read_only, &copied))
    return NULL;

  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  gst_cube_memory_get_view (memory, &view);
  if (stream != Py_None &&
      !order_on (stream, memory, read_only ? GST_MAP_READ : GST_MAP_READWRITE, view.device))
    return NULL;
  gst_cube_memory_expose (memory);

  Export *export = g_memdup2 (&fields, sizeof fields);
  gint ordinal = gst_cube_device_get_ordinal (view.device);
  export->memory = gst_memory_ref (memory);
  tensor.data = view.pointer;
  tensor.device_type = ordinal == GST_CUBE_DEVICE_HOST ? DL_CPU : DL_CUDA;
  tensor.device_id = MAX (ordinal, 0);
  tensor.shape = export->shape;
  tensor.strides = export->strides;
  if (versioned)
    export->versioned = (DLVersioned){ { 1, 0 }, NULL, free_export,
      (read_only ? DL_READ_ONLY : 0) | (copied ? DL_IS_COPIED : 0), tensor };
  else
    export->legacy = (DLManaged){ tensor, NULL, free_export };

  PyObject *capsule = PyCapsule_New (export, versioned ? VERSIONED : LEGACY, free_unused);
  if (!capsule)
    free_export (export);
  return capsule;
}

static PyObject *
to_tuple (const int64_t *numbers, gint count)
{
  PyObject *tuple = numbers ? PyTuple_New (count) : Py_NewRef (Py_None);

  for (gint i = 0; tuple && numbers && i < count; i++)
    PyTuple_SetItem (tuple, i, PyLong_FromLongLong (numbers[i]));
  return tuple;
}

static PyObject *
describe_tensor (const DLTensor *tensor, gpointer stream)
{
  return Py_BuildValue ("Niin((ii)NN)",
      PyLong_FromUnsignedLongLong ((guintptr) tensor->data + tensor->byte_offset),
      tensor->device_type, tensor->device_id, (Py_ssize_t) stream, tensor->code,
      tensor->bits * tensor->lanes, to_tuple (tensor->shape, tensor->ndim),
      to_tuple (tensor->strides, tensor->ndim));
}

/* The capsule is not used up, so it keeps the tensor. */
static PyObject *
dlpack_inspect (PyObject *module, PyObject *arguments)
{
  PyObject *capsule;
  gpointer stream;

  if (!PyArg_ParseTuple (arguments, "OO&", &capsule, to_pointer, &stream))
    return NULL;
  if (PyCapsule_IsValid (capsule, LEGACY))
    return describe_tensor (
        &((DLManaged *) PyCapsule_GetPointer (capsule, LEGACY))->tensor, stream);

  const DLVersioned *managed = PyCapsule_GetPointer (capsule, VERSIONED);
  if (managed && managed->version.major != 1)
    return PyErr_Format (PyExc_BufferError, "DLPack %u is too new", managed->version.major);
  return managed ? describe_tensor (&managed->tensor, stream) : NULL;
}

/* Many times faster than __dlpack__(), and it names the library's current stream. */
static const DLExchange *
get_exchange (PyObject *capsule)
{
  const DLExchange *api = PyCapsule_IsValid (capsule, "dlpack_exchange_api")
      ? PyCapsule_GetPointer (capsule, "dlpack_exchange_api")
      : NULL;

  return api && api->version.major == 1 && api->view ? api : NULL;
}

static gboolean
look_at (const DLExchange *api, PyObject *array, DLTensor *tensor, gpointer *stream)
{
  *stream = NULL;
  return api->view (array, tensor) == 0 &&
      (tensor->device_type != DL_CUDA ||
          api->current_stream (DL_CUDA, tensor->device_id, stream) == 0);
}

static PyObject *
dlpack_exchange (PyObject *module, PyObject *arguments)
{
  PyObject *capsule, *array;
  gpointer stream;
  DLTensor tensor;

  if (!PyArg_ParseTuple (arguments, "OO", &capsule, &array))
    return NULL;

  const DLExchange *api = get_exchange (capsule);
  if (!api)
    Py_RETURN_NONE;
  return look_at (api, array, &tensor, &stream) ? describe_tensor (&tensor, stream) : NULL;
}

/* All that is known of a tensor but its address. It has no padding, so memcmp() compares it. */
typedef struct {
  int64_t device_type, device_id, stream, code, bits, lanes, shape[3], strides[3];
} Form;

typedef struct {
  const DLExchange *api; /* which lasts as long as the process */
  Form form;
  GstCubeDevice *device;
  Py_ssize_t size;
} Pattern;

/* Returns NULL if it is no cube, and if it has raised. */
static gpointer
find_samples (const DLExchange *api, PyObject *array, Form *form)
{
  gpointer stream;
  DLTensor tensor;

  if (!look_at (api, array, &tensor, &stream) || tensor.ndim != 3 || !tensor.strides)
    return NULL;
  *form = (Form){ tensor.device_type, tensor.device_id, (gintptr) stream, tensor.code, tensor.bits,
    tensor.lanes };
  memcpy (form->shape, tensor.shape, sizeof form->shape);
  memcpy (form->strides, tensor.strides, sizeof form->strides);
  return tensor.data ? (guint8 *) tensor.data + tensor.byte_offset : NULL;
}

static PyObject *
pattern_new (PyObject *module, PyObject *arguments)
{
  PyObject *capsule, *array;
  Pattern pattern;

  if (!PyArg_ParseTuple (
          arguments, "OOnO&", &capsule, &array, &pattern.size, to_device, &pattern.device))
    return NULL;
  if ((pattern.api = get_exchange (capsule)) && find_samples (pattern.api, array, &pattern.form))
    return core_wrap ("pattern", g_memdup2 (&pattern, sizeof pattern), g_free, NULL);
  return PyErr_Occurred () ? NULL : Py_NewRef (Py_None);
}

/* The array is of the type that the pattern was made from. It is borrowed only if it fits. */
static PyObject *
pattern_borrow (PyObject *module, PyObject *arguments)
{
  const Pattern *pattern;
  PyObject *array;
  Form form;

  if (!PyArg_ParseTuple (arguments, "O&O", to_pattern, &pattern, &array))
    return NULL;

  gpointer samples = find_samples (pattern->api, array, &form);
  if (samples && memcmp (&form, &pattern->form, sizeof form) == 0)
    return core_borrow (pattern->device, samples, pattern->size);
  return PyErr_Occurred () ? NULL : Py_NewRef (Py_None);
}

PyMethodDef core_dlpack_functions[] = {
  FUNCTION (dlpack_export),
  FUNCTION (dlpack_inspect),
  FUNCTION (dlpack_exchange),
  FUNCTION (pattern_new),
  FUNCTION (pattern_borrow),
  { NULL },
};
