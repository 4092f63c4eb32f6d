"""rx, mf, ace, pca and mnf, against SciPy, scikit-learn and Spectral Python."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from sklearn.decomposition import PCA

import cubes
import envi
import reference
from chains import CALIBRATE
from envi import LAYOUTS
from harness import execute
from reference import Cube

OPS = {
    "rx": "rx({})",
    "mf": "mf(library.csv, {})",
    "ace": "ace(library.csv, {})",
    "pca": "pca(3, {})",
    "mnf": "mnf(3, {})",
}
SHAPE = (12, 37, 24)


def stage(op, arguments=""):
    return OPS[op].format(arguments).replace(", )", ")").replace("()", "")


def moments(samples):
    rows = samples.reshape(-1, samples.shape[-1])
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows.mean(axis=0), np.atleast_2d(np.cov(rows, rowvar=False))


def components(covariance, noise=None):
    """Leading first, each with its largest loading positive."""
    vectors = scipy.linalg.eigh(covariance, noise)[1][:, ::-1]
    return vectors * np.sign(vectors[abs(vectors).argmax(axis=0), range(len(vectors))])


def score(op, samples, background=None, targets=None, count=3):
    samples = np.where(np.isfinite(samples), samples, np.nan).astype(np.float64)
    background = samples if background is None else background.astype(np.float64)
    mean, covariance = moments(background)
    z = samples - mean
    if op in ("pca", "mnf"):
        noise = moments(np.diff(background, axis=1))[1] / 2 if op == "mnf" else None
        return z @ components(covariance, noise)[:, :count]

    inverse = scipy.linalg.pinvh(covariance, rtol=1e-10)
    distance = (z @ inverse * z).sum(axis=2, keepdims=True)
    if op == "rx":
        return distance
    if targets is None:
        targets = np.array(list(envi.read_csv("library.csv")[1].values()))
    s = targets - mean
    products, lengths = z @ inverse @ s.T, (s @ inverse * s).sum(axis=1)
    return products / lengths if op == "mf" else products**2 / lengths / distance


def assert_close(actual, expected, tolerance=1e-4):
    """Within `tolerance` of each band's range, and NaN in the same places."""
    assert np.isfinite(expected).mean() > 0.3
    size = np.nanmax(abs(expected), axis=(0, 1))
    np.testing.assert_allclose(actual / size, expected / size, rtol=0, atol=tolerance)


def reflectance(shape=SHAPE, layout="bil", **options):
    scan = cubes.scene(shape, layout=layout, **options)
    calibrated = reference.apply(CALIBRATE, scan).samples.astype(np.float32)
    return Cube(calibrated, "F32", layout, scan.wavelengths)


def process(run, source, ops, *properties):
    if isinstance(source, Cube):
        source = cubes.write("in.hdr", source)
    run(cubes.file_job(source, ops, *properties))
    return envi.read("out.hdr")[0]


def failure(run, cube, ops, *properties):
    return run.error(cubes.file_job(cubes.write("in.hdr", cube), ops, *properties))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("op", OPS)
def test_each_op_at_any_strip_height(run, op, layout):
    cube = reflectance(layout=layout)
    for lines in (12, 5, 1):
        output, _ = cubes.play(run, cube, stage(op), lines=lines)
        assert_close(output.samples, score(op, cube.samples))
    assert (output.format, output.layout, output.wavelengths) == ("F32", layout, None)
    names = {"rx": ["rx"], "pca": ["pc1", "pc2", "pc3"], "mnf": ["mnf1", "mnf2", "mnf3"]}
    assert output.names == names.get(op, ["m0", "m1", "m2", "m3", "m4"])


@pytest.mark.parametrize(
    ("bands", "layout"),
    [
        *[(bands, "bsq") for bands in (7, 8, 15, 24, 32)],
        *zip([1, 2, 16, 33, 51, 100, 164, 224, 285, 1000], ["bip", "bil"] * 5, strict=True),
        *zip(
            [17, 51, 164, 224, 500, 1000], ["bip", "bip", "bsq", "bip", "bsq", "bip"], strict=True
        ),
    ],
)
def test_any_number_of_bands(run, bands, layout):
    cube = reflectance((31, 67, bands), layout, spectra=18)
    cube = cubes.with_samples(cube, [((3, 5, bands - 1), np.nan), ((30, 66, 0), np.inf)])
    op = "ace" if bands > 2 and layout == "bip" else "rx"
    assert_close(process(run, cube, stage(op)), score(op, cube.samples))


