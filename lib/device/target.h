/* An architecture to compile for. It needs a compiler, but no device. */
#pragma once

#include "device/arguments.h"
#include "divide.h"

#include <gst/cube/info.h>

/* Scalar C that a pass calls, and that shares no names with it: a GstCubeCallee, in its place. */
typedef struct {
  gchar *defines; /* what a device's unit.h needs */
  const gchar *source;
  const gchar *title;
} GstCubeUnit;

/* The kernels of device/products.h. */
typedef enum {
  GST_CUBE_PRODUCT_NONE,
  GST_CUBE_PRODUCT_MOMENTS,
  GST_CUBE_PRODUCT_TRANSFORM,
} GstCubeProduct;

/* A wide projection takes this many bands of its source at a time, and makes up to twice as many of
 * its own. */
#define GST_CUBE_STAGED 32
#define GST_CUBE_WIDEST_PRODUCT 64

/* Where its weights are in the wide words: rows of @tile numbers under 2, in groups of so many. */
#define GST_CUBE_WIDE_ROWS 16
typedef struct {
  gsize offset;
  gsize words;
  gsize tile;
} GstCubeWideWeights;

/* The threads that run one item of a routine together, where a device has such. */
typedef struct {
  guint threads;
  guint registers; /* for each: fewer let more teams run at once */
} GstCubeTeam;

/* One kernel, as the planner hands it over: the arithmetic, and what a target needs to know to
 * choose how to feed it. */
typedef struct {
  const GstCubeInfo *input;
  const GstCubeInfo *output;
  /* A pixel pass defines process(), in the terms of jit/kernels/arithmetic.h. A routine defines
   * item(), in those of jit/kernels/routine.h, and has it run for @items on each line. */
  gchar *code;
  GArray *units; /* or NULL */
  gboolean unrolls_unit; /* to keep its arrays in registers */
  guint items;
  GstCubeTeam team; /* or zeros */
  guint item_samples; /* about how many each item reads */
  gboolean makes_samples; /* its items find theirs by LOCATE, so a target may divide them anew */
  GstCubeProduct product; /* if it is one, @code only defines the macros that it needs */
  guint panels; /* of a transform's matrix */
  gsize table_words;
  gsize wide_words; /* the weights of wide projections, which follow those */
  gboolean scattered_tables; /* neighbouring pixels read different words of them */
  guint bands_read;
  guint live_values; /* for each pixel, in the busiest loop */
  guint array_values; /* for each pixel, kept between loops */
  /* The longest loop, if loops may be divided among several threads that have the same pixel. */
  guint shared_bands;
  gboolean gathers; /* whether those threads then have to combine what they found */
  GArray *wide_weights; /* of each wide projection; NULL if there is none */
  guint step_cost; /* roughly, the instructions for a band in the dearest long loop */
  gboolean column_planes;
  gboolean pixel_planes;
} GstCubeProgram;

/* Whether float32, which all values pass through, holds every sample of @format. Where it does not,
 * the no-data value has to be recognised before that, so load() turns it to NaN. */
static inline gboolean
gst_cube_format_fits_float (GstCubeFormat format)
{
  return format == GST_CUBE_FORMAT_F32 || gst_cube_format_get_size (format) <= 2;
}

/* The plane_tile of a geometry that tiles lines. */
#define GST_CUBE_LINE_TILE 16

/* Whether no sample of @info is NaN or infinite when a kernel has loaded it. */
static inline gboolean
gst_cube_is_always_finite (const GstCubeInfo *info)
{
  return info->format == GST_CUBE_FORMAT_U8 || info->format == GST_CUBE_FORMAT_U16 ||
      info->format == GST_CUBE_FORMAT_S16;
}

/* How a kernel divides a strip into blocks. */
typedef struct {
  guint width; /* of the image, or in items */
  guint columns; /* of each block; or pixels, counted through the strip, where @lines is 0 */
  guint lines;
  guint threads;
  guint shared_bytes;
  guint most_shared_bytes; /* that the architecture allows */
  /* Unless this is 0, so many blocks share the same pixels, and go on to take more: only as many
   * teams are launched as the device runs at once. */
  guint team;
  /* A plane is stored as [pixel / plane_tile][band][pixel % plane_tile]. */
  guint plane_tile;
  /* Or else each line has tiles of its own, of which the last overlaps the one before. */
  gboolean tiles_lines;
  gsize block_samples; /* a measure of a block's work */
} GstCubeGeometry;

guint64 gst_cube_geometry_count_blocks (const GstCubeGeometry *geometry, guint lines);

typedef struct {
  /* The whole source of @program's kernel. */
  gchar *(*specialise) (
      const gchar *architecture, const GstCubeProgram *program, GstCubeGeometry *geometry);
  /* Everything besides the source that decides what compile() makes. */
  gchar *(*identify) (const gchar *architecture, GError **error);
  GBytes *(*compile) (const gchar *architecture, const gchar *source, GError **error);
  /* Unless NULL, returns @tables followed by the form of @program's wide weights that it wants. */
  GBytes *(*extend_tables) (const GstCubeProgram *program, GBytes *tables);
} GstCubeTarget;

extern const GstCubeTarget gst_cube_host_target;
extern const GstCubeTarget gst_cube_cuda_target;

const GstCubeTarget *gst_cube_target_find (const gchar *architecture, GError **error);

/* For targets: a source is the shape's macros, then embedded files, then the pass's arithmetic. */
GString *gst_cube_source_new (const GstCubeProgram *program, const GstCubeGeometry *geometry);
void gst_cube_source_define (GString *source, const gchar *name, gsize value);
/* Forgets every macro that @text defines. */
void gst_cube_source_undefine (GString *source, const gchar *text);
void gst_cube_source_include (GString *source, const gchar *path);
/* @add_unit appends one of the program's units. */
gchar *gst_cube_source_finish (GString *source, const GstCubeProgram *program,
    void (*add_unit) (GString *source, const GstCubeUnit *unit));
