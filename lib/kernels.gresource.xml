<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/gstcube">
    <file>camera/kernels/rows.h</file>
    <file>camera/kernels/unpack.h</file>
    <file>device/arguments.h</file>
    <file>device/cuda/kernels/interleaved.cuh</file>
    <file>device/cuda/kernels/items.cuh</file>
    <file>device/cuda/kernels/lanes.cuh</file>
    <file>device/cuda/kernels/moments.cuh</file>
    <file>device/cuda/kernels/planar.cuh</file>
    <file>device/cuda/kernels/samples.cuh</file>
    <file>device/cuda/kernels/tiles.cuh</file>
    <file>device/cuda/kernels/transform.cuh</file>
    <file>device/cuda/kernels/unit.cuh</file>
    <file>device/host/kernels/items.h</file>
    <file>device/host/kernels/lanes.h</file>
    <file>device/host/kernels/lines.h</file>
    <file>device/host/kernels/moments.h</file>
    <file>device/host/kernels/transform.h</file>
    <file>device/host/kernels/unit.h</file>
    <file>device/products.h</file>
    <file>jit/kernels/arithmetic.h</file>
    <file>jit/kernels/copy.h</file>
    <file>jit/kernels/routine.h</file>
    <file>ops/kernels/badpixels.h</file>
    <file>ops/kernels/bin.h</file>
    <file>ops/kernels/gains.h</file>
    <file>ops/kernels/labels.h</file>
    <file>ops/kernels/majority.h</file>
    <file>ops/kernels/totals.h</file>
    <file>ops/kernels/hull.h</file>
    <file>ops/kernels/nonnegative.h</file>
    <file>statistics/kernels/origin.h</file>
    <file>ops/kernels/types.cuh</file>
    <file alias="gst/cube/kernel.h">../include/gst/cube/kernel.h</file>
  </gresource>
</gresources>
