/* Plans and chains. */
#include "core.h"

static PyObject *
ops_check (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  const gchar *ops;

  if (!PyArg_ParseTuple (arguments, "y", &ops) || !core_start ())
    return NULL;
  return gst_cube_ops_check (ops, &error) ? Py_NewRef (Py_None) : core_raise (error);
}

static PyObject *
plan_new (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  const gchar *ops;
  PyObject *fields;
  GstCubePlan *plan;

  if (!PyArg_ParseTuple (arguments, "yO", &ops, &fields))
    return NULL;

  g_autoptr (GstCubeInfo) input = core_dict_to_info (fields);
  if (!input)
    return NULL;
  DETACHED (plan = gst_cube_plan_new (ops, input, &error));
  if (!plan)
    return core_raise (error);

  g_auto (GStrv) files = gst_cube_plan_list_files (plan);
  return Py_BuildValue ("NNNNN",
      core_wrap ("plan", plan, (GDestroyNotify) gst_cube_plan_unref, NULL),
      core_info_to_dict (gst_cube_plan_get_output (plan)),
      PyBool_FromLong (gst_cube_plan_is_per_pixel (plan)),
      core_texts (gst_cube_plan_get_warnings (plan)), core_texts ((const gchar *const *) files));
}

static PyObject *
chain_new (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  unsigned long long max_memory;
  GstCubeStream *stream;
  GstCubeChain *chain;
  GstCubePlan *plan;

  if (!PyArg_ParseTuple (arguments, "O&O&K", to_plan, &plan, to_stream, &stream, &max_memory))
    return NULL;
  DETACHED (chain = gst_cube_chain_new (plan, stream, &error));
  if (chain)
    gst_cube_chain_set_max_memory (chain, max_memory);
  return core_wrap ("chain", chain, (GDestroyNotify) gst_cube_chain_free, error);
}

/* What one call has left in a chain. */
typedef struct {
  GQueue buffers;
  GQueue reports;
  GstCubeCounters counters;
  GError *error;
} Outcome;

static void
collect (GstCubeChain *chain, Outcome *outcome)
{
  gpointer item;

  while ((item = gst_cube_chain_pull (chain)))
    g_queue_push_tail (&outcome->buffers, item);
  while ((item = gst_cube_chain_pop_report (chain)))
    g_queue_push_tail (&outcome->reports, item);
  gst_cube_chain_collect_counters (chain, &outcome->counters);
}

/* Clears @outcome. */
static PyObject *
report (Outcome *outcome)
{
  const GstCubeCounters *counters = &outcome->counters;
  g_autoptr (GError) error = outcome->error;
  g_autoptr (PyObject) buffers = PyTuple_New (outcome->buffers.length);
  g_autoptr (PyObject) reports = PyTuple_New (outcome->reports.length);

  for (guint i = 0; buffers && outcome->buffers.length; i++)
    PyTuple_SetItem (buffers, i, core_wrap_buffer (g_queue_pop_head (&outcome->buffers), NULL));
  for (guint i = 0; reports && outcome->reports.length; i++)
    PyTuple_SetItem (reports, i,
        core_wrap ("report", g_queue_pop_head (&outcome->reports),
            (GDestroyNotify) gst_cube_report_free, NULL));
  if (PyErr_Occurred ())
    return NULL;
  return error ? core_raise (error)
               : Py_BuildValue ("OOKK", buffers, reports, (unsigned long long) counters->copies,
                     (unsigned long long) counters->saturated);
}

static void
apply (GstCubeChain *chain, GstBuffer *buffer, Outcome *outcome)
{
  GstBuffer *result = gst_cube_chain_apply (chain, buffer, &outcome->error);

  if (result)
    g_queue_push_tail (&outcome->buffers, result);
}

static void
push (GstCubeChain *chain, GstBuffer *buffer, Outcome *outcome)
{
  gst_cube_chain_push (chain, buffer, &outcome->error);
}

static void
drain (GstCubeChain *chain, GstBuffer *unused, Outcome *outcome)
{
  gst_cube_chain_drain (chain, &outcome->error);
}

static PyObject *
work (PyObject *arguments, void (*function) (GstCubeChain *, GstBuffer *, Outcome *))
{
  Outcome outcome = { 0 };
  GstBuffer *buffer = NULL;
  Handle *chain;

  if (!PyArg_ParseTuple (
          arguments, function == drain ? "O&" : "O&O&", to_chain, &chain, to_buffer, &buffer))
    return NULL;
  EXCLUSIVELY (chain, function (chain->object, buffer, &outcome);
               collect (chain->object, &outcome));
  return report (&outcome);
}

static PyObject *
chain_apply (PyObject *module, PyObject *arguments)
{
  return work (arguments, apply);
}

static PyObject *
chain_push (PyObject *module, PyObject *arguments)
{
  return work (arguments, push);
}

static PyObject *
chain_drain (PyObject *module, PyObject *arguments)
{
  return work (arguments, drain);
}

static PyObject *
report_read (PyObject *module, PyObject *arguments)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) messages = NULL;
  GstCubeReport *pending;

  if (!PyArg_ParseTuple (arguments, "O&", to_report, &pending))
    return NULL;
  DETACHED (messages = gst_cube_report_read (pending, &error));
  if (!messages)
    return core_raise (error);

  g_autoptr (PyObject) dicts = PyTuple_New (messages->len);
  for (guint i = 0; dicts && i < messages->len; i++)
    PyTuple_SetItem (dicts, i, core_structure_to_dict (messages->pdata[i]));
  return PyErr_Occurred () ? NULL : g_steal_pointer (&dicts);
}

PyMethodDef core_chain_functions[] = {
  FUNCTION (ops_check),
  FUNCTION (plan_new),
  FUNCTION (chain_new),
  FUNCTION (chain_apply),
  FUNCTION (chain_push),
  FUNCTION (chain_drain),
  FUNCTION (report_read),
  { NULL },
};
