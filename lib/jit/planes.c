/* Lays references out for a kernel: only the bands it uses, and neighbouring pixels side by side
 * whatever the layout of the frames. */
#include "fail.h"
#include "jit/pass.h"
#include "parallel.h"

#define PIXELS_AT_ONCE 32
#define SAMPLES_PER_SHARE ((gsize) 256 << 10)

gsize
gst_cube_planes_get_offset (const GPtrArray *planes, guint index)
{
  gsize offset = 0;

  for (guint i = 0; i < index; i++) {
    const GstCubeNode *node = planes->pdata[i];
    /* A tile is a line, or divides this; and every plane then starts on a cache line. */
    gsize pixels = GST_ROUND_UP_64 (node->plane->pixels / node->plane->width *
        GST_ROUND_UP_N (node->plane->width, GST_CUBE_LINE_TILE));
    offset += pixels * node->bands * (node->plane->u16 ? sizeof (guint16) : sizeof (gfloat));
  }
  return offset;
}

typedef struct {
  const GstCubeNode *node;
  const GstCubeGeometry *geometry;
  gpointer packed;
} Packing;

/* Packs @count pixels from @first, as those from @place, which lie in one tile. */
static void
pack_pixels (const Packing *packing, gsize first, gsize count, gsize place)
{
  const GstCubeNode *node = packing->node;
  const GstCubePlane *plane = node->plane;
  gsize tile = packing->geometry->plane_tile;
  gsize to = place / tile * node->bands * tile + place % tile;

  for (gsize band = 0; band < node->bands; band++, to += tile) {
    const gfloat *from = plane->samples + first * plane->bands + node->sources[band];
    for (gsize i = 0; i < count; i++) {
      if (plane->u16)
        ((guint16 *) packing->packed)[to + i] = (guint16) from[i * plane->bands];
      else
        ((gfloat *) packing->packed)[to + i] = from[i * plane->bands];
    }
  }
}

/* A few pixels at a time, so that both sides of the transposition stay in the cache. */
static void
pack_lines (gsize first_line, gsize end_line, gconstpointer data)
{
  const Packing *packing = data;
  gsize width = packing->node->plane->width, tile = packing->geometry->plane_tile;

  for (gsize line = first_line; line < end_line; line++) {
    for (gsize column = 0, count; column < width; column += count) {
      gsize first = line * width + column;

      if (packing->geometry->tiles_lines) {
        count = MIN (tile, width);
        pack_pixels (packing, MIN (first, (line + 1) * width - count), count,
            line * GST_ROUND_UP_N (width, tile) + column);
      } else {
        count = MIN (MIN (PIXELS_AT_ONCE, tile - first % tile), width - column);
        pack_pixels (packing, first, count, first);
      }
    }
  }
}

gboolean
gst_cube_planes_upload (const GPtrArray *planes, GstCubeKernel *kernel, GstCubeRun *run,
    GstMemory **memory, GError **error)
{
  gsize size = gst_cube_planes_get_offset (planes, planes->len);
  g_autofree guint8 *packed = g_try_malloc0 (size);

  if (size == 0)
    return TRUE;
  if (!packed)
    return FAIL (error, NO_MEMORY, "there is no memory for %zu MiB of references; use per=column",
        size >> 20);
  for (guint i = 0; i < planes->len; i++) {
    const GstCubeNode *node = planes->pdata[i];
    gsize width = node->plane->width;

    gst_cube_parallel_for (node->plane->pixels / width,
        SAMPLES_PER_SHARE / (width * node->bands) + 1, pack_lines,
        &(Packing){ node, gst_cube_kernel_get_geometry (kernel),
            packed + gst_cube_planes_get_offset (planes, i) });
  }
  *memory = gst_cube_run_upload (run, packed, size, error);
  return *memory != NULL;
}