@pytest.mark.parametrize("op", ["ace", "mnf"])
@pytest.mark.parametrize(
    ("format", "layout", "gain", "offset"),
    [("U8", "bip", 200, 20), ("U16", "bil", 50000, 5000), ("S16", "bsq", 50000, -25000)],
)
def test_integers_as_they_are_stored(run, op, format, layout, gain, offset):
    cube = reflectance((12, 37, 70), layout, spectra=18)
    samples = (cube.samples.clip(0, 1) * gain + offset).astype(reference.FORMATS[format])
    cube = Cube(samples, format, layout, cube.wavelengths)
    envi.write_csv("library.csv", cube.wavelengths, {"target": samples[3, 4]})
    result = process(run, cube, stage(op, "scale=1" * (op == "ace")), "lines=5")
    assert_close(result, score(op, samples))


def passes(ops, source="in.hdr"):
    return execute(["gst-cube-info", "--explain", ops, source]).stdout.count("/* Pass ")


@pytest.mark.parametrize(
    ("op", "shape", "format", "layout"),
    [
        ("rx", (40, 37, 25), "U8", "bip"),
        ("rx", (90, 5, 31), "U16", "bsq"),
        ("rx", (300, 275, 31), "U16", "bsq"),
        ("pca", (8, 17011, 7), "U8", "bil"),
        ("ace", (9, 131, 17), "S16", "bil"),
        ("mnf", (40, 24, 9), "F32", "bip"),
        ("mnf", (40, 37, 40), "U16", "bil"),
        ("mf", (40, 37, 40), "U8", "bip"),
        ("pca", (300, 70, 33), "U16", "bsq"),
        ("rx", (300, 96, 138), "F32", "bip"),
        ("ace", (70, 101, 224), "U16", "bil"),
    ],
)
def test_calibration_as_samples_are_loaded(run, op, shape, format, layout):
    scan = cubes.scene(shape, format, layout, spectra=18)
    white = envi.read("white.hdr")[0].copy()
    white[:, 2, 3] = 0 if format != "S16" else -20000
    envi.write("white.hdr", white, layout, wavelength=scan.wavelengths)
    high = cubes.LEVELS[format][1]
    scan = replace(cubes.with_samples(scan, [((1, 4, 0), 1), ((7, -1, -1), high)]), no_data=1)
    before = f"{CALIBRATE[:-1]}, saturation={high})"
    ops = f"{before} | {stage(op, 'scale=1' * (op in ('mf', 'ace')))}"
    expected = score(op, reference.apply(before, scan).samples)
    assert np.isnan(expected[[1, 7, 3], [4, -1, 2]]).all()
    for lines in (shape[0], 7):
        assert_close(process(run, scan, ops, f"lines={lines}"), expected)
    assert passes(ops) == 1 + (op == "ace")


@pytest.mark.parametrize(
    ("op", "width", "bands", "layout", "references"),
    [
        ("mnf", 9, 7, "bil", "dark=dark.hdr"),
        ("rx", 9, 8, "bip", "dark=dark.hdr, per=band"),
        ("mnf", 17, 16, "bip", "exposure-ratio=2.5"),
        ("rx", 16, 23, "bil", "dark=dark.hdr, reflectance=0.5"),
        ("pca", 3, 33, "bip", "dark=dark.hdr"),
        ("mnf", 2, 4, "bil", "dark=dark.hdr"),
    ],
)
def test_calibration_of_narrow_lines(run, op, width, bands, layout, references):
    window = 400 // width
    scan = cubes.scene((2 * window + 3, width, bands), layout=layout, spectra=18)
    scan = replace(cubes.with_samples(scan, [((1, -1, -1), 1)]), no_data=1)
    before = f"calibrate(white=white.hdr, {references})"
    calibrated = reference.apply(before, scan).samples
    result = process(run, scan, f"{before} | {stage(op, f'window={window}')}", "lines=1")
    assert_close(result, by_window(op, calibrated, window))
    run(holding_nothing(f"{before} | {stage(op)}"))
    assert_close(envi.read("out.hdr")[0], score(op, calibrated))


