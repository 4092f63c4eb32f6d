/* Cutting text into cells, a piece on each core. */
#include "table.h"

#include "parallel.h"

#include <csv.h>
#include <stdatomic.h>

#define PIECE_SIZE (128 << 10)

/* Whole lines of the text. */
typedef struct {
  const gchar *text;
  gsize size;
  gchar separator;
  atomic_size_t *cell_count; /* of all pieces */
  gchar *room; /* for the next cell, which with its 0 is no longer than it was with its separator */

  GPtrArray *cells;
  GArray *rows; /* their lines count from the piece's start */
  GstCubeTableRow row;
  guint lines;
  gboolean ends_in_cell;
} Piece;

static void
clear_piece (gpointer data)
{
  Piece *piece = data;

  g_ptr_array_unref (piece->cells);
  g_clear_pointer (&piece->rows, g_array_unref);
}

static const gchar *
keep_text (Piece *piece, const gchar *bytes, gsize size)
{
  gchar *cell = memcpy (piece->room, bytes, size);

  cell[size] = '\0';
  piece->room += size + 1;
  /* Any of these bytes may start a line break or a space that does not break. */
  if (strpbrk (cell, "\n\xc2\xe2")) {
    g_autoptr (GString) text = g_string_new (cell);
    piece->lines += g_string_replace (text, "\n", " ", 0);
    g_string_replace (text, "\u00A0", " ", 0);
    g_string_replace (text, "\u202F", " ", 0);
    memcpy (cell, text->str, text->len + 1);
    return g_strstrip (cell);
  }
  return g_ascii_isspace (cell[0]) || g_ascii_isspace (cell[size - 1]) ? g_strstrip (cell) : cell;
}

static void
add_cell (void *bytes, size_t size, void *data)
{
  Piece *piece = data;

  if ((size == 0 && piece->separator == ' ') || piece->cells->len > GST_CUBE_TABLE_MAX_CELLS)
    return;

  const gchar *cell = size ? keep_text (piece, bytes, size) : "";
  g_ptr_array_add (piece->cells, (gpointer) cell);
  piece->row.length++;
  if (cell[0])
    piece->row.filled = piece->row.length;
}

static void
end_row (int terminator, void *data)
{
  Piece *piece = data;

  if (piece->row.filled)
    g_array_append_val (piece->rows, piece->row);
  else if (piece->cells->len <= GST_CUBE_TABLE_MAX_CELLS)
    g_ptr_array_set_size (piece->cells, (gint) (piece->cells->len - piece->row.length));
  piece->row = (GstCubeTableRow){ .line = ++piece->lines };
}

static void
split_piece (gsize index, gsize end, gconstpointer data)
{
  Piece *shared = &g_array_index ((GArray *) data, Piece, index);
  Piece piece = *shared; /* or threads would fight over lines of the cache */
  struct csv_parser csv;

  piece.cells = g_ptr_array_sized_new (MIN (piece.size, PIECE_SIZE) / 8);
  piece.rows = g_array_new (FALSE, FALSE, sizeof (GstCubeTableRow));
  csv_init (&csv, CSV_REPALL_NL);
  csv_set_delim (&csv, piece.separator);
  csv_set_blk_size (&csv, PIECE_SIZE);
  if (*piece.cell_count <= GST_CUBE_TABLE_MAX_CELLS)
    csv_parse (&csv, piece.text, piece.size, add_cell, end_row, &piece);

  guint lines = piece.lines;
  csv_fini (&csv, add_cell, end_row, &piece);
  csv_free (&csv);
  piece.ends_in_cell = piece.lines != lines;
  *piece.cell_count += piece.cells->len;
  *shared = piece;
}

/* NULL if a cut fell between quotes. */
static GstCubeTable *
split_in_pieces (const gchar *text, gsize size, gchar separator, gsize piece_size)
{
  g_autoptr (GstCubeTable) table = g_new0 (GstCubeTable, 1);
  atomic_size_t cell_count = 0;

  table->strings = g_malloc (size + 1);
  table->rows = g_array_new (FALSE, FALSE, sizeof (GstCubeTableRow));
  table->pieces = g_array_new (FALSE, FALSE, sizeof (Piece));
  g_array_set_clear_func (table->pieces, clear_piece);
  for (gsize start = 0, end; start < size; start = end) {
    const gchar *cut = size - start > piece_size
        ? memchr (text + start + piece_size, '\n', size - start - piece_size)
        : NULL;
    end = cut ? (gsize) (cut + 1 - text) : size;

    Piece piece = { text + start, end - start, separator, &cell_count, table->strings + start };
    g_array_append_val (table->pieces, piece);
  }
  gst_cube_parallel_for (table->pieces->len, 1, split_piece, table->pieces);

  for (guint i = 0, line = 1; i < table->pieces->len; i++) {
    Piece *piece = &g_array_index (table->pieces, Piece, i);
    const gchar **cells = (const gchar **) piece->cells->pdata;

    if (piece->ends_in_cell && i + 1 < table->pieces->len)
      return NULL;
    for (guint j = 0; j < piece->rows->len; j++) {
      GstCubeTableRow row = g_array_index (piece->rows, GstCubeTableRow, j);
      row.line += line;
      row.cells = cells;
      cells += row.length;
      g_array_append_val (table->rows, row);
    }
    line += piece->lines;
    g_clear_pointer (&piece->rows, g_array_unref);
  }
  table->cell_count = cell_count;
  return g_steal_pointer (&table);
}

GstCubeTable *
gst_cube_table_split (const gchar *text, gsize size, gchar separator)
{
  GstCubeTable *table = split_in_pieces (text, size, separator, PIECE_SIZE);

  return table ? table : split_in_pieces (text, size, separator, size);
}
