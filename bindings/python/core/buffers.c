/* Frames: buffers of one memory, each with a GstCubeMeta. */
#include "core.h"

static GstMemory *
get_memory (GstBuffer *buffer)
{
  return gst_buffer_peek_memory (buffer, 0);
}

/* Takes @memory; if that is NULL, raises @error. */
static PyObject *
frame_of (GstMemory *memory, GstBuffer *model, const GError *error)
{
  if (!memory)
    return core_raise (error);

  GstBuffer *buffer = gst_buffer_new ();
  gst_buffer_append_memory (buffer, memory);
  if (model)
    gst_buffer_copy_into (buffer, model, GST_BUFFER_COPY_META, 0, -1);
  return core_wrap_buffer (buffer, NULL);
}

PyObject *
core_borrow (GstCubeDevice *device, gpointer pointer, gsize size)
{
  g_autoptr (GError) error = NULL;
  GstMemory *memory = gst_cube_memory_new_wrapped (
      device, GST_MEMORY_FLAG_READONLY, pointer, size, NULL, NULL, NULL, &error);

  return frame_of (memory, NULL, error);
}

static PyObject *
buffer_wrap (PyObject *module, PyObject *arguments)
{
  GstCubeDevice *device;
  gpointer pointer;
  Py_ssize_t size;
  gint resident;

  if (!PyArg_ParseTuple (
          arguments, "O&nO&p", to_pointer, &pointer, &size, to_device, &device, &resident))
    return NULL;

  /* A GPU would read pinned bytes of the caller's later on; plain ones are staged at once. */
  return resident ? core_borrow (device, pointer, size)
                  : frame_of (gst_memory_new_wrapped (
                                  GST_MEMORY_FLAG_READONLY, pointer, size, 0, size, NULL, NULL),
                        NULL, NULL);
}

static PyObject *
buffer_with_meta (PyObject *module, PyObject *arguments)
{
  unsigned long long number, first_line, capture_time;
  GstBuffer *model;
  gdouble exposure;
  guint lines;
  const gchar *source;
  Py_ssize_t length;

  if (!PyArg_ParseTuple (arguments, "O&I(KKdKz#)", to_buffer, &model, &lines, &number, &first_line,
          &exposure, &capture_time, &source, &length))
    return NULL;

  GstBuffer *buffer = gst_buffer_new ();
  GstCubeMeta *meta = gst_buffer_add_cube_meta (buffer, number, first_line, lines);
  meta->exposure = exposure;
  meta->capture_time = capture_time;
  meta->source = g_strndup (source, length);
  gst_buffer_append_memory (buffer, gst_memory_ref (get_memory (model)));
  return core_wrap_buffer (buffer, NULL);
}

static PyObject *
buffer_meta (PyObject *module, PyObject *arguments)
{
  static const GstCubeMeta none = { .capture_time = GST_CLOCK_TIME_NONE };
  GstBuffer *buffer;

  if (!PyArg_ParseTuple (arguments, "O&", to_buffer, &buffer))
    return NULL;

  const GstCubeMeta *meta = gst_buffer_get_cube_meta (buffer) ?: &none;
  return Py_BuildValue ("KKdKy", (unsigned long long) meta->number,
      (unsigned long long) meta->first_line, meta->exposure,
      (unsigned long long) meta->capture_time, meta->source);
}

static PyObject *
buffer_view (PyObject *module, PyObject *arguments)
{
  GstBuffer *buffer;
  GstCubeView view;

  if (!PyArg_ParseTuple (arguments, "O&", to_buffer, &buffer))
    return NULL;
  if (!gst_cube_memory_get_view (get_memory (buffer), &view))
    return PyErr_Format (PyExc_ValueError, "the buffer is not resident");
  return Py_BuildValue ("Nni", PyLong_FromVoidPtr (view.pointer), (Py_ssize_t) view.size,
      gst_cube_device_get_ordinal (view.device));
}

static GstMemory *
duplicate (GstMemory *memory, GstCubeStream *stream, GError **error)
{
  GstCubeAllocator *allocator = gst_cube_allocator_get (gst_cube_stream_get_device (stream));
  g_autoptr (GstMemory) copy = gst_cube_allocator_alloc (allocator, memory->size, error);

  return copy && gst_cube_memory_copy (copy, 0, memory, stream, error) ? g_steal_pointer (&copy)
                                                                       : NULL;
}

static PyObject *
buffer_copy (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeStream *stream;
  GstBuffer *buffer;
  GstMemory *copy;

  if (!PyArg_ParseTuple (arguments, "O&O&", to_buffer, &buffer, to_stream, &stream))
    return NULL;
  DETACHED (copy = duplicate (get_memory (buffer), stream, &error));
  return frame_of (copy, buffer, error);
}

/* Mapping it would keep a pinned copy as well, for as long as the frame lives. */
static gboolean
download (GstMemory *memory, gpointer to, GstCubeStream *stream, GError **error)
{
  GstCubeView view;

  gst_cube_memory_get_view (memory, &view);
  return gst_cube_memory_begin (memory, GST_MAP_READ, stream, error) &&
      gst_cube_stream_copy (stream, to, view.pointer, view.size, error) &&
      gst_cube_stream_synchronize (stream, error);
}

static PyObject *
buffer_read (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeStream *stream;
  GstBuffer *buffer;
  gpointer pointer;

  if (!PyArg_ParseTuple (
          arguments, "O&O&O&", to_buffer, &buffer, to_pointer, &pointer, to_stream, &stream))
    return NULL;
  DETACHED (download (get_memory (buffer), pointer, stream, &error));
  return error ? core_raise (error) : Py_NewRef (Py_None);
}

static PyObject *
buffer_synchronize (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstBuffer *buffer;

  if (!PyArg_ParseTuple (arguments, "O&", to_buffer, &buffer))
    return NULL;
  DETACHED (gst_cube_memory_synchronize (get_memory (buffer), &error));
  return error ? core_raise (error) : Py_NewRef (Py_None);
}

/* Whatever has been queued on the device may have written to it. */
static PyObject *
buffer_note_writes (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstCubeEvent) done = NULL;
  GstBuffer *buffer;

  if (!PyArg_ParseTuple (arguments, "O&", to_buffer, &buffer))
    return NULL;
  DETACHED (done = gst_cube_device_record (gst_cube_buffer_get_device (buffer), &error));
  if (!done)
    return core_raise (error);
  gst_cube_memory_end (get_memory (buffer), GST_MAP_WRITE, done);
  Py_RETURN_NONE;
}

PyMethodDef core_buffer_functions[] = {
  FUNCTION (buffer_wrap),
  FUNCTION (buffer_with_meta),
  FUNCTION (buffer_meta),
  FUNCTION (buffer_view),
  FUNCTION (buffer_copy),
  FUNCTION (buffer_read),
  FUNCTION (buffer_synchronize),
  FUNCTION (buffer_note_writes),
  { NULL },
};
