"""Devices by ordinal, and streams on them."""

import atexit
import functools
from typing import Literal

from gstcube import _core

Device = Literal["auto", "host"] | int
HOST = -1

# Registered first, so that it runs after the handlers of whoever uses the package.
atexit.register(_core.abandon)


def name_of(ordinal: int) -> Literal["host"] | int:
    return "host" if ordinal == HOST else ordinal


def devices() -> list[Literal["host"] | int]:
    """The devices that may be used: `GST_CUBE_DEVICES`, else every usable GPU, else the host."""
    return [name_of(ordinal) for ordinal in _core.allowed_devices()]


def empty_cache() -> None:
    """Gives back the memory that is being kept for later frames."""
    for ordinal in {HOST, *_core.allowed_devices()}:
        _core.trim(ordinal)


@functools.lru_cache(typed=True)
def find(device: Device) -> int | None:
    """The ordinal, or None for "auto"."""
    return None if device == "auto" else _core.find_device(str(device))


@functools.cache
def choose(wanted: int | None, holder: int | None = None) -> int:
    """Where to work on samples that are resident on `holder`, or in plain host memory."""
    if wanted is not None:
        return wanted
    allowed = _core.allowed_devices()
    return holder if holder is not None and holder in allowed else allowed[0]


@functools.cache
def own_stream(ordinal: int) -> "_core.Stream":
    return _core.stream_new(ordinal)


@functools.lru_cache(256)
def foreign_stream(ordinal: int, handle: int, thread: int) -> "_core.Stream":
    """`thread` tells apart the streams that CUDA's per-thread handle stands for."""
    return _core.stream_new(ordinal, handle)
