"""The cases of wide.py: shapes, chains, the files that they read, and the least work they need."""

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from jobs import ROOT

SIZES = {"U8": 1, "U16": 2, "F32": 4}
# What a white panel reads.
LEVELS = {"U8": 250, "U16": 4000, "F32": 1}
# Which of (lines, samples, bands) is stored slowest, next and fastest.
ORDERS = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}
SHAPES = {
    "mosaic": (409, 217, 25),
    "4k-25": (2048, 2048, 25),
    "4k-138": (2048, 2048, 138),
    "138": (501, 499, 138),
    "285": (1242, 256, 285),
    "odd-285": (641, 401, 285),
    "978": (321, 255, 978),
    "line-285": (1023, 1, 285),
    "line-978": (1600, 1, 978),
}
# A word of a chain, and its stage. A number after the word is {n}.
STAGES = {
    "cal": "calibrate(dark=dark.npy, white=white.npy)",
    "calpx": "calibrate(dark=dark.npy, white=white.npy, per=pixel)",
    "correct": "correct(sensor.xml)",
    "bands": "bands(500..800)",
    "log": "math(-log10(x))",
    "ratio": "math((R800-R670)/(R800+R670))",
    "index": "index(ndvi, savi, pri, scale=1)",
    "mask": "mask(R800 > R670)",
    "savgol": "savgol({n}, 2, deriv=1)",
    "snv": "snv",
    "normalize": "normalize",
    "continuum": "continuum",
    "resample": "resample(400..1000, step=10)",
    "linear": "linear(library.csv)",
    "sam": "sam(library.csv, prepare=false)",
    "unmix": "unmix(library.csv, constraint=none)",
    "nnls": "unmix(library.csv, constraint=nonneg)",
    "fcls": "unmix(library.csv)",
    "classify": "classify(lowest)",
    "rx": "rx",
    "mf": "mf(library.csv)",
    "ace": "ace(library.csv)",
    "pca": "pca({n})",
    "mnf": "mnf({n})",
    "crop": "crop(3, 0, 301, 0)",
    "bin": "bin(x={n}, y={n})",
    "binbands": "bin(bands={n})",
    "badpixels": "badpixels(dead.npy)",
    "majority": "majority({n})",
    "mean": "mean",
    "u": "convert(format=U16, scale=10000)",
    "bip": "convert(layout=bip)",
    "bil": "convert(layout=bil)",
    "bsq": "convert(layout=bsq)",
    "rgb": "rgb(R640, R550, R460, range=0..1)",
    "stretch": "rgb(R640, R550, R460)",
    "colorize": "colorize(map=gray, range=-1..1)",
    "pixel": "pixel(snv.c)",
    "kernel": "kernel(edges.cu, entry=edges, bands=1)",
}
WITH_LIBRARY = {"correct", "linear", "sam", "unmix", "nnls", "fcls", "mf", "ace"}
STATISTICS = {"rx", "mf", "ace", "pca", "mnf"}
# Each chain, and the frames that it is given.
CHAINS = {
    "cal": "4k-25 U8 bip, 138 U16 bip, odd-285 U16 bil, 285 F32 bsq, 978 U16 bip, 978 U8 bsq,"
    " 4k-138 U16 bil, line-285 U16 bil",
    "calpx": "mosaic U16 bip, mosaic U8 bsq",
    "cal u16": "138 U16 bil, odd-285 U16 bip",
    "bands": "285 U16 bip, 138 F32 bsq",
    "cal log": "138 U8 bil, 285 U16 bip",
    "cal ratio": "4k-25 U16 bip, 978 U16 bsq",
    "cal index": "odd-285 F32 bip, 4k-138 U8 bil, line-978 U16 bil",
    "mask": "138 F32 bip, odd-285 U16 bsq",
    "savgol11": "4k-25 U16 bsq, 138 F32 bip, odd-285 U16 bil, 978 U16 bip",
    "savgol31": "285 F32 bsq",
    "snv": "4k-25 U8 bip, 138 U16 bsq, odd-285 F32 bip, 285 U16 bil, 978 F32 bip, 978 U16 bil,"
    " line-978 U16 bil",
    "normalize": "138 U8 bip, odd-285 F32 bsq",
    "continuum": "4k-25 U16 bil, 138 F32 bip, odd-285 U16 bsq, 978 U16 bip",
    "resample": "138 U16 bil, 978 F32 bip",
    "cal linear3": "4k-25 U8 bsq, 978 U16 bip",
    "calpx correct25": "mosaic U16 bsq",
    "cal correct25": "4k-25 U8 bsq",
    "cal linear64": "138 U16 bip, odd-285 F32 bil",
    "sam3": "odd-285 U8 bip, 978 F32 bsq",
    "sam64": "138 F32 bip, 285 U16 bsq",
    "sam500": "138 U16 bil",
    "cal sam3 classify": "4k-25 U8 bip, 4k-138 U16 bip, 138 U8 bsq, odd-285 U16 bil, 285 F32 bip,"
    " 978 U16 bip, 978 U16 bil, line-285 U16 bil, line-978 U16 bip",
    "calpx sam3 classify": "mosaic U16 bip",
    "cal sam64 classify": "4k-25 U16 bsq, 138 U16 bip, 285 U16 bil, 978 F32 bip, line-285 U16 bil",
    "cal sam500 classify": "mosaic U8 bip, 138 U16 bsq, odd-285 U16 bip, 978 U16 bil,"
    " line-285 U16 bil",
    "cal savgol11 snv sam3 classify": "4k-25 U16 bip, 138 U8 bil, odd-285 F32 bsq, 978 U16 bip,"
    " line-978 U16 bil",
    "cal savgol11 snv sam64 classify": "138 U16 bip, 285 U16 bil",
    "unmix3": "285 U16 bip",
    "unmix64": "138 F32 bil",
    "nnls3": "138 U16 bsq",
    "fcls3": "4k-25 U8 bil, odd-285 F32 bip",
    "fcls64": "978 U16 bil",
    "classify": "4k-25 F32 bip, 138 F32 bsq",
    "cal rx": "4k-25 U8 bip, 138 U16 bsq, odd-285 U16 bil, 978 U16 bip",
    "mf3": "138 F32 bip, 285 U16 bsq",
    "ace64": "138 U16 bil",
    "ace500": "odd-285 F32 bip",
    "pca3": "4k-25 U16 bsq, 285 F32 bip",
    "mnf3": "138 U16 bil",
    "crop": "138 U16 bip, odd-285 U8 bsq",
    "bin2": "4k-25 U8 bip, 138 F32 bsq, odd-285 U16 bil",
    "binbands3": "978 U16 bip, 285 F32 bil",
    "badpixels": "138 U16 bil, odd-285 F32 bip",
    "sam3 classify majority5": "4k-25 U8 bsq",
    "mean": "4k-25 U16 bip, odd-285 F32 bsq, 978 U16 bil",
    "bip": "odd-285 U16 bil, 4k-25 U8 bsq",
    "bil": "978 F32 bip",
    "bsq": "138 U16 bip, 285 U16 bil",
    "cal rgb": "4k-25 U16 bip",
    "stretch": "4k-25 U8 bsq, 285 U16 bil",
    "ratio colorize": "4k-25 F32 bil",
    "pixel": "4k-25 U16 bip, 138 F32 bil",
    "kernel": "4k-25 U16 bsq, 138 F32 bil",
}


