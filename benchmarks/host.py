"""Times chains on the host device, beside NumPy in float32 and the memory's bandwidth.

A case is SHAPE/JOB. A shape is one of jobs.py's, or as in 1001x300x138-bsq-U8.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from jobs import CALIBRATE, FORMATS, LABEL, SHAPES, Shape, play, write_inputs
from jobs import JOBS as BENCHMARK_JOBS
from numpy.typing import NDArray
from scipy.signal import savgol_filter

Array = NDArray[Any]

LIBRARIES = (3, 64, 500)
JOBS = {
    **{job: BENCHMARK_JOBS[job] for job in ("reflectance", "sam", "sort", "project", "rx", "snv")},
    "index": " | math((B21-B11)/(B21+B11))",
    **{f"sam{n}": f" | sam(library{n}.csv) | {LABEL}" for n in LIBRARIES},
    "absorbance": " | math(-log10(x))",
    "gamma": " | math(x^0.45)",
    "savgol": " | savgol(11, 2, deriv=1)",
    "normalize": " | normalize",
    "bands": " | bands(B6..B20)",
    "mask": " | mask(B21 > B11)",
    "store": " | convert(format=U16, scale=10000)",
    "relayout": " | convert(layout=OTHER)",
    "crop": " | crop(8, 0, 200)",
    "bin": " | bin(x=2, y=2)",
    "badpixels": " | badpixels",
    "mean": " | mean",
    "pca": " | pca(8)",
    "mf": " | mf(library.csv)",
    "rgb": " | rgb(B21, B11, B1)",
    # NumPy has no short way to do these.
    "resample": " | resample(420..980, step=10)",
    "continuum": " | continuum",
    "unmix": " | unmix(library.csv)",
    "mnf": " | mnf(8)",
    "majority": f" | sam(library.csv) | {LABEL} | majority(3)",
    "pixel-snv": BENCHMARK_JOBS["pixel-snv"],
}


class Peer:
    """The jobs as a NumPy user would write them, in the layout that the cube has."""

    def __init__(self, folder: Path, shape: Shape) -> None:
        self.folder, self.shape = folder, shape
        self.axis = ("bsq", "bil", "bip").index(shape.layout)
        self.cube = self.read("frame0", shape.height)
        self.dark = self.read("dark", shape.reference_lines).astype(np.float32)
        self.gain = 1 / (self.read("white", shape.reference_lines) - self.dark)

    def read(self, name: str, lines: int) -> Array:
        sizes = [lines, self.shape.width]
        sizes.insert(self.axis, self.shape.bands)
        samples: Array = np.fromfile(self.folder / f"{name}.raw", FORMATS[self.shape.format][1])
        return samples.reshape(sizes)

    def table(self, name: str) -> Array:
        table = np.loadtxt(self.folder / f"{name}.csv", np.float32, delimiter=",", skiprows=1)
        return np.ascontiguousarray(table[:, 1:] / np.linalg.norm(table[:, 1:], axis=0))

    def calibrate(self, bands: int | slice = slice(None)) -> Array:
        part = (*[slice(None)] * self.axis, bands)
        reflectance: Array = self.cube[part] - self.dark[part]
        reflectance *= self.gain[part]
        return reflectance

    def times(self, x: Array, matrix: Array) -> Any:
        if self.axis == 0:
            return np.tensordot(matrix.T, x, 1)
        return matrix.T @ x if self.axis == 1 else np.tensordot(x, matrix, 1)

    def length(self, x: Array) -> Any:
        kept = "ijk".replace("ijk"[self.axis], "")
        return np.expand_dims(np.sqrt(np.einsum(f"ijk,ijk->{kept}", x, x)), self.axis)

    def label(self, x: Array, library: Array) -> Any:
        cosines = self.times(x, library)
        best = cosines.max(self.axis) / self.length(x).squeeze(self.axis)
        return (cosines.argmax(self.axis) + 1).astype(np.uint16) * (best >= np.cos(1.5))

    def snv(self, x: Array) -> Array:
        x -= x.mean(self.axis, keepdims=True)
        x *= self.shape.bands**0.5 / self.length(x)
        return x

    def centred(self) -> tuple[Array, Array]:
        x = np.moveaxis(self.calibrate(), self.axis, 2).reshape(-1, self.shape.bands)
        x -= x.mean(0)
        return x, x.T @ x / (len(x) - 1)

    def rx(self) -> Any:
        x, covariance = self.centred()
        x = x @ np.linalg.inv(np.linalg.cholesky(covariance)).T
        return np.einsum("ij,ij->i", x, x)

    def project_by(self, find_weights: Callable[[Array], Array]) -> Any:
        x, covariance = self.centred()
        return x @ find_weights(covariance)

    def index(self) -> Any:
        a, b = self.calibrate(20), self.calibrate(10)
        return (a - b) / (a + b)

    def bin(self) -> Any:
        x = np.moveaxis(self.calibrate(), self.axis, 0)
        top, bottom = x[:, :-1:2], x[:, 1::2]
        return (top[..., :-1:2] + top[..., 1::2] + bottom[..., :-1:2] + bottom[..., 1::2]) / 4

    def rgb(self) -> Any:
        x = np.stack([self.calibrate(band) for band in (20, 10, 0)], -1)
        low, high = np.percentile(x[::4, ::4], (2, 98), (0, 1)).astype(np.float32)
        return ((x - low) * (255 / (high - low))).clip(0, 255).round().astype(np.uint8)

    def find(self, job: str) -> Callable[[], Any] | None:
        r, axis, across = self.calibrate, self.axis, 1 if self.axis == 2 else 2
        library = self.table(job.replace("sam", "library") if job[:3] == "sam" else "library")
        slope = savgol_filter(np.eye(self.shape.bands), 11, 2, deriv=1).astype(np.float32)
        if job.startswith("sam"):
            return lambda: self.label(r(), library)
        jobs: dict[str, Callable[[], Any]] = {
            "reflectance": r,
            "index": self.index,
            "sort": lambda: self.label(self.snv(self.times(r(), slope)), library),
            "project": lambda: self.times(r(), library),
            "rx": self.rx,
            "snv": lambda: self.snv(r()),
            "absorbance": lambda: np.negative(np.log10(x := r(), x), x),
            "gamma": lambda: np.power(x := r(), 0.45, x),
            "savgol": lambda: self.times(r(), slope),
            "normalize": lambda: np.divide(x := r(), self.length(x), x),
            "bands": lambda: r(slice(5, 20)),
            "mask": lambda: np.where(np.expand_dims(r(20) > r(10), axis), r(), np.nan),
            "store": lambda: np.rint(x := r() * 10000, x).clip(0, 65534, x).astype(np.uint16),
            "relayout": lambda: np.moveaxis(r(), axis, across).copy(),
            "crop": lambda: r().take(range(8, 208), across),
            "bin": self.bin,
            "mean": lambda: r().mean(tuple({0, 1, 2} - {axis})),
            "pca": lambda: self.project_by(lambda c: np.linalg.eigh(c)[1][:, -8:]),
            "mf": lambda: self.project_by(lambda c: np.linalg.solve(c, library)),
            "rgb": self.rgb,
        }
        return jobs.get(job)


def time_call(call: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def measure_bandwidth() -> tuple[float, float]:
    """Bytes a second on all cores: of reading, and of copying, which counts both ways."""
    cores = len(os.sched_getaffinity(0))
    source, target = np.ones((2, cores, (1 << 29) // cores), np.uint8)
    with ThreadPoolExecutor(cores) as pool:
        read = time_call(lambda: list(pool.map(np.max, source)), 5)
        copy = time_call(lambda: list(pool.map(np.copyto, target, source)), 5)
    return source.size / read, 2 * source.size / copy


def parse_shape(name: str) -> Shape:
    if name in SHAPES:
        return SHAPES[name]
    sizes, layout, format = name.split("-")
    width, height, bands = map(int, sizes.split("x"))
    return Shape(width, height, bands, layout, 1, format)


def prepare(folder: Path, shape: Shape) -> None:
    write_inputs(folder, shape, 2)
    for count in LIBRARIES:
        table = np.random.default_rng(0).random((shape.bands, count + 1))
        table[:, 0] = np.linspace(400, 1000, shape.bands)
        header = ",".join(["wavelength", *(f"s{i}" for i in range(count))])
        np.savetxt(folder / f"library{count}.csv", table, "%.9g", ",", header=header, comments="")


def write_ops(shape: Shape, job: str) -> str:
    return CALIBRATE + JOBS[job].replace("OTHER", "bil" if shape.layout == "bip" else "bip")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Jobs: {' '.join(JOBS)}")
    parser.add_argument("--runs", type=int, default=5, help="of each side, for the median")
    parser.add_argument("cases", nargs="+", metavar="SHAPE[/JOB,...]")
    args = parser.parse_args()

    read, copy = measure_bandwidth()
    print(f"NumPy {np.__version__} reads {read / 1e9:.1f} GB/s, and copies {copy / 1e9:.1f}")
    print("| case | ms | NumPy, ms | ratio | input, GB/s | first frame, cold cache, s |")
    for name, cases in groupby(args.cases, lambda case: case.partition("/")[0]):
        shape = parse_shape(name)
        jobs = ",".join(case.partition("/")[2] or ",".join(JOBS) for case in cases).split(",")
        with tempfile.TemporaryDirectory() as path:
            prepare(folder := Path(path), shape)
            peer = Peer(folder, shape)
            frames = max(1, min(200, (1 << 26) // peer.cube.size))
            warming = 3 // frames  # more batches to leave out, until each buffer has been used
            # Ours all come first, since the BLAS's threads go on spinning after their work.
            ours = [
                play(folder, shape, write_ops(shape, j), "host", frames, warming + args.runs)
                for j in jobs
            ]
            for job, timing in zip(jobs, ours, strict=True):
                ms = statistics.median(timing["batches"][warming:]) / frames / 1e6
                theirs = time_call(call, args.runs) * 1e3 if (call := peer.find(job)) else np.nan
                print(
                    f"| {name}/{job} | {ms:.3g} | {theirs:.4g} | {theirs / ms:.1f} |"
                    f" {peer.cube.nbytes / ms / 1e6:.1f} | {timing['first-frame'] / 1e9:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
