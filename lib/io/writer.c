/* Which buffers go to which file. */
#include "appending.h"
#include "compare.h"
#include "envi/envi.h"
#include "fail.h"
#include "text.h"

#include <gst/cube/memory.h>
#include <gst/cube/meta.h>
#include <gst/cube/writer.h>

/* Smaller strips take less time to write than to hand to a thread. */
#define SMALLEST_BEHIND (1 << 20)

struct _GstCubeWriter {
  gchar *location;
  gboolean live;
  GRegex *placeholder;
  gboolean per_image;

  GstCubeInfo *info;
  GstCubeExposure exposure; /* of buffers that state none */
  const gchar *misfit; /* how @info differs from the open file's */
  GstCubeStrip strip;
  guint64 missing_lines;

  GstCubeOutput *output;
  GstCubeInfo *output_info;
  gchar *path;
  guint64 files;
  GstCubeAppending *behind; /* it has @output until it is waited for */
  GHashTable *sources; /* of each path written, where no number keeps them apart */
};

/* The writer of each series of files, by the path of its first. A guard covers only an open file.
 */
G_LOCK_DEFINE_STATIC (series);
static GHashTable *series;

static gboolean
claim_series (GstCubeWriter *writer, const gchar *first, GError **error)
{
  g_autofree gchar *path = g_canonicalize_filename (first, NULL);

  G_LOCK (series);
  if (!series)
    series = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  const GstCubeWriter *owner = g_hash_table_lookup (series, path);
  if (!owner)
    g_hash_table_insert (series, g_steal_pointer (&path), writer);
  G_UNLOCK (series);
  return !owner || owner == writer ||
      FAIL (error, FILE, "another sink in this program writes %s too; choose another location",
          first);
}

static gboolean
is_owned_by (gpointer path, gpointer owner, gpointer writer)
{
  return owner == writer;
}

/**
 * gst_cube_writer_new:
 * @location: (type filename): an ENVI header or data file, or a TIFF, NPY or CSV file. With
 *   `%d` (a number from 0, or as `%04d`) or `%s` (the source's name) each image gets a file;
 *   otherwise they are stacked in one.
 * @live: whether the stream cannot be had again, so that safety counts for more than speed
 *
 * Returns: (transfer full) (nullable):
 */
GstCubeWriter *
gst_cube_writer_new (const gchar *location, gboolean live, GError **error)
{
  if (!location || !location[0])
    return FAIL_NULL (error, FILE, "there is no file to write; set a location, such as out.hdr");
  if (g_regex_match_simple ("(?<!%)(%%)*%[1-9]\\d?d", location, G_REGEX_RAW, 0))
    return FAIL_NULL (error, FILE,
        "%s would pad numbers with spaces; write %%04d for zeros, or %%%% for a percent sign",
        location);

  GstCubeWriter *writer = g_new0 (GstCubeWriter, 1);
  writer->location = g_strdup (location);
  writer->live = live;
  writer->placeholder = g_regex_new ("%(%|s|(?:0\\d\\d?)?d)", G_REGEX_RAW, 0, NULL);
  writer->per_image =
      g_regex_match_simple ("(?<!%)(%%)*%(s|(0\\d\\d?)?d)", location, G_REGEX_RAW, 0);
  writer->sources = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  return writer;
}

static gboolean
catch_up (GstCubeWriter *writer, GError **error)
{
  return !writer->behind || gst_cube_appending_finish (g_steal_pointer (&writer->behind), error);
}

/**
 * gst_cube_writer_finish:
 *
 * Closes the open file, with the lines that it has. A later buffer needs a file of another name.
 */
gboolean
gst_cube_writer_finish (GstCubeWriter *writer, GError **error)
{
  gboolean written = catch_up (writer, error);
  gboolean closed = !writer->output ||
      gst_cube_output_close (g_steal_pointer (&writer->output), written ? error : NULL);

  g_clear_pointer (&writer->output_info, gst_cube_info_free);
  writer->misfit = NULL;
  return written && closed;
}

/**
 * gst_cube_writer_flush:
 *
 * The next buffer starts another image, whichever lines it holds. What was written stays.
 */
void
gst_cube_writer_flush (GstCubeWriter *writer)
{
  writer->strip = (GstCubeStrip){ 0 };
}

