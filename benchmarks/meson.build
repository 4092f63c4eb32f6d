executable('time-pipeline', 'time-pipeline.c', dependencies: gstcube_dep)
executable('time-camera', 'time-camera.c', dependencies: gstcube_dep)
executable('time-handoff', 'time-handoff.c', dependencies: gst_dep)
shared_module('push-frames', 'push-frames.c', dependencies: gstcube_dep)
