lib_sources = files('boxed.c', 'error.c', 'linalg.c', 'parallel.c')
lib_deps = [gst_dep, gst_video_dep, gio_dep, m_dep]
lib_deps += dependency('lapacke').partial_dependency(compile_args: true)

subdir('camera')
subdir('device')
subdir('frame')
subdir('io')
subdir('ipc')
subdir('jit')
subdir('memory')
subdir('ops')
subdir('statistics')

kernels = gnome.compile_resources('kernels', 'kernels.gresource.xml',
  c_name: 'gst_cube_kernels',
  extra_args: '--internal')

libgstcube = shared_library('gstcube-' + api_version, lib_sources, kernels,
  include_directories: public_include,
  c_args: '-DGST_CUBE_INCLUDE_DIR="@0@"'.format(get_option('prefix') / header_dir),
  dependencies: lib_deps,
  gnu_symbol_visibility: 'hidden',
  soversion: 0,
  install: true)

gstcube_dep = declare_dependency(
  link_with: libgstcube,
  include_directories: public_include,
  dependencies: [gst_dep, gst_video_dep])

import('pkgconfig').generate(libgstcube,
  filebase: 'gstreamer-cube-' + api_version,
  name: 'GstCube',
  description: 'Hyperspectral cubes on the GPU, for GStreamer',
  subdirs: 'gstreamer-1.0',
  requires: [gst_dep, gst_video_dep])

if gir_scanner.found() and gir_dep.found()
  # The meta's type cannot be registered before this.
  gir_init = ('extern void gst_init (int *, char ***); ' +
    'g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE); gst_init (NULL, NULL);')
  gnome.generate_gir(libgstcube,
    sources: public_headers + lib_sources,
    namespace: 'GstCube',
    nsversion: api_version,
    identifier_prefix: 'GstCube',
    # The second is for gst_buffer_get_cube_meta() and the like.
    symbol_prefix: ['gst_cube', 'gst'],
    header: 'gst/cube/cube.h',
    export_packages: 'gstreamer-cube-' + api_version,
    includes: ['Gst-1.0', 'GstVideo-1.0'],
    dependencies: gstcube_dep,
    extra_args: '--add-init-section=' + gir_init,
    fatal_warnings: get_option('werror'),
    install: true)
endif
