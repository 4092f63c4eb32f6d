public_include = include_directories('.')
public_headers = files(
  'gst/cube/boxed.h',
  'gst/cube/canvas.h',
  'gst/cube/chain.h',
  'gst/cube/compiler.h',
  'gst/cube/context.h',
  'gst/cube/cube.h',
  'gst/cube/device.h',
  'gst/cube/error.h',
  'gst/cube/feed.h',
  'gst/cube/guard.h',
  'gst/cube/info.h',
  'gst/cube/ipc-client.h',
  'gst/cube/ipc-server.h',
  'gst/cube/ipc.h',
  'gst/cube/kernel.h',
  'gst/cube/library.h',
  'gst/cube/memory.h',
  'gst/cube/meta.h',
  'gst/cube/module.h',
  'gst/cube/ops.h',
  'gst/cube/plan.h',
  'gst/cube/pool.h',
  'gst/cube/prelude.h',
  'gst/cube/reader.h',
  'gst/cube/stream.h',
  'gst/cube/take.h',
  'gst/cube/uploader.h',
  'gst/cube/writer.h',
)

header_dir = get_option('includedir') / 'gstreamer-1.0'
install_headers(public_headers, install_dir: header_dir / 'gst/cube')
