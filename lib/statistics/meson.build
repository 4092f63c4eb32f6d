lib_sources += files(
  'background.c',
  'covariance.c',
  'model.c',
  'moments.c',
  'solver.c',
  'step.c',
)
