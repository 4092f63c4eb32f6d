"""gstcube.open and gstcube.run."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import binding
import cubes
import envi
import reference
from binding import DEVICE
from harness import execute, launch
from sharing import PATIENCE, wait_until

gstcube = binding.load()

JOB = "calibrate(dark=dark.hdr, white=white.hdr) | sam(library.csv) | classify(lowest, limit=0.3)"


@pytest.mark.parametrize("layout", ["bip", "bil", "bsq"])
def test_open(layout):
    names = [f"µ{band}" for band in range(24)]
    cube = replace(cubes.scene(layout=layout), names=names, bad=(1, 5), no_data=7, scale=100)
    cubes.write("scän 1.hdr", cube)
    frame = gstcube.open(Path("scän 1.hdr"))
    np.testing.assert_array_equal(frame, cube.samples)
    np.testing.assert_array_equal(frame.wavelengths, cube.wavelengths)
    assert (frame.layout, frame.dtype, frame.device) == (layout, np.uint16, DEVICE)
    assert (frame.band_names, frame.no_data, frame.scale) == (tuple(names), 7, 100)
    assert np.flatnonzero(frame.bad_bands).tolist() == [1, 5]
    assert (frame.source, frame.read_only) == ("scän 1.hdr", False)
    result = gstcube.Ops("snv")(frame)
    cubes.assert_samples(np.asarray(result), reference.apply("snv", cube))


def test_open_reads_a_large_image_whole():
    samples = np.arange(70 << 18, dtype=np.uint32).reshape(70, 1 << 14, 16)
    np.save("large.npy", samples)
    assert np.array_equal(gstcube.open("large.npy"), samples)


def test_what_a_header_lacks():
    np.save("plain.npy", np.full((2, 2, 3), 50, np.uint16))
    said = {"wavelengths": np.array([500, 600, 700]), "bad_bands": "2", "scale": 100}
    frame = gstcube.open("plain.npy", **said)
    assert (frame.wavelengths.tolist(), frame.scale) == ([500, 600, 700], 100)
    gstcube.run("bands(good) | math(x)", "plain.npy", "out.npy", **said)
    np.testing.assert_allclose(np.load("out.npy"), np.full((2, 2, 2), 0.5))


def test_open_errors():
    with pytest.raises(gstcube.FileError, match=r"none\.hdr"):
        gstcube.open("none.hdr")
    for name in "a", "b":
        np.save(name, np.ones((1, 1, 1)))
    with pytest.raises(gstcube.FileError, match="matches 2 images"):
        gstcube.open("*.npy")
    Path("a.npy").write_bytes(Path("a.npy").read_bytes()[:-1])
    with pytest.raises(OSError, match=r"a\.npy"):
        gstcube.open("a.npy")


def test_run_gives_the_pipelines_files():
    cube = cubes.scene()
    cubes.write("scan.hdr", cube)
    launch(cubes.file_job("scan.hdr", JOB))
    expected = {path: path.read_bytes() for path in Path().glob("out.*")}
    for path in expected:
        path.unlink()
    gstcube.run(JOB, "scan.hdr", "out.hdr")
    assert {path: path.read_bytes() for path in Path().glob("out.*")} == expected
    cubes.assert_samples(envi.read("out.hdr")[0], reference.apply(JOB, cube))


def test_run_over_a_glob_of_different_shapes():
    for width in 2, 3:
        np.save(f"in{width}", np.full((3, width, 2), width, np.uint8))
    gstcube.run("bin(y=2)", "in*.npy", "%s-out.npy")
    for width in 2, 3:
        np.testing.assert_array_equal(np.load(f"in{width}-out.npy"), np.full((2, width, 2), width))


def test_run_reads_a_file_twice_rather_than_hold_it():
    samples = np.random.default_rng(0).random((70, 1 << 16, 4), np.float32)
    np.save("large.npy", samples)
    gstcube.run("rx", "large.npy", "out.npy", max_memory=1)
    centred = samples.reshape(-1, 4) - samples.mean((0, 1), np.float64)
    expected = (centred @ np.linalg.inv(np.cov(centred.T)) * centred).sum(1)
    np.testing.assert_allclose(np.load("out.npy").ravel(), expected, atol=1e-2)


@pytest.mark.parametrize("destination", ["scan.hdr", "white.hdr", "library.csv"])
def test_run_destroys_no_input(destination):
    cubes.write("scan.hdr", cubes.scene())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(gstcube.FileError, match="in use") as kept:
        gstcube.run(JOB, "scan.hdr", destination)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    gstcube.run("mean", "dark.hdr", destination)
    assert kept.value


def test_a_run_that_fails_leaves_an_old_result():
    cubes.write("scan.hdr", cubes.scene())
    Path("out.hdr").write_text("old")
    with pytest.raises(gstcube.OpsError, match="2000"):
        gstcube.run("bands(R2000)", "scan.hdr", "out.hdr")
    assert Path("out.hdr").read_text() == "old"


def test_a_kept_error_of_writing_holds_no_file():
    np.save("in1.npy", np.ones((2, 3, 4), "f4"))
    np.save("in2.npy", np.ones((2, 5, 4), "f4"))
    with pytest.raises(gstcube.FrameError, match="cannot be stacked") as kept:
        gstcube.run("convert(layout=bsq)", "in?.npy", "out.hdr")
    assert gstcube.open("out.hdr").layout == "bsq"
    gstcube.run("math(x + 1)", "in2.npy", "out.hdr")
    np.testing.assert_array_equal(gstcube.open("out.hdr"), np.full((2, 5, 4), 2))
    assert kept.value


def sparse_image(lines):
    Path("long.hdr").write_text(
        f"ENVI\nsamples=1024\nlines={lines}\nbands=256\ndata type=1\ninterleave=bil\n"
    )
    with Path("long.img").open("wb") as file:
        file.truncate(lines << 18)


@pytest.mark.parametrize("name", ["in.img", "in.npy", "in.tif"])
def test_a_file_that_shrinks_while_it_is_read(name):
    np.save("whole.npy", np.ones((400, 512, 128), "u2"))
    gstcube.run("convert", "whole.npy", name)
    frames = iter(gstcube._files.Feed(name, None, 32))
    next(frames)
    os.truncate(name, 1 << 20)
    with pytest.raises(gstcube.FileError, match=f"{name} (was cut short|is not a whole TIFF)"):
        list(frames)


def test_run_streams():
    program = """
        gstcube.run("math(B1)", "long.hdr", "out.hdr")
        print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10)
    """
    peaks = []
    for lines in 512, 4096:
        sparse_image(lines)
        peaks.append(int(execute(binding.command(program)).stdout))
    assert peaks[1] - peaks[0] < 200, "MiB, for a file that is 896 MiB larger"


def test_ctrl_c_leaves_what_was_written(stage):
    sparse_image(1 << 20)
    side = binding.start(
        stage,
        """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gstcube.run("math(B1 + 1)", "long.hdr", "out.npy")
        """,
    )
    wait_until(lambda: Path("out.npy").exists())
    side.process.send_signal(signal.SIGINT)
    assert side.process.wait(PATIENCE) == -signal.SIGINT
    assert np.unique(np.load("out.npy")) == [1]
