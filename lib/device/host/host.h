/* What the files of the host back end share. */
#pragma once

#include "device/backend.h"

gboolean gst_cube_host_get_memory (
    GstCubeDevice *device, guint64 *free_bytes, guint64 *total_bytes, GError **error);
gboolean gst_cube_host_slab_alloc (GstCubeDevice *device, GstCubeSlab *slab, GError **error);
void gst_cube_host_slab_free (GstCubeDevice *device, GstCubeSlab *slab);
gboolean gst_cube_host_slab_export (
    GstCubeDevice *device, GstCubeSlab *slab, GstCubeIpcDescriptor *descriptor, GError **error);
gboolean gst_cube_host_slab_import (GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor,
    GstCubeSlab *slab, GError **error);

/* C has no namespaces, so a source is cut at each of these, and the units are compiled apart. */
#define GST_CUBE_HOST_UNIT_MARK "\n#pragma gst_cube unit\n"

gchar *gst_cube_host_specialise (
    const gchar *architecture, const GstCubeProgram *program, GstCubeGeometry *geometry);
void gst_cube_host_install_kernels (GstCubeDeviceClass *klass);

/* The first value of @key in a file of "key: value" lines, such as /proc/meminfo, or NULL. */
gchar *gst_cube_host_read_proc (const gchar *path, const gchar *key);
