/* What a kernel is launched with. This file is part of the library and of every kernel. */
#ifndef GST_CUBE_ARGUMENTS_H
#define GST_CUBE_ARGUMENTS_H

#define GST_CUBE_PARAMETERS 3

typedef union {
  float number;
  int index;
} GstCubeWord;

typedef struct {
  const void *input;
  void *output;
  const char *planes; /* references, per column or per pixel */
  void *totals; /* what the kernel adds to, from launch to launch */
  unsigned first_line; /* of the output, in its image */
  unsigned lines; /* of the output */
  unsigned launch; /* how many came before this one */
  float parameters[GST_CUBE_PARAMETERS]; /* what changes from frame to frame */

  /* For routines, whose lines need not be those of their input. */
  const void *earlier; /* the lines just before the input's; for a pass, its further parameters */
  int earlier_lines;
  int input_lines;
  int origin; /* the input's line that the output's first starts from; negative in @earlier */
} GstCubeArguments;

#endif
