# The build folder's bindings/python can be put on PYTHONPATH.
python = import('python').find_installation('python3', pure: false, required: get_option('python'))
if not python.found()
  subdir_done()
endif
python_dep = python.dependency(version: '>= 3.11', required: get_option('python'))

core_sources = files(
  'core/buffers.c',
  'core/chains.c',
  'core/dlpack.c',
  'core/fields.c',
  'core/files.c',
  'core/ipc.c',
  'core/module.c',
)

subdir('gstcube', if_found: python_dep)
