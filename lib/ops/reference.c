#include "ops/reference.h"

#include "camera/take.h"
#include "io/reader-private.h"
#include "io/spectra.h"
#include "io/text.h"
#include "ops/decode.h"
#include "ops/library.h"
#include "ops/wavelengths.h"

gboolean
gst_cube_reference_init (
    GstCubeReference *reference, const GstCubeInfo *info, GstCubePer per, GError **error)
{
  gsize pixels = per == GST_CUBE_PER_BAND
      ? 1
      : (gsize) info->width * (per == GST_CUBE_PER_PIXEL ? info->height : 1);

  reference->per = per;
  reference->plane = (GstCubePlane){ .per_pixel = per == GST_CUBE_PER_PIXEL,
    .width = info->width,
    .pixels = pixels,
    .bands = info->bands,
    .samples = g_try_malloc0_n (pixels, info->bands * sizeof (gfloat)) };
  return reference->plane.samples ||
      FAIL (error, NO_MEMORY, "there is no memory for a reference of %zu pixels; use per=column",
          pixels);
}

void
gst_cube_reference_clear (GstCubeReference *reference)
{
  g_clear_pointer (&reference->plane.samples, g_free);
  g_clear_pointer (&reference->origin, g_free);
}

GstCubeNode *
gst_cube_reference_to_node (GstCubeLowering *l, GstCubeReference *reference)
{
  GstCubePlane plane = reference->plane;

  if (reference->per != GST_CUBE_PER_BAND) {
    reference->plane.samples = NULL;
    return gst_cube_graph_plane (l->graph, &plane);
  }

  g_autofree gdouble *numbers = g_new (gdouble, plane.bands);
  gst_cube_format_unpack (GST_CUBE_FORMAT_F32, plane.samples, plane.bands, numbers);
  return gst_cube_graph_table (l->graph, numbers, plane.bands);
}

gboolean
gst_cube_reference_load_spectrum (GstCubeLowering *l, const GstCubeArgument *argument,
    gdouble scale, GstCubeReference *reference, GError **error)
{
  g_autoptr (GstCubeSpectrumSet) set = NULL;
  gdouble number = 0;

  if (!gst_cube_text_to_number (argument->text, '.', &number)) {
    set = gst_cube_spectrum_set_load_plain (l, argument, scale, error);
    if (!set)
      return FALSE;
    if (set->names->len != 1)
      return FAIL_AT (l, argument, error,
          "%s holds %u spectra, and a reference is one; keep a single column", argument->text,
          set->names->len);
  }
  if (!gst_cube_reference_init (reference, l->info, GST_CUBE_PER_BAND, error))
    return FALSE;
  for (guint b = 0; b < l->info->bands; b++)
    reference->plane.samples[b] = (gfloat) (set ? g_array_index (set->values, gdouble, b) : number);
  return TRUE;
}

static gboolean
choose_per (const GstCubeInfo *frame, const GstCubeInfo *image, GstCubePer *per, GError **error)
{
  gboolean same_width = image->width == frame->width,
           same_size = same_width && image->height == frame->height;

  if (*per == GST_CUBE_PER_BAND || (image->width == 1 && image->height == 1)) {
    *per = GST_CUBE_PER_BAND;
    return TRUE;
  }
  if (!same_width)
    return FAIL (error, OPS,
        "it is %u samples wide, and the frames are %u; use a reference taken with the same "
        "settings, or per=band to average all of it",
        image->width, frame->width);
  if (*per == GST_CUBE_PER_PIXEL && !same_size)
    return FAIL (error, OPS,
        "it has %u lines, and per=pixel needs the frames' %u; use per=column to average its lines",
        image->height, frame->height);
  if (*per != GST_CUBE_PER_UNSTATED)
    return TRUE;
  if (same_size && image->height > 1 && image->layout == GST_CUBE_LAYOUT_BIL)
    return FAIL (error, OPS,
        "it is BIL, as a line camera's is, but has the image's size; add per=column to average its "
        "lines, or per=pixel to apply it as it is");
  *per = same_size && image->height > 1 ? GST_CUBE_PER_PIXEL : GST_CUBE_PER_COLUMN;
  return TRUE;
}