/**
 * gst_cube_writer_free: (skip)
 *
 * Finishes the open file too, but cannot say whether that worked.
 */
void
gst_cube_writer_free (GstCubeWriter *writer)
{
  gst_cube_writer_finish (writer, NULL);
  G_LOCK (series);
  if (series)
    g_hash_table_foreach_remove (series, is_owned_by, writer);
  G_UNLOCK (series);
  g_clear_pointer (&writer->info, gst_cube_info_free);
  g_hash_table_unref (writer->sources);
  g_regex_unref (writer->placeholder);
  g_free (writer->location);
  g_free (writer->path);
  g_free (writer);
}

/**
 * gst_cube_writer_set_info:
 *
 * Describes the buffers that follow.
 */
void
gst_cube_writer_set_info (GstCubeWriter *writer, const GstCubeInfo *info)
{
  GstCubeInfo *copy = gst_cube_info_copy (info);

  writer->exposure = gst_cube_exposure_of_origin (info);
  g_clear_pointer (&copy->origin, g_free);
  if (writer->info &&
      (writer->info->height != info->height || gst_cube_info_find_difference (writer->info, copy)))
    writer->strip = (GstCubeStrip){ 0 };
  g_clear_pointer (&writer->info, gst_cube_info_free);
  writer->info = copy;
  writer->misfit =
      writer->output ? gst_cube_info_find_difference (writer->output_info, copy) : NULL;
}

/**
 * gst_cube_writer_is_per_image:
 *
 * Returns: whether each image gets a file of its own
 */
gboolean
gst_cube_writer_is_per_image (GstCubeWriter *writer)
{
  return writer->per_image;
}

/**
 * gst_cube_writer_get_missing_lines:
 *
 * Returns: how many lines the buffers have skipped. Files hold only the lines that came.
 */
guint64
gst_cube_writer_get_missing_lines (GstCubeWriter *writer)
{
  return writer->missing_lines;
}

typedef struct {
  guint64 number;
  const gchar *source;
  gboolean numbered;
  gboolean nameless;
} Naming;

static gboolean
fill_placeholder (const GMatchInfo *match, GString *path, gpointer data)
{
  g_autofree gchar *kind = g_match_info_fetch (match, 1);
  Naming *naming = data;

  if (kind[0] == '%') {
    g_string_append_c (path, '%');
  } else if (kind[0] != 's') {
    g_string_append_printf (
        path, "%0*" G_GUINT64_FORMAT, (gint) g_ascii_strtoull (kind, NULL, 10), naming->number);
    naming->numbered = TRUE;
  } else if (naming->source) {
    g_autofree gchar *name = g_path_get_basename (naming->source);
    g_autofree gchar *stem = gst_cube_envi_get_image_name (name);
    g_string_append (path, stem);
  } else {
    naming->nameless = TRUE;
  }
  return FALSE;
}

/**
 * gst_cube_writer_locate:
 * @source: (type filename): the file that an image comes from
 *
 * Returns: (transfer full) (type filename): the path at which that image would be written, if it
 * were the first
 */
gchar *
gst_cube_writer_locate (GstCubeWriter *writer, const gchar *source)
{
  return g_regex_replace_eval (writer->placeholder, writer->location, -1, 0, 0, fill_placeholder,
      &(Naming){ 0, source }, NULL);
}

static gboolean
open_file (GstCubeWriter *writer, const gchar *source, GError **error)
{
  Naming naming = { writer->files, source };

  if (!writer->per_image && writer->files)
    return FAIL (error, FILE,
        "%s is finished, and frames that came after the end would replace it; add %%d to the "
        "location",
        writer->path);

  g_free (writer->path);
  writer->path = g_regex_replace_eval (
      writer->placeholder, writer->location, -1, 0, 0, fill_placeholder, &naming, NULL);
  if (naming.nameless)
    return FAIL (error, FILE, "these frames come from no file, so %s has no name for %%s; use %%d",
        writer->location);

  g_autofree gchar *first = gst_cube_writer_locate (writer, source);
  if (writer->per_image && !claim_series (writer, first, error))
    return FALSE;

  if (writer->per_image && !naming.numbered) {
    const gchar *earlier = g_hash_table_lookup (writer->sources, writer->path);
    if (earlier)
      return FAIL (error, FILE,
          "%s already holds an image from %s, which one from %s would replace; add %%d to the "
          "location",
          writer->path, earlier, source);
    g_hash_table_insert (writer->sources, g_strdup (writer->path), g_strdup (source));
  }

  if (!(writer->output = gst_cube_output_create (writer->path, writer->info, writer->live, error)))
    return FALSE;
  writer->output_info = gst_cube_info_copy (writer->info);
  writer->files++;
  return TRUE;
}

