"""Notices when files that were read have changed."""

import math
import os
import time
from collections.abc import Iterable

# Seconds between looks, so that calls in a row do not each pay for one.
INTERVAL = 0.001
# Files' times move in steps of up to this many seconds.
TICK = 0.01

Stamp = tuple[int, int, int]


def _stamp(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


class Watch:
    """A file that is gone has not changed: what was read of it is still the latest."""

    def __init__(self) -> None:
        self.due = math.inf
        """The `time.monotonic()` from which `has_changed` is worth asking."""
        self.stamps: dict[str, Stamp] = {}

    def add(self, paths: Iterable[str]) -> None:
        for path in paths:
            if stamp := _stamp(path):
                self.stamps.setdefault(path, stamp)
                self.due = 0
                # The caller's next write could otherwise leave the file with the same time.
                time.sleep(min(max(stamp[2] / 1e9 + TICK - time.time(), 0), TICK))

    def has_changed(self) -> bool:
        if known := self.stamps.copy():
            self.due = time.monotonic() + INTERVAL
        changed = {path: new for path, old in known.items() if (new := _stamp(path)) and new != old}
        self.stamps.update(changed)
        return bool(changed)
