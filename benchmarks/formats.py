"""Times each reader and writer, from and to the page cache, beside its floor and plain NumPy.

To read is to bring a whole file into memory: fresh memory for gst-launch-1.0 and NumPy, and memory
that is used again for C and Python. To write is to copy an ENVI file into the format. The floor of
a reader is one thread's read() of the samples into memory that is in use already, or for gzip their
inflation by zlib; that of a writer is the kernel's copy of as many bytes as it writes.
gst-launch-1.0's time is the whole process's, less that for a file of one line.
"""

import argparse
import gzip
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable
from ctypes import c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import c_api
import numpy as np
import tifffile
from timing import LAUNCH
from wide_cases import ORDERS, Case

WIDTH, BANDS = 641, 285
# Text is slow, so it gets a part of the lines.
CSV_PART = 32
Ways = dict[str, Callable[[], Any]]


def write_envi(stem: str, cube: Any, layout: str, compress: bool = False) -> None:
    samples = cube.transpose(ORDERS[layout]).tobytes()
    Path(f"{stem}.raw").write_bytes(gzip.compress(samples, 1) if compress else samples)
    Path(f"{stem}.hdr").write_text(
        f"ENVI\nsamples = {WIDTH}\nlines = {len(cube)}\nbands = {BANDS}\ndata type = 12\n"
        f"interleave = {layout}\nbyte order = 0\nfile compression = {int(compress)}\n"
    )


def write_tiff(path: str, cube: Any, **options: Any) -> None:
    options.setdefault("planarconfig", "contig")
    tifffile.imwrite(path, cube, photometric="minisblack", **options)


