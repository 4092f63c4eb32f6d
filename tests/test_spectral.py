"""The ops that work along a spectrum: `savgol`, `snv`, `linear` and `sam`."""

from dataclasses import replace

import numpy as np
import pytest

import cubes
import envi
from chains import CALIBRATE
from cubes import check, pixels, scene, with_samples
from envi import LAYOUTS

each_layout = pytest.mark.parametrize("layout", LAYOUTS)

ACROSS_BANDS = [
    "savgol(5, 2)",
    "snv",
    "linear(weights.csv)",
    "sam(library.csv)",
    "savgol(5, 2) | linear(weights.csv)",
    "savgol(5, 2) | snv | sam(library.csv, prepare=true) | classify(lowest)",
]


@pytest.mark.parametrize(
    "arguments",
    ["3, 0", "3, 1, deriv=1", "11, 2, deriv=1", "9, 4, deriv=2", "23, 3"],
)
def test_savgol(run, arguments):
    check(run, scene(), f"savgol({arguments})")


def test_savgol_less_a_great_number_is_rounded_once(run):
    check(run, scene((5, 37, 100), "F32"), "savgol(31, 2) | math(x-100)")


@each_layout
@pytest.mark.parametrize(
    "wavelengths",
    [
        np.r_[400:520:10, 541:660:10],
        np.r_[400:520:10, 529:640:10],
        np.r_[400:520:10, 495:610:10],
        np.r_[630:390:-10],
        np.r_[400:570:10, 600:640:10, 700:720:10, 800],
    ],
    ids=["gap", "almost-a-gap", "step-back", "descending", "short-runs"],
)
def test_savgol_filters_each_run_alone(run, wavelengths, layout):
    check(run, scene(layout=layout, wavelengths=wavelengths), "savgol(7, 2, deriv=1)")


@each_layout
@pytest.mark.parametrize("ops", ACROSS_BANDS)
def test_bad_bands_take_no_part(run, ops, layout):
    cube = replace(scene(format="F32", layout=layout), bad=(0, 9, 12, 23))
    check(run, with_samples(cube, [(np.s_[..., 0], np.nan), (np.s_[..., 9], np.inf)]), ops)


@each_layout
@pytest.mark.parametrize("ops", [*ACROSS_BANDS, CALIBRATE, "math(d=B2-B12)"])
def test_nan_and_infinity_spoil_only_what_uses_them(run, ops, layout):
    spoilt = [((0, 0, 0), np.nan), ((1, 5, 11), np.inf), ((4, 36, 23), -np.inf), ((2, 8), np.nan)]
    check(run, with_samples(scene(format="F32", layout=layout), spoilt), ops)


@each_layout
@pytest.mark.parametrize(
    ("format", "no_data"),
    [("U16", 65535), ("S16", -9999), ("F32", np.finfo(np.float32).min), ("U32", 2**32 - 1)],
)
def test_no_data_and_scale_apply_on_entry(run, format, no_data, layout):
    cube = replace(scene(format=format, layout=layout), no_data=no_data, scale=10000)
    changes = [((1, 2, 3), no_data), ((3, 4), no_data)]
    if format != "F32":
        changes.append(((0, 0, 0), no_data - 1))
    cube = with_samples(cube, changes)
    check(run, cube, "savgol(5, 2)")
    check(run, cube, "linear(weights.csv)")


@each_layout
def test_snv_of_nearly_flat_spectra(run, layout):
    samples = np.random.default_rng(0).integers(60000, 60020, (3, 37, 224)).astype(np.uint16)
    cube = replace(scene((3, 37, 224), layout=layout), samples=samples)
    check(run, cube, "snv(ddof=1)")
    check(run, cube, "snv | linear(weights.csv)")


@pytest.mark.parametrize("ops", ["snv", "sam(library.csv)"])
def test_empty_pixel_gives_nan(run, ops):
    check(run, with_samples(scene(), [((2, 2), 0)]), ops)


def test_linear_uses_the_bands_that_it_names(run):
    cube = with_samples(scene(format="F32"), [(np.s_[..., 0], np.nan)])
    envi.write_csv("few.csv", [800, 450, 625], {"a": [1, -2, 3], "b": [0.5, 0.25, -1]})
    check(run, cube, "linear(few.csv)")


def test_linear_matches_band_names(run):
    envi.write_csv("model.csv", ["far", "bias", "near"], {"a": [1, 10, -2], "b": [3, -1, 0.5]})
    check(run, scene(format="F32"), "math(near=B1, unused=B2, far=B20) | linear(model.csv)")


@pytest.mark.parametrize("ops", ["linear(weights.csv)", "sam(library.csv)", "savgol(5, 2)"])
def test_without_wavelengths_bands_go_in_order(run, ops):
    check(run, replace(scene(), wavelengths=None), ops)


def test_sam_of_equal_opposite_and_square_spectra(run):
    spectrum = np.random.default_rng(0).uniform(0.1, 1, 200).astype(np.float32)
    square = np.r_[spectrum[1], -spectrum[0], np.zeros(198)]
    envi.write_csv("one.csv", range(400, 600), {"one": spectrum})
    cube = pixels([spectrum, 3 * spectrum, -spectrum, square], wavelengths=np.r_[400:600])
    result, _ = cubes.play(run, cube, "sam(one.csv)")
    np.testing.assert_allclose(result.samples.ravel(), [0, 0, np.pi, np.pi / 2], atol=2e-3)


def write_fine_library(first, last):
    nm = np.arange(first, last, 7.0)
    spectra = cubes.materials(np.random.default_rng(5), 3, nm)
    envi.write_csv("fine.csv", nm, dict(zip("abc", spectra, strict=True)))


@pytest.mark.parametrize("prepare", ["true", "false"])
@pytest.mark.parametrize(
    "stages", ["snv", "math(-log10(x))", "savgol(7, 2, deriv=1) | bands(500..800) | snv"]
)
def test_prepare(run, stages, prepare):
    cube = scene()
    write_fine_library(380, 1000)
    check(run, cube, f"{CALIBRATE} | {stages} | sam(fine.csv, prepare={prepare})")


@pytest.mark.parametrize("ops", ["sam(fine.csv)", "snv | sam(fine.csv, prepare=true)"])
def test_library_need_cover_only_the_chosen_bands(run, ops):
    cube = scene()
    write_fine_library(490, 820)
    assert "bands(" in run.error(cubes.pipeline(cube, ops))
    check(run, cube, f"bands(500..800) | {ops}")


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.float64])
def test_change_of_layout_keeps_every_digit(run, dtype):
    samples = np.random.default_rng(0).uniform(0, 2**31, (5, 7, 3)).astype(dtype)
    envi.write("in.hdr", samples, "bip")
    run(cubes.file_job("in.hdr", "convert(layout=bsq)", "lines=2"))
    actual, header = envi.read("out.hdr")
    assert (header["interleave"], actual.dtype) == ("bsq", dtype)
    np.testing.assert_array_equal(actual, samples)
