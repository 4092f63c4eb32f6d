/* Plays the pipeline in its arguments, as one side of a test of sharing.
 *
 * After an element named "stamp", each frame is new memory whose content depends on its number.
 * After one named "check", frames are compared with that. A line of JSON that says how things stand
 * is printed for each line of input, and at the end, which the end of the input also brings. */
#include <gst/cube/cube.h>
#include <json-glib/json-glib.h>

#include <glib-unix.h>
#include <unistd.h>

/* Frames are fetched without waiting and compared in batches, as a GPU's user would. */
#define BATCH_FRAMES 512
#define BATCH_BYTES (8 << 20)

typedef struct {
  guint64 number;
  gsize size;
} Fetched;

static GstElement *pipeline;
static GMutex lock; /* guards all that follows */
static GstCubeStream *stream;
static GstMemory *batch;
static Fetched fetched[BATCH_FRAMES];
static gsize batch_frames, batch_bytes;
static gint64 frames, first = -1, last = -1, torn, missing, unflagged, restarts;
static gint64 spliced, unfinished; /* images */
static guint64 next_line;
static JsonArray *errors, *warnings;

static guint32
word_of (guint64 number, gsize index)
{
  return (guint32) (number * 2654435761U + index * 40503U);
}

static GstPadProbeReturn
stamp (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstBuffer *buffer = info->data = gst_buffer_make_writable (info->data);
  GstCubeAllocator *allocator = gst_cube_allocator_get (gst_cube_buffer_get_device (buffer));
  GstMemory *memory = gst_cube_allocator_alloc (allocator, gst_buffer_get_size (buffer), NULL);
  guint64 number = gst_buffer_get_cube_meta (buffer)->number;
  GstMapInfo map;

  if (!memory || !gst_memory_map (memory, &map, GST_MAP_WRITE))
    g_error ("cannot make a frame");
  for (gsize i = 0; i < map.size / sizeof (guint32); i++)
    ((guint32 *) map.data)[i] = word_of (number, i);
  gst_memory_unmap (memory, &map);
  gst_buffer_replace_all_memory (buffer, memory);
  return GST_PAD_PROBE_OK;
}

static void
compare_batch (void)
{
  GstMapInfo map;

  if (batch_frames == 0)
    return;
  if (!gst_memory_map (batch, &map, GST_MAP_READ))
    g_error ("cannot read the frames");

  const guint32 *word = (guint32 *) map.data;
  for (const Fetched *frame = fetched; frame < fetched + batch_frames; frame++) {
    guint32 difference = 0;
    for (gsize i = 0; i < frame->size / sizeof *word; i++)
      difference |= *word++ ^ word_of (frame->number, i);
    torn += difference != 0;
  }
  gst_memory_unmap (batch, &map);
  batch_frames = batch_bytes = 0;
}

static void
follow_image (GstPad *pad, const GstCubeMeta *meta)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  gint height = 0;

  /* A pad that is being stopped loses them. */
  if (!caps)
    return;
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "height", &height);
  if (meta->first_line)
    spliced += meta->first_line != next_line || (gint64) meta->number != last + 1;
  else
    unfinished += next_line && next_line != (guint64) height;
  next_line = meta->first_line + meta->lines;
}

static GstPadProbeReturn
check (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  g_autoptr (GError) error = NULL;
  GstBuffer *buffer = info->data;
  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  gint64 number = (gint64) gst_buffer_get_cube_meta (buffer)->number;

  if (!stream) {
    GstCubeDevice *device = gst_cube_buffer_get_device (buffer);
    stream = gst_cube_stream_new (device, NULL);
    batch = gst_cube_allocator_alloc (gst_cube_allocator_get_pinned (device), BATCH_BYTES, NULL);
  }
  if (batch_frames == BATCH_FRAMES || batch_bytes + memory->size > BATCH_BYTES)
    compare_batch ();
  if (!gst_cube_memory_copy (batch, batch_bytes, memory, stream, &error))
    g_error ("%s", error->message);
  fetched[batch_frames++] = (Fetched){ number, memory->size };
  batch_bytes += memory->size;

  follow_image (pad, gst_buffer_get_cube_meta (buffer));
  if (frames++ == 0) {
    first = number;
  } else if (number != last + 1) {
    unflagged += !GST_BUFFER_IS_DISCONT (buffer);
    restarts += number <= last;
    missing += MAX (number - last - 1, 0);
  }
  last = number;
  return GST_PAD_PROBE_OK;
}

