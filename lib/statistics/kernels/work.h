/* The memory in which a detector is solved on its device. This file is part of the library and of
 * detector.h. */
#ifndef GST_CUBE_WORK_H
#define GST_CUBE_WORK_H

/* It comes first. */
typedef struct {
  double pixels;
  double trace; /* of the covariance */
  double inverse_trace;
  int failed; /* there is no Cholesky factor */
} GstCubeVerdict;

/* The other parts start at these doubles, and are matrices with a column's values together. With L
 * the covariance's factor, the identity, the mean's negative and the centred targets all become L⁻¹
 * times themselves. The weights are then the targets times the covariance's inverse. */
#define GST_CUBE_WORK_COVARIANCE 32
#define GST_CUBE_WORK_COLUMN(bands, column) \
  (GST_CUBE_WORK_COVARIANCE + (bands) * ((bands) + (column)))
#define GST_CUBE_WORK_IDENTITY(bands) GST_CUBE_WORK_COLUMN (bands, 0)
#define GST_CUBE_WORK_MEAN(bands) GST_CUBE_WORK_COLUMN (bands, bands)
#define GST_CUBE_WORK_TARGET(bands, target) GST_CUBE_WORK_COLUMN (bands, (bands) + 1 + (target))
#define GST_CUBE_WORK_WEIGHTS(bands, targets) GST_CUBE_WORK_TARGET (bands, targets)
#define GST_CUBE_WORK_SIZE(bands, targets) GST_CUBE_WORK_TARGET (bands, 2 * (targets))

#endif
