project('gstcube', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

api_version = '1.0'
cc = meson.get_compiler('c')
gnome = import('gnome')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DG_LOG_DOMAIN="GstCube"',
  '-DGST_CUBE_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments('-Wno-unused-parameter', '-Wno-missing-field-initializers',
    '-Wmissing-prototypes', '-Wshadow', '-Wvla'),
  language: 'c')
if get_option('libfuzzer')
  add_project_arguments('-DLIBFUZZER', '-fsanitize=fuzzer-no-link', language: 'c')
endif

gst_dep = dependency('gstreamer-1.0', version: '>= 1.22')
gst_base_dep = dependency('gstreamer-base-1.0', version: '>= 1.22')
gst_video_dep = dependency('gstreamer-video-1.0', version: '>= 1.22')
gio_dep = dependency('gio-2.0', version: '>= 2.74')
m_dep = cc.find_library('m')
json_dep = dependency('json-glib-1.0', version: '>= 1.6')
gst_check_dep = dependency('gstreamer-check-1.0', required: get_option('tests'))
gir_scanner = find_program('g-ir-scanner', required: get_option('introspection'))
gir_dep = dependency('gobject-introspection-1.0', required: get_option('introspection'))

subdir('include')
subdir('lib')
subdir('bindings/python')
if get_option('wheel')
  subdir_done()
endif
subdir('gst')
subdir('examples')
subdir('benchmarks')
subdir('tools')
subdir('tests', if_found: gst_check_dep)
