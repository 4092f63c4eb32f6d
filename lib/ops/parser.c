#include "ops/parser.h"

#include "fail.h"
#include "io/text.h"

#define MAX_LENGTH ((gsize) 256 << 10)
#define MAX_STAGES 256
/* All that g_strchomp() takes off, so that a value is never left empty. */
#define BLANKS " \t\r\n\f"

gchar *
gst_cube_read_quoted (const gchar **cursor)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (const gchar *c = *cursor + 1; *c; c++) {
    if (*c == '\'' && *++c != '\'') {
      *cursor = c;
      return g_string_free (g_steal_pointer (&text), FALSE);
    }
    g_string_append_c (text, *c);
  }
  return NULL;
}

gchar *
gst_cube_unquote (const gchar *text)
{
  const gchar *end = text;
  g_autofree gchar *quoted = *text == '\'' ? gst_cube_read_quoted (&end) : NULL;

  return g_strdup (quoted && !*end ? quoted : text);
}

static void
skip_blanks (const gchar **cursor)
{
  *cursor += strspn (*cursor, BLANKS);
}

static gchar *
read_word (const gchar **cursor)
{
  const gchar *start = *cursor;

  while (
      g_ascii_isalnum (**cursor) || **cursor == '_' || **cursor == '-' || (guchar) * *cursor > 127)
    (*cursor)++;
  return *cursor > start ? g_strndup (start, *cursor - start) : NULL;
}

static gchar *
read_key (const gchar **cursor)
{
  const gchar *c = *cursor;
  g_autofree gchar *key = *c == '\'' ? gst_cube_read_quoted (&c) : read_word (&c);

  skip_blanks (&c);
  if (!key || c[0] != '=' || c[1] == '=')
    return NULL;
  *cursor = c + 1;
  return g_steal_pointer (&key);
}

/* Moves to the comma or bracket that ends the value. */
static gboolean
skip_value (const gchar **cursor, GError **error)
{
  const gchar *start = *cursor;

  for (guint depth = 0; depth || (**cursor != ',' && **cursor != ')');) {
    gchar c = **cursor;

    if (!c || c == '|')
      return FAIL (error, OPS, "a closing bracket is missing");
    /* The apostrophe in a bare path such as O'Neill.csv opens nothing. */
    if (c == '\'' && (*cursor == start || strchr (BLANKS "([,+-*/^<>=", (*cursor)[-1]))) {
      g_autofree gchar *quoted = gst_cube_read_quoted (cursor);
      if (!quoted)
        return FAIL (error, OPS, "this quote is never closed");
      continue;
    }
    depth += c == '(' || c == '[';
    depth -= depth && (c == ')' || c == ']');
    (*cursor)++;
  }
  return TRUE;
}

static gboolean
read_arguments (const gchar *text, const gchar **cursor, GstCubeStage *stage, GError **error)
{
  (*cursor)++;
  for (skip_blanks (cursor); **cursor != ')'; skip_blanks (cursor)) {
    g_autofree gchar *key = read_key (cursor);

    /* A key may become a band's name. Values may be paths, which are any bytes. */
    if (key && !g_utf8_validate (key, -1, NULL))
      return FAIL (error, OPS, "this name is not UTF-8 text; write the chain in UTF-8");
    skip_blanks (cursor);
    const gchar *start = *cursor;
    if (!skip_value (cursor, error))
      return FALSE;
    if (*cursor == start)
      return FAIL (error, OPS, "a value is missing");

    GstCubeArgument argument = { g_steal_pointer (&key),
      g_strchomp (g_strndup (start, *cursor - start)), start - text };
    g_array_append_val (stage->arguments, argument);
    if (!argument.key)
      g_array_append_val (stage->values, argument);
    *cursor += **cursor == ',';
  }
  (*cursor)++;
  return TRUE;
}

static void
clear_argument (gpointer data)
{
  g_free (((GstCubeArgument *) data)->key);
  g_free (((GstCubeArgument *) data)->text);
}

static void
free_stage (gpointer data)
{
  GstCubeStage *stage = data;

  g_free (stage->name);
  g_array_unref (stage->values);
  g_array_unref (stage->arguments);
  g_free (stage);
}

