/* An ENVI pair that grows by lines.
 *
 * BSQ cannot grow, since its height is the distance between its bands. It is written in place while
 * the height is known, and its header then counts the lines written. Otherwise the file is BIL, and
 * says so, until it is closed. */
#include "envi.h"

#include "fail.h"
#include "io/npy/npy.h"
#include "io/raster.h"
#include "io/text.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define BLOCK_SIZE (8 << 20)

typedef struct {
  GstCubeOutput parent;
  gchar *header_path;
  gchar *data_path;
  gint header_fd;
  gint data_fd;
  GstCubeInfo file; /* the data file as it is now; it borrows from the parent's */
  gboolean live;
  gboolean failed;
  guint lines;
  GstCubeExposure exposure;
  gchar *details;
  gsize shape_size;
  guint offset; /* the size of NumPy's preamble, if there is one */
} Output;

static gboolean
is_planar (const GstCubeInfo *info)
{
  return info->layout == GST_CUBE_LAYOUT_BSQ && info->bands > 1;
}

/* In place and in one call, so that it is never torn, and needs no room on a full disk. */
static gboolean
update_header (Output *self, GError **error)
{
  g_autofree gchar *shape =
      gst_cube_envi_format_shape (&self->file, self->offset, self->lines, self->exposure);
  gsize old_size = self->shape_size;

  if (self->offset &&
      !gst_cube_npy_write_preamble (self->data_fd, self->data_path, &self->file, error))
    return FALSE;
  self->shape_size = strlen (shape);

  g_autofree gchar *text =
      g_strconcat (shape, self->shape_size != old_size ? self->details : "", NULL);
  return gst_cube_write_at (self->header_fd, self->header_path, 0, text, strlen (text), error) &&
      (self->shape_size >= old_size ||
          gst_cube_truncate (self->header_fd, self->header_path, strlen (text), error));
}

