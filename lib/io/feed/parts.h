/* What a feed is made of. */
#pragma once

#include "io/reader-private.h"

#include <gst/cube/feed.h>
#include <gst/cube/guard.h>
#include <gst/cube/memory.h>

#include <gio/gio.h>

/* pattern.c. @shape has a height and wavelengths. */
GstCubeReader *gst_cube_pattern_open (GstCubePattern pattern, const GstCubeInfo *shape);

/* empty.c. Marks in @info the bands that are zero throughout what @reader reads. */
gboolean gst_cube_mark_empty_bands (
    GstCubeReader *reader, GstCubeInfo *info, GCancellable *cancellable, GError **error);

/* playlist.c: the images of a feed, in order. One is open at a time. */
typedef struct {
  gchar *path; /* NULL for a pattern */
  guint height;
  guint strip_height;
  guint strips;
  const GstCubeInfo *info; /* known once it has been selected */
} GstCubeEntry;

typedef struct {
  GstCubeFeedSettings settings;
  gsize strip_size; /* for an image too large to be one buffer */
  GArray *entries;
  GPtrArray *infos;
  GstCubeGuard *guard;
  gchar *warning;
  gboolean endless;
  guint64 frames;
  guint64 bytes;
  GstCubeReader *reader;
  guint current; /* the entry that @reader reads */
} GstCubePlaylist;

GstCubePlaylist *gst_cube_playlist_new (const GstCubeFeedSettings *settings,
    const GstCubeInfo *shape, gsize strip_size, GError **error);
void gst_cube_playlist_free (GstCubePlaylist *list);
const GstCubeEntry *gst_cube_playlist_select (
    GstCubePlaylist *list, guint index, GCancellable *cancellable, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstCubePlaylist, gst_cube_playlist_free)

/* loader.c: reads strips into a device's memory. */
typedef struct {
  GstCubeDevice *device;
  gboolean direct; /* the CPU can write to the device's memory */
  GstCubeStream *stream; /* made at the first upload, since that may have to start the GPU */
  guint64 bytes; /* uploaded so far */
  GstMemory *staging; /* the one last uploaded */
} GstCubeLoader;

void gst_cube_loader_clear (GstCubeLoader *loader);
GstMemory *gst_cube_loader_load (
    GstCubeLoader *loader, GstCubeReader *reader, guint first_line, guint lines, GError **error);
