"""Times a file in the page cache to a result file: gst-launch-1.0 against Spectral Python.

Each is a whole process, and they take turns, on the file and on one of ten times the lines. Their
results must agree. Other work on the machine only ever adds time, so each figure is the least of
its runs: by the clock and, in brackets, of all cores together.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import spectral
from jobs import BUILD, JOBS, Shape, write_inputs

PEER = "Spectral Python"
# Seconds on the clock, and of all cores.
Times = tuple[float, float]


def with_spectral_python(job: str, source: str) -> None:
    """Maps the file, stays in float32 and the file's own order, and reads only the bands needed."""
    image = spectral.envi.open(source)
    bands = [20, 40] if job == "index" else slice(None)
    dark, white = (
        spectral.envi.open(name).open_memmap()[..., bands].astype(np.float32)
        for name in ("dark.hdr", "white.hdr")
    )
    cube = image.open_memmap()[..., bands].astype(np.float32)
    cube -= dark
    cube /= white - dark
    if job == "index":
        cube = (cube[..., 1:] - cube[..., :1]) / (cube[..., 1:] + cube[..., :1])
    elif job == "sam":
        library = np.loadtxt("library.csv", np.float32, delimiter=",", skiprows=1)[:, 1:].T
        angles = spectral.spectral_angles(cube, library)
        cube = np.where(angles.min(2) <= 1.5, angles.argmin(2) + 1, 0).astype(np.uint8)
    spectral.envi.save_image("peer.hdr", cube, interleave=image.metadata["interleave"])


def run(command: list[str], output: str) -> Times:
    for old in Path().glob(f"{output}.*"):
        old.unlink()
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def pipeline(source: str, job: str, device: str, strip: int) -> list[str]:
    return [
        *("gst-launch-1.0", "-q", f"--gst-plugin-path={BUILD / 'gst'}"),
        *("cudaimagesrc", f"location={source}", f"device={device}", f"lines={strip}"),
        *("!", "cudakernelfilter"),
        f"ops=calibrate(dark=dark.hdr, white=white.hdr){JOBS[job]}",
        *("!", "cudaimagesink", "location=out.hdr"),
    ]


def compare_results() -> None:
    ours, theirs = (spectral.envi.open(name).open_memmap() for name in ("out.hdr", "peer.hdr"))
    # Labels may differ where two angles tie.
    if np.isclose(ours[::8], theirs[::8], atol=1e-5).mean() < 0.999:
        raise SystemExit("the results differ")


def write_tenfold(shape: Shape) -> None:
    runs = shape.bands if shape.layout == "bsq" else 1
    with open("tenfold.raw", "wb") as file:
        for samples in np.fromfile("frame0.raw", np.uint16).reshape(runs, -1):
            for _ in range(10):
                samples.tofile(file)
    header = Path("frame0.hdr").read_text()
    Path("tenfold.hdr").write_text(
        header.replace(f"lines = {shape.height}", f"lines = {10 * shape.height}")
    )


def measure(job: str, source: str, args: argparse.Namespace, with_peer: bool) -> dict[str, Times]:
    """The least times of each device, and of the peer."""
    commands = {device: pipeline(source, job, device, args.strip) for device in args.devices}
    if with_peer:
        commands = {PEER: [sys.executable, __file__, "--peer", job, source], **commands}
    small = source == "frame0.hdr"
    runs: dict[str, list[Times]] = {name: [] for name in commands}
    # A first round on the small file fills the caches.
    for turn in range(args.repeats + 1 if small else args.large_repeats):
        for name, command in commands.items():
            runs[name].append(run(command, "peer" if name == PEER else "out"))
            if small and turn == 0 and name != PEER:
                compare_results()
    for result in (*Path().glob("out.*"), *Path().glob("peer.*")):
        result.unlink()
    return {name: (min(t[0] for t in ts), min(t[1] for t in ts)) for name, ts in runs.items()}


def ratio(times: Times, to: Times) -> str:
    return f"{times[0] / to[0]:.1f} ({times[1] / to[1]:.1f})"


def report(layout: str, job: str, args: argparse.Namespace) -> None:
    small = measure(job, "frame0.hdr", args, True)
    large = measure(job, "tenfold.hdr", args, args.large_peer) if args.large_repeats else {}
    for device in args.devices:
        cells = [
            *(job, layout, device),
            *("{:.3f} ({:.3f})".format(*small[name]) for name in (device, PEER)),
            ratio(small[PEER], small[device]),
            ratio(large[device], small[device]) if large else "",
            ratio(large[PEER], large[device]) if PEER in large else "",
        ]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=["host"], help="host, or GPUs' ordinals")
    parser.add_argument("--lines", type=int, default=256, help="of 1024 samples by 224 bands")
    parser.add_argument("--strip", type=int, default=0, help="the source's `lines`")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--large-repeats", type=int, default=2, help="at ten times the size")
    parser.add_argument("--large-peer", action="store_true", help="time the peer there too")
    parser.add_argument("--layouts", nargs="+", default=["bil", "bip", "bsq"])
    parser.add_argument("--jobs", nargs="+", default=["reflectance", "index", "sam"])
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        with_spectral_python(*args.peer)
        return

    titles = ["Job", "Layout", "Device", "GstCube, s", f"{PEER}, s", "Speed-up"]
    titles += ["Time at 10x the size", "Speed-up there"]
    print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
    for layout in args.layouts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            shape = Shape(1024, args.lines, 224, layout, 1)
            write_inputs(Path(folder), shape, 1)
            if args.large_repeats:
                write_tenfold(shape)
            for job in args.jobs:
                report(layout, job, args)


if __name__ == "__main__":
    main()
