/* Finding the spectra in a table, as a spreadsheet or a script saved it. */
#include "formats.h"
#include "table.h"

#include "fail.h"
#include "io/text.h"
#include "parallel.h"

#include <math.h>

#define NONE G_MAXUINT
#define AXIS_TITLE \
  "^\\W*(wave ?(length|number)s?|wl|wvl|lambda|λ|nm|[uµμ]m)([ " \
  "_]*[[(]?(nm|[uµμ]m)|\\s*[[(].*)?\\W*$"

typedef struct {
  GstCubeTable *table;
  const gchar *path;
  guint header; /* a row of the table, or NONE */
  guint units; /* likewise */
  GArray *rows; /* the header, then those of the body */
  GArray *columns; /* those that hold anything, labels first */
  gboolean transposed;
} Sheet;

static void
sheet_clear (Sheet *sheet)
{
  g_clear_pointer (&sheet->table, gst_cube_table_free);
  g_array_unref (sheet->rows);
  g_array_unref (sheet->columns);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Sheet, sheet_clear)

static const gchar *
cell_at (const Sheet *sheet, guint row, guint column)
{
  return row == NONE || column == NONE ? "" : gst_cube_table_get_cell (sheet->table, row, column);
}

static guint
width_of (const Sheet *sheet, guint row)
{
  guint filled = gst_cube_table_get_row (sheet->table, row)->filled;

  return filled - MIN (filled, sheet->table->margin);
}

static gboolean
is_number (const Sheet *sheet, const gchar *cell, gdouble *number)
{
  gdouble value;
  gboolean found = gst_cube_table_read_number (sheet->table, cell, &value) && isfinite (value);

  if (found && number)
    *number = value;
  return found;
}

static gboolean
is_bias (const gchar *label)
{
  return g_ascii_strcasecmp (label, "bias") == 0;
}

/* Each of thousands of titles is tried, so @pattern is compiled only once, into @regex. */
static gboolean
matches (GRegex **regex, const gchar *pattern, const gchar *cell)
{
  if (g_once_init_enter (regex))
    g_once_init_leave (regex, g_regex_new (pattern, G_REGEX_CASELESS, 0, NULL));
  return g_regex_match (*regex, cell, 0, NULL);
}

/* The widths of the bands are no spectrum. */
static gboolean
is_width_title (const gchar *cell)
{
  static GRegex *regex;

  return matches (&regex, "^fwhm([ _]*[[(]?(nm|[uµμ]m)[])]?)?$", cell);
}

static gboolean
is_axis_title (const gchar *cell)
{
  static GRegex *regex;

  return matches (&regex, AXIS_TITLE, cell);
}

static gboolean
has_number (const Sheet *sheet, guint row)
{
  for (guint column = 1; column < width_of (sheet, row); column++) {
    if (is_number (sheet, cell_at (sheet, row, column), NULL))
      return TRUE;
  }
  return FALSE;
}

/* The column whose title says that it holds wavelengths, from @column on, or NONE. */
static guint
find_axis (const Sheet *sheet, guint row, guint column)
{
  for (; row != NONE && column < width_of (sheet, row); column++) {
    if (!is_number (sheet, cell_at (sheet, row, column), NULL) &&
        is_axis_title (cell_at (sheet, row, column)))
      return column;
  }
  return NONE;
}

static gboolean
holds_units (const Sheet *sheet, guint row)
{
  for (guint column = 1; column < width_of (sheet, row); column++) {
    if (!strchr ("-%([", cell_at (sheet, row, column)[0]))
      return FALSE;
  }
  return TRUE;
}

/* NumPy puts "# " before its header, which is a cell too many where spaces separate them. */
static void
drop_header_mark (Sheet *sheet)
{
  GArray *rows = sheet->table->rows;

  for (guint row = 0; row + 1 < rows->len && cell_at (sheet, row, 0)[0] == '#'; row++) {
    GstCubeTableRow *cells = &g_array_index (rows, GstCubeTableRow, row);
    if (g_str_equal (cell_at (sheet, row, 0), "#") &&
        is_number (sheet, cell_at (sheet, row + 1, 0), NULL) &&
        width_of (sheet, row) == width_of (sheet, row + 1) + 1) {
      cells->cells++;
      cells->length--;
      cells->filled--;
    }
  }
}

