/* Feeds and writers. */
#include "core.h"

static PyObject *
feed_new (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeFeedSettings settings = { 0 };
  GstCubeDevice *device;
  GstCubeFeed *feed;

  if (!PyArg_ParseTuple (arguments, "yO&Izzd", &settings.location, to_device, &device,
          &settings.lines, &settings.wavelengths, &settings.bad_bands, &settings.scale))
    return NULL;
  DETACHED (feed = gst_cube_feed_new (&settings, NULL, device, &error));
  if (!feed)
    return core_raise (error);

  g_auto (GStrv) files = gst_cube_feed_list_files (feed);
  return Py_BuildValue ("NKNN", core_wrap ("feed", feed, (GDestroyNotify) gst_cube_feed_free, NULL),
      (unsigned long long) gst_cube_feed_get_length (feed),
      core_text (gst_cube_feed_get_warning (feed)), core_texts ((const gchar *const *) files));
}

static PyObject *
feed_pull (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstCubeFeedItem item;
  GstFlowReturn flow;
  Handle *feed;

  if (!PyArg_ParseTuple (arguments, "O&", to_feed, &feed))
    return NULL;
  EXCLUSIVELY (feed, flow = gst_cube_feed_pull (feed->object, &item, &error));
  if (flow != GST_FLOW_OK)
    return error ? core_raise (error) : Py_NewRef (Py_None);
  return Py_BuildValue ("NN", core_wrap_buffer (item.buffer, NULL), core_info_to_dict (item.info));
}

static PyObject *
writer_new (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  const gchar *location;

  if (!PyArg_ParseTuple (arguments, "y", &location) || !core_start ())
    return NULL;

  GstCubeWriter *writer = gst_cube_writer_new (location, FALSE, &error);
  return core_wrap ("writer", writer, (GDestroyNotify) gst_cube_writer_free, error);
}

static PyObject *
writer_locate (PyObject *module, PyObject *arguments)
{
  const gchar *source;
  Handle *writer;

  if (!PyArg_ParseTuple (arguments, "O&y", to_writer, &writer, &source))
    return NULL;

  g_autofree gchar *path = gst_cube_writer_locate (writer->object, source);
  return PyBytes_FromString (path);
}

static PyObject *
writer_describe (PyObject *module, PyObject *arguments)
{
  PyObject *fields;
  Handle *writer;

  if (!PyArg_ParseTuple (arguments, "O&O", to_writer, &writer, &fields))
    return NULL;

  g_autoptr (GstCubeInfo) info = core_dict_to_info (fields);
  if (!info)
    return NULL;
  EXCLUSIVELY (writer, gst_cube_writer_set_info (writer->object, info));
  Py_RETURN_NONE;
}

static PyObject *
writer_write (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  GstBuffer *buffer;
  Handle *writer;

  if (!PyArg_ParseTuple (arguments, "O&O&", to_writer, &writer, to_buffer, &buffer))
    return NULL;
  EXCLUSIVELY (writer, gst_cube_writer_submit (writer->object, buffer, &error));
  return error ? core_raise (error) : Py_NewRef (Py_None);
}

static PyObject *
writer_finish (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  Handle *writer;

  if (!PyArg_ParseTuple (arguments, "O&", to_writer, &writer))
    return NULL;
  EXCLUSIVELY (writer, gst_cube_writer_finish (writer->object, &error));
  return error ? core_raise (error) : Py_NewRef (Py_None);
}

PyMethodDef core_file_functions[] = {
  FUNCTION (feed_new),
  FUNCTION (feed_pull),
  FUNCTION (writer_new),
  FUNCTION (writer_locate),
  FUNCTION (writer_describe),
  FUNCTION (writer_write),
  FUNCTION (writer_finish),
  { NULL },
};
