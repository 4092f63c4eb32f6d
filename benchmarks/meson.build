executable('time-pipeline', 'time-pipeline.c', dependencies: gstcube_dep)
executable('time-camera', 'time-camera.c', 'camera-frames.c', dependencies: gstcube_dep)
executable('time-handoff', 'time-handoff.c', dependencies: gst_dep)
executable('start-driver', 'start-driver.c', dependencies: dependency('dl'))
shared_module('push-frames', 'push-frames.c', 'camera-frames.c', dependencies: gstcube_dep)
shared_module('gstcubebench', 'elements.c', 'camera-frames.c', 'replay-camera.c', 'stopwatch.c',
  dependencies: [gstcube_dep, gst_base_dep])
