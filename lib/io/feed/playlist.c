#include "parts.h"

#include "fail.h"
#include "io/compare.h"
#include "io/notes.h"

#include <glob.h>

#define LARGEST_WHOLE_IMAGE (64 << 20)
/* An endless pattern repeats after about this many lines. */
#define PATTERN_PERIOD 240

/**
 * gst_cube_feed_settings_copy: (skip)
 *
 * Returns: the same settings with strings of their own, for gst_cube_feed_settings_clear()
 */
GstCubeFeedSettings
gst_cube_feed_settings_copy (const GstCubeFeedSettings *settings)
{
  GstCubeFeedSettings copy = *settings;

  copy.location = g_strdup (settings->location);
  copy.wavelengths = g_strdup (settings->wavelengths);
  copy.bad_bands = g_strdup (settings->bad_bands);
  return copy;
}

void
gst_cube_feed_settings_clear (GstCubeFeedSettings *settings)
{
  g_clear_pointer (&settings->location, g_free);
  g_clear_pointer (&settings->wavelengths, g_free);
  g_clear_pointer (&settings->bad_bands, g_free);
}

static gboolean
apply_settings (const GstCubeFeedSettings *settings, GstCubeInfo *info, GError **error)
{
  if (settings->scale > 0)
    info->scale = settings->scale;
  return (!settings->wavelengths ||
             gst_cube_info_parse_wavelengths (info, settings->wavelengths, error)) &&
      (!settings->bad_bands || gst_cube_info_parse_bad_bands (info, settings->bad_bands, error));
}

/* Takes @reader, which becomes the open one. */
static gboolean
add_entry (GstCubePlaylist *list, const gchar *path, GstCubeReader *reader, GError **error)
{
  const GstCubeInfo *info = reader->info;
  guint64 line_size = gst_cube_info_get_line_size (info), size;
  guint lines = list->settings.lines;

  g_clear_pointer (&list->reader, gst_cube_reader_free);
  list->reader = reader;
  list->current = list->entries->len;
  if (!g_uint64_checked_mul (&size, line_size, info->height) ||
      !g_uint64_checked_add (&list->bytes, list->bytes, size))
    return FAIL (
        error, FRAME, "an image of %u lines is too large to count; use fewer", info->height);
  if (!lines)
    lines = size <= LARGEST_WHOLE_IMAGE ? info->height : MAX (list->strip_size / line_size, 1);

  GstCubeEntry entry = { g_strdup (path), info->height, lines, (info->height - 1) / lines + 1 };
  g_array_append_val (list->entries, entry);
  list->frames += entry.strips;
  gst_cube_guard_add (list->guard, reader->header_path);
  gst_cube_guard_add (list->guard, reader->data_path);
  if (path) {
    g_autofree gchar *notes = g_strconcat (reader->data_path, GST_CUBE_NOTES_SUFFIX, NULL);
    gst_cube_guard_add (list->guard, notes);
  }
  if (!list->warning)
    list->warning = g_strdup (reader->warning);
  return TRUE;
}

static gboolean
add_pattern (GstCubePlaylist *list, const GstCubeInfo *shape, GError **error)
{
  g_autoptr (GstCubeInfo) info = gst_cube_info_copy (shape);
  GstCubeFeedSettings *settings = &list->settings;

  list->endless = info->height == 0;
  if (list->endless) {
    settings->loop = TRUE;
    settings->lines = MAX (settings->lines, 1);
    info->height = ((PATTERN_PERIOD - 1) / settings->lines + 1) * settings->lines;
  }
  return (info->wavelengths || gst_cube_info_parse_wavelengths (info, "400..1000", error)) &&
      apply_settings (settings, info, error) &&
      add_entry (list, NULL, gst_cube_pattern_open (settings->pattern, info), error);
}

/* Numbers go by value, whatever zeros lead them, and the locale has no say. */
static gint
compare_naturally (gconstpointer first, gconstpointer second)
{
  const gchar *a = *(const gchar *const *) first, *b = *(const gchar *const *) second;

  while (*a || *b) {
    gsize length = 1;
    if (g_ascii_isdigit (*a) && g_ascii_isdigit (*b)) {
      a += strspn (a, "0");
      b += strspn (b, "0");
      length = strspn (a, "0123456789");
      if (length != strspn (b, "0123456789"))
        return length < strspn (b, "0123456789") ? -1 : 1;
    }
    gint order = strncmp (a, b, length);
    if (order)
      return order;
    a += length;
    b += length;
  }
  return strcmp (*(const gchar *const *) first, *(const gchar *const *) second);
}

