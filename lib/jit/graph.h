/* The graph that ops lower themselves to: the arithmetic of one pixel.
 *
 * A node is a spectrum of some number of bands; one of a single band also stands for a value that
 * all of a pixel's bands share. Nodes never change and belong to their graph. Building one twice
 * gives the same node, and the builders simplify as they go, so what they return may be of another
 * kind than was asked for. Nothing is shared or simplified because of the numbers in a table: those
 * are the kernel's data, and its code must not depend on them. */
#pragma once

#include <gst/cube/info.h>
#include <math.h>

typedef enum {
#define FUNCTION(name, cost, code, value) GST_CUBE_##name,
#include "jit/functions.h"
#undef FUNCTION
} GstCubeFunction;

typedef enum {
  GST_CUBE_NODE_INPUT, /* the frame's bands @sources, as stored */
  GST_CUBE_NODE_PLANE, /* the bands @sources of @plane */
  GST_CUBE_NODE_TABLE, /* @numbers, the same for every pixel */
  GST_CUBE_NODE_PARAMETER, /* the launch's parameter @sources[0] */
  GST_CUBE_NODE_MAP, /* @function of the arguments, band by band */
  GST_CUBE_NODE_AFFINE, /* argument 0 times 1, plus 2 if there is one; 1 and 2 are single bands */
  GST_CUBE_NODE_STACK, /* its arguments, a band each */
  GST_CUBE_NODE_FILTER, /* each band is a weighted sum of a window of the argument's */
  GST_CUBE_NODE_PROJECT, /* the argument times @numbers, [its bands + 1][bands]; the last row is
                            added */
  GST_CUBE_NODE_SUM, /* over the argument's bands */
  GST_CUBE_NODE_BEST, /* argument 1 where argument 0 is first lowest; NaN unless all of 0 is finite
                       */
  GST_CUBE_NODE_CALL, /* @callee of the argument's whole spectrum, with @numbers as its data */
  GST_CUBE_NODE_PICK, /* the bands @sources of a call */
} GstCubeNodeKind;

/* A function of a whole spectrum, in scalar C that also compiles as C++:
 *
 *   void name (const float *in, float *out)
 *
 * Its source sees <math.h>, BANDS, OUT_BANDS, GST_CUBE_UNROLL(count), which goes before a loop,
 * and DATA, which points to its numbers as floats; and none of the pass's own names. What it leaves
 * unwritten is NaN. */
typedef struct {
  gchar *name;
  gchar *source;
  gchar *title; /* of a user's code, to blame for a fault; or NULL */
  /* On a GPU, unroll every loop of a fixed length, so that the arrays can be registers. That gains
   * nothing where an index depends on the samples. */
  gboolean unrolled;
  gboolean doubles; /* its numbers are float64, so DATA has to be cast */
  gboolean scattered; /* which of them it reads depends on the samples */
  /* The same in float64, for gst_cube_node_evaluate(); or NULL. */
  void (*evaluate) (
      const gdouble *in, guint bands, gdouble *out, guint out_bands, const gdouble *data);
} GstCubeCallee;

/* Reference samples that differ from column to column, or from pixel to pixel. */
typedef struct {
  gboolean per_pixel;
  gboolean u16; /* whole numbers, which the device can keep at half the size */
  guint width;
  gsize pixels;
  guint bands;
  gfloat *samples; /* [pixel][band] */
} GstCubePlane;

/* The source bands that one band of a filter uses. */
typedef struct {
  guint first;
  guint count;
} GstCubeWindow;

typedef struct _GstCubeGraph GstCubeGraph;
typedef struct _GstCubeNode GstCubeNode;

struct _GstCubeNode {
  GstCubeGraph *graph;
  guint id; /* counts from 0, and is greater than any argument's */
  guint depth;
  GstCubeNodeKind kind;
  guint bands;
  guint n_arguments;
  GstCubeNode **arguments;

  GstCubeFunction function;
  guint *sources;
  const GstCubePlane *plane;
  gdouble *numbers;
  guint taps; /* a filter's @numbers are [bands][taps], zero past each count, NaN if that is 0 */
  GstCubeWindow *windows;
  GstCubeCallee callee;
  gsize n_numbers; /* of a call */
};

