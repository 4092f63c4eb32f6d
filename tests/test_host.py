"""The host device's own ways to feed a kernel, with each width of vector and each compiler."""

import platform
import shutil
from pathlib import Path

import numpy as np
import pytest

import harness
from chains import CALIBRATE, JOBS
from cubes import check, pixels, play, scene
from envi import LAYOUTS
from reference import Cube
from test_statistics import assert_close, reflectance, score, stage

# The compiler, what it is told after -march=native, and the CPU's flag that this needs.
COMPILERS = {
    "native": ("cc", "", ""),
    "avx2": ("cc", "-march=x86-64-v3", "avx2"),
    "sse2": ("cc", "-march=x86-64", "sse2"),
    "clang": ("clang", "", ""),
}


@pytest.fixture(scope="module", params=COMPILERS)
def run(request, device, tmp_path_factory):
    compiler, flags, feature = COMPILERS[request.param]
    if device != "host":
        pytest.skip("these are tests of the host device")
    if not shutil.which(compiler) or feature not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this {platform.machine()} machine lacks {request.param}")
    script = tmp_path_factory.mktemp("compiler") / "cc"
    script.write_text(f'#!/bin/sh\nexec {compiler} "$@" {flags}\n')
    script.chmod(0o700)
    with harness.Runner({"GST_CUBE_CC": script}) as runner:
        yield runner


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("shape", "format", "ops"),
    [
        ((3, 521, 131), "U16", JOBS["sort"]),
        ((3, 13, 19), "U8", f"{CALIBRATE} | convert(format=S16, scale=1000, layout=bip)"),
        ((2, 37, 67), "S16", f"{CALIBRATE} | convert(format=U8, scale=200, layout=bsq)"),
        ((2, 3, 18), "F32", "snv"),
    ],
    ids=["sort", "to-bip", "to-bsq", "narrow"],
)
def test_chain(run, shape, format, ops, layout):
    check(run, scene(shape, format, layout), ops)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("op", "shape"), [("rx", (13, 45, 301)), ("mnf", (9, 45, 19))])
def test_statistics(run, op, shape, layout):
    cube = reflectance(shape, layout)
    assert_close(play(run, cube, stage(op))[0].samples, score(op, cube.samples))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_routines(run, layout):
    samples = np.random.default_rng(0).integers(0, 256, (21, 75, 37), np.uint8)
    cube, window = Cube(samples, "U8", layout), samples[1:19, 3:73].astype(np.float64)

    result, _ = play(run, cube, "crop(3, 1, 70, 18) | bin(x=2, y=2)")
    np.testing.assert_array_equal(result.samples, window.reshape(9, 2, 35, 2, 37).mean((1, 3)))
    result, _ = play(run, cube, "mean(3, 1, 70, 18)")
    np.testing.assert_allclose(result.samples.ravel()[:37], window.mean((0, 1)), rtol=1e-6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_output_that_goes_round_the_cache(run, layout):
    samples = np.random.default_rng(0).integers(0, 256, (200, 1027, 33), np.uint8)
    result, _ = play(run, Cube(samples, "U8", layout), "math(x+1)")
    np.testing.assert_array_equal(result.samples, samples + np.float32(1))


SPECIAL = [0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e-45, 3e38, -3e38, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize(
    ("expression", "function"),
    [("exp(B2)", lambda a, b: np.exp(b)), ("log(B1)", lambda a, b: np.log(a)), ("B1^B2", np.power)],
    ids=["exp", "log", "power"],
)
def test_function_is_within_two_last_places(run, expression, function):
    rng = np.random.default_rng(0)
    pairs = np.concatenate(
        [
            np.stack(np.meshgrid(SPECIAL, SPECIAL), -1).reshape(-1, 2),
            np.stack([rng.uniform(0, 3, 5000), rng.uniform(-110, 110, 5000)], -1),
            np.stack([2 ** rng.uniform(-149, 127, 5000), rng.uniform(-1.2, 1.2, 5000)], -1),
        ]
    ).astype(np.float32)
    with np.errstate(all="ignore"):
        expected = function(*pairs.astype(np.float64).T).astype(np.float32)
    actual = play(run, pixels(pairs), f"math({expression})")[0].samples.ravel()

    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_max_ulp(actual[finite], expected[finite], 2)


def test_whole_powers_are_exact(run):
    pairs = [(base, exponent) for base in range(-15, 16) for exponent in range(7)]
    result, _ = play(run, pixels(pairs), "math(B1^B2)")
    assert result.samples.ravel().tolist() == [base**exponent for base, exponent in pairs]


@pytest.mark.parametrize("format", ["F64", "U32"])
@pytest.mark.parametrize("width", [1, 2])
def test_call_with_wide_samples_in_a_narrow_image(run, width, format):
    scale = ", scale=1000" if format == "U32" else ""
    check(run, scene((3, width, 31)), f"continuum | convert(format={format}{scale})")