/* The first row with numbers below any title. It may yet prove to be a header. */
static guint
find_numbers (const Sheet *sheet)
{
  guint count = sheet->table->rows->len, widest = 0, row;

  for (row = 0; row < count; row++) {
    if (width_of (sheet, row) > 1 && is_number (sheet, cell_at (sheet, row, 0), NULL))
      break;
    widest = MAX (widest, width_of (sheet, row));
  }
  if (row < count) {
    while (row > 0 && has_number (sheet, row - 1) &&
        width_of (sheet, row - 1) >= width_of (sheet, row) &&
        !is_axis_title (cell_at (sheet, row, 0)))
      row--;
    return row;
  }
  /* Rows are labelled by name, so only its width tells the table from a title. */
  for (row = 0; row < count; row++) {
    if (has_number (sheet, row) &&
        (width_of (sheet, row) == widest || (row > 0 && width_of (sheet, row - 1) == widest)))
      return row;
  }
  return NONE;
}

/* Returns the first row of the body. */
static guint
find_header (Sheet *sheet, guint start)
{
  const gchar *label = cell_at (sheet, start, 0);
  gboolean titled = start > 0 && width_of (sheet, start - 1) > 1;

  if (!is_number (sheet, label, NULL) && !is_bias (label) &&
      (!titled || is_axis_title (label) || width_of (sheet, start - 1) < width_of (sheet, start))) {
    sheet->header = start;
    return start + 1;
  }
  if (titled)
    sheet->header = start - 1;
  if (start > 1 && width_of (sheet, start - 2) >= width_of (sheet, start) &&
      (holds_units (sheet, start - 1) || is_axis_title (cell_at (sheet, start - 2, 0)))) {
    sheet->header = start - 2;
    sheet->units = start - 1;
  }
  return start;
}

/* A row that starts with # is a comment, unless it is as full of numbers as @first is of cells. */
static gboolean
is_comment (const Sheet *sheet, guint row, const GstCubeTableRow *first)
{
  const gchar *label = cell_at (sheet, row, 0);
  gdouble value;

  if (label[0] != '#')
    return FALSE;
  /* "#700" and "# 700" are rows that were commented out. */
  if (is_number (sheet, label + strspn (label, "# "), NULL) && sheet->header != NONE &&
      !has_number (sheet, sheet->header))
    return TRUE;
  for (guint column = 1; column < width_of (sheet, row); column++) {
    if (!gst_cube_table_read_number (sheet->table, cell_at (sheet, row, column), &value))
      return TRUE;
  }
  return gst_cube_table_get_row (sheet->table, row)->filled != first->filled;
}

static gboolean
collect_body (Sheet *sheet, guint start, GError **error)
{
  const GstCubeTable *table = sheet->table;
  const GstCubeTableRow *first =
      gst_cube_table_get_row (table, sheet->header == NONE ? start : sheet->header);

  g_array_append_val (sheet->rows, sheet->header);
  for (guint row = start; row < table->rows->len; row++) {
    const GstCubeTableRow *cells = gst_cube_table_get_row (table, row);
    const gchar *label = cell_at (sheet, row, 0);
    gboolean note = width_of (sheet, row) == 1 && !is_number (sheet, label, NULL);
    if (note || is_comment (sheet, row, first))
      continue;
    if (cells->length < first->filled || cells->filled > first->length)
      return FAIL (error, FILE,
          "%s, line %u has %u cells, but line %u has %u; give each row a label and one value for "
          "each column",
          sheet->path, cells->line, cells->filled, first->line, first->filled);
    g_array_append_val (sheet->rows, row);
  }

  return TRUE;
}

