"""A GPU divides pixels and bands among its threads by the image's size, so the top of a tall image
takes other paths than a small one."""

from dataclasses import replace

import numpy as np
import pytest

import reference
from chains import CALIBRATE, JOBS
from cubes import assert_cube, pixels, play, scene, with_samples
from envi import LAYOUTS, write_csv

pytestmark = pytest.mark.parametrize("layout", LAYOUTS)
each_height = pytest.mark.parametrize("height", [None, 100_000], ids=["small", "tall"])

CHAINS = {
    "reflectance": CALIBRATE,
    "snv": f"{CALIBRATE} | snv | convert(format=S16, scale=1000)",
    "sam": JOBS["sam"],
    "sort": JOBS["sort"],
    "resample": f"{CALIBRATE} | resample(410..960, step=13)",
}


def check_top(run, cube, ops, height, lines=None):
    actual, played = play(run, cube, ops, height=height, lines=lines)
    assert_cube(actual, reference.apply(ops, cube))
    return played


@pytest.mark.parametrize(
    ("shape", "format"),
    [((37, 301, 25), "U8"), ((11, 258, 138), "U16"), ((5, 132, 285), "F32"), ((9, 35, 978), "F32")],
    ids=str,
)
@pytest.mark.parametrize("name", CHAINS)
def test_top_of_a_tall_image(run, name, shape, format, layout):
    check_top(run, scene(shape, format, layout), CHAINS[name], 100_000, lines=shape[0] - 2)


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
def test_each_saturated_sample_counts_once(run, height, layout):
    cube = scene((5, 301, 138), "U16", layout)
    played = check_top(run, cube, "convert(format=U8, scale=0.01)", height)
    assert played.counters["last"]["saturated"] == (np.rint(cube.samples / 100) > 255).sum()
