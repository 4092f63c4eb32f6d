/* Reads a stage's arguments. */
#include "io/text.h"
#include "ops/op.h"

static gint
find_word (const gchar *words, const gchar *word)
{
  g_auto (GStrv) list = g_strsplit (words, " ", 0);

  for (gint i = 0; list[i]; i++) {
    if (g_ascii_strcasecmp (list[i], word) == 0)
      return i;
  }
  return -1;
}

const GstCubeArgument *
gst_cube_argument_find (GstCubeLowering *l, const gchar *key)
{
  const GstCubeStage *stage = l->stage;
  guint position = find_word (l->op->keys, key);

  if (l->op->max_values != GST_CUBE_ANY_NUMBER && position < stage->values->len)
    return &g_array_index (stage->values, GstCubeArgument, position);
  for (guint i = 0; i < stage->arguments->len; i++) {
    const GstCubeArgument *argument = &g_array_index (stage->arguments, GstCubeArgument, i);
    if (g_strcmp0 (argument->key, key) == 0)
      return argument;
  }
  return NULL;
}

const GstCubeArgument *
gst_cube_argument_require (GstCubeLowering *l, const gchar *key, GError **error)
{
  const GstCubeArgument *argument = gst_cube_argument_find (l, key);

  return argument
      ? argument
      : FAIL_NULL (error, OPS, "the argument %s is missing; the form is %s", key, l->op->usage);
}

gchar *
gst_cube_argument_read_path (GstCubeLowering *l, const GstCubeArgument *argument)
{
  gchar *path = gst_cube_unquote (argument->text);

  gst_cube_guard_add_input (l->guard, path);
  return path;
}

gboolean
gst_cube_argument_read_number (
    GstCubeLowering *l, const GstCubeArgument *argument, gdouble *number, GError **error)
{
  if (argument && !(gst_cube_text_to_number (argument->text, '.', number) && isfinite (*number)))
    return FAIL_AT (
        l, argument, error, "'%s' is not a number; write one such as 0.15", argument->text);
  return TRUE;
}

gboolean
gst_cube_argument_read_range (
    GstCubeLowering *l, const GstCubeArgument *argument, gdouble *from, gdouble *to, GError **error)
{
  if (!argument)
    return TRUE;

  g_auto (GStrv) ends = g_strsplit (argument->text, "..", 2);
  if (!ends[1] || !gst_cube_text_to_number (ends[0], '.', from) ||
      !gst_cube_text_to_number (ends[1], '.', to) || !isfinite (*to - *from) || *from == *to)
    return FAIL_AT (l, argument, error,
        "'%s' is not a range; write two different numbers, such as 0..1", argument->text);
  return TRUE;
}

gboolean
gst_cube_argument_get_positive (
    GstCubeLowering *l, const gchar *key, gdouble *number, GError **error)
{
  const GstCubeArgument *argument = gst_cube_argument_find (l, key);

  if (!gst_cube_argument_read_number (l, argument, number, error))
    return FALSE;
  return !argument || *number > 0 || FAIL_AT (l, argument, error, "%s must be above 0", key);
}

gboolean
gst_cube_argument_get_count (GstCubeLowering *l, const gchar *key, guint *count, GError **error)
{
  const GstCubeArgument *argument = gst_cube_argument_find (l, key);
  guint64 value;

  if (!argument)
    return TRUE;
  if (!g_ascii_string_to_unsigned (argument->text, 10, 0, G_MAXINT, &value, NULL))
    return FAIL_AT (
        l, argument, error, "%s must be a whole number from 0 up, not '%s'", key, argument->text);
  *count = value;
  return TRUE;
}

gboolean
gst_cube_argument_get_choice (
    GstCubeLowering *l, const gchar *key, const gchar *choices, gint *choice, GError **error)
{
  const GstCubeArgument *argument = gst_cube_argument_find (l, key);

  if (!argument)
    return TRUE;
  *choice = find_word (choices, argument->text);
  return *choice >= 0 ||
      FAIL_AT (
          l, argument, error, "%s cannot be '%s'; it is one of: %s", key, argument->text, choices);
}
