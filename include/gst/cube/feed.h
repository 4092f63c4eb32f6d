/* Files, or a synthetic image, as a sequence of resident buffers. A thread of its own reads ahead
 * of the one thread that pulls; any thread may set it flushing. */
#pragma once

#include <gst/cube/device.h>
#include <gst/cube/info.h>

G_BEGIN_DECLS

/**
 * GstCubePattern:
 * @GST_CUBE_PATTERN_SCENE: a line camera's view of four materials on a grey belt
 * @GST_CUBE_PATTERN_DARK: the same camera with its shutter closed
 * @GST_CUBE_PATTERN_WHITE: its view of a perfect white panel
 */
typedef enum {
  GST_CUBE_PATTERN_SCENE,
  GST_CUBE_PATTERN_DARK,
  GST_CUBE_PATTERN_WHITE,
} GstCubePattern;

#define GST_TYPE_CUBE_PATTERN (gst_cube_pattern_get_type ())
GST_CUBE_API GType gst_cube_pattern_get_type (void);

/**
 * GstCubeFeedSettings: (skip)
 * @location: (nullable): a header, a data file or a glob; %NULL for @pattern
 * @lines: the height of a strip, or 0 to go by the image's size
 * @cache_size: with @loop, frames stay resident if they all fit in this many bytes
 * @wavelengths: (nullable): see gst_cube_info_parse_wavelengths()
 * @bad_bands: (nullable): see gst_cube_info_parse_bad_bands()
 * @scale: replaces the files' scale, unless it is 0
 */
typedef struct {
  gchar *location;
  GstCubePattern pattern;
  guint lines;
  gboolean loop;
  guint64 cache_size;
  gchar *wavelengths;
  gchar *bad_bands;
  gdouble scale;
} GstCubeFeedSettings;

GST_CUBE_API GstCubeFeedSettings gst_cube_feed_settings_copy (const GstCubeFeedSettings *settings);
GST_CUBE_API void gst_cube_feed_settings_clear (GstCubeFeedSettings *settings);

/**
 * GstCubeFeedItem: (skip)
 * @buffer: (transfer full): a writable buffer with a #GstCubeMeta
 * @info: (transfer none): lasts as long as the feed, and is the same pointer until it differs
 * @replayed: whether the memory is shared with an earlier buffer
 */
typedef struct {
  GstBuffer *buffer;
  const GstCubeInfo *info;
  gboolean replayed;
} GstCubeFeedItem;

/**
 * GstCubeFeed: (skip)
 */
typedef struct _GstCubeFeed GstCubeFeed;

GST_CUBE_API GstCubeFeed *gst_cube_feed_new (const GstCubeFeedSettings *settings,
    const GstCubeInfo *shape, GstCubeDevice *device, GError **error);
GST_CUBE_API void gst_cube_feed_free (GstCubeFeed *feed);

GST_CUBE_API guint64 gst_cube_feed_get_length (GstCubeFeed *feed);
GST_CUBE_API const gchar *gst_cube_feed_get_warning (GstCubeFeed *feed);
GST_CUBE_API gchar **gst_cube_feed_list_files (GstCubeFeed *feed);
GST_CUBE_API const GstCubeInfo *gst_cube_feed_peek_info (GstCubeFeed *feed);
GST_CUBE_API GstFlowReturn gst_cube_feed_pull (
    GstCubeFeed *feed, GstCubeFeedItem *item, GError **error);
GST_CUBE_API gboolean gst_cube_feed_seek (GstCubeFeed *feed, guint64 number, GError **error);
GST_CUBE_API void gst_cube_feed_set_flushing (GstCubeFeed *feed, gboolean flushing);

GST_CUBE_API gboolean gst_cube_info_parse_wavelengths (
    GstCubeInfo *info, const gchar *text, GError **error);
GST_CUBE_API gboolean gst_cube_info_parse_bad_bands (
    GstCubeInfo *info, const gchar *text, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstCubeFeedSettings, gst_cube_feed_settings_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubeFeed, gst_cube_feed_free)

G_END_DECLS
