"""The limits in docs/limits.md, sizes past 4 GiB, and what the fuzzer has found."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import envi
import fuzzing
from harness import BUILD, execute, launch

CAP_MIB = 512
CPU_SECONDS = 30
GIB = 2**30


def refusal(source, ops="math(x)"):
    """The one error of a pipeline whose memory and processor time are capped."""
    pipeline = ["cudaimagesrc", *source.split(), "!", "cudakernelfilter", f"ops={ops}"]
    limits = f"ulimit -t {CPU_SECONDS}"
    # ASan reserves terabytes, and keeps a cap of its own.
    if "libasan" not in execute(["ldd", BUILD / "tests" / "runner"]).stdout:
        limits += f"; ulimit -d {CAP_MIB << 10}"
    asan = f"max_allocation_size_mb={CAP_MIB}:hard_rss_limit_mb={2 * CAP_MIB}:quarantine_size_mb=16"
    result = execute(
        ["sh", "-c", f'{limits}; exec "$@"', "-", "gst-launch-1.0", *pipeline, "!", "fakesink"],
        # A GPU's driver cannot start under the cap, and all this is refused before it is needed.
        env={"GST_CUBE_DEVICES": "host", "ASAN_OPTIONS": f"{os.environ['ASAN_OPTIONS']}:{asan}"},
        check=False,
    )
    assert result.status != 0
    assert len(result.errors) == 1, result.output[:2000]
    return result.errors[0]


def sparse(name, samples=2, lines=2, bands=2, layout="bil", more="", size=None):
    """An image of U16 zeros that takes no room."""
    Path(f"{name}.hdr").write_text(
        f"ENVI\nsamples = {samples}\nlines = {lines}\nbands = {bands}\ndata type = 12\n"
        f"interleave = {layout}\n{more}\n"
    )
    with open(f"{name}.img", "wb") as file:
        file.truncate(size or 2 * samples * lines * bands)


HEADERS = {
    "samples": (lambda: {"samples": 2**24 + 1}, "1 to 16777216"),
    "lines": (lambda: {"lines": 2**31}, "1 to 2147483647"),
    "bands": (lambda: {"bands": 65535}, "1 to 65534"),
    "line": (lambda: {"samples": 2**24, "lines": 1, "bands": 17}, "limit of 268435456"),
    "product": (
        lambda: {"samples": 2**24, "lines": 2**31 - 1, "bands": 65534, "size": 1},
        "larger than any file",
    ),
    "offset": (lambda: {"more": f"header offset = {2**63 - 1}"}, "larger than any file"),
    "size": (lambda: {"more": ";" * 2**24}, "16 MiB"),
    "list": (lambda: {"more": "class names = {" + "," * 16_000_000 + "}"}, "131072 commas"),
    "keys": (lambda: {"more": "".join(f"{i:x}=\n" for i in range(2_000_000))}, "65536 keys"),
}


@pytest.mark.parametrize("case", HEADERS)
def test_header_past_a_limit(case):
    fields, cause = HEADERS[case]
    sparse("in", **fields())
    assert cause in refusal("location=in.hdr")


def test_npy_header_past_its_limit():
    Path("in.npy").write_bytes(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}")
    assert "the limit is 65536" in refusal("location=in.npy")


def test_tiff_past_its_limits():
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite("wide.tif", shape=(1, 2**24 + 1), dtype="u1")
    assert "the limits are 16777216" in refusal("location=wide.tif")
    tifffile.imwrite("pages.tif", np.ones((65535, 2, 2), "u1"), photometric="minisblack")
    assert "more than 65534 pages" in refusal("location=pages.tif")
    tifffile.imwrite("noted.tif", np.ones((2, 2), "u1"))
    with open("noted.tif.aux.xml", "wb") as file:
        file.truncate(2**26 + 1)
    assert "64 MiB" in refusal("location=noted.tif")


def test_a_vast_tile_that_is_left_out_takes_no_memory(run):
    tifffile = pytest.importorskip("tifffile")
    tifffile.imwrite("in.tif", np.ones((16, 16), "u1"), tile=(16, 16), compression="zlib")
    with tifffile.TiffFile("in.tif", mode="r+") as file:
        for name, value in (
            ("TileWidth", 2**31),
            ("TileLength", 2**20),
            ("TileByteCounts", 0),
            ("TileOffsets", 0),
        ):
            file.pages[0].tags[name].overwrite(value, dtype="I")
    run("cudaimagesrc location=in.tif ! cudaimagesink location=out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.zeros((16, 16, 1), "u1"), strict=True)


def test_the_most_bands_with_all_their_lists(run):
    count = 65534
    cube = np.arange(count, dtype=np.uint16).reshape(1, 1, count) + 1
    names = [f"band {i}" for i in range(count)]
    envi.write("in.hdr", cube, wavelength=np.arange(count) + 400, band_names=names)
    run("cudaimagesrc location=in.hdr ! cudaimagesink location=out.hdr")
    written, header = envi.read("out.hdr")
    np.testing.assert_array_equal(written, cube)
    assert header["band names"] == names


def test_caps_past_the_limit_on_a_line():
    assert "limit of 268435456" in refusal("! video/x-cube,width=16777216,bands=65534")


def test_a_reference_too_wide_for_the_memory():
    sparse("white", samples=2**24, lines=1, bands=8)
    sparse("in", bands=8)
    assert "no memory" in refusal("location=in.hdr", "calibrate(white=white.hdr, per=band)")


CHAINS = {
    "length": (lambda: "snv" + " " * 2**18, "256 KiB"),
    "stages": (lambda: "snv|" * 256 + "snv", "256 stages"),
    "brackets": (lambda: "math(" + "(" * 100_000 + "B1" + ")" * 100_001, "nest 200 deep"),
    "signs": (lambda: "math(" + "-" * 200_000 + "B1)", "nest 200 deep"),
    "powers": (lambda: "math(" + "B1^" * 80_000 + "B1)", "nest 200 deep"),
    "calls": (lambda: "math(" + "abs(" * 50_000 + "B1" + ")" * 50_001, "nest 200 deep"),
    "terms": (lambda: "math(" + "B1+" * 80_000 + "B1)", "too long for one kernel"),
    "terms in x": (lambda: "math(" + "x*" * 120_000 + "x)", "too long for one kernel"),
    "bands": (lambda: "bands(" + "B1..B61," * 30_000 + "B1)", "65534"),
    "steps": (lambda: "resample(400..1000, step=1e-9)", "65534"),
}


@pytest.mark.parametrize("case", CHAINS)
def test_ops_past_a_limit(case):
    text, cause = CHAINS[case]
    Path("chain.ops").write_text(text())
    assert cause in refusal("pattern=dark", "@chain.ops")


TABLES = {
    "size": (lambda: " " * (2**26 + 1), "64 MiB"),
    "empty cells": (lambda: "400,1\n" + "," * (2**26 - 9), "16777216 cells"),
    "ragged": (
        lambda: "nm" + ",a" * 100_000 + "".join(f"\n{400 + i},1" for i in range(100_000)),
        "16777216 cells",
    ),
}


@pytest.mark.parametrize("case", TABLES)
def test_table_past_a_limit(case):
    text, cause = TABLES[case]
    Path("library.csv").write_text(text())
    assert cause in refusal("pattern=dark", "sam(library.csv)")


def test_library_past_the_limit_once_resampled():
    envi.write_csv("library.csv", [400, 1000], {f"m{i}": [1, 2] for i in range(5000)})
    source = "pattern=dark ! video/x-cube,width=1,height=1,bands=60000"
    assert "limit of 16777216 values" in refusal(source, "sam(library.csv)")


@pytest.fixture
def file_in_memory():
    """Makes in.img a memfd, whose holes are read without filling the page cache with zeros."""
    with open(os.memfd_create("samples")) as file:
        Path("in.img").symlink_to(f"/proc/{os.getpid()}/fd/{file.fileno()}")
        yield


@pytest.mark.usefixtures("file_in_memory")
@pytest.mark.parametrize("layout", envi.LAYOUTS)
@pytest.mark.parametrize("whole", [False, True], ids=["strips", "one frame"])
def test_past_4_gib(layout, whole, device):
    """Marks lie on both sides of each place at which 31 or 32 bits of offset would wrap."""
    shape = lines, samples, bands = 8300, 1024, 256
    available = re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1]
    at_once = min(int(os.getenv("PYTEST_XDIST_WORKER_COUNT", "1")), len(envi.LAYOUTS))
    if whole and device == "host" and int(available) << 10 < 5 * GIB * at_once:
        pytest.skip(f"{at_once} of these may run at once, and less than 5 GiB is free for each")

    sparse("in", samples, lines, bands, layout)
    stored = np.memmap("in.img", np.uint16)
    places = [0, GIB - 1, GIB, 2 * GIB - 1, 2 * GIB, stored.size - 1]
    expected = np.zeros(shape[:2], np.float32)
    axes = envi.AXES[layout]
    for mark, place in enumerate(places, 1):
        stored[place] = 2**mark
        at = dict(zip(axes, np.unravel_index(place, [shape[axis] for axis in axes]), strict=True))
        expected[at[0], at[1]] += 2**mark * (at[2] + 1)
    stored.flush()
    envi.write_csv("weights.csv", range(1, bands + 1), {"sum": np.arange(bands) + 1})

    launch(
        f"cudaimagesrc location=in.hdr lines={lines if whole else 0} "
        "! cudakernelfilter ops=linear(weights.csv) ! cudaimagesink location=out.hdr"
    )
    np.testing.assert_array_equal(envi.read("out.hdr")[0][..., 0], expected)


def fuzz(parser, *inputs):
    """How many of the inputs are accepted. None may crash."""
    for number, data in enumerate(inputs):
        Path(f"case{number}").write_bytes(data)
    command = [BUILD / "tests" / "fuzz-files", *(f"case{n}" for n in range(len(inputs)))]
    return int(execute(command, env={"GST_CUBE_FUZZ": parser}).stdout)


@pytest.mark.parametrize("parser", fuzzing.seeds())
def test_the_fuzzer_starts_from_valid_inputs(parser):
    fuzzing.prepare()
    seeds = fuzzing.seeds()[parser]
    assert [seed for seed in seeds if fuzz(parser, seed) != 1] == []


FINDINGS = {
    "a name that is not UTF-8": ("ops", b"math(c\xf8=B1) | bands(other)"),
    "a band that is only a form feed": ("ops", b"bands(\f)"),
    "a range that is only a form feed": ("ops", b"rgb(range=\f)"),
}


@pytest.mark.parametrize("case", FINDINGS)
def test_what_the_fuzzer_found_is_refused(case):
    fuzzing.prepare()
    assert fuzz(*FINDINGS[case]) == 0
