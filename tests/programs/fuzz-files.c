/* Feeds bytes to the parser that GST_CUBE_FUZZ names: header, csv, npy, tiff or ops. It works in
 * the current folder, which tests/fuzzing.py fills. scripts/fuzz has libFuzzer drive it; in an
 * ordinary build, it tries the files that are its arguments and prints how many were accepted. */
#include "io/spectra.h"

#include <gst/cube/cube.h>

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define MOST_BYTES_READ (1 << 16)
/* A small TIFF file can be a vast image in one strip, which is decoded whole. */
#define LARGEST_IMAGE_READ (64 << 20)

int LLVMFuzzerTestOneInput (const guint8 *data, size_t size);

typedef gboolean (*Parser) (const guint8 *data, gsize size, GError **error);

static Parser parser;
static GstCubeInfo *frames;
static guint accepted;

static const gchar *
save (const gchar *path, const guint8 *data, gsize size)
{
  gint fd = open (path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

  if (fd < 0 || write (fd, data, size) != (gssize) size || ftruncate (fd, (off_t) size) != 0)
    g_error ("cannot write %s", path);
  close (fd);
  return path;
}

static gboolean
load_spectra (const gchar *path, GError **error)
{
  g_autoptr (GstCubeSpectra) spectra = gst_cube_spectra_load (path, error);
  g_autofree gdouble *values = spectra ? gst_cube_spectra_resample (spectra, frames, error) : NULL;

  return values != NULL;
}

/* Whatever opens must also make caps that can be read back. */
static gboolean
load_image (const gchar *path, GError **error)
{
  g_autoptr (GstCubeReader) reader = gst_cube_reader_open (path, error);

  if (!reader)
    return FALSE;

  const GstCubeInfo *info = gst_cube_reader_get_info (reader);
  g_autoptr (GstCaps) offered = gst_cube_info_to_caps (info);
  g_autoptr (GstCaps) caps = gst_caps_copy_nth (offered, 0);
  g_autoptr (GstCubeInfo) again = gst_cube_info_new_from_caps (caps, error);
  if (!again)
    g_error ("the file opens, but its caps do not: %s", (*error)->message);
  if (gst_cube_spectra_is_file (path))
    return load_spectra (path, error);

  gsize size = gst_cube_info_get_line_size (info);
  guint lines =
      info->height <= LARGEST_IMAGE_READ / size ? MIN (MOST_BYTES_READ / size, info->height) : 0;
  g_autofree gpointer samples = g_malloc_n (lines, size);
  return !lines ||
      (gst_cube_reader_read (reader, info->height - 1, 1, samples, error) &&
          gst_cube_reader_read (reader, 0, lines, samples, error));
}

/* XML stands for GDAL's notes on an image whose header has no wavelengths. */
static gboolean
parse_header (const guint8 *data, gsize size, GError **error)
{
  if (size && data[0] == '<') {
    save ("noted.img.aux.xml", data, size);
    return load_image ("noted.hdr", error);
  }
  return load_image (save ("input.hdr", data, size), error);
}

static gboolean
parse_npy (const guint8 *data, gsize size, GError **error)
{
  return load_image (save ("array.npy", data, size), error);
}

static gboolean
parse_tiff (const guint8 *data, gsize size, GError **error)
{
  return load_image (save ("image.tif", data, size), error);
}

static gboolean
parse_csv (const guint8 *data, gsize size, GError **error)
{
  return load_spectra (save ("table.csv", data, size), error);
}

/* A slash that follows a name, a number or a bracket divides, or names something below this
 * folder. Any other could start a path that leads out of it, and so becomes a product. */
static gboolean
parse_ops (const guint8 *data, gsize size, GError **error)
{
  g_autofree gchar *ops = g_strndup (size ? (const gchar *) data : "", size);

  for (gchar *c = ops; *c; c++) {
    if (*c == '/' && (c == ops || !(g_ascii_isalnum (c[-1]) || c[-1] == ')')))
      *c = '*';
  }

  g_autoptr (GstCubePlan) plan = gst_cube_plan_new (ops, frames, error);
  return plan != NULL;
}

static void
abort_at_trap (gint number)
{
  abort ();
}

static void
set_up (void)
{
  static const gchar *const names[] = { "header", "csv", "npy", "tiff", "ops" };
  static const Parser parsers[] = { parse_header, parse_csv, parse_npy, parse_tiff, parse_ops };

  gst_init (NULL, NULL);
  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  /* GLib ends with a trap, and libFuzzer saves the input only at an abort. */
  (void) signal (SIGTRAP, abort_at_trap);
  for (guint i = 0; i < G_N_ELEMENTS (names); i++) {
    if (g_strcmp0 (g_getenv ("GST_CUBE_FUZZ"), names[i]) == 0)
      parser = parsers[i];
  }

  g_autoptr (GstCubeReader) scene = gst_cube_reader_open ("scene.hdr", NULL);
  if (!parser || !scene)
    g_error ("run this through scripts/fuzz");
  frames = gst_cube_info_copy (gst_cube_reader_get_info (scene));
}

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  g_autoptr (GError) error = NULL;

  if (!parser)
    set_up ();

  gboolean parsed = parser (data, size, &error);
  if (parsed == (error != NULL))
    g_error ("%s", parsed ? "a success came with an error" : "a refusal came with no message");
  accepted += parsed;
  return 0;
}

#ifndef LIBFUZZER
int
main (int argc, char **argv)
{
  for (gint i = 1; i < argc; i++) {
    g_autofree gchar *data = NULL;
    gsize size;

    if (!g_file_get_contents (argv[i], &data, &size, NULL))
      g_error ("cannot read %s", argv[i]);
    LLVMFuzzerTestOneInput ((guint8 *) data, size);
  }
  g_print ("%u\n", accepted);
  return 0;
}
#endif
