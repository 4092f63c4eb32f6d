#include "table.h"

#include "fail.h"
#include "io/text.h"

#include <csv.h>
#include <math.h>

#define SAMPLE_SIZE (256 << 10)
#define MAX_CELLS (1 << 24)
#define DIGITS "0123456789"

typedef struct {
  GstCubeTable *table;
  gchar separator;
  guint line;
  GstCubeTableRow row;
} Parser;

static void
add_cell (void *bytes, size_t size, void *data)
{
  Parser *parser = data;
  GstCubeTable *table = parser->table;

  if ((size == 0 && parser->separator == ' ') || table->cells->len > MAX_CELLS)
    return;

  if (size == 0) {
    g_ptr_array_add (table->cells, "");
    parser->row.length++;
    return;
  }

  gchar *cell = g_string_chunk_insert_len (table->strings, bytes, (gssize) size);
  /* Any of these bytes may start a line break or a space that does not break. */
  if (strpbrk (cell, "\n\xc2\xe2")) {
    g_autoptr (GString) text = g_string_new (cell);
    parser->line += g_string_replace (text, "\n", " ", 0);
    g_string_replace (text, "\u00A0", " ", 0);
    g_string_replace (text, "\u202F", " ", 0);
    memcpy (cell, text->str, text->len + 1);
  }
  g_ptr_array_add (table->cells, g_strstrip (cell));
  parser->row.length++;
  if (cell[0])
    parser->row.filled = parser->row.length;
}

static void
end_row (int terminator, void *data)
{
  Parser *parser = data;

  if (parser->row.filled)
    g_array_append_val (parser->table->rows, parser->row);
  parser->row = (GstCubeTableRow){ .line = ++parser->line, .first = parser->table->cells->len };
}

static GstCubeTable *
split (const gchar *text, gsize size, gchar separator)
{
  GstCubeTable *table = g_new0 (GstCubeTable, 1);
  Parser parser = { table, separator, .line = 1, .row.line = 1 };
  struct csv_parser csv;

  table->strings = g_string_chunk_new (4096);
  table->cells = g_ptr_array_new ();
  table->rows = g_array_new (FALSE, FALSE, sizeof (GstCubeTableRow));
  csv_init (&csv, CSV_REPALL_NL);
  csv_set_delim (&csv, separator);
  csv_set_blk_size (&csv, 1 << 20);
  csv_parse (&csv, text, size, add_cell, end_row, &parser);
  csv_fini (&csv, add_cell, end_row, &parser);
  csv_free (&csv);
  return table;
}

void
gst_cube_table_free (GstCubeTable *table)
{
  g_string_chunk_free (table->strings);
  g_ptr_array_unref (table->cells);
  g_array_unref (table->rows);
  g_free (table);
}

const GstCubeTableRow *
gst_cube_table_get_row (const GstCubeTable *table, guint row)
{
  return &g_array_index (table->rows, GstCubeTableRow, row);
}

const gchar *
gst_cube_table_get_cell (const GstCubeTable *table, guint row, guint column)
{
  const GstCubeTableRow *cells = gst_cube_table_get_row (table, row);

  column += table->margin;
  return column < cells->length ? table->cells->pdata[cells->first + column] : "";
}

/* Whether @mark stands in @text as it would between thousands, and nowhere else. */
static gboolean
is_grouped (const gchar *text, gchar mark)
{
  text += strspn (text, "+-");

  gsize digits = strspn (text, DIGITS);
  if (!mark || digits < 1 || digits > 3 || text[0] == '0' || text[digits] != mark)
    return FALSE;
  for (text += digits; *text == mark; text += 4) {
    if (strspn (text + 1, DIGITS) != 3)
      return FALSE;
  }
  return !strchr (text, mark) && g_ascii_tolower (*text) != 'e';
}

static gboolean
parse_number (const gchar *cell, gchar decimal_mark, gchar group_mark, gdouble *number)
{
  const gchar marks[] = { group_mark, ' ', '\'' };

  if (!is_grouped (cell, group_mark)) {
    if (gst_cube_text_to_number (cell, decimal_mark, number))
      return TRUE;
    /* Finding the decimal mark tries every cell with the wrong one too, so that has to be quick. */
    if (!strpbrk (cell, " '%\xe2"))
      return FALSE;
  }

  g_autoptr (GString) text = g_string_new (cell);
  gboolean percent = g_str_has_suffix (cell, "%");
  g_string_truncate (text, text->len - percent);
  g_string_replace (text, "\u2212", "-", 1);
  for (guint i = 0; i < G_N_ELEMENTS (marks); i++) {
    if (is_grouped (text->str, marks[i]))
      g_string_replace (text, (gchar[]){ marks[i], '\0' }, "", 0);
  }
  if (!gst_cube_text_to_number (text->str, decimal_mark, number))
    return FALSE;
  *number /= percent ? 100 : 1;
  return TRUE;
}

