/* Orders a graph's work into sweeps: loops over bands, each feeding all that it can. */
#pragma once

#include "jit/graph.h"

/* A projection with more bands than this is swept for once per tile of them. */
#define GST_CUBE_WIDEST_TILE 24

typedef struct _GstCubeSweep GstCubeSweep;

struct _GstCubeSweep {
  guint round; /* sweeps of one round do not depend on each other */
  guint length;
  GstCubeNode *filter; /* the one whose window slides along with the loop, if any */
  gboolean tiled; /* its first node is a wide projection, and any others are sums */
  GPtrArray *nodes; /* what it accumulates or keeps */
  GstCubeNode *output; /* what it writes out, if anything */
  /* A tiled sweep whose projection nothing else reads. Each tile is used as soon as it is made, so
   * the whole is never kept. */
  GstCubeSweep *feeder;
};

/* Whether it keeps only sums and winners, which can be found piece by piece and then combined. */
gboolean gst_cube_sweep_is_divisible (const GstCubeSweep *sweep);

/* The sweeps, in order, that write @output and compute the single bands in @others. */
GPtrArray *gst_cube_schedule (GstCubeNode *output, GPtrArray *others);
