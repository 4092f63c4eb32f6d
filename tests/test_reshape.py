"""`normalize`, `continuum`, `resample` and `mask`, beyond what test_chains.py does with each op."""

from dataclasses import replace

import numpy as np
import pytest

import cubes
import envi
import reference
from chains import CALIBRATE
from cubes import check, scene, with_samples
from envi import LAYOUTS

each_layout = pytest.mark.parametrize("layout", LAYOUTS)

OPS = ["normalize", "continuum", "resample(410..960, step=20)", "mask(B4 > 0.3)", "mask(x > 0.3)"]


def read_real(data, name):
    (header,) = data.glob(name)
    cube = reference.read_cube(header)
    empty = tuple(np.flatnonzero(~cube.samples.any(axis=(0, 1))))
    return replace(cube, samples=cube.samples[:12], bad=cube.bad or empty)


@each_layout
@pytest.mark.parametrize("ops", OPS)
def test_bad_bands_and_spoilt_samples(run, ops, layout):
    cube = replace(scene(format="F32", layout=layout), bad=(0, 9, 12, 23))
    spoilt = [((0, 0, 1), np.nan), ((1, 5, 3), np.inf), ((2, 8), np.nan), ((3, 3), 0)]
    check(run, with_samples(cube, [(np.s_[..., 9], np.nan), *spoilt]), ops)


@pytest.mark.parametrize("ops", OPS)
def test_library_is_prepared_and_the_chain_is_one_launch(run, ops):
    ops = f"{CALIBRATE} | {ops.replace('0.3', '0.1')} | snv | sam(library.csv, prepare=true)"
    assert check(run, scene(), ops).counters["last"]["launches"] == 1


@pytest.mark.parametrize("name", ["gatorsense/aviris_vegetation.hdr", "emit/*.hdr"])
@pytest.mark.parametrize(
    "ops", ["normalize", "continuum", "resample(400..2450, step=7)", "mask(R800 > R1650)"]
)
def test_real_cubes(run, data, name, ops):
    check(run, read_real(data, name), ops)


def test_normalize_as_scikit_learn_does(run, data):
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    cube = read_real(data, "gatorsense/muufl_class.hdr")
    actual, _ = cubes.play(run, cube, "normalize")
    expected = preprocessing.normalize(cube.values.reshape(-1, cube.bands))
    np.testing.assert_allclose(actual.samples.reshape(expected.shape), expected, atol=1e-6)


def test_continuum_as_spectral_python_does(run, data):
    spectral = pytest.importorskip("spectral")
    cube = read_real(data, "emit/*.hdr")
    actual, _ = cubes.play(run, cube, "continuum")
    expected = spectral.remove_continuum(cube.values[..., cube.good], cube.wavelengths[cube.good])
    np.testing.assert_allclose(actual.samples[..., cube.good], expected, atol=1e-5)


@pytest.mark.parametrize("wavelengths", [None, np.r_[630:390:-10], np.r_[400:520:10, 495:610:10]])
def test_continuum_goes_by_wavelength(run, wavelengths):
    check(run, replace(scene(), wavelengths=wavelengths), "continuum")


@each_layout
@pytest.mark.parametrize("bands", [3, 9, 50, 129, 285, 700, 1100, 2100])
def test_continuum_with_few_corners_and_with_many(run, layout, bands):
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, bands)
    arch = 1 + x * (1 - x)
    spike = np.where(x < 1, arch, 9)
    shapes = [arch, spike, spike[::-1], 2 - arch, 1 + x**2, 2 - x**2, 2 + np.sin(40 * x).round()]
    noisy = [
        shape + rng.uniform(0, noise, bands) for noise in (0, 1e-3, 0.1, 1) for shape in shapes
    ]
    check(run, cubes.pixels(noisy * 2, layout=layout), "continuum")


@each_layout
@pytest.mark.parametrize("order", ["ascending", "shuffled", "repeating"])
def test_long_continuum_with_bad_bands_and_spoilt_samples(run, layout, order):
    rng = np.random.default_rng(0)
    nm = np.sort(rng.uniform(400, 2400, 150))
    nm = {"ascending": nm, "shuffled": rng.permutation(nm), "repeating": np.r_[nm[1:], nm[70]]}
    samples = rng.uniform(0.2, 1, (3, 71, 150)).astype(np.float32)
    cube = cubes.Cube(samples, "F32", layout=layout, wavelengths=nm[order], bad=(0, 9, 77, 148))
    spoilt = [((0, 0, 1), np.nan), ((1, 5, 147), np.inf), ((2, 70, 60), -np.inf)]
    check(run, with_samples(cube, [(np.s_[..., 9], np.nan), *spoilt]), "continuum")