GstCubeGraph *gst_cube_graph_new (void);
void gst_cube_graph_free (GstCubeGraph *graph);
guint gst_cube_graph_get_size (GstCubeGraph *graph);
GstCubeNode *gst_cube_graph_get_node (GstCubeGraph *graph, guint id);

GstCubeNode *gst_cube_graph_input (GstCubeGraph *graph, guint bands);
/* The graph takes over @plane's samples. */
GstCubeNode *gst_cube_graph_plane (GstCubeGraph *graph, const GstCubePlane *plane);
GstCubeNode *gst_cube_graph_table (GstCubeGraph *graph, const gdouble *numbers, guint bands);
GstCubeNode *gst_cube_graph_number (GstCubeGraph *graph, gdouble number);
/* Parameter 0 is the frame's exposure, or NaN. The step before a pass may leave others on the
 * device, as its run's measures. */
#define GST_CUBE_PARAMETER_EXPOSURE 0
static inline gfloat
gst_cube_exposure_to_parameter (gdouble exposure)
{
  return exposure > 0 ? (gfloat) exposure : NAN;
}
GstCubeNode *gst_cube_graph_parameter (GstCubeGraph *graph, guint index);

/* Arguments that @function does not take are NULL. */
GstCubeNode *gst_cube_node_map (
    GstCubeFunction function, GstCubeNode *a, GstCubeNode *b, GstCubeNode *c);
#define MAP1(function, a) gst_cube_node_map (GST_CUBE_##function, a, NULL, NULL)
#define MAP2(function, a, b) gst_cube_node_map (GST_CUBE_##function, a, b, NULL)
#define MAP3(function, a, b, c) gst_cube_node_map (GST_CUBE_##function, a, b, c)

GstCubeNode *gst_cube_node_affine (GstCubeNode *x, GstCubeNode *gain, GstCubeNode *offset);
GstCubeNode *gst_cube_node_stack (GstCubeNode **bands, guint count);
GstCubeNode *gst_cube_node_filter (
    GstCubeNode *x, guint bands, guint taps, const GstCubeWindow *windows, const gdouble *weights);
GstCubeNode *gst_cube_node_sum (GstCubeNode *x);
GstCubeNode *gst_cube_node_best (GstCubeNode *key, GstCubeNode *value);

/* call.c. It copies @callee and the @count numbers of @data. */
GstCubeNode *gst_cube_node_call (
    GstCubeNode *x, guint bands, const GstCubeCallee *callee, const gdouble *data, gsize count);

/* select.c */
GstCubeNode *gst_cube_node_select (GstCubeNode *x, const guint *bands, guint count);

/* algebra.c. @weights is [x's bands][count], and @bias is [count] or NULL. */
GstCubeNode *gst_cube_node_project (
    GstCubeNode *x, const gdouble *weights, const gdouble *bias, guint count);
GstCubeNode *gst_cube_node_sum_squares (GstCubeNode *x);
GstCubeNode *gst_cube_node_estimate_mean (GstCubeNode *x);

/* evaluate.c: @node's bands for one input spectrum, in float64. It must use no plane. */
gdouble *gst_cube_node_evaluate (GstCubeNode *node, const gdouble *input);
/* Whether every call in @graph has the float64 form that this needs. */
gboolean gst_cube_graph_can_evaluate (GstCubeGraph *graph);

/* The same for one pixel of an image, where planes and parameters have values too. */
typedef struct {
  const gdouble *input;
  guint64 index; /* in the image, line after line */
  const gfloat *parameters;
} GstCubePixel;
gdouble *gst_cube_node_evaluate_at (GstCubeNode *node, const GstCubePixel *pixel);

/* For the builders. Adds a copy of @node, which takes over its arrays but for the arguments. A node
 * without numbers is returned from the graph if it is there already. */
GstCubeNode *gst_cube_graph_add (GstCubeGraph *graph, GstCubeNode node);
/* The node that gst_cube_graph_add() would find, or NULL. */
GstCubeNode *gst_cube_graph_find (GstCubeGraph *graph, GstCubeNode node);
/* Selections already made, by a key of select.c's. */
GHashTable *gst_cube_graph_get_selections (GstCubeGraph *graph);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeGraph, gst_cube_graph_free)
