#include "video.h"

gboolean
gst_cube_caps_are_cuda (const GstCaps *caps)
{
  const GstCapsFeatures *features = gst_caps_get_features (caps, 0);

  return !gst_caps_features_is_any (features) &&
      gst_caps_features_contains (features, GST_CUBE_CUDA_FEATURE);
}

gboolean
gst_cube_caps_need_cuda (const GstCaps *caps, const GstCaps *video)
{
  g_autoptr (GstCaps) resident = gst_caps_copy (video);

  gst_caps_set_features_simple (resident, gst_caps_features_from_string (GST_CUBE_CUDA_FEATURE));
  return !gst_caps_can_intersect (caps, video) && gst_caps_can_intersect (caps, resident);
}

static gboolean
is_not_cuda (GstCapsFeatures *features, GstStructure *structure, gpointer unused)
{
  return !gst_caps_features_contains (features, GST_CUBE_CUDA_FEATURE);
}

void
gst_cube_pad_answer_caps (GstPad *pad, GstQuery *query)
{
  g_autoptr (GstCaps) all = gst_pad_get_pad_template_caps (pad);
  g_autoptr (GstCaps) plain = gst_caps_copy (all);
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  GstCaps *filter;

  gst_caps_filter_and_map_in_place (plain, is_not_cuda, NULL);
  gst_query_parse_caps (query, &filter);

  g_autoptr (GstCaps) cuda = gst_caps_from_string ("video/x-raw(" GST_CUBE_CUDA_FEATURE ")");
  gboolean matters = peer && (!filter || gst_caps_can_intersect (filter, cuda));
  g_autoptr (GstCaps) offered = matters ? gst_pad_query_caps (peer, plain) : NULL;
  GstCaps *ours = offered && !gst_caps_is_empty (offered) ? plain : all;
  g_autoptr (GstCaps) result = filter
      ? gst_caps_intersect_full (filter, ours, GST_CAPS_INTERSECT_FIRST)
      : gst_caps_ref (ours);
  gst_query_set_caps_result (query, result);
}

static GstVideoFormat
get_luma_format (const GstVideoInfo *video)
{
  return GST_VIDEO_INFO_COMP_DEPTH (video, 0) > 8 ? GST_VIDEO_FORMAT_GRAY16_LE
                                                  : GST_VIDEO_FORMAT_GRAY8;
}

GstCaps *
gst_cube_video_get_luma_caps (const GstVideoInfo *video)
{
  return gst_caps_new_simple ("video/x-raw", "format", G_TYPE_STRING,
      gst_video_format_to_string (get_luma_format (video)), "width", G_TYPE_INT, video->width,
      "height", G_TYPE_INT, video->height, "framerate", GST_TYPE_FRACTION, video->fps_n,
      video->fps_d, NULL);
}

typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
} Loan;

static void
end_loan (gpointer data)
{
  g_autofree Loan *loan = data;

  gst_memory_unmap (loan->map.memory, &loan->map);
  gst_buffer_unref (loan->buffer);
}

static GstCubeCudaMemory *
peek_cuda (GstBuffer *buffer)
{
  const GstCubeCudaLibrary *cuda = gst_cube_cuda_library_get (NULL);
  GstMemory *only = gst_buffer_n_memory (buffer) == 1 ? gst_buffer_peek_memory (buffer, 0) : NULL;

  return cuda && only && cuda->gst_is_cuda_memory (only) ? (GstCubeCudaMemory *) only : NULL;
}

/* Their memory carries a stream and no events, and may go back to its pool while it is being read.
 * So, as their own elements do before they use another stream, this waits for that one. */
static gboolean
wait_for_owner (GstCubeCudaMemory *memory)
{
  const GstCubeCudaLibrary *cuda = gst_cube_cuda_library_get (NULL);
  gpointer stream = cuda->gst_cuda_memory_get_stream (&memory->memory);

  if (!cuda->gst_cuda_context_push (memory->context))
    return FALSE;

  guint result =
      cuda->CuStreamSynchronize (stream ? cuda->gst_cuda_stream_get_handle (stream) : NULL);
  return cuda->gst_cuda_context_pop (NULL) && result == 0;
}

