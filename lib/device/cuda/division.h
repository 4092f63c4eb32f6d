/* How a block's threads divide a pass's pixels and their bands. */
#pragma once

#include "device/cuda/skeleton.h"

/* Of the 128 that a thread usually has; the rest are for addresses and loads in flight. */
#define VALUE_REGISTERS 88
/* A wide projection keeps 64 totals, and the operands that it is about to multiply. */
#define WIDE_REGISTERS 168
#define REGISTER_FILE 65536

typedef struct {
  const GstCubeProgram *program;
  guint lanes; /* pixels for each thread */
  guint sharers; /* threads for each pixel */
  guint warps; /* for each sharer */
  guint registers; /* that a thread should keep within */
  guint bands_at_once;
} GstCubeDivision;

/* Whether there is room for each thread to have @lanes pixels. */
gboolean gst_cube_division_fits_lanes (const GstCubeDivision *d, guint lanes);
gboolean gst_cube_division_can_double_sharers (const GstCubeDivision *d);
/* Whether an image gives enough threads to keep a large GPU busy. */
gboolean gst_cube_division_fills_gpu (const GstCubeDivision *d);
/* The shared memory in which sharers meet. */
gsize gst_cube_division_get_scratch (const GstCubeDivision *d);
/* Completes @geometry, whose shared bytes are the skeleton's own so far, and starts the source. */
GString *gst_cube_division_start_source (const GstCubeDivision *d, GstCubeGeometry *geometry);
