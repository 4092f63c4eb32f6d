"""`unmix` against SciPy, and its refusal of spectra in other units."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import cubes
import envi
import reference
from chains import CALIBRATE
from cubes import check, pixels, scene, with_samples
from envi import LAYOUTS
from harness import execute

each_constraint = pytest.mark.parametrize("constraint", ["none", "sum", "nonneg", "full"])


def library():
    rows, columns = envi.read_csv("library.csv")
    return np.array(rows, float), np.array(list(columns.values()))


def write_library(path, nm, spectra):
    envi.write_csv(path, nm, {f"s{i}": spectrum for i, spectrum in enumerate(spectra)})


@each_constraint
@pytest.mark.parametrize("layout", LAYOUTS)
def test_bad_bands_and_spoilt_samples(run, constraint, layout):
    cube = replace(scene(format="F32", layout=layout), bad=(0, 9, 12, 23))
    spoilt = [((0, 0, 1), np.nan), ((1, 5, 3), np.inf), ((2, 8), np.nan), ((3, 3), 0)]
    cube = with_samples(cube, [(np.s_[..., 9], np.nan), *spoilt])
    check(run, cube, f"unmix(library.csv, constraint={constraint})")


@each_constraint
def test_exact_mixtures_are_recovered(run, constraint):
    scene()
    nm, spectra = library()
    shares = np.r_[np.eye(5), [[0.5, 0, 0.5, 0, 0], [0.2] * 5, [0.97, 0.01, 0.01, 0.01, 0]]]
    actual, _ = cubes.play(
        run,
        pixels(shares @ spectra, wavelengths=nm),
        f"unmix(library.csv, constraint={constraint})",
    )
    assert actual.names == ["m0", "m1", "m2", "m3", "m4"]
    np.testing.assert_allclose(actual.samples[0], shares, atol=1e-5)


@pytest.mark.parametrize("constraint", ["nonneg", "full"])
@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 7, 16, 25, 37, 56])
def test_every_size_of_library(run, constraint, count):
    """Pixels lie inside the spectra's hull and all round it. Two spectra are nearly alike."""
    rng = np.random.default_rng(count)
    nm, spectra = np.arange(400, 460), rng.uniform(0.1, 0.9, (count, 60)).round(4)
    spectra[1] = (spectra[0] + rng.normal(0, 0.02, 60)).round(4)
    shares = (
        rng.dirichlet([1] * count, 300) + rng.normal(size=(300, count)) * rng.random((300, 1)) ** 4
    )
    cube = pixels([*shares @ spectra, *spectra, 0 * nm, nm * np.nan], wavelengths=nm)
    write_library("mixed.csv", nm, spectra)
    actual, _ = cubes.play(run, cube, f"unmix(mixed.csv, constraint={constraint})")
    expected = [reference.abundances(spectra.T, x, constraint) for x in cube.values[0]]
    np.testing.assert_allclose(actual.samples[0], expected, atol=1e-4)
    assert np.nanmin(actual.samples) == 0


@pytest.mark.usefixtures("nvrtc")
@pytest.mark.parametrize(
    ("constraint", "layout", "architecture"), [("full", "bil", "sm_75"), ("nonneg", "bip", "sm_90")]
)
def test_nvrtc_compiles_a_large_library(constraint, layout, architecture):
    cube = scene((3, 67, 101), layout=layout)
    cubes.write("scan.hdr", cube)
    write_library("many.csv", cube.wavelengths, np.random.default_rng(0).random((40, 101)))
    ops = f"unmix(many.csv, constraint={constraint})"
    result = execute(
        ["gst-cube-info", "--explain", ops, "scan.hdr", "--arch", architecture, "--compile"]
    )
    assert "Pass 3 of 3" in result.stdout