def describe_sensor(wavelengths: Any, matrix: Any) -> str:
    """As much of an imec calibration file as `correct` needs, for a tile of 5 by 5."""
    bands = "".join(
        f'<band index="{cell}"><peak><wavelength_nm>{nm}</wavelength_nm></peak></band>'
        for cell, nm in enumerate(wavelengths)
    )
    corrected = "".join(
        f"<virtual_band><wavelength_nm>{nm}</wavelength_nm><fwhm_nm>10</fwhm_nm>"
        f"<coefficients>{', '.join(map(str, row))}</coefficients></virtual_band>"
        for nm, row in zip(wavelengths, matrix, strict=True)
    )
    return (
        '<sensor_calibration><filter_zone layout="MOSAIC"><pattern_width>5</pattern_width>'
        f"<pattern_height>5</pattern_height><bands>{bands}</bands></filter_zone>"
        f"<correction_matrix>{corrected}</correction_matrix></sensor_calibration>"
    )


@dataclass(frozen=True)
class Case:
    chain: str
    format: str
    layout: str
    width: int
    height: int
    bands: int

    @property
    def name(self) -> str:
        return f"{self.chain} {self.width}x{self.height}x{self.bands} {self.format} {self.layout}"

    @property
    def stages(self) -> list[tuple[str, int]]:
        return [(word, int(n or 0)) for word, n in re.findall(r"([a-z]+)(\d*)", self.chain)]

    @property
    def words(self) -> set[str]:
        return {word for word, _ in self.stages}

    @property
    def ops(self) -> str:
        return " | ".join(STAGES[word].format(n=n) for word, n in self.stages)

    @property
    def wavelengths(self) -> Any:
        return np.linspace(400, 1000, self.bands)

    @property
    def caps(self) -> str:
        return (
            f"video/x-cube, format={self.format}, layout={self.layout}, width={self.width},"
            f" height={self.height}, bands={self.bands}, framerate=0/1,"
            f" wavelengths=(double)<{', '.join(map(str, self.wavelengths))}>"
        )

    @property
    def frame_bytes(self) -> int:
        return self.width * self.height * self.bands * SIZES[self.format]

    @property
    def calibrated(self) -> bool:
        return bool(self.words & {"cal", "calpx"})

    def shrunk(self) -> "Case":
        return replace(self, width=min(self.width, 305), height=min(self.height, 7))

    def spectra(self, count: int) -> Any:
        """Reflectances: a wave each, and enough roughness that none is a mixture of the others."""
        rng = np.random.default_rng(0)
        waves = [
            np.sin(self.wavelengths / rng.uniform(20, 120) + rng.uniform(0, 7))
            + rng.uniform(-0.5, 0.5, self.bands)
            for _ in range(count)
        ]
        return 0.5 + 0.25 * np.array(waves)

    def inputs(self) -> dict[str, Any]:
        """What the chain reads, by the stem of its file."""
        rng = np.random.default_rng(1)
        level, inputs = LEVELS[self.format], {}
        if self.calibrated:
            size = (self.height if "calpx" in self.words else 1, self.width, self.bands)
            dtype = {"U8": np.uint8, "U16": np.uint16, "F32": np.float32}[self.format]
            inputs["dark"] = (level * rng.uniform(0.01, 0.02, size)).astype(dtype)
            inputs["white"] = (level * rng.uniform(0.9, 0.99, size)).astype(dtype)
        if "badpixels" in self.words:
            inputs["dead"] = (np.arange(self.width) % 97 == 50).astype(np.uint8).reshape(1, -1, 1)
        for word, count in self.stages:
            if word in WITH_LIBRARY:
                inputs["library"] = self.spectra(count) * (1 if self.calibrated else level)
        return inputs

    def write_inputs(self, folder: Path) -> None:
        shutil.copytree(ROOT / "examples" / "kernels", folder)
        for name, array in self.inputs().items():
            if name == "library" and "correct" in self.words:
                (folder / "sensor.xml").write_text(describe_sensor(self.wavelengths, array))
            elif name == "library":
                header = ",".join(["wavelength", *(f"s{i}" for i in range(len(array)))])
                table = np.column_stack([self.wavelengths, array.T])
                np.savetxt(folder / "library.csv", table, "%.9g", ",", header=header, comments="")
            else:
                np.save(folder / name, array)

    def least_bytes_read(self) -> float:
        """The bands that are used, and their references, once; twice if statistics come first."""
        used = {"ratio": 2, "rgb": 3, "stretch": 3, "index": 4, "resample": 120}
        bands = min([self.bands, *(used[word] for word in self.words & used.keys())])
        size = SIZES[self.format]
        # A lone sample costs 64 bytes of memory traffic, as Nsight Compute counts it.
        pixel = min(self.bands * size, bands * 64) if self.layout == "bip" else bands * size
        share = 0.5 if "bands" in self.words else 301 / self.width if "crop" in self.words else 1
        reads = 3 if "calpx" in self.words else 2 if self.words & STATISTICS else 1
        return self.width * self.height * pixel * share * reads

    def least_multiply_adds(self) -> float:
        """Those of the matrix products, and of a filter that cannot be folded into one.

        A filter folds into a product that follows it, but snv needs the filtered spectrum's
        deviation, if only to tell that it is flat and has no result. The cheapest way to that, for
        a first derivative of any window, is two running sums: four operations a sample, and one to
        square it. No other arithmetic is counted.
        """
        triangle = self.bands / 2
        triangles = {"rx": 2, "ace": 2, "mnf": 2, "mf": 1, "pca": 1}
        per_sample = sum(
            triangles.get(word, 0) * triangle + (n if word in WITH_LIBRARY | STATISTICS else 0)
            for word, n in self.stages
        )
        per_sample += 5 * ({"savgol", "snv"} <= self.words)
        return self.width * self.height * self.bands * per_sample


CASES = [
    Case(chain, format, layout, *SHAPES[shape])
    for chain, frames in CHAINS.items()
    for shape, format, layout in map(str.split, frames.split(","))
]
