/* Writes the loops of a wide projection, in the terms of jit/kernels/solo.h. */
#include "jit/writer.h"

#include <math.h>

/* A power of two that leaves @band's weights under 2, and the greatest at least 1. */
static gdouble
find_unit (const GstCubeNode *node, gsize band)
{
  gdouble peak = 0;

  for (gsize row = 0; row < node->arguments[0]->bands; row++)
    peak = fmax (peak, fabs (node->numbers[row * node->bands + band]));
  return ldexp (1, CLAMP (ilogb (peak), -126, 127));
}

/* As [tile][source band][band of the tile], padded with zeros. From @terms on follow each band's
 * unit and bias. */
static guint
place_weights (GstCubeCodeWriter *writer, const GstCubeNode *node, gsize tile, guint *terms)
{
  gsize sources = node->arguments[0]->bands, rows = GST_ROUND_UP_N (sources, GST_CUBE_WIDE_ROWS);
  gsize size = GST_ROUND_UP_N (node->bands, tile) * rows;
  guint offset;
  GstCubeWord *words = gst_cube_code_reserve (writer, size + (gsize) 2 * node->bands, &offset);
  GArray **list = &writer->program->wide_weights;

  for (gsize b = 0; b < node->bands; b++) {
    gdouble unit = find_unit (node, b);
    for (gsize row = 0; row < sources; row++)
      words[(b / tile * rows + row) * tile + b % tile].number =
          (gfloat) (node->numbers[row * node->bands + b] / unit);
    words[size + 2 * b].number = (gfloat) unit;
    words[size + 2 * b + 1].number = (gfloat) node->numbers[sources * node->bands + b];
  }
  if (!*list)
    *list = g_array_new (FALSE, FALSE, sizeof (GstCubeWideWeights));
  g_array_append_vals (*list, &(GstCubeWideWeights){ offset, size, tile }, 1);
  *terms = offset + size;
  return offset;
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
    gst_cube_loop_write_step (reader, &step);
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
  guint tile = node->bands > GST_CUBE_STAGED ? GST_CUBE_WIDEST_PRODUCT : GST_CUBE_STAGED, terms;
  guint weights = place_weights (loop->writer, node, tile, &terms);

  PRINT (loop->scope, "UNROLL_NONE for (int tile = 0; tile < %u; tile += %u) {", node->bands, tile);
  PRINT (loop->scope, "Product product;");
  PRINT (loop->scope, "start_product (at, product, %u);", tile);
  gst_cube_loop_open (loop, GST_CUBE_STAGED, GST_CUBE_WIDE_ROWS);
  PRINT (loop->scope, "multiply_piece (at, product, %u, end - first, %u + tile * %u + first * %u);",
      tile, weights, GST_ROUND_UP_N (loop->sweep->length, GST_CUBE_WIDE_ROWS), tile);
  PRINT (loop->scope, "}");
  write_uses (loop, reader, tile, terms);
  if (reader)
    gst_cube_loop_settle (reader);
  PRINT (loop->scope, "}");
}
