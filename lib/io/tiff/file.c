#include "tiff.h"

#include "fail.h"
#include "io/text.h"

#include <unistd.h>

G_GNUC_PRINTF (4, 0)
static int
note_problem (TIFF *tiff, void *data, const char *module, const char *format, va_list arguments)
{
  GstCubeTiff *file = data;

  if (file && !file->problem)
    file->problem = g_strdup_vprintf (format, arguments);
  return TRUE;
}

gboolean
gst_cube_tiff_init (
    GstCubeTiff *file, gint fd, const gchar *path, const gchar *mode, GError **error)
{
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc ();

  file->path = g_strdup (path);
  TIFFOpenOptionsSetErrorHandlerExtR (options, note_problem, file);
  TIFFOpenOptionsSetWarningHandlerExtR (options, note_problem, NULL);
  file->tiff = TIFFFdOpenExt (fd, path, mode, options);
  TIFFOpenOptionsFree (options);
  if (file->tiff)
    return TRUE;
  if (mode[0] == 'w')
    gst_cube_fail_errno (error, "write", path);
  else
    gst_cube_tiff_fail (file, error);
  close (fd);
  return FALSE;
}

void
gst_cube_tiff_clear (GstCubeTiff *file)
{
  g_clear_pointer (&file->tiff, TIFFClose);
  g_clear_pointer (&file->path, g_free);
  g_clear_pointer (&file->problem, g_free);
}

gboolean
gst_cube_tiff_fail (GstCubeTiff *file, GError **error)
{
  g_autofree gchar *problem = g_steal_pointer (&file->problem);

  return FAIL (error, FILE, "%s is not a whole TIFF file (%s); copy or save it again", file->path,
      problem ? problem : "its data is missing");
}

gconstpointer
gst_cube_tiff_get_array (TIFF *tiff, guint tag, TIFFDataType type, guint *count)
{
  const TIFFField *field = TIFFFindField (tiff, tag, type);
  gconstpointer values = NULL;
  guint16 short_count = 0;

  *count = 0;
  if (!field)
    return NULL;
  if (!TIFFFieldPassCount (field)) {
    if (type == TIFF_ASCII && TIFFGetField (tiff, tag, &values))
      *count = strlen (values);
  } else if (TIFFFieldReadCount (field) == TIFF_VARIABLE2) {
    TIFFGetField (tiff, tag, count, &values);
  } else if (TIFFGetField (tiff, tag, &short_count, &values)) {
    *count = short_count;
  }
  return values;
}

gchar *
gst_cube_tiff_get_text (TIFF *tiff, guint tag)
{
  guint size;
  const gchar *text = gst_cube_tiff_get_array (tiff, tag, TIFF_ASCII, &size);

  return text ? g_utf8_make_valid (text, (gssize) strnlen (text, size)) : NULL;
}

void
gst_cube_tiff_set_array (
    TIFF *tiff, guint tag, TIFFDataType type, gconstpointer values, guint count)
{
  const TIFFFieldInfo field = { tag, TIFF_VARIABLE, TIFF_VARIABLE, type, FIELD_CUSTOM, TRUE,
    type != TIFF_ASCII, "extension" };

  if (!TIFFFindField (tiff, tag, TIFF_ANY))
    TIFFMergeFieldInfo (tiff, &field, 1);
  if (TIFFFieldPassCount (TIFFFindField (tiff, tag, TIFF_ANY)))
    TIFFSetField (tiff, tag, count, values);
  else
    TIFFSetField (tiff, tag, values);
}

void
gst_cube_tiff_set_text (TIFF *tiff, guint tag, const gchar *text)
{
  gst_cube_tiff_set_array (tiff, tag, TIFF_ASCII, text, strlen (text) + 1);
}
