"""rgb and colorize."""

from dataclasses import replace

import numpy as np
import pytest

import envi
from cubes import file_job, pixels, play, scene, with_samples, write
from reference import Cube

LAYOUTS = ("bip", "bil", "bsq")


def stretched(values, low, high):
    return np.nan_to_num(((values - low) / (high - low)).clip(0, 1) * 255)


def percentiles(values):
    return np.nanpercentile(values, [2, 98], axis=(0, 1))


def assert_picture(actual, expected, within=0.51):
    assert (actual.format, actual.layout, actual.no_data) == ("U8", "bip", None)
    assert actual.names == ["red", "green", "blue"]
    np.testing.assert_allclose(actual.samples, expected, atol=within, rtol=0)


@pytest.mark.parametrize("lines", [None, 1, 4])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rgb_is_true_colour_with_a_percentile_stretch(run, layout, lines):
    cube = with_samples(scene((9, 37, 24), "F32", layout), [((2, 3), np.nan)])
    values = cube.values[..., [cube.find(f"R{nm}") for nm in (640, 550, 460)]]
    assert_picture(play(run, cube, "rgb", lines=lines)[0], stretched(values, *percentiles(values)))


def test_rgb_with_a_range_is_one_launch(run):
    cube = scene(format="F32")
    actual, played = play(run, cube, "rgb(B9, 700, R400, range=0.2..0.7)")
    assert_picture(actual, stretched(cube.values[..., [8, 12, 0]], 0.2, 0.7))
    assert played.counters["last"]["launches"] == 1


def test_rgb_of_infrared_spreads_its_bands(run):
    cube = scene(format="F32", wavelengths=np.linspace(1000, 1700, 24))
    actual, _ = play(run, cube, "rgb(range=0..1)")
    assert_picture(actual, stretched(cube.values[..., [20, 12, 4]], 0, 1))


@pytest.mark.parametrize("lines", [None, 7])
def test_large_picture_is_stretched_from_a_sample(run, lines):
    cube = scene((400, 512, 3), "F32")
    actual, _ = play(run, cube, "rgb(B1, B2, B3)", lines=lines)
    assert_picture(actual, stretched(cube.values, *percentiles(cube.values)), within=2)


def test_the_sample_is_the_same_however_the_image_is_cut(run):
    cube = scene((251, 401, 3), "F32")
    sampled = cube.values.reshape(1, -1, 3)[:, ::3]
    for lines in (None, 7):
        actual, _ = play(run, cube, "rgb(B1, B2, B3)", lines=lines)
        assert_picture(actual, stretched(cube.values, *percentiles(sampled)))


@pytest.mark.parametrize("kind", ["noise", "ramp", "levels", "holes", "tails"])
def test_every_pixel_of_a_middling_picture_counts(run, kind):
    rng = np.random.default_rng(0)
    index = np.arange(150 * 201 * 3).reshape(150, 201, 3)
    noise = rng.normal(size=index.shape)
    values = {
        "noise": noise,
        "ramp": index**2,
        "levels": noise.round(),
        "holes": np.where(rng.random(index.shape) < 0.9, np.nan, noise),
        # Each percentile lies between the last of a crowd and the first of a few far off.
        "tails": noise / 100 + np.select([index < 603 * 3, index >= 29547 * 3], [-1, 1]),
    }[kind]
    cube = Cube(values.astype(np.float32), "F32")
    actual, _ = play(run, cube, "rgb(B1, B2, B3)")
    assert_picture(actual, stretched(cube.values, *percentiles(cube.values)))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("format", ["U8", "U16", "S16"])
def test_whole_numbers_are_stretched_as_they_are_stored(run, format, layout):
    cube = scene((9, 67, 24), format, layout=layout)
    values = cube.values[..., [7, 1, 2]]
    actual, _ = play(run, cube, "rgb(B8, B2, B3)", lines=4)
    assert_picture(actual, stretched(values, *percentiles(values)))


