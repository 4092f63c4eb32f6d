"""What the C library's errors and warnings become."""

import inspect
import warnings
from contextvars import ContextVar


class Error(Exception):
    """The base of this package's errors. The message names the cause and, if it can, the cure."""


class OpsError(Error, ValueError):
    """A chain is malformed, does not suit its input, or does not compile."""


class FrameError(Error, ValueError):
    """An array, or what is said of it, does not make a usable frame."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class PeerError(Error, ConnectionError):
    """Another process has died, refused, or broken the protocol."""


class OutOfMemoryError(Error, MemoryError):
    """A device, or the memory that an op is allowed, is full."""


class CubeWarning(UserWarning):
    """Something that an element would post as a warning."""


for _class in Error, *Error.__subclasses__(), CubeWarning:
    _class.__module__ = "gstcube"  # as tracebacks should name them

# Where a task on a cluster collects its warnings, for the process that submitted it.
collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def warn(message: str) -> None:
    """Warns at the first line on the stack that is not this package's."""
    if (messages := collected.get()) is not None:
        messages.append(message)
        return
    caller, level = inspect.currentframe(), 1
    while caller and caller.f_globals.get("__package__") == __package__:
        caller, level = caller.f_back, level + 1
    warnings.warn(message, CubeWarning, stacklevel=level)
