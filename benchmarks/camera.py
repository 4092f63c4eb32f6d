"""Times a line camera from upload to labels on the host, and each mode of upload alone."""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jobs import BUILD, JOBS, Shape, write_inputs
from upload_modes import Mode, time_modes

LINE = Mode(1024, 224)
SHORT_LINE = Mode(64, 16)
SINK = ["!", "fakesink", "name=out", "async=false", "enable-last-sample=false"]
CHAIN = [
    *("cudaimageupload", "name=in", "wavelengths=dark.hdr", "!", "cudakernelfilter"),
    f"ops=calibrate(dark=dark.hdr, white=white.hdr){JOBS['sam']}",
    *("!", "cudaimagedownload"),
]
QUEUE = ["!", "queue", "max-size-buffers=16", "max-size-time=0"]
MEMORIES = {"pool": "the offered pool", "own": "pageable buffers"}


@dataclass
class Camera:
    device: str
    seconds: float

    def play(self, mode: Mode, memory: str, rate: int, frames: int, pipeline: list[str]) -> Any:
        numbers = map(str, (rate, frames, mode.size))
        plugins = os.pathsep.join([str(BUILD / "gst"), os.environ.get("GST_PLUGIN_PATH", "")])
        program = BUILD / "benchmarks" / "time-camera"
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), Shape(mode.width, 1, mode.rows, "bil", 1), 1)
            output = subprocess.check_output(
                [program, memory, *numbers, mode.caps, *pipeline, *SINK],
                cwd=folder,
                env={**os.environ, "GST_PLUGIN_PATH": plugins, "GST_CUBE_DEVICES": self.device},
            )
        return json.loads(output)

    def rate(self) -> None:
        lines = int(self.seconds * (2000 if self.device == "host" else 10000))
        for memory, name in MEMORIES.items():
            for reader, tail in (("another thread", QUEUE), ("the camera's thread", [])):
                rate = lines / self.play(LINE, memory, 0, lines, CHAIN + tail)["elapsed"] * 1e9
                print(f"| {name}, labels read on {reader} | {rate:.0f} lines/s |")

    def latency(self) -> None:
        for memory, name in MEMORIES.items():
            latencies = self.play(LINE, memory, 700, int(1400 * self.seconds), CHAIN)["latencies"]
            median, p99, worst = np.percentile(latencies, [50, 99, 100]) / 1e3
            figures = f"median {median:.0f}, p99 {p99:.0f}, worst {worst:.0f} us"
            print(f"| {name}, at 700 lines/s | {figures} |")

    def upload(self) -> None:
        if self.device != "host":  # which works on the pool's buffers where they are
            time_modes(self.device, self.seconds / 32)

    def memory(self) -> None:
        result = self.play(SHORT_LINE, "own", 0, 1_000_000, CHAIN + QUEUE)
        early, late = (result[key] >> 10 for key in ("early-bytes", "late-bytes"))
        print(f"| memory after 100,000 and 1,000,000 short lines | {early} and {late} KiB |")


def main() -> None:
    every_case = ["rate", "latency", "upload", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="0", help="host, or a GPU's ordinal (default: 0)")
    parser.add_argument("--seconds", type=float, default=2, help="roughly, for each figure")
    parser.add_argument("cases", nargs="*", default=every_case, metavar="CASE")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(every_case):
        parser.error(f"no case {unknown.pop()}; the cases are {' '.join(every_case)}")
    for case in args.cases:
        getattr(Camera(args.device, args.seconds), case)()


if __name__ == "__main__":
    main()
