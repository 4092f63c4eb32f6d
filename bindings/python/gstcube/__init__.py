"""Hyperspectral cubes on the GPU: chains of ops, files, and frames shared between processes."""

from gstcube._core import VERSION
from gstcube._devices import devices, empty_cache
from gstcube._errors import (
    CubeWarning,
    Error,
    FileError,
    FrameError,
    OpsError,
    OutOfMemoryError,
    PeerError,
)
from gstcube._files import open, run
from gstcube._frame import Frame
from gstcube._info import Description
from gstcube._ops import Ops
from gstcube._sharing import Connection, Publisher, connect

__version__ = VERSION
__all__ = [
    "Connection",
    "CubeWarning",
    "Description",
    "Error",
    "FileError",
    "Frame",
    "FrameError",
    "Ops",
    "OpsError",
    "OutOfMemoryError",
    "PeerError",
    "Publisher",
    "connect",
    "devices",
    "empty_cache",
    "open",
    "run",
]