/* The image's band for each of the frame's. After bands(), wavelengths tell which they are. */
static guint *
choose_bands (const GstCubeInfo *frame, const GstCubeInfo *image, GError **error)
{
  gboolean comparable = frame->wavelengths && image->wavelengths;
  guint unmatched;
  g_autofree guint *bands = comparable
      ? gst_cube_bands_match (image, frame->wavelengths, frame->bands, &unmatched)
      : NULL;

  if (bands)
    return g_steal_pointer (&bands);
  if (image->bands != frame->bands)
    return FAIL_NULL (error, OPS,
        "it has %u bands, and the frames have %u; use a reference taken with the same settings",
        image->bands, frame->bands);

  /* A camera's headers may drift a little between two calibrations. */
  gdouble drift = comparable ? gst_cube_bands_get_spacing (image) : 0;
  bands = g_new (guint, frame->bands);
  for (guint b = 0; b < frame->bands; b++) {
    if (comparable && fabs (image->wavelengths[b] - frame->wavelengths[b]) > fmax (drift, 0.5))
      return FAIL_NULL (error, OPS,
          "its band %u is at %s nm, and the frames' is at %s; use a reference from the same camera",
          b + 1, SHOW (image->wavelengths[b]), SHOW (frame->wavelengths[b]));
    bands[b] = b;
  }
  return g_steal_pointer (&bands);
}

/* Ways in which a reference of the right size would give a wrong result. */
static gboolean
check_alike (GstCubeLowering *l, const GstCubeInfo *image, GError **error)
{
  if (l->index == l->plain_index && l->plain_info->scale != 1 && image->scale == 1 &&
      gst_cube_format_is_integer (image->format))
    return FAIL (error, OPS,
        "it holds plain counts, and the frames' are divided by a scale of %s; give both the same "
        "scale, or neither",
        SHOW (l->plain_info->scale));
  for (guint i = 0; !(l->info->wavelengths && image->wavelengths) && i < l->index; i++) {
    if (g_str_equal (((GstCubeStage *) l->ops->stages->pdata[i])->name, "bands") &&
        l->plain_info->bands == image->bands && image->bands > 1)
      return FAIL (error, OPS,
          "without wavelengths, its bands cannot be matched to those that bands() chose");
  }
  return TRUE;
}

/* Eight or more ones in a row: a converter's highest count, perhaps shifted to the top of a word.
 */
static gboolean
is_full_scale (gdouble peak)
{
  if (peak < 1 || peak > G_MAXUINT32 || peak != floor (peak))
    return FALSE;

  gulong ones = (gulong) peak >> g_bit_nth_lsf ((gulong) peak, -1);
  return ones >= G_MAXUINT8 && (ones & (ones + 1)) == 0 &&
      (peak == (gdouble) ones || g_bit_storage ((gulong) peak) == 16);
}

/* With no level given, many samples at the top of a converter's range show it. */
static void
warn_of_clipping (
    GstCubeLowering *l, const gchar *path, const GstCubeInfo *image, GstCubeClipping clipping)
{
  gdouble samples = (gdouble) image->width * image->height * l->info->bands;

  if (isinf (clipping.saturation) && is_full_scale (clipping.peak) &&
      (gdouble) clipping.at_peak > fmax (samples / 200, 1))
    clipping = (GstCubeClipping){ clipping.peak, clipping.at_peak };
  if (clipping.saturated)
    gst_cube_lowering_warn (l,
        "%s is clipped: %" G_GUINT64_FORMAT " of its samples are saturated at %s, so results are "
        "wrong there. Take it again with a shorter exposure",
        path, clipping.saturated, SHOW (clipping.saturation));
}

