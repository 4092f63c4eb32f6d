#include "raster.h"

#include "fail.h"
#include "parallel.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define BYTES_PER_SHARE (2 << 20)
#define SMALLEST_RESERVED (2 << 20)

static gsize
count_rows_per_line (const GstCubeInfo *info)
{
  return info->layout == GST_CUBE_LAYOUT_BIP ? info->width : info->bands;
}

GstCubeRows
gst_cube_rows_of_strip (const GstCubeInfo *info, guint first_line, guint lines)
{
  return (GstCubeRows){ first_line, lines, 0, lines * count_rows_per_line (info) };
}

gsize
gst_cube_rows_get_length (const GstCubeInfo *info)
{
  return info->layout == GST_CUBE_LAYOUT_BIP ? info->bands : info->width;
}

GstCubePosition
gst_cube_rows_locate (const GstCubeRows *rows, const GstCubeInfo *info, gsize index)
{
  gsize row = rows->first_row + index;

  if (info->layout == GST_CUBE_LAYOUT_BIP)
    return (GstCubePosition){ rows->first_line + row / info->width, row % info->width, 0 };
  if (info->layout == GST_CUBE_LAYOUT_BIL)
    return (GstCubePosition){ rows->first_line + row / info->bands, 0, row % info->bands };
  return (GstCubePosition){ rows->first_line + row % rows->lines, 0, row / rows->lines };
}

GstCubeRaster
gst_cube_raster_describe (const GstCubeInfo *info, gint fd, const gchar *path)
{
  return (GstCubeRaster){
    .fd = fd,
    .path = path,
    .layout = info->layout,
    .row_size = gst_cube_rows_get_length (info) * gst_cube_format_get_size (info->format),
    .rows_per_line = count_rows_per_line (info),
    .height = info->height,
  };
}

static gboolean
transfer (gint fd, const gchar *path, gboolean writing, guint64 offset, guint8 *bytes, gsize size,
    GError **error)
{
  while (size > 0) {
    gssize done = writing ? pwrite (fd, bytes, size, (off_t) offset)
                          : pread (fd, bytes, size, (off_t) offset);
    if (done < 0 && errno == EINTR)
      continue;
    if (done < 0)
      return gst_cube_fail_errno (error, writing ? "write" : "read", path);
    if (done == 0)
      return FAIL (error, FILE, "%s was cut short while in use: it has no byte %" G_GUINT64_FORMAT,
          path, offset);
    bytes += done;
    offset += done;
    size -= done;
  }
  return TRUE;
}

gboolean
gst_cube_read_at (
    gint fd, const gchar *path, guint64 offset, gpointer bytes, gsize size, GError **error)
{
  return transfer (fd, path, FALSE, offset, bytes, size, error);
}

/* Otherwise room is booked page by page. If there is none, writing will say so. */
void
gst_cube_reserve (gint fd, guint64 offset, gsize size)
{
  if (size >= SMALLEST_RESERVED)
    (void) fallocate (fd, FALLOC_FL_KEEP_SIZE, (off_t) offset, (off_t) size);
}

gboolean
gst_cube_write_at (
    gint fd, const gchar *path, guint64 offset, gconstpointer bytes, gsize size, GError **error)
{
  return transfer (fd, path, TRUE, offset, (guint8 *) bytes, size, error);
}

/* In the file a strip is runs of consecutive rows, a fixed stride apart. */
static gboolean
transfer_rows (const GstCubeRaster *raster, const GstCubeRows *rows, gboolean writing,
    guint8 *bytes, GError **error)
{
  gboolean planar = raster->layout == GST_CUBE_LAYOUT_BSQ;
  guint64 row_stride = raster->row_size + raster->row_padding;
  guint64 stride =
      row_stride * (planar ? raster->height : raster->rows_per_line) + raster->frame_padding;
  guint64 start = raster->offset + rows->first_line * (planar ? row_stride : stride);
  gsize run = planar ? rows->lines : raster->rows_per_line, end = rows->first_row + rows->rows;

  if (stride == run * row_stride)
    run = end;
  for (gsize row = rows->first_row, count; row < end; row += count) {
    count = raster->row_padding ? 1 : MIN (run - row % run, end - row);
    if (!transfer (raster->fd, raster->path, writing,
            start + row / run * stride + row % run * row_stride, bytes, count * raster->row_size,
            error))
      return FALSE;
    bytes += count * raster->row_size;
  }
  return TRUE;
}

typedef struct {
  const GstCubeRaster *raster;
  const GstCubeRows *rows;
  guint8 *samples;
} Reading;

static gboolean
read_share (gsize first, gsize end, gconstpointer data, GError **error)
{
  const Reading *reading = data;
  GstCubeRows part = *reading->rows;

  part.first_row += first;
  part.rows = end - first;
  return transfer_rows (
      reading->raster, &part, FALSE, reading->samples + first * reading->raster->row_size, error);
}

/* From the page cache, reading is a copy, and one core is slower at it than the ops that follow. */
gboolean
gst_cube_raster_read (
    const GstCubeRaster *raster, const GstCubeRows *rows, gpointer samples, GError **error)
{
  return gst_cube_parallel_try (rows->rows, MAX (BYTES_PER_SHARE / raster->row_size, 1), read_share,
      &(Reading){ raster, rows, samples }, error);
}

gboolean
gst_cube_raster_write (
    const GstCubeRaster *raster, const GstCubeRows *rows, gconstpointer samples, GError **error)
{
  return transfer_rows (raster, rows, TRUE, (guint8 *) samples, error);
}

void
gst_cube_widen_halves (gconstpointer halves, gsize count, gfloat *floats)
{
  static gfloat table[G_MAXUINT16 + 1];
  static gsize filled;

  if (g_once_init_enter (&filled)) {
    for (guint i = 0; i < G_N_ELEMENTS (table); i++) {
      gdouble value;
      gst_cube_format_unpack (GST_CUBE_FORMAT_F16, &(guint16){ i }, 1, &value);
      table[i] = (gfloat) value;
    }
    g_once_init_leave (&filled, 1);
  }
  for (gsize i = 0; i < count; i++) {
    guint16 bits;
    memcpy (&bits, (const guint8 *) halves + 2 * i, sizeof bits);
    floats[i] = table[bits];
  }
}
