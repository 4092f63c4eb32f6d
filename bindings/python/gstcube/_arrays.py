"""Finds the samples of other libraries' arrays, and the stream on which they are being written."""

import functools
import sys
from typing import Any

import numpy as np

from gstcube import _core
from gstcube._devices import HOST
from gstcube._errors import FrameError
from gstcube._info import FORMATS, Info, info_of, strides_of

DL_CPU, DL_CUDA, DL_PINNED, DL_MANAGED = 1, 2, 3, 13
LEGACY_STREAM, PER_THREAD_STREAM = 1, 2
# The library does not say. Its array is ready on the legacy stream, and may be reused on any.
UNKNOWN_STREAM = -1

_KINDS = dict(FORMATS.values())
_NAMES = {kind: name for name, (_, kind) in FORMATS.items()}


def _refuse_type(name: object) -> TypeError:
    allowed = ", ".join(dtype.name for dtype in _KINDS)
    return TypeError(f"the samples are {name}; convert them to one of {allowed}")


@functools.lru_cache(256)
def _recognise(geometry: "_core.Geometry") -> Info | None:
    """The shape, or None if the samples are in none of the layouts."""
    kind, shape, strides = geometry
    if kind not in _NAMES:
        family = {0: "int", 1: "uint", 4: "bfloat", 5: "complex", 6: "bool"}.get(kind[0], "float")
        raise _refuse_type(f"{family}{kind[1]}")
    if len(shape) != 3 or 0 in shape:
        raise FrameError(
            f"the array's shape is {shape}, and a frame's is (lines, samples, bands), none of them "
            "0; array[None] adds a first axis, and array[..., None] a last"
        )
    lines, samples, bands = shape
    # Where several fit, as with one band, the kernels do best on a band's samples side by side.
    for layout in ("bil", "bip", "bsq"):
        packed = strides_of(layout, lines, samples, bands)
        given = strides or strides_of("bip", lines, samples, bands)
        if all(size == 1 or a == b for size, a, b in zip(shape, given, packed, strict=True)):
            fields = {"width": samples, "height": lines, "bands": bands}
            return info_of(
                _core.describe({"format": _NAMES[kind], "layout": layout, **fields}, None, None)
            )
    return None


# What keeps the samples, their address, shape, device and stream.
Located = tuple[object, int, Info, int, int]


def _locate_on_host(array: Any) -> Located:
    # A list of lines may have masks, and so may what a netCDF variable turns into.
    has_masks = isinstance(array, list | tuple) and any(map(np.ma.isMaskedArray, array))
    array = np.ma.stack(array) if has_masks else np.asanyarray(array)
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.promote_types(array.dtype, np.float32)), np.nan)
    array = np.asarray(array)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in _KINDS:
        raise _refuse_type(array.dtype)
    strides = tuple(
        -1 if step % array.itemsize else step // array.itemsize for step in array.strides
    )
    if info := _recognise((_KINDS[array.dtype], array.shape, strides)):
        return array, array.ctypes.data, info, HOST, 0
    return _locate_on_host(array.copy())


def _current_stream(array: Any) -> int | None:
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return int(torch.cuda.current_stream(array.device).cuda_stream)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return int(cupy.cuda.get_current_stream(array.device.id).ptr)
    return None


def _export(array: Any) -> tuple[object, "_core.Tensor"]:
    options: dict[str, Any] = {}
    stream = None
    if array.__dlpack_device__()[0] in (DL_CUDA, DL_MANAGED):
        stream = _current_stream(array)
        options["stream"] = stream or LEGACY_STREAM
    try:
        capsule = array.__dlpack__(**options, max_version=(1, 0))
    except TypeError:  # from before DLPack 1
        capsule = array.__dlpack__(**options)
    return capsule, _core.dlpack_inspect(capsule, UNKNOWN_STREAM if stream is None else stream)


def exchange_api(array: Any) -> Any:
    return getattr(type(array), "__dlpack_c_exchange_api__", None)


def is_pinned(array: Any) -> bool:
    return hasattr(array, "is_pinned") and array.is_pinned()


def locate(array: Any) -> Located:
    """Copies only samples that are in none of the layouts, or that NumPy has to convert."""
    owner = array
    api = exchange_api(array)
    if isinstance(array, np.ndarray):
        return _locate_on_host(array)
    if not (tensor := api and _core.dlpack_exchange(api, array)):
        if not hasattr(array, "__dlpack__"):
            return _locate_on_host(array)
        owner, tensor = _export(array)

    address, device_type, ordinal, stream, geometry = tensor
    if device_type in (DL_CPU, DL_PINNED):
        ordinal, stream = HOST, 0
    elif device_type not in (DL_CUDA, DL_MANAGED):
        raise FrameError("the array is neither on the host nor on a CUDA device; move it to one")
    if info := _recognise(geometry):
        if not address:
            raise TypeError(
                f"this {type(array).__name__} has no samples of its own; give a plain tensor"
            )
        return owner, address, info, ordinal, stream
    if hasattr(array, "contiguous"):
        return locate(array.contiguous())
    if ordinal == HOST:
        return _locate_on_host(np.from_dlpack(array))
    if stream == UNKNOWN_STREAM:
        raise FrameError("the array's samples are not packed; make it contiguous")
    return locate(array.copy(order="C"))
