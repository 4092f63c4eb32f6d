#include "table.h"

#include "fail.h"
#include "io/text.h"
#include "parallel.h"

#include <math.h>
#include <stdatomic.h>

#define SAMPLE_SIZE (256 << 10)
#define DIGITS "0123456789"

void
gst_cube_table_free (GstCubeTable *table)
{
  g_free (table->strings);
  g_array_unref (table->pieces);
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
  return column < cells->length ? cells->cells[column] : "";
}

/* Whether @mark stands in @text as it would between thousands, and nowhere else. */
static gboolean
is_grouped (const gchar *text, gchar mark)
{
  if (!mark || !strchr (text, mark))
    return FALSE;
  text += strspn (text, "+-");

  gsize digits = strspn (text, DIGITS);
  if (digits < 1 || digits > 3 || text[0] == '0' || text[digits] != mark)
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
    /* A table may have millions of gaps. */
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

  if (parse_number (cell, table->decimal_mark, table->group_mark, number))
    return TRUE;
  *number = NAN;
  return g_strv_contains (gaps, cell);
}

static void
for_rows (const GstCubeTable *table, GstCubeShareFunc func, gpointer data)
{
  gsize rows = table->rows->len;

  gst_cube_parallel_for_runs (
      rows, GST_CUBE_TABLE_CELLS_PER_SHARE * rows / (table->cell_count + 1) + 1, func, data);
}

/* Whether @cell is a number only if its decimal mark is @mark, and not @other. */
static gboolean
needs_mark (const gchar *cell, gchar mark, gchar other)
{
  gdouble number;

  /* Without @mark, only a second @other could tell. */
  return (strchr (cell, mark) || strchr (cell, other) != strrchr (cell, other)) &&
      parse_number (cell, mark, other, &number) && !parse_number (cell, other, mark, &number);
}

/* Cells that need a decimal point, and a decimal comma. */
typedef struct {
  const GstCubeTable *table;
  guint enough; /* of either, after which more may go uncounted */
  atomic_uint points;
  atomic_uint commas;
} Votes;

static void
vote (gsize first, gsize end, gconstpointer data)
{
  Votes *votes = (Votes *) data;
  guint points = 0, commas = 0;

  for (gsize i = first; i < end; i++) {
    const GstCubeTableRow *row = gst_cube_table_get_row (votes->table, i);
    for (guint column = 0; row->filled > 1 && column < row->filled; column++) {
      points += points < votes->enough && needs_mark (row->cells[column], '.', ',');
      commas += commas < votes->enough && needs_mark (row->cells[column], ',', '.');
    }
  }
  votes->points += points;
  votes->commas += commas;
}

/* The cells have to be counted only if they disagree. */
static void
choose_marks (GstCubeTable *table)
{
  Votes votes = { table, 1 };

  for_rows (table, vote, &votes);
  if (votes.points && votes.commas) {
    votes = (Votes){ table, G_MAXUINT };
    for_rows (table, vote, &votes);
  } else if (votes.points || votes.commas) {
    table->group_mark = votes.commas ? '.' : ',';
  }
  table->decimal_mark = votes.commas > votes.points ? ',' : '.';
}

typedef struct {
  const GstCubeTable *table;
  atomic_uint numbers;
} Score;

static void
count_numbers (gsize first, gsize end, gconstpointer data)
{
  Score *score = (Score *) data;
  guint numbers = 0;
  gdouble number;

  for (gsize i = first; i < end; i++) {
    const GstCubeTableRow *row = gst_cube_table_get_row (score->table, i);
    for (guint column = 0; row->filled > 1 && column < row->filled; column++)
      numbers += parse_number (row->cells[column], '.', ',', &number) ||
          parse_number (row->cells[column], ',', '.', &number);
  }
  score->numbers += numbers;
}

static guint
score_numbers (const GstCubeTable *table)
{
  Score score = { table };

  for_rows (table, count_numbers, &score);
  return score.numbers;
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
  gsize size = strnlen (text, SAMPLE_SIZE);
  guint most = 0;
  gchar best = ',';

  for (const gchar *separator = kind == GST_CUBE_TABLE_NAMES ? "\t;," : "\t;,| "; *separator;
       separator++) {
    if (!memchr (text, *separator, size))
      continue;

    g_autoptr (GstCubeTable) sample = gst_cube_table_split (text, size, *separator);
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
  return MAX (widest * table->rows->len, table->cell_count);
}

GstCubeTable *
gst_cube_table_parse (const gchar *text, const gchar *path, GstCubeTableKind kind, GError **error)
{
  const gchar *foreign = strstr (text, "\uFFFD");

  if (foreign) {
    guint line = 1;
    for (const gchar *c = text; c < foreign; c++)
      line += *c == '\n';
    return FAIL_NULL (error, FILE,
        "%s, line %u is not UTF-8 text, as when Excel saves \"CSV\" or \"Unicode Text\"; save it "
        "as \"CSV UTF-8\"",
        path, line);
  }

  GstCubeTable *table = gst_cube_table_split (text, strlen (text), choose_separator (text, kind));
  if (count_cells (table) > GST_CUBE_TABLE_MAX_CELLS) {
    gst_cube_table_free (table);
    return FAIL_NULL (error, FILE,
        "%s has more than %d cells; keep only the rows and columns that are needed", path,
        GST_CUBE_TABLE_MAX_CELLS);
  }
  choose_marks (table);
  table->margin = count_empty_columns (table);
  return table;
}
