/* What an op is, and what it works with.
 *
 * An op checks its arguments, changes the description of the stream, and replaces the graph's value
 * by its own, or adds a step. It knows nothing of layouts, strips or devices. To add one, write its
 * file and list it in list.h. */
#pragma once

#include "fail.h"
#include "jit/graph.h"
#include "jit/step.h"
#include "ops/parser.h"

#include <gst/cube/guard.h>

#include <math.h>

typedef struct _GstCubeOp GstCubeOp;

/* The stream at some point of a chain, decoded. */
typedef struct {
  GstCubeInfo *pass_input;
  GstCubeInfo *info;
  GstCubeNode *value; /* NULL if the host cannot work it out */
  const GstCubeStep *after; /* the last step that was finished then, or NULL */
} GstCubeSnapshot;

/* A chain, part of the way through being lowered. */
typedef struct {
  const GstCubeOps *ops;
  const GstCubeInfo *input; /* of the whole chain */
  guint index; /* of the stage in hand */
  const GstCubeStage *stage;
  const GstCubeOp *op;
  gsize blame; /* the offset in the text that an error points at */

  GPtrArray *steps; /* those that are finished; NULL while a library's spectra are being prepared */
  GstCubeInfo *pass_input; /* of the pass that is not */
  guint pass_index; /* its first stage */

  GstCubeGraph *graph;
  GstCubeInfo *info;
  GstCubeNode *value;
  GPtrArray *saturated; /* nodes that count what is clipped */
  GPtrArray *warnings;
  const gchar *anchored_by; /* an op that counts lines from the start of an endless stream */
  const GPtrArray *takes; /* references from the stream itself, for the first calibrate; or NULL */
  GstCubeGuard *guard; /* keeps sinks from replacing the files that the ops read */

  /* The last point at which pixels were comparable with a library: after `calibrate`, or the start.
   */
  GstCubeInfo *plain_info;
  guint plain_index;
  const gchar *reshaped_by; /* the last op since then that made them otherwise */
  GstCubeSnapshot unshaped; /* just before the first such op */
} GstCubeLowering;

typedef enum {
  GST_CUBE_OP_RESHAPES = 1 << 0,
  GST_CUBE_OP_CALIBRATES = 1 << 1,
  GST_CUBE_OP_TAKES_STORED = 1 << 2, /* it decodes the samples itself, if it needs to */
  GST_CUBE_OP_SPARES_SPECTRA = 1 << 3, /* a library's spectra do not go through it */
  GST_CUBE_OP_ANY_KEYS = 1 << 4,
  GST_CUBE_OP_PROPORTIONAL = 1 << 5, /* spectra twice as bright give twice the result */
  GST_CUBE_OP_SCALE_FREE = 1 << 6, /* they give the same result */
} GstCubeOpFlags;

#define GST_CUBE_ANY_NUMBER G_MAXUINT

struct _GstCubeOp {
  const gchar *name;
  const gchar *summary; /* one line, with no full stop */
  const gchar *usage;
  /* Separated by spaces. The first @max_values of them may also be given by position, unless that
   * is GST_CUBE_ANY_NUMBER. */
  const gchar *keys;
  guint max_values;
  GstCubeOpFlags flags;
  gboolean (*lower) (GstCubeLowering *l, GError **error);
};

/* table.c: the op of the stage numbered @index, once its arguments are seen to be ones it takes. */
const GstCubeOp *gst_cube_op_find (const GstCubeOps *ops, guint index, GError **error);

/* lowering.c */
void gst_cube_lowering_init (GstCubeLowering *l, const GstCubeOps *ops, const GstCubeInfo *input);
void gst_cube_lowering_clear (GstCubeLowering *l);
gboolean gst_cube_lowering_apply (GstCubeLowering *l, guint index, GError **error);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCubeLowering, gst_cube_lowering_clear)

/* Ends the pass, unless it would only copy, so that the next step gets the stream as it is now. */
gboolean gst_cube_lowering_end_pass (GstCubeLowering *l, GError **error);
/* For an op that needs more than its own pixel. Ends the pass, adds @step, which it takes and whose
 * input is the stream as it is now, and starts a pass on the step's output. */
gboolean gst_cube_lowering_add_step (GstCubeLowering *l, GstCubeStep *step, GError **error);

void gst_cube_lowering_decode (GstCubeLowering *l);
GstCubeSnapshot gst_cube_lowering_snapshot (const GstCubeLowering *l);
void gst_cube_snapshot_clear (GstCubeSnapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCubeSnapshot, gst_cube_snapshot_clear)

void gst_cube_lowering_warn (GstCubeLowering *l, const gchar *format, ...) G_GNUC_PRINTF (2, 3);
/* Makes @value the stream: bands with these @names, which it takes, and with no wavelengths. */
void gst_cube_lowering_replace (GstCubeLowering *l, GstCubeNode *value, gchar **names);
/* The bands that are not marked bad, as guint; NULL if there are none. */
GArray *gst_cube_lowering_get_good_bands (GstCubeLowering *l, GError **error);

#define SELECT(node, bands) gst_cube_node_select (node, (const guint *) (bands)->data, (bands)->len)
#define NUMBER(l, number) gst_cube_graph_number ((l)->graph, number)

/* arguments.c. Reading an argument that is NULL succeeds, and leaves the default in place. */
const GstCubeArgument *gst_cube_argument_find (GstCubeLowering *l, const gchar *key);
const GstCubeArgument *gst_cube_argument_require (
    GstCubeLowering *l, const gchar *key, GError **error);
gchar *gst_cube_argument_read_path (GstCubeLowering *l, const GstCubeArgument *argument);
gboolean gst_cube_argument_read_number (
    GstCubeLowering *l, const GstCubeArgument *argument, gdouble *number, GError **error);
gboolean gst_cube_argument_get_positive (
    GstCubeLowering *l, const gchar *key, gdouble *number, GError **error);
gboolean gst_cube_argument_get_count (
    GstCubeLowering *l, const gchar *key, guint *count, GError **error);
/* Two numbers, written 400..1000. */
gboolean gst_cube_argument_read_range (GstCubeLowering *l, const GstCubeArgument *argument,
    gdouble *from, gdouble *to, GError **error);
/* @choices are separated by spaces, and @choice counts them from 0. */
gboolean gst_cube_argument_get_choice (
    GstCubeLowering *l, const gchar *key, const gchar *choices, gint *choice, GError **error);

/* As FAIL, for an error that points at @argument. */
#define FAIL_AT(l, argument, error, ...) \
  ((l)->blame = (argument)->offset, FAIL (error, OPS, __VA_ARGS__))
