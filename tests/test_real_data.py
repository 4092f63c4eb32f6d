"""Real scans, file to file through gst-launch-1.0, against results that others published."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cubes
import envi
import reference
from harness import launch


def process(source, ops, *properties):
    launch(cubes.file_job(source, ops, *properties))
    return envi.read("out.hdr")


@pytest.mark.parametrize("lines", [85, 16])
def test_hsitools_reflectance(data, lines):
    folder = data / "hsitools"
    ops = f"calibrate(dark='{folder}/dark.hdr', white='{folder}/white.hdr')"
    result, _ = process(folder / "scene.hdr", ops, f"lines={lines}")
    published, _ = envi.read(folder / "reflectance_roi.hdr")
    # Its authors clamp at zero.
    np.testing.assert_allclose(result[6:74, 860:1195].clip(0), published, atol=1e-6, rtol=0)
    assert result.mean(dtype=np.float64) == pytest.approx(0.181746, abs=1e-6)


def test_muufl_classes(data):
    folder = data / "gatorsense"
    ops = f"sam('{folder}/muufl_class_means.csv') | classify(lowest)"
    labels, header = process(folder / "muufl_class.hdr", ops)
    counts = dict(zip(header["class names"][1:], np.bincount(labels.ravel())[1:], strict=True))
    assert counts == {
        "blue_panel": 68,
        "green_panel": 66,
        "black_panel": 56,
        "trees": 89,
        "grass": 341,
    }


def test_aviris_ndvi(data):
    ndvi, _ = process(
        data / "gatorsense/aviris_vegetation.hdr", "math((R802-R667.5)/(R802+R667.5))"
    )
    assert ndvi.mean(dtype=np.float64) == pytest.approx(0.549893, abs=1e-6)
    assert (ndvi > 0.5).sum() == 5357


@pytest.mark.parametrize("ops", ["savgol(11, 2, deriv=1)", "savgol(7, 2) | bands(good) | snv"])
def test_emit_with_its_bad_bands(data, ops):
    (header,) = (data / "emit").glob("*.hdr")
    result, _ = process(header, ops)
    cubes.assert_samples(result, reference.apply(ops, reference.read_cube(header)))


@pytest.mark.parametrize("ops", ["savgol(11, 2, deriv=2) | snv", "savgol(51, 3, deriv=2) | snv"])
def test_aviris_derivatives_between_its_zeroed_bands(data, ops):
    header = data / "gatorsense/aviris_vegetation.hdr"
    cube = reference.read_cube(header)
    good = cube.samples.any(axis=(0, 1))
    expected = reference.apply(ops, replace(cube, bad=tuple(np.flatnonzero(~good))))
    expected = expected.samples[..., good]
    bound = 1e-5 * (np.nanmax(expected) - np.nanmin(expected))
    np.testing.assert_allclose(process(header, ops)[0][..., good], expected, atol=bound, rtol=0)


def test_muufl_training_spectra_in_groups(run, data):
    folder = data / "gatorsense"
    library = folder / "muufl_class_training.csv"
    names, spectra = zip(*envi.read_csv(library)[1].items(), strict=True)
    classes = [name.rpartition("_")[0] for name in names]
    Path("groups.csv").write_text(
        "".join(f"{n},{c}\n" for n, c in zip(names, classes, strict=True))
    )
    ops = f"sam('{library}') | classify(lowest, groups=groups.csv)"
    run(cubes.file_job(folder / "muufl_class.hdr", ops))
    labels, header = envi.read("out.hdr")

    directions = np.array(spectra) / np.linalg.norm(spectra, axis=1, keepdims=True)
    nearest = (envi.read(folder / "muufl_class.hdr")[0] @ directions.T).argmax(axis=2)
    assert (np.array(header["class names"])[labels[..., 0]] == np.array(classes)[nearest]).all()
