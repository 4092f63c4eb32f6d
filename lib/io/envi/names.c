/* Finding one file of a pair from the other. */
#include "envi.h"

#include "fail.h"
#include "io/text.h"

#include <glib/gstdio.h>

#define DATA_EXTENSIONS "img dat raw bil bip bsq sli hyspex cue spec bin envi"
#define PICTURES "png jpg jpeg"
#define OTHER_FORMATS "tif tiff npy csv " PICTURES

/* "scan" for scan.hdr, scan.bil and scan.bil.hdr alike. */
gchar *
gst_cube_envi_get_image_name (const gchar *path)
{
  g_autofree gchar *name =
      gst_cube_path_has_extension (path, "hdr") ? gst_cube_path_get_stem (path) : g_strdup (path);

  return gst_cube_path_has_extension (name, DATA_EXTENSIONS " " OTHER_FORMATS)
      ? gst_cube_path_get_stem (name)
      : g_steal_pointer (&name);
}

static gboolean
has_size (const gchar *path, guint64 size)
{
  GStatBuf status;

  return g_stat (path, &status) == 0 && S_ISREG (status.st_mode) &&
      (guint64) status.st_size == size;
}

/* The file named @stem, a dot and @extension in lower or upper case. */
static gchar *
find_beside (const gchar *stem, const gchar *extension)
{
  g_autofree gchar *upper = g_ascii_strup (extension, -1);
  const gchar *spellings[] = { extension, upper };

  for (guint i = 0; i < G_N_ELEMENTS (spellings); i++) {
    g_autofree gchar *path = g_strconcat (stem, ".", spellings[i], NULL);
    if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
      return g_steal_pointer (&path);
  }
  return NULL;
}

gchar *
gst_cube_envi_find_header (const gchar *path, GError **error)
{
  g_autofree gchar *stem = gst_cube_path_get_stem (path);
  GStatBuf status;
  gchar *header;

  if (g_stat (path, &status) != 0) {
    gst_cube_fail_errno (error, "read", path);
    return NULL;
  }
  if (!S_ISREG (status.st_mode))
    return FAIL_NULL (
        error, FILE, "%s is not a regular file; name an ENVI header or its data file", path);
  if (gst_cube_path_has_extension (path, "hdr"))
    return g_strdup (path);
  if (gst_cube_path_has_extension (path, OTHER_FORMATS))
    return FAIL_NULL (error, FILE,
        "%s is not an ENVI, TIFF or NPY image; convert it, as with gdal_translate -of ENVI", path);
  if ((header = find_beside (path, "hdr")) || (header = find_beside (stem, "hdr")))
    return header;
  return FAIL_NULL (error, FILE, "%s has no ENVI header; put one beside it as %s.hdr", path, stem);
}

/* Takes @path. A file with a header of its own belongs to no other. */
static void
add_candidate (GPtrArray *candidates, gchar *path)
{
  g_autofree gchar *own_header = path ? find_beside (path, "hdr") : NULL;

  if (path && !own_header)
    g_ptr_array_add (candidates, path);
  else
    g_free (path);
}

/* Under an unknown extension only the exact size tells data from a preview or a log. */
static void
add_unusual_candidates (GPtrArray *candidates, const gchar *stem, guint64 size)
{
  g_autofree gchar *folder = g_path_get_dirname (stem);
  g_autofree gchar *name = g_path_get_basename (stem);
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);

  for (const gchar *entry; listing && (entry = g_dir_read_name (listing));) {
    g_autofree gchar *entry_stem = gst_cube_path_get_stem (entry);
    g_autofree gchar *path = g_build_filename (folder, entry, NULL);
    if (g_str_equal (entry_stem, name) &&
        !gst_cube_path_has_extension (entry, "hdr " OTHER_FORMATS) && has_size (path, size))
      add_candidate (candidates, g_steal_pointer (&path));
  }
}

static GPtrArray *
list_usual_candidates (const gchar *stem)
{
  g_auto (GStrv) extensions = g_strsplit (DATA_EXTENSIONS, " ", -1);
  GPtrArray *candidates = g_ptr_array_new_with_free_func (g_free);

  if (g_file_test (stem, G_FILE_TEST_IS_REGULAR))
    g_ptr_array_add (candidates, g_strdup (stem));
  for (gchar **extension = extensions; *extension; extension++)
    add_candidate (candidates, find_beside (stem, *extension));
  return candidates;
}

