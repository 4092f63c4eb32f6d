/* The whole public API of libgstcube-1.0. */
#pragma once

#include <gst/cube/boxed.h>
#include <gst/cube/canvas.h>
#include <gst/cube/chain.h>
#include <gst/cube/compiler.h>
#include <gst/cube/context.h>
#include <gst/cube/device.h>
#include <gst/cube/error.h>
#include <gst/cube/feed.h>
#include <gst/cube/guard.h>
#include <gst/cube/info.h>
#include <gst/cube/ipc-client.h>
#include <gst/cube/ipc-server.h>
#include <gst/cube/ipc.h>
#include <gst/cube/library.h>
#include <gst/cube/memory.h>
#include <gst/cube/meta.h>
#include <gst/cube/module.h>
#include <gst/cube/ops.h>
#include <gst/cube/plan.h>
#include <gst/cube/pool.h>
#include <gst/cube/reader.h>
#include <gst/cube/stream.h>
#include <gst/cube/take.h>
#include <gst/cube/uploader.h>
#include <gst/cube/writer.h>
