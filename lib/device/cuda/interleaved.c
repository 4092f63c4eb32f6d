/* Sizes kernels/interleaved.cuh. Its tiles in shared memory limit how many pixels a multiprocessor
 * has in hand, so it takes sharers to have enough threads there. */
#include "device/cuda/division.h"

#define MOST_LANES 4
#define MOST_RUNS 4
/* Tiles of more than this are not shared by lanes. */
#define SMALL_TILE (32 << 10)
/* Every warp reads all the weights, and the constant cache holds only so many. */
#define CACHED_WORDS 512
/* With no more than this for each thread, starting blocks would take longer than running them. */
#define TINY_PITCH 16

/* The bytes that a pixel takes in shared memory, on each side; 0 where it is left out of it. */
typedef struct {
  gsize in;
  gsize out;
} Pitches;

static gsize
choose_pitch (const GstCubeInfo *info, guint bands_used)
{
  gsize size = info->bands * gst_cube_format_get_size (info->format);

  /* Each sample that is read directly costs a 32-byte sector. */
  if (!is_interleaved (info) || (gsize) bands_used * 32 < size)
    return 0;
  /* An even number of 16-byte words would put most of a warp's pixels in the same banks. */
  return size % 32 == 0 ? size + 16 : size;
}

/* A run has to start on a multiple of 16 bytes. */
static gboolean
is_aligned (const Pitches *pitches, guint run)
{
  return run >= 4 && run * (pitches->in | pitches->out) % 16 == 0;
}

/* The most pixels, up to a warp's, whose tiles fit; or 0. Only sharers make up for fewer. */
static guint
fit_pixels (const GstCubeProgram *program, const Pitches *pitches, gsize room)
{
  guint pixels = WARP;

  while (pixels * (pitches->in + pitches->out) > room) {
    pixels /= 2;
    if (!program->shared_bands || !is_aligned (pitches, pixels))
      return 0;
  }
  return pixels;
}

static Pitches
choose_pitches (const GstCubeProgram *program, gsize room)
{
  Pitches pitches = { choose_pitch (program->input, program->bands_read),
    choose_pitch (program->output, program->output->bands) };

  /* A short result is not worth the warps that its tile would crowd out. */
  if ((pitches.out <= 80 && pitches.in >= 4 * pitches.out) ||
      fit_pixels (program, &pitches, room) < (program->wide_weights ? WARP : 1))
    pitches.out = 0;
  if (!fit_pixels (program, &pitches, room))
    pitches.in = 0;
  return pitches;
}

/* Such as a picture's. A few bands out of long spectra are different: each is a load from afar. */
static gboolean
has_tiny_pixels (const GstCubeProgram *program, const Pitches *pitches)
{
  return pitches->in + pitches->out <= TINY_PITCH && program->bands_read <= TINY_PITCH &&
      !program->units && (pitches->in || !is_interleaved (program->input));
}

/* Lanes share the loads of per-column references and of weights, or the start of a block. */
static void
choose_lanes (GstCubeDivision *d, const Pitches *pitches, gsize room)
{
  const GstCubeProgram *program = d->program;
  gsize tile_bytes = (pitches->in + pitches->out) * WARP;
  gboolean many_weights =
      program->gathers && program->table_words > CACHED_WORDS && !program->pixel_planes;
  gboolean columns = program->column_planes && (program->gathers || !program->shared_bands);

  /* A block that has a multiprocessor to itself leaves it idle while it fetches. */
  if (program->table_words * 10 < tile_bytes)
    room /= 2;
  while ((many_weights || columns || has_tiny_pixels (program, pitches)) && d->lanes < MOST_LANES &&
      2 * tile_bytes * d->lanes <= (many_weights && d->lanes == 1 ? room : SMALL_TILE) &&
      gst_cube_division_fits_lanes (d, 2 * d->lanes) && gst_cube_division_fills_gpu (d))
    d->lanes *= 2;
}

static guint
choose_registers (const GstCubeDivision *d)
{
  const GstCubeProgram *program = d->program;
  guint values = d->lanes * (program->live_values + program->array_values / 16);

  if (program->units || values > VALUE_REGISTERS)
    return 256;
  if (program->wide_weights)
    return WIDE_REGISTERS;
  if (!program->shared_bands)
    return 128;
  return values == 0 && program->array_values == 0 ? 16 + 16 * d->lanes
                                                   : MIN (52 + 2 * values, 128);
}

