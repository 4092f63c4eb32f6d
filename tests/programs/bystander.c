/* Plays a pipeline beside nvcodec, as another user of its CUDA memory: bystander ROLE
 * DESCRIPTION...
 *
 * It looks at the buffers that reach an identity named "tap", and prints a line of JSON. The roles:
 *   watch   does nothing to them
 *   share   the same, having given the pipeline a GstContext with our own CUDA context
 *   write   fills each with its number, late, on the memory's stream
 *   read    takes the first byte of each, late, on the memory's stream, and drops it at once */
#include "../../gst/nvcodec/library.h"

#include <dlfcn.h>
#include <gst/cube/cube.h>

#define MOST_FRAMES 4096
#define NEEDS_DOWNLOAD GST_MEMORY_FLAG_LAST

typedef struct {
  const gchar *role;
  const GstCubeCudaLibrary *cuda;
  gpointer primary;
  guint frames;
  guint in_primary;
  guint on_streams;
  guint downloaded;
  guint8 *bytes; /* pinned */
  GstBuffer *last;
  GstObject *busy; /* the context with late work */
} Bystander;

/* Calls the function @name of @library, which takes only integers and pointers. */
#define CALL(library, name, ...) \
  ((gpointer (*) (gsize, ...)) dlsym (dlopen (library, RTLD_NOW), name)) ((gsize) __VA_ARGS__)
#define DRIVER(...) CALL ("libcuda.so.1", __VA_ARGS__)
#define THEIRS(...) CALL ("libgstcuda-1.0.so.0", __VA_ARGS__)

static void
linger (gpointer unused)
{
  g_usleep (20000);
}

static void
work_late (Bystander *self, GstCubeCudaMemory *memory, gpointer stream, gboolean writes)
{
  GstMapInfo map;

  if (!gst_memory_map (
          &memory->memory, &map, (writes ? GST_MAP_WRITE : GST_MAP_READ) | GST_CUBE_MAP_CUDA))
    g_error ("the frame cannot be mapped");
  gst_object_replace (&self->busy, memory->context);
  self->cuda->gst_cuda_context_push (self->busy);
  DRIVER ("cuLaunchHostFunc", stream, linger, NULL);
  if (writes)
    DRIVER ("cuMemsetD8Async", map.data, self->frames, map.size, stream);
  else
    DRIVER ("cuMemcpyAsync", &self->bytes[self->frames], map.data, (gsize) 1, stream);
  self->cuda->gst_cuda_context_pop (NULL);
  gst_memory_unmap (&memory->memory, &map);
}

static void
finish_late_work (Bystander *self)
{
  if (!self->busy)
    return;
  self->cuda->gst_cuda_context_push (self->busy);
  DRIVER ("cuCtxSynchronize", 0);
  self->cuda->gst_cuda_context_pop (NULL);
  gst_clear_object (&self->busy);
}

/* Their memory has this flag from a write on the GPU until it is first mapped on the host. */
static void
check_last (Bystander *self)
{
  self->downloaded += self->last &&
      !GST_MEMORY_FLAG_IS_SET (gst_buffer_peek_memory (self->last, 0), NEEDS_DOWNLOAD);
  gst_clear_buffer (&self->last);
}

static GstPadProbeReturn
look (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Bystander *self = data;
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  GstCubeCudaMemory *memory = (GstCubeCudaMemory *) gst_buffer_peek_memory (buffer, 0);
  gboolean reads = g_str_equal (self->role, "read"), writes = g_str_equal (self->role, "write");

  if (!self->cuda->gst_is_cuda_memory (&memory->memory) || self->frames == MOST_FRAMES)
    g_error ("frame %u is not in CUDA memory", self->frames);

  gpointer stream = self->cuda->gst_cuda_memory_get_stream (&memory->memory);
  self->in_primary += THEIRS ("gst_cuda_context_get_handle", memory->context) == self->primary;
  self->on_streams += stream != NULL;
  check_last (self);
  if (reads || writes)
    work_late (
        self, memory, stream ? self->cuda->gst_cuda_stream_get_handle (stream) : NULL, writes);
  else
    self->last = gst_buffer_ref (buffer);
  self->frames++;
  return reads ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

static void
share_context (Bystander *self, GstElement *pipeline, GstCubeDevice *gpu)
{
  g_autoptr (GstObject) wrapped =
      self->cuda->gst_cuda_context_new_wrapped (self->primary, gst_cube_device_get_ordinal (gpu));
  g_autoptr (GstContext) context = THEIRS ("gst_context_new_cuda_context", wrapped);

  gst_element_set_context (pipeline, context);
}

static void
report (Bystander *self, GstCubeDevice *gpu, GstClockTime elapsed)
{
  GstCubeAllocatorStatus pinned;

  gst_cube_allocator_get_status (gst_cube_allocator_get_pinned (gpu), &pinned);
  g_print ("{\"frames\": %u, \"in-primary\": %u, \"on-streams\": %u, \"downloaded\": %u, "
           "\"staged\": %" G_GUINT64_FORMAT ", \"elapsed\": %" G_GUINT64_FORMAT ", \"bytes\": [",
      self->frames, self->in_primary, self->on_streams, self->downloaded,
      pinned.allocations + pinned.reuses, elapsed);
  for (guint i = 0; g_str_equal (self->role, "read") && i < self->frames; i++)
    g_print ("%s%u", i ? "," : "", self->bytes[i]);
  g_print ("]}\n");
}

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);

  g_autoptr (GError) error = NULL;
  Bystander self = { argv[1], gst_cube_cuda_library_get (&error) };
  GstCubeDevice *gpu = self.cuda ? gst_cube_device_find ("auto", &error) : NULL;
  g_autoptr (GstElement) pipeline =
      gpu ? gst_parse_launchv ((const gchar **) argv + 2, &error) : NULL;
  if (!pipeline || error || !gst_cube_device_push_current (gpu, &error)) {
    g_printerr ("%s\n", error ? error->message : "usage: bystander ROLE DESCRIPTION...");
    return 1;
  }
  DRIVER ("cuMemHostAlloc", &self.bytes, (gsize) MOST_FRAMES, 1);
  self.cuda->gst_cuda_context_pop (&self.primary);
  if (g_str_equal (self.role, "share"))
    share_context (&self, pipeline, gpu);

  g_autoptr (GstElement) tap = gst_bin_get_by_name (GST_BIN (pipeline), "tap");
  gst_pad_add_probe (tap->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, look, &self, NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_element_get_state (pipeline, NULL, NULL, 10 * GST_SECOND);

  GstClockTime start = gst_util_get_timestamp ();
  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  GstClockTime elapsed = gst_util_get_timestamp () - start;
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (end, &error, NULL);
    g_printerr ("%s\n", error->message);
    return 1;
  }
  check_last (&self);
  finish_late_work (&self);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  report (&self, gpu, elapsed);
  return 0;
}
