/* Functions of a whole spectrum: the node, and the unit that it adds to a pass. */
#include "jit/writer.h"

/* A thread has 255 registers; a little past that, spilling some still beats indexing them all. */
#define MOST_UNROLLED 320

GstCubeNode *
gst_cube_node_call (
    GstCubeNode *x, guint bands, const GstCubeCallee *callee, const gdouble *data, gsize count)
{
  GstCubeNode node = {
    .kind = GST_CUBE_NODE_CALL,
    .bands = bands,
    .n_arguments = 1,
    .arguments = &x,
    .callee = *callee,
    /* Never NULL, so that the node is never taken for another call. */
    .numbers = g_new0 (gdouble, count + 1),
    .n_numbers = count,
  };

  if (count)
    memcpy (node.numbers, data, count * sizeof *data);
  node.callee.name = g_strdup (callee->name);
  node.callee.source = g_strdup (callee->source);
  node.callee.title = g_strdup (callee->title);
  return gst_cube_graph_add (x->graph, node);
}

gboolean
gst_cube_call_is_unrolled (const GstCubeNode *call)
{
  return call->callee.unrolled && MAX (call->bands, call->arguments[0]->bands) <= MOST_UNROLLED;
}

static void
clear_unit (gpointer unit)
{
  g_free (((GstCubeUnit *) unit)->defines);
}

static void
add_unit (GstCubeProgram *program, const GstCubeNode *call, guint data)
{
  GString *defines = g_string_new (NULL);

  gst_cube_source_define (defines, "BANDS", call->arguments[0]->bands);
  gst_cube_source_define (defines, "OUT_BANDS", call->bands);
  gst_cube_source_define (defines, "GST_CUBE_OFFSET", data);
  gst_cube_source_define (defines, "GST_CUBE_UNROLLED", gst_cube_call_is_unrolled (call));
  g_string_append_printf (defines,
      "#define GST_CUBE_FUNCTION %s\n#define GST_CUBE_ENTRY gst_cube_call%u\n"
      "#define GST_CUBE_SPACE gst_cube_unit%u\n",
      call->callee.name, call->id, call->id);

  GstCubeUnit unit = { g_string_free (defines, FALSE), call->callee.source, call->callee.title };
  if (!program->units) {
    program->units = g_array_new (FALSE, FALSE, sizeof unit);
    g_array_set_clear_func (program->units, clear_unit);
  }
  g_array_append_val (program->units, unit);
  program->scattered_tables |= call->callee.scattered;
  program->unrolls_unit |= gst_cube_call_is_unrolled (call);
}

void
gst_cube_code_call (GstCubeCodeWriter *writer, GstCubeScope *scope, const GstCubeNode *call)
{
  g_autofree gchar *declaration = g_strdup_printf (
      "UNIT_ENTRY void gst_cube_call%u (const float *, float *, const float *);\n", call->id);
  guint data, id = call->id;
  GstCubeWord *words =
      gst_cube_code_reserve (writer, call->n_numbers * (call->callee.doubles ? 2 : 1), &data);

  if (call->callee.doubles)
    memcpy (words, call->numbers, call->n_numbers * sizeof *call->numbers);
  for (gsize i = 0; !call->callee.doubles && i < call->n_numbers; i++)
    words[i].number = (gfloat) call->numbers[i];
  add_unit (writer->program, call, data);
  g_string_prepend (writer->pixel.text, declaration);
  PRINT (scope, "CALL (gst_cube_call%u, in%u, %u, a%u, %u);", id, id, call->arguments[0]->bands, id,
      call->bands);
}