def test_scale_and_no_data_as_samples_are_loaded(run):
    cube = reflectance()
    stored = (cube.samples * 10000).astype(np.int16)
    stored[3, 4, 5] = -9999
    result = process(run, Cube(stored, "S16", "bip", no_data=-9999, scale=10000), "pca(3)")
    assert_close(result, score("pca", np.where(stored == -9999, np.nan, stored / 10000)))
    assert passes("pca(3)") == 1


def test_each_image_is_calibrated_by_its_own_exposure(run):
    scan = cubes.scene(SHAPE)
    envi.write("white.hdr", envi.read("white.hdr")[0], "bil", tint=10)
    for i, exposure in enumerate([5, 40]):
        envi.write(f"in{i}.hdr", scan.samples, "bil", tint=exposure)
    scores = score("pca", process(run, "in0.hdr", CALIBRATE))
    result = process(run, "in*.hdr", f"{CALIBRATE} | pca(3)", "lines=5")
    assert_close(result, np.concatenate([scores, scores / 8]))
    assert passes(f"{CALIBRATE} | pca(3)", "in0.hdr") == 1


def test_references_that_the_products_apply_are_data(run):
    for seed in range(2):
        scan = cubes.scene(SHAPE, seed=seed)
        before = f"{CALIBRATE[:-1]}, exposure-ratio={1 + seed}, saturation={65000 + seed})"
        output, played = cubes.play(run, scan, f"{before} | pca(3)")
        assert_close(output.samples, score("pca", reference.apply(before, scan).samples))
    assert played.counters["last"]["compiles"] == 0


@pytest.mark.parametrize("bands", [24, 40])
def test_constant_image_scores_zero_after_calibration(run, bands):
    flat = Cube(np.full((12, 37, bands), 1234, np.uint16), "U16", "bil")
    for name, level in ("dark", 17), ("white", 3001):
        envi.write(f"{name}.hdr", np.full((1, 37, bands), level, np.uint16), "bil")
    assert (process(run, flat, f"{CALIBRATE} | rx") == 0).all()


def test_more_pixels_than_a_device_takes_at_once(run):
    cube = reflectance((300, 333, 6), "bip")
    cube = cubes.with_samples(cube, [((slice(0, 200, 3), slice(0, None, 7), 2), np.nan)])
    assert_close(process(run, cube, "rx"), score("rx", cube.samples))


def test_far_from_zero(run):
    """Sums that were not centred would lose the variance, even in float64."""
    samples = (1.6e7 + np.random.default_rng(0).integers(0, 3, SHAPE)).astype(np.float32)
    assert_close(process(run, Cube(samples, "F32", "bil"), "rx"), score("rx", samples), 1e-5)


@pytest.mark.parametrize("op", OPS)
def test_spoilt_pixels_and_bad_bands_take_no_part(run, op):
    clean = reflectance()
    spoilt = [((0, slice(None)), -9999), ((4, 7, 3), -9999), ((5, 0, 23), np.inf), ((6, 2), 0)]
    cube = cubes.with_samples(clean, [*spoilt, ((7, 36, 0), np.nan), ((..., [5, 9]), np.nan)])
    cube = replace(cube, no_data=-9999, bad=(5, 9))
    good = np.delete(np.where(cube.samples == -9999, np.nan, cube.samples), [5, 9], axis=2)
    targets = np.delete(list(envi.read_csv("library.csv")[1].values()), [5, 9], axis=1)
    output, _ = cubes.play(run, cube, stage(op), lines=1)
    assert_close(output.samples, score(op, good, targets=targets))
    assert np.isnan(output.samples).any(axis=2).sum() == 37 + 3


