/* Chooses how a GPU's threads share a strip, and wraps a pass's arithmetic in that skeleton. */
#include "device/cuda/skeleton.h"

#define PLANAR_WARPS 4
/* Of the 128 that a planar thread has; the rest are for addresses and loads in flight. */
#define VALUE_REGISTERS 88
#define CONSTANT_BYTES (63 << 10)

/* A thread owns a patch of pixels: columns make its loads wide, and lines share the loads of
 * per-column references. Both share the loads of weights. Registers set the limit. */
static GString *
start_planar (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  /* A line camera's strips are too few pixels to fill the GPU, so there it is a thread's own time
   * that counts: it gets one pixel, and more loads in flight. */
  gboolean thin = program->input->height <= 1;
  guint lanes = thin ? 1 : 8, columns = 4;

  while (lanes > 1 && lanes * (program->live_values + program->array_values / 16) > VALUE_REGISTERS)
    lanes /= 2;
  while (columns > 1 &&
      (columns > lanes || geometry->width % columns != 0 ||
          columns * gst_cube_format_get_size (program->input->format) > 16))
    columns /= 2;

  guint lines = MIN (lanes / columns, 4);
  gboolean whole_spectrum = program->unrolls_unit && program->live_values > VALUE_REGISTERS;
  /* With one line to a warp, it takes more of them to share the references. */
  guint warps = whole_spectrum && !thin ? 2 * PLANAR_WARPS : PLANAR_WARPS;
  geometry->threads = WARP * warps;
  geometry->columns = WARP * columns;
  geometry->lines = warps * lines;
  geometry->plane_tile = geometry->width;

  GString *source = gst_cube_source_new (program, geometry);
  gst_cube_source_define (source, "COLUMNS", columns);
  gst_cube_source_define (source, "LINES", lines);
  gst_cube_source_define (source, "LANES", (gsize) columns * lines);
  gst_cube_source_define (source, "BANDS_AT_ONCE", thin ? 32 : 8);
  /* With more than 128 registers a thread, too few warps are left to hide the loads; but that is
   * better than a spectrum that spills. */
  gst_cube_source_define (source, "REGISTERS", program->live_values > VALUE_REGISTERS ? 256 : 128);
  if (whole_spectrum)
    g_string_append (
        source, "#ifdef " GST_CUBE_FRUGAL "\n#undef REGISTERS\n#define REGISTERS 128\n#endif\n");
  return source;
}

/* The bytes that a pixel takes in shared memory, or 0 if it is better left out of it. */
static gsize
choose_pitch (const GstCubeInfo *info, guint bands_used, gsize room)
{
  gsize size = info->bands * gst_cube_format_get_size (info->format);
  /* An even number of 16-byte words would put most of a warp's pixels in the same banks. */
  gsize pitch = size % 32 == 0 ? size + 16 : size;

  /* Each sample that is read directly costs a 32-byte sector. */
  if (!is_interleaved (info) || (gsize) bands_used * 32 < size || pitch * WARP > room)
    return 0;
  return pitch;
}

/* A thread owns one pixel. A warp moves its 32 spectra through shared memory with wide accesses. */
static GString *
start_interleaved (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  gsize in_pitch = choose_pitch (program->input, program->bands_read, SHARED_BYTES);
  gsize out_pitch =
      choose_pitch (program->output, program->output->bands, SHARED_BYTES - in_pitch * WARP);
  /* A short result is not worth the warps that its tile would crowd out. */
  if (out_pitch <= 80 && in_pitch >= 4 * out_pitch)
    out_pitch = 0;

  gsize warp_bytes = (in_pitch + out_pitch) * WARP;
  guint warps = warp_bytes > 16 << 10 ? 1 : 2;

  geometry->threads = geometry->columns = WARP * warps;
  geometry->shared_bytes = warp_bytes * warps;
  geometry->plane_tile = WARP;

  GString *source = gst_cube_source_new (program, geometry);
  gst_cube_source_define (source, "IN_PITCH", in_pitch);
  gst_cube_source_define (source, "OUT_PITCH", out_pitch);
  gst_cube_source_define (source, "LANES", 1);
  gst_cube_source_define (source, "BANDS_AT_ONCE", 16);
  return source;
}

static GString *
start_items (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  geometry->width = program->items;
  geometry->threads = geometry->columns = 8 * WARP;

  GString *source = gst_cube_source_new (program, geometry);
  gst_cube_source_define (source, "LANES", 1);
  return source;
}

typedef struct {
  GString *(*start) (const GstCubeProgram *program, GstCubeGeometry *geometry);
  const gchar *path;
} Skeleton;

static Skeleton
choose_skeleton (const GstCubeProgram *program)
{
  if (program->product == GST_CUBE_PRODUCT_MOMENTS)
    return (Skeleton){ gst_cube_cuda_start_moments, "device/cuda/kernels/moments.cuh" };
  if (program->product == GST_CUBE_PRODUCT_TRANSFORM)
    return (Skeleton){ gst_cube_cuda_start_transform, "device/cuda/kernels/transform.cuh" };
  if (program->items)
    return (Skeleton){ start_items, "device/cuda/kernels/items.cuh" };
  if (is_interleaved (program->input) || is_interleaved (program->output))
    return (Skeleton){ start_interleaved, "device/cuda/kernels/interleaved.cuh" };
  return (Skeleton){ start_planar, "device/cuda/kernels/planar.cuh" };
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
gst_cube_cuda_specialise (const GstCubeProgram *program, GstCubeGeometry *geometry)
{
  Skeleton skeleton = choose_skeleton (program);

  *geometry = (GstCubeGeometry){ .width = program->input->width };

  GString *source = skeleton.start (program, geometry);
  gst_cube_source_define (source, "THREADS", geometry->threads);
  gst_cube_source_define (source, "TABLE_WORDS", MAX (program->table_words, 1));
  gst_cube_source_define (source, "CONSTANT_TABLES",
      !program->scattered_tables && program->table_words * sizeof (GstCubeWord) <= CONSTANT_BYTES);
  gst_cube_source_include (source, "device/cuda/kernels/lanes.cuh");
  gst_cube_source_include (source,
      program->product ? "device/cuda/kernels/tiles.cuh" : "device/cuda/kernels/samples.cuh");
  gst_cube_source_include (source, skeleton.path);
  return gst_cube_source_finish (source, program, add_unit);
}