@pytest.mark.parametrize("bands", [30, 300])
def test_continuum_is_exactly_1_on_corners_and_flats_and_keeps_dark_ends(run, bands):
    line = np.linspace(1000, 0.001, bands)
    shapes = np.float32(
        [np.full(bands, 4095), 4 - np.linspace(-1, 1, bands) ** 2, line, line[::-1]]
    )
    shapes[2:, 1:-1] *= 0.5
    actual, _ = cubes.play(run, replace(cubes.pixels(shapes), wavelengths=None), "continuum")
    assert (actual.samples[0, :2] == 1).all()
    np.testing.assert_allclose(actual.samples[0, 2:, 1:-1], 0.5, rtol=2e-6)


def test_library_is_prepared_through_a_long_continuum(run):
    ops = f"{CALIBRATE} | continuum | sam(library.csv, prepare=true)"
    assert check(run, scene((3, 37, 100)), ops, lines=2).counters["last"]["launches"] == 2 * 3


def test_continuum_of_plain_shapes(run):
    shapes = [[2, 2, 2, 2, 2], [1, 2, 3, 4, 5], [1, 4, 5, 4, 1], [4, 2, 1, 2, 4], [1, 2, 1, 1, 2]]
    cube = cubes.pixels(shapes, wavelengths=np.r_[400, 400, 500, 600, 600])
    actual, _ = cubes.play(run, replace(cube, wavelengths=None), "continuum")
    np.testing.assert_allclose(actual.samples[0, :4], [[1] * 5] * 3 + [[1, 0.5, 0.25, 0.5, 1]])
    # Two bands at each end's wavelength.
    actual, _ = cubes.play(run, cube, "continuum")
    np.testing.assert_allclose(
        actual.samples[0, 3:], [[1, 0.5, 0.25, 0.5, 1], [0.5, 1, 0.5, 0.5, 1]]
    )


@pytest.mark.parametrize(
    "to",
    [
        "400..975, step=25",
        "400..975, step=12.5",
        "950..420, step=60",
        "500..501.2, step=0.1",
        "510..520, step=100",
    ],
)
def test_resample_onto_a_range(run, to):
    check(run, with_samples(scene(format="F32"), [((1, 1, 4), np.nan)]), f"resample({to})")


def test_resample_onto_a_file_marks_what_is_outside(run):
    envi.write_csv("other.csv", [390, 433, 700, 612.5, 990], {"any": range(5)})
    (warning,) = check(run, scene(), "resample(other.csv)").warnings
    assert "2 of the new bands" in warning


def test_resample_onto_a_header_with_widths(run):
    nm, centres, widths = (
        np.arange(400.0, 1000, 2),
        np.r_[480, 560, 665, 842],
        np.r_[40, 36, 30, 50],
    )
    envi.write("sensor.hdr", np.ones((1, 1, 4), "u1"), wavelength=centres, fwhm=widths)
    cube = scene((3, 37, len(nm)), "F32", wavelengths=nm)
    actual, played = cubes.play(
        run, with_samples(cube, [((0, 0, 299), np.nan)]), "resample(sensor.hdr)"
    )

    response = np.exp(-4 * np.log(2) * ((nm[:, None] - centres) / widths) ** 2)
    np.testing.assert_allclose(
        actual.samples, cube.values @ (response / response.sum(axis=0)), atol=5e-5
    )
    assert played.caps["last"]["fwhm"] == list(widths)


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ("resample(350..900, step=5)", "400..975 nm"),
        ("resample(400..900)", "step"),
        ("resample(400..900, step=0)", "above 0"),
        ("resample(400..900, step=1e-9)", "raise the step"),
        ("resample(library.csv, step=5)", "range"),
        ("resample(absent.hdr)", "absent.hdr"),
        ("math(B1) | resample(400..900, step=5)", "no wavelengths"),
        ("bands(B1, B2) | continuum", "3 good bands"),
        ("mask", "condition"),
        ("mask(B1 >)", "column 10"),
        ("normalize(2)", "too many"),
    ],
)
def test_mistake(run, ops, cause):
    assert cause in run.error(cubes.pipeline(scene(), ops))
