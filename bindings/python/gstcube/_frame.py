"""A frame, and the way from any array to one."""

import operator
import os
import threading
from collections.abc import Mapping
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gstcube import _arrays, _core, _devices
from gstcube._devices import HOST, Device
from gstcube._errors import FrameError
from gstcube._info import (
    Describer,
    Description,
    Info,
    info_of,
    strides_of,
)

NO_TIME = 2**64 - 1


class Frame:
    """An image, or a strip of its lines, on a device. Its axes are (lines, samples, bands).

    `torch.from_dlpack` and `cupy.from_dlpack` take it without a copy, and `numpy.asarray` takes it
    from any device. `Frame(array, ...)` copies an array or another frame.
    """

    __slots__ = (
        "__weakref__",
        "_address",
        "_buffer",
        "_info",
        "_lent",
        "_lines",
        "_messages",
        "_ordinal",
        "_read_only",
        "_reports",
    )

    _buffer: "_core.Buffer"
    _info: Info
    _address: int
    _lines: int
    _ordinal: int
    _read_only: bool
    _lent: bool  # another library may write to it
    _messages: tuple[dict[str, Any], ...]
    _reports: "tuple[_core.Report, ...]"  # those that have not been read into messages

    def __init__(
        self,
        array: Any,
        *,
        device: Device = "auto",
        exposure: float | None = None,
        **description: Unpack[Description],
    ) -> None:
        given = Input(array, _devices.find(device), exposure, description, None)
        self._hold(given.start_copy(), given.info, False)
        given.finish(self._buffer)

    def _hold(self, buffer: "_core.Buffer", info: Info, read_only: bool) -> "Frame":
        self._buffer = buffer
        self._info = info
        self._address, size, self._ordinal = _core.buffer_view(buffer)
        self._lines = size // info.line_size
        self._read_only = read_only
        self._lent = False
        self._messages = self._reports = ()
        return self

    def _settled(self) -> "_core.Buffer":
        """The buffer, for work that must follow whatever other libraries have done to it."""
        if self._lent and self._ordinal != HOST:
            _core.buffer_note_writes(self._buffer)
        return self._buffer

    @property
    def shape(self) -> tuple[int, int, int]:
        return self._lines, self._info.width, self._info.bands

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._info.dtype

    @property
    def layout(self) -> str:
        """The order of the samples in memory: "bip", "bil" or "bsq"."""
        return self._info.layout

    @property
    def device(self) -> Literal["host"] | int:
        return _devices.name_of(self._ordinal)

    @property
    def address(self) -> int:
        """Of the first sample, on the device."""
        return self._address

    @property
    def read_only(self) -> bool:
        """Whether another process may be reading it."""
        return self._read_only

    @property
    def height(self) -> int:
        """The lines of the whole image, or 0 if it is endless."""
        return self._info.height

    @property
    def wavelengths(self) -> NDArray[np.float64] | None:
        """Each band's centre, in nm."""
        return self._numbers("wavelengths")

    @property
    def fwhm(self) -> NDArray[np.float64] | None:
        """Each band's width, in nm."""
        return self._numbers("fwhm")

    def _numbers(self, field: str) -> NDArray[np.float64] | None:
        numbers = self._info.fields.get(field)
        return None if numbers is None else np.array(numbers, np.float64)

    @property
    def band_names(self) -> tuple[str, ...] | None:
        return self._info.fields.get("band-names")

    @property
    def class_names(self) -> tuple[str, ...] | None:
        """The name of each label, from 0."""
        return self._info.fields.get("class-names")

    @property
    def bad_bands(self) -> NDArray[np.bool_]:
        """True for each band that is marked bad."""
        return np.isin(np.arange(self._info.bands) + 1, self._info.fields.get("bad-bands", ()))

    @property
    def no_data(self) -> float | None:
        """The stored value of a missing sample, besides NaN."""
        return self._info.fields.get("no-data")

    @property
    def scale(self) -> float:
        """A stored sample divided by this is its value."""
        return float(self._info.fields.get("scale", 1))

    @property
    def map_info(self) -> str | None:
        """ENVI's `map info`, without the braces."""
        return self._info.fields.get("map-info")

    @property
    def number(self) -> int:
        """Counts the source's frames from 0."""
        return _core.buffer_meta(self._buffer)[0]

    @property
    def first_line(self) -> int:
        """The line of the image at which it starts."""
        return _core.buffer_meta(self._buffer)[1]

    @property
    def exposure(self) -> float | None:
        """In milliseconds."""
        return _core.buffer_meta(self._buffer)[2] or None

    @property
    def capture_time(self) -> int | None:
        """In nanoseconds since the Unix epoch."""
        time = _core.buffer_meta(self._buffer)[3]
        return None if time == NO_TIME else time

    @property
    def source(self) -> str | None:
        """The path of the file that it came from."""
        path = _core.buffer_meta(self._buffer)[4]
        return None if path is None else os.fsdecode(path)

    @property
    def messages(self) -> tuple[dict[str, Any], ...]:
        """What the ops that made it have reported, such as each mean's pixel count."""
        if reports := self._reports:
            self.messages = tuple(each for report in reports for each in _core.report_read(report))
        return self._messages

    @messages.setter
    def messages(self, messages: tuple[dict[str, Any], ...]) -> None:
        self._messages, self._reports = messages, ()

    def copy(self, device: Device = "auto") -> "Frame":
        """A writable frame that holds no producer back; by default on the same device."""
        frame = Frame(self, device=self.device if device == "auto" else device)
        frame._messages, frame._reports = self._messages, self._reports
        return frame

    def synchronize(self) -> None:
        """Waits until its samples are there. Nothing but a timer needs this."""
        _core.buffer_synchronize(self._buffer)

    def __repr__(self) -> str:
        return (
            f"<gstcube.Frame {self.shape} {self.dtype} {self.layout} on "
            f"{'the host' if self._ordinal == HOST else f'GPU {self._ordinal}'}>"
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A view on the host, and a copy from a GPU. NumPy sees to `dtype`."""
        size = self.dtype.itemsize
        strides = tuple(size * step for step in strides_of(self.layout, *self.shape))
        if self._ordinal == HOST:
            self._lent |= not (self._read_only or copy)
            array = np.asarray(_View(self, strides))
            return array.copy("K") if copy else array
        if copy is False:
            raise ValueError("the frame is on a GPU, so NumPy needs a copy of it")
        samples = np.empty(self._lines * self._info.line_size, np.uint8)
        _core.buffer_read(self._settled(), samples.ctypes.data, _devices.own_stream(self._ordinal))
        return np.ndarray(self.shape, self.dtype, samples, 0, strides)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_arrays.DL_CPU, 0) if self._ordinal == HOST else (_arrays.DL_CUDA, self._ordinal)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        frame = self
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            frame = self._copy_for(dl_device or self.__dlpack_device__(), copy)
        if stream == -1 or frame._ordinal == HOST:
            stream = None
        elif stream is None:
            stream = _arrays.LEGACY_STREAM
        buffer = frame._settled()
        frame._lent |= not frame._read_only
        info = frame._info
        shape = frame._lines, info.width, info.bands
        return _core.dlpack_export(
            buffer,
            info.kind,
            shape,
            strides_of(info.layout, *shape),
            stream,
            max_version is not None and max_version[0] >= 1,
            frame._read_only,
            frame is not self,
        )

    def _copy_for(self, device: tuple[int, int], allowed: bool | None) -> "Frame":
        if allowed is False or device[0] not in (_arrays.DL_CPU, _arrays.DL_CUDA):
            raise BufferError(f"{self!r} cannot be had on DLPack's device {device} that way")
        return self.copy("host" if device[0] == _arrays.DL_CPU else int(device[1]))

    def __reduce__(self) -> tuple[Any, ...]:
        meta = _core.buffer_meta(self._buffer)
        order = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}[self.layout]
        samples = np.array(self).transpose(order).tobytes()
        return _unpickle, (samples, self._info.fields, meta, self.messages)


class _View:
    """Shows NumPy a frame on the host, and keeps it for as long as the array lives."""

    def __init__(self, frame: Frame, strides: tuple[int, ...]) -> None:
        self.frame = frame
        self.__array_interface__ = {
            "version": 3,
            "shape": frame.shape,
            "typestr": frame.dtype.str,
            "data": (frame.address, frame.read_only),
            "strides": strides,
        }


def frame_of(buffer: "_core.Buffer", info: Info, read_only: bool = False) -> Frame:
    return object.__new__(Frame)._hold(buffer, info, read_only)


def _unpickle(
    samples: bytes, fields: dict[str, Any], meta: "_core.Meta", messages: tuple[dict[str, Any], ...]
) -> Frame:
    info, ordinal = info_of(fields), _devices.choose(None)
    plain = _core.buffer_wrap(
        np.frombuffer(samples, "u1").ctypes.data, len(samples), ordinal, False
    )
    labelled = _core.buffer_with_meta(plain, len(samples) // info.line_size, meta)
    frame = frame_of(_core.buffer_copy(labelled, _devices.own_stream(ordinal)), info)
    frame.messages = messages
    return frame


class Input:
    """A frame or an array, as a buffer for work on `stream` that is queued before `finish`."""

    __slots__ = (
        "buffer",
        "copied",
        "in_place",
        "info",
        "lines",
        "must_wait",
        "ordinal",
        "owner",
        "stream",
    )

    def __init__(
        self,
        array: Any,
        device: int | None,
        exposure: float | None,
        description: Mapping[str, Any],
        describer: Describer | None,
    ) -> None:
        self.must_wait = self.copied = False
        self.in_place = False
        """The buffer is the array's own samples, and any thread would be given this stream."""
        if isinstance(array, Frame):
            # Its tensors' streams are unknown, and their next write must not overtake this read.
            self.must_wait = array._lent and array._ordinal != HOST
            info, self.lines, self.buffer = array._info, array._lines, array._settled()
            self.ordinal = _devices.choose(device, array._ordinal)
            self.stream = _devices.own_stream(self.ordinal)
        else:
            info = self._borrow(array, device)
            self.lines = info.height
        self.info = (describer or Describer()).describe(info, description) if description else info
        if exposure is not None:
            self.buffer = with_meta(self.buffer, self.lines, exposure=exposure)

    def _borrow(self, array: Any, device: int | None) -> Info:
        self.owner, address, info, holder, handle = _arrays.locate(array)
        size = info.height * info.line_size
        if holder == HOST:
            self.ordinal = _devices.choose(device)
            self.stream = _devices.own_stream(self.ordinal)
            self.in_place = self.owner is array and self.ordinal == HOST
            # The GPU reads it faster than it could be staged.
            self.copied = self.ordinal != HOST and _arrays.is_pinned(self.owner)
            direct = self.copied or self.ordinal == HOST
            self.buffer = _core.buffer_wrap(address, size, self.ordinal, direct)
            return info

        # On the array's own stream, its library's later work and its reuse come after ours.
        self.ordinal = _devices.choose(device, holder)
        self.must_wait = handle == _arrays.UNKNOWN_STREAM
        self.stream = _devices.foreign_stream(
            holder,
            max(handle, 0),
            threading.get_ident() if handle == _arrays.PER_THREAD_STREAM else 0,
        )
        self.buffer = _core.buffer_wrap(address, size, holder, True)
        if self.ordinal != holder:
            self.buffer = self.copy()
            self.stream = _devices.own_stream(self.ordinal)
        else:
            self.in_place = self.owner is array and handle != _arrays.PER_THREAD_STREAM
        return info

    def finish(self, result: "_core.Buffer") -> "_core.Buffer":
        """Waits until the array may be changed."""
        if self.must_wait or self.copied:
            _core.buffer_synchronize(result)
        return result

    def start_copy(self) -> "_core.Buffer":
        return _core.buffer_copy(self.buffer, self.stream)

    def copy(self) -> "_core.Buffer":
        return self.finish(self.start_copy())

    def apply(self, chain: "_core.Chain") -> "_core.Outcome":
        if not self.copied:
            outcome = _core.chain_apply(chain, self.buffer)
            self.finish(outcome[0][0])
            return outcome
        copy = self.start_copy()
        try:
            return _core.chain_apply(chain, copy)
        finally:
            self.finish(copy)


def with_meta(
    buffer: "_core.Buffer",
    lines: int,
    *,
    number: int | None = None,
    first_line: int | None = None,
    exposure: float | None = None,
    capture_time: int | None = None,
) -> "_core.Buffer":
    """The same samples, with what is given in place of what the buffer says."""
    if exposure is not None and not 0 < exposure < float("inf"):
        raise FrameError(f"the exposure is {exposure}; give a positive time in milliseconds")
    if not (0 <= (number or 0) <= NO_TIME and 0 <= (capture_time or 0) <= NO_TIME):
        raise FrameError("a frame's number and capture time must be from 0 to 2**64 - 1")
    old = _core.buffer_meta(buffer)
    meta = (
        old[0] if number is None else operator.index(number),
        old[1] if first_line is None else first_line,
        old[2] if exposure is None else exposure,
        old[3] if capture_time is None else operator.index(capture_time),
        old[4],
    )
    return _core.buffer_with_meta(buffer, lines, meta)
