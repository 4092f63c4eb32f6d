/* Structures as dicts of numbers, strings and tuples of those, and back. */
#include "core.h"

PyObject *
core_text (const gchar *text)
{
  return text ? PyUnicode_DecodeUTF8 (text, strlen (text), "surrogateescape") : Py_NewRef (Py_None);
}

PyObject *
core_texts (const gchar *const *texts)
{
  g_autoptr (PyObject) list = PyList_New (0);

  for (; list && *texts; texts++) {
    g_autoptr (PyObject) text = core_text (*texts);
    if (!text || PyList_Append (list, text) < 0)
      return NULL;
  }
  return g_steal_pointer (&list);
}

/* None for a value of any other type. */
static PyObject *
value_to_object (const GValue *value)
{
  if (GST_VALUE_HOLDS_ARRAY (value)) {
    g_autoptr (PyObject) tuple = PyTuple_New (gst_value_array_get_size (value));
    for (guint i = 0; tuple && i < gst_value_array_get_size (value); i++) {
      PyObject *item = value_to_object (gst_value_array_get_value (value, i));
      if (!item || PyTuple_SetItem (tuple, i, item) < 0)
        return NULL;
    }
    return g_steal_pointer (&tuple);
  }

  switch (G_VALUE_TYPE (value)) {
    case G_TYPE_INT:
      return PyLong_FromLong (g_value_get_int (value));
    case G_TYPE_UINT:
      return PyLong_FromUnsignedLong (g_value_get_uint (value));
    case G_TYPE_UINT64:
      return PyLong_FromUnsignedLongLong (g_value_get_uint64 (value));
    case G_TYPE_DOUBLE:
      return PyFloat_FromDouble (g_value_get_double (value));
    case G_TYPE_STRING:
      return core_text (g_value_get_string (value));
    default:
      Py_RETURN_NONE;
  }
}

PyObject *
core_structure_to_dict (const GstStructure *structure)
{
  g_autoptr (PyObject) dict = PyDict_New ();

  for (gint i = 0; dict && i < gst_structure_n_fields (structure); i++) {
    const gchar *name = gst_structure_nth_field_name (structure, i);
    g_autoptr (PyObject) value = value_to_object (gst_structure_get_value (structure, name));

    if (!value || (value != Py_None && PyDict_SetItemString (dict, name, value) < 0))
      return NULL;
  }
  return g_steal_pointer (&dict);
}

PyObject *
core_info_to_dict (const GstCubeInfo *info)
{
  g_autoptr (GstCaps) caps = gst_cube_info_to_caps (info);

  return core_structure_to_dict (gst_caps_get_structure (caps, 0));
}

static gboolean
object_to_value (PyObject *object, GValue *value)
{
  if (PyTuple_Check (object)) {
    gst_value_array_init (value, PyTuple_Size (object));
    for (Py_ssize_t i = 0; i < PyTuple_Size (object); i++) {
      g_auto (GValue) item = G_VALUE_INIT;
      if (!object_to_value (PyTuple_GetItem (object, i), &item))
        return FALSE;
      gst_value_array_append_value (value, &item);
    }
  } else if (PyUnicode_Check (object)) {
    g_autoptr (PyObject) bytes = PyUnicode_AsEncodedString (object, "utf-8", "surrogateescape");
    gchar *text;
    if (bytes && PyBytes_AsStringAndSize (bytes, &text, NULL) == 0)
      g_value_set_string (g_value_init (value, G_TYPE_STRING), text);
  } else if (PyLong_Check (object)) {
    /* The library names the limit that a larger one is over. */
    long number = PyLong_AsLong (object);
    g_value_set_int (g_value_init (value, G_TYPE_INT), number > G_MAXINT ? -1 : (gint) number);
  } else {
    g_value_set_double (g_value_init (value, G_TYPE_DOUBLE), PyFloat_AsDouble (object));
  }
  return !PyErr_Occurred ();
}

GstCubeInfo *
core_dict_to_info (PyObject *fields)
{
  PyObject *key, *object;

  if (!core_start ())
    return NULL;

  g_autoptr (GError) error = NULL;
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple (GST_CUBE_MEDIA_TYPE);
  for (Py_ssize_t position = 0; PyDict_Next (fields, &position, &key, &object);) {
    const gchar *name = PyUnicode_AsUTF8AndSize (key, NULL);
    g_auto (GValue) value = G_VALUE_INIT;

    if (!name || !object_to_value (object, &value))
      return NULL;
    gst_caps_set_value (caps, name, &value);
  }

  GstCubeInfo *info = gst_cube_info_new_from_caps (caps, &error);
  if (!info)
    core_raise (error);
  return info;
}

static PyObject *
describe (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  const gchar *wavelengths, *bad_bands;
  PyObject *fields;

  if (!PyArg_ParseTuple (arguments, "Ozz", &fields, &wavelengths, &bad_bands))
    return NULL;

  g_autoptr (GstCubeInfo) info = core_dict_to_info (fields);
  if (!info)
    return NULL;
  if ((wavelengths && !gst_cube_info_parse_wavelengths (info, wavelengths, &error)) ||
      (bad_bands && !gst_cube_info_parse_bad_bands (info, bad_bands, &error)))
    return core_raise (error);
  return core_info_to_dict (info);
}

PyMethodDef core_field_functions[] = {
  FUNCTION (describe),
  { NULL },
};
