#include "camera/take.h"

#include "fail.h"
#include "io/reader-private.h"

#include <gst/cube/memory.h>
#include <gst/cube/writer.h>

#include <math.h>

typedef struct {
  gdouble sum;
  guint32 count; /* it leaves out what is missing */
  gfloat peak;
} Sample;

struct _GstCubeTake {
  gchar *name;
  guint frames;
  gchar *location;
  gchar *argument; /* set once */

  GstCubeInfo *image; /* the mean's; NULL before the first frame */
  Sample *samples;
  gdouble *row; /* room to unpack one */
  gdouble exposure;
  guint64 lines;
};

/**
 * gst_cube_take_new:
 * @name: the argument of `calibrate` that it is for: "dark", "white" or "white-dark"
 * @frames: how many images to average, or lines of an endless stream
 * @location: (type filename) (nullable): the ENVI file for gst_cube_take_save()
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeTake *
gst_cube_take_new (const gchar *name, guint frames, const gchar *location, GError **error)
{
  static const gchar *const names[] = { "dark", "white", "white-dark", NULL };

  if (!name || !g_strv_contains (names, name))
    return FAIL_NULL (error, OPS,
        "there is no reference named '%s'; take dark, white or white-dark", name ? name : "");
  if (frames == 0)
    return FAIL_NULL (error, OPS, "a reference is the mean of 1 frame or more, and not of 0");

  GstCubeTake take = { g_strdup (name), frames,
    location && *location ? g_strdup (location) : NULL };
  return g_atomic_rc_box_dup (sizeof take, &take);
}

/**
 * gst_cube_take_ref: (skip)
 */
GstCubeTake *
gst_cube_take_ref (GstCubeTake *take)
{
  return g_atomic_rc_box_acquire (take);
}

/**
 * gst_cube_take_restart:
 *
 * Forgets the frames so far, as it must before frames of another shape.
 */
void
gst_cube_take_restart (GstCubeTake *take)
{
  g_clear_pointer (&take->image, gst_cube_info_free);
  g_clear_pointer (&take->samples, g_free);
  g_clear_pointer (&take->row, g_free);
  take->lines = 0;
}

static void
clear_take (gpointer data)
{
  GstCubeTake *take = data;

  gst_cube_take_restart (take);
  g_free (take->name);
  g_free (take->location);
  g_free (take->argument);
}

/**
 * gst_cube_take_unref: (skip)
 */
void
gst_cube_take_unref (GstCubeTake *take)
{
  g_atomic_rc_box_release_full (take, clear_take);
}

const gchar *
gst_cube_take_get_name (GstCubeTake *take)
{
  return take->name;
}

gboolean
gst_cube_take_is_complete (GstCubeTake *take)
{
  return take->image && take->lines == (guint64) take->frames * take->image->height;
}

gboolean
gst_cube_take_replaces (GstCubeTake *take, const gchar *argument)
{
  if (g_once_init_enter (&take->argument))
    g_once_init_leave (&take->argument, g_strdup (argument));
  return g_str_equal (take->argument, argument);
}

static gboolean
begin (GstCubeTake *take, const GstCubeInfo *info, GError **error)
{
  gst_cube_take_restart (take);
  take->row = g_try_new (gdouble, gst_cube_rows_get_length (info));
  take->samples =
      g_try_malloc0_n (MAX (info->height, 1), sizeof (Sample) * info->width * info->bands);
  if (!take->row || !take->samples)
    return FAIL (error, NO_MEMORY, "there is no memory to average images of %ux%u in %u bands",
        info->width, info->height, info->bands);

  GstCubeInfo *image = take->image = gst_cube_info_copy (info);
  image->format = GST_CUBE_FORMAT_F32;
  image->no_data = NAN;
  image->height = MAX (info->height, 1);
  /* In BIL, calibrate could not tell an image from a line camera's lines. */
  if (info->layout == GST_CUBE_LAYOUT_BIL && image->height > 1)
    image->layout = GST_CUBE_LAYOUT_BSQ;
  g_clear_pointer (&image->class_names, g_strfreev);
  return TRUE;
}

/* A row's samples are neighbours here as they are in a strip. */
static Sample *
find_row (GstCubeTake *take, GstCubePosition at)
{
  GstCubeStrides strides = gst_cube_info_get_strides (take->image, take->image->height);

  return take->samples + at.line % take->image->height * strides.line + at.column * strides.column +
      at.band * strides.band;
}

