#include "jit/writer.h"

static const struct {
  const gchar *code;
  guint cost;
} functions[] = {
#define FUNCTION(name, cost, code, value) { code, cost },
#include "jit/functions.h"
#undef FUNCTION
};

GstCubeScope
gst_cube_scope_open (guint depth, const gchar *band)
{
  return (GstCubeScope){ g_string_new (NULL), depth, band, NULL, g_hash_table_new (NULL, NULL) };
}

GstCubeScope
gst_cube_scope_open_within (const GstCubeScope *outer)
{
  GstCubeScope scope = gst_cube_scope_open (0, outer->band);
  GHashTableIter iter;
  gpointer node;

  g_hash_table_iter_init (&iter, outer->known);
  while (g_hash_table_iter_next (&iter, &node, NULL))
    g_hash_table_add (scope.known, node);
  return scope;
}

void
gst_cube_scope_clear (GstCubeScope *scope)
{
  g_string_free (scope->text, TRUE);
  g_hash_table_unref (scope->known);
}

void
gst_cube_scope_print (GstCubeScope *scope, const gchar *format, ...)
{
  va_list arguments;

  scope->depth -= format[0] == '}';
  g_string_append_printf (scope->text, "%*s", (gint) scope->depth * 2, "");
  va_start (arguments, format);
  g_string_append_vprintf (scope->text, format, arguments);
  va_end (arguments);
  g_string_append_c (scope->text, '\n');
  scope->depth += g_str_has_suffix (format, "{");
}

void
gst_cube_scope_append (GstCubeScope *scope, const GstCubeScope *inner)
{
  g_auto (GStrv) lines = g_strsplit (inner->text->str, "\n", 0);

  for (gchar **line = lines; *line && **line; line++)
    PRINT (scope, "%s", *line);
}

GstCubeWord *
gst_cube_code_reserve (GstCubeCodeWriter *writer, gsize count, guint *offset)
{
  *offset = count > 1 ? GST_ROUND_UP_4 (writer->tables->len) : writer->tables->len;
  g_array_set_size (writer->tables, *offset + count);
  return &g_array_index (writer->tables, GstCubeWord, *offset);
}

/* Where a table's numbers, or an input's sources, are in the tables. */
static guint
place_words (GstCubeCodeWriter *writer, GstCubeNode *node)
{
  gpointer placed;
  guint offset;

  if (g_hash_table_lookup_extended (writer->offsets, node, NULL, &placed))
    return GPOINTER_TO_UINT (placed);

  GstCubeWord *words = gst_cube_code_reserve (writer, node->bands, &offset);
  for (guint b = 0; b < node->bands; b++)
    words[b] = node->numbers ? (GstCubeWord){ .number = (gfloat) node->numbers[b] }
                             : (GstCubeWord){ .index = (gint) node->sources[b] };
  g_hash_table_insert (writer->offsets, node, GUINT_TO_POINTER (offset));
  return offset;
}

/* An expression for the one of @node's sources that is at the scope's band. */
static gchar *
find_source (GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node)
{
  for (guint b = 0; b < node->bands; b++) {
    if (node->sources[b] != node->sources[0] + b)
      return g_strdup_printf ("INDEX (%u + %s)", place_words (writer, node), scope->band);
  }
  return g_strdup_printf ("%u + %s", node->sources[0], scope->band);
}

static void
write_input (GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node)
{
  g_autofree gchar *source = find_source (writer, scope, node);

  for (guint b = 0; b < node->bands; b++)
    writer->bands_read[node->sources[b]] = TRUE;
  PRINT (scope, "const V v%u = load (at, %s);", node->id, source);
  scope->cost += 3;
}

static void
write_pick (GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node)
{
  g_autofree gchar *source = find_source (writer, scope, node);

  PRINT (scope, "const V v%u = a%u[%s];", node->id, node->arguments[0]->id, source);
  scope->indexes_registers |= gst_cube_call_is_unrolled (node->arguments[0]);
}

