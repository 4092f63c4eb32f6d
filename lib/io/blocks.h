/* Rows of a file that can only be decoded many lines at a time. */
#pragma once

#include "raster.h"

/* Part of a block, such as a tile, which can be decoded while others are. */
typedef struct {
  guint plane;
  guint first_line;
  guint lines;
  guint index;
  guint8 *samples; /* of the whole block */
} GstCubeBlockPart;

/* A plane is a band in BSQ, and the whole image in BIP. The last block of each is kept. A kind of
 * file starts its struct with this one, which comes zeroed from g_malloc(). */
typedef struct _GstCubeBlocks GstCubeBlocks;

struct _GstCubeBlocks {
  const GstCubeInfo *info;
  const gchar *path;
  guint lines; /* in every block but the last */
  guint parts; /* of a block */
  /* Called by several threads at once. */
  gboolean (*load) (GstCubeBlocks *blocks, const GstCubeBlockPart *part, GError **error);
  void (*clear) (GstCubeBlocks *blocks);

  GMutex lock;
  GArray *kept;
};

gboolean gst_cube_blocks_read (
    GstCubeBlocks *blocks, const GstCubeRows *rows, guint8 *samples, GError **error);
void gst_cube_blocks_free (GstCubeBlocks *blocks);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeBlocks, gst_cube_blocks_free)
