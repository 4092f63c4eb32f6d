/* Compiles the kernel for a camera's frames, with no device: unpacker ARCHITECTURE CAPS PROPERTIES,
 * the last being a structure of cudaimageupload's. With a cube's caps, it is the one that draws
 * video. It prints the binary's size. */
#include "camera/easel.h"
#include "camera/sensor.h"
#include "jit/cache.h"

int
main (int argc, char **argv)
{
  gst_init (&argc, &argv);
  g_type_ensure (GST_TYPE_CUBE_CAMERA_MODE);
  g_type_ensure (GST_TYPE_CUBE_PACKING);

  g_autoptr (GError) error = NULL;
  g_autoptr (GstCaps) caps = gst_caps_from_string (argv[2]);
  g_autoptr (GstStructure) properties = gst_structure_from_string (argv[3], NULL);
  GstCubeCameraSettings settings = { 0 };
  GstCubeGeometry geometry;
  gboolean compiled;

  gst_structure_get (properties, "mode", GST_TYPE_CUBE_CAMERA_MODE, &settings.mode, "packing",
      GST_TYPE_CUBE_PACKING, &settings.packing, "bands", G_TYPE_UINT, &settings.bands, NULL);

  g_autoptr (GstCubeInfo) strips = gst_cube_info_new_from_caps (caps, NULL);
  g_autoptr (GstCubeSensor) sensor = strips ? NULL : gst_cube_sensor_new (&settings, caps, &error);
  g_autoptr (GstCubeProgram) routine = strips ? gst_cube_easel_new_routine (strips, 512)
      : sensor ? gst_cube_sensor_new_routine (sensor, sensor->video.stride[0])
               : NULL;
  g_autoptr (GBytes) binary =
      routine ? gst_cube_cache_get (argv[1], routine, &geometry, &compiled, &error) : NULL;
  if (!binary) {
    g_printerr ("%s\n", error ? error->message : "there is no kernel");
    return 1;
  }
  g_print ("%zu\n", g_bytes_get_size (binary));
  return 0;
}
