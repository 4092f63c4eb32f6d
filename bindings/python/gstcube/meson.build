python_sources = [
  '__init__.py',
  '_arrays.py',
  '_core.pyi',
  '_devices.py',
  '_errors.py',
  '_files.py',
  '_frame.py',
  '_info.py',
  '_ops.py',
  '_receipts.py',
  '_sharing.py',
  '_watch.py',
  'cluster.py',
  'py.typed',
]

python.install_sources(python_sources, subdir: 'gstcube')
foreach source : python_sources
  import('fs').copyfile(source)
endforeach

# GStreamer may bring in libunwind, and libtiff the C++ runtime. If that were to take its unwinder
# from libunwind, an exception in any C++ module imported later, such as PyTorch, would abort the
# process. A direct dependency on the compiler's own is searched first.
unwinder = cc.get_supported_link_arguments('-Wl,--push-state,--no-as-needed,-lgcc_s,--pop-state')

# extension_module() can name a module for the stable ABI only from Meson 1.3 on.
shared_module('_core', core_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  dependencies: [gstcube_dep, python_dep.as_system()],
  link_args: unwinder,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: python.get_install_dir(subdir: 'gstcube'),
  install_tag: 'python-runtime')