/* pandas and R put row numbers before the wavelengths, and people put band numbers there. */
static gboolean
is_numbering (const Sheet *sheet, guint column)
{
  return g_regex_match_simple ("^(|#|x|no\\.?|index|band|channel|unnamed.*)$",
      cell_at (sheet, sheet->header, column), G_REGEX_CASELESS, 0);
}

static gboolean
collect_columns (Sheet *sheet, GError **error)
{
  guint axis = find_axis (sheet, sheet->header, 0), width = 0;

  if (axis != NONE && find_axis (sheet, sheet->header, axis + 1) != NONE)
    return FAIL (error, FILE, "%s has several columns of wavelengths; keep only one", sheet->path);
  axis = axis == NONE ? 0 : axis;
  g_array_append_val (sheet->columns, axis);

  for (guint i = sheet->header == NONE; i < sheet->rows->len; i++)
    width = MAX (width, width_of (sheet, g_array_index (sheet->rows, guint, i)));
  for (guint column = 0; column < width; column++) {
    gboolean used = FALSE;
    for (guint i = 0; !used && i < sheet->rows->len; i++)
      used = cell_at (sheet, g_array_index (sheet->rows, guint, i), column)[0] != '\0';
    used &= !is_width_title (cell_at (sheet, sheet->header, column));
    if (used && (column > axis || (column < axis && !is_numbering (sheet, column))))
      g_array_append_val (sheet->columns, column);
  }
  return TRUE;
}

static guint
count_points (const Sheet *sheet)
{
  return (sheet->transposed ? sheet->columns : sheet->rows)->len - 1;
}

static guint
row_of (const Sheet *sheet, guint point, guint spectrum)
{
  return g_array_index (sheet->rows, guint, sheet->transposed ? spectrum : point);
}

/* Both count from 1: point 0 is a spectrum's name, and spectrum 0 a point's label. */
static const gchar *
entry (const Sheet *sheet, guint point, guint spectrum)
{
  return cell_at (sheet, row_of (sheet, point, spectrum),
      g_array_index (sheet->columns, guint, sheet->transposed ? point : spectrum));
}

/* Whether the last row is a spreadsheet's sum of those above, as far as their rounding shows. */
static gboolean
ends_in_total (const Sheet *sheet)
{
  guint last = count_points (sheet);

  if (last < 3 ||
      !g_regex_match_simple (
          "^(grand )?(totals?|sum):?$", entry (sheet, last, 0), G_REGEX_CASELESS, 0))
    return FALSE;
  for (guint column = 1; column < sheet->columns->len; column++) {
    gdouble sum = 0, size = 0, title = 0, value;
    for (guint point = 1; point < last; point++) {
      if (is_number (sheet, entry (sheet, point, column), &value)) {
        sum += value;
        size += fabs (value);
      }
    }
    /* A sum may have taken in the wavelength that heads its column. */
    is_number (sheet, entry (sheet, 0, column), &title);
    if (is_number (sheet, entry (sheet, last, column), &value) &&
        fmin (fabs (value - sum), fabs (value - sum - title)) > size / 200)
      return FALSE;
  }
  return TRUE;
}

static gboolean
labels_are_wavelengths (const Sheet *sheet)
{
  g_autofree gdouble *numbers = g_new (gdouble, count_points (sheet));
  guint count = 0;

  for (guint point = 1; point <= count_points (sheet); point++) {
    const gchar *label = entry (sheet, point, 0);
    if (!is_bias (label) && (!is_number (sheet, label, numbers + count) || numbers[count++] < 0))
      return FALSE;
  }
  return !gst_cube_numbers_are_ordinals (numbers, count);
}

/* Whether the labels run as an instrument's bands do: one way but for the overlap of detectors, and
 * all in micrometres or all in nanometres. */
