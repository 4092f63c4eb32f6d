lib_sources += files(
  'background.c',
  'calibration.c',
  'covariance.c',
  'model.c',
  'moments.c',
  'shortcut.c',
  'solver.c',
  'step.c',
)
