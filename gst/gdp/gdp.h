/* Carries GstCubeMeta through gdppay and gdpdepay, which drop metas but keep events and offsets.
 *
 * At gdppay, each frame gets a label: an event with its meta, sent just ahead of it. The frame's
 * offsets are replaced by the label's serial number and a mark, since a client may join between the
 * two, and a server or a queue may drop either. The samples are untouched, so a receiver that is
 * not ours gets plain frames. */
#pragma once

#include "../element.h"

#define GST_CUBE_GDP_LABEL "GstCubeLabel"
/* "GstCube", and the version of this scheme. No stream is long enough to have it as an offset. */
#define GST_CUBE_GDP_MARK G_GUINT64_CONSTANT (0x4773744375626501)

/* Has any gdppay downstream of @srcpad, now or later, label its frames. */
void gst_cube_gdp_send_from (GstPad *srcpad);
/* Gives labelled frames their metas back as they reach @sinkpad. */
void gst_cube_gdp_receive_at (GstPad *sinkpad);