static gboolean
labels_run_like_bands (const Sheet *sheet)
{
  gdouble low = INFINITY, high = 0, last = NAN, value;
  guint up = 0, down = 0, level = 0;

  for (guint point = 1; point <= count_points (sheet); point++) {
    if (!is_number (sheet, entry (sheet, point, 0), &value))
      continue;
    up += value > last;
    down += value < last;
    level += value == last;
    low = fmin (low, value);
    high = fmax (high, value);
    last = value;
  }
  /* A few numbers in a row, such as 4011 and 4012, name samples. */
  if (up < 10 && high - low == up)
    return FALSE;
  return up + down > 0 && MIN (up, down) + level <= (up + down) / 10 &&
      (low >= 100 || (low >= 0.1 && high < 100));
}

static guint
count_numbered (const Sheet *sheet)
{
  guint count = 0;

  for (guint point = 1; point <= count_points (sheet); point++)
    count += is_number (sheet, entry (sheet, point, 0), NULL);
  return count;
}

/* Spectra in rows have the wavelengths across the top instead of down the side. */
static gboolean
find_direction (Sheet *sheet, GError **error)
{
  Sheet across = *sheet;

  across.transposed = TRUE;
  if (g_str_equal (entry (sheet, 0, 0), GST_CUBE_CSV_NAMES_TITLE)) {
    sheet->transposed = TRUE;
    return TRUE;
  }

  /* Without a header, the first row of numbers may be the wavelengths. */
  if (sheet->header == NONE && sheet->rows->len > 2 && sheet->columns->len > 2) {
    g_autoptr (GArray) rows = g_array_copy (sheet->rows);
    g_autoptr (GArray) columns = g_array_copy (sheet->columns);
    across.rows = g_array_remove_index (rows, 0);
    across.columns = g_array_prepend_vals (columns, &(guint){ NONE }, 1);
    if (labels_run_like_bands (&across) && !labels_run_like_bands (sheet)) {
      g_array_remove_index (sheet->rows, 0);
      g_array_prepend_vals (sheet->columns, &(guint){ NONE }, 1);
      sheet->transposed = TRUE;
    }
    return TRUE;
  }

  if (count_points (&across) < 2)
    return TRUE;
  /* A slip among the wavelengths is to be reported, not to turn the table round. */
  if (!labels_are_wavelengths (&across)) {
    sheet->transposed = count_numbered (sheet) == 0 &&
        count_numbered (&across) > count_points (&across) / 2 && labels_run_like_bands (&across);
    return TRUE;
  }
  sheet->transposed = !labels_are_wavelengths (sheet);
  if (sheet->transposed)
    return TRUE;

  gboolean down = labels_run_like_bands (sheet);
  sheet->transposed = labels_run_like_bands (&across);
  return down != sheet->transposed ||
      FAIL (error, FILE,
          "%s has numbers both across the top and down the side, and either could be the "
          "wavelengths; give the spectra names that are not numbers",
          sheet->path);
}

static gboolean
fail_at (const Sheet *sheet, guint point, guint spectrum, GError **error)
{
  return FAIL (error, FILE,
      "%s, line %u: \"%.40s\" is not a %s; write numbers as 1234%c5, with nothing around them",
      sheet->path, gst_cube_table_get_row (sheet->table, row_of (sheet, point, spectrum))->line,
      entry (sheet, point, spectrum), spectrum ? "number" : "wavelength",
      sheet->table->decimal_mark);
}

typedef struct {
  const Sheet *sheet;
  GstCubeSpectra *spectra;
  guint bias; /* its point, or NONE */
} Reading;

static gboolean
read_points (gsize first, gsize end, gconstpointer data, GError **error)
{
  const Reading *reading = data;
  const Sheet *sheet = reading->sheet;
  GstCubeSpectra *spectra = reading->spectra;

  for (guint point = first + 1; point <= end; point++) {
    guint row = point - 1 - (point > reading->bias);
    gboolean bias = point == reading->bias;

    for (guint i = 0; i < spectra->count; i++) {
      gdouble *value =
          bias ? spectra->bias + i : spectra->values + (gsize) i * spectra->points + row;
      if (!gst_cube_table_read_number (sheet->table, entry (sheet, point, i + 1), value))
        return fail_at (sheet, point, i + 1, error);
    }
  }
  return TRUE;
}