def write_files(folder: str, cube: Any) -> None:
    os.mkdir(folder)
    for layout in ORDERS:
        write_envi(f"{folder}/{layout}", cube, layout)
    write_envi(f"{folder}/gzip", cube, "bil", compress=True)
    write_envi(f"{folder}/part", cube[: max(len(cube) // CSV_PART, 1)], "bip")
    np.save(f"{folder}/array.npy", cube)
    np.save(f"{folder}/fortran.npy", np.asfortranarray(cube))
    write_tiff(f"{folder}/strips.tif", cube)
    write_tiff(f"{folder}/planes.tif", cube.transpose(2, 0, 1), planarconfig="separate")
    write_tiff(f"{folder}/tiles.tif", cube, tile=(64, 64))
    write_tiff(f"{folder}/deflate.tif", cube, compression="zlib", compressionargs={"level": 1})


def launch(folder: str, source: str, *rest: str) -> None:
    location = f"location={folder}/{source}"
    subprocess.check_call([*LAUNCH, "cudaimagesrc", location, "device=host", "!", *rest])


def launches(source: str, *rest: str) -> Ways:
    return {
        "gst-launch": partial(launch, "whole", source, *rest),
        "start-up": partial(launch, "line", source, *rest),
    }


def read_in_c(path: str, lines: int, room: Any) -> None:
    reader = c_api.attempt("gst_cube_reader_open", path)
    c_api.attempt("gst_cube_reader_read", reader, 0, lines, c_void_p(room.ctypes.data))
    c_api.call("gst_cube_reader_free", reader)


def write_in_c(source: str, path: str) -> None:
    reader = c_api.attempt("gst_cube_reader_open", source)
    samples = np.memmap(Path(source).with_suffix(".raw"), mode="r")
    pointer, size = c_void_p(samples.ctypes.data), c_size_t(samples.nbytes)
    buffer = c_api.call("gst_buffer_new_wrapped_full", 0, pointer, size, None, size, None, None)
    writer = c_api.attempt("gst_cube_writer_new", path, False)
    c_api.call("gst_cube_writer_set_info", writer, c_api.call("gst_cube_reader_get_info", reader))
    c_api.attempt("gst_cube_writer_write", writer, buffer)
    c_api.attempt("gst_cube_writer_finish", writer)
    c_api.call("gst_cube_writer_free", writer)
    c_api.call("gst_mini_object_unref", buffer)
    c_api.call("gst_cube_reader_free", reader)


def read_in_python(path: str) -> Any:
    import gstcube

    return np.asarray(gstcube.open(path, device="host"))


def write_in_python(source: str, path: str) -> None:
    import gstcube

    gstcube.run("convert", source, path, device="host")


def read_bytes(path: str, room: Any) -> None:
    with open(path, "rb", buffering=0) as file:
        file.readinto(room)


def inflate(path: str) -> None:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    with open(path, "rb") as file:
        while piece := file.read(1 << 16):
            stream.decompress(piece)


def read_with_numpy(path: str) -> Any:
    if path.endswith(".hdr"):
        data = Path(path).with_suffix(".raw")
        if "gzip" in path:
            return np.frombuffer(gzip.decompress(data.read_bytes()), np.uint16)
        return np.fromfile(data, np.uint16)
    return np.load(path) if path.endswith(".npy") else tifffile.imread(path)


def write_with_numpy(source: str, path: str) -> None:
    layout = Path(source).stem if Path(source).stem in ORDERS else "bip"
    samples = np.memmap(Path(source).with_suffix(".raw"), np.uint16, "r")
    stored = samples.reshape([(-1, WIDTH, BANDS)[axis] for axis in ORDERS[layout]])
    cube = stored.transpose(np.argsort(ORDERS[layout]))
    if path.endswith(".hdr"):
        stored.tofile("out.img")
    elif path.endswith(".npy"):
        np.save(path, np.ascontiguousarray(cube))
    elif path.endswith(".tif"):
        write_tiff(path, cube)
    else:
        np.savetxt(path, cube.reshape(-1, BANDS), "%d", ",")


def list_cases(lines: int) -> dict[str, Ways]:
    room = np.ones(lines * WIDTH * BANDS, np.uint16)
    cases: dict[str, Ways] = {}
    for name in (
        *("bip.hdr", "bil.hdr", "bsq.hdr", "gzip.hdr", "array.npy", "fortran.npy"),
        *("strips.tif", "planes.tif", "tiles.tif", "deflate.tif"),
    ):
        packed = name in ("gzip.hdr", "deflate.tif")
        cases[f"read {name}"] = launches(name, "fakesink") | {
            "C": partial(read_in_c, f"whole/{name}", lines, room),
            "Python": partial(read_in_python, f"whole/{name}"),
            "floor": partial(inflate, "whole/gzip.raw")
            if packed
            else partial(read_bytes, "whole/bip.raw", room),
            "NumPy": partial(read_with_numpy, f"whole/{name}"),
        }

    library = Case("sam500", "F32", "bip", 1, 1, 978)
    library.write_inputs(Path("spectra"))
    table = "spectra/library.csv"
    peers: Ways = {
        "floor": partial(read_bytes, table, room),
        "NumPy": partial(np.loadtxt, table, delimiter=",", skiprows=1),
    }
    # To get at its wavelengths, the library reads every number in the table.
    info = c_api.attempt(
        "gst_cube_info_new_from_caps", c_api.call("gst_caps_from_string", library.caps)
    )
    cases["read 500 spectra of CSV"] = peers | {
        "C": partial(c_api.attempt, "gst_cube_info_parse_wavelengths", info, table)
    }
    cases["read that CSV and plan a chain"] = peers | {
        "C": partial(c_api.Plan, f"linear({table})", library.caps)
    }

    write_in_c("whole/part.hdr", "text.csv")
    for stem, kind in (
        *((layout, "hdr") for layout in ORDERS),
        *((layout, kind) for kind in ("npy", "tif") for layout in ("bip", "bil")),
        ("part", "csv"),
    ):
        source, path = f"{stem}.hdr", f"out.{kind}"
        alike = "text.csv" if kind == "csv" else "whole/bip.raw"
        cases[f"write {stem} to {kind}"] = launches(source, "cudaimagesink", f"location={path}") | {
            "C": partial(write_in_c, f"whole/{source}", path),
            "Python": partial(write_in_python, f"whole/{source}", path),
            "floor": partial(shutil.copyfile, alike, "out.raw"),
            "NumPy": partial(write_with_numpy, f"whole/{source}", path),
        }
    return cases


def milliseconds(way: Callable[[], Any]) -> float:
    for old in Path().glob("out.*"):
        old.unlink()
    start = time.perf_counter()
    way()
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=301, help=f"of {WIDTH} by {BANDS} in U16")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("-k", default="", metavar="REGEX", help="only cases whose names match")
    args = parser.parse_args()

    c_api.start()
    columns = ("gst-launch", "C", "Python", "floor", "NumPy")
    print("| Case, ms |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        cube = np.random.default_rng(0).integers(1000, 1200, (args.lines, WIDTH, BANDS), np.uint16)
        write_files("whole", cube)
        write_files("line", cube[:1])
        launch("line", "bip.hdr", "fakesink")  # Makes GStreamer's registry.
        for name, ways in list_cases(args.lines).items():
            if not re.search(args.k, name):
                continue
            rounds = [[milliseconds(way) for way in ways.values()] for _ in range(args.repeats)]
            ms = dict(zip(ways, map(statistics.median, zip(*rounds, strict=True)), strict=True))
            if "start-up" in ms:
                ms["gst-launch"] -= ms["start-up"]
            cells = (f"{ms[column]:.1f}" if column in ms else "" for column in columns)
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
