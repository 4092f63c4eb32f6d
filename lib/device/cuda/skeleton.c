/* Chooses how a GPU's threads share a strip, and wraps a pass's arithmetic in that skeleton. */
#include "device/cuda/skeleton.h"

#include "device/cuda/division.h"

#define CONSTANT_BYTES (63 << 10)

static GString *
start_items (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  GstCubeTeam team = program->team;

  geometry->width = program->items;
  geometry->threads = team.threads ? team.threads : 8 * WARP;
  geometry->columns = team.threads ? 1 : geometry->threads;

  GString *source = gst_cube_source_new (program, geometry);
  gst_cube_source_define (source, "LANES", 1);
  gst_cube_source_define (
      source, "BLOCKS", team.threads ? REGISTER_FILE / team.registers / team.threads : 0);
  return source;
}

typedef struct {
  GString *(*start) (const GstCubeProgram *program, GstCubeGeometry *geometry);
  const gchar *path;
} Skeleton;

static Skeleton
choose_skeleton (const GstCubeProgram *program)
{
  if (program->product && gst_cube_cuda_has_few_bands (program))
    return (Skeleton){ gst_cube_cuda_start_few, "device/cuda/kernels/few.cuh" };
  if (program->product == GST_CUBE_PRODUCT_MOMENTS)
    return (Skeleton){ gst_cube_cuda_start_moments, "device/cuda/kernels/moments.cuh" };
  if (program->product == GST_CUBE_PRODUCT_TRANSFORM)
    return (Skeleton){ gst_cube_cuda_start_transform, "device/cuda/kernels/transform.cuh" };
  if (program->items)
    return (Skeleton){ start_items, "device/cuda/kernels/items.cuh" };
  if (is_interleaved (program->input) || is_interleaved (program->output))
    return (Skeleton){ gst_cube_cuda_start_interleaved, "device/cuda/kernels/interleaved.cuh" };
  return (Skeleton){ gst_cube_cuda_start_planar, "device/cuda/kernels/planar.cuh" };
}

/* The most that one block can have. */
static gsize
get_shared_bytes (const gchar *architecture)
{
  gint number = get_architecture_number (architecture);

  if (number == 90 || number == 100 || number == 103)
    return 227 << 10;
  if (number == 80 || number == 87)
    return 163 << 10;
  if (number > 80)
    return 99 << 10;
  return number >= 70 ? 64 << 10 : 48 << 10;
}

/* NVRTC takes one file, so a unit gets a namespace, and every macro before it is forgotten. */
static void
add_unit (GString *source, const GstCubeUnit *unit)
{
  g_autofree gchar *before = g_strdup (source->str);

  gst_cube_source_undefine (source, before);
  g_string_append (source, unit->defines);
  gst_cube_source_include (source, "device/cuda/kernels/unit.cuh");
  g_string_append_printf (source, "namespace GST_CUBE_SPACE {\n%s\n}\n", unit->source);
}

gchar *
gst_cube_cuda_specialise (
    const gchar *architecture, const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  Skeleton skeleton = choose_skeleton (program);

  *geometry = (GstCubeGeometry){ .width = program->input->width,
    .most_shared_bytes = get_shared_bytes (architecture) };

  GString *source = skeleton.start (program, geometry);
  gst_cube_source_define (source, "THREADS", geometry->threads);
  gst_cube_source_define (source, "WIDE_WORDS", program->wide_words);
  gst_cube_source_define (source, "CONSTANT_TABLES",
      !program->scattered_tables && program->table_words * sizeof (GstCubeWord) <= CONSTANT_BYTES);
  gst_cube_source_include (source, "device/cuda/kernels/lanes.cuh");
  gst_cube_source_include (source,
      program->product ? "device/cuda/kernels/tiles.cuh" : "device/cuda/kernels/samples.cuh");
  if (!program->product && !program->items)
    gst_cube_source_include (source, "device/cuda/kernels/sharers.cuh");
  if (program->wide_weights)
    gst_cube_source_include (source, "device/cuda/kernels/wide.cuh");
  gst_cube_source_include (source, skeleton.path);
  return gst_cube_source_finish (source, program, add_unit);
}
