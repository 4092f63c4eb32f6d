#include "notes.h"
#include "text.h"

#include <gst/cube/guard.h>

#include <glib/gstdio.h>

struct _GstCubeGuard {
  GHashTable *files; /* their paths, by identity */
};

G_LOCK_DEFINE_STATIC (guards);
static GSList *guards;

/* The same under every name and link; NULL where there is no such file. */
static gchar *
identify (const gchar *path)
{
  GStatBuf status;

  if (!path || g_stat (path, &status) != 0)
    return NULL;
  return g_strdup_printf (
      "%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT, (guint64) status.st_dev, (guint64) status.st_ino);
}

/**
 * gst_cube_guard_new:
 *
 * Returns: (transfer full): a guard of no files yet
 */
GstCubeGuard *
gst_cube_guard_new (void)
{
  GstCubeGuard *guard = g_new (GstCubeGuard, 1);

  guard->files = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  G_LOCK (guards);
  guards = g_slist_prepend (guards, guard);
  G_UNLOCK (guards);
  return guard;
}

/**
 * gst_cube_guard_free: (skip)
 */
void
gst_cube_guard_free (GstCubeGuard *guard)
{
  G_LOCK (guards);
  guards = g_slist_remove (guards, guard);
  G_UNLOCK (guards);
  g_hash_table_unref (guard->files);
  g_free (guard);
}

/**
 * gst_cube_guard_add:
 * @path: (type filename) (nullable): ignored unless it exists
 */
void
gst_cube_guard_add (GstCubeGuard *guard, const gchar *path)
{
  gchar *file = identify (path);

  G_LOCK (guards);
  if (file)
    g_hash_table_insert (guard->files, file, g_strdup (path));
  G_UNLOCK (guards);
}

static void
add_beside (GstCubeGuard *guard, const gchar *path, const gchar *suffix)
{
  g_autofree gchar *beside = g_strconcat (path, suffix, NULL);

  gst_cube_guard_add (guard, beside);
}

/**
 * gst_cube_guard_add_input:
 * @path: (type filename) (nullable): ignored unless it exists
 *
 * Adds a file and those that are read with it: the other of an ENVI pair, the header of an array,
 * and GDAL's notes.
 */
void
gst_cube_guard_add_input (GstCubeGuard *guard, const gchar *path)
{
  if (!path)
    return;

  g_autoptr (GstCubeEnvi) pair = gst_cube_envi_describe (path, NULL);
  const gchar *data = pair ? pair->data_path : path;

  gst_cube_guard_add (guard, data);
  add_beside (guard, data, GST_CUBE_NOTES_SUFFIX);
  if (pair)
    gst_cube_guard_add (guard, pair->header->path);
  else if (gst_cube_path_has_extension (path, "npy"))
    add_beside (guard, path, ".hdr");
}

/**
 * gst_cube_guard_list: (skip)
 * @paths: gets the path of each of @guard's files, as it was added
 */
void
gst_cube_guard_list (GstCubeGuard *guard, GStrvBuilder *paths)
{
  GHashTableIter iterator;
  gpointer path;

  g_hash_table_iter_init (&iterator, guard->files);
  while (g_hash_table_iter_next (&iterator, NULL, &path))
    g_strv_builder_add (paths, path);
}

/**
 * gst_cube_guard_covers:
 * @path: (type filename):
 *
 * Returns: whether any guard has that file
 */
gboolean
gst_cube_guard_covers (const gchar *path)
{
  g_autofree gchar *file = identify (path);
  gboolean covered = FALSE;

  G_LOCK (guards);
  for (const GSList *item = guards; file && item && !covered; item = item->next)
    covered = g_hash_table_contains (((GstCubeGuard *) item->data)->files, file);
  G_UNLOCK (guards);
  return covered;
}
