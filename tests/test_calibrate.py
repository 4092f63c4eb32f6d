from dataclasses import replace

import numpy as np
import pytest

import cubes
import envi
import reference
from chains import CALIBRATE
from cubes import SHAPE, check, scene, with_samples
from envi import LAYOUTS

each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def write_levels(shape, layout, dtype=np.uint16):
    rng = np.random.default_rng(1)
    envi.write("dark.hdr", rng.uniform(1000, 3000, shape).astype(dtype), layout)
    envi.write("white.hdr", rng.uniform(50000, 65000, shape).astype(dtype), layout)


@pytest.mark.parametrize(
    "arguments",
    [
        "white=white.hdr",
        "dark=dark.hdr, white=white.hdr, white-dark=other.hdr",
        "dark=dark.hdr, white=white.hdr, exposure-ratio=0.25, reflectance=0.95",
        "dark=dark.hdr, white=white.hdr, reflectance=panel.csv",
        "dark=dark.hdr, white=white.hdr, per=band",
        "dark=dark.hdr, white=white.csv",
    ],
)
def test_arguments(run, arguments):
    cube = scene()
    envi.write("other.hdr", envi.read("dark.hdr")[0] * np.uint16(3))
    envi.write_csv("panel.csv", [300, 700, 1100], {"panel": [0.5, 0.99, 0.8]})
    envi.write_csv("white.csv", cube.wavelengths, {"white": np.linspace(4e4, 6e4, cube.bands)})
    check(run, cube, f"calibrate({arguments})")


@each_layout
@pytest.mark.parametrize("reference_layout", LAYOUTS)
def test_per_pixel_follows_the_strips(run, layout, reference_layout):
    cube = scene(layout=layout)
    write_levels(SHAPE, reference_layout)
    per = ", per=pixel" if reference_layout == "bil" else ""
    for lines in None, 2:
        check(run, cube, f"calibrate(dark=dark.hdr, white=white.hdr{per})", lines=lines)


@each_layout
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_per_pixel_before_sam(run, layout, dtype):
    cube = scene((6, 66, 51), layout=layout)
    write_levels((6, 66, 51), "bip", dtype)
    check(run, cube, f"{CALIBRATE} | sam(library.csv)", lines=4)


@pytest.mark.parametrize(("per", "layout"), [("pixel", "bsq"), ("column", "bil"), ("band", "bip")])
def test_references_of_several_strips(run, per, layout):
    shape = (37, 1151, 51)
    cube = scene(shape)
    write_levels(shape, layout, np.float32)
    check(run, cube, f"calibrate(dark=dark.hdr, white=white.hdr, per={per})")


@each_layout
def test_one_pixel_applies_per_band(run, layout):
    cube = scene(layout=layout)
    write_levels((1, 1, cube.bands), "bip")
    check(run, cube, CALIBRATE)


def test_bil_reference_of_the_images_size_needs_per(run):
    cube = scene()
    write_levels(SHAPE, "bil")
    assert "per=" in run.error(cubes.pipeline(cube, CALIBRATE))
    check(run, cube, "calibrate(dark=dark.hdr, white=white.hdr, per=column)")


@each_layout
@pytest.mark.parametrize("lines", [1, SHAPE[0]], ids=["column", "pixel"])
def test_divisor_that_is_not_positive_gives_nan(run, layout, lines):
    cube = scene(layout=layout)
    dark = np.full((lines, *SHAPE[1:]), 1000, np.uint16)
    white = dark * np.uint16(60)
    white[:, 3, 5], white[:, 8, 0] = 1000, 999
    envi.write("dark.hdr", dark, "bip")
    envi.write("white.hdr", white, "bip")
    assert np.isnan(reference.apply(CALIBRATE, cube).samples).sum() == 2 * SHAPE[0]
    check(run, cube, CALIBRATE)


def test_nothing_is_clipped(run):
    cube = with_samples(scene(), [((0, 0, 0), 0), ((0, 1, 0), 65535)])
    result, _ = cubes.play(run, cube, CALIBRATE)
    assert result.samples[0, 0, 0] < 0
    assert result.samples[0, 1, 0] > 1


@each_layout
def test_saturated_samples_become_nan(run, layout):
    cube = with_samples(scene(layout=layout), [((1, 2, 3), 65535), ((1, 3, 3), 65534)])
    played = check(run, cube, "calibrate(dark=dark.hdr, white=white.hdr, saturation=65535)")
    assert not played.warnings


def test_clipped_reference_warns(run):
    cube = scene()
    white = envi.read("white.hdr")[0].copy()
    white[:, 4:9, 2] = 65535
    envi.write("white.hdr", white)
    _, played = cubes.play(run, cube, "calibrate(white=white.hdr, saturation=65535)")
    assert len(played.warnings) == 1
    assert "white.hdr" in played.warnings[0]


def test_references_have_their_own_scale(run):
    cube = replace(scene(), scale=100)
    envi.write("dark.hdr", envi.read("dark.hdr")[0], reflectance_scale_factor=100)
    envi.write("white.hdr", envi.read("white.hdr")[0] / 100)
    check(run, cube, CALIBRATE)


def test_exposures_give_the_ratio(run):
    cube = scene()
    envi.write("scan.hdr", cube.samples, tint=20)
    envi.write("white.hdr", envi.read("white.hdr")[0], tint=5)
    run(cubes.file_job("scan.hdr", CALIBRATE))
    expected = reference.apply(
        "calibrate(dark=dark.hdr, white=white.hdr, exposure-ratio=0.25)", cube
    )
    cubes.assert_samples(envi.read("out.hdr")[0], expected)


def test_plain_counts_are_no_reference_for_scaled_frames(run):
    cubes.write("scan.hdr", cubes.scene())
    job = cubes.file_job("scan.hdr", "calibrate(white=white.hdr)", "scale=4095")
    assert "scale of 4095" in run.error(job)


def test_reordered_bands_need_wavelengths_to_be_calibrated(run):
    envi.write("scan.hdr", np.ones((2, 3, 4), np.uint16))
    envi.write("white.hdr", np.full((1, 3, 4), 2, np.uint16))
    job = cubes.file_job("scan.hdr", "bands(B4..B1) | calibrate(white=white.hdr)")
    assert "calibrate first" in run.error(job)