/* Sets @borrowed to @buffer's memory as our own, or to NULL if that has to be mapped instead. */
static gboolean
borrow (GstBuffer *buffer, GstMapFlags access, GstMemory **borrowed, GError **error)
{
  GstCubeCudaMemory *theirs = peek_cuda (buffer);
  GstMapInfo map;

  *borrowed = NULL;
  if (!theirs)
    return TRUE;
  /* Mapping may queue an upload, so it comes first. */
  if (!gst_memory_map (&theirs->memory, &map, access | GST_CUBE_MAP_CUDA)) {
    g_set_error (error, GST_CUBE_ERROR, GST_CUBE_ERROR_DEVICE,
        "a frame's CUDA memory cannot be mapped; GST_DEBUG=cuda*:2 shows why");
    return FALSE;
  }

  Loan *loan = g_memdup2 (&(Loan){ gst_buffer_ref (buffer), map }, sizeof *loan);
  GstCubeDevice *holder = gst_cube_device_from_pointer (map.data);
  gboolean usable = wait_for_owner (theirs);
  if (!usable)
    g_set_error (error, GST_CUBE_ERROR, GST_CUBE_ERROR_DEVICE,
        "another element's work on a frame's CUDA memory has failed");
  else if (gst_cube_device_get_ordinal (holder) != GST_CUBE_DEVICE_HOST)
    usable = (*borrowed = gst_cube_memory_new_wrapped (
                  holder, 0, map.data, map.size, NULL, loan, end_loan, error)) != NULL;
  if (!*borrowed)
    end_loan (loan);
  return usable;
}

/* @video, with the offset and stride that the first plane has in @buffer. */
static GstVideoInfo
find_rows (GstBuffer *buffer, const GstVideoInfo *video)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const GstCubeCudaMemory *theirs = peek_cuda (buffer);
  const GstVideoInfo *allocated = theirs ? &theirs->info : video;
  GstVideoInfo layout = *video;

  layout.offset[0] = meta ? meta->offset[0] : allocated->offset[0];
  layout.stride[0] = meta ? meta->stride[0] : allocated->stride[0];
  return layout;
}

/* A GstVideoMeta is not copied to a buffer of other memory. */
static void
describe_rows (GstBuffer *buffer, GstVideoFormat format, GstVideoInfo *layout)
{
  gst_buffer_add_video_meta_full (buffer, GST_VIDEO_FRAME_FLAG_NONE, format, layout->width,
      layout->height, 1, layout->offset, layout->stride);
}

GstBuffer *
gst_cube_cuda_borrow_luma (GstBuffer *frame, const GstVideoInfo *video, GError **error)
{
  GstVideoInfo layout = find_rows (frame, video);
  GstMemory *borrowed;

  if (!borrow (frame, GST_MAP_READ, &borrowed, error))
    return NULL;

  GstBuffer *luma = gst_buffer_new ();
  gst_buffer_copy_into (luma, frame, GST_BUFFER_COPY_METADATA, 0, -1);
  if (borrowed) {
    gst_buffer_append_memory (luma, borrowed);
    gst_buffer_set_size (luma,
        (gssize) MIN (borrowed->size, layout.offset[0] + (gsize) layout.stride[0] * video->height));
  } else {
    gst_buffer_copy_into (luma, frame, GST_BUFFER_COPY_MEMORY, 0, -1);
  }
  describe_rows (luma, get_luma_format (video), &layout);
  return luma;
}

/* The memory may be another CUDA context's, which a copy can reach and a kernel need not. It also
 * gives a decoder its frame back soon, however long the cube lives. */
gboolean
gst_cube_cuda_copy_in (GstBuffer *frame, GstCubeStream *stream, GError **error)
{
  GstMemory *theirs = gst_buffer_peek_memory (frame, 0);
  g_autoptr (GstMemory) ours = gst_cube_allocator_alloc (
      gst_cube_allocator_get (gst_cube_stream_get_device (stream)), theirs->size, error);

  if (!ours || !gst_cube_memory_copy (ours, 0, theirs, stream, error))
    return FALSE;
  gst_buffer_replace_all_memory (frame, g_steal_pointer (&ours));
  return TRUE;
}

