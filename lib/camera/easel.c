#include "camera/easel.h"

struct _GstCubeEasel {
  GstCubeRun run;
  GstCubeInfo *strips;
  GstCubeInfo *pixels; /* what the rows are, as a cube */
  GstCubeKernel *painter;
  GHashTable *drawers; /* the run's kernels, by pitch */
  GstMemory *rows;
  guint height;
};

GstCubeEasel *
gst_cube_easel_new (const GstCubeInfo *info, GstCubeStream *stream)
{
  GstCubeEasel *easel = g_new0 (GstCubeEasel, 1);

  gst_cube_run_init (&easel->run, stream);
  easel->strips = gst_cube_info_copy (info);
  easel->pixels = gst_cube_info_copy (info);
  easel->pixels->layout = GST_CUBE_LAYOUT_BIP;
  easel->drawers = g_hash_table_new (NULL, NULL);
  return easel;
}

void
gst_cube_easel_free (GstCubeEasel *easel)
{
  g_clear_pointer (&easel->rows, gst_memory_unref);
  g_hash_table_unref (easel->drawers);
  gst_cube_run_clear (&easel->run);
  gst_cube_info_free (easel->strips);
  gst_cube_info_free (easel->pixels);
  g_free (easel);
}

GstCubeProgram *
gst_cube_easel_new_routine (const GstCubeInfo *input, gsize pitch)
{
  return gst_cube_routine_new (
      input, input, input->width, "camera/kernels/rows.h", "#define PITCH %zu\n", pitch);
}

static GstCubeKernel *
load (GstCubeEasel *easel, const GstCubeInfo *input, gsize pitch, GError **error)
{
  g_autoptr (GstCubeProgram) routine = gst_cube_easel_new_routine (input, pitch);

  return gst_cube_kernel_new (&easel->run, routine, NULL, error);
}

/* As @launch, but writes from byte @offset of its output on. */
static gboolean
launch_at (GstCubeKernel *kernel, gsize offset, GstCubeLaunch launch, GError **error)
{
  g_autoptr (GstMemory) part = gst_memory_share (launch.output, (gssize) offset, -1);

  launch.output = part;
  return gst_cube_kernel_launch (kernel, &launch, error);
}

gboolean
gst_cube_easel_clear (GstCubeEasel *easel, guint height, GError **error)
{
  if (!easel->painter)
    easel->painter =
        load (easel, easel->strips, gst_cube_info_get_line_size (easel->pixels), error);
  if (!easel->painter)
    return FALSE;
  g_clear_pointer (&easel->rows, gst_memory_unref);
  easel->rows = gst_cube_run_alloc (&easel->run, easel->pixels, height, error);
  easel->height = height;
  return easel->rows &&
      launch_at (
          easel->painter, 0, (GstCubeLaunch){ .output = easel->rows, .lines = height }, error);
}

gboolean
gst_cube_easel_paint (
    GstCubeEasel *easel, GstBuffer *strip, guint lines, guint first_row, GError **error)
{
  g_autoptr (GstMemory) input =
      gst_cube_buffer_get_resident (strip, easel->run.stream, NULL, error);
  GstCubeLaunch launch = { input, easel->rows, .input_lines = lines };

  for (guint done = 0; input && done < lines; done += launch.lines) {
    guint row = (first_row + done) % easel->height;
    launch.origin = (gint) done;
    launch.lines = MIN (lines - done, easel->height - row);
    if (!launch_at (
            easel->painter, row * gst_cube_info_get_line_size (easel->pixels), launch, error))
      return FALSE;
  }
  return input != NULL;
}

/* @memory may be another CUDA context's, which a copy can reach and a kernel need not. */
gboolean
gst_cube_easel_draw (
    GstCubeEasel *easel, guint top, GstMemory *memory, gsize offset, gsize pitch, GError **error)
{
  GstCubeKernel *drawer = g_hash_table_lookup (easel->drawers, GSIZE_TO_POINTER (pitch));
  GstCubeStream *stream = easel->run.stream;
  guint older = easel->height - top;

  if (!drawer)
    drawer = load (easel, easel->pixels, pitch, error);
  if (!drawer)
    return FALSE;
  g_hash_table_insert (easel->drawers, GSIZE_TO_POINTER (pitch), drawer);

  g_autoptr (GstMemory) picture =
      gst_cube_allocator_alloc (gst_cube_allocator_get (gst_cube_stream_get_device (stream)),
          pitch * (easel->height - 1) + gst_cube_info_get_line_size (easel->pixels), error);
  GstCubeLaunch upper = { easel->rows, picture, .lines = older, .input_lines = easel->height,
    .origin = (gint) top };
  GstCubeLaunch lower = { easel->rows, picture, .lines = top, .input_lines = easel->height };
  return picture && launch_at (drawer, 0, upper, error) &&
      (top == 0 || launch_at (drawer, older * pitch, lower, error)) &&
      gst_cube_memory_copy (memory, offset, picture, stream, error);
}
