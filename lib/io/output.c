#include "output.h"

#include "envi/envi.h"
#include "fail.h"
#include "notes.h"
#include "parallel.h"
#include "raster.h"
#include "text.h"
#include "tiff/tiff.h"
#include "transpose.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK_SIZE (8 << 20)
#define BYTES_PER_SHARE (256 << 10)

GstCubeOutput *
gst_cube_output_create (
    const gchar *location, const GstCubeInfo *info, gboolean live, GError **error)
{
  g_autofree gchar *data = gst_cube_path_has_extension (location, "hdr")
      ? gst_cube_path_get_stem (location)
      : g_strdup (location);
  GstCubeInfo pixels = *info;

  if (!gst_cube_path_has_extension (data, GST_CUBE_TIFF_EXTENSIONS " npy csv"))
    return gst_cube_envi_create (location, info, live, error);

  pixels.layout = GST_CUBE_LAYOUT_BIP;
  if (info->format == GST_CUBE_FORMAT_F16)
    pixels.format = GST_CUBE_FORMAT_F32;
  if (gst_cube_path_has_extension (data, "npy"))
    return gst_cube_envi_create (data, &pixels, live, error);
  if (!g_str_equal (data, location))
    return FAIL_NULL (error, FILE, "%s would have no header; name that file instead", data);
  return gst_cube_path_has_extension (data, "csv") ? gst_cube_csv_create (data, &pixels, error)
                                                   : gst_cube_tiff_create (data, &pixels, error);
}

/* The samples may be a mapped file, and write() starts over at each page that is not yet in. */
static void
page_in (const guint8 *samples, gsize size)
{
#ifdef MADV_POPULATE_READ
  gsize lead = (guintptr) samples % getpagesize ();

  if (size >= BLOCK_SIZE)
    (void) madvise ((gpointer) (samples - lead), lead + size, MADV_POPULATE_READ);
#endif
}

/* Some lines of a strip, on their way to a file of pixels. */
typedef struct {
  const GstCubeInfo *info;
  GstCubeStrides strides;
  const guint8 *samples;
  guint8 *pixels;
  gsize line_size; /* of @pixels */
} Interleaving;

static void
interleave (gsize first, gsize end, gconstpointer data)
{
  const Interleaving *job = data;
  const GstCubeInfo *info = job->info;
  gsize size = gst_cube_format_get_size (info->format);
  g_autofree guint8 *halves =
      info->format == GST_CUBE_FORMAT_F16 ? g_malloc (job->line_size / 2) : NULL;

  for (gsize line = first; line < end; line++) {
    const guint8 *from = job->samples + line * job->strides.line * size;
    guint8 *pixels = job->pixels + line * job->line_size;

    if (info->layout != GST_CUBE_LAYOUT_BIP) {
      gst_cube_transpose (halves ? halves : pixels, info->bands, from, job->strides.band,
          info->bands, info->width, size);
      from = halves;
    }
    if (halves)
      gst_cube_widen_halves (from, job->line_size / sizeof (gfloat), (gfloat *) pixels);
  }
}

gboolean
gst_cube_output_write (GstCubeOutput *output, const GstCubeInfo *info, const guint8 *samples,
    guint lines, GstCubeExposure exposure, GError **error)
{
  if (lines > G_MAXINT - output->lines)
    return FAIL (error, FILE, "a file can hold %d lines; start another", G_MAXINT);
  output->lines += lines;
  if (output->info->layout == info->layout && output->info->format == info->format) {
    page_in (samples, lines * gst_cube_info_get_line_size (info));
    return output->append (output, samples, lines, exposure, error);
  }

  gsize line_size = gst_cube_info_get_line_size (output->info);
  guint step = CLAMP (BLOCK_SIZE / line_size, 1, lines);
  g_autofree guint8 *block = g_malloc_n (step, line_size);
  Interleaving job = { info, gst_cube_info_get_strides (info, lines), samples, block, line_size };

  for (guint line = 0; line < lines; line += step) {
    guint count = MIN (step, lines - line);

    job.samples = samples + line * job.strides.line * gst_cube_format_get_size (info->format);
    gst_cube_parallel_for (count, MAX (BYTES_PER_SHARE / line_size, 1), interleave, &job);
    if (!output->append (output, block, count, exposure, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_cube_output_close (GstCubeOutput *output, GError **error)
{
  gboolean finished = output->finish (output, error);

  gst_cube_guard_free (output->guard);
  gst_cube_info_free (output->info);
  g_free (output);
  return finished;
}

GstCubeOutput *
gst_cube_output_new (
    gsize size, const GstCubeInfo *info, GstCubeAppendFunc append, GstCubeFinishFunc finish)
{
  GstCubeOutput *output = g_malloc0 (size);

  *output = (GstCubeOutput){ gst_cube_info_copy (info), gst_cube_guard_new (), append, finish };
  return output;
}

void
gst_cube_output_free (GstCubeOutput *output)
{
  gst_cube_output_close (output, NULL);
}

gboolean
gst_cube_output_check_path (const gchar *path, GError **error)
{
  if (g_file_test (path, G_FILE_TEST_EXISTS) && !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return FAIL (error, FILE, "%s is not a regular file; name one, such as out.hdr", path);
  return !gst_cube_guard_covers (path) ||
      FAIL (error, FILE, "cannot write %s, since it is in use in this program; choose another name",
          path);
}

gboolean
gst_cube_output_open (GstCubeOutput *output, const gchar *path, gint *fd, GError **error)
{
  if ((*fd = open (path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
    return gst_cube_fail_errno (error, "write", path);
  gst_cube_guard_add (output->guard, path);
  return TRUE;
}

gboolean
gst_cube_truncate (gint fd, const gchar *path, guint64 size, GError **error)
{
  struct stat status;

  /* ext4 takes truncation for the replacing of a file, and has close() send it all to the disk. */
  if (fstat (fd, &status) == 0 && (guint64) status.st_size == size)
    return TRUE;
  /* A device has no length to set. */
  return ftruncate (fd, (off_t) size) == 0 || errno == EINVAL ||
      gst_cube_fail_errno (error, "write", path);
}

gboolean
gst_cube_output_empty (gint fd, const gchar *path, GError **error)
{
  g_autofree gchar *notes = g_strconcat (path, GST_CUBE_NOTES_SUFFIX, NULL);
  g_autofree gchar *overviews = g_strconcat (path, ".ovr", NULL);

  if (!gst_cube_truncate (fd, path, 0, error))
    return FALSE;
  /* GDAL would believe its notes and overviews of the old data over the new file. */
  unlink (notes);
  unlink (overviews);
  return TRUE;
}

gboolean
gst_cube_output_replace (GstCubeOutput *output, const gchar *path, gint *fd, GError **error)
{
  *fd = -1;
  if (!gst_cube_output_check_path (path, error) || !gst_cube_output_open (output, path, fd, error))
    return FALSE;
  if (gst_cube_output_empty (*fd, path, error))
    return TRUE;
  close (*fd);
  *fd = -1;
  return FALSE;
}
