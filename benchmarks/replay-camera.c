/* A source that sends a camera's frames of `blocksize` bytes flat out, in the caps that follow it.
 * With `pinned` it takes the memory that is offered. */
#include "camera-frames.h"
#include "elements.h"

struct _ReplayCamera {
  GstPushSrc parent;
  gboolean pinned;
  GPtrArray *frames;
  guint64 sent;
};

G_DEFINE_FINAL_TYPE (ReplayCamera, replay_camera, GST_TYPE_PUSH_SRC)

static gboolean
decide_allocation (GstBaseSrc *src, GstQuery *offer)
{
  ReplayCamera *self = (ReplayCamera *) src;
  g_autoptr (GstQuery) nothing = gst_query_new_allocation (NULL, FALSE);

  if (!self->frames)
    self->frames = camera_frames_new (self->pinned ? offer : nothing, src->blocksize);
  while (gst_query_get_n_allocation_pools (offer))
    gst_query_remove_nth_allocation_pool (offer, 0);
  return TRUE;
}

static GstFlowReturn
create (GstPushSrc *src, GstBuffer **buffer)
{
  ReplayCamera *self = (ReplayCamera *) src;

  *buffer = gst_buffer_copy (self->frames->pdata[self->sent++ % self->frames->len]);
  return GST_FLOW_OK;
}

static gboolean
stop (GstBaseSrc *src)
{
  g_clear_pointer (&((ReplayCamera *) src)->frames, g_ptr_array_unref);
  return TRUE;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  ((ReplayCamera *) object)->pinned = g_value_get_boolean (value);
}

static void
replay_camera_class_init (ReplayCameraClass *klass)
{
  static GstStaticPadTemplate pad = GST_STATIC_PAD_TEMPLATE (
      "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw; video/x-cube"));

  G_OBJECT_CLASS (klass)->set_property = set_property;
  g_object_class_install_property (G_OBJECT_CLASS (klass), 1,
      g_param_spec_boolean ("pinned", "Pinned", "Use the memory that is offered", FALSE,
          G_PARAM_WRITABLE | G_PARAM_STATIC_STRINGS));
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &pad);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Replaying camera", "Source",
      "Sends the same few frames again and again", "GstCube");
  GST_BASE_SRC_CLASS (klass)->decide_allocation = decide_allocation;
  GST_BASE_SRC_CLASS (klass)->stop = stop;
  GST_PUSH_SRC_CLASS (klass)->create = create;
}

static void
replay_camera_init (ReplayCamera *self)
{
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}