def test_snv_first(run):
    cube = reflectance()
    normalised = reference.apply("snv", cube).samples
    distances = process(run, cube, "snv | rx")
    assert_close(distances, score("rx", normalised), 1e-3)
    assert distances.sum() == pytest.approx((12 * 37 - 1) * 23, rel=1e-4)

    library = np.array(list(envi.read_csv("library.csv")[1].values()))
    targets = scipy.stats.zscore(library, axis=1)
    scores = process(run, cube, "snv | ace(library.csv, prepare=true)")
    assert_close(scores, score("ace", normalised, targets=targets), 1e-3)
    assert "prepare=true" in failure(run, cube, "snv | mf(library.csv)")


@pytest.mark.parametrize("band", [3, 200, 449])
def test_constant_band_among_many(run, band):
    """Several threads share the factoring, and must all stop."""
    cube = cubes.with_samples(reflectance((20, 50, 450), spectra=18), [((..., band), 0.5)])
    assert_close(process(run, cube, "rx"), score("rx", np.delete(cube.samples, band, axis=2)))


@pytest.mark.parametrize("op", ["mf", "ace"])
def test_many_targets(run, op):
    cube = reflectance((20, 50, 260), "bip", spectra=18)
    targets = cube.samples[:3].reshape(-1, 260)
    envi.write_csv("library.csv", cube.wavelengths, {f"t{i}": t for i, t in enumerate(targets)})
    assert_close(process(run, cube, stage(op)), score(op, cube.samples))


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.parametrize("op", ["pca", "mnf"])
def test_few_components_or_many(run, op, count):
    cube = reflectance((20, 50, 70), spectra=18)
    assert_close(process(run, cube, f"{op}({count})"), score(op, cube.samples, count=count))


@pytest.mark.parametrize(("share", "rank"), [(3e-10, 3), (3e-11, 2)])
def test_which_directions_are_dropped(run, share, rank):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(400, 3)))[0]
    samples = (axes * np.sqrt([1, 0.1, share])).reshape(20, 20, 3).astype(np.float32)
    distances = process(run, Cube(samples, "F32", "bip"), "rx")
    assert distances.sum() == pytest.approx(399 * rank, rel=1e-4)


@pytest.mark.parametrize("op", OPS)
def test_constant_image_scores_zero(run, op):
    cube = reflectance()
    flat = replace(cube, samples=np.broadcast_to(cube.samples[0, 0], SHAPE))
    assert (process(run, flat, stage(op)) == 0).all()


def test_fewer_pixels_than_bands(run):
    cube = reflectance((2, 9, 24))
    for op in ("rx", "mf", "ace", "mnf"):
        assert "needs 25 pixels" in failure(run, cube, stage(op))
    scores = process(run, cube, "pca(20)")
    assert_close(scores[..., :17], score("pca", cube.samples, count=17))
    assert (scores[..., 17:] == 0).all()


def test_band_of_nan_is_an_error(run, tmp_path):
    cube = cubes.with_samples(reflectance(), [((..., 4), np.nan)])
    assert "bands()" in failure(run, cube, "rx")
    assert not (tmp_path / "out.hdr").exists()


def test_each_image_has_its_own_statistics(run):
    """There are more of them than can be in flight."""
    images = [reflectance(seed=seed) for seed in range(20)]
    for i, image in enumerate(images):
        cubes.write(f"in{i:02}.hdr", image)
    for lines in (12, 5):
        result = process(run, "in*.hdr", "math(2*x) | rx | math(x/2)", f"lines={lines}")
        assert_close(result, np.concatenate([score("rx", image.samples) / 2 for image in images]))


def by_window(op, samples, window):
    parts = [samples[top : top + window] for top in range(0, len(samples), window)]
    return np.concatenate([score(op, part, parts[max(i - 1, 0)]) for i, part in enumerate(parts)])


@pytest.mark.parametrize(("op", "layout"), list(zip(OPS, LAYOUTS * 2, strict=False)))
def test_window(run, op, layout):
    cube = reflectance((14, 37, 24), layout)
    for window, lines in (4, 14), (4, 3), (4, 1), (7, 7), (20, 3):
        result = process(run, cube, stage(op, f"window={window}"), f"lines={lines}")
        assert_close(result, by_window(op, cube.samples, window))