def test_abundances_of_twins_still_sum_to_one(run):
    rng = np.random.default_rng(1)
    nm, spectra = np.arange(400, 460), rng.uniform(0.1, 0.9, (5, 60))
    spectra[1] = spectra[0] + rng.normal(0, 1e-4, 60)
    write_library("twins.csv", nm, spectra)
    cube = pixels(rng.dirichlet([0.3] * 5, 300) @ spectra, wavelengths=nm)
    actual, _ = cubes.play(run, cube, "unmix(twins.csv)")
    np.testing.assert_allclose(actual.samples.sum(axis=2), 1, atol=5e-7, rtol=0)


@each_constraint
def test_muufl(run, data, constraint):
    cube = reference.read_cube(data / "gatorsense/muufl_class.hdr")
    check(run, cube, f"unmix('{data}/gatorsense/muufl_class_means.csv', constraint={constraint})")

    # Dozens of spectra, many of them nearly alike, and some exactly.
    _, training = reference.read_spectra(data / "gatorsense/muufl_class_training.csv", cube)
    write_library("training.csv", cube.wavelengths, np.unique(training.values[0], axis=0))
    check(run, cube, f"unmix(training.csv, constraint={constraint})")


def test_full_as_a_general_solver_finds_it(run, data):
    cube = reference.read_cube(data / "gatorsense/muufl_class.hdr")
    path = data / "gatorsense/muufl_class_means.csv"
    actual, _ = cubes.play(run, cube, f"unmix('{path}')")
    assert actual.samples.min() == 0
    np.testing.assert_allclose(actual.samples.sum(axis=2), 1, atol=1e-6)

    spectra = reference.read_spectra(path, cube)[1].values[0]
    for pixel, shares in zip(cube.values[:, 7], actual.samples[:, 7], strict=True):
        found = minimize(
            lambda a, x: ((a @ spectra - x) @ (a @ spectra - x), 2 * spectra @ (a @ spectra - x)),
            np.full(5, 0.2),
            args=(pixel,),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * 5,
            constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
            options={"ftol": 1e-14},
        )
        np.testing.assert_allclose(shares, found.x, atol=1e-5)


def test_none_as_spectral_python_does(run, data):
    spectral = pytest.importorskip("spectral")
    cube = reference.read_cube(data / "gatorsense/muufl_class.hdr")
    path = data / "gatorsense/muufl_class_means.csv"
    actual, _ = cubes.play(run, cube, f"unmix('{path}', constraint=none)")
    expected = spectral.unmix(cube.values, reference.read_spectra(path, cube)[1].values[0])
    np.testing.assert_allclose(actual.samples, expected, atol=1e-5)


@pytest.mark.parametrize("constraint", ["nonneg", "full"])
def test_75_urban_spectra_in_units_of_their_own(run, data, constraint):
    path = data / "enmap/library_berlin.sli"
    nm = 1000 * np.array(envi.read_header(path.with_suffix(".hdr"))["wavelength"], float)
    spectra = np.fromfile(path).reshape(75, -1) / 10000
    rng = np.random.default_rng(0)
    mixed = rng.dirichlet([0.05] * 75, 67) @ spectra + rng.normal(0, 0.002, (67, len(nm)))
    cube = pixels(mixed, wavelengths=nm.round(6))

    assert "scale=" in run.error(cubes.pipeline(cube, f"unmix('{path}')"))
    actual, _ = cubes.play(run, cube, f"unmix('{path}', scale=10000, constraint={constraint})")
    expected = [reference.abundances(spectra.T, x, constraint) for x in cube.values[0]]
    np.testing.assert_allclose(actual.samples[0], expected, atol=1e-4)


@pytest.mark.parametrize("constraint", ["sum", "full"])
def test_shade_and_one_more_spectrum_than_bands(run, constraint):
    cube = scene((3, 37, 3), "F32", spectra=3)
    write_library("shade.csv", cube.wavelengths, np.r_[np.eye(3) + 0.1, np.zeros((1, 3))])
    check(run, cube, f"unmix(shade.csv, constraint={constraint})")


