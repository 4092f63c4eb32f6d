#include "appending.h"

#include <gst/cube/memory.h>

struct _GstCubeAppending {
  GstCubeOutput *output;
  GstCubeInfo *info;
  GstBuffer *buffer;
  guint lines;
  GstCubeExposure exposure;
  GThread *thread;
  GError *error;
};

static gpointer
append (gpointer data)
{
  GstCubeAppending *self = data;
  /* Its pool may be waiting for it, and the caller for that pool. */
  g_autoptr (GstBuffer) buffer = g_steal_pointer (&self->buffer);
  GstMapInfo map;

  if (gst_cube_buffer_read (buffer, &map, &self->error)) {
    gst_cube_output_write (
        self->output, self->info, map.data, self->lines, self->exposure, &self->error);
    gst_buffer_unmap (buffer, &map);
  }
  return NULL;
}

static void
free_appending (GstCubeAppending *self)
{
  gst_clear_buffer (&self->buffer);
  gst_cube_info_free (self->info);
  g_free (self);
}

GstCubeAppending *
gst_cube_appending_start (GstCubeOutput *output, const GstCubeInfo *info, GstBuffer *buffer,
    guint lines, GstCubeExposure exposure, GError **error)
{
  GstCubeAppending *self = g_new (GstCubeAppending, 1);

  *self = (GstCubeAppending){ output, gst_cube_info_copy (info), gst_buffer_ref (buffer), lines,
    exposure };
  if ((self->thread = g_thread_try_new ("cube-write", append, self, error)))
    return self;
  free_appending (self);
  return NULL;
}

gboolean
gst_cube_appending_finish (GstCubeAppending *appending, GError **error)
{
  g_thread_join (appending->thread);

  GError *failure = appending->error;
  free_appending (appending);
  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}