def stream(run, samples, height, lines):
    samples.astype(np.float32).tofile("in.raw")
    width = samples.shape[1]
    run(
        f"filesrc location=in.raw blocksize={lines * width * 4} ! video/x-cube,format=F32,"
        f"layout=bil,width={width},height={height},bands=1,framerate=30/1 "
        "! cudakernelfilter ops=colorize(gray) ! filesink location=out.raw"
    )
    return np.fromfile("out.raw", np.uint8).reshape(-1, width, 3)[..., 0].astype(int)


def test_stretch_does_not_flicker_when_a_highlight_passes(run):
    calm = np.random.default_rng(0).random((20, 50))
    glint = calm.copy()
    glint[0] = 2
    frames = stream(run, np.concatenate([calm, glint]), 20, 20).reshape(2, 20, 50)
    alone = stretched(glint, *np.percentile(glint, [2, 98]))
    assert abs(alone - frames[0])[1:].max() > 100
    assert abs(frames[1] - frames[0])[1:].max() < 30


def test_endless_stream_does_not_depend_on_its_strips(run):
    samples = np.random.default_rng(0).random((210, 33)) * np.linspace(1, 3, 210)[:, None]
    first, *others = (stream(run, samples, 0, lines) for lines in (1, 7, 210))
    for other in others:
        np.testing.assert_array_equal(other, first)
    expected = stretched(samples[:128], *np.percentile(samples[:64], [2, 98]))
    np.testing.assert_allclose(first[:128], expected, atol=1.1)


def test_image_past_max_memory_names_the_cure(run):
    write("scan.hdr", scene((400, 512, 3), "F32"))
    job = file_job("scan.hdr", "rgb", "lines=16")
    # Frames that another element has changed cannot be read again from their file.
    at = job.index("ops=rgb")
    job[at:at] = ["ops=math(2*x)", "!", "cudakernelfilter", "max-memory=1"]
    error = run.error(job)
    assert "max-memory" in error
    assert "range=" in error


def test_colorize_blends_the_map(run):
    cube = pixels([[-1], [0], [0.5], [1], [1.125], [2], [3], [np.nan]])
    first, middle, last = (68, 1, 84), (33, 145, 140), (253, 231, 37)
    expected = [first, first, (59, 82, 139), middle, (36.5, 159.5, 134), last, last, (0, 0, 0)]
    assert_picture(play(run, cube, "colorize(range=0..2)")[0], [expected])


def test_labels_get_the_colours_of_their_file(run):
    cube = with_samples(scene(format="F32"), [((0, 0, 0), np.nan)])
    write("scan.hdr", cube)
    classify = "sam(library.csv) | classify(lowest, limit=0.2)"
    run(file_job("scan.hdr", classify))
    labels, header = envi.read("out.hdr")
    lookup = np.zeros((256, 3))
    lookup[:6] = np.array(header["class lookup"], int).reshape(6, 3)
    assert len(np.unique(labels)) == 7
    for chains in ([f"{classify} | colorize"], [classify, "colorize"]):
        assert_picture(play(run, replace(cube, layout="bip"), *chains)[0], lookup[labels[..., 0]])


@pytest.mark.parametrize("ops", ["rgb", "mean", "crop(0, 30)"])
def test_ops_that_hold_lines_do_not_block_a_tee(run, ops):
    cube = scene((40, 9, 24))
    write("scan.hdr", cube)
    queue = "queue max-size-buffers=2"
    run(
        f"cudaimagesrc location=scan.hdr lines=1 ! tee name=t ! {queue} "
        f"! cudaimagesink location=raw.hdr t. ! {queue} ! cudakernelfilter 'ops={ops}' "
        "! cudakernelfilter ops=convert ! cudaimagesink location=out.hdr"
    )
    np.testing.assert_array_equal(envi.read("raw.hdr")[0], cube.samples)
    assert envi.read("out.hdr")[0].size
