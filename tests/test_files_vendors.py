"""What cameras' headers say about calibration."""

from pathlib import Path

import numpy as np
import pytest

import envi
from test_files_read import NM, refusal, rewrite

RNG = np.random.default_rng(6)
SCENE, WHITE, DARK = (
    RNG.integers(low, low + 200, (lines, 3, 5), "u2")
    for lines, low in ((7, 900), (100, 3000), (4, 50))
)


def calibrate(arguments, before=""):
    return f"lines=3 ! cudakernelfilter ops='{before}calibrate(white=white.hdr, {arguments})'"


def write_scan(path, lit, dark, layout="bil"):
    envi.write(path, np.concatenate([lit, dark]), layout, autodarkstartline=len(lit))


@pytest.mark.parametrize("layout", envi.LAYOUTS)
def test_each_scan_has_its_own_dark_lines(run, layout):
    write_scan("s1.hdr", SCENE, DARK, layout)
    write_scan("s2.hdr", SCENE, DARK + 70, layout)
    np.testing.assert_array_equal(rewrite(run, "s?.hdr")[0], np.concatenate([SCENE, SCENE]))

    darks, white = [DARK.mean(0), DARK.mean(0) + 70], WHITE.mean(0)
    envi.write("white.hdr", WHITE)
    expected = np.concatenate([(SCENE - dark) / (white - dark) for dark in darks])
    np.testing.assert_allclose(rewrite(run, "s?.hdr", calibrate("dark=auto"))[0], expected, 1e-5)

    write_scan("white.hdr", WHITE, DARK + 9)
    expected = np.concatenate([(SCENE - dark) / (white - darks[0] - 9) for dark in darks])
    np.testing.assert_allclose(rewrite(run, "s?.hdr", calibrate("dark=auto"))[0], expected, 1e-5)


def test_awkward_names_of_references_and_results(run):
    Path("prés, 1").mkdir()
    envi.write("prés, 1/scène (2).hdr", SCENE)
    envi.write("prés, 1/blanc, é.hdr", WHITE)
    run(
        [
            *("cudaimagesrc", "location=prés, 1/scène (2).hdr", "!", "cudakernelfilter"),
            *("ops=calibrate(white='prés, 1/blanc, é.hdr')", "!"),
            *("cudaimagesink", "location=prés, 1/%s, à.hdr"),
        ]
    )
    np.testing.assert_allclose(
        envi.read("prés, 1/scène (2), à.hdr")[0], SCENE / WHITE.mean(0), 1e-5
    )


def test_no_dark_lines(run):
    envi.write("in.hdr", SCENE)
    envi.write("white.hdr", WHITE)
    assert "frames have no dark lines" in refusal(run, "in.hdr", calibrate("dark=auto"))
    assert "white has no dark lines" in refusal(run, "in.hdr", calibrate("white-dark=auto"))


def test_resonon_gain(run):
    envi.write("in.hdr", SCENE, shutter=10, gain=12)
    envi.write("white.hdr", WHITE, shutter=5, gain=3)
    expected = (SCENE / 10 / 10 ** (12 / 20)) / (WHITE.mean(0) / 5 / 10 ** (3 / 20))
    np.testing.assert_allclose(rewrite(run, "in.hdr", calibrate("dark=0"))[0], expected, 1e-5)


