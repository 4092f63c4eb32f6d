"""The C API, through push-frames.c."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from typing import Any, Self

from jobs import BUILD
from timing import clocked

FORMATS = ("U8", "U16", "S16", "U32", "S32", "F16", "F32", "F64")
LAYOUTS = ("bip", "bil", "bsq")
CAMERA_MODES = ("line", "mosaic", "bands")
PACKINGS = ("none", "mono10p", "mono12p", "mono10packed", "mono12packed")
NVRTC = 1


class Error(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


class Info(ctypes.Structure):
    _fields_ = tuple((name, c_uint) for name in ("format", "layout", "width", "height", "bands"))


class CameraSettings(ctypes.Structure):
    _fields_ = (
        ("mode", c_int),
        ("packing", c_int),
        ("wavelengths", c_char_p),
        *((name, c_uint) for name in ("bands", "lines", "transpose", "reverse", "free_running")),
    )


sys.path.insert(0, str(BUILD / "bindings" / "python"))
# The symbols of the libraries that it needs are found through it too.
library = ctypes.CDLL(str(BUILD / "benchmarks" / "libpush-frames.so"))


def call(name: str, *arguments: Any, returns: Any = c_void_p) -> Any:
    function = library[name]
    function.restype = returns
    result = function(*(a.encode() if isinstance(a, str) else a for a in arguments))
    return c_void_p(result) if returns is c_void_p else result


def attempt(name: str, *arguments: Any) -> Any:
    """Calls a function whose last argument is a GError."""
    error = POINTER(Error)()
    result = call(name, *arguments, byref(error))
    if error:
        raise RuntimeError(error.contents.message.decode())
    return result


def start() -> None:
    """Loads what is needed to compile, but starts no GPU, so that the process may still fork."""
    call("gst_init", None, None)
    # PyTorch has an NVRTC too, and kernels are cached for one version.
    call("gst_cube_library_check", NVRTC, None)


def architecture(device: str) -> str:
    found = attempt("gst_cube_device_find", device)
    return str(call("gst_cube_device_get_architecture", found, returns=c_char_p).decode())


class Bench:
    def __init__(self, kind: str, device: str, *arguments: Any) -> None:
        found = attempt("gst_cube_device_find", device)
        self.handle = attempt(f"bench_new_{kind}", *arguments, found)
        self.batch = clocked(lambda count: attempt("bench_run", self.handle, count))

    def read(self, to: int) -> None:
        """Copies the last result to an address on the device."""
        attempt("bench_read", self.handle, c_void_p(to))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        call("bench_free", self.handle)


def load_uploader(
    device: str, caps: str, size: int, pinned: bool, properties: dict[str, Any]
) -> Bench:
    """The properties are named as those of cudaimageupload."""
    settings = {"lines": 1, "free_running": True, **properties}
    settings["mode"] = CAMERA_MODES.index(properties.get("mode", "line"))
    settings["packing"] = PACKINGS.index(properties.get("packing", "none"))
    parsed = call("gst_caps_from_string", caps)
    return Bench("uploader", device, byref(CameraSettings(**settings)), parsed, size, pinned)


class Plan:
    def __init__(self, ops: str, caps: str) -> None:
        info = attempt("gst_cube_info_new_from_caps", call("gst_caps_from_string", caps))
        self.handle = attempt("gst_cube_plan_new", ops, info)
        output = call("gst_cube_plan_get_output", self.handle, returns=POINTER(Info)).contents
        self.format, self.layout = FORMATS[output.format], LAYOUTS[output.layout]
        self.size = (output.height, output.width, output.bands)

    def compile(self, architecture: str) -> None:
        attempt("gst_cube_plan_compile", self.handle, architecture)

    def load(self, device: str, frames: list[int]) -> Bench:
        return Bench("chain", device, self.handle, (c_void_p * (len(frames) + 1))(*frames))
