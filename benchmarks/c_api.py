"""The C API, through push-frames.c."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from typing import Any

from jobs import BUILD

FORMATS = ("U8", "U16", "S16", "U32", "S32", "F16", "F32", "F64")
LAYOUTS = ("bip", "bil", "bsq")
NVRTC = 1


class Error(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


class Info(ctypes.Structure):
    _fields_ = tuple((name, c_uint) for name in ("format", "layout", "width", "height", "bands"))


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
    call("gst_registry_scan_path", call("gst_registry_get"), str(BUILD / "gst"))
    # PyTorch has an NVRTC too, and kernels are cached for one version.
    call("gst_cube_library_check", NVRTC, None)


def architecture(device: str) -> str:
    found = attempt("gst_cube_device_find", device)
    return str(call("gst_cube_device_get_architecture", found, returns=c_char_p).decode())


class Plan:
    def __init__(self, ops: str, caps: str) -> None:
        self.ops = ops
        self.input = attempt("gst_cube_info_new_from_caps", call("gst_caps_from_string", caps))
        self.handle = attempt("gst_cube_plan_new", ops, self.input)
        output = call("gst_cube_plan_get_output", self.handle, returns=POINTER(Info)).contents
        self.format, self.layout = FORMATS[output.format], LAYOUTS[output.layout]
        self.size = (output.height, output.width, output.bands)

    def compile(self, architecture: str) -> None:
        attempt("gst_cube_plan_compile", self.handle, architecture)

    @contextmanager
    def load(
        self, device: str, frames: list[int], result: int, pipeline: bool
    ) -> Iterator[Callable[[int], Any]]:
        """Gives a function that runs so many frames. The last result is left at `result`."""
        pointers = (c_void_p * (len(frames) + 1))(*frames)
        bench = attempt("bench_new", self.input, attempt("gst_cube_device_find", device), pointers)
        try:
            if pipeline:
                description = (
                    f'cudakernelfilter device={device} ops="{self.ops}"'
                    " ! fakesink name=sink async=false"
                )
                attempt("bench_launch", bench, description, self.input)
            else:
                attempt("bench_load_plan", bench, self.handle)
            yield lambda count: attempt("bench_run", bench, count)
            attempt("bench_read", bench, c_void_p(result))
        finally:
            call("bench_free", bench)
