lib_sources += files(
  'canvas.c',
  'easel.c',
  'mosaic.c',
  'sensor.c',
  'skips.c',
  'storage.c',
  'take.c',
  'transfer.c',
  'unpacker.c',
  'uploader.c',
)
