/* What comes before a unit's source on a CPU. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static _Thread_local const float *gst_cube_tables;
#define GST_CUBE_DATA (gst_cube_tables + GST_CUBE_OFFSET)
#define DATA GST_CUBE_DATA
#define GST_CUBE_PRAGMA(text) _Pragma (#text)
#define GST_CUBE_UNROLL(count) GST_CUBE_PRAGMA (GCC unroll count)

static void GST_CUBE_FUNCTION (const float *, float *);

__attribute__ ((externally_visible, visibility ("hidden"))) void
GST_CUBE_ENTRY (const float *restrict in, float *restrict out, const float *tables)
{
  gst_cube_tables = tables;
  GST_CUBE_FUNCTION (in, out);
}