gboolean
gst_cube_table_read_number (const GstCubeTable *table, const gchar *cell, gdouble *number)
{
  static const gchar *const gaps[] = { "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "-", NULL };

  if (!g_strv_contains (gaps, cell))
    return parse_number (cell, table->decimal_mark, table->group_mark, number);
  *number = NAN;
  return TRUE;
}

/* Counts the cells that are numbers with a decimal point, with a decimal comma, or either way. */
static guint
count_numbers (const GstCubeTable *table, guint *points, guint *commas)
{
  guint numbers = 0;

  *points = *commas = 0;
  for (guint row = 0; row < table->rows->len; row++) {
    guint filled = gst_cube_table_get_row (table, row)->filled;
    for (guint column = 0; filled > 1 && column < filled; column++) {
      const gchar *cell = gst_cube_table_get_cell (table, row, column);
      gdouble number;
      gboolean point = parse_number (cell, '.', ',', &number);
      gboolean comma = parse_number (cell, ',', '.', &number);
      numbers += point || comma;
      *points += point && !comma;
      *commas += comma && !point;
    }
  }
  return numbers;
}

static guint
score_numbers (const GstCubeTable *table)
{
  guint points, commas;

  return count_numbers (table, &points, &commas);
}

static guint
score_names (const GstCubeTable *table)
{
  guint rows = 0;

  for (guint row = 0; row < table->rows->len; row++)
    rows += gst_cube_table_get_row (table, row)->filled > 1;
  return rows;
}

/* The separator that leaves the most numbers whole, or that divides the most rows of names. */
static gchar
choose_separator (const gchar *text, GstCubeTableKind kind)
{
  guint most = 0;
  gchar best = ',';

  for (const gchar *separator = kind == GST_CUBE_TABLE_NAMES ? "\t;," : "\t;,| "; *separator;
       separator++) {
    g_autoptr (GstCubeTable) sample = split (text, strnlen (text, SAMPLE_SIZE), *separator);
    guint score = (kind == GST_CUBE_TABLE_NAMES ? score_names : score_numbers) (sample);
    if (score > most) {
      most = score;
      best = *separator;
    }
  }
  return best;
}

static guint
count_empty_columns (const GstCubeTable *table)
{
  guint margin = table->rows->len ? G_MAXUINT : 0;

  for (guint row = 0; row < table->rows->len; row++) {
    guint column = 0;
    while (!gst_cube_table_get_cell (table, row, column)[0])
      column++;
    margin = MIN (margin, column);
  }
  return margin;
}

/* Short rows count as long as the longest, since that is how they are read. */
static guint64
count_cells (const GstCubeTable *table)
{
  guint64 widest = 0;

  for (guint row = 0; row < table->rows->len; row++)
    widest = MAX (widest, gst_cube_table_get_row (table, row)->filled);
  return MAX (widest * table->rows->len, table->cells->len);
}

GstCubeTable *
gst_cube_table_parse (const gchar *text, const gchar *path, GstCubeTableKind kind, GError **error)
{
  const gchar *foreign = strstr (text, "\uFFFD");
  guint points, commas;

  if (foreign) {
    guint line = 1;
    for (const gchar *c = text; c < foreign; c++)
      line += *c == '\n';
    return FAIL_NULL (error, FILE,
        "%s, line %u is not UTF-8 text, as when Excel saves \"CSV\" or \"Unicode Text\"; save it "
        "as \"CSV UTF-8\"",
        path, line);
  }

  GstCubeTable *table = split (text, strlen (text), choose_separator (text, kind));
  if (count_cells (table) > MAX_CELLS) {
    gst_cube_table_free (table);
    return FAIL_NULL (error, FILE,
        "%s has more than %d cells; keep only the rows and columns that are needed", path,
        MAX_CELLS);
  }
  count_numbers (table, &points, &commas);
  table->decimal_mark = commas > points ? ',' : '.';
  if ((points == 0) != (commas == 0))
    table->group_mark = commas ? '.' : ',';
  table->margin = count_empty_columns (table);
  return table;
}