static gboolean
read_stage (GstCubeOps *ops, const gchar **cursor, GError **error)
{
  GstCubeStage *stage = g_new0 (GstCubeStage, 1);

  stage->values = g_array_new (FALSE, FALSE, sizeof (GstCubeArgument));
  stage->arguments = g_array_new (FALSE, FALSE, sizeof (GstCubeArgument));
  g_array_set_clear_func (stage->arguments, clear_argument);
  g_ptr_array_add (ops->stages, stage);
  if (ops->stages->len > MAX_STAGES)
    return FAIL (
        error, OPS, "a chain can have %d stages; split it between two elements", MAX_STAGES);

  skip_blanks (cursor);
  stage->offset = *cursor - ops->text;
  stage->name = read_word (cursor);
  if (!stage->name)
    return FAIL (error, OPS,
        "the name of an op is missing; a chain looks like snv | sam(library.csv, prepare=true)");
  skip_blanks (cursor);
  if (**cursor == '(' && !read_arguments (ops->text, cursor, stage, error))
    return FALSE;
  skip_blanks (cursor);
  return !**cursor || **cursor == '|' ||
      FAIL (error, OPS,
          "the stage should end here; put its arguments in brackets, and | before the next stage");
}

/* Comments become blanks, so that columns still count from the start of the line. */
static gchar *
load_file (const gchar *path, GError **error)
{
  gchar *text = gst_cube_text_load (path, MAX_LENGTH, error);

  for (gchar *line = text; line && *line; line += strcspn (line, "\n")) {
    line += strspn (line, BLANKS);
    if (*line == '#')
      memset (line, ' ', strcspn (line, "\n"));
  }
  return text;
}

GstCubeOps *
gst_cube_ops_parse (const gchar *text, GError **error)
{
  g_autoptr (GstCubeOps) ops = g_new0 (GstCubeOps, 1);

  ops->stages = g_ptr_array_new_with_free_func (free_stage);
  if (!text || !*text)
    return FAIL_NULL (
        error, OPS, "ops is not set; give it a chain such as snv | sam(library.csv, prepare=true)");
  if (strlen (text) > MAX_LENGTH)
    return FAIL_NULL (
        error, OPS, "ops is %zu bytes long, and the limit is %zu", strlen (text), MAX_LENGTH);
  ops->origin = g_strdup (*text == '@' ? text + 1 : "ops");
  ops->text = *text == '@' ? load_file (text + 1, error) : g_strdup (text);
  if (!ops->text)
    return NULL;
  if (*text == '@') {
    ops->guard = gst_cube_guard_new ();
    gst_cube_guard_add (ops->guard, text + 1);
  }

  const gchar *cursor = ops->text;
  do {
    if (!read_stage (ops, &cursor, error)) {
      gst_cube_ops_locate (ops, ops->stages->len - 1, cursor - ops->text, error);
      return NULL;
    }
  } while (*cursor++);
  return g_steal_pointer (&ops);
}

void
gst_cube_ops_free (GstCubeOps *ops)
{
  g_ptr_array_unref (ops->stages);
  g_clear_pointer (&ops->guard, gst_cube_guard_free);
  g_free (ops->origin);
  g_free (ops->text);
  g_free (ops);
}

void
gst_cube_ops_locate (const GstCubeOps *ops, guint index, gsize offset, GError **error)
{
  const GstCubeStage *stage = ops->stages->pdata[index];
  g_autoptr (GString) place = g_string_new (ops->origin);
  guint line = 1, column = 1;

  for (gsize i = 0; i < offset; i++) {
    line += ops->text[i] == '\n';
    /* Columns count characters, not UTF-8's continuation bytes. */
    column = ops->text[i] == '\n' ? 1 : column + ((ops->text[i] & 0xc0) != 0x80);
  }
  if (strchr (ops->text, '\n'))
    g_string_append_printf (place, ", line %u", line);
  g_string_append_printf (place, ", column %u, stage %u", column, index + 1);
  if (stage->name)
    g_string_append_printf (place, " (%s)", stage->name);
  g_prefix_error (error, "%s: ", place->str);
}
