/* Lays references out for a kernel: only the bands it uses, and neighbouring pixels side by side
 * whatever the layout of the frames. */
#include "jit/pass.h"
#include "parallel.h"

#define PIXELS_AT_ONCE 32
#define PIECE_SIZE ((gsize) 8 << 20)
#define SHARE_SIZE ((gsize) 256 << 10)

static gsize
get_pixel_size (const GstCubeNode *node)
{
  return node->bands * (node->plane->u16 ? sizeof (guint16) : sizeof (gfloat));
}

gsize
gst_cube_planes_get_offset (const GPtrArray *planes, guint index)
{
  gsize offset = 0;

  for (guint i = 0; i < index; i++) {
    const GstCubeNode *node = planes->pdata[i];
    /* A tile is a line, or divides this; and every plane then starts on a cache line. */
    gsize pixels = GST_ROUND_UP_64 (node->plane->pixels / node->plane->width *
        GST_ROUND_UP_N (node->plane->width, GST_CUBE_LINE_TILE));
    offset += pixels * get_pixel_size (node);
  }
  return offset;
}

typedef struct {
  const GstCubeNode *node;
  const GstCubeGeometry *geometry;
  gsize tile_size; /* in bytes */
  gsize first_tile; /* of @piece */
  guint8 *piece;
} Packing;

static gsize
count_tiles (const GstCubePlane *plane, const GstCubeGeometry *geometry)
{
  gsize tile = geometry->plane_tile, run = geometry->tiles_lines ? plane->width : plane->pixels;

  return plane->pixels / run * divide_up (run, tile);
}

/* Returns how many pixels the tile has, from @first. A line's last tile overlaps the one before. */
static gsize
locate_tile (const GstCubePlane *plane, const GstCubeGeometry *geometry, gsize index, gsize *first)
{
  gsize tile = geometry->plane_tile, width = plane->width;

  if (!geometry->tiles_lines) {
    *first = index * tile;
    return MIN (tile, plane->pixels - *first);
  }

  gsize across = divide_up (width, tile), count = MIN (tile, width);
  *first = index / across * width + MIN (index % across * tile, width - count);
  return count;
}

/* Packs @count pixels from @first into a tile, from its pixel @place on. */
static void
pack_pixels (const Packing *packing, gsize first, gsize count, gpointer tile, gsize place)
{
  const GstCubeNode *node = packing->node;
  gsize stride = node->plane->bands;

  for (gsize band = 0; band < node->bands; band++, place += packing->geometry->plane_tile) {
    const gfloat *from = node->plane->samples + first * stride + node->sources[band];

    if (node->plane->u16) {
      for (gsize i = 0; i < count; i++)
        ((guint16 *) tile)[place + i] = (guint16) from[i * stride];
    } else {
      for (gsize i = 0; i < count; i++)
        ((gfloat *) tile)[place + i] = from[i * stride];
    }
  }
}

static void
pack_tiles (gsize index, gsize end, gconstpointer data)
{
  const Packing *packing = data;

  for (; index < end; index++) {
    guint8 *tile = packing->piece + index * packing->tile_size;
    gsize first,
        count = locate_tile (
            packing->node->plane, packing->geometry, packing->first_tile + index, &first);

    if (count < packing->geometry->plane_tile)
      memset (tile, 0, packing->tile_size);
    /* A few pixels at a time, so that both sides of the transposition stay in the cache. */
    for (gsize place = 0; place < count; place += PIXELS_AT_ONCE)
      pack_pixels (packing, first + place, MIN (PIXELS_AT_ONCE, count - place), tile, place);
  }
}

/* In pieces: fresh pages for all of it would cost more than the packing. */
static gboolean
upload_plane (const GstCubeNode *node, const GstCubeGeometry *geometry, GstMemory *to, gsize offset,
    GstCubeStream *stream, GError **error)
{
  GstCubeAllocator *pinned = gst_cube_allocator_get_pinned (gst_cube_stream_get_device (stream));
  Packing p = { node, geometry, geometry->plane_tile * get_pixel_size (node) };
  gsize tiles = count_tiles (node->plane, geometry), step = MAX (PIECE_SIZE / p.tile_size, 1);
  /* Held, so that the allocator hands out another block while this one is on its way. */
  g_autoptr (GstMemory) previous = NULL;
  GstMapInfo map;

  for (; p.first_tile < tiles; p.first_tile += step) {
    gsize count = MIN (step, tiles - p.first_tile);
    g_autoptr (GstMemory) piece = gst_cube_allocator_alloc (pinned, count * p.tile_size, error);

    if (!piece || !gst_cube_memory_map (piece, &map, GST_MAP_WRITE, error))
      return FALSE;
    p.piece = map.data;
    gst_cube_parallel_for (count, MAX (SHARE_SIZE / p.tile_size, 1), pack_tiles, &p);
    gst_memory_unmap (piece, &map);
    if (!gst_cube_memory_copy (to, offset + p.first_tile * p.tile_size, piece, stream, error))
      return FALSE;
    gst_mini_object_replace ((GstMiniObject **) &previous, GST_MINI_OBJECT (piece));
  }
  return TRUE;
}

gboolean
gst_cube_planes_upload (const GPtrArray *planes, GstCubeKernel *kernel, GstCubeRun *run,
    GstMemory **memory, GError **error)
{
  GstCubeAllocator *allocator = gst_cube_allocator_get (gst_cube_stream_get_device (run->stream));
  gsize size = gst_cube_planes_get_offset (planes, planes->len);

  if (size && !(*memory = gst_cube_allocator_alloc (allocator, size, error))) {
    g_prefix_error (error, "%zu MiB of references, which per=column would shrink: ", size >> 20);
    return FALSE;
  }
  for (guint i = 0; i < planes->len; i++) {
    if (!upload_plane (planes->pdata[i], gst_cube_kernel_get_geometry (kernel), *memory,
            gst_cube_planes_get_offset (planes, i), run->stream, error))
      return FALSE;
  }
  return TRUE;
}
