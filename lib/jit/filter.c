/* Writes the loop of a sweep along which a filter's window slides. */
#include "jit/writer.h"

/* Bands of a filter, from @band: with the window on @count source bands from @source, make @edges
 * bands, each with weights of its own from the row @row on; then make @slides more, sliding one
 * band for each. */
typedef struct {
  gint band;
  gint source;
  gint count;
  gint row;
  gint edges;
  gint slides;
} Segment;

#define FIELD(name) ((guint) (G_STRUCT_OFFSET (Segment, name) / sizeof (GstCubeWord)))

/* Sorts a filter's bands into segments. @rows gets the weights that all slides share, then each
 * edge's. */
static GArray *
find_segments (const GstCubeNode *filter, GPtrArray *rows)
{
  GArray *segments = g_array_new (FALSE, FALSE, sizeof (Segment));
  const gdouble *sliding = NULL;
  Segment *last = NULL;

  for (gsize b = 0; b < filter->bands; b++) {
    const gdouble *weights = filter->numbers + b * filter->taps;
    GstCubeWindow now = filter->windows[b], before = filter->windows[b ? b - 1 : 0];
    gboolean stays = last && now.first == before.first && now.count == before.count;
    gboolean slides = last && now.first == before.first + 1 && now.count == filter->taps &&
        before.count == filter->taps &&
        (!sliding || memcmp (sliding, weights, filter->taps * sizeof *weights) == 0);

    if (!slides && (!stays || last->slides)) {
      Segment next = { (gint) b, (gint) now.first, (gint) now.count, (gint) rows->len + 1 };
      g_array_append_val (segments, next);
      last = &g_array_index (segments, Segment, segments->len - 1);
    }
    if (slides) {
      sliding = weights;
      last->slides++;
    } else {
      g_ptr_array_add (rows, (gpointer) weights);
      last->edges++;
    }
  }
  g_ptr_array_insert (rows, 0, (gpointer) (sliding ? sliding : filter->numbers));
  return segments;
}

/* Returns where the tables say, for each band, where its segment is. */
static guint
place_segments (GstCubeCodeWriter *writer, const GstCubeNode *filter, const GArray *segments)
{
  gsize words = sizeof (Segment) / sizeof (GstCubeWord);
  guint plan, index;

  memcpy (gst_cube_code_reserve (writer, segments->len * words, &plan), segments->data,
      segments->len * sizeof (Segment));

  GstCubeWord *places = gst_cube_code_reserve (writer, filter->bands, &index);
  for (gsize i = 0; i < segments->len; i++) {
    const Segment *segment = &g_array_index (segments, Segment, i);
    for (gint k = 0; k < segment->edges + segment->slides; k++)
      places[segment->band + k].index = (gint) (plan + i * words);
  }
  return index;
}

static void
write_slide (
    const GstCubeLoop *loop, const GstCubeScope *source, const GstCubeScope *step, guint weights)
{
  const GstCubeNode *filter = loop->sweep->filter;

  PRINT (loop->scope, "const long from = b + ahead;");
  gst_cube_scope_append (loop->scope, source);
  PRINT (loop->scope, "slide (window, %u, v%u);", filter->taps, filter->arguments[0]->id);
  PRINT (loop->scope, "const int taps = %u;", weights);
  gst_cube_scope_append (loop->scope, step);
}

/* Puts `count` source bands, from `start`, in the window. */
static void
write_fill (const GstCubeLoop *loop, const GstCubeScope *source)
{
  const GstCubeNode *filter = loop->sweep->filter;
  GstCubeScope *scope = loop->scope;

  PRINT (scope, "%s for (int k = 0; k < %u; k++) {",
      gst_cube_choose_unrolling (filter->taps, source->cost), filter->taps);
  PRINT (scope, "const int from = start + (k < count ? k : 0);");
  gst_cube_scope_append (scope, source);
  PRINT (scope, "window[k] = k < count ? v%u : splat (0);", filter->arguments[0]->id);
  PRINT (scope, "}");
}

static guint
place_weights (GstCubeCodeWriter *writer, const GstCubeNode *filter, const GPtrArray *rows)
{
  gsize taps = filter->taps;
  guint weights;
  GstCubeWord *words = gst_cube_code_reserve (writer, rows->len * taps, &weights);

  for (gsize i = 0; i < rows->len * taps; i++)
    words[i].number = (gfloat) ((const gdouble *) rows->pdata[i / taps])[i % taps];
  return weights;
}