static void
write_plane (GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node)
{
  guint index = writer->planes->len;

  if (!g_ptr_array_find (writer->planes, node, &index))
    g_ptr_array_add (writer->planes, node);
  writer->program->pixel_planes |= node->plane->per_pixel;
  writer->program->column_planes |= !node->plane->per_pixel;
  PRINT (scope, "const V v%u = LOAD_PLANE (%s, %s, %zuul, %u, %s);", node->id,
      node->plane->u16 ? "U16" : "F32", node->plane->per_pixel ? "PER_PIXEL" : "PER_COLUMN",
      gst_cube_planes_get_offset (writer->planes, index), node->bands, scope->band);
  scope->cost += 2;
}

static void
write_call (
    GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node, const gchar *function)
{
  g_autoptr (GString) list = g_string_new (NULL);

  for (guint i = 0; i < node->n_arguments; i++)
    g_string_append_printf (
        list, "%sv%u", i ? ", " : "", gst_cube_code_value (writer, scope, node->arguments[i]));
  PRINT (scope, "const V v%u = %s (%s);", node->id, function, list->str);
}

static void
fill_stack (GstCubeCodeWriter *writer, GstCubeNode *node)
{
  GstCubeScope *pixel = &writer->pixel;

  if (!g_hash_table_add (pixel->known, node))
    return;
  writer->array_values += node->bands;
  PRINT (pixel, "V a%u[%u];", node->id, node->bands);
  for (guint b = 0; b < node->bands; b++)
    PRINT (pixel, "a%u[%u] = v%u;", node->id, b,
        gst_cube_code_value (writer, pixel, node->arguments[b]));
}

/* A filter's band, or that less a single band, with which the sum then starts. A constant may dwarf
 * the result's range, and each tap would then be rounded at its size. */
static gboolean
write_convolution (GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node)
{
  if (node == scope->filter)
    PRINT (
        scope, "const V v%u = convolve (at, window, %u, taps, splat (0));", node->id, node->taps);
  else if (node->kind == GST_CUBE_NODE_MAP && node->function == GST_CUBE_SUBTRACT &&
      node->arguments[0] == scope->filter && node->arguments[1]->bands == 1 &&
      node->arguments[1]->kind != GST_CUBE_NODE_TABLE)
    PRINT (scope, "const V v%u = convolve (at, window, %u, taps, -v%u);", node->id,
        scope->filter->taps, gst_cube_code_value (writer, scope, node->arguments[1]));
  else
    return FALSE;
  return TRUE;
}

guint
gst_cube_code_value (GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node)
{
  if (node->bands == 1)
    scope = &writer->pixel;
  if (!g_hash_table_add (scope->known, node) || write_convolution (writer, scope, node))
    return node->id;

  switch (node->kind) {
    case GST_CUBE_NODE_INPUT:
      write_input (writer, scope, node);
      break;
    case GST_CUBE_NODE_PLANE:
      write_plane (writer, scope, node);
      break;
    case GST_CUBE_NODE_TABLE:
      PRINT (scope, "const V v%u = NUMBER (%u + %s);", node->id, place_words (writer, node),
          scope->band);
      break;
    case GST_CUBE_NODE_PARAMETER:
      if (node->sources[0] < GST_CUBE_PARAMETERS)
        PRINT (scope, "const V v%u = splat (at->parameters[%u]);", node->id, node->sources[0]);
      else
        PRINT (scope, "const V v%u = splat (at->measures[%u]);", node->id,
            node->sources[0] - GST_CUBE_PARAMETERS);
      break;
    case GST_CUBE_NODE_MAP:
      write_call (writer, scope, node, functions[node->function].code);
      scope->cost += functions[node->function].cost;
      break;
    case GST_CUBE_NODE_AFFINE:
      write_call (writer, scope, node, node->n_arguments == 3 ? "multiply_add" : "multiply");
      scope->cost++;
      break;
    case GST_CUBE_NODE_PICK:
      write_pick (writer, scope, node);
      break;
    case GST_CUBE_NODE_STACK:
      fill_stack (writer, node);
      G_GNUC_FALLTHROUGH;
    default:
      PRINT (scope, "const V v%u = a%u[%s];", node->id, node->id, scope->band);
      scope->indexes_registers |= gst_cube_call_is_unrolled (node);
  }
  return node->id;
}