static gchar **
expand (const gchar *location, GError **error)
{
  g_autoptr (GStrvBuilder) paths = g_strv_builder_new ();
  glob_t matches = { 0 };

  if (g_file_test (location, G_FILE_TEST_EXISTS) || !strpbrk (location, "*?[")) {
    g_strv_builder_add (paths, location);
    return g_strv_builder_end (paths);
  }

  gboolean found = glob (location, GLOB_NOSORT, NULL, &matches) == 0;
  if (found) {
    qsort (matches.gl_pathv, matches.gl_pathc, sizeof (gchar *), compare_naturally);
    g_strv_builder_addv (paths, (const gchar **) matches.gl_pathv);
  }
  globfree (&matches);
  return found ? g_strv_builder_end (paths)
               : FAIL_NULL (error, FILE, "no file matches %s. Check the path", location);
}

/* Every file is opened now, so that a bad one stops the run before it has written anything. */
static gboolean
add_files (GstCubePlaylist *list, GError **error)
{
  g_auto (GStrv) paths = expand (list->settings.location, error);
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (gchar **path = paths; path && *path; path++) {
    g_autoptr (GstCubeReader) reader = gst_cube_reader_open (*path, error);
    if (!reader)
      return FALSE;
    /* A glob may match both files of a pair. */
    if (g_hash_table_add (seen, g_canonicalize_filename (reader->data_path, NULL)) &&
        !add_entry (list, *path, g_steal_pointer (&reader), error))
      return FALSE;
  }
  return paths != NULL;
}

static void
clear_entry (gpointer entry)
{
  g_free (((GstCubeEntry *) entry)->path);
}

GstCubePlaylist *
gst_cube_playlist_new (
    const GstCubeFeedSettings *settings, const GstCubeInfo *shape, gsize strip_size, GError **error)
{
  g_autoptr (GstCubePlaylist) list = g_new0 (GstCubePlaylist, 1);

  list->settings = gst_cube_feed_settings_copy (settings);
  list->strip_size = strip_size;
  list->entries = g_array_new (FALSE, FALSE, sizeof (GstCubeEntry));
  g_array_set_clear_func (list->entries, clear_entry);
  list->infos = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_cube_info_free);
  list->guard = gst_cube_guard_new ();
  gst_cube_guard_add_input (list->guard, settings->wavelengths);
  if (!(settings->location ? add_files (list, error) : add_pattern (list, shape, error)))
    return NULL;
  return g_steal_pointer (&list);
}

void
gst_cube_playlist_free (GstCubePlaylist *list)
{
  g_clear_pointer (&list->reader, gst_cube_reader_free);
  gst_cube_feed_settings_clear (&list->settings);
  g_array_unref (list->entries);
  g_ptr_array_unref (list->infos);
  gst_cube_guard_free (list->guard);
  g_free (list->warning);
  g_free (list);
}

/* The open image as it is offered downstream. */
static const GstCubeInfo *
describe (GstCubePlaylist *list, GCancellable *cancellable, GError **error)
{
  g_autoptr (GstCubeInfo) info = gst_cube_info_copy (list->reader->info);
  const GstCubeInfo *last = list->infos->len ? list->infos->pdata[list->infos->len - 1] : NULL;
  gboolean all_marked = info->bad_bands || g_strcmp0 (list->settings.bad_bands, "none") == 0;

  if (list->settings.location &&
      (!apply_settings (&list->settings, info, error) ||
          (info->wavelengths && !all_marked &&
              !gst_cube_mark_empty_bands (list->reader, info, cancellable, error))))
    return NULL;
  if (list->endless)
    info->height = 0;
  if (last && last->height == info->height && !gst_cube_info_find_difference (last, info))
    return last;
  g_ptr_array_add (list->infos, info);
  return g_steal_pointer (&info);
}

const GstCubeEntry *
gst_cube_playlist_select (
    GstCubePlaylist *list, guint index, GCancellable *cancellable, GError **error)
{
  GstCubeEntry *entry = &g_array_index (list->entries, GstCubeEntry, index);

  if (index != list->current || !list->reader) {
    g_clear_pointer (&list->reader, gst_cube_reader_free);
    list->current = index;
    if (!(list->reader = gst_cube_reader_open (entry->path, error)))
      return NULL;
  }
  if (!entry->info && !(entry->info = describe (list, cancellable, error)))
    return NULL;

  const GstCubeInfo *then = entry->info, *now = list->reader->info;
  if (entry->path &&
      (now->format != then->format || now->layout != then->layout || now->width != then->width ||
          now->height != entry->height || now->bands != then->bands))
    return FAIL_NULL (error, FILE, "%s changed its shape while playing; start again", entry->path);
  return entry;
}