static gboolean
add_counter (GQuark field, const GValue *value, gpointer object)
{
  json_object_set_int_member (
      object, g_quark_to_string (field), (gint64) g_value_get_uint64 (value));
  return TRUE;
}

static void
add_counters (JsonObject *status, const gchar *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autoptr (GstStructure) counters = NULL;

  if (!element)
    return;
  g_object_get (element, "counters", &counters, NULL);
  json_object_set_object_member (status, name, json_object_new ());
  gst_structure_foreach (counters, add_counter, json_object_get_object_member (status, name));
}

static void
report (gboolean over)
{
  g_autoptr (JsonObject) status = json_object_new ();
  g_autoptr (JsonNode) root = json_node_init_object (json_node_alloc (), status);
  GstCubeAllocator *allocator = gst_cube_allocator_get (gst_cube_device_deal (NULL));
  GstCubeAllocatorStatus memory;

  add_counters (status, "tx");
  add_counters (status, "rx");
  gst_cube_allocator_get_status (allocator, &memory);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  compare_batch ();
  const struct {
    const gchar *name;
    gint64 value;
  } numbers[] = { { "over", over }, { "frames", frames }, { "first", first }, { "last", last },
    { "torn", torn }, { "missing", missing }, { "unflagged", unflagged }, { "restarts", restarts },
    { "spliced", spliced }, { "unfinished", unfinished }, { "imported", (gint64) memory.imported },
    { "used", (gint64) memory.used }, { "peak", (gint64) memory.peak } };
  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
    json_object_set_int_member (status, numbers[i].name, numbers[i].value);
  json_object_set_array_member (status, "errors", json_array_ref (errors));
  json_object_set_array_member (status, "warnings", json_array_ref (warnings));

  g_autofree gchar *text = json_to_string (root, FALSE);
  g_print ("%s\n", text);
}

static gboolean
on_message (GstBus *bus, GstMessage *message, gpointer loop)
{
  g_autoptr (GError) error = NULL;
  GstMessageType type = GST_MESSAGE_TYPE (message);

  if (type == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  else if (type == GST_MESSAGE_WARNING)
    gst_message_parse_warning (message, &error, NULL);
  if (error)
    json_array_add_string_element (type == GST_MESSAGE_ERROR ? errors : warnings, error->message);
  if (type == GST_MESSAGE_ERROR || type == GST_MESSAGE_EOS)
    g_main_loop_quit (loop);
  return G_SOURCE_CONTINUE;
}

static gboolean
on_input (gint fd, GIOCondition condition, gpointer loop)
{
  if (read (fd, &(gchar){ 0 }, 1) == 1)
    report (FALSE);
  else
    g_main_loop_quit (loop);
  return G_SOURCE_CONTINUE;
}

static void
attach (const gchar *name, GstPadProbeCallback probe)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autoptr (GstPad) pad = element ? gst_element_get_static_pad (element, "src") : NULL;

  if (pad)
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, probe, NULL, NULL);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);

  gst_init (&argc, &argv);
  errors = json_array_new ();
  warnings = json_array_new ();
  pipeline =
      gst_parse_launchv_full ((const gchar **) argv + 1, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!pipeline)
    g_error ("%s", error->message);
  attach ("stamp", stamp);
  attach ("check", check);
  gst_bus_add_watch (GST_ELEMENT_BUS (pipeline), on_message, loop);
  g_unix_fd_add (STDIN_FILENO, G_IO_IN | G_IO_HUP, on_input, loop);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_main_loop_run (loop);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  report (TRUE);
  return 0;
}