static gsize
count_resident_warps (const GstCubeDivision *d, gsize tile_bytes, gsize limit)
{
  gsize bytes = tile_bytes + gst_cube_division_get_scratch (d) + RESERVED_BYTES;

  return d->sharers *
      MIN ((limit + RESERVED_BYTES) / bytes, REGISTER_FILE / d->registers / WARP / d->sharers);
}

static void
choose_sharers (GstCubeDivision *d, gsize tile_bytes, gsize limit)
{
  gsize wanted = REGISTER_FILE / d->registers / WARP;

  /* Gathering is not free, so such a pass is content with fewer than its registers allow. */
  if (d->program->gathers)
    wanted = MIN (wanted * 3 / 4, 18);

  while (gst_cube_division_can_double_sharers (d)) {
    GstCubeDivision more = *d;
    more.sharers *= 2;

    gsize before = count_resident_warps (d, tile_bytes, limit);
    gsize after = count_resident_warps (&more, tile_bytes, limit);
    if (after == 0 || (gst_cube_division_fills_gpu (d) && (before >= wanted || after <= before)))
      return;
    *d = more;
  }
}

/* A few registers are worth less than one more of only a few blocks. */
static void
squeeze_registers (GstCubeDivision *d, gsize tile_bytes, gsize limit)
{
  GstCubeDivision lean = *d;
  gsize warps = count_resident_warps (d, tile_bytes, limit);

  lean.registers = GST_ROUND_DOWN_8 (REGISTER_FILE / WARP / (warps + d->sharers));
  if (warps < (gsize) 3 * d->sharers && 5 * lean.registers >= 4 * d->registers &&
      count_resident_warps (&lean, tile_bytes, limit) > warps)
    *d = lean;
}

/* Runs that are whole lines apart share the loads of per-column references. Returns how far apart
 * they are, in pixels. */
static gsize
place_runs (GstCubeGeometry *geometry, guint runs)
{
  gsize stride = geometry->width;

  if (runs == 1)
    return geometry->columns;
  while (stride % geometry->columns != 0)
    stride *= 2;
  geometry->lines = runs * stride / geometry->width;
  geometry->width = stride;
  return stride;
}

GString *
gst_cube_cuda_start_interleaved (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  /* The rest is for the scratch. */
  gsize limit = geometry->most_shared_bytes, room = limit / 5 * 4;
  Pitches pitches = choose_pitches (program, room);
  guint pixels = fit_pixels (program, &pitches, room), runs = 1;
  gsize pitch = pitches.in + pitches.out;
  GstCubeDivision d = { program, 1, 1, 1 };
  gboolean shares_columns = !program->wide_weights && program->column_planes &&
      program->input->height > 1 && geometry->width <= G_MAXINT / 256;

  if (pixels == WARP && (shares_columns || !program->column_planes))
    choose_lanes (&d, &pitches, room);
  d.registers = choose_registers (&d);
  d.bands_at_once = d.lanes > 1 || d.registers <= 32 ? 8 : 16;
  choose_sharers (&d, pitch * pixels * d.lanes, limit);
  squeeze_registers (&d, pitch * pixels * d.lanes, limit);
  if (d.sharers == 1 && pixels == WARP && 2 * pitch * WARP * d.lanes <= SMALL_TILE)
    d.warps = pitch * d.lanes <= TINY_PITCH ? 4 : 2;
  pixels *= d.warps * d.lanes;

  while (shares_columns && runs < MOST_RUNS && pixels / runs > 8 &&
      is_aligned (&pitches, pixels / runs / 2))
    runs *= 2;
  geometry->columns = pixels / runs;
  geometry->plane_tile = MIN (geometry->columns, WARP);
  geometry->shared_bytes = pitch * pixels;

  gsize stride = place_runs (geometry, runs);
  GString *source = gst_cube_division_start_source (&d, geometry);
  gst_cube_source_define (source, "IN_PITCH", pitches.in);
  gst_cube_source_define (source, "OUT_PITCH", pitches.out);
  gst_cube_source_define (source, "RUN", geometry->columns);
  gst_cube_source_define (source, "RUNS", runs);
  gst_cube_source_define (source, "RUN_STRIDE", stride);
  gst_cube_source_define (source, "PIXEL_PLANES", program->pixel_planes);
  return source;
}
