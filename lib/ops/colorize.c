/* colorize: one band as a picture. */
#include "frame/colours.h"
#include "ops/stretch.h"

#define STOPS 9
#define MAP_NAMES "viridis inferno gray rdylgn"

/* Evenly spaced stops. Viridis and inferno are by Smith and van der Walt, and RdYlGn by Brewer. */
static const guint32 maps[][STOPS] = {
  { 0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725 },
  { 0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4 },
  { 0x000000, 0x202020, 0x404040, 0x606060, 0x808080, 0x9f9f9f, 0xbfbfbf, 0xdfdfdf, 0xffffff },
  { 0xd73027, 0xf46d43, 0xfdae61, 0xfee08b, 0xffffbf, 0xd9ef8b, 0xa6d96a, 0x66bd63, 0x1a9850 },
};

/* The colour at @place among @count @colours, blended between the two nearest. */
static GstCubeNode *
look_up (GstCubeLowering *l, GstCubeNode *place, const gdouble *colours, guint count)
{
  g_autofree gdouble *stops = g_new (gdouble, count);

  for (guint i = 0; i < count; i++)
    stops[i] = i;

  GstCubeNode *distances =
      MAP1 (ABS, MAP2 (SUBTRACT, place, gst_cube_graph_table (l->graph, stops, count)));
  return gst_cube_node_project (
      MAP2 (MAX, MAP2 (SUBTRACT, NUMBER (l, 1), distances), NUMBER (l, 0)), colours, NULL, 3);
}

static GstCubeNode *
colour_values (GstCubeLowering *l, GError **error)
{
  gdouble colours[STOPS * 3];
  gint map = 0;

  if (!gst_cube_argument_get_choice (l, "map", MAP_NAMES, &map, error) ||
      !gst_cube_stretch (l, error))
    return NULL;
  for (guint i = 0; i < G_N_ELEMENTS (colours); i++)
    colours[i] = maps[map][i / 3] >> (16 - i % 3 * 8) & 0xff;
  return look_up (l, MAP2 (MULTIPLY, l->value, NUMBER (l, STOPS - 1)), colours, STOPS);
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  guint classes = l->info->class_names && l->stage->arguments->len == 0
      ? g_strv_length (l->info->class_names)
      : 0;
  g_autofree gdouble *own = classes ? gst_cube_info_get_class_colours (l->info) : NULL;

  if (l->info->bands != 1)
    return FAIL (error, OPS,
        "it takes one band, and there are %u; choose one first with bands(), or use rgb",
        l->info->bands);
  gst_cube_lowering_decode (l);

  GstCubeNode *colours = classes ? look_up (l, l->value, own, classes) : colour_values (l, error);
  if (colours)
    gst_cube_picture_finish (l, colours);
  return colours != NULL;
}

const GstCubeOp gst_cube_op_colorize = {
  .name = "colorize",
  .summary = "One band, or labels, as a picture",
  .usage = "colorize(map=viridis|inferno|gray|rdylgn, range=0..1)",
  .keys = "map range",
  .max_values = 1,
  .flags = GST_CUBE_OP_RESHAPES | GST_CUBE_OP_TAKES_STORED,
  .lower = lower,
};
