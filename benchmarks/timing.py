"""The steady time of a frame, in this process or in a gst-launch-1.0."""

import math
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jobs import BUILD

LAUNCH = ["gst-launch-1.0", "-q", f"--gst-plugin-path={BUILD / 'gst'}"]

# Does so many frames, waits for the last, and returns the seconds that it took.
Batch = Callable[[int], float]


def clocked(run: Callable[[int], Any]) -> Batch:
    def batch(count: int) -> float:
        start = time.perf_counter()
        run(count)
        return time.perf_counter() - start

    return batch


def measure(batch: Batch, seconds: float) -> float:
    """Microseconds a frame: the median of three batches, which take about `seconds` in all."""
    # A second call may still compile: that is where statistics turn to cuSOLVER.
    batch(2)
    once = batch(1)
    if once > seconds:
        return once * 1e6
    # Frames overlap, so a batch has several.
    count = 8
    if count * once < seconds / 4:
        # One frame alone can take many times as long as one of a row.
        pilot = math.ceil(seconds / 8 / once)
        count = max(count, math.ceil(seconds / 4 / batch(pilot) * pilot))
    return statistics.median(batch(count) for _ in range(3)) / count * 1e6


class Launch:
    """A gst-launch-1.0 whose pipeline ends in stopwatch.c. It is idle between batches."""

    def __init__(self, pipeline: Sequence[str], warm_up: int, folder: Path | None = None) -> None:
        plugin = f"--gst-plugin-load={BUILD / 'benchmarks' / 'libgstcubebench.so'}"
        self.process = subprocess.Popen(
            [*LAUNCH, "--no-position", plugin, *pipeline, "!", "stopwatch"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.await_batch()
        self.batch(warm_up)

    def await_batch(self) -> float:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            raise RuntimeError("gst-launch-1.0 failed")
        return int(line) / 1e9

    def batch(self, count: int) -> float:
        print(count, file=self.process.stdin, flush=True)
        return self.await_batch()

    def close(self) -> None:
        self.process.communicate()
