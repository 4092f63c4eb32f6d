/* What a user's CUDA kernel is given by the op kernel():
 *
 *   extern "C" __global__ void name (GstCubeFrameView in, GstCubeFrameView out)
 *
 * This file includes no other, so that NVRTC, nvcc and a host's C compiler all take it. */
#ifndef GST_CUBE_KERNEL_H
#define GST_CUBE_KERNEL_H

/* The values of GstCubeFormat. */
enum {
  GST_CUBE_SAMPLE_U8,
  GST_CUBE_SAMPLE_U16,
  GST_CUBE_SAMPLE_S16,
  GST_CUBE_SAMPLE_U32,
  GST_CUBE_SAMPLE_S32,
  GST_CUBE_SAMPLE_F16,
  GST_CUBE_SAMPLE_F32,
  GST_CUBE_SAMPLE_F64,
};

/* An image, or a strip of its lines, in a GPU's memory. An input must only be read. */
typedef struct {
  void *data;
  const float *wavelengths; /* in nm, for each band; or null */
  long long column_stride, line_stride, band_stride; /* in samples */
  unsigned long long first_line; /* of this strip, in its image */
  double no_data; /* the stored value of a missing sample, or NaN */
  float scale; /* a stored sample divided by this is its value */
  int format; /* a GST_CUBE_SAMPLE_ */
  int width, lines, bands;
  int height; /* of the image; 0 if it is endless */
} GstCubeFrameView;

#ifdef __CUDACC__

__device__ inline long long
gst_cube_index (const GstCubeFrameView &view, int x, int y, int band)
{
  return x * view.column_stride + y * view.line_stride + band * view.band_stride;
}

/* The stored sample, whose type is T. Lines count from the view's first. */
template <typename T>
__device__ inline T &
gst_cube_at (const GstCubeFrameView &view, int x, int y, int band)
{
  return ((T *) view.data)[gst_cube_index (view, x, y, band)];
}

/* Like the built-in ops it multiplies, where a division would be a call for each sample. */
template <typename T, typename Exact>
__device__ inline float
gst_cube_decode (T stored, Exact no_data, float scale)
{
  return stored == no_data ? __int_as_float (0x7fc00000) : (float) stored * (1 / scale);
}

__device__ inline float
gst_cube_load (const void *data, long long index, int format, double no_data, float scale)
{
  float half;

  switch (format) {
    case GST_CUBE_SAMPLE_U8:
      return gst_cube_decode (((const unsigned char *) data)[index], (float) no_data, scale);
    case GST_CUBE_SAMPLE_U16:
      return gst_cube_decode (((const unsigned short *) data)[index], (float) no_data, scale);
    case GST_CUBE_SAMPLE_S16:
      return gst_cube_decode (((const short *) data)[index], (float) no_data, scale);
    case GST_CUBE_SAMPLE_U32:
      return gst_cube_decode (((const unsigned *) data)[index], no_data, scale);
    case GST_CUBE_SAMPLE_S32:
      return gst_cube_decode (((const int *) data)[index], no_data, scale);
    case GST_CUBE_SAMPLE_F16:
      asm("cvt.f32.f16 %0, %1;" : "=f"(half) : "h"(((const unsigned short *) data)[index]));
      return gst_cube_decode (half, (float) no_data, scale);
    case GST_CUBE_SAMPLE_F32:
      return gst_cube_decode (((const float *) data)[index], (float) no_data, scale);
    default:
      return gst_cube_decode (((const double *) data)[index], no_data, scale);
  }
}

/* With the other formats out of line, the compiler tests the format once, ahead of a loop, and then
 * has many of the loop's loads under way together. Being static, it keeps to its callers'
 * registers. */
__attribute__ ((noinline, pure)) static __device__ inline float
gst_cube_load_other (const void *data, long long index, int format, double no_data, float scale)
{
  return gst_cube_load (data, index, format, no_data, scale);
}

/* The value of a sample of any format: scaled, and NaN if it is missing. It is quickest in the
 * format GST_CUBE_USUAL_FORMAT, which kernel() defines as its input's. */
__device__ inline float
gst_cube_read (const GstCubeFrameView &view, int x, int y, int band)
{
  const long long index = gst_cube_index (view, x, y, band);

#ifdef GST_CUBE_USUAL_FORMAT
  return view.format == GST_CUBE_USUAL_FORMAT
      ? gst_cube_load (view.data, index, GST_CUBE_USUAL_FORMAT, view.no_data, view.scale)
      : gst_cube_load_other (view.data, index, view.format, view.no_data, view.scale);
#else
  return gst_cube_load (view.data, index, view.format, view.no_data, view.scale);
#endif
}

#endif
#endif
