/* Sizes the kernels of device/products.h for a GPU. */
#include "device/products.h"
#include "device/cuda/skeleton.h"

/* With this many warps a thread has 128 registers. Eight patches of products take half of them, and
 * samples on their way take some more. */
#define MOST_WARPS 16
#define MOST_PATCHES 8
#define SHORT_RUN 3
#define SAMPLES_IN_FLIGHT 20
/* Fewer warps leave the tensor cores idle. */
#define FEWEST_WARPS 12
#define FEWEST_PIXELS 8
/* A warp's registers hold a matrix of fewer bands than this. */
#define FEW_BANDS 32

typedef struct {
  gboolean interleaved;
  guint bands; /* padded */
  guint pixels;
  guint pitch;
} Tile;

/* A warp reads @rows rows of a tile at once, 4 or 8, and this many cells put them in other banks.
 */
static gsize
pad_tile (Tile *tile, guint rows)
{
  tile->pitch = tile->interleaved ? tile->bands : tile->pixels;
  if (tile->pixels > FEWEST_PIXELS || tile->interleaved)
    tile->pitch += WARP / rows;
  return sizeof (gfloat) * tile->pitch * (tile->interleaved ? tile->pixels : tile->bands);
}

static const gchar *
name_sample (GstCubeFormat format)
{
  switch (format) {
    case GST_CUBE_FORMAT_U8:
      return "unsigned char";
    case GST_CUBE_FORMAT_U16:
      return "unsigned short";
    case GST_CUBE_FORMAT_S16:
      return "short";
    default:
      return "float";
  }
}

static GString *
start_product (const GstCubeProgram *program, const GstCubeGeometry *geometry)
{
  GString *source = gst_cube_source_new (program, geometry);

  g_string_append_printf (source, "typedef %s Sample;\n", name_sample (program->input->format));
  gst_cube_source_define (source, "LANES", 1);
  return source;
}

/* At least @sharers threads fetch a pixel whose bands lie together. */
static GString *
start_source (
    const GstCubeProgram *program, GstCubeGeometry *geometry, const Tile *tile, guint sharers)
{
  guint at_once = MIN (tile->pixels & -tile->pixels, geometry->threads);

  geometry->columns = tile->pixels;

  GString *source = start_product (program, geometry);
  gst_cube_source_define (source, "INTERLEAVED", tile->interleaved);
  gst_cube_source_define (source, "TILE_BANDS", tile->bands);
  gst_cube_source_define (source, "TILE_PIXELS", tile->pixels);
  gst_cube_source_define (source, "PITCH", tile->pitch);
  gst_cube_source_define (
      source, "SHARERS", MAX (geometry->threads / at_once, tile->interleaved ? sharers : 1));
  return source;
}

/* Those of moments.cuh's triangle that are not all padding. */
static guint
count_patches (guint bands, guint padded)
{
  guint padding = padded - bands, patches = 0;

  for (guint row = padding / 16; row < padded / 16; row++)
    patches += 2 * row + 2 - (padding - 1) / 8;
  return patches;
}

GString *
gst_cube_cuda_start_moments (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  guint bands = program->input->bands, slices = 1;
  Tile tile = { is_interleaved (program->input), GST_ROUND_UP_16 (bands + 1), 256 };
  guint rows = tile.interleaved ? 4 : 8, patches = count_patches (bands, tile.bands);
  /* The parts of its struct Shared. */
  gsize flags, origin = bands * sizeof (gfloat);

  geometry->threads = WARP * MOST_WARPS;
  geometry->team = divide_up (patches, MOST_WARPS * MOST_PATCHES);
  /* Slices lengthen short runs, but each has to add its products to the totals. */
  while (slices < MOST_WARPS / 2 && 2 * slices * patches <= MOST_WARPS * SHORT_RUN)
    slices *= 2;
  for (;; tile.pixels /= 2) {
    flags = (tile.pixels + 6) * sizeof (guint);
    geometry->shared_bytes = 3 * pad_tile (&tile, rows) + flags + origin;
    if (tile.pixels == FEWEST_PIXELS ||
        (geometry->shared_bytes <= geometry->most_shared_bytes &&
            tile.pixels * bands <= SAMPLES_IN_FLIGHT * geometry->threads))
      break;
  }

  guint tiles = geometry->shared_bytes <= geometry->most_shared_bytes ? 3 : 1;
  if (tiles == 1)
    geometry->shared_bytes = pad_tile (&tile, rows) + flags;

  GString *source = start_source (program, geometry, &tile, 8);
  gst_cube_source_define (source, "PATCHES", patches);
  gst_cube_source_define (source, "TEAM", geometry->team);
  gst_cube_source_define (source, "SLICES", MIN (slices, tile.pixels / 8));
  gst_cube_source_define (source, "TILES", tiles);
  return source;
}

/* The fewest warps to a block with which a multiprocessor has enough, and the most pixels that then
 * fit. Returns how many such blocks it holds. */
static guint
fit_tile (Tile *tile, GstCubeGeometry *geometry)
{
  for (tile->pixels = 64;; tile->pixels = MAX (tile->pixels - 16, FEWEST_PIXELS)) {
    for (guint warps = 1; warps <= MOST_WARPS; warps *= 2) {
      gsize size =
          pad_tile (tile, tile->interleaved ? 8 : 4) + sizeof (gfloat) * warps * tile->pixels;
      guint blocks = (geometry->most_shared_bytes + RESERVED_BYTES) / (size + RESERVED_BYTES);

      geometry->threads = WARP * warps;
      geometry->shared_bytes = size;
      if (blocks * warps >= FEWEST_WARPS)
        return MIN (blocks, MOST_WARPS / warps);
    }
  }
}

GString *
gst_cube_cuda_start_transform (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  guint bands = program->input->bands, blocks = MOST_WARPS;
  Tile tile = { is_interleaved (program->input), GST_CUBE_PANEL_COLUMNS (bands), 32 };

  /* One panel is one warp's work, with no tile. */
  geometry->threads = WARP;
  geometry->shared_bytes = sizeof (gfloat) * tile.pixels;
  if (program->panels > 1)
    blocks = fit_tile (&tile, geometry);

  GString *source = start_source (program, geometry, &tile, bands > 64 ? WARP : 8);
  gst_cube_source_define (source, "BLOCKS", blocks);
  return source;
}

gboolean
gst_cube_cuda_has_few_bands (const GstCubeProgram *program)
{
  return program->input->bands < FEW_BANDS && program->panels <= 3 && program->input->width > 8;
}

GString *
gst_cube_cuda_start_few (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  /* A third panel takes more registers. */
  guint warps = program->panels > 2 ? FEWEST_WARPS : MOST_WARPS;

  geometry->threads = WARP * warps;
  geometry->columns = 8 * warps;
  geometry->team = 1;

  GString *source = start_product (program, geometry);
  gst_cube_source_define (source, "MOMENTS", program->product == GST_CUBE_PRODUCT_MOMENTS);
  return source;
}
