/* Chooses how a kernel is fed on a CPU, and puts its source together. */
#include "device/host/host.h"

/* A block's samples stay in a core's own cache, and some are on its stack. */
#define BLOCK_BYTES (256 << 10)
#define MOST_TILED_BANDS 2048
/* A CPU follows about so many runs of memory at once by itself. */
#define STREAMS 16
/* The cost of a routine's sample, against a pass's. */
#define SCALAR_COST 4

/* The sizes of blocks. */
#define NARROWEST_BLOCK 64
#define WIDEST_BLOCK 4096
#define PRODUCT_PIXELS 64
#define ROUTINE_ROWS 16
#define ROUTINE_ITEMS 256

static void
add_unit (GString *source, const GstCubeUnit *unit)
{
  g_string_append_printf (source, GST_CUBE_HOST_UNIT_MARK "%s", unit->defines);
  gst_cube_source_include (source, "device/host/kernels/unit.h");
  g_string_append_printf (source, "%s\n", unit->source);
}

static void
include (GString *source, const gchar *name)
{
  g_autofree gchar *path = g_strconcat ("device/host/kernels/", name, NULL);

  gst_cube_source_include (source, path);
}

static gboolean
is_interleaved (const GstCubeInfo *info)
{
  return info->layout == GST_CUBE_LAYOUT_BIP && info->bands > 1;
}

/* Whether spectra.h can take its samples out of words, and put them in. */
static gboolean
can_transpose (const GstCubeInfo *info)
{
  return is_interleaved (info) && info->bands <= MOST_TILED_BANDS &&
      gst_cube_format_fits_float (info->format) && info->format != GST_CUBE_FORMAT_F16;
}

static gboolean
has_many_rows (const GstCubeInfo *info)
{
  return !is_interleaved (info) && info->bands > STREAMS && info->bands <= MOST_TILED_BANDS;
}

/* Blocks of about the same width, and of whole tiles of the planes. Where each column takes
 * @column_bytes of the cache, a power of two of them fit in BLOCK_BYTES. */
static guint
divide_line (guint width, gsize column_bytes)
{
  gsize fitting = CLAMP (BLOCK_BYTES / MAX (column_bytes, 1), NARROWEST_BLOCK, WIDEST_BLOCK);
  guint most = 1u << (g_bit_storage (fitting) - 1), blocks = divide_up (width, most);

  return GST_ROUND_UP_N (divide_up (width, blocks), GST_CUBE_LINE_TILE);
}

static GString *
begin_pass (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  const GstCubeInfo *input = program->input, *output = program->output;
  gboolean many = program->bands_read > STREAMS;
  /* Rows that are far apart contend for the same few places in the caches and the TLB. */
  gboolean stages_input = has_many_rows (input) && input->layout == GST_CUBE_LAYOUT_BSQ &&
      program->bands_read * 2 >= input->bands;
  gboolean stages_output = has_many_rows (output);
  /* The input is there twice: this block's, and the next one's. */
  gsize column_bytes =
      (many ? 2 * (gsize) program->bands_read * gst_cube_format_get_size (input->format) : 0) +
      (stages_output ? output->bands * gst_cube_format_get_size (output->format) : 0);

  *geometry = (GstCubeGeometry){ .width = input->width,
    .columns = divide_line (input->width, column_bytes),
    .lines = 1,
    .plane_tile = GST_CUBE_LINE_TILE,
    .tiles_lines = TRUE };
  /* A sample that is picked out of a spectrum brings a whole line of the cache with it. */
  gsize fetched =
      is_interleaved (input) ? MIN (program->bands_read * 16, input->bands) : program->bands_read;
  geometry->block_samples = geometry->columns *
      (fetched + 2 * (gsize) output->bands + (program->table_words + program->wide_words) / 16);

  GString *source = gst_cube_source_new (program, geometry);
  gst_cube_source_define (
      source, "IN_TRANSPOSED", can_transpose (input) && program->bands_read * 8 >= input->bands);
  gst_cube_source_define (source, "OUT_TRANSPOSED", can_transpose (output));
  gst_cube_source_define (source, "IN_SCATTERED", many && !is_interleaved (input));
  gst_cube_source_define (source, "IN_STAGED", stages_input);
  gst_cube_source_define (source, "OUT_STAGED", stages_output);
  return source;
}

static GString *
begin_routine (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  const GstCubeInfo *output = program->output;
  guint rows = is_interleaved (output) ? output->width : output->bands;
  guint width = program->makes_samples ? rows : program->items;
  gsize samples = (gsize) program->items * program->item_samples * SCALAR_COST;

  *geometry = (GstCubeGeometry){
    .width = width, .lines = 1, .columns = program->makes_samples ? ROUTINE_ROWS : ROUTINE_ITEMS
  };
  geometry->block_samples = samples / divide_up (width, geometry->columns);

  GString *source = gst_cube_source_new (program, geometry);
  gst_cube_source_define (source, "BY_ROWS", program->makes_samples);
  return source;
}

static GString *
begin_product (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  guint bands = program->input->bands;

  *geometry = (GstCubeGeometry){ .width = program->input->width, .columns = PRODUCT_PIXELS };
  geometry->block_samples = (gsize) geometry->columns * bands * (bands / 16 + 1);
  return gst_cube_source_new (program, geometry);
}

gchar *
gst_cube_host_specialise (
    const gchar *architecture, const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  GString *source = (program->product ? begin_product
          : program->items            ? begin_routine
                                      : begin_pass) (program, geometry);

  include (source, "lanes.h");
  include (source, "memory.h");
  include (source, "spectra.h");
  if (program->product) {
    include (source, "pixels.h");
    include (source, program->product == GST_CUBE_PRODUCT_MOMENTS ? "moments.h" : "transform.h");
  } else if (program->items) {
    include (source, "items.h");
  } else {
    include (source, "maths.h");
    include (source, "samples.h");
    include (source, "lines.h");
  }
  return gst_cube_source_finish (source, program, add_unit);
}
