/* Strips are read in order, which compressed files need. The cores share each one by columns, so
 * every sum is made by one of them and in the order of the lines. */
#include "ops/decode.h"

#include "fail.h"
#include "parallel.h"

#include <math.h>

#define STRIP_SIZE ((gsize) 8 << 20)
#define SAMPLES_PER_SHARE ((gsize) 256 << 10)

typedef struct {
  gdouble sum;
  gdouble count;
} Mean;

typedef struct {
  const GstCubeInfo *image;
  const guint *bands;
  GstCubePlane *plane;
  Mean *means; /* [column][band], unless the plane is per pixel */
  const guint8 *strip;
  guint first_line;
  guint lines;
  GstCubeClipping *clipping;
} Decoding;

G_LOCK_DEFINE_STATIC (clipping);

static void
add_clipping (GstCubeClipping *total, GstCubeClipping seen)
{
  G_LOCK (clipping);
  total->saturated += seen.saturated;
  if (seen.peak >= total->peak) {
    total->at_peak = seen.at_peak + (seen.peak == total->peak ? total->at_peak : 0);
    total->peak = seen.peak;
  }
  G_UNLOCK (clipping);
}

/* Returns the strides of @stored, which gets @columns pixels of the strip. */
static GstCubeStrides
unpack_pixels (const Decoding *d, gsize line, gsize first, gsize columns, gdouble *stored)
{
  const GstCubeInfo *image = d->image;
  GstCubeStrides strides = gst_cube_info_get_strides (image, d->lines);
  gsize size = gst_cube_format_get_size (image->format);
  const guint8 *from = d->strip + (line * strides.line + first * strides.column) * size;

  if (image->layout == GST_CUBE_LAYOUT_BIP) {
    gst_cube_format_unpack (image->format, from, columns * image->bands, stored);
    return strides;
  }
  for (gsize b = 0; b < d->plane->bands; b++)
    gst_cube_format_unpack (image->format, from + d->bands[b] * strides.band * size, columns,
        stored + d->bands[b] * columns);
  return (GstCubeStrides){ .column = 1, .band = columns };
}

static void
decode_columns (gsize first, gsize end, gconstpointer data)
{
  const Decoding *d = data;
  const GstCubeInfo *image = d->image;
  gsize columns = end - first, count = d->plane->bands;
  gdouble no_data = image->format == GST_CUBE_FORMAT_F32 ? (gfloat) image->no_data : image->no_data,
          factor = 1 / image->scale;
  g_autofree gdouble *stored = g_new (gdouble, columns * image->bands);
  g_autofree gfloat *line = d->means ? g_new0 (gfloat, columns * count) : NULL;
  GstCubeClipping seen = { d->clipping->saturation };

  for (gsize y = 0; y < d->lines; y++) {
    GstCubeStrides strides = unpack_pixels (d, y, first, columns, stored);
    gfloat *values =
        line ? line : d->plane->samples + ((d->first_line + y) * image->width + first) * count;

    for (gsize x = 0; x < columns; x++) {
      for (gsize b = 0; b < count; b++) {
        gdouble sample = stored[x * strides.column + d->bands[b] * strides.band];
        gdouble value = sample == no_data || isinf (sample) ? NAN : sample * factor;

        seen.saturated += value >= seen.saturation;
        if (G_UNLIKELY (sample >= seen.peak && sample != no_data)) {
          seen.at_peak = sample == seen.peak ? seen.at_peak + 1 : 1;
          seen.peak = sample;
        }
        values[x * count + b] = (gfloat) value;
      }
    }
    for (gsize i = 0; line && i < columns * count; i++) {
      d->means[first * count + i].sum += isnan (line[i]) ? 0 : line[i];
      d->means[first * count + i].count += !isnan (line[i]);
    }
  }
  add_clipping (d->clipping, seen);
}

gboolean
gst_cube_plane_decode (GstCubePlane *plane, GstCubeReader *reader, const guint *bands,
    GstCubeClipping *clipping, GError **error)
{
  const GstCubeInfo *image = gst_cube_reader_get_info (reader);
  gsize line_size = gst_cube_info_get_line_size (image), samples = plane->pixels * plane->bands;
  gsize sums = plane->per_pixel ? 0 : (gsize) image->width * plane->bands;
  guint strip_height = CLAMP (STRIP_SIZE / line_size, 1, image->height);
  g_autofree guint8 *strip = g_try_malloc_n (strip_height, line_size);
  g_autofree Mean *means = g_try_new0 (Mean, sums);
  Decoding d = { image, bands, plane, means, strip, .clipping = clipping };

  if (!strip || (sums && !means))
    return FAIL (error, NO_MEMORY,
        "there is no memory for a reference's line of %zu values; use a narrower one",
        (gsize) image->width * image->bands);
  for (; d.first_line < image->height; d.first_line += d.lines) {
    d.lines = MIN (strip_height, image->height - d.first_line);
    if (!gst_cube_reader_read (reader, d.first_line, d.lines, strip, error))
      return FALSE;
    gst_cube_parallel_for (
        image->width, SAMPLES_PER_SHARE / d.lines / image->bands + 1, decode_columns, &d);
  }

  for (gsize i = samples; i < sums; i++) {
    means[i % samples].sum += means[i].sum;
    means[i % samples].count += means[i].count;
  }
  for (gsize i = 0; means && i < samples; i++)
    plane->samples[i] = (gfloat) (means[i].sum / means[i].count);
  return TRUE;
}
