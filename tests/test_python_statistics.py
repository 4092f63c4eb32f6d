"""Statistics through gstcube.Ops, whose caller waits, so that a GPU solves detectors itself."""

import numpy as np
import pytest

import binding
import envi
from test_statistics import assert_close, reflectance, score, stage

gstcube = binding.load()


@pytest.mark.parametrize(
    ("op", "bands", "spectra"),
    [
        ("rx", 1, 5),
        ("rx", 32, 5),
        ("rx", 138, 5),
        ("mf", 25, 3),
        ("mf", 31, 40),
        ("mf", 65, 33),
        ("ace", 25, 3),
        ("ace", 97, 70),
        ("pca", 40, 5),
        ("mnf", 40, 5),
    ],
)
def test_each_call_has_its_own_statistics(op, bands, spectra):
    images = [reflectance((31, 67, bands), spectra=spectra, seed=seed) for seed in range(3)]
    ops = gstcube.Ops(stage(op))
    results = [ops(image.samples, wavelengths=image.wavelengths) for image in images]
    for result, image in zip(results, images, strict=True):
        assert_close(np.asarray(result), score(op, image.samples))


@pytest.mark.parametrize("op", ["rx", "ace"])
def test_directions_are_dropped_in_some_calls(op):
    cube = reflectance((31, 67, 70))
    constant, copied = cube.samples.copy(), cube.samples.copy()
    constant[..., 40] = 0.5
    copied[..., 69] = copied[..., 3]
    ops = gstcube.Ops(stage(op))
    for samples in constant, cube.samples, copied, cube.samples:
        assert_close(np.asarray(ops(samples, wavelengths=cube.wavelengths)), score(op, samples))


@pytest.mark.parametrize(("share", "rank"), [(3e-9, 70), (3e-10, 70), (3e-11, 69)])
def test_covariance_that_is_nearly_singular(share, rank):
    rng = np.random.default_rng(0)
    axes, turn = (np.linalg.qr(rng.normal(size=(rows, 70)))[0] for rows in (2000, 70))
    variances = np.append(np.geomspace(1, 1e-7, 69), share)
    samples = (axes * np.sqrt(variances) @ turn).reshape(40, 50, 70).astype(np.float32)
    distances = np.asarray(gstcube.Ops("rx")(samples))
    assert distances.sum() == pytest.approx(1999 * rank, rel=1e-4)
    assert_close(distances, score("rx", samples))


def test_target_at_the_mean_scores_zero():
    half = np.random.default_rng(0).integers(-50, 50, (5, 20, 4))
    envi.write_csv("library.csv", [400, 500, 600, 700], {"mean": [100] * 4})
    samples = (100 + np.concatenate([half, -half])).astype(np.uint8)
    scores = gstcube.Ops("mf(library.csv, scale=1)")(samples, wavelengths=[400, 500, 600, 700])
    assert (np.asarray(scores) == 0).all()


def test_too_few_pixels_are_an_error_and_an_empty_window_is_not():
    samples = reflectance().samples
    with pytest.raises(gstcube.FrameError, match="needs 25 pixels"):
        gstcube.Ops("rx")(samples[:1, :24].copy())
    samples[4:8] = np.nan
    assert_close(
        np.asarray(gstcube.Ops("rx(window=4)")(samples)), score("rx", samples, samples[:4])
    )
