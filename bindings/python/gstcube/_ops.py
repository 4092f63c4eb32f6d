"""A chain of ops as a function of arrays."""

import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any, Unpack

from gstcube import _arrays, _core, _devices
from gstcube._devices import Device
from gstcube._errors import FrameError, warn
from gstcube._frame import Frame, Input, frame_of
from gstcube._info import KEPT, Describer, Description, Frozen, Info, freeze, info_of
from gstcube._watch import Watch

MAX_MEMORY = _core.MAX_MEMORY >> 20


def mebibytes(name: str, count: int) -> int:
    if not 0 <= count < 2**43:
        raise ValueError(f"{name} is {count}; give a number of MiB")
    return count << 20


class _Plan:
    def __init__(self, text: str, watch: Watch, info: Info) -> None:
        self.handle, fields, self.per_pixel, warnings, self.files = _core.plan_new(
            os.fsencode(text), info.fields
        )
        self.output = info_of(fields)
        watch.add(self.files)
        for warning in warnings:
            warn(warning)


@dataclass(slots=True)
class _Precedent:
    """What a call found out, which is most of its work when the frame is small. It holds for
    tensors of the same type and form, described alike, until files are due to be looked at."""

    type: type
    pattern: "_core.Pattern"
    description: Frozen
    due: float
    chain: "_core.Chain"
    output: Info


class Ops:
    """A chain in the syntax of `cudakernelfilter`, to be called on arrays or frames.

    It is compiled, and its files are read, at the first call with each shape and description,
    and again once a file has changed. Any number of threads may call it.
    """

    def __init__(self, ops: str, *, device: Device = "auto", max_memory: int = MAX_MEMORY) -> None:
        _core.ops_check(os.fsencode(ops))
        self.text = ops
        self.copies = 0
        """How many inputs had to be copied to the device, or into aligned memory."""
        self._arguments = ops, device, max_memory
        self._device = _devices.find(device)
        self._max_memory = mebibytes("max_memory", max_memory)
        self._warned_of_saturation = False
        self._describer = Describer()
        self._watch = Watch()
        self._last: _Precedent | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        # Nothing here refers to self, so the kernels go as soon as it does.
        plan_for = functools.lru_cache(KEPT)(functools.partial(_Plan, self.text, self._watch))
        limit = self._max_memory

        @functools.lru_cache(KEPT)
        def load(info: Info, stream: "_core.Stream") -> tuple[_Plan, "_core.Chain"]:
            plan = plan_for(info)
            return plan, _core.chain_new(plan.handle, stream, limit)

        self._plan, self._load, self._last = plan_for, load, None

    def __repr__(self) -> str:
        return f"gstcube.Ops({self.text!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        text, device, max_memory = self._arguments
        return functools.partial(Ops, device=device, max_memory=max_memory), (text,)

    def __call__(
        self, array: Any, *, exposure: float | None = None, **description: Unpack[Description]
    ) -> Frame:
        """The result for one image, whose axes are (lines, samples, bands).

        On a GPU the work is queued on the current stream of the array's library, and the call
        returns at once.
        """
        last = self._last
        if (
            last
            and type(array) is last.type
            and exposure is None
            and monotonic() < last.due
            and freeze(description) == last.description
            and (buffer := _core.pattern_borrow(last.pattern, array))
        ):
            return self._result(_core.chain_apply(last.chain, buffer), last.output)

        given = Input(array, self._device, exposure, description, self._describer)
        if monotonic() >= self._watch.due and self._watch.has_changed():
            self._start_afresh()
        plan, chain = self._load(given.info, given.stream)
        if given.lines != given.info.height and not plan.per_pixel:
            raise FrameError(
                "the frame is a strip of an image, and these ops need its other lines too; "
                "give all the frames to Ops.map"
            )
        self._last = self._remember(array, description, given, chain, plan.output)
        self.copies += given.copied
        return self._result(given.apply(chain), plan.output)

    def _remember(
        self, array: Any, description: Description, given: Input, chain: "_core.Chain", output: Info
    ) -> _Precedent | None:
        api = given.in_place and _arrays.exchange_api(array)
        size = given.lines * given.info.line_size
        if not api or not (pattern := _core.pattern_new(api, array, size, given.ordinal)):
            return None
        due = min(self._watch.due, self._describer.watch.due)
        return _Precedent(type(array), pattern, freeze(description), due, chain, output)

    def _result(self, outcome: "_core.Outcome", info: Info) -> Frame:
        (buffer,), reports, copies, saturated = outcome
        frame = frame_of(buffer, info)
        if reports or copies or saturated:
            frame._reports = reports
            self._account(copies, saturated)
        return frame

    def map(
        self,
        frames: Iterable[Frame],
        *,
        exposure: float | None = None,
        **description: Unpack[Description],
    ) -> Iterator[Frame]:
        """The results for a stream of frames, as `cudakernelfilter` would give them.

        Frames may be strips, and an op that needs further lines holds its results until they come.
        """
        if self._watch.has_changed():
            self._start_afresh()
        stream: _Stream | None = None
        for frame in frames:
            if not isinstance(frame, Frame):
                raise TypeError("Ops.map takes frames; gstcube.Frame(array) makes one")
            given = Input(frame, self._device, exposure, description, self._describer)
            if not stream or stream.input is not given.info:
                yield from stream.drain() if stream else ()
                stream = _Stream(self, given)
            results = stream.push(given.copy() if given.must_wait else given.buffer)
            # A shared frame should not wait here while the next one is awaited.
            del frame, given
            yield from results
        yield from stream.drain() if stream else ()

    def _account(self, copies: int, saturated: int) -> None:
        self.copies += copies
        if saturated and not self._warned_of_saturation:
            self._warned_of_saturation = True
            warn(
                f"convert has saturated {saturated} samples that its format cannot hold; use a "
                "smaller scale, or a wider or signed format"
            )


class _Stream:
    """A chain of its own, which keeps lines from one frame to the next."""

    def __init__(self, ops: Ops, first: Input) -> None:
        self.ops = ops
        self.input = first.info
        self.reports: tuple[_core.Report, ...] = ()
        self.plan = ops._plan(first.info)
        self.stream = _core.stream_new(first.ordinal)
        self.chain = _core.chain_new(self.plan.handle, self.stream, ops._max_memory)

    def push(self, buffer: "_core.Buffer") -> list[Frame]:
        frames = self._frames(_core.chain_push(self.chain, buffer))
        # A chain with nothing to do hands its input on, and a result is the caller's to change.
        address = _core.buffer_view(buffer)[0]
        return [frame.copy() if frame.address == address else frame for frame in frames]

    def drain(self) -> list[Frame]:
        return self._frames(_core.chain_drain(self.chain))

    def _frames(self, outcome: "_core.Outcome") -> list[Frame]:
        buffers, reports, copies, saturated = outcome
        frames = [frame_of(buffer, self.plan.output) for buffer in buffers]
        self.reports += reports
        if frames:
            frames[-1]._reports, self.reports = self.reports, ()
        self.ops._account(copies, saturated)
        return frames
