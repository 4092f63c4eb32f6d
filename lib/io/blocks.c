#include "blocks.h"

#include "fail.h"
#include "parallel.h"

#define BYTES_PER_SHARE (256 << 10)
/* Bounds the list of them, where blocks are tiny. */
#define MOST_LOADS 65536

/* The last block of a plane that was not wanted whole. */
typedef struct {
  guint8 *samples;
  guint first_line;
  guint lines; /* 0 until it is loaded */
  gboolean awaited;
} Kept;

/* A block to decode. If it is to be kept, some of it is then copied. */
typedef struct {
  GstCubeBlockPart block;
  Kept *kept;
  guint8 *to;
  gsize offset;
  gsize size;
} Load;

typedef struct {
  GstCubeBlocks *blocks;
  GArray *loads;
  gsize line_size; /* in a plane */
} Batch;

static void
clear_kept (gpointer kept)
{
  g_free (((Kept *) kept)->samples);
}

static gboolean
load_parts (gsize first, gsize end, gconstpointer data, GError **error)
{
  const Batch *batch = data;
  GstCubeBlocks *blocks = batch->blocks;

  for (gsize i = first; i < end; i++) {
    GstCubeBlockPart part = g_array_index (batch->loads, Load, i / blocks->parts).block;

    part.index = i % blocks->parts;
    if (!blocks->load (blocks, &part, error))
      return FALSE;
  }
  return TRUE;
}

/* Leaves @batch empty. */
static gboolean
run_batch (Batch *batch, GError **error)
{
  const GstCubeBlocks *blocks = batch->blocks;
  gsize part_size = MAX (batch->line_size * blocks->lines / blocks->parts, 1);
  gboolean loaded = gst_cube_parallel_try ((gsize) batch->loads->len * blocks->parts,
      MAX (BYTES_PER_SHARE / part_size, 1), load_parts, batch, error);

  for (guint i = 0; i < batch->loads->len; i++) {
    const Load *load = &g_array_index (batch->loads, Load, i);
    if (!load->kept)
      continue;
    *load->kept =
        (Kept){ load->block.samples, load->block.first_line, loaded ? load->block.lines : 0 };
    if (loaded)
      gst_cube_parallel_copy (load->to, load->block.samples + load->offset, load->size);
  }
  g_array_set_size (batch->loads, 0);
  return loaded;
}

/* Takes what @load wants from the kept block, or else adds it to @batch. */
static gboolean
add_load (Batch *batch, Load load, GError **error)
{
  GstCubeBlocks *blocks = batch->blocks;
  Kept *kept = &g_array_index (blocks->kept, Kept, load.block.plane);

  if (kept->lines && kept->first_line == load.block.first_line) {
    gst_cube_parallel_copy (load.to, kept->samples + load.offset, load.size);
    return TRUE;
  }
  if (load.size < load.block.lines * batch->line_size)
    load.kept = kept;
  if (((load.kept && kept->awaited) || batch->loads->len == MOST_LOADS) &&
      !run_batch (batch, error))
    return FALSE;
  if (load.kept) {
    if (!kept->samples && !(kept->samples = g_try_malloc_n (blocks->lines, batch->line_size)))
      return FAIL (error, NO_MEMORY,
          "there is no memory to decode %u lines of %s at once; save it in smaller strips or tiles",
          blocks->lines, blocks->path);
    *kept = (Kept){ kept->samples, .awaited = TRUE };
  }
  load.block.samples = load.kept ? kept->samples : load.to;
  g_array_append_val (batch->loads, load);
  return TRUE;
}

gboolean
gst_cube_blocks_read (
    GstCubeBlocks *blocks, const GstCubeRows *rows, guint8 *samples, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&blocks->lock);
  g_autoptr (GArray) loads = g_array_new (FALSE, FALSE, sizeof (Load));
  const GstCubeInfo *info = blocks->info;
  gboolean pixels = info->layout == GST_CUBE_LAYOUT_BIP;
  gsize row_size = gst_cube_rows_get_length (info) * gst_cube_format_get_size (info->format);
  gsize rows_per_line = pixels ? info->width : 1;
  Batch batch = { blocks, loads, rows_per_line * row_size };

  if (!blocks->kept) {
    blocks->kept = g_array_new (FALSE, TRUE, sizeof (Kept));
    g_array_set_clear_func (blocks->kept, clear_kept);
    g_array_set_size (blocks->kept, pixels ? 1 : info->bands);
  }
  for (gsize row = 0, count; row < rows->rows; row += count) {
    GstCubePosition at = gst_cube_rows_locate (rows, info, row);
    guint first = at.line - at.line % blocks->lines;
    guint lines = MIN (blocks->lines, info->height - first);
    guint end = MIN (first + lines, rows->first_line + rows->lines);
    gsize skipped = (at.line - first) * rows_per_line + at.column;

    count = MIN ((end - first) * rows_per_line - skipped, rows->rows - row);
    if (!add_load (&batch,
            (Load){ { at.band, first, lines }, NULL, samples + row * row_size, skipped * row_size,
                count * row_size },
            error))
      return FALSE;
  }
  return run_batch (&batch, error);
}

void
gst_cube_blocks_free (GstCubeBlocks *blocks)
{
  blocks->clear (blocks);
  g_clear_pointer (&blocks->kept, g_array_unref);
  g_mutex_clear (&blocks->lock);
  g_free (blocks);
}
