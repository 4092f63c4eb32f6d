/* The two ends of a pipeline that is timed inside gst-launch-1.0. */
#pragma once

#include <gst/base/base.h>

G_DECLARE_FINAL_TYPE (Stopwatch, stopwatch, BENCH, STOPWATCH, GstBaseSink)
G_DECLARE_FINAL_TYPE (ReplayCamera, replay_camera, BENCH, REPLAY_CAMERA, GstPushSrc)
