/* Delimited text as a grid of cells, whatever its separator and its way of writing numbers. */
#pragma once

#include <gst/cube/info.h>

#define GST_CUBE_TABLE_MAX_CELLS (1 << 24)
/* So many are worth waking a thread for. */
#define GST_CUBE_TABLE_CELLS_PER_SHARE 4096

typedef struct {
  guint line;
  const gchar **cells;
  guint length;
  guint filled; /* @length without the empty cells at the end */
} GstCubeTableRow;

typedef struct {
  gchar *strings; /* these two hold what the rows point to */
  GArray *pieces;
  gsize cell_count;
  GArray *rows; /* without the empty ones */
  guint margin; /* columns at the left that are passed over */
  gchar decimal_mark;
  gchar group_mark; /* 0 unless some number shows which mark is which */
} GstCubeTable;

/* What most of the cells hold, which is how the separator is known. */
typedef enum {
  GST_CUBE_TABLE_NUMBERS,
  GST_CUBE_TABLE_NAMES,
} GstCubeTableKind;

/* split.c. It gives up past GST_CUBE_TABLE_MAX_CELLS. */
GstCubeTable *gst_cube_table_split (const gchar *text, gsize size, gchar separator);

GstCubeTable *gst_cube_table_parse (
    const gchar *text, const gchar *path, GstCubeTableKind kind, GError **error);
void gst_cube_table_free (GstCubeTable *table);

const GstCubeTableRow *gst_cube_table_get_row (const GstCubeTable *table, guint row);
/* Empty past the row's end. */
const gchar *gst_cube_table_get_cell (const GstCubeTable *table, guint row, guint column);
/* Whether @cell is a number, or (NaN) stands for a missing one. */
gboolean gst_cube_table_read_number (const GstCubeTable *table, const gchar *cell, gdouble *number);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeTable, gst_cube_table_free)
