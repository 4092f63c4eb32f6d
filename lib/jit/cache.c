/* An entry is named by a hash of the compiler, the source and its headers, and holds a hash of that
 * name and the binary, then the binary. It appears by a rename, so processes need no lock, and one
 * that is damaged is simply compiled again. */
#include "jit/cache.h"

#include "jit/headers.h"

#include <glib/gstdio.h>

#define HASH_LENGTH 64

/* The binaries of entries that could not be written, by name. */
static GHashTable *unwritten;
G_LOCK_DEFINE_STATIC (unwritten);

static gchar *
hash (const gchar *text, gconstpointer data, gsize size)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  g_checksum_update (checksum, (const guchar *) text, -1);
  g_checksum_update (checksum, data, (gssize) size);
  return g_strdup (g_checksum_get_string (checksum));
}

static GBytes *
read_entry (const gchar *path, const gchar *name)
{
  g_autofree gchar *entry = NULL;
  gsize size;

  if (!g_file_get_contents (path, &entry, &size, NULL) || size <= HASH_LENGTH)
    return NULL;

  g_autofree gchar *expected = hash (name, entry + HASH_LENGTH, size - HASH_LENGTH);
  return memcmp (entry, expected, HASH_LENGTH) == 0
      ? g_bytes_new (entry + HASH_LENGTH, size - HASH_LENGTH)
      : NULL;
}

static GBytes *
recall (const gchar *name)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&G_LOCK_NAME (unwritten));
  GBytes *binary = unwritten ? g_hash_table_lookup (unwritten, name) : NULL;

  return binary ? g_bytes_ref (binary) : NULL;
}

static void
remember (const gchar *name, GBytes *binary)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&G_LOCK_NAME (unwritten));

  if (!unwritten)
    unwritten =
        g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_bytes_unref);
  g_hash_table_insert (unwritten, g_strdup (name), g_bytes_ref (binary));
}

/* A cache that cannot be written only costs the next process time. */
static void
write_entry (const gchar *path, const gchar *name, GBytes *binary)
{
  g_autofree gchar *folder = g_path_get_dirname (path);
  g_autofree gchar *check = hash (name, g_bytes_get_data (binary, NULL), g_bytes_get_size (binary));
  g_autoptr (GString) entry = g_string_new (check);
  g_autoptr (GError) error = NULL;

  g_string_append_len (entry, g_bytes_get_data (binary, NULL), (gssize) g_bytes_get_size (binary));
  (void) g_mkdir_with_parents (folder, 0700);
  if (g_file_set_contents_full (
          path, entry->str, (gssize) entry->len, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
    return;
  g_info ("A kernel is not cached: %s", error->message);
  remember (name, binary);
}

static void
add_header (const gchar *path, const gchar *text, gpointer checksum)
{
  g_checksum_update (checksum, (const guchar *) path, (gssize) strlen (path) + 1);
  g_checksum_update (checksum, (const guchar *) text, (gssize) strlen (text) + 1);
}

/* NULL if there is no telling which files go into it. */
static gchar *
name_entry (const GstCubeRecipe *recipe)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);

  add_header (recipe->compiler, recipe->source, checksum);
  return gst_cube_headers_foreach (
             recipe->source, recipe->folder, recipe->include_paths, add_header, checksum)
      ? g_strdup (g_checksum_get_string (checksum))
      : NULL;
}

GBytes *
gst_cube_cache_make (const GstCubeRecipe *recipe, gboolean *compiled, GError **error)
{
  g_autofree gchar *name = name_entry (recipe);
  g_autofree gchar *path = g_build_filename (g_get_user_cache_dir (), "gstcube", name, NULL);
  GBytes *binary = name ? read_entry (path, name) : NULL;

  if (name && !binary)
    binary = recall (name);
  *compiled = binary == NULL;
  if (binary)
    return binary;
  binary = recipe->compile (recipe->data, recipe->source, error);

  /* A header that was saved meanwhile may have been compiled in either state. */
  g_autofree gchar *name_after = binary && name ? name_entry (recipe) : NULL;
  if (name_after && g_str_equal (name, name_after))
    write_entry (path, name, binary);
  return binary;
}

static GBytes *
compile_program (gconstpointer architecture, const gchar *source, GError **error)
{
  return gst_cube_target_find (architecture, NULL)->compile (architecture, source, error);
}

GBytes *
gst_cube_cache_get (const gchar *architecture, const GstCubeProgram *program,
    GstCubeGeometry *geometry, gboolean *compiled, GError **error)
{
  const GstCubeTarget *target = gst_cube_target_find (architecture, error);
  g_autofree gchar *compiler = target ? target->identify (architecture, error) : NULL;

  if (!compiler)
    return NULL;

  g_autofree gchar *source = target->specialise (architecture, program, geometry);
  const GstCubeRecipe recipe = { compiler, source, NULL, NULL, compile_program, architecture };
  return gst_cube_cache_make (&recipe, compiled, error);
}