/* Where every band has a window of its own, no step waits for another. */
static void
write_jumps (
    const GstCubeLoop *loop, const GstCubeScope *source, const GstCubeScope *step, guint weights)
{
  const GstCubeNode *filter = loop->sweep->filter;
  guint taps = filter->taps, windows;

  G_STATIC_ASSERT (sizeof (GstCubeWindow) == 2 * sizeof (GstCubeWord));
  memcpy (gst_cube_code_reserve (loop->writer, (gsize) 2 * filter->bands, &windows),
      filter->windows, filter->bands * sizeof (GstCubeWindow));
  PRINT (loop->scope, "%s for (int b = first; b < end; b++) {",
      taps * (source->cost + 4) + step->cost <= GST_CUBE_CHEAP_STEP ? "UNROLL_SOME"
                                                                    : "UNROLL_NONE");
  PRINT (loop->scope, "const int start = INDEX (%u + 2 * b), count = INDEX (%u + 2 * b);", windows,
      windows + 1);
  write_fill (loop, source);
  PRINT (loop->scope, "const int taps = %u + b * %u;", weights + taps, taps);
  gst_cube_scope_append (loop->scope, step);
  PRINT (loop->scope, "}");
}

void
gst_cube_loop_write_filter (const GstCubeLoop *loop)
{
  GstCubeNode *filter = loop->sweep->filter;
  GstCubeScope *scope = loop->scope;
  g_auto (GstCubeScope) source = gst_cube_scope_open (0, "from");
  g_auto (GstCubeScope) step = gst_cube_scope_open (0, "b");
  g_autoptr (GPtrArray) rows = g_ptr_array_new ();
  g_autoptr (GArray) segments = find_segments (filter, rows);
  guint taps = filter->taps, weights = place_weights (loop->writer, filter, rows);

  gst_cube_code_value (loop->writer, &source, filter->arguments[0]);
  step.filter = filter;
  gst_cube_loop_write_step (loop, &step);
  if (segments->len == filter->bands) {
    write_jumps (loop, &source, &step, weights);
    return;
  }

  guint index = place_segments (loop->writer, filter, segments);
  PRINT (scope, "UNROLL_NONE for (int next = first; next < end;) {");
  PRINT (scope, "const int segment = INDEX (%u + next), count = INDEX (segment + %u);", index,
      FIELD (count));
  PRINT (scope, "const int edges_from = INDEX (segment + %u);", FIELD (band));
  PRINT (scope, "const int slides_from = edges_from + INDEX (segment + %u);", FIELD (edges));
  PRINT (
      scope, "const int stop = least (slides_from + INDEX (segment + %u), end);", FIELD (slides));
  PRINT (scope, "const int slides = next < slides_from ? least (slides_from, stop) : next;");

  /* The window has to be as it is at an edge, or just before a slide; it may be so already. */
  PRINT (scope, "const int start = INDEX (segment + %u) + slides - least (slides, slides_from);",
      FIELD (source));
  PRINT (scope, "if (count != held || start != held_start) {");
  write_fill (loop, &source);
  PRINT (scope, "}");
  PRINT (scope, "const int ahead = start + count - slides;");
  PRINT (scope, "held = count, held_start = start + stop - slides;");

  PRINT (scope, "UNROLL_NONE for (int b = next; b < slides; b++) {");
  PRINT (scope, "const int row = INDEX (segment + %u) + b - edges_from;", FIELD (row));
  PRINT (scope, "const int taps = %u + row * %u;", weights, taps);
  gst_cube_scope_append (scope, &step);
  PRINT (scope, "}");

  /* Over as many steps as it has taps, the window slides by renaming registers. */
  guint cost = taps + source.cost + step.cost;
  if (taps <= GST_CUBE_SHORT_LOOP && cost <= 120)
    PRINT (scope, "IN_RUNS_OF (%u, b, slides, stop, {", taps * cost <= 1200 && taps > 4 ? taps : 4);
  else
    PRINT (scope, "IN_RUNS_OF (1, b, slides, stop, {");
  write_slide (loop, &source, &step, weights);
  PRINT (scope, "})");
  PRINT (scope, "next = stop;");
  PRINT (scope, "}");
}
