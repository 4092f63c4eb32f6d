"""crop, bin, badpixels, majority, mean and a white panel, against NumPy and SciPy."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import envi
import harness
from cubes import file_job, play, scene, with_samples, write
from reference import FORMATS, Cube

LAYOUTS = ("bip", "bil", "bsq")
STRIPS = (0, 1, 3)
SHAPE = (11, 71, 6)

every_way = pytest.mark.parametrize(
    ("layout", "lines"), [(layout, lines) for layout in LAYOUTS for lines in STRIPS]
)


def result(run, cube, ops, lines=0):
    write("in.hdr", cube)
    played = run(file_job("in.hdr", ops, f"lines={lines}"))
    return *envi.read("out.hdr"), played


def assert_close(actual, expected):
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6 * np.nanmax(abs(expected)))


def with_holes(layout):
    holes = [((0, 0), 7), ((5, 9, 2), 7), ((slice(4, 8), slice(30, 36)), 7)]
    return replace(with_samples(scene(SHAPE, layout=layout), holes), no_data=7, scale=100)


def endless(run, samples, ops, lines, dtype=np.float32):
    samples.astype(np.float32).tofile("in.raw")
    _, width, bands = samples.shape
    played = run(
        [
            *("filesrc", "location=in.raw", f"blocksize={lines * width * bands * 4}", "!"),
            f"video/x-cube,format=F32,layout=bip,width={width},height=0,bands={bands},framerate=0/1",
            *("!", "cudakernelfilter", "name=f", f"ops={ops}", "!", "filesink", "location=out.raw"),
        ]
    )
    return np.fromfile("out.raw", dtype).reshape(-1, played.caps["f"]["width"], bands)


@every_way
def test_crop(run, layout, lines):
    cube = with_holes(layout)
    actual, header, _ = result(run, cube, "crop(7, 2, 33, 8)", lines)
    assert header["interleave"] == layout
    assert_close(actual, cube.values[2:10, 7:40])


def test_crop_defaults_to_the_rest(run):
    cube = scene(SHAPE)
    assert_close(result(run, cube, "crop(y=4)")[0], cube.values[4:])


def block_means(values, down, across):
    padding = [(0, -values.shape[0] % down), (0, -values.shape[1] % across), (0, 0)]
    padded = np.ma.masked_invalid(np.pad(values, padding, constant_values=np.nan))
    blocks = padded.reshape(len(padded) // down, down, -1, across, values.shape[2])
    return blocks.mean(axis=(1, 3)).filled(np.nan)


@every_way
def test_bin_leaves_out_missing_samples_and_keeps_the_edges(run, layout, lines):
    cube = with_holes(layout)
    expected = block_means(cube.values, 4, 3)
    assert np.isnan(expected).any()
    assert_close(result(run, cube, "bin(x=3, y=4)", lines)[0], expected)


def test_bin_of_bands_leaves_out_bad_ones(run):
    cube = replace(scene((4, 6, 10), wavelengths=np.arange(400, 500, 10)), bad=(1, 3, 4, 5))
    actual, header, _ = result(run, cube, "bin(bands=3, x=2)")
    v = cube.values
    bands = [v[..., [0, 2]].mean(2), v[..., 0] * np.nan, v[..., 6:9].mean(2), v[..., 9]]
    assert_close(actual, block_means(np.dstack(bands), 1, 2))
    assert np.array(header["wavelength"], float).tolist() == [410, 440, 470, 490]
    assert np.array(header["bbl"], float).tolist() == [1, 0, 1, 1]


def repaired(values, bad):
    expected = values.copy()
    y, x = np.indices(values.shape[:2])
    for row, column, band in np.argwhere(bad):
        near = np.maximum(abs(y - row), abs(x - column)) <= 2
        usable = near & ~bad[..., band] & np.isfinite(values[..., band])
        distance = np.hypot(y - row, x - column)[usable]
        nearest = values[usable, band][distance == distance.min(initial=9)]
        expected[row, column, band] = nearest.mean() if nearest.size else np.nan
    return expected


@every_way
def test_badpixels_repairs_nan(run, layout, lines):
    cube = with_samples(with_holes(layout), [((slice(2, 9), slice(50, 57)), 7)])
    expected = repaired(cube.values, np.isnan(cube.values))
    assert np.isnan(expected).sum() == 9 * cube.bands
    assert_close(result(run, cube, "badpixels", lines)[0], expected)


@pytest.mark.parametrize("lines", STRIPS)
@pytest.mark.parametrize("mask_shape", [SHAPE, (*SHAPE[:2], 1), (1, *SHAPE[1:])], ids=str)
def test_badpixels_repairs_what_a_mask_marks(run, mask_shape, lines):
    cube = scene(SHAPE)
    mask = np.random.default_rng(0).random(mask_shape) < 0.2
    envi.write("mask.hdr", mask.astype(np.uint8) * 255, "bil")
    expected = repaired(cube.values, np.broadcast_to(mask, SHAPE))
    assert_close(result(run, cube, "badpixels(mask.hdr)", lines)[0], expected)


def commonest(labels, size):
    def vote(window):
        own = window[len(window) // 2]
        counts = np.bincount(window[window != 255].astype(int), minlength=256)
        return own if own == 255 or counts[int(own)] == counts.max() else counts.argmax()

    return ndimage.generic_filter(labels, vote, (size, size, 1), mode="constant", cval=255)


@pytest.mark.parametrize("lines", STRIPS)
@pytest.mark.parametrize("size", [1, 3, 7, 9])
def test_majority(run, size, lines):
    labels = np.random.default_rng(0).choice([0, 1, 2, 3, 255], (*SHAPE[:2], 1)).astype(np.uint8)
    actual, header, _ = result(run, Cube(labels, "U8", no_data=255), f"majority({size})", lines)
    assert (actual.dtype, header["data ignore value"]) == (np.uint8, "255")
    np.testing.assert_array_equal(actual, commonest(labels, size))


@pytest.mark.parametrize("size", [3, 11])
@pytest.mark.parametrize(
    ("format", "values"),
    [
        ("S16", [-32768, -1, 0, 32767, 5]),
        ("F32", [-3e38, -0.5, 0, 1e-30, np.nan]),
        ("U32", [0, 2**24 + 1, 2**31 + 1, 2**32 - 1, 5]),
        ("F64", [-np.pi, -0.1, 0.1, 1e30, 5]),
    ],
)
def test_majority_keeps_every_digit_of_a_label(run, format, values, size):
    ranks = np.random.default_rng(0).choice([0, 1, 2, 3, 255], (*SHAPE[:2], 1))
    values = np.array(values, FORMATS[format])
    cube = Cube(values[ranks.clip(max=4)], format, no_data=None if format == "F32" else 5)
    actual = result(run, cube, f"majority({size})")[0]
    np.testing.assert_array_equal(actual, values[commonest(ranks, size).clip(max=4)])


@pytest.mark.parametrize("format", ["U8", "U16", "F32"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_lines_of_many_runs(run, layout, format):
    cube = scene((19, 1031, 5), format, layout)
    values = cube.values
    assert_close(result(run, cube, "crop(3, 1, 1025)")[0], values[1:, 3:1028])
    for down, across in (2, 2), (17, 33):
        binned = result(run, cube, f"bin(x={across}, y={down})")[0]
        assert_close(binned, block_means(values, down, across))
    assert_close(
        result(run, cube, "mean(5, 1, 1024, 17)")[0], block_means(values[1:18, 5:1029], 17, 1024)
    )
    assert_close(result(run, cube, "mean(window=10)")[0], block_means(values, 10, 1031))

    stripes = np.arange(1031)[None, :, None] // 100
    envi.write("stripes.hdr", stripes.astype(np.uint8))
    assert_close(result(run, cube, "mean(by=stripes.hdr)")[0], block_means(values, 19, 100))
    dead = np.arange(1031)[None, :, None] % 103 == 0
    envi.write("dead.hdr", dead.astype(np.uint8))
    expected = repaired(values, np.broadcast_to(dead, values.shape))
    assert_close(result(run, cube, "badpixels(dead.hdr)")[0], expected)


@pytest.mark.parametrize("width", [1024, 1031, 1536])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_mean_of_one_long_line(run, layout, width):
    cube = scene((1, width, 5), layout=layout)
    assert_close(result(run, cube, "mean")[0], cube.values.mean(1, keepdims=True))


@pytest.mark.parametrize("spoilt", [np.nan, np.inf])
def test_mean_leaves_out_missing_samples_in_any_window(run, spoilt):
    holes = [((1, 3, 2), spoilt), ((4, 9, 0), spoilt), ((10, 5, 4), spoilt)]
    cube = replace(with_samples(scene((12, 71, 6), "F32"), holes), bad=(2,))
    values = cube.values.copy()
    values[4, 9] = values[10, 5] = np.nan
    actual, _ = play(run, cube, "mean(window=3)")
    assert_close(actual.samples, block_means(values, 3, 71))


@pytest.mark.parametrize("lines", [1, 4])
def test_endless_streams_give_their_last_lines_at_the_end(run, lines):
    labels = np.random.default_rng(0).integers(0, 3, (13, 9, 1))
    np.testing.assert_array_equal(endless(run, labels, "majority(5)", lines), commonest(labels, 5))
    assert_close(endless(run, labels, "bin(y=5)", lines), block_means(labels * 1.0, 5, 1))
    assert_close(endless(run, labels, "mean(window=5)", lines), block_means(labels * 1.0, 5, 9))
    assert_close(endless(run, labels, "crop(2, 3, 4)", lines), labels[3:, 2:6])


def test_images_are_not_each_others_neighbours(run):
    images = np.random.default_rng(0).integers(0, 3, (2, 5, 9, 1)).astype(np.uint8)
    for i, image in enumerate(images):
        envi.write(f"in{i}.hdr", image, "bil")
    run(file_job("in?.hdr", "majority(3)", "lines=2"))
    expected = np.concatenate([commonest(image, 3) for image in images])
    np.testing.assert_array_equal(envi.read("out.hdr")[0], expected)


@every_way
def test_mean_of_a_region(run, layout, lines):
    cube = with_holes(layout)
    pixels = cube.values[2:9, 3:70].reshape(-1, cube.bands)
    pixels = pixels[np.isfinite(pixels).all(axis=1)]
    assert_close(result(run, cube, "mean(3, 2, 67, 7)", lines)[0], pixels.mean(0)[None, None])


@every_way
def test_mean_of_each_label(run, layout, lines):
    cube = with_holes(layout)
    labels = np.random.default_rng(0).choice([0, 1, 3, 255], SHAPE[:2]).astype(np.uint8)
    envi.write("labels.hdr", labels[..., None], "bsq", data_ignore_value=255)
    whole = np.isfinite(cube.values).all(axis=2)
    expected = np.full((1, 4, cube.bands), np.nan)
    for label in (0, 1, 3):
        expected[0, label] = cube.values[whole & (labels == label)].mean(0)
    assert_close(result(run, cube, "mean(by=labels.hdr)", lines)[0], expected)


def test_mean_is_posted_with_its_pixel_count():
    samples = np.array([[[1, 10], [3, 30], [np.nan, 5], [8, 9]]], np.float32)
    envi.write("in.hdr", samples, "bip")
    envi.write("by.hdr", np.array([[[1], [1], [1], [0]]], np.uint8), "bip", class_names=["a", "b"])
    output = harness.launch(["-m", *file_job("in.hdr", "mean(by=by.hdr)")]).output
    first, second = (line for line in output.splitlines() if "cube-mean" in line)
    assert "label=(uint)0, pixels=(guint64)1, name=(string)a" in first
    assert "label=(uint)1, pixels=(guint64)2, name=(string)b" in second
    assert "spectrum=(double)< 2, 20 >" in second


@every_way
def test_white_panel_in_the_image(run, layout, lines):
    cube = scene(SHAPE, layout=layout)
    light = cube.values - envi.read("dark.hdr")[0].mean(axis=0)
    ops = "calibrate(dark=dark.hdr, white=region(60, 2, 9, 3), reflectance=0.95)"
    actual, header, _ = result(run, cube, ops, lines)
    assert header["interleave"] == layout
    assert_close(actual, light / light[2:5, 60:69].mean(axis=(0, 1)) * 0.95)


@pytest.mark.parametrize("rotation", [0, 30])
def test_map_info_follows_the_grid(run, rotation):
    if not shutil.which("gdalinfo"):
        pytest.skip("GDAL's tools are not here")

    def transform(path):
        g = json.loads(harness.execute(["gdalinfo", "-json", path]).stdout)["geoTransform"]
        return np.array([[g[1], g[2], g[0]], [g[4], g[5], g[3]], [0, 0, 1]])

    grid = f"{{UTM, 1, 1, 500000, 4000000, 30, 30, 11, North, WGS-84, rotation={rotation}}}"
    source = envi.write("in.hdr", scene(SHAPE).samples, "bil", map_info=grid)
    run(file_job("in.hdr", "crop(7, 2) | bin(x=2, y=2)"))
    expected = transform(source.with_suffix(".img")) @ [[2, 0, 7], [0, 2, 2], [0, 0, 1]]
    np.testing.assert_allclose(transform("out.img"), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("rotation", [0, 30, 90, 180])
def test_oblong_pixels_are_placed_only_in_an_upright_grid(run, rotation):
    grid = f"{{UTM, 1, 1, 500000, 4000000, 30, 30, 11, North, WGS-84, rotation={rotation}}}"
    envi.write("in.hdr", scene(SHAPE).samples, "bil", map_info=grid)
    warnings = run(file_job("in.hdr", "bin(x=2, y=3)")).warnings
    sizes = envi.read_header("out.hdr").get("map info", [])[5:7]
    assert (sizes, ["rotated grid" in warning for warning in warnings]) == (
        ([], [True]) if rotation % 180 else (["60", "90"], [])
    )


@pytest.mark.parametrize(
    ("ops", "words"),
    [
        ("crop(70, 0, 2, 2)", "71 x 11"),
        ("crop(0, 11)", "count from 0"),
        ("bin(x=0)", "from 1"),
        ("majority(3)", "put classify"),
        ("bands(B1) | majority(4)", "odd"),
        ("classify(lowest) | bin(x=2)", "majority"),
        ("classify(lowest) | badpixels", "majority"),
        ("crop(1) | calibrate(white=white.hdr)", "calibrate first"),
        ("calibrate(dark=70000, white=region(0, 0, 2, 2))", "nowhere brighter"),
        ("badpixels(dark.hdr)", "71 x 13"),
        ("badpixels(in.hdr)", "0 where they are good"),
        ("mean(by=in.hdr)", "6 bands"),
        ("calibrate(white=region(1, 2))", "region(x, y, width, height)"),
        ("calibrate(white=region(0, 0, 2, 2), saturation=1)", "unsaturated"),
    ],
)
def test_errors_name_the_cause(run, ops, words):
    write("in.hdr", scene(SHAPE))
    assert words in run.error(file_job("in.hdr", ops))


def test_on_real_cubes(run, data):
    def on(source, ops):
        run(file_job(source, ops, "lines=7"))
        return envi.read("out.hdr")[0]

    folder = data / "gatorsense"
    source, mask = folder / "muufl_unmix.hdr", folder / "muufl_unmix_mask.hdr"
    values, marks = envi.read(source)[0].astype(float), envi.read(mask)[0]
    assert_close(on(source, "crop(5, 9, 60, 30)"), values[9:39, 5:65])
    assert_close(on(source, "bin(x=3, y=4)"), block_means(values, 4, 3))
    means = [values[marks[..., 0] == label].mean(axis=0) for label in (0, 1)]
    assert_close(on(source, f"mean(by='{mask}')"), np.array([means]))
    panel = values[10:20, 40:50].mean(axis=(0, 1))
    expected = values / np.where(panel > 0, panel, np.nan)
    assert_close(on(source, "calibrate(white=region(40, 10, 10, 10))"), expected)

    bad = np.random.default_rng(0).random(values.shape) < 0.003
    envi.write("dead.hdr", bad.astype(np.uint8))
    assert_close(on(source, "badpixels(dead.hdr)"), repaired(values, bad))

    classify = f"sam('{folder}/muufl_class_means.csv') | classify(lowest)"
    labels = on(folder / "muufl_class.hdr", classify)
    smoothed = on(folder / "muufl_class.hdr", f"{classify} | majority(5)")
    np.testing.assert_array_equal(smoothed, commonest(labels, 5))