def test_two_detectors(run):
    fields = {"wavelength": NM, "vimg1": [1, 2], "vimg2": [3, 5]}
    envi.write("in.hdr", SCENE, tint1=20, tint2=8, **fields)
    envi.write("white.hdr", WHITE, tint1=10, tint2=2, **fields)
    expected = SCENE / WHITE.mean(0) * [0.5, 0.5, 0.25, 0.25, 0.25]
    np.testing.assert_allclose(rewrite(run, "in.hdr", calibrate("dark=0"))[0], expected, 1e-5)
    found = rewrite(run, "in.hdr", calibrate("dark=0", "bands(500..800) | "))[0]
    np.testing.assert_allclose(found, expected[..., 1:4], 1e-5)

    envi.write("in.hdr", SCENE, tint1=20, tint2=8)
    assert "no `vimg2`" in refusal(run, "in.hdr", calibrate("dark=0"))
    envi.write("in.hdr", SCENE)
    assert "give exposure-ratio" in refusal(run, "in.hdr", calibrate("dark=0"))
    found = rewrite(run, "in.hdr", calibrate("exposure-ratio=2"))[0]
    np.testing.assert_allclose(found, 2 * (SCENE / WHITE.mean(0)), 1e-5)

    envi.write("in.hdr", SCENE, tint1=20, tint2=8, **fields)
    envi.write("white.hdr", WHITE)
    played = run(f"cudaimagesrc location=in.hdr {calibrate('dark=0')} ! fakesink")
    assert ["states no exposure" in warning for warning in played.warnings] == [True]


@pytest.mark.parametrize("name", ["copy.hdr", "copy.npy", "copy.tif"])
@pytest.mark.parametrize("kept", [[1, 2, 3, 4, 5], [2, 3, 5], [4, 1], [1, 2]])
def test_a_copy_keeps_both_exposures(run, name, kept):
    fields = {"wavelength": NM, "vimg1": [1, 2], "vimg2": [3, 5]}
    envi.write("in.hdr", SCENE, tint1=20, tint2=8, **fields)
    envi.write("white.hdr", WHITE, wavelength=NM, tint=4)
    choose = f"cudakernelfilter ops='bands({', '.join(f'B{band}' for band in kept)})'"
    run(f"cudaimagesrc location=in.hdr lines=3 ! {choose} ! cudaimagesink location={name}")
    expected = (SCENE / WHITE.mean(0) * [0.2, 0.2, 0.5, 0.5, 0.5])[..., np.subtract(kept, 1)]
    np.testing.assert_allclose(rewrite(run, name, calibrate("dark=0"))[0], expected, 1e-5)


def test_a_stack_states_only_the_exposures_that_all_of_it_has(run):
    for other, stated in ((8, True), (9, False)):
        for name, second in (("s1.hdr", 8), ("s2.hdr", other)):
            envi.write(name, SCENE, tint1=20, tint2=second, wavelength=NM, vimg2=[3, 5])
        header = rewrite(run, "s?.hdr")[1]
        found = [header.get(key) for key in ("tint1", "tint2", "vimg1", "vimg2")]
        assert found == (["20", "8", ["1", "2"], ["3", "5"]] if stated else [None] * 4)


def test_maple_among_bands_that_no_header_marks_empty(run, data):
    ops = f"sam('{data}/ecostress/acer_rubrum.spectrum.txt') | classify(lowest, limit=0.15)"
    scene = data / "gatorsense/aviris_vegetation.hdr"
    labels = rewrite(run, scene, f'! cudakernelfilter ops="{ops}"')[0]
    assert np.count_nonzero(labels) == pytest.approx(3700, rel=0.03)


def test_emit_fill_does_not_leak_through_savgol(run, data):
    (path,) = (data / "emit").glob("*.hdr")
    cube, header = envi.read(path)
    good = np.array(header["bbl"], float) > 0
    other = np.where(good, cube, 1000).astype("f4")
    envi.write("in.hdr", other, wavelength=header["wavelength"], bbl=header["bbl"])
    first, second = (
        rewrite(run, source, "! cudakernelfilter ops='savgol(11, 2)'")[0][..., good]
        for source in (path, "in.hdr")
    )
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("white", "message"),
    [(WHITE[:, :2], "2 samples wide, and the frames are 3"), (WHITE[..., :4], "it has 4 bands")],
)
def test_reference_from_other_settings(run, white, message):
    envi.write("in.hdr", SCENE)
    envi.write("white.hdr", white)
    assert message in refusal(run, "in.hdr", calibrate("dark=0"))
