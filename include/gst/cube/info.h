/* What a stream of cubes looks like, and its form as caps. */
#pragma once

#include <gst/cube/prelude.h>

G_BEGIN_DECLS

#define GST_CUBE_MEDIA_TYPE "video/x-cube"
#define GST_CAPS_FEATURE_MEMORY_CUBE "memory:CubeMemory"

#define GST_CUBE_MAX_BANDS 65534
#define GST_CUBE_MAX_WIDTH 16777216
/* A line is the least that can be held, so its width times its bands has a limit too. */
#define GST_CUBE_MAX_LINE_SAMPLES 268435456

/**
 * GST_CUBE_CAPS_FIELDS: (skip)
 */
#define GST_CUBE_CAPS_FIELDS \
  "format = (string) { U16, F32, U8, S16, U32, S32, F16, F64 }, " \
  "layout = (string) { bil, bip, bsq }, " \
  "width = (int) [ 1, " G_STRINGIFY ( \
      GST_CUBE_MAX_WIDTH) " ], height = (int) [ 0, max ], " \
                          "bands = (int) [ 1, " G_STRINGIFY ( \
                              GST_CUBE_MAX_BANDS) " ], framerate = (fraction) [ 0, max ]"

/* Template caps: resident frames first, then system memory. */
#define GST_CUBE_CAPS \
  GST_CUBE_MEDIA_TYPE "(" GST_CAPS_FEATURE_MEMORY_CUBE "), " GST_CUBE_CAPS_FIELDS \
                      "; " GST_CUBE_MEDIA_TYPE ", " GST_CUBE_CAPS_FIELDS

/**
 * GstCubeFormat:
 *
 * The type of a sample. Samples are packed, in the machine's byte order.
 */
typedef enum {
  GST_CUBE_FORMAT_U8,
  GST_CUBE_FORMAT_U16,
  GST_CUBE_FORMAT_S16,
  GST_CUBE_FORMAT_U32,
  GST_CUBE_FORMAT_S32,
  GST_CUBE_FORMAT_F16,
  GST_CUBE_FORMAT_F32,
  GST_CUBE_FORMAT_F64,
} GstCubeFormat;

/**
 * GstCubeLayout:
 * @GST_CUBE_LAYOUT_BIP: line, sample, band (slowest first)
 * @GST_CUBE_LAYOUT_BIL: line, band, sample
 * @GST_CUBE_LAYOUT_BSQ: band, line, sample; a strip holds only its own lines of each band
 */
typedef enum {
  GST_CUBE_LAYOUT_BIP,
  GST_CUBE_LAYOUT_BIL,
  GST_CUBE_LAYOUT_BSQ,
} GstCubeLayout;

GST_CUBE_API const gchar *gst_cube_format_to_string (GstCubeFormat format);
GST_CUBE_API gboolean gst_cube_format_from_string (const gchar *name, GstCubeFormat *format);
GST_CUBE_API gsize gst_cube_format_get_size (GstCubeFormat format);
GST_CUBE_API gboolean gst_cube_format_is_integer (GstCubeFormat format);
GST_CUBE_API void gst_cube_format_get_range (GstCubeFormat format, gdouble *min, gdouble *max);
GST_CUBE_API void gst_cube_format_unpack (
    GstCubeFormat format, gconstpointer samples, gsize count, gdouble *values);

GST_CUBE_API const gchar *gst_cube_layout_to_string (GstCubeLayout layout);
GST_CUBE_API gboolean gst_cube_layout_from_string (const gchar *name, GstCubeLayout *layout);

/**
 * GstCubeInfo:
 * @height: lines in an image, or 0 for an endless stream
 * @wavelengths: (array length=bands) (nullable): each band's centre in nm
 * @fwhm: (array length=bands) (nullable): each band's width in nm
 * @band_names: (array zero-terminated=1) (nullable): each band's name
 * @bad_bands: (array length=bands) (nullable): for each band, whether it is marked bad
 * @no_data: the stored value of a missing sample, or NaN
 * @scale: a stored sample divided by this is its value
 * @class_names: (array zero-terminated=1) (nullable): for an image of labels, their names,
 *   starting with label 0. In a row of means, which is not of integers, they name the columns
 * @map_info: (nullable): ENVI's `map info`, as raw text without the braces
 * @projection_info: (nullable): ENVI's `projection info`, likewise
 * @coordinate_system: (nullable): ENVI's `coordinate system string`, likewise
 * @origin: (nullable): the URI of the image's file, if `calibrate` has to look there for dark lines
 *   or for each band's exposure
 * @class_colours: (nullable): the colour of each of @class_names, such as "#ff8000", if a file
 * chose them. It means nothing without those
 *
 * It owns every array and string, which come from g_malloc(). It has no lock: share it read-only.
 */
typedef struct {
  GstCubeFormat format;
  GstCubeLayout layout;
  guint width;
  guint height;
  guint bands;
  gint fps_n;
  gint fps_d;
  gdouble *wavelengths;
  gdouble *fwhm;
  gchar **band_names;
  gboolean *bad_bands;
  gdouble no_data;
  gdouble scale;
  gchar **class_names;
  gchar *map_info;
  gchar *projection_info;
  gchar *coordinate_system;
  gchar *origin;
  gchar **class_colours;
} GstCubeInfo;

/**
 * GstCubeStrides:
 *
 * The distance between neighbours along each axis of a strip, in samples.
 */
typedef struct {
  gsize line;
  gsize column;
  gsize band;
} GstCubeStrides;

#define GST_TYPE_CUBE_INFO (gst_cube_info_get_type ())
GST_CUBE_API GType gst_cube_info_get_type (void);

GST_CUBE_API GstCubeInfo *gst_cube_info_new (
    GstCubeFormat format, GstCubeLayout layout, guint width, guint height, guint bands);
GST_CUBE_API GstCubeInfo *gst_cube_info_copy (const GstCubeInfo *info);
GST_CUBE_API GstCubeInfo *gst_cube_info_select_bands (
    const GstCubeInfo *info, const guint *bands, guint count);
GST_CUBE_API void gst_cube_info_free (GstCubeInfo *info);

GST_CUBE_API GstCubeInfo *gst_cube_info_new_from_caps (const GstCaps *caps, GError **error);
GST_CUBE_API GstCaps *gst_cube_info_to_caps (const GstCubeInfo *info);

GST_CUBE_API gsize gst_cube_info_get_line_size (const GstCubeInfo *info);
GST_CUBE_API GstCubeStrides gst_cube_info_get_strides (const GstCubeInfo *info, guint lines);
GST_CUBE_API gboolean gst_cube_info_is_bad_band (const GstCubeInfo *info, guint band);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeInfo, gst_cube_info_free)

G_END_DECLS
