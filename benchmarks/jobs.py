"""Times the benchmark jobs through real pipelines and, in the same run, the array libraries.

The peers are a script of their own, which takes `--json FILE [--host] SHAPE/JOB...` and defines the
shapes, the data and the batches that are used here too.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GST_CUBE_BUILD", ROOT / "build")).resolve()


@dataclass
class Shape:
    width: int
    height: int
    bands: int
    layout: str
    reference_lines: int
    format: str = "U16"


FORMATS = {"U8": (1, np.uint8), "U16": (12, np.uint16), "F32": (4, np.float32)}  # ENVI's, NumPy's
SHAPES = {
    "small": Shape(290, 275, 51, "bip", 275),
    "snapshot": Shape(410, 410, 164, "bip", 410),
    "pushbroom": Shape(1024, 512, 224, "bil", 1),
}
CALIBRATE = "calibrate(dark=dark.hdr, white=white.hdr)"
LABEL = "classify(lowest, limit=1.5)"
JOBS = {
    "reflectance": "",
    "index": " | math((B41-B21)/(B41+B21))",
    "sam": f" | sam(library.csv) | {LABEL}",
    "sort": f" | savgol(11, 2, deriv=1) | snv | sam(library.csv, prepare=false) | {LABEL}",
    "project": " | linear(weights.csv)",
    "rx": " | rx",
}
# A user's own C, to compare with the built-in sam and snv. The peers have no such jobs.
OWN_JOBS = {
    "pixel-sam": " | pixel(nearest.c, bands=1, library=unit.csv, lengths=[1,1,1,1,1,1,1,1],"
    " limit=1.5) | convert(format=U8, scale=1)",
    "snv": " | snv",
    "pixel-snv": " | pixel(snv.c)",
}
JOBS |= OWN_JOBS


def write_header(path: Path, shape: Shape, lines: int) -> None:
    path.write_text(
        f"ENVI\nsamples = {shape.width}\nlines = {lines}\nbands = {shape.bands}\n"
        f"data type = {FORMATS[shape.format][0]}\ninterleave = {shape.layout}\nbyte order = 0\n"
        f"wavelength = {{{', '.join(map(str, np.linspace(400, 1000, shape.bands)))}}}\n"
    )


def repeat_frame(folder: Path, frames: int) -> None:
    """Each name gets its own resident copy, so frames rotate through more than the cache holds."""
    for i in range(1, frames):
        for extension in ("raw", "hdr"):
            os.link(folder / f"frame0.{extension}", folder / f"frame{i}.{extension}")


def replay(lines: int, device: str) -> list[str]:
    """A source of those frames, as gst-launch-1.0's words."""
    return [
        *("cudaimagesrc", "location=frame*.hdr", f"lines={lines}", f"device={device}"),
        *("loop=true", "cache-size=16384"),
    ]


def write_inputs(folder: Path, shape: Shape, frames: int) -> None:
    rng = np.random.default_rng(0)
    wavelengths = np.linspace(400, 1000, shape.bands)

    def write_cube(name: str, lines: int, low: int, high: int) -> None:
        samples = rng.integers(low, high, shape.width * lines * shape.bands, dtype=np.uint16)
        samples = samples // 16 if shape.format == "U8" else samples
        samples.astype(FORMATS[shape.format][1]).tofile(folder / f"{name}.raw")
        write_header(folder / f"{name}.hdr", shape, lines)

    write_cube("dark", shape.reference_lines, 60, 110)
    write_cube("white", shape.reference_lines, 3500, 4000)
    write_cube("frame0", shape.height, 200, 4000)
    repeat_frame(folder, frames)

    for name, draw in (("library", rng.random), ("weights", rng.standard_normal)):
        table = np.column_stack([wavelengths, draw((shape.bands, 8))])
        header = ",".join(["wavelength", *"abcdefgh"])
        np.savetxt(folder / f"{name}.csv", table, delimiter=",", header=header, comments="")
        if name == "library":
            table[:, 1:] /= np.linalg.norm(table[:, 1:], axis=0)
            np.savetxt(folder / "unit.csv", table, delimiter=",", header=header, comments="")
    shutil.copytree(ROOT / "examples" / "kernels", folder, dirs_exist_ok=True)


