foreach name : [
  'cycles',
  'device',
  'embedding',
  'frame',
  'gdp',
  'imagedownload',
  'imagesink',
  'imagesrc',
  'imageupload',
  'ipc',
  'kernelfilter',
  'memory',
  'module',
  'reader',
  'seeking',
  'takes',
  'threads',
]
  executable(name, name + '.c', dependencies: check_dep)
endforeach

# Only a GPU's uploads use it, so it is tested on its own.
executable('stager', 'stager.c', '../../lib/device/stager.c',
  include_directories: include_directories('../../lib'),
  dependencies: check_dep)
