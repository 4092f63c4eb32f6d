#include "elements.h"

#define PACKAGE "gstcube"

static gboolean
plugin_init (GstPlugin *plugin)
{
  return gst_element_register (plugin, "stopwatch", GST_RANK_NONE, stopwatch_get_type ()) &&
      gst_element_register (plugin, "replaycamera", GST_RANK_NONE, replay_camera_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, cubebench,
    "Elements for GstCube's benchmarks", plugin_init, GST_CUBE_VERSION, GST_LICENSE_UNKNOWN,
    PACKAGE, "Unknown package origin")