def play(folder: Path, shape: Shape, ops: str, device: str, frames: int, batches: int) -> Any:
    pipeline = [
        *(*replay(shape.height, device), f"num-buffers={frames * (batches + 1)}", "!"),
        *("cudakernelfilter", "name=timed", f"ops={ops}", "!", "fakesink"),
    ]
    plugins = os.pathsep.join([str(BUILD / "gst"), os.environ.get("GST_PLUGIN_PATH", "")])
    output = subprocess.check_output(
        [BUILD / "benchmarks" / "time-pipeline", str(frames), *pipeline],
        cwd=folder,
        env={**os.environ, "GST_PLUGIN_PATH": plugins, "XDG_CACHE_HOME": str(folder / "cache")},
    )
    return json.loads(output)


def time_job(folder: Path, shape: Shape, job: str, device: str, frames: int) -> dict[str, float]:
    cold = play(folder, shape, CALIBRATE + JOBS[job], device, 1, 0)
    warm = play(folder, shape, CALIBRATE + JOBS[job], device, frames, 7)
    return {
        "us": statistics.median(warm["batches"]) / frames / 1e3,
        "launches per frame": warm["launches"] / warm["frames"],
        "first frame, cold cache, ms": cold["first-frame"] / 1e6,
        "first frame, warm cache, ms": warm["first-frame"] / 1e6,
        "compiles, warm cache": warm["compiles"],
    }


def time_peers(script: Path, cases: list[str], device: str) -> Any:
    with tempfile.NamedTemporaryFile() as file:
        host = ["--host"] if device == "host" else []
        cases = [case for case in cases if case.split("/")[1] not in OWN_JOBS]
        subprocess.check_call([sys.executable, script, "--json", file.name, *host, *cases])
        return json.loads(Path(file.name).read_text())


def print_table(results: dict[str, dict[str, float]], peers: Any) -> None:
    columns = list(next(iter(results.values())))
    print("| case |", " | ".join(columns), "| best peer | us | ratio |")
    for case, figures in results.items():
        cells = [case, *(f"{round(figures[column], 1):g}" for column in columns)]
        if case in peers:
            best = min(peers[case], key=peers[case].get)
            cells += [best, f"{peers[case][best]:g}", f"{peers[case][best] / figures['us']:.1f}"]
        print("|", " | ".join(cells), "|")


def main() -> None:
    every_case = [f"{shape}/{job}" for shape in SHAPES for job in JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="0", help="host, or a GPU's ordinal (default: 0)")
    parser.add_argument("--peers", type=Path, help="the script that times the peers")
    parser.add_argument("--json", type=Path, help="write the figures here, for chart.py")
    parser.add_argument("cases", nargs="*", default=every_case, metavar="SHAPE/JOB")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(every_case):
        parser.error(f"no case {unknown.pop()}; the cases are {' '.join(every_case)}")

    frames = 2 if args.device == "host" else 24
    results = {}
    for name, shape in SHAPES.items():
        jobs = [job for job in JOBS if f"{name}/{job}" in args.cases]
        with tempfile.TemporaryDirectory() as folder:
            if jobs:
                write_inputs(Path(folder), shape, frames)
            for job in jobs:
                results[f"{name}/{job}"] = time_job(Path(folder), shape, job, args.device, frames)
    peers = time_peers(args.peers, args.cases, args.device) if args.peers else {}
    print_table(results, peers)
    if args.json:
        args.json.write_text(json.dumps({"gstcube": results, "peers": peers}, indent=1))


if __name__ == "__main__":
    main()