@pytest.mark.parametrize(
    "ops",
    [
        "savgol(5, 2, deriv=1) | unmix(library.csv, prepare=true)",
        "continuum | unmix(library.csv, prepare=true, constraint=nonneg)",
        "mask(B1 > 0.2) | resample(450..900, step=25) | unmix(library.csv) | classify(highest)",
        "unmix(library.csv) | sam(library.csv, prepare=true)",
    ],
)
def test_fuses_with_its_neighbours(run, ops):
    assert check(run, scene(), f"{CALIBRATE} | {ops}").counters["last"]["launches"] == 1


@pytest.mark.parametrize(
    ("frames", "spectra"), [(1, 100), (1, 1e4), (100, 1), (1e4, 1), (1e4, 100)]
)
def test_other_units_are_refused(run, frames, spectra):
    cube = scene(format="F32")
    nm, fractions = library()
    write_library("other.csv", nm, fractions * spectra)
    cube = replace(cube, samples=cube.samples * np.float32(frames))
    error = run.error(cubes.pipeline(cube, "unmix(other.csv)"))
    assert all(part in error for part in ("stage 1 (unmix)", "units differ", "scale="))
    check(run, cube, f"unmix(other.csv, scale={spectra / frames})")


def in_ten_thousands():
    cube = scene(format="F32")
    return replace(cube, samples=abs(cube.samples) * np.float32(1e4))


@pytest.mark.parametrize(
    "ops",
    [
        "math(-log10(x)) | unmix",
        "math(x/10000) | unmix",
        "savgol(11, 2, deriv=1) | unmix",
        "savgol(11, 2, deriv=1) | mf",
        "math(-log10(x)) | ace",
        "math(-log10(x)) | sam",
        "math(-log10(x)) | normalize | sam",
        "crop(1, 1) | bands(450..900) | math(-log10(x)) | bin(x=2) | sam",
    ],
)
def test_preparation_does_not_hide_other_units(run, ops):
    cube = in_ten_thousands()
    ops += "(library.csv, prepare=true)"
    assert "units differ" in run.error(cubes.pipeline(cube, ops))
    run(cubes.pipeline(cube, f"calibrate(white=10000) | {ops}"))


@pytest.mark.parametrize(
    "ops", ["savgol(5, 2) | snv | sam", "savgol(5, 2, deriv=1) | sam", "normalize | unmix"]
)
def test_units_that_do_not_matter_are_not_checked(run, ops):
    result = check(run, in_ten_thousands(), f"{ops}(library.csv, prepare=true)")
    assert result.counters["last"]["launches"] == 1


@pytest.mark.parametrize("unit", [1, 100, 1e4])
@pytest.mark.parametrize("light", [0.1, 5])
def test_dim_and_bright_scenes_are_not(run, unit, light):
    cube = scene(format="F32")
    nm, fractions = library()
    write_library("other.csv", nm, fractions * unit)
    check(run, replace(cube, samples=cube.samples * np.float32(unit * light)), "unmix(other.csv)")


@pytest.mark.parametrize(
    ("choose", "cause"),
    [
        (lambda s: s[:1], "constraint=nonneg"),
        (lambda s: s[[0, 1, 2, 1, 3]], "'s3' repeats"),
        (lambda s: [*s[:2], (s[0] + s[1]) / 2, s[3]], "'s2' repeats"),
        (lambda s: s[:26], "at most 25"),
        (lambda s: s, "constraint=sum"),
    ],
    ids=["one", "repeated", "mixed", "past-the-bands", "too-many"],
)
def test_spectra_that_determine_nothing(run, choose, cause):
    cube = scene(format="F32", spectra=101)
    nm, spectra = library()
    write_library("other.csv", nm, choose(spectra))
    assert cause in run.error(cubes.pipeline(cube, "unmix(other.csv)"))
