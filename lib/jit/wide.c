/* Writes the loops of a wide projection, in the terms of jit/kernels/solo.h. */
#include "jit/writer.h"

#include <math.h>

/* Where a projection's numbers are in the tables. */
typedef struct {
  guint weights; /* in the wide ones, as [tile][source band][band of the tile], padded with zeros */
  guint terms; /* each band's unit and bias */
} Places;

/* For each band, a power of two that leaves its weights under 2, and the greatest at least 1. */
static gdouble *
find_units (const GstCubeNode *node)
{
  gdouble *units = g_new0 (gdouble, node->bands);

  for (gsize row = 0; row < node->arguments[0]->bands; row++) {
    for (gsize b = 0; b < node->bands; b++)
      units[b] = MAX (fabs (node->numbers[row * node->bands + b]), units[b]);
  }
  for (gsize b = 0; b < node->bands; b++)
    units[b] = ldexp (1, CLAMP (ilogb (units[b]), -126, 127));
  return units;
}

static Places
place_weights (GstCubeCodeWriter *writer, const GstCubeNode *node, gsize tile)
{
  gsize sources = node->arguments[0]->bands, rows = GST_ROUND_UP_N (sources, GST_CUBE_WIDE_ROWS);
  gsize bands = node->bands, size = GST_ROUND_UP_N (bands, tile) * rows;
  Places places = { writer->wide_tables->len };
  GstCubeWord *terms = gst_cube_code_reserve (writer, 2 * bands, &places.terms);
  g_autofree gdouble *units = find_units (node);
  GArray **list = &writer->program->wide_weights;

  g_array_set_size (writer->wide_tables, places.weights + size);
  GstCubeWord *words = &g_array_index (writer->wide_tables, GstCubeWord, places.weights);
  for (gsize first = 0; first < bands; first += tile) {
    for (gsize row = 0; row < sources; row++) {
      for (gsize b = first; b < MIN (first + tile, bands); b++)
        words[first * rows + row * tile + b - first].number =
            (gfloat) (node->numbers[row * bands + b] / units[b]);
    }
  }
  for (gsize b = 0; b < bands; b++) {
    terms[2 * b].number = (gfloat) units[b];
    terms[2 * b + 1].number = (gfloat) node->numbers[sources * bands + b];
  }
  if (!*list)
    *list = g_array_new (FALSE, FALSE, sizeof (GstCubeWideWeights));
  g_array_append_vals (*list, &(GstCubeWideWeights){ places.weights, size, tile }, 1);
  return places;
}

/* The single bands that it needs may follow from the tile's sums, so they come after those. */
static void
write_reader_step (const GstCubeLoop *reader, GstCubeScope *step)
{
  GstCubeScope *pixel = &reader->writer->pixel, whole = *pixel;

  *pixel = gst_cube_scope_open_within (&whole);
  gst_cube_loop_write_step (reader, step);
  gst_cube_scope_append (reader->scope, pixel);
  gst_cube_scope_clear (pixel);
  *pixel = whole;
}

/* Hands the totals of the tile that starts at the band `tile` to @reader's steps. */
static void
write_uses (const GstCubeLoop *loop, const GstCubeLoop *reader, guint tile, guint terms)
{
  GstCubeNode *node = loop->sweep->nodes->pdata[0];
  g_auto (GstCubeScope) step = gst_cube_scope_open (0, "b");
  /* Every thread fills an array for itself. */
  const GstCubeLoop user =
      reader ? *reader : (GstCubeLoop){ loop->writer, loop->sweep, loop->scope };

  PRINT (&step, "const V total = get_total (at, product, part, b - base);");
  PRINT (&step, "const V v%u = total * NUMBER (%u + 2 * b) + NUMBER (%u + 2 * b);", node->id, terms,
      terms + 1);
  g_hash_table_add (step.known, node);
  if (reader)
    write_reader_step (reader, &step);
  else
    PRINT (&step, "a%u[b] = v%u;", node->id, node->id);

  PRINT (loop->scope, "UNROLL_NONE for (int part = 0; part < %u; part += STAGED) {", tile);
  gst_cube_loop_write_share (&user, "part_", GST_CUBE_STAGED, 1);
  PRINT (loop->scope, "const int base = tile + part;");
  PRINT (loop->scope, "const int first = base + part_first, end = least (base + part_end, %u);",
      node->bands);
  PRINT (loop->scope, "publish (at, product, part);");
  PRINT (loop->scope, "IN_RUNS_OF (%u, b, first, end, {", step.cost <= GST_CUBE_CHEAP_STEP ? 8 : 1);
  gst_cube_scope_append (loop->scope, &step);
  PRINT (loop->scope, "})");
  PRINT (loop->scope, "retire (at, product);");
  PRINT (loop->scope, "}");
}

void
gst_cube_loop_write_wide (const GstCubeLoop *loop, const GstCubeLoop *reader)
{
  const GstCubeNode *node = loop->sweep->nodes->pdata[0];
  guint tile = node->bands > GST_CUBE_STAGED ? GST_CUBE_WIDEST_PRODUCT : GST_CUBE_STAGED;
  Places places = place_weights (loop->writer, node, tile);

  PRINT (loop->scope, "UNROLL_NONE for (int tile = 0; tile < %u; tile += %u) {", node->bands, tile);
  PRINT (loop->scope, "Product product;");
  PRINT (loop->scope, "start_product (at, product, %u);", tile);
  gst_cube_loop_begin (loop);
  gst_cube_loop_open (loop, GST_CUBE_STAGED, GST_CUBE_WIDE_ROWS);
  PRINT (loop->scope, "multiply_piece (at, product, %u, end - first, %u + tile * %u + first * %u);",
      tile, places.weights, GST_ROUND_UP_N (loop->sweep->length, GST_CUBE_WIDE_ROWS), tile);
  gst_cube_loop_settle (loop);
  PRINT (loop->scope, "}");
  if (loop->sweep->nodes->len > 1)
    PRINT (loop->scope, "retire (at, product);");
  gst_cube_loop_end (loop);
  write_uses (loop, reader, tile, places.terms);
  if (reader)
    gst_cube_loop_settle (reader);
  PRINT (loop->scope, "}");
}
