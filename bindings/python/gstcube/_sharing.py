"""Frames from and to other processes."""

import contextlib
import functools
import gc
import math
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from types import TracebackType
from typing import Any, Literal, Self, Unpack

from gstcube import _core, _devices
from gstcube._devices import HOST, Device
from gstcube._errors import Error, warn
from gstcube._frame import Frame, Input, frame_of, with_meta
from gstcube._info import KEPT, Describer, Description, Info, StrPath, info_of
from gstcube._ops import mebibytes

# Seconds that the library waits at a time: Python handles signals only between its calls.
SLICE = 0.05
# Seconds without a frame after which a consumer looks at whether it is itself the cause.
PATIENCE = 2.0


def _wait(attempt: Callable[[float], bool], timeout: float | None, awaited: str) -> None:
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    while not attempt(min(SLICE, deadline - time.monotonic())):
        if time.monotonic() >= deadline:
            raise TimeoutError(f"{awaited} within {timeout:g} s")


class Connection:
    """An iterator over a producer's frames: see `connect`."""

    def __init__(
        self,
        address: StrPath = "default",
        *,
        leaky: bool = False,
        device: Device = "auto",
        timeout: float | None = None,
        reconnect: bool = False,
    ) -> None:
        self.address = os.fspath(address)
        self._leaky, self._timeout, self._reconnect = leaky, timeout, reconnect
        self._lock = threading.RLock()
        self._info: Info
        self._changes = 0
        self._warned = False
        self._last_counters: dict[str, int] = {}
        path, ordinal = os.fsencode(address), _devices.find(device)
        self._client: _core.Client | None = (
            _core.client_new(path, leaky)
            if ordinal is None
            else _core.client_new(path, leaky, ordinal)
        )
        try:
            self._join(timeout)
        except BaseException:
            self.close()
            raise

    def _join(self, timeout: float | None) -> None:
        _wait(
            lambda seconds: not self._client or _core.client_connect(self._client, seconds),
            timeout,
            f"no producer appeared at {self.address}",
        )
        self._lost = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        frame = self.receive(self._timeout)
        if frame is None:
            raise StopIteration
        return frame

    def receive(self, timeout: float | None = None) -> Frame | None:
        """The next frame, or None at the end. After a `TimeoutError` it can be called again."""
        start, waited, checked = time.monotonic(), 0.0, False
        while self._client:
            if self._lost:
                self._join(timeout)
                start, waited = time.monotonic(), 0.0
            seconds = SLICE if timeout is None else min(SLICE, timeout - waited)
            with self._lock:
                news = self._client and _core.client_next(
                    self._client, seconds, self._reconnect, self._changes
                )
                if isinstance(news, tuple):
                    buffer, changes, fields = news
                    if fields:
                        self._info, self._changes = info_of(fields), changes
                    return frame_of(buffer, self._info, True)
            waited = time.monotonic() - start
            if news == "end":
                self.close()
            elif news == "lost":
                self._lost = True
                warn(f"the producer at {self.address} has died or failed; waiting for the next")
            elif timeout is not None and waited >= timeout:
                raise TimeoutError(f"no frame came from {self.address} within {timeout:g} s")
            elif waited > PATIENCE and not checked:
                checked = True
                self._check_held()
        return None

    def _check_held(self) -> None:
        def count() -> int:
            with self._lock:
                return _core.client_count_held(self._client) if self._client else 0

        if count() >= _core.FEW_FRAMES:
            gc.collect()
        if (held := count()) < _core.FEW_FRAMES:
            return
        cause = f"this process holds {held} frames from {self.address}, or arrays made of them"
        cure = "keep frame.copy() instead"
        if self._leaky and threading.active_count() == 1:
            raise Error(f"{cause}, and a leaky consumer then gets no more; {cure}")
        if not self._warned:
            self._warned = True
            limit = f"{_core.FEW_FRAMES} frames" if self._leaky else "its max-backlog"
            warn(f"nothing comes while {cause}. A producer lends no more than {limit}; {cure}")

    @property
    def counters(self) -> dict[str, int]:
        """`frames`, `dropped` by leaky, `copies`, and `imports` of allocations."""
        if client := self._client:
            counters = _core.client_counters(client)
            del counters["consumers"]
            self._last_counters = counters
        return dict(self._last_counters)

    def close(self) -> None:
        """Leaves the stream, from any thread. Frames that were taken stay valid."""
        self._last_counters = self.counters
        self._client = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(
    address: StrPath = "default",
    *,
    leaky: bool = False,
    device: Device = "auto",
    timeout: float | None = None,
    reconnect: bool = False,
) -> Connection:
    """Waits for a `cudaipcsink` or a `Publisher`, and gives its frames from then on, read-only.

    With `leaky` each frame is the newest. `timeout` is the seconds to wait for the producer, and
    for each frame. A producer's death is a `PeerError`, unless `reconnect` waits for the next.
    """
    return Connection(address, leaky=leaky, device=device, timeout=timeout, reconnect=reconnect)