static void
add_lines (GstCubeTake *take, const GstCubeInfo *info, const GstCubeRows *rows, guint count,
    const guint8 *stored)
{
  gsize length = gst_cube_rows_get_length (info);
  gsize row_size = length * gst_cube_format_get_size (info->format);
  gdouble no_data = info->format == GST_CUBE_FORMAT_F32 ? (gfloat) info->no_data : info->no_data;

  for (gsize row = 0; row < rows->rows; row++) {
    GstCubePosition at = gst_cube_rows_locate (rows, info, row);
    if (at.line - rows->first_line >= count)
      continue;

    Sample *sample = find_row (take, at);
    gst_cube_format_unpack (info->format, stored + row * row_size, length, take->row);
    for (gsize i = 0; i < length; i++) {
      gdouble value = take->row[i];
      if (!isfinite (value) || value == no_data)
        continue;
      sample[i].sum += value;
      sample[i].count++;
      sample[i].peak = MAX (sample[i].peak, (gfloat) value);
    }
  }
  take->lines += count;
}

/**
 * gst_cube_take_push:
 * @strip: the lines of @info that @buffer holds
 *
 * Adds as many of them as are still needed. A take starts with an image's first line, and starts
 * again if the exposure changes.
 */
gboolean
gst_cube_take_push (GstCubeTake *take, const GstCubeInfo *info, const GstCubeStrip *strip,
    GstBuffer *buffer, GError **error)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (buffer);
  gdouble exposure = meta ? meta->exposure : 0;
  guint first_line = info->height ? strip->first_line : 0;
  GstMapInfo map;

  if (exposure != take->exposure)
    gst_cube_take_restart (take);
  take->exposure = exposure;
  if (!take->image && first_line != 0)
    return TRUE;
  if ((!take->image && !begin (take, info, error)) || !gst_cube_buffer_read (buffer, &map, error))
    return FALSE;

  GstCubeRows rows = gst_cube_rows_of_strip (info, first_line, strip->lines);
  guint64 needed = (guint64) take->frames * take->image->height - take->lines;
  add_lines (take, info, &rows, MIN (strip->lines, needed), map.data);
  gst_buffer_unmap (buffer, &map);
  return TRUE;
}

typedef struct {
  GstCubeReader parent;
  GstCubeTake *take;
  gboolean peaks;
} Reader;

static gboolean
read_rows (GstCubeReader *base, const GstCubeRows *rows, gpointer samples, GError **error)
{
  const Reader *reader = (Reader *) base;
  gsize length = gst_cube_rows_get_length (base->info);
  gfloat *next = samples;

  for (gsize row = 0; row < rows->rows; row++) {
    const Sample *sample = find_row (reader->take, gst_cube_rows_locate (rows, base->info, row));
    for (gsize i = 0; i < length; i++)
      *next++ = reader->peaks ? sample[i].peak : (gfloat) (sample[i].sum / sample[i].count);
  }
  return TRUE;
}

static void
close_reader (GstCubeReader *reader)
{
  gst_cube_take_unref (((Reader *) reader)->take);
}

GstCubeReader *
gst_cube_take_open (GstCubeTake *take, gboolean peaks)
{
  Reader reader = {
    { gst_cube_info_copy (take->image), take->exposure, .read = read_rows, .close = close_reader },
    gst_cube_take_ref (take),
    peaks,
  };

  return g_memdup2 (&reader, sizeof reader);
}

/**
 * gst_cube_take_save:
 * @take: complete
 *
 * Writes the mean, in F32, if the take has a location.
 */
gboolean
gst_cube_take_save (GstCubeTake *take, GError **error)
{
  if (!take->location)
    return TRUE;

  const GstCubeInfo *image = take->image;
  gsize size = gst_cube_info_get_line_size (image) * image->height;
  gpointer means = g_try_malloc (size);
  if (!means)
    return FAIL (error, NO_MEMORY, "there is no memory to save a reference of %zu bytes in %s",
        size, take->location);

  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (means, size);
  g_autoptr (GstCubeWriter) writer = gst_cube_writer_new (take->location, FALSE, error);
  g_autoptr (GstCubeReader) reader = gst_cube_take_open (take, FALSE);
  if (!writer || !gst_cube_reader_read (reader, 0, image->height, means, error))
    return FALSE;
  gst_buffer_add_cube_meta (buffer, 0, 0, image->height)->exposure = take->exposure;
  gst_cube_writer_set_info (writer, image);
  return gst_cube_writer_write (writer, buffer, error) && gst_cube_writer_finish (writer, error);
}

/**
 * gst_cube_take_describe:
 *
 * Returns: (transfer full): a `cube-reference-taken` with its `reference`, `frames` and `location`
 */
GstStructure *
gst_cube_take_describe (GstCubeTake *take)
{
  return gst_structure_new ("cube-reference-taken", "reference", G_TYPE_STRING, take->name,
      "frames", G_TYPE_UINT, take->frames, "location", G_TYPE_STRING, take->location, NULL);
}
