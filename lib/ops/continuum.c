/* continuum: each spectrum over its upper convex hull. */
#include "io/spectra/resample.h"
#include "jit/routines.h"
#include "ops/spatial.h"

#define REAL gdouble
#define GST_CUBE_UNROLL(count)
#include "ops/kernels/hull.h"

/* Up to here, a spectrum fits in a thread's registers, and is best fused with its neighbours. */
#define MOST_FUSED 48
/* Of kernels/hulls.cuh: the most bands that a thread takes, and that it is fastest with. */
#define LONGEST_SHARE 63
#define SHORT_SHARE 31
#define MOST_SHARERS 32
#define TILE_BYTES (48 << 10)

/* The good bands, in order of wavelength. */
typedef struct {
  guint count;
  guint *bands;
  gdouble *places;
  guint *ranks; /* of all bands; @count for a bad one */
} Order;

static void
clear_order (Order *order)
{
  g_free (order->bands);
  g_free (order->places);
  g_free (order->ranks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Order, clear_order)

static Order
find_order (const GstCubeInfo *info, guint good)
{
  g_autofree GstCubePoint *points = gst_cube_points_new (info->wavelengths, info->bands);
  Order order = { 0, g_new (guint, good), g_new (gdouble, good), g_new (guint, info->bands) };

  for (const GstCubePoint *point = points; point < points + info->bands; point++) {
    gboolean bad = gst_cube_info_is_bad_band (info, point->row);

    order.ranks[point->row] = bad ? good : order.count;
    if (!bad) {
      order.bands[order.count] = point->row;
      order.places[order.count++] = point->wavelength - points->wavelength;
    }
  }
  return order;
}

static void
evaluate (const gdouble *in, guint bands, gdouble *out, guint out_bands, const gdouble *places)
{
  g_autofree Point *points = g_new0 (Point, bands);

  divide_by_hull (in, out, places, (gint) bands, points);
}

static void
fuse (GstCubeLowering *l, const Order *order)
{
  g_autoptr (GString) source = g_string_new (NULL);
  guint count = order->count;

  gst_cube_source_include (source, "ops/kernels/hull.h");
  gst_cube_lowering_decode (l);

  const GstCubeCallee callee = { .name = "continuum",
    .source = source->str,
    .unrolled = count <= MOST_FUSED,
    .evaluate = evaluate };
  /* The bad bands take one more result, which is left NaN. */
  GstCubeNode *ratios = gst_cube_node_call (gst_cube_node_select (l->value, order->bands, count),
      count + (count < l->info->bands), &callee, order->places, count);
  l->value = gst_cube_node_select (ratios, order->ranks, l->info->bands);
}

static void
add_program (GstCubeStep *step, const Order *order)
{
  guint count = order->count, bands = step->input->bands, sharers = 1;
  g_autoptr (GString) serial = g_string_new (NULL);
  g_autoptr (GString) parallel = g_string_new (NULL);
  gboolean in_order = TRUE;

  for (guint b = 0; b < bands; b++)
    in_order &= order->ranks[b] == b && b < count;
  while (sharers < MOST_SHARERS && sharers * SHORT_SHARE < count)
    sharers *= 2;

  /* Odd, so that threads read different banks of memory. */
  guint share = divide_up (count, sharers) | 1;
  /* Planar stores that end within a sector are slow, so a team takes 32 pixels if it can. */
  guint team = step->input->layout == GST_CUBE_LAYOUT_BIP ? 128 : CLAMP (32 * sharers, 128, 512);
  while (sizeof (gfloat) * (team + sharers + 1) * share > TILE_BYTES)
    team /= 2;
  gst_cube_source_include (serial, "ops/kernels/hull.h");
  gst_cube_source_include (parallel, "ops/kernels/hulls.cuh");

  GstCubeProgram *program = gst_cube_routine_new (step->input, step->output,
      divide_up (step->input->width, team / sharers), "ops/kernels/hulls.h",
      "#define POINTS %u\n#define IN_ORDER %d\n#define PIXELS %u\n#define SHARERS %u\n"
      "#define SHARE %u\n#if TEAM == 1%s#else%s#endif\n",
      count, in_order, team / sharers, sharers, share, serial->str, parallel->str);
  program->team = (GstCubeTeam){ team, MAX (2 * share, 40) };
  gst_cube_routines_add (step, program);
}

static gboolean
add_step (GstCubeLowering *l, const Order *order, GError **error)
{
  gst_cube_lowering_decode_for_routine (l);

  gsize size = order->count + l->info->bands;
  GstCubeWord *words = g_new (GstCubeWord, size);

  for (guint i = 0; i < order->count; i++)
    words[i].number = (gfloat) order->places[i];
  for (guint b = 0; b < l->info->bands; b++)
    words[order->count + b].index = (gint) order->ranks[b];

  GstCubeStep *step =
      gst_cube_routines_new (l->info, l->info, g_bytes_new_take (words, size * sizeof *words));
  step->output->format = GST_CUBE_FORMAT_F32;
  add_program (step, order);
  return gst_cube_lowering_add_step (l, step, error);
}

static gboolean
suits_teams (const Order *order)
{
  for (guint i = 1; i < order->count; i++) {
    if ((gfloat) order->places[i] == (gfloat) order->places[i - 1])
      return FALSE;
  }
  return order->count > MOST_FUSED && order->count <= MOST_SHARERS * LONGEST_SHARE;
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  g_autoptr (GArray) good = gst_cube_lowering_get_good_bands (l, error);

  if (!good)
    return FALSE;
  if (good->len < 3)
    return FAIL (error, OPS, "a continuum needs 3 good bands, and there are %u", good->len);

  g_auto (Order) order = find_order (l->info, good->len);
  if (l->steps && suits_teams (&order))
    return add_step (l, &order, error);
  fuse (l, &order);
  return TRUE;
}

const GstCubeOp gst_cube_op_continuum = {
  .name = "continuum",
  .summary = "Each spectrum over its upper convex hull",
  .usage = "continuum",
  .keys = "",
  .flags = GST_CUBE_OP_RESHAPES | GST_CUBE_OP_SCALE_FREE | GST_CUBE_OP_TAKES_STORED,
  .lower = lower,
};
