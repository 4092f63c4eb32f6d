"""Statistics through gstcube.Ops, which solves each model on the calling thread."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import binding
import envi
from harness import execute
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
        ("pca", 64, 5),
        ("pca", 285, 2),
        ("pca", 450, 5),
        ("mnf", 49, 5),
        ("mnf", 138, 2),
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
    samples = with_variances(np.append(np.geomspace(1, 1e-7, 69), share))
    distances = np.asarray(gstcube.Ops("rx")(samples))
    assert distances.sum() == pytest.approx(1999 * rank, rel=1e-4)
    assert_close(distances, score("rx", samples))


def with_variances(variances, bands=70, size=(40, 50)):
    """Pixels whose covariance has these eigenvalues, and zeros."""
    rng = np.random.default_rng(0)
    pixels = rng.normal(size=(size[0] * size[1], len(variances)))
    axes = np.linalg.qr(pixels - pixels.mean(axis=0))[0] * np.sqrt(len(pixels) - 1)
    turn = np.linalg.qr(rng.normal(size=(bands, len(variances))))[0]
    return (axes * np.sqrt(variances) @ turn.T).reshape(*size, bands).astype(np.float32)


@pytest.mark.parametrize(
    "variances",
    [
        [1, 1e-4, 1e-9, 1e-11],
        [1, 0.999, 0.998, 0.997],
        np.geomspace(1e30, 1e25, 20),
        [1e-30, 1e-31, 1e-32],
    ],
    ids=["faint", "close", "huge", "tiny"],
)
def test_components_of_any_size(variances):
    samples = with_variances(variances)
    assert_close(np.asarray(gstcube.Ops("pca(3)")(samples)), score("pca", samples))


def test_many_components():
    samples = with_variances(np.geomspace(1, 1e-6, 30), 160)
    assert_close(np.asarray(gstcube.Ops("pca(20)")(samples)), score("pca", samples, count=20))


@pytest.mark.parametrize("variances", [[1, 0.1], [1, 0.1, 3e-11]])
def test_components_that_are_dropped_are_zero(variances):
    samples = with_variances(variances)
    scores = np.asarray(gstcube.Ops("pca(3)")(samples))
    assert_close(scores[..., :2], score("pca", samples, count=2))
    assert (scores[..., 2] == 0).all()


def test_components_of_equal_variance():
    samples = np.zeros((4, 12, 50), np.float32)
    samples[0, :6, :3] = np.concatenate([np.eye(3), -np.eye(3)])
    scores = np.asarray(gstcube.Ops("pca(3)")(samples)).reshape(-1, 3)
    np.testing.assert_allclose(scores.T @ scores, 2 * np.eye(3), atol=1e-6)


def test_target_at_the_mean_scores_zero():
    half = np.random.default_rng(0).integers(-50, 50, (5, 20, 4))
    envi.write_csv("library.csv", [400, 500, 600, 700], {"mean": [100] * 4})
    samples = (100 + np.concatenate([half, -half])).astype(np.uint8)
    scores = gstcube.Ops("mf(library.csv, scale=1)")(samples, wavelengths=[400, 500, 600, 700])
    assert (np.asarray(scores) == 0).all()


@pytest.mark.parametrize(("op", "needed"), [("rx", 51), ("pca", 2), ("mnf", 51)])
def test_too_few_pixels_are_an_error_and_an_empty_window_is_not(op, needed):
    samples = reflectance((12, 67, 50)).samples
    samples[4:8] = np.nan
    samples[4, : needed - 1] = samples[0, : needed - 1]
    with pytest.raises(gstcube.FrameError, match=f"needs {needed} pixels"):
        gstcube.Ops(stage(op))(samples[4:8].copy())
    scores = gstcube.Ops(stage(op, "window=4"))(samples)
    assert_close(np.asarray(scores), score(op, samples, samples[:4]))


class TestCusolver:
    """It is used only where the application has loaded it."""

    @pytest.fixture(autouse=True)
    def torch(self):
        if binding.DEVICE == "host":
            pytest.skip("cuSOLVER needs a GPU")
        pytest.importorskip("torch")
        if "libcusolver" not in Path("/proc/self/maps").read_text():
            pytest.skip("this PyTorch does not load cuSOLVER")

    def call(self, ops, images, wavelengths=None, start="import torch"):
        """Each call's result or error in a fresh process, and what cuSOLVER made of its share."""
        np.save("images.npy", images)
        program = f"""
            {start}
            ops = gstcube.Ops({ops!r})
            for i, image in enumerate(np.load("images.npy")):
                try:
                    np.save(f"result{{i}}", ops(image, wavelengths={wavelengths}))
                except gstcube.FrameError as error:
                    np.save(f"result{{i}}", str(error))
        """
        done = execute(binding.command(program), env={"G_MESSAGES_DEBUG": "all"})
        verdicts = re.findall(r"cuSOLVER (has solved|could not)", done.stdout + done.stderr)
        results = [np.load(f"result{i}.npy") for i in range(len(images))]
        return results, [verdict == "has solved" for verdict in verdicts]

    @pytest.mark.parametrize(
        ("op", "bands", "spectra"),
        [("rx", 208, 5), ("rx", 978, 5), ("mf", 129, 3), ("mf", 285, 32), ("ace", 223, 70)],
    )
    def test_solves_from_the_second_call(self, op, bands, spectra):
        cubes = [reflectance((41, 67, bands), spectra=spectra, seed=seed) for seed in range(3)]
        images = [cube.samples for cube in cubes]
        results, solved = self.call(stage(op), images, cubes[0].wavelengths.tolist())
        assert solved == [True, True]
        for result, image in zip(results, images, strict=True):
            assert_close(result, score(op, image))

    @pytest.mark.parametrize("op", ["rx", "ace"])
    def test_leaves_awkward_images_to_lapack(self, op):
        cube = reflectance((31, 67, 210))
        whole = cube.samples
        constant, copied, few = whole.copy(), whole.copy(), whole.copy()
        constant[..., 40] = 0.5
        copied[..., 209] = copied[..., 3]
        few[3:] = np.nan
        faint = with_variances(np.append(np.geomspace(1, 1e-5, 209), 3e-11), 210, (31, 67))
        images = [whole, constant, whole, copied, faint, few, whole]
        results, solved = self.call(stage(op), images, cube.wavelengths.tolist())
        assert solved == [False, True, False, False, False, True]
        assert "needs 211 pixels" in str(results[5])
        for i in 0, 1, 2, 3, 4, 6:
            assert_close(results[i], score(op, images[i]))

    @pytest.mark.parametrize(("ops", "start"), [("rx", "pass"), ("rx(window=31)", "import torch")])
    def test_is_not_loaded_by_us_or_used_for_windows(self, ops, start):
        image = reflectance((31, 67, 210)).samples
        results, solved = self.call(ops, [image] * 3, start=start)
        assert solved == []
        assert_close(results[2], score("rx", image))

    def test_threads_share_it_on_streams_that_come_and_go(self):
        cupy = pytest.importorskip("cupy")
        images = [reflectance((31, 67, 300 + i), seed=i).samples for i in range(4)]

        def repeat(image):
            results = []
            for _ in range(3):
                with cupy.cuda.Stream(non_blocking=True):
                    ops, array = gstcube.Ops("rx"), cupy.asarray(image)
                    results += [np.asarray(ops(array)) for _ in range(10)]
            return results

        with ThreadPoolExecutor(len(images)) as pool:
            for image, results in zip(images, pool.map(repeat, images), strict=True):
                expected = score("rx", image)
                for result in results:
                    assert_close(result, expected)
