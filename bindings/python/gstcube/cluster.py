"""Runs ops over many files on a Dask cluster. It needs `pip install gstcube[dask]`."""

import errno
import functools
import glob
import itertools
import os
import socket
import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from distributed import Client, as_completed
from tqdm.auto import tqdm

from gstcube import _core, _errors
from gstcube._devices import Device, devices
from gstcube._errors import FileError, warn
from gstcube._files import Supplement
from gstcube._info import StrPath
from gstcube._ops import MAX_MEMORY, Ops
from gstcube._receipts import Job

__all__ = ["Report", "run_all"]


@dataclass
class Report:
    """The results, in the order of their sources."""

    made: list[Path]
    skipped: list[Path]
    """Those that an earlier run had finished."""


def run_all(
    client: Client,
    ops: str,
    sources: StrPath | Iterable[StrPath],
    destination: StrPath | Callable[[Path], StrPath],
    *,
    progress: bool = True,
    max_memory: int = MAX_MEMORY,
    **supplement: Unpack[Supplement],
) -> Report:
    """Does `gstcube.run` for each source whose result is not there yet, one device per worker.

    `sources` is a glob or a list. `destination` has `%s` for a source's name, or is a function of
    its path. A file that fails stops no other; an `ExceptionGroup` at the end has all the errors.
    """
    Ops(ops, max_memory=max_memory)
    jobs = [
        Job(ops, source, result, max_memory, supplement, Path.cwd())
        for result, source in _pair_up(_list(sources), destination).items()
    ]
    futures = dict(zip(client.map(_work, jobs, pure=False), jobs, strict=True))
    made: dict[Path, bool] = {}
    failures = []
    try:
        for future in tqdm(
            as_completed(futures), total=len(jobs), unit="file", disable=not progress
        ):
            job = futures.pop(future)
            try:
                made[job.destination], warnings = future.result()
            except Exception as error:
                error.add_note(f"while processing {job.source}")
                failures.append(error)
                continue
            for warning in warnings:
                warn(f"{job.source}: {warning}")
    finally:
        client.cancel(list(futures))

    if failures:
        raise ExceptionGroup(
            f"{len(failures)} of {len(jobs)} files failed; a rerun skips the others", failures
        )
    results = [job.destination for job in jobs]
    return Report(
        [path for path in results if made[path]], [path for path in results if not made[path]]
    )


def _list(sources: StrPath | Iterable[StrPath]) -> list[Path]:
    if isinstance(sources, str | os.PathLike):
        pattern = os.fspath(sources)
        sources = (
            [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
        )
        if not sources:
            raise FileError(f"no file matches {pattern}. Check the path")
    return [Path(source).absolute() for source in sources]


def _locate(pattern: StrPath, source: Path) -> str:
    writer = _core.writer_new(os.fsencode(pattern))
    return os.fsdecode(_core.writer_locate(writer, os.fsencode(source)))


def _identify(path: Path) -> Path:
    """The same for both files of an ENVI pair."""
    if path.suffix.lower() in (".tif", ".tiff", ".npy", ".csv"):
        return path
    return path.with_name(_locate("%s.hdr", path))


def _pair_up(
    sources: list[Path], destination: StrPath | Callable[[Path], StrPath]
) -> dict[Path, Path]:
    """Each result's source."""
    name = destination if callable(destination) else functools.partial(_locate, destination)
    inputs = {source.resolve() for source in sources}
    readers = {_identify(source): source for source in inputs}
    writers: dict[Path, Path] = {}
    pairs: dict[Path, Path] = {}
    for source in sources:
        result = Path(name(source)).resolve()
        image = _identify(result)
        # Whether it clashes with its own source is known once that is open.
        if result in inputs or readers.get(image) not in (None, source.resolve()):
            raise FileError(f"{result} is both a source and a result; write to another folder")
        if image in writers:
            raise FileError(
                f"{writers[image]} and {source} would both be written to {result}; put %s in the "
                "destination, or give a function that names each result"
            )
        pairs[result] = writers[image] = source
    return pairs


def _work(job: Job) -> tuple[bool, list[str]]:
    """On a worker. Returns whether the result had to be made, and the warnings."""
    if job.is_finished():
        return False, []
    with _claiming:
        device, _ = _own_device()
    warnings: list[str] = []
    token = _errors.collected.set(warnings)
    try:
        job.carry_out(device)
    finally:
        _errors.collected.reset(token)
    return True, warnings


def _claim(choices: list[Device]) -> tuple[Device, socket.socket]:
    """The device with the fewest workers on this machine, and what holds this one's place there.

    A place is a name in the abstract namespace, where no one listens: it is taken atomically, and
    is free again the moment its worker dies.
    """
    # Workers that see the GPUs in different orders were each meant to take their first.
    view = zlib.crc32(os.fsencode(os.environ.get("CUDA_VISIBLE_DEVICES", "")))
    place = socket.socket(socket.AF_UNIX)
    for turn, device in enumerate(itertools.cycle(choices)):
        try:
            place.bind(f"\0gstcube-worker-{os.getuid()}-{view}-{device}-{turn // len(choices)}")
            return device, place
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise AssertionError("there is always a device")


_claiming = threading.Lock()


@functools.cache
def _own_device() -> tuple[Device, socket.socket]:
    return _claim([*devices()])