def endless(cube, ops):
    return [word.replace("height=12", "height=0") for word in cubes.pipeline(cube, ops, lines=1)]


def test_endless_stream(run):
    cube = reflectance()
    run(endless(cube, "rx(window=5)"))
    assert_close(np.fromfile("out.raw", "f4").reshape(12, 37, 1), by_window("rx", cube.samples, 5))
    cubes.write("belt.hdr", cube)
    run(endless(cube, "rx(background=belt.hdr)"))
    assert_close(np.fromfile("out.raw", "f4").reshape(12, 37, 1), score("rx", cube.samples))
    assert "window=N" in run.error(endless(cube, "rx"))


def test_empty_window_keeps_the_last_statistics(run):
    cube = cubes.with_samples(reflectance(), [(slice(4, 8), np.nan)])
    assert_close(process(run, cube, "rx(window=4)"), score("rx", cube.samples, cube.samples[:4]))
    upside_down = replace(cube, samples=cube.samples[7::-1])
    assert "first window" in failure(run, upside_down, "rx(window=4)")


@pytest.mark.parametrize("op", OPS)
def test_background_goes_through_the_same_stages(run, op):
    scan = cubes.scene(SHAPE)
    frames, belt = (replace(scan, samples=part) for part in np.split(scan.samples, [3]))
    cubes.write("belt.hdr", replace(belt, layout="bsq"))
    before = f"{CALIBRATE} | math(x+0.1)"
    arguments = "background=belt.hdr" + ", prepare=false" * (op in ("mf", "ace"))
    output, _ = cubes.play(run, frames, f"{before} | {stage(op, arguments)}", lines=2)
    expected = score(op, *(reference.apply(before, cube).samples for cube in (frames, belt)))
    assert_close(output.samples, expected)


def test_background_of_another_size(run):
    cube, other = reflectance(), reflectance((9, 20, 24), "bip", seed=1)
    cubes.write("other.hdr", replace(other, wavelengths=None))
    result = process(run, cube, "bands(500..900) | rx(background=other.hdr)")
    assert_close(result, score("rx", cube.samples[..., 4:21], other.samples[..., 4:21]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda cube: replace(cube, samples=cube.samples[..., :9], wavelengths=None), "9 bands"),
        (lambda cube: replace(cube, wavelengths=cube.wavelengths + 100), "500 nm"),
        (lambda cube: replace(cube, bad=(3,)), "bad-bands"),
        (lambda cube: replace(cube, samples=cube.samples[:1, :20]), "has 20"),
    ],
)
def test_background_that_does_not_fit(run, change, cause):
    cube = reflectance()
    cubes.write("belt.hdr", change(cube))
    error = failure(run, cube, "rx(background=belt.hdr)")
    assert "belt.hdr" in error
    assert cause in error


@pytest.mark.parametrize("before", ["", "math(log(abs(x)+1)) | "])
@pytest.mark.parametrize(("frames", "belt"), [(1, 4000), (4000, 1)])
def test_background_in_other_units(run, frames, belt, before):
    cube = reflectance()
    cubes.write("belt.hdr", replace(cube, samples=cube.samples * np.float32(belt)))
    cube = replace(cube, samples=cube.samples * np.float32(frames))
    assert "units differ" in failure(run, cube, f"{before}rx(background=belt.hdr)")


def test_components_and_scores_share_a_background(run):
    cube, belt = reflectance(seed=1), reflectance()
    cubes.write("belt.hdr", belt)
    result = process(run, cube, "mnf(3, background=belt.hdr) | rx(background=belt.hdr)")
    assert_close(
        result, score("rx", *(score("mnf", c.samples, belt.samples) for c in (cube, belt)))
    )


