"""A result that appears whole or not at all, and the receipt that says what it was made from."""

import contextlib
import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gstcube import _core
from gstcube._devices import HOST, Device
from gstcube._errors import Error, FileError
from gstcube._files import Supplement, process

# Beside the results: their receipts, and those that are being written.
FOLDER = ".gstcube"
# GDAL would believe these over a file that has replaced the one they describe.
GDAL_NOTES = ".aux.xml", ".ovr"
# These change what a file means, also by appearing.
SIDECARS = ".hdr", ".aux.xml"


def _stamp(path: str | Path) -> list[int] | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return [status.st_size, status.st_mtime_ns]


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _list_image(header: Path) -> list[Path]:
    """The files of the image that `header` describes now, if there is one."""
    try:
        return list(map(Path, _core.feed_new(os.fsencode(header), HOST, 1, None, None, 0)[3]))
    except Error:
        return []


def _check_neighbours(targets: list[Path]) -> None:
    """The writer spares other ENVI pairs, but in a draft's folder it has seen none."""
    ours = {f"{target}{suffix}" for target in targets for suffix in ("", *GDAL_NOTES)}
    for target in targets:
        if target.suffix.lower() == ".hdr":
            tied = _list_image(target)
        else:
            tied = [Path(f"{target}.hdr"), Path(f"{target}.HDR")]
        for file in tied:
            if str(file) not in ours and file.exists():
                raise FileError(
                    f"writing {target} would spoil {file}; choose another name, or delete that file"
                )


@dataclass(frozen=True)
class Job:
    ops: str
    source: Path
    destination: Path
    max_memory: int
    supplement: Supplement
    folder: Path
    """The one that relative paths in the ops start from."""

    @property
    def _receipt(self) -> Path:
        return self.destination.parent / FOLDER / f"{self.destination.name}.json"

    @property
    def _order(self) -> Any:
        order = [self.ops, self.source, self.supplement]
        return json.loads(json.dumps(order, default=_plain))

    def is_finished(self) -> bool:
        """Whether this very job made the result, and no file that it read or wrote has changed."""
        try:
            receipt = json.loads(self._receipt.read_bytes())
        except (FileNotFoundError, ValueError):
            return False
        return bool(receipt["order"] == self._order) and all(
            _stamp(self.folder / path) == stamp for path, stamp in receipt["files"].items()
        )

    def carry_out(self, device: Device) -> None:
        drafts = self._receipt.with_suffix(".partial")
        shutil.rmtree(drafts, ignore_errors=True)  # what a killed worker has left
        drafts.mkdir(parents=True, exist_ok=True)
        # A worker that was given up for dead may still be writing, so each has its own.
        draft = Path(tempfile.mkdtemp(dir=drafts))
        try:
            stamps = self._write(draft / self.destination.name, device)
            stamps |= self._move_in(draft, [file for file, stamp in stamps.items() if stamp])
            (draft / "receipt").write_text(json.dumps({"order": self._order, "files": stamps}))
            (draft / "receipt").replace(self._receipt)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            with contextlib.suppress(OSError):
                drafts.rmdir()

    def _write(self, path: Path, device: Device) -> dict[str, list[int] | None]:
        """Returns the stamps that the inputs had before they were read."""
        stamps: dict[str, list[int] | None] = {}

        def note(files: list[str]) -> None:
            for file in set(files) - set(stamps):
                if not os.path.isabs(file) and not Path.cwd().samefile(self.folder):
                    raise FileError(
                        f"a worker would read {file} from {Path.cwd()}, not from {self.folder}; "
                        "give an absolute path"
                    )
                for suffix in "", *SIDECARS:
                    stamps.setdefault(file + suffix, _stamp(file + suffix))

        location = str(path).replace("%", "%%")
        process(self.ops, self.source, location, device, self.max_memory, self.supplement, note)
        return stamps

    def _move_in(self, draft: Path, inputs: list[str]) -> dict[str, list[int] | None]:
        # The named file goes first and comes last, so it is never there beside another run's.
        files = sorted(draft.iterdir(), key=lambda file: file.name == self.destination.name)
        targets = [self.destination.with_name(file.name) for file in files]
        for target in filter(Path.exists, targets):
            if any(map(target.samefile, inputs)):
                raise FileError(f"cannot write {target}, since it is an input; choose another name")
        _check_neighbours(targets)
        for file in files:
            _flush(file)

        self.destination.unlink(missing_ok=True)
        for target in targets:
            for suffix in GDAL_NOTES:
                Path(f"{target}{suffix}").unlink(missing_ok=True)
        for file, target in zip(files, targets, strict=True):
            file.replace(target)
        return {str(target): _stamp(target) for target in targets}


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else np.asarray(value).tolist()
