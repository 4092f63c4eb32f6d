"""A GPU divides pixels and bands among its threads by the image's size, so the top of a tall image
takes other paths than a small one."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import reference
from chains import CALIBRATE, JOBS
from cubes import assert_cube, pixels, play, scene, with_samples, write
from envi import LAYOUTS, write_csv
from harness import execute

pytestmark = pytest.mark.parametrize("layout", LAYOUTS)
each_height = pytest.mark.parametrize("height", [None, 100_000], ids=["small", "tall"])

CHAINS = {
    "reflectance": CALIBRATE,
    "snv": f"{CALIBRATE} | snv | convert(format=S16, scale=1000)",
    "sam": JOBS["sam"],
    "sort": JOBS["sort"],
    "uncalibrated": "linear(weights.csv) | math(x*x)",
    "resample": f"{CALIBRATE} | resample(410..960, step=13)",
}


def check_top(run, cube, ops, height, lines=None):
    actual, played = play(run, cube, ops, height=height, lines=lines)
    assert_cube(actual, reference.apply(ops, cube))
    return played


@pytest.mark.parametrize(
    ("shape", "format"),
    [
        ((37, 301, 25), "U8"),
        ((11, 258, 138), "U16"),
        ((5, 132, 285), "F32"),
        ((9, 35, 978), "F32"),
        ((7, 37, 978), "U16"),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", CHAINS)
def test_top_of_a_tall_image(run, name, shape, format, layout):
    check_top(run, scene(shape, format, layout), CHAINS[name], 100_000, lines=shape[0] - 2)


@pytest.mark.parametrize("lines", [None, 5])
@pytest.mark.parametrize(
    ("shape", "format", "ops"),
    [
        ((13, 301, 3), "U8", "math(x*2) | convert(layout=bip)"),
        ((13, 67, 4), "U16", "math((B4-B2)/(B4+B2))"),
        ((13, 258, 25), "U16", "bands(B9, B2, B20) | convert(layout=bip)"),
        ((13, 131, 3), "U8", f"{CALIBRATE} | convert(layout=bip)"),
        ((13, 99, 2), "F32", "normalize"),
        ((13, 99, 3), "U8", "snv"),
        ((13, 70, 4), "F32", "classify(highest)"),
    ],
)
def test_tiny_pixels_of_a_tall_image(run, shape, format, ops, lines, layout):
    check_top(run, scene(shape, format, layout), ops, 100_000, lines)


@each_height
@pytest.mark.parametrize(
    ("spectra", "ops"),
    [
        (25, "sam(library.csv)"),
        (70, "savgol(9, 2) | snv | sam(library.csv, prepare=true) | classify(lowest)"),
        (70, "linear(weights.csv) | snv"),
        (130, "linear(weights.csv) | math(x*x) | classify(highest)"),
    ],
)
def test_wide_projection(run, spectra, ops, height, layout):
    cube = with_samples(scene((5, 45, 203), "F32", layout, spectra=spectra), [((2, 9, 77), np.nan)])
    check_top(run, cube, f"{CALIBRATE} | {ops}", height)


def test_angle_to_itself_in_a_large_library(run, layout):
    cube = scene((1, 100, 978), "F32", layout)
    spectra = {f"s{i}": spectrum for i, spectrum in enumerate(cube.samples[0].astype(float))}
    write_csv("own.csv", cube.wavelengths, spectra)
    angles = play(run, cube, "sam(own.csv)")[0].samples[0]
    assert angles.diagonal().max() < 2e-3


def test_a_tie_goes_to_the_first_band_whichever_thread_has_it(run, layout):
    rows = np.ones((200, 200))
    for first, row in enumerate(rows):
        row[first::7] = 0
    cube = replace(pixels(rows), layout=layout, wavelengths=np.arange(400.0, 600))
    write_csv("same.csv", cube.wavelengths, {f"s{i}": row for i, row in enumerate(np.eye(200))})
    for ops in "classify(lowest)", "linear(same.csv) | classify(lowest)":
        assert play(run, cube, ops)[0].samples.ravel().tolist() == list(range(1, 201))


@each_height
@pytest.mark.parametrize("bands", [3, 138])
def test_each_saturated_sample_counts_once(run, bands, height, layout):
    cube = scene((5, 301, bands), "U16", layout)
    played = check_top(run, cube, "convert(format=U8, scale=0.01)", height)
    assert played.counters["last"]["saturated"] == (np.rint(cube.samples / 100) > 255).sum()


def test_saturated_samples_add_up_over_many_strips(run, layout):
    cube = scene((70, 9, 5), "U16", layout)
    played = check_top(run, cube, "convert(format=U8, scale=0.01)", None, lines=1)
    assert played.counters["last"]["saturated"] == (np.rint(cube.samples / 100) > 255).sum()


def write_weights(path, rows, weights):
    write_csv(path, rows, {f"{path[0]}{i}": column for i, column in enumerate(weights.T)})


@pytest.mark.parametrize(
    ("bands", "ops"),
    [
        (1, "linear(weights.csv) | convert(format=S16, scale=3e4)"),
        (5, "linear(weights.csv) | normalize | convert(format=F64, layout=bsq)"),
        (17, "linear(weights.csv) | math(abs(x)) | linear(second.csv) | snv"),
        (100, "linear(weights.csv) | savgol(5, 2) | math(x*x)"),
        (100, "linear(weights.csv) | math(abs(x)+1) | continuum"),
        (100, "continuum | linear(weights.csv) | convert(format=F32, layout=bip)"),
        (401, "savgol(7, 2) | math(x*x) | linear(weights.csv) | mask(B2 < B7 or B3 > B5)"),
    ],
)
def test_what_feeds_and_reads_a_wide_projection(run, bands, ops, layout):
    cube = scene((6, 35, bands), "U16", layout, spectra=65)
    cube = replace(cube, bad=(0, 40, 41) if bands > 41 else ())
    second = np.random.default_rng(1).normal(size=(65, 33))
    write_weights("second.csv", [f"w{i}" for i in range(65)], second)
    # Sharers then meet while the warps of the lines below the strip have left.
    check_top(run, cube, f"{CALIBRATE} | {ops}", 1000, lines=5)


@pytest.mark.parametrize("weight", [1e-12, 0], ids=["other units", "no weight"])
def test_great_band_with_little_weight_leaves_the_others_their_digits(run, weight, layout):
    rng = np.random.default_rng(2)
    rows, weights = rng.uniform(0.1, 1, (40, 100)), rng.normal(size=(100, 30))
    rows[:, 3::10] *= 1e12
    weights[3::10] *= weight
    rows[7, 13] = np.nan if weight else 3e38
    cube = replace(pixels(rows), layout=layout, wavelengths=np.arange(400.0, 500))
    write_weights("uneven.csv", cube.wavelengths, weights)
    check_top(run, cube, "linear(uneven.csv)", None)


@pytest.mark.parametrize("apart", [1e4, 1e6, 1e9, 1e25])
@pytest.mark.parametrize("mixed", [False, True], ids=["disjoint", "mixed"])
def test_each_column_keeps_its_digits_whatever_bands_others_use(run, apart, mixed, layout):
    rng = np.random.default_rng(5)
    rows, weights = rng.uniform(0.1, 1, (40, 100)), rng.uniform(0.1, 1, (100, 70))
    great = np.isin(np.arange(100), [5, 6, *range(64, 96)])
    rows[:, great] *= apart
    rows[3, great] = 0
    weights[great, ::2] *= mixed / apart
    cube = replace(pixels(rows), layout=layout, wavelengths=np.arange(400.0, 500))
    write_weights("apart.csv", cube.wavelengths, weights)
    actual = play(run, cube, "linear(apart.csv)")[0].samples[0]
    np.testing.assert_allclose(actual, rows @ weights, rtol=5e-6)


def test_each_pixel_and_result_of_a_wide_projection_has_its_own_scale(run, layout):
    rng = np.random.default_rng(3)
    rows = rng.uniform(0.1, 1, (61, 100)) * np.logspace(-30, 30, 61)[:, None]
    rows[5], rows[9, :64], rows[20, 99], rows[41, 0] = 0, 0, np.inf, -np.inf
    weights = rng.uniform(0.1, 1, (100, 30)) * np.logspace(-5, 5, 30)
    cube = replace(pixels(rows), layout=layout, wavelengths=np.arange(400.0, 500))
    write_weights("scaled.csv", cube.wavelengths, weights)
    actual, expected = play(run, cube, "linear(scaled.csv)")[0].samples[0], rows @ weights
    sound = np.isfinite(expected)
    np.testing.assert_array_equal(np.isfinite(actual), sound)
    np.testing.assert_allclose(actual[sound], expected[sound], rtol=1e-5)


def test_each_saturated_result_of_a_wide_projection_counts_once(run, layout):
    rng = np.random.default_rng(4)
    rows, weights = rng.integers(0, 4, (45, 200)), rng.integers(0, 3, (200, 70))
    cube = replace(pixels(rows, "U8"), layout=layout, wavelengths=np.arange(400.0, 600))
    write_weights("whole.csv", cube.wavelengths, weights)
    actual, played = play(run, cube, "linear(whole.csv) | convert(format=S16, scale=110)")
    exact = rows @ weights * 110
    np.testing.assert_array_equal(actual.samples[0], exact.clip(max=32767))
    assert played.counters["last"]["saturated"] == (exact > 32767).sum()


@pytest.mark.parametrize(("bands", "width"), [(1501, 21), (4001, 9)])
def test_spectra_too_long_for_a_warp_of_them_to_fit_a_tile(run, bands, width, layout):
    check_top(run, scene((3, width, bands), "F64", layout), f"{CALIBRATE} | normalize", None)


@pytest.mark.parametrize(
    ("architecture", "kibibytes"), [("sm_61", 48), ("sm_75", 64), ("sm_86", 99), ("sm_90", 227)]
)
def test_block_fits_shared_memory(architecture, kibibytes, layout):
    write("scan.hdr", scene((2, 40, 387), "F32", layout, spectra=30))
    for ops in "snv", "sam(library.csv)", "convert(format=F64, layout=bip)":
        code = execute(["gst-cube-info", "--explain", ops, "scan.hdr", "--arch", architecture])
        size = Counter({k: int(n) for k, n in re.findall(r"#define (\w+) (\d+)\n", code.stdout)})
        tiles = size["RUNS"] * size["RUN"] * (size["IN_PITCH"] + size["OUT_PITCH"])
        assert 0 < tiles + size["SCRATCH_BYTES"] <= kibibytes << 10
