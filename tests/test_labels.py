"""The ops that store integers: `classify` and `convert`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from chains import CALIBRATE
from cubes import check, pipeline, pixels, play, scene
from envi import LAYOUTS
from reference import FORMATS

NAN, INF = np.nan, np.inf
SCORES = [[1, 2, 3], [3, 2, 1], [2, 2, 2], [5, 4, 4], [1, NAN, 3], [1, 2, INF], [-INF, 2, 3]]


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        ("lowest", [1, 3, 1, 2]),
        ("highest", [3, 1, 1, 1]),
        ("lowest, limit=2", [1, 3, 1, 0]),
        ("highest, limit=3", [3, 1, 0, 1]),
        ("lowest, limit=[0.5, 4, 1]", [0, 3, 0, 2]),
        ("highest, limit=[4, 0, 3]", [3, 0, 0, 1]),
    ],
)
def test_classify(run, arguments, labels):
    result, _ = play(run, pixels(SCORES, names=["pet", "pp", "pvc"]), f"classify({arguments})")
    assert result.samples.ravel().tolist() == [*labels, 255, 255, 255]
    assert (result.format, result.no_data, result.classes) == ("U8", 255, ["pet", "pp", "pvc"])


@pytest.mark.parametrize(("classes", "format"), [(254, "U8"), (255, "U16")])
def test_labels_widen_past_254(run, classes, format):
    result, _ = play(run, pixels(np.r_[np.eye(classes), [[NAN] * classes]]), "classify(highest)")
    assert result.format == format
    assert result.samples.ravel().tolist() == [
        *range(1, classes + 1),
        np.iinfo(FORMATS[format]).max,
    ]


def test_bad_band_never_wins(run):
    result, _ = play(run, pixels([[3, 0, 2], [1, NAN, 2]], bad=(1,)), "classify(lowest)")
    assert result.samples.ravel().tolist() == [3, 1]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("to", LAYOUTS)
def test_convert_layout_keeps_every_sample(run, layout, to):
    cube = scene((7, 131, 45), layout=layout)
    cube.samples[0, :2, 0] = 0, 65535
    result, _ = play(run, cube, f"convert(layout={to})", lines=3)
    assert (result.format, result.layout, result.no_data) == ("U16", to, None)
    np.testing.assert_array_equal(result.samples, cube.samples)


@pytest.mark.parametrize("format", FORMATS)
def test_convert_keeps_the_format(run, format):
    check(run, scene(format=format), "convert(layout=bsq)")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "arguments",
    ["U8, scale=200", "U16, scale=10000", "S16, scale=10000", "F16", "F32, scale=100"],
)
def test_convert_format(run, arguments, layout):
    check(run, scene(layout=layout), f"{CALIBRATE} | convert(format={arguments})")


@pytest.mark.parametrize(
    ("format", "stored", "saturated"),
    [
        ("U8", [0, 2, 2, 254, 0, 254, 254, 0, 255], 5),
        ("U16", [0, 2, 2, 255, 0, 65534, 65534, 0, 65535], 4),
        ("S16", [0, 2, 2, 255, -2, 32767, 32767, -32767, -32768], 3),
    ],
)
def test_convert_rounds_saturates_and_counts(run, format, stored, saturated):
    cube = pixels([[value / 2] for value in (0.5, 1.5, 2.5, 255, -2.5, 1e6, INF, -INF, NAN)])
    result, played = play(run, cube, f"convert(format={format}, scale=2)")
    assert result.samples.ravel().tolist() == stored
    assert (result.scale, result.no_data) == (2, stored[-1])
    assert played.counters["last"]["saturated"] == saturated


def test_convert_moves_no_data_and_applies_scale_once(run):
    cube = pixels([[-9999], [5000], [10000]], "S16", no_data=-9999, scale=10000)
    result, _ = play(run, cube, "convert(format=U8, scale=200)", "convert(format=F32)")
    np.testing.assert_allclose(result.samples.ravel(), [NAN, 0.5, 1], rtol=1e-6)
    assert result.scale == 1


def test_convert_layout_keeps_a_scale(run):
    cube = replace(scene(format="S16"), scale=10000)
    result, _ = play(run, cube, "convert(layout=bip)")
    assert (result.format, result.scale) == ("S16", 10000)
    np.testing.assert_array_equal(result.samples, cube.samples)


GROUPS = 'spectrum,class\nm3,PET\nm0,PVC 2 mm\nm1,PET\nunused,glass\nm2,"PE, PP"\nm4,PVC 2 mm\n'
GROUPED = (
    f"{CALIBRATE} | sam(library.csv) | classify(lowest, groups=groups.csv, limit=[0.1, 0.2, 0.05])"
)


def test_groups_merge_spectra(run):
    Path("groups.csv").write_text(GROUPS)
    cube = scene()
    assert check(run, cube, GROUPED).caps["last"]["class-names"][1:] == [
        "PET",
        "PVC 2 mm",
        "PE, PP",
    ]
    plain, _ = play(run, cube, GROUPED)

    for separator in ";\t":
        text = GROUPS.replace(",", separator).replace(f'"PE{separator} PP"', "PE, PP")
        Path("groups.csv").write_text(text, encoding="utf-8-sig", newline="\r\n")
        saved, _ = play(run, cube, GROUPED)
        assert saved.classes == plain.classes
        np.testing.assert_array_equal(saved.samples, plain.samples)


def test_300_spectra_in_few_groups_are_bytes(run):
    Path("groups.csv").write_text("".join(f"m{i},c{i % 3}\n" for i in range(300)))
    assert check(run, scene(spectra=300), GROUPED).caps["last"]["format"] == "U8"


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        (GROUPS.replace("m1,PET\n", ""), "no class is given for 'm1'"),
        (f"{GROUPS}m1,glass\n", "line 8"),
        (GROUPS.replace("PVC 2 mm", "PET"), "3 limits for 2 classes"),
        ("", "groups.csv"),
    ],
)
def test_wrong_groups(run, groups, cause):
    Path("groups.csv").write_text(groups)
    assert cause in run.error(pipeline(scene(), GROUPED))


@pytest.mark.parametrize("winner", ["lowest", "highest"])
@pytest.mark.parametrize("limit", [-1, 0.3, 2, 4])
def test_limits_on_angles(run, winner, limit):
    cube = scene(format="F32")
    cube.samples[::2] *= -1
    check(run, cube, f"sam(library.csv) | classify({winner}, limit={limit})")
