/* CSV with a row for each pixel, so that it can grow. */
#include "formats.h"

#include "divide.h"
#include "io/output.h"
#include "io/raster.h"
#include "io/text.h"
#include "parallel.h"

#include <csv.h>
#include <math.h>
#include <unistd.h>

#define VALUES_PER_SHARE 4096

typedef struct {
  GstCubeOutput parent;
  gchar *path;
  gint fd;
  guint64 size;
  guint lines;
} Output;

/* An apostrophe keeps a spreadsheet from running the name, and a reader from skipping its row. */
static void
add_name (GString *text, const gchar *name)
{
  g_autofree gchar *valid = g_strchug (g_utf8_make_valid (name, -1));
  g_autofree gchar *safe = g_strconcat (strspn (valid, "=+-@#") ? "'" : "", valid, NULL);
  gsize start = text->len, size = csv_write (NULL, 0, safe, strlen (safe));

  g_string_set_size (text, start + size);
  csv_write (text->str + start, size, safe, strlen (safe));
}

/* Is FALSE if every value is missing. */
static gboolean
add_values (GString *text, const GstCubeInfo *info, const gdouble *samples)
{
  gboolean single = info->format == GST_CUBE_FORMAT_F32, any = FALSE;
  gdouble no_data = single ? (gfloat) info->no_data : info->no_data;
  gchar number[G_ASCII_DTOSTR_BUF_SIZE];

  for (guint band = 0; band < info->bands; band++) {
    gdouble value = samples[band] / info->scale;
    g_string_append_c (text, ',');
    if (samples[band] == no_data || !isfinite (value) || gst_cube_info_is_bad_band (info, band))
      continue;
    g_string_append (text,
        single ? g_ascii_formatd (number, sizeof number, "%.9g", value)
               : gst_cube_number_to_text (number, value));
    any = TRUE;
  }
  g_string_append_c (text, '\n');
  return any;
}

/* A failure leaves whole rows only. */
static gboolean
put (Output *self, const GString *text, GError **error)
{
  if (!gst_cube_write_at (self->fd, self->path, self->size, text->str, text->len, error)) {
    gst_cube_truncate (self->fd, self->path, self->size, NULL);
    return FALSE;
  }
  self->size += text->len;
  return TRUE;
}

/* A line of the image, and the text of each share of its pixels. */
typedef struct {
  const GstCubeInfo *info;
  const guint8 *samples;
  guint number;
  gsize share;
  GString **texts;
} Line;

static void
format_pixels (gsize first, gsize end, gconstpointer data)
{
  const Line *line = data;
  const GstCubeInfo *info = line->info;
  gsize pixel_size = info->bands * gst_cube_format_get_size (info->format);
  g_autofree gdouble *values = g_new (gdouble, info->bands);
  GString *text = line->texts[first / line->share] = g_string_new (NULL);
  /* After a crop, they no longer say which column is which. */
  gboolean named = info->class_names && !gst_cube_format_is_integer (info->format) &&
      g_strv_length (info->class_names) == info->width;

  for (guint x = first; x < end; x++) {
    gsize start = text->len;
    g_autofree gchar *name = !named ? g_strdup_printf ("x%u y%u", x, line->number)
        : line->number > 0          ? g_strdup_printf ("%s y%u", info->class_names[x], line->number)
                                    : g_strdup (info->class_names[x]);
    add_name (text, name);
    gst_cube_format_unpack (info->format, line->samples + x * pixel_size, info->bands, values);
    /* A class that has no pixels has no mean. */
    if (!add_values (text, info, values) && named)
      g_string_truncate (text, start);
  }
}

static gboolean
append (GstCubeOutput *output, gconstpointer samples, guint lines, GstCubeExposure exposure,
    GError **error)
{
  Output *self = (Output *) output;
  const GstCubeInfo *info = output->info;
  gsize share = VALUES_PER_SHARE / info->bands + 1, shares = divide_up (info->width, share);
  g_autofree GString **texts = g_new (GString *, shares);
  g_autoptr (GString) text = g_string_new (NULL);

  for (gsize line = 0; line < lines; line++) {
    gst_cube_parallel_for (info->width, share, format_pixels,
        &(Line){ info, (const guint8 *) samples + line * gst_cube_info_get_line_size (info),
            self->lines++, share, texts });
    g_string_truncate (text, 0);
    for (gsize i = 0; i < shares; i++) {
      g_string_append_len (text, texts[i]->str, (gssize) texts[i]->len);
      g_string_free (texts[i], TRUE);
    }
    if (!put (self, text, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
finish (GstCubeOutput *output, GError **error)
{
  Output *self = (Output *) output;
  g_autofree gchar *path = self->path;

  return self->fd < 0 || close (self->fd) == 0 || gst_cube_fail_errno (error, "write", path);
}

GstCubeOutput *
gst_cube_csv_create (const gchar *path, const GstCubeInfo *info, GError **error)
{
  g_autoptr (GstCubeOutput) output = gst_cube_output_new (sizeof (Output), info, append, finish);
  g_autoptr (GString) titles = g_string_new (GST_CUBE_CSV_NAMES_TITLE);
  gchar number[G_ASCII_DTOSTR_BUF_SIZE];
  Output *self = (Output *) output;

  for (guint band = 0; band < info->bands; band++) {
    g_string_append_c (titles, ',');
    if (info->band_names && !info->wavelengths)
      add_name (titles, info->band_names[band]);
    else
      g_string_append (titles,
          gst_cube_number_to_text (number, info->wavelengths ? info->wavelengths[band] : band + 1));
  }
  self->path = g_strdup (path);
  if (!gst_cube_output_replace (output, path, &self->fd, error) ||
      !put (self, g_string_append_c (titles, '\n'), error))
    return NULL;
  return g_steal_pointer (&output);
}
