/* classify: the number of each pixel's lowest or highest band. */
#include "io/spectra/table.h"
#include "io/text.h"
#include "ops/op.h"

#include <math.h>

#define MAX_FILE_SIZE (16 << 20)

enum {
  LOWEST,
  HIGHEST
};

/* One limit for all classes, or a list of one for each in either kind of bracket. */
static gboolean
read_limits (
    GstCubeLowering *l, guint classes, const gdouble *labels, gdouble *limits, GError **error)
{
  const GstCubeArgument *argument = gst_cube_argument_find (l, "limit");

  if (!argument)
    return TRUE;

  g_autofree gchar *text = g_strdelimit (gst_cube_unquote (argument->text), "[]()", ' ');
  g_auto (GStrv) items = g_strsplit (text, ",", 0);
  guint count = g_strv_length (items);
  if (count != 1 && count != classes)
    return FAIL_AT (l, argument, error,
        "there are %u limits for %u classes; give one, or one for each", count, classes);
  for (guint b = 0; b < l->info->bands; b++) {
    GstCubeArgument item = { NULL, items[count > 1 ? (guint) labels[b] - 1 : 0], argument->offset };
    if (!gst_cube_argument_read_number (l, &item, &limits[b], error))
      return FALSE;
  }
  return TRUE;
}

static gchar *
name_band (const GstCubeInfo *info, guint band)
{
  return info->band_names ? g_strdup (info->band_names[band]) : g_strdup_printf ("B%u", band + 1);
}

/* Rows that name no band, such as a header, are passed over. */
static gboolean
apply_groups (const GstCubeInfo *info, const GstCubeTable *table, GPtrArray *classes,
    gdouble *labels, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);

  for (guint b = 0; b < info->bands; b++)
    g_ptr_array_add (names, name_band (info, b));
  for (guint row = 0; row < table->rows->len; row++) {
    const gchar *name = gst_cube_table_get_cell (table, row, 0);
    const gchar *class = gst_cube_table_get_cell (table, row, 1);

    for (guint b = 0, label; *class && b < info->bands; b++) {
      if (!g_str_equal (names->pdata[b], name))
        continue;
      for (label = 1; label < classes->len && !g_str_equal (classes->pdata[label], class);)
        label++;
      if (label == classes->len)
        g_ptr_array_add (classes, g_strdup (class));
      if (labels[b] > 0 && labels[b] != label)
        return FAIL (error, OPS, "line %u puts '%s' in a second class; keep one",
            gst_cube_table_get_row (table, row)->line, name);
      labels[b] = label;
    }
  }
  for (guint b = 0; b < info->bands; b++) {
    if (labels[b] == 0)
      return FAIL (error, OPS,
          "no class is given for '%s'; add a row of that name, a comma and its class",
          (const gchar *) names->pdata[b]);
  }
  return TRUE;
}

/* Adds the classes' names, and gives each band its label. */
static gboolean
find_classes (GstCubeLowering *l, GPtrArray *classes, gdouble *labels, GError **error)
{
  const GstCubeArgument *groups = gst_cube_argument_find (l, "groups");

  g_ptr_array_add (classes, g_strdup ("Unclassified"));
  if (!groups) {
    for (guint b = 0; b < l->info->bands; b++) {
      g_ptr_array_add (classes, name_band (l->info, b));
      labels[b] = b + 1;
    }
    return TRUE;
  }

  g_autofree gchar *path = gst_cube_argument_read_path (l, groups);
  g_autofree gchar *text = gst_cube_text_load (path, MAX_FILE_SIZE, error);
  g_autoptr (GstCubeTable) table =
      text ? gst_cube_table_parse (text, path, GST_CUBE_TABLE_NAMES, error) : NULL;
  if (table && apply_groups (l->info, table, classes, labels, error))
    return TRUE;
  if (table)
    g_prefix_error (error, "%s: ", path);
  l->blame = groups->offset;
  return FALSE;
}

/* Rounding can carry a cosine past 1 or -1, where its angle stops. */
static gdouble
find_cosine_limit (gdouble angle, gint winner)
{
  if (angle < 0 || (angle == 0 && winner == LOWEST))
    return INFINITY;
  return angle > G_PI ? -INFINITY : cos (angle);
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  GstCubeInfo *info = l->info;
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);
  g_autofree gdouble *limits = g_new (gdouble, info->bands);
  g_autofree gdouble *labels = g_new0 (gdouble, info->bands);
  g_autoptr (GPtrArray) classes = g_ptr_array_new_null_terminated (0, g_free, TRUE);
  gint winner = LOWEST;

  if (!good || !gst_cube_argument_require (l, "winner", error) ||
      !gst_cube_argument_get_choice (l, "winner", "lowest highest", &winner, error) ||
      !find_classes (l, classes, labels, error))
    return FALSE;
  for (guint b = 0; b < info->bands; b++)
    limits[b] = winner == LOWEST ? INFINITY : -INFINITY;
  if (!read_limits (l, classes->len - 1, labels, limits, error))
    return FALSE;

  GstCubeNode *score = l->value;
  if (score->kind == GST_CUBE_NODE_MAP && score->function == GST_CUBE_ANGLE) {
    /* Cosines rank the other way round, and spare an arc cosine for each class. */
    score = score->arguments[0];
    winner = winner == LOWEST ? HIGHEST : LOWEST;
    for (guint b = 0; b < info->bands; b++)
      limits[b] = find_cosine_limit (limits[b], winner);
  }

  GstCubeNode *limit = gst_cube_graph_table (l->graph, limits, info->bands);
  GstCubeNode *within =
      winner == LOWEST ? MAP2 (LESS_EQUAL, score, limit) : MAP2 (LESS_EQUAL, limit, score);
  GstCubeNode *label =
      MAP2 (MULTIPLY, within, gst_cube_graph_table (l->graph, labels, info->bands));
  GstCubeNode *best = gst_cube_node_best (
      SELECT (winner == LOWEST ? score : MAP1 (NEGATE, score), good), SELECT (label, good));

  info->format = classes->len <= G_MAXUINT8 ? GST_CUBE_FORMAT_U8 : GST_CUBE_FORMAT_U16;
  info->no_data = classes->len <= G_MAXUINT8 ? G_MAXUINT8 : G_MAXUINT16;
  info->class_names = g_strdupv ((gchar **) classes->pdata);
  g_clear_pointer (&info->class_colours, g_strfreev);
  gst_cube_lowering_replace (
      l, MAP2 (FILL_NAN, best, NUMBER (l, info->no_data)), g_strsplit ("class", " ", 0));
  return TRUE;
}

const GstCubeOp gst_cube_op_classify = {
  .name = "classify",
  .summary = "The label of each pixel's lowest or highest band",
  .usage = "classify(lowest|highest, limit=0.15 or [0.1, 0.2, ...], groups=file)",
  .keys = "winner limit groups",
  .max_values = 1,
  .flags = GST_CUBE_OP_RESHAPES,
  .lower = lower,
};
