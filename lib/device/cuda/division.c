#include "device/cuda/division.h"

#define ENOUGH_WARPS 1536
#define MOST_BLOCKS 16
/* Values that a thread offers at once, when sharers gather. A winner needs three. */
#define GATHERED 3
/* Of a row of 32 staged pixels. It spreads the reads of four rows over the banks. */
#define STAGE_PITCH 40

gboolean
gst_cube_division_fits_lanes (const GstCubeDivision *d, guint lanes)
{
  const GstCubeProgram *program = d->program;

  return lanes == 1 ||
      (!program->wide_weights &&
          lanes * (program->live_values + program->array_values / 16) <= VALUE_REGISTERS);
}

/* A share has to be worth what it costs to start it and to gather it. */
gboolean
gst_cube_division_can_double_sharers (const GstCubeDivision *d)
{
  gboolean wide = d->program->wide_weights != NULL;

  return 2 * d->sharers <= MIN (wide ? 8 : 16, d->program->shared_bands / (wide ? 24 : 10));
}

/* An endless stream is taken to come a line at a time. */
gboolean
gst_cube_division_fills_gpu (const GstCubeDivision *d)
{
  const GstCubeInfo *input = d->program->input;
  /* A wide projection's warps run so long that the last of them must not be left alone. */
  guint64 warps = d->program->wide_weights ? 4 * ENOUGH_WARPS : ENOUGH_WARPS;

  return (guint64) input->width * MAX (input->height, 1) * d->sharers >= warps * WARP * d->lanes;
}

gsize
gst_cube_division_get_scratch (const GstCubeDivision *d)
{
  gsize words = 0;

  if (d->program->wide_weights)
    words = (gsize) GST_CUBE_STAGED * STAGE_PITCH;
  else if (d->program->gathers && d->sharers > 1)
    words = (gsize) GATHERED * d->lanes * WARP;
  return sizeof (gfloat) * words * d->sharers * d->warps;
}

GString *
gst_cube_division_start_source (const GstCubeDivision *d, GstCubeGeometry *geometry)
{
  GString *source = gst_cube_source_new (d->program, geometry);
  gsize scratch = gst_cube_division_get_scratch (d);

  geometry->threads = WARP * d->warps * d->sharers;
  geometry->shared_bytes += scratch;
  gst_cube_source_define (source, "LANES", d->lanes);
  gst_cube_source_define (source, "SHARERS", d->sharers);
  gst_cube_source_define (source, "GATHERED", GATHERED);
  gst_cube_source_define (source, "STAGE_PITCH", STAGE_PITCH);
  gst_cube_source_define (source, "HALF_EXPONENT", HALF_EXPONENT);
  gst_cube_source_define (source, "HALF_REACH", HALF_REACH);
  gst_cube_source_define (source, "SCRATCH_BYTES", scratch);
  gst_cube_source_define (source, "BANDS_AT_ONCE", d->bands_at_once);
  gst_cube_source_define (
      source, "BLOCKS", CLAMP (REGISTER_FILE / d->registers / geometry->threads, 1, MOST_BLOCKS));
  return source;
}