static GstObject *
find_shared_context (GstPad *pad)
{
  GstElement *element = GST_PAD_PARENT (pad);
  g_autoptr (GstQuery) query = gst_query_new_context (GST_CUBE_CUDA_CONTEXT_TYPE);
  g_autoptr (GstContext) set = NULL;
  GstContext *shared = NULL;

  if (gst_pad_peer_query (pad, query))
    gst_query_parse_context (query, &shared);
  if (!shared) {
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_CUBE_CUDA_CONTEXT_TYPE));
    shared = set = gst_element_get_context (element, GST_CUBE_CUDA_CONTEXT_TYPE);
  }

  const GValue *value = shared
      ? gst_structure_get_value (gst_context_get_structure (shared), GST_CUBE_CUDA_CONTEXT_TYPE)
      : NULL;
  return value && G_VALUE_HOLDS_OBJECT (value) ? g_value_dup_object (value) : NULL;
}

static GstObject *
make_context (const GstCubeCudaLibrary *cuda, GstCubeDevice *device)
{
  gint ordinal = device ? gst_cube_device_get_ordinal (device) : GST_CUBE_DEVICE_HOST;
  gpointer primary;

  if (ordinal == GST_CUBE_DEVICE_HOST)
    return cuda->gst_cuda_context_new (0);
  /* Popping a context gives its handle. */
  return gst_cube_device_push_current (device, NULL) && cuda->gst_cuda_context_pop (&primary)
      ? cuda->gst_cuda_context_new_wrapped (primary, ordinal)
      : NULL;
}

GstBufferPool *
gst_cube_cuda_choose_pool (
    GstBufferPool *offered, GstPad *pad, GstCubeDevice *device, GError **error)
{
  const GstCubeCudaLibrary *cuda = gst_cube_cuda_library_get (error);
  g_autoptr (GstBufferPool) pool = offered;

  if (!cuda)
    return NULL;
  if (pool && g_type_is_a (G_OBJECT_TYPE (pool), cuda->gst_cuda_buffer_pool_get_type ()))
    return g_steal_pointer (&pool);

  g_autoptr (GstObject) context = find_shared_context (pad);
  if (!context)
    context = make_context (cuda, device);
  if (context)
    return cuda->gst_cuda_buffer_pool_new (context);
  g_set_error (error, GST_CUBE_ERROR, GST_CUBE_ERROR_UNAVAILABLE,
      "video in " GST_CUBE_CUDA_FEATURE " needs a GPU, and none starts; use plain video/x-raw");
  return NULL;
}

/* The next element expects the picture to be there, or on its way on the memory's own stream. */
gboolean
gst_cube_cuda_draw (GstCubeCanvas *canvas, GstBuffer *buffer, GError **error)
{
  g_autoptr (GstMemory) borrowed = NULL;
  g_autoptr (GstBuffer) stand_in = NULL;

  if (!borrow (buffer, GST_MAP_WRITE, &borrowed, error))
    return FALSE;
  if (!borrowed)
    return gst_cube_canvas_draw (canvas, buffer, error);

  GstVideoInfo layout = find_rows (buffer, &peek_cuda (buffer)->info);
  stand_in = gst_buffer_new ();
  describe_rows (stand_in, GST_VIDEO_INFO_FORMAT (&layout), &layout);
  gst_buffer_append_memory (stand_in, gst_memory_ref (borrowed));
  if (!gst_cube_canvas_draw (canvas, stand_in, error) ||
      !gst_cube_memory_synchronize (borrowed, error))
    return FALSE;
  GST_BUFFER_PTS (buffer) = GST_BUFFER_PTS (stand_in);
  GST_BUFFER_DURATION (buffer) = GST_BUFFER_DURATION (stand_in);
  return TRUE;
}