static gchar *
search_for_data (const gchar *header, guint64 size, GError **error)
{
  g_autofree gchar *stem = gst_cube_path_get_stem (header);
  g_autoptr (GPtrArray) candidates = list_usual_candidates (stem);
  g_autoptr (GPtrArray) exact = g_ptr_array_new ();

  if (candidates->len == 0)
    add_unusual_candidates (candidates, stem, size);
  if (candidates->len == 0)
    return FAIL_NULL (error, FILE,
        "%s has no data file; put it beside the header, as %s.img for example", header, stem);

  for (guint i = 0; i < candidates->len; i++) {
    if (has_size (candidates->pdata[i], size))
      g_ptr_array_add (exact, candidates->pdata[i]);
  }

  const GPtrArray *best = exact->len ? exact : candidates;
  if (best->len > 1)
    return FAIL_NULL (error, FILE, "%s may describe %s or %s; name the data file instead", header,
        (gchar *) best->pdata[0], (gchar *) best->pdata[1]);
  return g_strdup (best->pdata[0]);
}

/* @path is the file that the user named, and @size what @header says of the data. */
gchar *
gst_cube_envi_find_data (const gchar *path, const gchar *header, guint64 size, GError **error)
{
  g_autofree gchar *stem = gst_cube_path_get_stem (header);

  if (g_str_equal (path, header))
    return search_for_data (header, size, error);
  if (g_str_equal (path, stem) || gst_cube_path_has_extension (path, DATA_EXTENSIONS) ||
      has_size (path, size))
    return g_strdup (path);
  return FAIL_NULL (error, FILE,
      "%s is not the %" G_GUINT64_FORMAT " bytes of data that %s describes; name the header", path,
      size, header);
}

/* The data file that @header describes now, if that is another than @data. One that we cannot read
 * may still serve other programs, so then the names decide. */
static gchar *
find_other_data (const gchar *header, const gchar *data)
{
  g_autoptr (GstCubeEnvi) old = gst_cube_envi_describe (header, NULL);

  if (old)
    return g_str_equal (old->data_path, data) ? NULL : g_strdup (old->data_path);

  g_autofree gchar *stem = gst_cube_path_get_stem (header);
  g_autoptr (GPtrArray) candidates = list_usual_candidates (stem);
  return g_file_test (header, G_FILE_TEST_EXISTS) && candidates->len &&
          !g_ptr_array_find_with_equal_func (candidates, data, g_str_equal, NULL)
      ? g_strdup (candidates->pdata[0])
      : NULL;
}

static gchar *
choose_header (const gchar *data)
{
  g_autofree gchar *stem = gst_cube_path_get_stem (data);
  gchar *own = find_beside (data, "hdr");

  if (own)
    return own;

  g_autofree gchar *shared = find_beside (stem, "hdr");
  g_autofree gchar *other = shared ? find_other_data (shared, data) : NULL;
  if (other || !gst_cube_path_has_extension (data, DATA_EXTENSIONS))
    return g_strconcat (data, ".hdr", NULL);
  return shared ? g_steal_pointer (&shared) : g_strconcat (stem, ".hdr", NULL);
}

/* Another header than @header that would lose @data, or that @header would hide. */
static gchar *
find_other_header (const gchar *header, const gchar *data)
{
  g_autofree gchar *stem = gst_cube_path_get_stem (header);
  g_autofree gchar *data_stem = gst_cube_path_get_stem (data);
  gchar *other;

  if (!g_str_equal (stem, data) && (other = find_beside (data, "hdr")))
    return other;
  if (g_file_test (header, G_FILE_TEST_EXISTS))
    return NULL;
  if ((other = find_beside (stem, "hdr")))
    return other;

  g_autofree gchar *shared = find_beside (data_stem, "hdr");
  g_autofree gchar *its_data = shared ? find_other_data (shared, data) : NULL;
  return !its_data && g_file_test (data, G_FILE_TEST_EXISTS) ? g_steal_pointer (&shared) : NULL;
}

/* The pair to write for @location, chosen so that no other pair loses one of its files. */
gboolean
gst_cube_envi_name_output (const gchar *location, gchar **header, gchar **data, GError **error)
{
  g_autofree gchar *stem = gst_cube_path_get_stem (location);
  gboolean names_header = gst_cube_path_has_extension (location, "hdr");

  if (gst_cube_path_has_extension (location, PICTURES))
    return FAIL (error, FILE,
        "cannot write %s: only ENVI, TIFF, NPY and CSV can be written; name it %s.hdr", location,
        stem);

  *header = names_header ? g_strdup (location) : choose_header (location);
  *data = names_header
      ? g_strconcat (stem, gst_cube_path_has_extension (stem, DATA_EXTENSIONS) ? "" : ".img", NULL)
      : g_strdup (location);

  g_autofree gchar *other = find_other_data (*header, *data);
  if (other || (names_header && (other = find_other_header (*header, *data))))
    return FAIL (error, FILE,
        "writing %s and %s would spoil %s; choose another name, or name that file to replace it",
        *header, *data, other);
  return TRUE;
}
