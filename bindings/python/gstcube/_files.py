"""Reading a cube, and running ops from file to file."""

import contextlib
import itertools
import os
import traceback
from collections.abc import Callable, Iterator
from typing import TypedDict, Unpack

from numpy.typing import ArrayLike

from gstcube import _core, _devices
from gstcube._devices import Device
from gstcube._errors import FileError, warn
from gstcube._frame import Frame, frame_of
from gstcube._info import Info, StrPath, info_of, wavelengths_text
from gstcube._ops import MAX_MEMORY, Ops

WHOLE = 2**31 - 1


class Supplement(TypedDict, total=False):
    """What a file's header lacks, as for `cudaimagesrc`."""

    wavelengths: ArrayLike | StrPath | None
    bad_bands: str | None
    scale: float | None


class Feed:
    """The frames of a file or a glob. While it is open, no writer here replaces those files."""

    def __init__(
        self,
        location: StrPath,
        device: int | None,
        lines: int,
        *,
        wavelengths: ArrayLike | StrPath | None = None,
        bad_bands: str | None = None,
        scale: float | None = None,
    ) -> None:
        text = None if wavelengths is None else wavelengths_text(wavelengths)
        if scale is not None and not 0 < scale < float("inf"):
            raise ValueError(f"the scale is {scale}; give a positive number")
        self.handle: _core.Feed | None
        self.handle, self.length, warning, self.files = _core.feed_new(
            os.fsencode(location), _devices.choose(device), lines, text, bad_bands, scale or 0
        )
        if warning:
            warn(warning)

    def __iter__(self) -> Iterator[Frame]:
        while item := _core.feed_pull(self.handle):
            yield frame_of(item[0], info_of(item[1]))

    def close(self) -> None:
        self.handle = None


def open(path: StrPath, *, device: Device = "auto", **supplement: Unpack[Supplement]) -> Frame:
    """Reads a whole ENVI, TIFF or NPY image, as it is stored."""
    with contextlib.closing(Feed(path, _devices.find(device), WHOLE, **supplement)) as feed:
        if feed.length > 1:
            raise FileError(f"{os.fspath(path)} matches {feed.length} images; name one")
        return next(iter(feed))


def run(
    ops: str,
    source: StrPath,
    destination: StrPath,
    *,
    device: Device = "auto",
    max_memory: int = MAX_MEMORY,
    **supplement: Unpack[Supplement],
) -> None:
    """Streams a file or a glob through the ops, in strips, so that its size does not matter.

    `source` and `destination` are as the locations of `cudaimagesrc` and `cudaimagesink`.
    """
    process(ops, source, destination, device, max_memory, supplement, lambda paths: None)


def process(
    text: str,
    source: StrPath,
    destination: StrPath,
    device: Device,
    max_memory: int,
    supplement: Supplement,
    note_files: Callable[[list[str]], None],
) -> None:
    """`note_files` is told of the files that are read, as they become known."""
    ordinal = _devices.choose(_devices.find(device))
    ops = Ops(text, device=_devices.name_of(ordinal), max_memory=max_memory)
    with contextlib.closing(Feed(source, ordinal, 0, **supplement)) as feed:
        note_files(feed.files)
        writer = _core.writer_new(os.fsencode(destination))
        try:
            for info, frames in itertools.groupby(feed, lambda frame: frame._info):
                note_files(ops._plan(info).files)
                _write_results(writer, ops, ordinal, info, frames)
            _core.writer_finish(writer)
        except BaseException as error:
            # Whoever keeps the exception would keep the files from being written again.
            traceback.clear_frames(error.__traceback__)
            raise
        finally:
            del writer
            ops._plan.cache_clear()


def _write_results(
    writer: "_core.Writer", ops: Ops, ordinal: int, info: Info, frames: Iterator[Frame]
) -> None:
    """Not through `Ops.map`, which copies a frame that the ops leave as it is."""
    plan = ops._plan(info)
    chain = _core.chain_new(plan.handle, _core.stream_new(ordinal), ops._max_memory)
    _core.writer_describe(writer, plan.output.fields)
    for frame in frames:
        _write(writer, ops, _core.chain_push(chain, frame._buffer))
    _write(writer, ops, _core.chain_drain(chain))


def _write(writer: "_core.Writer", ops: Ops, outcome: "_core.Outcome") -> None:
    """Not a closure, which a traceback keeps even when its frames are cleared."""
    buffers, _, copies, saturated = outcome
    ops._account(copies, saturated)
    for buffer in buffers:
        _core.writer_write(writer, buffer)
