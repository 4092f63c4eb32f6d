#include "blocks.h"

#include "fail.h"

typedef struct {
  guint8 *samples;
  guint first_line;
  guint lines;
} Block;

static void
clear_block (gpointer block)
{
  g_free (((Block *) block)->samples);
}

static guint
count_lines (const GstCubeBlocks *blocks, guint first_line)
{
  return MIN (blocks->lines, blocks->info->height - first_line);
}

static const guint8 *
find_line (GstCubeBlocks *blocks, guint plane, guint line, gsize line_size, GError **error)
{
  Block *block = &g_array_index (blocks->kept, Block, plane);

  if (!block->samples && !(block->samples = g_try_malloc_n (blocks->lines, line_size)))
    return FAIL_NULL (error, NO_MEMORY,
        "there is no memory to decode %u lines of %s at once; save it in smaller strips or tiles",
        blocks->lines, blocks->path);
  if (line < block->first_line || line >= block->first_line + block->lines) {
    guint first = line - line % blocks->lines;
    guint lines = count_lines (blocks, first);
    block->lines = 0;
    if (!blocks->load (blocks, plane, first, lines, block->samples, error))
      return NULL;
    *block = (Block){ block->samples, first, lines };
  }
  return block->samples + (line - block->first_line) * line_size;
}

gboolean
gst_cube_blocks_read (
    GstCubeBlocks *blocks, const GstCubeRows *rows, guint8 *samples, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&blocks->lock);
  const GstCubeInfo *info = blocks->info;
  gboolean pixels = info->layout == GST_CUBE_LAYOUT_BIP;
  gsize row_size = gst_cube_rows_get_length (info) * gst_cube_format_get_size (info->format);
  gsize rows_per_line = pixels ? info->width : 1;

  if (!blocks->kept) {
    blocks->kept = g_array_new (FALSE, TRUE, sizeof (Block));
    g_array_set_clear_func (blocks->kept, clear_block);
    g_array_set_size (blocks->kept, pixels ? 1 : info->bands);
  }
  for (gsize row = 0, count; row < rows->rows; row += count) {
    GstCubePosition at = gst_cube_rows_locate (rows, info, row);
    guint lines = count_lines (blocks, at.line);

    count = lines * rows_per_line;
    /* A block that is wanted whole need not be kept. */
    if (at.column == 0 && at.line % blocks->lines == 0 && count <= rows->rows - row &&
        at.line + lines <= rows->first_line + rows->lines) {
      if (!blocks->load (blocks, at.band, at.line, lines, samples + row * row_size, error))
        return FALSE;
      continue;
    }

    const guint8 *line = find_line (blocks, at.band, at.line, rows_per_line * row_size, error);
    if (!line)
      return FALSE;
    count = MIN (rows_per_line - at.column, rows->rows - row);
    memcpy (samples + row * row_size, line + at.column * row_size, count * row_size);
  }
  return TRUE;
}

void
gst_cube_blocks_free (GstCubeBlocks *blocks)
{
  blocks->clear (blocks);
  g_clear_pointer (&blocks->kept, g_array_unref);
  g_mutex_clear (&blocks->lock);
  g_free (blocks);
}