class Publisher:
    """Offers frames to `connect` and `cudaipcsrc` in other processes.

    A `live` one waits for no consumer. With `endless`, the arrays are the successive lines of one
    scan, and not an image each. The other arguments are `cudaipcsink`'s.
    """

    def __init__(
        self,
        address: StrPath = "default",
        *,
        live: bool = False,
        endless: bool = False,
        device: Device = "auto",
        backend: Literal["auto", "vmm", "pool", "legacy", "memfd"] = "auto",
        wait_for_consumers: int | None = None,
        max_backlog: int = _core.MAX_BACKLOG >> 20,
        group: str | None = None,
    ) -> None:
        self.address = os.fspath(address)
        self._device = _devices.find("host" if backend == "memfd" else device)
        self._endless = endless
        self._describer = Describer()
        self._lock = threading.RLock()
        self._info: Info | None = None
        self._number = self._line = self._copies = 0
        self._last_counters: dict[str, int] = {}
        # A list, so that the address is given up at exit too, and at once on closing.
        self._servers = [
            _core.server_new(
                os.fsencode(address),
                group,
                backend,
                live,
                -1 if wait_for_consumers is None else wait_for_consumers,
                mebibytes("max_backlog", max_backlog),
            )
        ]
        weakref.finalize(self, _drop, self._servers)

    @property
    def _server(self) -> "_core.Server | None":
        return next(iter(self._servers), None)

    def send(
        self,
        array: Any,
        *,
        number: int | None = None,
        exposure: float | None = None,
        capture_time: int | None = None,
        timeout: float | None = None,
        **description: Unpack[Description],
    ) -> None:
        """Sends a copy of an array, or a frame itself, which is read-only from then on.

        Unless the stream is live, this waits for the first consumer, and for slow ones.
        """
        given = Input(array, self._device, None, description, self._describer)
        if isinstance(array, Frame):
            # Through an array that was made of it, it could change while consumers read it.
            copied = array._lent or array._ordinal != given.ordinal
            array._read_only |= not copied
        else:
            # The server copies what is not its own: on the host at once, but on a GPU out of turn.
            copied = given.ordinal != HOST
        buffer = given.copy() if copied else given.buffer

        with self._lock:
            buffer = with_meta(
                buffer,
                given.lines,
                number=self._count(buffer) if number is None else number,
                first_line=self._line if self._endless else None,
                exposure=exposure,
                capture_time=capture_time,
            )
            self._announce(given.info)
            _wait(
                lambda seconds: _core.server_send(self._server, buffer, seconds),
                timeout,
                f"no consumer took a frame from {self.address}",
            )
            self._number = _core.buffer_meta(buffer)[0] + 1
            self._line += given.lines
            self._copies += copied

    def _count(self, buffer: "_core.Buffer") -> int:
        """A frame keeps its source's number, and so its gaps, unless that would be a step back."""
        return max(self._number, _core.buffer_meta(buffer)[0])

    def _announce(self, info: Info) -> None:
        if self._endless:
            info = _without_end(info)
        if info is not self._info:
            self._info = None  # in case of an interrupt
            _core.server_describe(self._server, info.fields)
            self._info = info

    @property
    def counters(self) -> dict[str, int]:
        """`frames` sent, `dropped` while no one listened, `copies`, and `consumers` now."""
        if server := self._server:
            counters = _core.server_counters(server)
            counters["copies"] += self._copies
            del counters["imports"]
            self._last_counters = counters
        return dict(self._last_counters)

    def close(self, timeout: float | None = None) -> None:
        """Ends the stream, once its consumers have been sent every frame."""
        try:
            _wait(
                lambda seconds: not self._server or _core.server_finish(self._server, seconds),
                timeout,
                f"a consumer did not take the last frames from {self.address}",
            )
        finally:
            self._release()

    def _release(self) -> None:
        self._last_counters = {**self.counters, "consumers": 0}
        self._servers.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """After an error, consumers get one too. Ctrl-C is an end, but waits for no one."""
        if exception is None:
            self.close()
            return
        if _is_failure(exception) and self._server:
            _core.server_abort(self._server)
        self._release()


def _is_failure(exception: BaseException | None) -> bool:
    if isinstance(exception, SystemExit):
        return bool(exception.code)
    return isinstance(exception, Exception)


def _drop(servers: list["_core.Server"]) -> None:
    """For a publisher that was never closed, perhaps since an error is ending the program."""
    if servers and _is_failure(getattr(sys, "last_value", None)):
        with contextlib.suppress(Error):  # it is a parent's
            _core.server_abort(servers[0])
    servers.clear()


@functools.lru_cache(KEPT)
def _without_end(info: Info) -> Info:
    return info_of({**info.fields, "height": 0})