/* Writes a strip shaped as @from to a file shaped as @to, whose rows run along the same axis. */
static gboolean
put_strip (const Output *self, const GstCubeInfo *to, gint fd, const GstCubeInfo *from,
    const guint8 *samples, guint first_line, guint lines, GError **error)
{
  GstCubeRaster raster = gst_cube_raster_describe (to, fd, self->data_path);
  GstCubeRows strip = gst_cube_rows_of_strip (to, first_line, lines);

  raster.offset = self->offset;
  if (to->format == from->format && (to->layout == from->layout || lines == 1))
    return gst_cube_raster_write (&raster, &strip, samples, error);

  GstCubeStrides strides = gst_cube_info_get_strides (from, lines);
  gsize step = CLAMP (BLOCK_SIZE / raster.row_size, 1, strip.rows);
  g_autofree guint8 *block = g_malloc_n (step, raster.row_size);

  for (GstCubeRows part = strip; part.first_row < strip.rows; part.first_row += step) {
    part.rows = MIN (step, strip.rows - part.first_row);
    for (gsize i = 0; i < part.rows; i++) {
      GstCubePosition at = gst_cube_rows_locate (&part, to, i);
      gsize index = (at.line - first_line) * strides.line + at.column * strides.column +
          at.band * strides.band;
      const guint8 *row = samples + index * gst_cube_format_get_size (from->format);
      if (to->format == from->format)
        memcpy (block + i * raster.row_size, row, raster.row_size);
      else
        gst_cube_widen_halves (
            row, gst_cube_rows_get_length (to), (gfloat *) (block + i * raster.row_size));
    }
    if (!gst_cube_raster_write (&raster, &part, block, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
copy_lines (Output *self, const GstCubeInfo *to, gint fd, GError **error)
{
  GstCubeRaster from = gst_cube_raster_describe (&self->file, self->data_fd, self->data_path);
  gsize line_size = gst_cube_info_get_line_size (to);
  guint step = MAX (BLOCK_SIZE / line_size, 1);
  g_autofree guint8 *block = g_malloc_n (step, line_size);

  for (guint line = 0; line < self->lines; line += step) {
    GstCubeRows strip = gst_cube_rows_of_strip (&self->file, line, MIN (step, self->lines - line));
    if (!gst_cube_raster_read (&from, &strip, block, error) ||
        !put_strip (self, to, fd, &self->file, block, line, strip.lines, error))
      return FALSE;
  }
  return TRUE;
}

/* Through a second file, so that the first stays whole if this fails. */
static gboolean
rearrange (Output *self, GstCubeLayout layout, GError **error)
{
  g_autofree gchar *target = realpath (self->data_path, NULL);
  g_autofree gchar *path = g_strconcat (target ? target : self->data_path, ".XXXXXX", NULL);
  gint fd = g_mkstemp_full (path, O_RDWR | O_CLOEXEC, 0600);
  GstCubeInfo to = self->file;
  GStatBuf status;

  if (fd < 0)
    return gst_cube_fail_errno (error, "write", path);
  to.layout = layout;
  to.height = self->lines;
  if (fstat (self->data_fd, &status) == 0)
    fchmod (fd, status.st_mode & 0777);
  if (!copy_lines (self, &to, fd, error) ||
      (rename (path, target ? target : self->data_path) != 0 &&
          !gst_cube_fail_errno (error, "write", self->data_path))) {
    close (fd);
    unlink (path);
    return FALSE;
  }

  close (self->data_fd);
  self->data_fd = fd;
  self->file = to;
  gst_cube_guard_add (self->parent.guard, self->data_path);
  return update_header (self, error);
}

/* Strips leave holes in BSQ, which a full disk could make it impossible to close up. */
static gboolean
can_write_planar (Output *self, guint lines)
{
  guint height = self->parent.info->height;
  guint64 size;

  if (lines >= height || self->live ||
      !g_uint64_checked_mul (&size, gst_cube_info_get_line_size (&self->file), height))
    return lines == height;
  if (fallocate (self->data_fd, FALLOC_FL_KEEP_SIZE, 0, (off_t) size) == 0)
    return TRUE;
  /* ext4 keeps all the room that it did find, and would have none for the header. */
  G_GNUC_UNUSED gint ignored = ftruncate (self->data_fd, 0);
  return FALSE;
}

static gboolean
add_lines (
    Output *self, gconstpointer samples, guint lines, GstCubeExposure exposure, GError **error)
{
  if (self->lines == 0) {
    self->exposure = exposure;
    if (is_planar (&self->file) && !can_write_planar (self, lines))
      self->file.layout = GST_CUBE_LAYOUT_BIL;
    self->file.height = is_planar (&self->file) ? self->parent.info->height : 0;
    /* The header takes its room on the disk first. */
    if (!update_header (self, error))
      return FALSE;
  } else if (is_planar (&self->file) && self->lines + lines > self->file.height &&
      !rearrange (self, GST_CUBE_LAYOUT_BIL, error)) {
    return FALSE;
  }
  if (!gst_cube_exposure_equal (exposure, self->exposure))
    self->exposure = (GstCubeExposure){ 0 };

  gsize line_size = gst_cube_info_get_line_size (&self->file);
  if (!is_planar (&self->file) || lines == self->file.height)
    gst_cube_reserve (self->data_fd, self->offset + self->lines * line_size, lines * line_size);
  if (!put_strip (
          self, &self->file, self->data_fd, self->parent.info, samples, self->lines, lines, error))
    return FALSE;
  self->lines += lines;
  self->file.height = MAX (self->file.height, self->lines);
  return update_header (self, error);
}

static gboolean
append (GstCubeOutput *output, gconstpointer samples, guint lines, GstCubeExposure exposure,
    GError **error)
{
  Output *self = (Output *) output;

  self->failed = !add_lines (self, samples, lines, exposure, error);
  return !self->failed;
}

/* Keeps the whole lines of a strip that was not all written. */
static gboolean
salvage (Output *self, GError **error)
{
  gsize line_size = gst_cube_info_get_line_size (&self->file);
  GStatBuf status;

  if (fstat (self->data_fd, &status) != 0)
    return gst_cube_fail_errno (error, "write", self->data_path);
  self->file.height = self->lines = MAX (status.st_size - self->offset, 0) / line_size;
  return gst_cube_truncate (
             self->data_fd, self->data_path, self->offset + self->lines * line_size, error) &&
      update_header (self, error);
}

static gboolean
settle (Output *self, GError **error)
{
  if (self->failed && !is_planar (&self->file))
    return salvage (self, error);
  if (self->file.layout == self->parent.info->layout && self->file.height == self->lines)
    return TRUE;
  if (rearrange (self, self->parent.info->layout, error))
    return TRUE;
  if (!is_planar (&self->file))
    g_prefix_error (error, "%s is whole, but stays BIL instead of BSQ: ", self->header_path);
  return FALSE;
}

static gboolean
finish (GstCubeOutput *output, GError **error)
{
  Output *self = (Output *) output;
  gboolean finished = output->lines == 0 || settle (self, error);

  /* A network disk may report a failed write only now. */
  if (self->data_fd >= 0 && close (self->data_fd) != 0 && finished)
    finished = gst_cube_fail_errno (error, "write", self->data_path);
  if (self->header_fd >= 0)
    close (self->header_fd);
  g_free (self->header_path);
  g_free (self->data_path);
  g_free (self->details);
  return finished;
}

GstCubeOutput *
gst_cube_envi_create (const gchar *location, const GstCubeInfo *info, gboolean live, GError **error)
{
  g_autoptr (GstCubeOutput) output = gst_cube_output_new (sizeof (Output), info, append, finish);
  Output *self = (Output *) output;

  self->header_fd = self->data_fd = -1;
  self->file = *output->info;
  if (info->format == GST_CUBE_FORMAT_F16)
    self->file.format = GST_CUBE_FORMAT_F32;
  self->live = live;
  self->details = gst_cube_envi_format_details (info);
  self->offset = gst_cube_path_has_extension (location, "npy") ? GST_CUBE_NPY_PREAMBLE_SIZE : 0;

  /* Neither file is emptied until both are known to be writable. */
  if (!gst_cube_output_check_path (location, error) ||
      !gst_cube_envi_name_output (location, &self->header_path, &self->data_path, error) ||
      !gst_cube_output_check_path (self->header_path, error) ||
      !gst_cube_output_check_path (self->data_path, error) ||
      !gst_cube_output_open (output, self->header_path, &self->header_fd, error) ||
      !gst_cube_output_open (output, self->data_path, &self->data_fd, error) ||
      !gst_cube_truncate (self->header_fd, self->header_path, 0, error) ||
      !gst_cube_output_empty (self->data_fd, self->data_path, error))
    return NULL;
  return g_steal_pointer (&output);
}
