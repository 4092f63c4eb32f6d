#include "jit/schedule.h"

typedef struct {
  gboolean used;
  gboolean kept; /* a filter that cannot slide with its reader, so its bands are put in an array */
  GstCubeNode *filter; /* the sliding filter that this node's bands follow from, band by band */
  guint round; /* the first in which it can be read */
} Facts;

static void
mark_used (const GstCubeNode *node, Facts *facts)
{
  if (facts[node->id].used)
    return;
  facts[node->id].used = TRUE;
  for (guint i = 0; i < node->n_arguments; i++)
    mark_used (node->arguments[i], facts);
}

static gboolean
is_swept (const GstCubeNode *node, const Facts *facts)
{
  return node->kind == GST_CUBE_NODE_PROJECT || node->kind == GST_CUBE_NODE_SUM ||
      node->kind == GST_CUBE_NODE_BEST || node->kind == GST_CUBE_NODE_CALL || facts[node->id].kept;
}

/* Only one window can slide with a loop. Returns a filter that would be a second, or else NULL. */
static GstCubeNode *
follow_filters (GstCubeNode *node, Facts *facts, GstCubeNode **filter)
{
  *filter = node->kind == GST_CUBE_NODE_FILTER ? node : NULL;
  for (guint i = 0; i < node->n_arguments; i++) {
    GstCubeNode *inner = facts[node->arguments[i]->id].filter;
    if (inner && *filter && inner != *filter)
      return inner;
    if (inner)
      *filter = inner;
  }
  return NULL;
}

static GstCubeSweep *
find_sweep (GPtrArray *sweeps, GstCubeSweep wanted)
{
  guint at = 0;

  for (; at < sweeps->len; at++) {
    GstCubeSweep *sweep = sweeps->pdata[at];
    if (sweep->round > wanted.round)
      break;
    if (sweep->round == wanted.round && sweep->length == wanted.length &&
        sweep->filter == wanted.filter && !sweep->tiled && !wanted.tiled)
      return sweep;
  }
  wanted.nodes = g_ptr_array_new ();
  g_ptr_array_insert (sweeps, (gint) at, g_memdup2 (&wanted, sizeof wanted));
  return sweeps->pdata[at];
}

/* Places every node, or stops at a filter that has to be kept and returns it. */
static GstCubeNode *
place_nodes (GstCubeGraph *graph, Facts *facts, GPtrArray *sweeps)
{
  for (guint id = 0; id < gst_cube_graph_get_size (graph); id++) {
    GstCubeNode *node = gst_cube_graph_get_node (graph, id), *filter;
    guint round = 0;

    if (!facts[id].used)
      continue;
    GstCubeNode *second = follow_filters (node, facts, &filter);
    if (second)
      return second;
    for (guint i = 0; i < node->n_arguments; i++)
      round = MAX (round, facts[node->arguments[i]->id].round);

    if (is_swept (node, facts)) {
      GstCubeSweep wanted = {
        .round = round++,
        .length = facts[id].kept ? node->bands : node->arguments[0]->bands,
        .filter = g_steal_pointer (&filter),
        .tiled = node->kind == GST_CUBE_NODE_PROJECT && node->bands > GST_CUBE_WIDEST_TILE,
      };
      g_ptr_array_add (find_sweep (sweeps, wanted)->nodes, node);
    }
    facts[id].filter = filter;
    facts[id].round = round;
  }
  return NULL;
}

static void
free_sweep (gpointer data)
{
  GstCubeSweep *sweep = data;

  g_clear_pointer (&sweep->feeder, free_sweep);
  g_ptr_array_unref (sweep->nodes);
  g_free (sweep);
}

gboolean
gst_cube_sweep_is_divisible (const GstCubeSweep *sweep)
{
  for (guint i = 0; i < sweep->nodes->len; i++) {
    const GstCubeNode *node = sweep->nodes->pdata[i];
    if (node->kind == GST_CUBE_NODE_CALL || node->kind == GST_CUBE_NODE_FILTER)
      return FALSE;
  }
  return TRUE;
}

