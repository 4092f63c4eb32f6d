#include <gst/cube/info.h>

#include <math.h>

G_DEFINE_BOXED_TYPE (GstCubeInfo, gst_cube_info, gst_cube_info_copy, gst_cube_info_free)

/**
 * gst_cube_info_new:
 *
 * Returns: (transfer full): a shape with no frame rate and nothing known of its bands
 */
GstCubeInfo *
gst_cube_info_new (
    GstCubeFormat format, GstCubeLayout layout, guint width, guint height, guint bands)
{
  GstCubeInfo info = {
    .format = format,
    .layout = layout,
    .width = width,
    .height = height,
    .bands = bands,
    .fps_d = 1,
    .no_data = NAN,
    .scale = 1,
  };

  return g_memdup2 (&info, sizeof info);
}

static gpointer
pick (gconstpointer items, gsize size, const guint *bands, guint count)
{
  if (!items)
    return NULL;

  guint8 *picked = g_malloc_n (count, size);
  for (guint i = 0; i < count; i++)
    memcpy (picked + i * size, (const guint8 *) items + (bands ? bands[i] : i) * size, size);
  return picked;
}

/**
 * gst_cube_info_select_bands:
 * @bands: (array length=count) (nullable): bands of @info, from 0; %NULL takes the first @count
 *
 * Returns: (transfer full): a copy of @info with only those bands, in that order
 */
GstCubeInfo *
gst_cube_info_select_bands (const GstCubeInfo *info, const guint *bands, guint count)
{
  GstCubeInfo *copy = g_memdup2 (info, sizeof *info);

  copy->bands = count;
  copy->wavelengths = pick (info->wavelengths, sizeof (gdouble), bands, count);
  copy->fwhm = pick (info->fwhm, sizeof (gdouble), bands, count);
  copy->bad_bands = pick (info->bad_bands, sizeof (gboolean), bands, count);
  if (info->band_names) {
    copy->band_names = g_new0 (gchar *, count + 1);
    for (guint i = 0; i < count; i++)
      copy->band_names[i] = g_strdup (info->band_names[bands ? bands[i] : i]);
  }
  copy->class_names = g_strdupv (info->class_names);
  copy->class_colours = g_strdupv (info->class_colours);
  copy->map_info = g_strdup (info->map_info);
  copy->projection_info = g_strdup (info->projection_info);
  copy->coordinate_system = g_strdup (info->coordinate_system);
  copy->origin = g_strdup (info->origin);
  return copy;
}

/**
 * gst_cube_info_copy:
 *
 * Returns: (transfer full):
 */
GstCubeInfo *
gst_cube_info_copy (const GstCubeInfo *info)
{
  return gst_cube_info_select_bands (info, NULL, info->bands);
}

/**
 * gst_cube_info_free: (skip)
 */
void
gst_cube_info_free (GstCubeInfo *info)
{
  g_free (info->wavelengths);
  g_free (info->fwhm);
  g_strfreev (info->band_names);
  g_free (info->bad_bands);
  g_strfreev (info->class_names);
  g_strfreev (info->class_colours);
  g_free (info->map_info);
  g_free (info->projection_info);
  g_free (info->coordinate_system);
  g_free (info->origin);
  g_free (info);
}

/**
 * gst_cube_info_get_line_size:
 *
 * Returns: the bytes in one line of all bands, which the limits on width and bands keep under 2^43
 */
gsize
gst_cube_info_get_line_size (const GstCubeInfo *info)
{
  return gst_cube_format_get_size (info->format) * info->width * info->bands;
}

/**
 * gst_cube_info_get_strides: (skip)
 */
GstCubeStrides
gst_cube_info_get_strides (const GstCubeInfo *info, guint lines)
{
  gsize width = info->width;

  if (info->layout == GST_CUBE_LAYOUT_BIP)
    return (GstCubeStrides){ .line = width * info->bands, .column = info->bands, .band = 1 };
  if (info->layout == GST_CUBE_LAYOUT_BIL)
    return (GstCubeStrides){ .line = width * info->bands, .column = 1, .band = width };
  return (GstCubeStrides){ .line = width, .column = 1, .band = width * lines };
}

gboolean
gst_cube_info_is_bad_band (const GstCubeInfo *info, guint band)
{
  return info->bad_bands && info->bad_bands[band];
}
