#include "ops/spatial.h"

#include "frame/grid.h"
#include "ops/wavelengths.h"

#include <gst/cube/reader.h>

gboolean
gst_cube_region_fit (GstCubeLowering *l, GstCubeRegion *region, GError **error)
{
  const GstCubeInfo *info = l->info;
  gboolean fits_across = region->x < info->width && region->width <= info->width - region->x;
  gboolean fits_down =
      !info->height || (region->y < info->height && region->height <= info->height - region->y);

  if (!fits_across || !fits_down)
    return FAIL (error, OPS,
        "the region of %u x %u at (%u, %u) does not lie in the image of %u x %u; x and y count "
        "from 0",
        region->width, region->height, region->x, region->y, info->width, info->height);
  if (!info->height && region->height)
    l->anchored_by = l->op->name;
  if (!region->width)
    region->width = info->width - region->x;
  if (!region->height && info->height)
    region->height = info->height - region->y;
  return TRUE;
}

gboolean
gst_cube_region_get (GstCubeLowering *l, GstCubeRegion *region, GError **error)
{
  *region = (GstCubeRegion){ 0 };
  return gst_cube_argument_get_count (l, "x", &region->x, error) &&
      gst_cube_argument_get_count (l, "y", &region->y, error) &&
      gst_cube_argument_get_count (l, "width", &region->width, error) &&
      gst_cube_argument_get_count (l, "height", &region->height, error) &&
      gst_cube_region_fit (l, region, error);
}

void
gst_cube_lowering_move_grid (
    GstCubeLowering *l, GstCubeInfo *info, guint x, guint y, guint across, guint down)
{
  GstCubeGrid grid;

  if (across != down && gst_cube_info_get_grid (info, &grid) && grid.angle != 0) {
    g_clear_pointer (&info->map_info, g_free);
    gst_cube_lowering_warn (l,
        "programs disagree on where oblong pixels lie in a rotated grid, so the result has no map "
        "info; make x and y equal to keep it");
  } else if (!gst_cube_info_move_grid (info, x, y, across, down)) {
    gst_cube_lowering_warn (l, "the map info could not be read, so the result has none");
  }
}

gboolean
gst_cube_lowering_refuse_labels (GstCubeLowering *l, GError **error)
{
  return !l->info->class_names ||
      FAIL (error, OPS, "labels cannot be averaged; put this before classify, or use majority");
}

void
gst_cube_lowering_decode_for_routine (GstCubeLowering *l)
{
  if (!isnan (l->info->no_data) || l->info->scale != 1)
    gst_cube_lowering_decode (l);
  g_clear_pointer (&l->info->class_names, g_strfreev);
}

static gboolean
read_marks (GstCubeReader *reader, guint16 *marks, GError **error)
{
  const GstCubeInfo *image = gst_cube_reader_get_info (reader);
  GstCubeStrides strides = gst_cube_info_get_strides (image, 1);
  gsize samples = (gsize) image->width * image->bands;
  g_autofree gpointer raw = g_try_malloc (gst_cube_info_get_line_size (image));
  g_autofree gdouble *line = g_try_new (gdouble, samples);

  if (!raw || !line)
    return FAIL (error, NO_MEMORY, "there is no memory for a line of it; use a smaller one");
  for (guint y = 0; y < image->height; y++) {
    if (!gst_cube_reader_read (reader, y, 1, raw, error))
      return FALSE;
    gst_cube_format_unpack (image->format, raw, samples, line);
    for (gsize i = 0; i < samples; i++) {
      gdouble mark = line[i / image->bands * strides.column + i % image->bands * strides.band];
      gboolean missing = isnan (mark) || mark == image->no_data;
      if (!missing && (mark < 0 || mark >= G_MAXUINT16 || mark != floor (mark)))
        return FAIL (error, OPS,
            "it holds %s on line %u, and may hold only whole numbers from 0 to 65534", SHOW (mark),
            y);
      *marks++ = missing ? G_MAXUINT16 : (guint16) mark;
    }
  }
  return TRUE;
}

GBytes *
gst_cube_marks_load (
    GstCubeLowering *l, const GstCubeArgument *file, GstCubeInfo **info, GError **error)
{
  g_autofree gchar *path = gst_cube_argument_read_path (l, file);
  g_autoptr (GstCubeReader) reader = gst_cube_reader_open (path, error);

  l->blame = file->offset;
  if (!reader)
    return NULL;

  const GstCubeInfo *image = gst_cube_reader_get_info (reader);
  if (image->width != l->info->width || (image->height != l->info->height && image->height != 1))
    return FAIL_NULL (error, OPS,
        "%s is %u x %u, and the image is %u x %u; it needs that size, or that width and one line",
        path, image->width, image->height, l->info->width, l->info->height);

  gsize line_size = sizeof (guint16) * image->width * image->bands;
  g_autofree guint16 *marks = g_try_malloc_n (image->height, line_size);
  if (!marks)
    return FAIL_NULL (error, NO_MEMORY, "there is no memory for %s; use a smaller one", path);
  if (!read_marks (reader, marks, error)) {
    g_prefix_error (error, "%s: ", path);
    return NULL;
  }
  *info = gst_cube_info_copy (image);
  return g_bytes_new_take (g_steal_pointer (&marks), image->height * line_size);
}
