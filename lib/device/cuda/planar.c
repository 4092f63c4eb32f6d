/* Sizes kernels/planar.cuh. A thread owns a patch of pixels: columns make its loads wide, and lines
 * share the loads of per-column references. Both share the loads of weights. */
#include "device/cuda/division.h"

#define MOST_LANES 8
#define MOST_COLUMNS 4
#define MOST_LINES 4
/* Instructions for one band of all lanes. Beyond this, an unrolled loop overflows their cache. */
#define DEAR_STEP 200

/* Such a pass is fastest where each block keeps to little memory, and is soon done with it: a
 * second loop finds its samples in the cache, and the ends of neighbours' stores meet there. */
static gboolean
writes_spectra (const GstCubeProgram *program)
{
  return program->output->bands > WARP && !program->wide_weights;
}

static GstCubeDivision
divide (const GstCubeProgram *program)
{
  GstCubeDivision d = { program, MOST_LANES, 1, 1, 128, 8 };

  /* With more than 128 registers a thread, too few warps are left to hide the loads; but that is
   * better than values that spill. A bare wide projection is faster so too. */
  if (program->live_values > VALUE_REGISTERS ||
      (program->wide_weights && program->output->bands > WARP && !program->column_planes))
    d.registers = 256;
  else if (program->wide_weights)
    d.registers = WIDE_REGISTERS;

  /* Narrow loads and stores take more registers. */
  if (program->step_cost * d.lanes > DEAR_STEP ||
      (writes_spectra (program) && program->input->width % MOST_COLUMNS != 0))
    d.lanes = MOST_COLUMNS;
  while (!gst_cube_division_fits_lanes (&d, d.lanes))
    d.lanes /= 2;
  while (gst_cube_division_can_double_sharers (&d) &&
      (!gst_cube_division_fills_gpu (&d) ||
          (writes_spectra (program) && program->shared_bands / d.sharers >= 28)))
    d.sharers *= 2;
  while (d.lanes > 1 && !gst_cube_division_fills_gpu (&d))
    d.lanes /= 2;
  d.warps = CLAMP ((program->wide_weights ? 4 : 8) / d.sharers, 1, 4);
  /* As many as the registers hold, where an odd width gives each sample one to itself. */
  if (d.lanes == 1)
    d.bands_at_once = program->wide_weights ? 32 : 16;
  else if (d.lanes == MOST_LANES && program->input->width % 2 != 0)
    d.bands_at_once = 6;
  else if (d.sharers == 1 && d.lanes * program->step_cost <= DEAR_STEP)
    d.bands_at_once = 16;
  return d;
}

GString *
gst_cube_cuda_start_planar (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  GstCubeDivision d = divide (program);
  gboolean whole_spectrum = program->unrolls_unit && program->live_values > VALUE_REGISTERS;
  guint height = MAX (program->input->height, 1), across = CLAMP (d.lanes, 1, MOST_COLUMNS),
        columns = across;

  while (columns > 1 &&
      (geometry->width % columns != 0 ||
          columns * gst_cube_format_get_size (program->input->format) > 16))
    columns /= 2;
  /* Patches that make no load wider are better spent on lines, which share references. */
  while (across > columns &&
      (across * WARP > geometry->width ||
          (program->column_planes && !writes_spectra (program) &&
              d.lanes / across < MIN (height, MOST_LINES))))
    across /= 2;

  guint lines = CLAMP (d.lanes / across, 1, height);
  d.lanes = across * lines;
  /* With one line to a warp, it takes more of them to share the references. */
  d.warps = MIN (whole_spectrum ? 8 : d.warps, divide_up (height, lines));
  geometry->columns = WARP * across;
  geometry->lines = d.warps * lines;
  geometry->plane_tile = geometry->width;

  GString *source = gst_cube_division_start_source (&d, geometry);
  gst_cube_source_define (source, "COLUMNS", columns);
  gst_cube_source_define (source, "PATCHES", across / columns);
  gst_cube_source_define (source, "LINES", lines);
  if (whole_spectrum)
    g_string_append (source,
        "#ifdef " GST_CUBE_FRUGAL "\n#undef BLOCKS\n#define BLOCKS (512 / THREADS)\n#endif\n");
  return source;
}