/* @follows says of each node whether its bands are worked out from the array in question. */
static gboolean
reads (const GstCubeSweep *sweep, const gboolean *follows)
{
  for (guint i = 0; i < sweep->nodes->len; i++) {
    const GstCubeNode *node = sweep->nodes->pdata[i];
    for (guint k = 0; k < node->n_arguments; k++) {
      if (follows[node->arguments[k]->id])
        return TRUE;
    }
  }
  return (sweep->output && follows[sweep->output->id]) ||
      (sweep->feeder && reads (sweep->feeder, follows));
}

static GstCubeSweep *
find_only_reader (GPtrArray *sweeps, const GstCubeNode *array, const Facts *facts)
{
  guint size = gst_cube_graph_get_size (array->graph);
  g_autofree gboolean *follows = g_new0 (gboolean, size);
  GstCubeSweep *reader = NULL;

  follows[array->id] = TRUE;
  for (guint id = array->id + 1; id < size; id++) {
    const GstCubeNode *node = gst_cube_graph_get_node (array->graph, id);
    for (guint k = 0; k < node->n_arguments && !is_swept (node, facts); k++)
      follows[id] |= follows[node->arguments[k]->id];
  }
  for (guint i = 0; i < sweeps->len; i++) {
    if (!reads (sweeps->pdata[i], follows))
      continue;
    if (reader)
      return NULL;
    reader = sweeps->pdata[i];
  }
  return reader;
}

static void
attach_feeders (GPtrArray *sweeps, const Facts *facts)
{
  for (guint i = sweeps->len; i-- > 0;) {
    const GstCubeSweep *sweep = sweeps->pdata[i];
    GstCubeSweep *reader =
        sweep->tiled ? find_only_reader (sweeps, sweep->nodes->pdata[0], facts) : NULL;

    if (reader && !reader->filter && !reader->tiled && !reader->feeder &&
        gst_cube_sweep_is_divisible (reader))
      reader->feeder = g_ptr_array_steal_index (sweeps, i);
  }
}

static gboolean
can_join (const GstCubeSweep *sweep, const GstCubeSweep *tiled)
{
  for (guint i = 0; i < sweep->nodes->len; i++) {
    if (((const GstCubeNode *) sweep->nodes->pdata[i])->kind != GST_CUBE_NODE_SUM)
      return FALSE;
  }
  return sweep->round == tiled->round && sweep->length == tiled->length &&
      sweep->filter == tiled->filter && !sweep->output && !sweep->feeder;
}

/* Adding up a sum again for each tile costs less than a sweep of its own. */
static void
join_sums_to_tiles (GPtrArray *sweeps)
{
  for (guint i = 1; i < sweeps->len; i++) {
    GstCubeSweep *sums = sweeps->pdata[i - 1], *next = sweeps->pdata[i];
    GstCubeSweep *tiled = next->feeder ? next->feeder : next;

    if (tiled->tiled && can_join (sums, tiled)) {
      g_ptr_array_extend (tiled->nodes, sums->nodes, NULL, NULL);
      g_ptr_array_remove_index (sweeps, i - 1);
    }
  }
}

GPtrArray *
gst_cube_schedule (GstCubeNode *output, GPtrArray *others)
{
  g_autofree Facts *facts = g_new0 (Facts, gst_cube_graph_get_size (output->graph));
  GPtrArray *sweeps = g_ptr_array_new_with_free_func (free_sweep);
  GstCubeNode *kept;

  mark_used (output, facts);
  for (guint i = 0; i < others->len; i++)
    mark_used (others->pdata[i], facts);
  while ((kept = place_nodes (output->graph, facts, sweeps))) {
    facts[kept->id].kept = TRUE;
    g_ptr_array_set_size (sweeps, 0);
  }

  const Facts *last = &facts[output->id];
  find_sweep (sweeps, (GstCubeSweep){ last->round, output->bands, last->filter })->output = output;
  attach_feeders (sweeps, facts);
  join_sums_to_tiles (sweeps);
  return sweeps;
}