def test_each_background_takes_the_frames_scale(run):
    """So little of this one has data that its units cannot be checked."""
    frames, belt = ((reflectance(seed=seed).samples * 10000).astype(np.int16) for seed in (1, 0))
    masked = np.pad(belt[:3], [(0, 97), (0, 0), (0, 0)], constant_values=-9999)
    cubes.write("belt.hdr", Cube(masked, "S16", no_data=-9999))
    ops = "pca(3, background=belt.hdr) | rx(background=belt.hdr)"
    result = process(run, Cube(frames, "S16", scale=10000), ops)
    assert_close(result, score("rx", *(score("pca", s, belt[:3]) for s in (frames, belt[:3]))))


def test_background_is_not_calibrated_twice(run):
    cubes.write("belt.hdr", reflectance())
    assert "raw scan" in failure(run, cubes.scene(SHAPE), f"{CALIBRATE} | rx(background=belt.hdr)")


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ("pca", "pca(n"),
        ("pca(0)", "1 to 24"),
        ("mnf(25)", "1 to 24"),
        ("mf", "no file"),
        ("rx(window=0)", "from 1"),
        ("rx(window=4, background=in.hdr)", "keep one"),
        ("rx(background=absent.hdr)", "absent.hdr"),
        ("mnf(4) | rx(background=in.hdr)", "give mnf the same background="),
        ("mnf(4, window=4) | rx(window=4)", "in place of window"),
        ("pca(4, window=4) | math(2*x) | rx", "in place of window"),
        ("pca(3) | mf(library.csv, prepare=true)", "prepare=false"),
    ],
)
def test_bad_arguments(run, ops, cause):
    assert cause in failure(run, reflectance(), ops)


@pytest.mark.parametrize("op", ["mf", "ace"])
def test_other_scale_is_refused(run, op):
    cube = reflectance()
    counts = replace(cube, samples=cube.samples * 10000)
    assert "scale" in failure(run, counts, stage(op))
    assert_close(process(run, counts, stage(op, "scale=0.0001")), score(op, cube.samples))


@pytest.mark.parametrize(
    "stages",
    [[CALIBRATE, "rx"], ["pca(5)", "rx"], ["bands(B2..B9)", "mnf(2)", "math(B1-B2)"]],
    ids=" | ".join,
)
def test_one_element_is_as_several(run, stages):
    scan = cubes.scene(SHAPE)
    together, _ = cubes.play(run, scan, " | ".join(stages), lines=5)
    apart, _ = cubes.play(run, scan, *stages, lines=12)
    assert_close(together.samples, apart.samples, 1e-5)


def holding_nothing(ops, *between):
    source = ["cudaimagesrc", "location=in*.hdr", "lines=5", "!", *between]
    sink = ["!", "cudaimagesink", "location=out.hdr"]
    return [*source, "cudakernelfilter", "max-memory=0", f"ops={ops}", *sink]


@pytest.mark.parametrize("ops", ["rx", f"{CALIBRATE} | crop(1, 2, 30, 9) | mnf(3) | rx", "rgb"])
def test_file_past_max_memory_is_read_twice(run, ops):
    for seed in range(2):
        cubes.write(f"in{seed}.hdr", cubes.scene(SHAPE, layout="bsq", seed=seed))
    held = process(run, "in*.hdr", ops, "lines=5")
    run(holding_nothing(ops, "queue", "!"))
    assert_close(envi.read("out.hdr")[0], held, 1e-6)


def test_changed_frames_past_max_memory_are_an_error(run):
    """Their file would give other statistics."""
    cubes.write("in.hdr", reflectance())
    error = run.error(holding_nothing("rx", "cudakernelfilter", "ops=math(x*x)", "!"))
    assert "max-memory" in error
    assert "window=N" in error


def test_muufl_known_answers(run, data):
    folder = data / "gatorsense"
    source, target = folder / "muufl_target.hdr", f"'{folder}/muufl_target_spectrum.csv'"
    rx, mf, ace = (
        process(run, source, ops)[..., 0] for ops in ("rx", f"mf({target})", f"ace({target})")
    )
    assert np.unravel_index(rx.argmax(), rx.shape) == (8, 0)
    assert rx.max() == pytest.approx(315.9465, abs=1e-4)

    truth = [(6, 2), (17, 6), (26, 10)]
    for scores, best, ranks in (
        (ace, [1, 0.448217, 0.035302], [1, 3, 17]),
        (mf, [1, 0.553174, 0.105981], [1, 7, 14]),
    ):
        found = [scores[y - 1 : y + 2, x - 1 : x + 2].max() for y, x in truth]
        assert found == pytest.approx(best, abs=2e-6)
        assert [(scores >= value).sum() for value in found] == ranks
    assert [ace[at] for at in truth] == pytest.approx([0.262393, 0.016124, 0.000058], abs=2e-6)


