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
  'seeking',
  'takes',
  'threads',
]
  executable(name, name + '.c', dependencies: check_dep)
endforeach
