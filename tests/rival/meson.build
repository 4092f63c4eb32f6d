# In a folder of its own, so that a test can put it before or after ours on the plugin path.
shared_module('gstnvcodec', 'plugin.c', dependencies: gst_base_dep)
shared_library('gstcuda-1.0', 'library.c', soversion: 0, dependencies: gst_video_dep)
