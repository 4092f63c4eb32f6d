#include "tiff.h"

#include "fail.h"
#include "io/text.h"

#include <errno.h>
#include <sys/stat.h>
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

static tmsize_t
read_bytes (thandle_t handle, void *bytes, tmsize_t size)
{
  GstCubeTiff *file = handle;
  tmsize_t done = 0;

  while (done < size) {
    gssize count = pread (file->fd, (guint8 *) bytes + done, size - done, (off_t) file->position);
    if (count < 0 && errno == EINTR)
      continue;
    if (count <= 0)
      break;
    done += count;
    file->position += count;
  }
  return done;
}

static tmsize_t
refuse_write (thandle_t handle, void *bytes, tmsize_t size)
{
  return -1;
}

static toff_t
get_size (thandle_t handle)
{
  struct stat status;

  return fstat (((GstCubeTiff *) handle)->fd, &status) == 0 ? status.st_size : 0;
}

static toff_t
seek (thandle_t handle, toff_t offset, int whence)
{
  GstCubeTiff *file = handle;

  offset += whence == SEEK_CUR ? file->position : whence == SEEK_END ? get_size (file) : 0;
  return offset <= G_MAXINT64 ? (file->position = offset) : (toff_t) -1;
}

static int
leave_open (thandle_t handle)
{
  return 0;
}

gboolean
gst_cube_tiff_init (GstCubeTiff *file, gint fd, const gchar *path, gboolean writing, GError **error)
{
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc ();

  *file = (GstCubeTiff){ .fd = fd, .path = g_strdup (path) };
  TIFFOpenOptionsSetErrorHandlerExtR (options, note_problem, file);
  TIFFOpenOptionsSetWarningHandlerExtR (options, note_problem, NULL);
  /* Not mapped, so that a file which is cut short while in use gives an error and not a signal. */
  file->tiff = writing ? TIFFFdOpenExt (fd, path, "w8", options)
                       : TIFFClientOpenExt (path, "rm", file, read_bytes, refuse_write, seek,
                             leave_open, get_size, NULL, NULL, options);
  TIFFOpenOptionsFree (options);
  return file->tiff ||
      (writing ? gst_cube_fail_errno (error, "write", path) : gst_cube_tiff_fail (file, error));
}

void
gst_cube_tiff_clear (GstCubeTiff *file)
{
  g_clear_pointer (&file->tiff, TIFFCleanup);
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