def test_muufl_components(run, data):
    source = data / "gatorsense/muufl_unmix.hdr"
    samples = envi.read(source)[0].astype(np.float64)
    scores = process(run, source, "pca(3)")
    shares = scores.var(axis=(0, 1), dtype=np.float64) / samples.var(axis=(0, 1)).sum()
    assert shares == pytest.approx([0.976798, 0.017170, 0.002542], abs=1e-6)
    expected = PCA(3, svd_solver="full").fit_transform(samples.reshape(-1, 72))
    assert_close(scores, expected.reshape(scores.shape), 1e-5)


@pytest.mark.parametrize("op", OPS)
def test_aviris_with_its_empty_bands(run, data, op):
    source = data / "gatorsense/aviris_vegetation.hdr"
    samples, header = envi.read(source)
    envi.write_csv("library.csv", header["wavelength"], {"target": samples[40, 40]})
    good = samples[..., samples.any(axis=(0, 1))]
    assert good.shape[2] == 224 - 43
    expected = score(op, good, targets=good[40, 40:41])
    assert_close(process(run, source, stage(op), "lines=32"), expected)
    # Nothing marks them here, so they are directions to be dropped.
    unmarked = Cube(samples, "S16", "bil", np.array(header["wavelength"], float))
    assert_close(cubes.play(run, unmarked, stage(op))[0].samples, expected)


def test_against_spectral_python(run, data):
    spectral = pytest.importorskip("spectral")
    folder = data / "gatorsense"
    source, file = folder / "muufl_target.hdr", folder / "muufl_target_spectrum.csv"
    samples = envi.read(source)[0].astype(np.float64)
    (target,) = envi.read_csv(file)[1].values()
    signal, noise = spectral.calc_stats(samples), spectral.noise_from_diffs(samples, "right")
    for ops, expected in {
        "rx": spectral.rx(samples),
        f"mf('{file}')": spectral.matched_filter(samples, target),
        f"ace('{file}')": spectral.ace(samples, target),
        "pca(4)": spectral.principal_components(samples).reduce(num=4).transform(samples),
        "mnf(4)": spectral.mnf(signal, noise).reduce(samples, num=4),
    }.items():
        actual, expected = process(run, source, ops), np.atleast_3d(expected.real)
        # It leaves the signs of components to chance.
        signs = np.sign((actual * expected).sum(axis=(0, 1))) if ops[3:] == "(4)" else 1
        assert_close(actual, expected * signs)


@pytest.mark.usefixtures("nvrtc")
@pytest.mark.parametrize(
    ("op", "bands", "layout", "architecture"),
    [
        ("rx", 224, "bil", "sm_90"),
        ("ace", 51, "bip", "sm_80"),
        ("mnf", 9, "bsq", "sm_75"),
        ("rx", 1, "bip", "sm_90"),
        ("pca", 2000, "bip", "sm_90"),
        ("ace", 2000, "bip", "sm_75"),
        ("rx", 978, "bil", "sm_86"),
        ("mf", 16, "bil", "sm_120"),
        ("mnf", 70, "bil", "sm_80"),
        ("pca", 285, "bsq", "sm_75"),
        ("ace", 31, "bil", "sm_75"),
        ("mnf", 7, "bil", "sm_80"),
    ],
)
def test_nvrtc_compiles(op, bands, layout, architecture):
    cubes.write("scan.hdr", cubes.scene((2, 33, bands), layout=layout))
    ops = f"{CALIBRATE} | " * (layout == "bil") + stage(op)
    arguments = ["--explain", ops, "scan.hdr", "--arch", architecture, "--compile"]
    assert "__global__" in execute(["gst-cube-info", *arguments]).stdout