/* Moves on to @buffer's lines, and closes the open file if they belong to another. */
static gboolean
advance (GstCubeWriter *writer, GstBuffer *buffer, GError **error)
{
  guint64 expected = writer->strip.first_line + writer->strip.lines, height = writer->info->height;

  if (!gst_cube_strip_advance (&writer->strip, writer->info, buffer, error))
    return FALSE;

  guint64 first = writer->strip.first_line;
  gboolean new_image = first < expected || expected == 0;
  if (!new_image)
    writer->missing_lines += first - expected;
  else if (height)
    writer->missing_lines += first + (expected ? height - expected : 0);

  if (writer->per_image && new_image)
    return gst_cube_writer_finish (writer, error);
  if (writer->misfit)
    return FAIL (error, FRAME,
        "an image that differs in its %s cannot be stacked in %s, which keeps those before it; put "
        "%%d or "
        "%%s in the location for a file per image",
        writer->misfit, writer->path);
  return TRUE;
}

static GstCubeExposure
get_exposure (GstCubeWriter *writer, const GstCubeMeta *meta)
{
  return meta && meta->exposure > 0 ? (GstCubeExposure){ meta->exposure } : writer->exposure;
}

static gboolean
write_now (GstCubeWriter *writer, GstBuffer *buffer, GError **error)
{
  const GstCubeMeta *meta = gst_buffer_get_cube_meta (buffer);
  GstMapInfo map;

  if (!gst_cube_buffer_read (buffer, &map, error))
    return FALSE;

  gboolean written = (writer->output || open_file (writer, meta ? meta->source : NULL, error)) &&
      gst_cube_output_write (writer->output, writer->info, map.data, writer->strip.lines,
          get_exposure (writer, meta), error);
  gst_buffer_unmap (buffer, &map);
  return written;
}

static gboolean
take (GstCubeWriter *writer, GstBuffer *buffer, gboolean may_lag, GError **error)
{
  if (!writer->info)
    return FAIL (error, FRAME, "a buffer came before any caps; set " GST_CUBE_MEDIA_TYPE " caps");
  /* This buffer comes down from its device while the last is being written. */
  if ((writer->behind && gst_buffer_n_memory (buffer) &&
          !gst_cube_memory_prefetch (gst_buffer_peek_memory (buffer, 0), error)) ||
      !catch_up (writer, error) || !advance (writer, buffer, error))
    return FALSE;

  gboolean last = writer->strip.first_line + writer->strip.lines == writer->info->height;
  if (may_lag && writer->output && !last) {
    writer->behind = gst_cube_appending_start (writer->output, writer->info, buffer,
        writer->strip.lines, get_exposure (writer, gst_buffer_get_cube_meta (buffer)), error);
    return writer->behind != NULL;
  }
  return write_now (writer, buffer, error) &&
      (!writer->per_image || !last || gst_cube_writer_finish (writer, error));
}

/**
 * gst_cube_writer_write:
 * @buffer: an image or a strip, resident or not, as last described
 */
gboolean
gst_cube_writer_write (GstCubeWriter *writer, GstBuffer *buffer, GError **error)
{
  return take (writer, buffer, FALSE, error);
}

/**
 * gst_cube_writer_submit:
 *
 * As gst_cube_writer_write(), but unless the stream is live, a large strip that does not end its
 * image may be written while the caller makes the next. If that fails, so does the next call that
 * writes or finishes.
 */
gboolean
gst_cube_writer_submit (GstCubeWriter *writer, GstBuffer *buffer, GError **error)
{
  return take (
      writer, buffer, !writer->live && gst_buffer_get_size (buffer) >= SMALLEST_BEHIND, error);
}
