# pytest finds and runs these: see scripts/test.
executable('aravis', 'programs/aravis.c', dependencies: [gst_dep, dependency('dl')])
executable('bystander', 'programs/bystander.c', '../gst/nvcodec/library.c',
  dependencies: [gstcube_dep, dependency('dl')])
executable('devices', 'programs/devices.c', dependencies: gstcube_dep)
executable('runner', 'programs/runner.c', dependencies: [gstcube_dep, json_dep])
executable('sharer', 'programs/sharer.c', dependencies: [gstcube_dep, json_dep])
subdir('rival')
foreach name : ['fuzz', 'fuzz-files', 'spectra', 'unpacker']
  executable(name, 'programs' / name + '.c',
    objects: libgstcube.extract_all_objects(recursive: true),
    include_directories: [public_include, include_directories('../lib')],
    link_args: get_option('libfuzzer') ? '-fsanitize=fuzzer' : [],
    dependencies: lib_deps)
endforeach

support = files('support/pipelines.c', 'support/support.c')
if get_option('b_sanitize') == 'thread'
  support += files('support/tsan.c')
endif

# Built once, and linked whole so that its definitions come before GLib's.
support_deps = [gstcube_dep, gst_check_dep, gio_dep, m_dep, dependency('dl')]
check_dep = declare_dependency(
  link_whole: static_library('support', support, dependencies: support_deps),
  link_args: '-rdynamic',
  include_directories: include_directories('support'),
  dependencies: support_deps)

subdir('check')
