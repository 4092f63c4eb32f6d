/* The ops that there are. */
#include "ops/op.h"

#include <gst/cube/ops.h>
#include <gst/cube/plan.h>

#define OP(name) extern const GstCubeOp gst_cube_op_##name;
#include "ops/list.h"
#undef OP

static const GstCubeOp *const table[] = {
#define OP(name) &gst_cube_op_##name,
#include "ops/list.h"
#undef OP
};

static const GstCubeOp *
look_up (const gchar *name)
{
  for (guint i = 0; i < G_N_ELEMENTS (table); i++) {
    if (g_str_equal (name, table[i]->name))
      return table[i];
  }
  return NULL;
}

/* Whether @a is @b but for case and up to @edits letters added, dropped or changed. */
static gboolean
is_near (const gchar *a, const gchar *b, guint edits)
{
  for (; *a && g_ascii_tolower (*a) == *b; a++)
    b++;
  if (!*a && !*b)
    return TRUE;
  return edits &&
      ((*a && is_near (a + 1, b, edits - 1)) || (*b && is_near (a, b + 1, edits - 1)) ||
          (*a && *b && is_near (a + 1, b + 1, edits - 1)));
}

static gboolean
refuse_name (const gchar *name, GError **error)
{
  g_autoptr (GString) cure = g_string_new (NULL);

  for (guint edits = 0; !cure->len && edits <= 2; edits++) {
    for (guint i = 0; !cure->len && i < G_N_ELEMENTS (table); i++) {
      if (is_near (name, table[i]->name, edits))
        g_string_printf (cure, " Did you mean %s?", table[i]->name);
    }
  }
  g_string_append (cure, " The ops are");
  for (guint i = 0; i < G_N_ELEMENTS (table); i++)
    g_string_append_printf (cure, "%s %s", i ? "," : "", table[i]->name);
  return FAIL (error, OPS, "there is no op named '%s'.%s", name, cure->str);
}

static gboolean
check_arguments (const GstCubeOp *op, const GstCubeStage *stage, gsize *blame, GError **error)
{
  g_auto (GStrv) keys = g_strsplit (op->keys, " ", 0);
  g_autoptr (GHashTable) given = g_hash_table_new (g_str_hash, g_str_equal);
  guint position = 0;

  for (guint i = 0; i < stage->arguments->len; i++) {
    const GstCubeArgument *argument = &g_array_index (stage->arguments, GstCubeArgument, i);
    gchar *key = argument->key;

    *blame = argument->offset;
    if (!key && op->max_values == GST_CUBE_ANY_NUMBER)
      continue;
    if (!key && position == op->max_values)
      return FAIL (
          error, OPS, "'%s' is one value too many; the form is %s", argument->text, op->usage);
    if (!key)
      key = keys[position++];
    if (!(op->flags & GST_CUBE_OP_ANY_KEYS) && !g_strv_contains ((const gchar **) keys, key))
      return FAIL (error, OPS, "there is no argument named '%s'; the form is %s", key, op->usage);
    if (!g_hash_table_add (given, key))
      return FAIL (error, OPS, "%s is given twice; keep one", key);
  }
  return TRUE;
}

const GstCubeOp *
gst_cube_op_find (const GstCubeOps *ops, guint index, GError **error)
{
  const GstCubeStage *stage = ops->stages->pdata[index];
  const GstCubeOp *op = look_up (stage->name);
  gsize blame = stage->offset;

  if (op ? check_arguments (op, stage, &blame, error) : refuse_name (stage->name, error))
    return op;
  gst_cube_ops_locate (ops, index, blame, error);
  return NULL;
}

/**
 * gst_cube_ops_check:
 * @ops: a chain, or `@` and the path of a file that holds one
 *
 * Checks what can be checked with no input: the syntax, and the names of ops and arguments.
 */
gboolean
gst_cube_ops_check (const gchar *ops, GError **error)
{
  g_autoptr (GstCubeOps) parsed = gst_cube_ops_parse (ops, error);

  for (guint i = 0; parsed && i < parsed->stages->len; i++) {
    if (!gst_cube_op_find (parsed, i, error))
      return FALSE;
  }
  return parsed != NULL;
}

/**
 * gst_cube_ops_guard_files: (skip)
 * @ops: (nullable): as for gst_cube_ops_check()
 *
 * For the time before there is a plan, which knows just what it reads. Any argument that names a
 * file is taken for an input.
 *
 * Returns: (transfer full):
 */
GstCubeGuard *
gst_cube_ops_guard_files (const gchar *ops)
{
  g_autoptr (GstCubeOps) parsed = gst_cube_ops_parse (ops, NULL);
  GstCubeGuard *guard = gst_cube_guard_new ();

  if (ops && ops[0] == '@')
    gst_cube_guard_add (guard, ops + 1);
  for (guint i = 0; parsed && i < parsed->stages->len; i++) {
    const GArray *arguments = ((GstCubeStage *) parsed->stages->pdata[i])->arguments;
    for (guint j = 0; j < arguments->len; j++) {
      g_autofree gchar *path =
          gst_cube_unquote (g_array_index (arguments, GstCubeArgument, j).text);
      gst_cube_guard_add_input (guard, path);
    }
  }
  return guard;
}

/**
 * gst_cube_ops_list:
 *
 * Returns: (transfer full) (array zero-terminated=1): the name of every op
 */
gchar **
gst_cube_ops_list (void)
{
  gchar **names = g_new0 (gchar *, G_N_ELEMENTS (table) + 1);

  for (guint i = 0; i < G_N_ELEMENTS (table); i++)
    names[i] = g_strdup (table[i]->name);
  return names;
}

/**
 * gst_cube_ops_describe:
 * @summary: (out) (optional) (transfer none): what the op makes, in one line
 * @usage: (out) (optional) (transfer none): how its stage is written
 * @keys: (out) (optional) (transfer full) (array zero-terminated=1): the names of its arguments
 *
 * Returns: whether there is an op of that @name
 */
gboolean
gst_cube_ops_describe (const gchar *name, const gchar **summary, const gchar **usage, gchar ***keys)
{
  const GstCubeOp *op = look_up (name);

  if (op && summary)
    *summary = op->summary;
  if (op && usage)
    *usage = op->usage;
  if (op && keys)
    *keys = g_strsplit (op->keys, " ", 0);
  return op != NULL;
}
