"""Times a warm start: from exec until gst-launch-1.0 has written the first byte of a job's result.

The kernels are in the cache, and the files in the page cache. It takes turns with a program that
only starts the driver, and with a gst-launch-1.0 that has nothing to do.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jobs import BUILD, JOBS, OWN_JOBS, SHAPES, write_inputs
from timing import LAUNCH


def pipeline(job: str, device: str) -> list[str]:
    return [
        *(*LAUNCH, "cudaimagesrc", "location=frame0.hdr", f"device={device}", "!"),
        *("cudakernelfilter", f"ops=calibrate(dark=dark.hdr, white=white.hdr){JOBS[job]}"),
        *("!", "fdsink"),
    ]


def time_first_byte(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout
        first = os.read(process.stdout.fileno(), 1)
        elapsed = time.perf_counter() - start
        process.kill()
    if not first:
        raise SystemExit(f"{command} failed")
    return elapsed * 1e3


def main() -> None:
    every_case = [f"{shape}/{job}" for shape in SHAPES for job in JOBS if job not in OWN_JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="0", help="host, or a GPU's ordinal (default: 0)")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("cases", nargs="*", default=every_case, metavar="SHAPE/JOB")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(every_case):
        parser.error(f"no case {unknown.pop()}; the cases are {' '.join(every_case)}")

    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bare = [*LAUNCH, "fakesrc", "num-buffers=1", "sizetype=fixed", "!", "fdsink"]
        runs = {"gst-launch": (bare, scratch)}
        if args.device != "host":
            driver = [str(BUILD / "benchmarks" / "start-driver"), args.device]
            runs["driver"] = (driver, scratch)
            # Without a client the driver may put the GPU away, and to wake it hides all the rest.
            stack.enter_context(
                subprocess.Popen(driver, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
            )
        for case in args.cases:
            shape, job = case.split("/")
            if not (scratch / shape).exists():
                (scratch / shape).mkdir()
                write_inputs(scratch / shape, SHAPES[shape], 1)
            runs[case] = (pipeline(job, args.device), scratch / shape)

        time_first_byte(bare, scratch)  # Makes GStreamer's registry.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda run: time_first_byte(*run), runs.values()))
        rounds = [[time_first_byte(*run) for run in runs.values()] for _ in range(args.repeats)]

    times = dict(zip(runs, zip(*rounds, strict=True), strict=True))
    own = statistics.median(times.get("driver", [0]))
    print("| Program | Median, ms | Range | More than the driver |\n|---|---|---|---|")
    for name, ms in times.items():
        median = statistics.median(ms)
        more = f"{median - own:.0f}" if name in args.cases else ""
        print(f"| {name} | {median:.0f} | {min(ms):.0f} to {max(ms):.0f} | {more} |")


if __name__ == "__main__":
    main()
