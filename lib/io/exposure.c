#include "exposure.h"

#include "ops/wavelengths.h"
#include "reader-private.h"
#include "text.h"

#include <math.h>

gboolean
gst_cube_exposure_equal (GstCubeExposure a, GstCubeExposure b)
{
  return a.first == b.first && a.second == b.second && a.split == b.split;
}

GstCubeExposure
gst_cube_exposure_of_origin (const GstCubeInfo *info)
{
  const GstCubeExposure unknown = { 0 };
  g_autoptr (GstCubeReader) origin =
      info->origin && info->wavelengths ? gst_cube_reader_open_origin (info->origin, NULL) : NULL;

  if (!origin || !origin->band_exposures || isnan (origin->band_exposures[0]) ||
      !origin->info->wavelengths)
    return unknown;

  guint unmatched;
  g_autofree guint *bands =
      gst_cube_bands_match (origin->info, info->wavelengths, info->bands, &unmatched);
  if (!bands)
    return unknown;

  GstCubeExposure exposure = { origin->band_exposures[bands[0]] };
  for (guint band = 1; band < info->bands; band++) {
    gdouble own = origin->band_exposures[bands[band]];
    /* A header can give each detector only one run of bands. */
    if (exposure.split && own != exposure.second)
      return unknown;
    if (!exposure.split && own != exposure.first)
      exposure = (GstCubeExposure){ exposure.first, own, band };
  }
  return exposure;
}

gchar **
gst_cube_exposure_format (GstCubeExposure exposure, guint bands)
{
  g_autoptr (GStrvBuilder) fields = g_strv_builder_new ();
  gchar text[G_ASCII_DTOSTR_BUF_SIZE];

  if (exposure.first > 0)
    g_strv_builder_add_many (fields, exposure.split ? "tint1" : "exposure",
        gst_cube_number_to_text (text, exposure.first), NULL);
  if (exposure.split) {
    g_autofree gchar *first = g_strdup_printf ("{1, %u}", exposure.split);
    g_autofree gchar *second = g_strdup_printf ("{%u, %u}", exposure.split + 1, bands);
    g_strv_builder_add_many (fields, "tint2", gst_cube_number_to_text (text, exposure.second),
        "vimg1", first, "vimg2", second, NULL);
  }
  return g_strv_builder_end (fields);
}
