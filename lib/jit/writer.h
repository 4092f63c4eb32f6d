/* What the parts of the code generator share: values.c writes a node's value at one band, and
 * sweeps.c, filter.c and wide.c write the loops around that. */
#pragma once

#include "device/arguments.h"
#include "jit/pass.h"
#include "jit/schedule.h"

/* A step that costs more is not unrolled. */
#define GST_CUBE_CHEAP_STEP 64
/* Loops that are unrolled whole keep their arrays in registers. */
#define GST_CUBE_SHORT_LOOP 32

/* A block of statements, in which each node is computed at most once. */
typedef struct {
  GString *text;
  guint depth;
  const gchar *band; /* the variable that holds the band */
  const GstCubeNode *filter; /* whose `window` is at the band, with its weights from `taps` on */
  GHashTable *known;
  guint cost;
  gboolean indexes_registers; /* by the band, which must then be a constant */
} GstCubeScope;

typedef struct {
  GstCubeScope pixel; /* the function's own block, where single bands and arrays are */
  GArray *tables;
  GArray *wide_tables; /* the weights of wide projections, which will follow them */
  GHashTable *offsets; /* of each node's words in the tables */
  GPtrArray *planes;
  gboolean *bands_read;
  guint array_values;
  GstCubeProgram *program;
} GstCubeCodeWriter;

GstCubeScope gst_cube_scope_open (guint depth, const gchar *band);
/* A block inside @outer, which sees what that has computed so far. */
GstCubeScope gst_cube_scope_open_within (const GstCubeScope *outer);
void gst_cube_scope_clear (GstCubeScope *scope);
/* Adds a line, indented by the braces around it. */
void gst_cube_scope_print (GstCubeScope *scope, const gchar *format, ...) G_GNUC_PRINTF (2, 3);
void gst_cube_scope_append (GstCubeScope *scope, const GstCubeScope *inner);
#define PRINT gst_cube_scope_print
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCubeScope, gst_cube_scope_clear)

/* Room for @count words of zero, aligned for wide loads. The pointer lasts until the next call. */
GstCubeWord *gst_cube_code_reserve (GstCubeCodeWriter *writer, gsize count, guint *offset);

/* Sees to it that v<id> holds @node's value in @scope, and returns the id. A node that a sweep
 * makes is read from its array, a<id>. */
guint gst_cube_code_value (GstCubeCodeWriter *writer, GstCubeScope *scope, GstCubeNode *node);
/* Adds @sweeps to the function, and tells the program what they need. */
void gst_cube_code_sweeps (GstCubeCodeWriter *writer, const GPtrArray *sweeps);

/* A loop over the bands from `first` up to `end`, which are variables of the generated code. */
typedef struct {
  GstCubeCodeWriter *writer;
  const GstCubeSweep *sweep;
  GstCubeScope *scope;
  gboolean shared; /* each of a pixel's threads takes some of the bands */
} GstCubeLoop;

/* sweeps.c: declares the arrays, a<id>, that outlast the sweep, and the running sums, s<id>. */
void gst_cube_loop_begin (const GstCubeLoop *loop);
/* Completes those arrays. */
void gst_cube_loop_end (const GstCubeLoop *loop);
/* What is done with band b. */
void gst_cube_loop_write_step (const GstCubeLoop *loop, GstCubeScope *step);
const gchar *gst_cube_choose_unrolling (guint length, guint cost);
/* Adds the running sums to their arrays. */
void gst_cube_loop_settle (const GstCubeLoop *loop);
/* Declares <prefix>first and <prefix>end: the thread's part of @length, or all of it. */
void gst_cube_loop_write_share (
    const GstCubeLoop *loop, const gchar *prefix, guint length, guint grain);
/* Takes the sweep's steps. Unless @piece is 0, that is so many at a time, in a block that is left
 * open for what follows each piece. */
void gst_cube_loop_open (const GstCubeLoop *loop, guint piece, guint grain);

/* wide.c: makes a tiled sweep's projection, and takes @reader's steps over it, or keeps it. */
void gst_cube_loop_write_wide (const GstCubeLoop *loop, const GstCubeLoop *reader);
/* filter.c */
void gst_cube_loop_write_filter (const GstCubeLoop *loop);

/* call.c: whether a call's arrays are meant to be registers. */
gboolean gst_cube_call_is_unrolled (const GstCubeNode *call);
/* Makes @call's array from the one that its sweep has filled, in<id>. */
void gst_cube_code_call (GstCubeCodeWriter *writer, GstCubeScope *scope, const GstCubeNode *call);
