#include "frame/colours.h"

#include <math.h>

/* Label 0 is black. Steps of the golden angle keep the hues of any number of others apart. */
static void
choose_colour (guint label, gdouble colour[3])
{
  gdouble hue = label * G_PI * (3 - sqrt (5));

  for (guint channel = 0; channel < 3; channel++)
    colour[channel] = label ? round (145 + 110 * cos (hue - channel * 2 * G_PI / 3)) : 0;
}

gdouble *
gst_cube_info_get_class_colours (const GstCubeInfo *info)
{
  guint count = g_strv_length (info->class_names);
  guint stated = info->class_colours ? g_strv_length (info->class_colours) : 0;
  gdouble *colours = g_new (gdouble, 3 * (gsize) count);

  for (gsize label = 0; label < count; label++) {
    const gchar *text = label < stated ? info->class_colours[label] : "";
    guint64 bits;

    if (text[0] == '#' && g_ascii_string_to_unsigned (text + 1, 16, 0, 0xffffff, &bits, NULL)) {
      for (guint channel = 0; channel < 3; channel++)
        colours[3 * label + channel] = (gdouble) (bits >> (16 - 8 * channel) & 0xff);
    } else {
      choose_colour (label, colours + 3 * label);
    }
  }
  return colours;
}

static guint
to_byte (gdouble level)
{
  return (guint) CLAMP (round (level), 0, 255);
}

/* Our own are left unstated, so that labels have the same caps after a trip through a file. */
void
gst_cube_info_set_class_colours (GstCubeInfo *info, const gdouble *colours)
{
  gsize count = g_strv_length (info->class_names);

  g_clear_pointer (&info->class_colours, g_strfreev);

  g_autofree gdouble *ours = gst_cube_info_get_class_colours (info);
  if (memcmp (ours, colours, 3 * count * sizeof *ours) == 0)
    return;
  info->class_colours = g_new0 (gchar *, count + 1);
  for (gsize label = 0; label < count; label++, colours += 3)
    info->class_colours[label] = g_strdup_printf (
        "#%02x%02x%02x", to_byte (colours[0]), to_byte (colours[1]), to_byte (colours[2]));
}