static gboolean
read_values (const Sheet *sheet, GstCubeSpectra *spectra, GError **error)
{
  Reading reading = { sheet, spectra, NONE };

  for (guint point = 1, row = 0; point <= count_points (sheet); point++) {
    if (!is_bias (entry (sheet, point, 0))) {
      spectra->labels[row++] = g_strdup (entry (sheet, point, 0));
    } else if (spectra->bias) {
      return FAIL (error, FILE, "%s has two rows named bias; keep one", sheet->path);
    } else {
      spectra->bias = g_new (gdouble, spectra->count);
      reading.bias = point;
    }
  }
  return gst_cube_parallel_try (count_points (sheet),
      GST_CUBE_TABLE_CELLS_PER_SHARE / spectra->count + 1, read_points, &reading, error);
}

static gboolean
read_wavelengths (const Sheet *sheet, GstCubeSpectra *spectra, GError **error)
{
  g_autofree gdouble *wavelengths = g_new (gdouble, spectra->points);
  g_autofree gchar *unit = g_strjoin (sheet->units == NONE ? "" : " ", entry (sheet, 0, 0),
      cell_at (sheet, sheet->units, g_array_index (sheet->columns, guint, 0)), NULL);
  guint found = 0, stray = 0;

  for (guint point = count_points (sheet), row = spectra->points; point > 0; point--) {
    const gchar *label = entry (sheet, point, 0);
    if (is_bias (label))
      continue;
    if (!label[0] || (is_number (sheet, label, wavelengths + --row) && wavelengths[row] < 0))
      return fail_at (sheet, point, 0, error);
    if (is_number (sheet, label, NULL))
      found++;
    else
      stray = point;
  }
  /* A word among wavelengths is a slip, and must not turn them all into names. */
  if (stray && found > spectra->points / 2)
    return fail_at (sheet, stray, 0, error);
  if (!stray && gst_cube_wavelengths_to_nm (unit, wavelengths, NULL, spectra->points))
    spectra->wavelengths = g_steal_pointer (&wavelengths);
  return TRUE;
}

static gboolean
read_sheet (Sheet *sheet, GstCubeSpectra *spectra, GError **error)
{
  guint count = (sheet->transposed ? sheet->rows : sheet->columns)->len - 1, points = 0;

  for (guint point = 1; point <= count_points (sheet); point++)
    points += !is_bias (entry (sheet, point, 0));
  if (count == 0 || points == 0)
    return FAIL (error, FILE, "%s has a header but no values", sheet->path);

  gst_cube_spectra_allocate (spectra, count, points);
  for (guint i = 0; i < count; i++)
    spectra->names[i] = g_strdup (entry (sheet, 0, i + 1));
  return read_values (sheet, spectra, error) && read_wavelengths (sheet, spectra, error);
}

gboolean
gst_cube_spectra_parse_csv (GstCubeSpectra *spectra, const gchar *text, GError **error)
{
  g_auto (Sheet) sheet = {
    .table = gst_cube_table_parse (text, spectra->path, GST_CUBE_TABLE_NUMBERS, error),
    .path = spectra->path,
    .header = NONE,
    .units = NONE,
    .rows = g_array_new (FALSE, FALSE, sizeof (guint)),
    .columns = g_array_new (FALSE, FALSE, sizeof (guint)),
  };

  if (!sheet.table)
    return FALSE;

  drop_header_mark (&sheet);

  guint start = find_numbers (&sheet);
  if (start == NONE)
    return FAIL (error, FILE,
        "%s holds no table of numbers; give it a column of wavelengths, then a named column for "
        "each spectrum",
        sheet.path);
  if (!collect_body (&sheet, find_header (&sheet, start), error) ||
      !collect_columns (&sheet, error))
    return FALSE;

  if (ends_in_total (&sheet))
    g_array_set_size (sheet.rows, sheet.rows->len - 1);

  return find_direction (&sheet, error) && read_sheet (&sheet, spectra, error);
}
