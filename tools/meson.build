executable('gst-cube-info', 'explain.c', 'main.c', 'ops.c', 'print.c', 'report.c', 'selftest.c',
  'sharing.c',
  dependencies: [gstcube_dep, gio_dep, json_dep],
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'))
install_man('gst-cube-info.1')