/* Clipping is looked for in @peaks, if that is given. */
static gboolean
load_image (GstCubeLowering *l, const gchar *name, GstCubeReader *reader, GstCubeReader *peaks,
    GstCubePer per, gdouble saturation, GstCubeReference *reference, GError **error)
{
  const GstCubeInfo *image = gst_cube_reader_get_info (reader);
  g_autofree guint *bands = choose_bands (l->info, image, error);
  GstCubeClipping clipping = { saturation }, unused = clipping;

  if (!bands || !choose_per (l->info, image, &per, error) || !check_alike (l, image, error)) {
    g_prefix_error (error, "%s does not fit%s: ", name,
        l->index ? " what the stages before make, so try calibrate first" : "");
    return FALSE;
  }
  if (!gst_cube_reference_init (reference, l->info, per, error) ||
      (peaks && !gst_cube_plane_decode (&reference->plane, peaks, bands, &clipping, error)) ||
      !gst_cube_plane_decode (&reference->plane, reader, bands, peaks ? &unused : &clipping, error))
    return FALSE;

  reference->plane.u16 = per == GST_CUBE_PER_PIXEL && image->scale == 1 && isnan (image->no_data) &&
      (image->format == GST_CUBE_FORMAT_U8 || image->format == GST_CUBE_FORMAT_U16);
  reference->exposure = gst_cube_reader_get_exposure (reader);
  reference->origin = g_strdup (image->origin);
  warn_of_clipping (l, name, image, clipping);
  return TRUE;
}

gboolean
gst_cube_reference_load (GstCubeLowering *l, const GstCubeArgument *argument, GstCubePer per,
    gdouble saturation, GstCubeReference *reference, GError **error)
{
  g_autofree gchar *path = gst_cube_argument_read_path (l, argument);
  gdouble number;

  if (gst_cube_text_to_number (argument->text, '.', &number) || gst_cube_spectra_is_file (path))
    return gst_cube_reference_load_spectrum (l, argument, 1, reference, error);

  l->blame = argument->offset;
  g_autoptr (GstCubeReader) reader = gst_cube_reader_open (path, error);
  if (!reader || !load_image (l, path, reader, NULL, per, saturation, reference, error))
    return FALSE;
  l->blame = l->stage->offset;
  return TRUE;
}

gboolean
gst_cube_reference_load_take (GstCubeLowering *l, GstCubeTake *take, GstCubePer per,
    gdouble saturation, GstCubeReference *reference, GError **error)
{
  g_autofree gchar *name = g_strdup_printf ("the %s that was taken", gst_cube_take_get_name (take));
  g_autoptr (GstCubeReader) means = gst_cube_take_open (take, FALSE);
  g_autoptr (GstCubeReader) peaks = gst_cube_take_open (take, TRUE);

  return load_image (l, name, means, peaks, per, saturation, reference, error);
}

gboolean
gst_cube_reference_load_dark_lines (GstCubeLowering *l, const gchar *origin, GstCubePer per,
    GstCubeReference *reference, GError **error)
{
  g_autoptr (GstCubeReader) reader = NULL;

  if (origin && !(reader = gst_cube_reader_open_origin (origin, error)))
    return FALSE;
  if (!reader || !reader->dark_lines)
    return TRUE;
  reader = gst_cube_reader_take_dark (reader);
  return load_image (l, origin, reader, NULL, per == GST_CUBE_PER_BAND ? per : GST_CUBE_PER_COLUMN,
      INFINITY, reference, error);
}

gboolean
gst_cube_origin_get_exposures (
    GstCubeLowering *l, const gchar *origin, gdouble **exposures, GError **error)
{
  g_autoptr (GstCubeReader) reader = NULL;

  if (origin && !(reader = gst_cube_reader_open_origin (origin, error)))
    return FALSE;
  if (!reader || !reader->band_exposures)
    return TRUE;
  if (isnan (reader->band_exposures[0]))
    return FAIL (error, OPS,
        "%s has two exposures, and no `vimg2` that says which bands have the second; correct that, "
        "or give exposure-ratio",
        reader->header_path);

  g_autofree guint *bands = choose_bands (l->info, reader->info, error);
  if (!bands)
    return FALSE;
  *exposures = g_new (gdouble, l->info->bands);
  for (guint b = 0; b < l->info->bands; b++)
    (*exposures)[b] = reader->band_exposures[bands[b]];
  return TRUE;
}
