/* The routine that makes pieces from a sensor's frames. */
#include "camera/sensor.h"

/* Neighbouring samples share the work of finding their row. */
#define COLUMNS_PER_ITEM 8

static const gchar *
name_encoding (const GstCubeSensor *sensor)
{
  g_autoptr (GEnumClass) packings = g_type_class_ref (GST_TYPE_CUBE_PACKING);

  return sensor->packing ? g_enum_get_value (packings, (gint) sensor->packing)->value_nick
                         : GST_VIDEO_INFO_NAME (&sensor->video);
}

GstCubeProgram *
gst_cube_sensor_new_routine (const GstCubeSensor *sensor, gsize stride)
{
  guint items_per_band = divide_up (sensor->cube->width, COLUMNS_PER_ITEM);
  g_autoptr (GString) defines = g_string_new ("#define CELLS ");

  for (guint b = 0; b < sensor->bands; b++)
    g_string_append_printf (defines, "%u,", sensor->cells[b]);
  g_string_append_printf (defines, "\n#define READ read_%s\n#define SAMPLE unsigned %s\n",
      name_encoding (sensor), sensor->cube->format == GST_CUBE_FORMAT_U8 ? "char" : "short");
  gst_cube_source_define (defines, "COLUMNS_PER_ITEM", COLUMNS_PER_ITEM);
  gst_cube_source_define (defines, "ITEMS_PER_BAND", items_per_band);
  gst_cube_source_define (defines, "FRAME_WIDTH", sensor->video.width);
  gst_cube_source_define (defines, "STRIDE", stride);
  gst_cube_source_define (defines, "LEFT", sensor->x);
  gst_cube_source_define (defines, "TOP", sensor->y);
  gst_cube_source_define (defines, "COLUMN_X", sensor->column_x);
  gst_cube_source_define (defines, "COLUMN_Y", sensor->column_y);
  gst_cube_source_define (defines, "LINE_Y", sensor->line_y);
  gst_cube_source_define (defines, "TILE_WIDTH", sensor->tile_width);
  return gst_cube_routine_new (sensor->cube, sensor->cube, items_per_band * sensor->bands,
      "camera/kernels/unpack.h", "%s", defines->str);
}
