"""cudaimagesink, read back by NumPy, GDAL and Spectral Python."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import envi
from harness import PATIENCE, execute

CUBE = np.random.default_rng(3).integers(1, 250, (7, 3, 5)).astype("u2")
FIELDS = {
    "wavelength": [450.5, 550.123456789, 650, 750, 0.1 + 850.2],
    "fwhm": [5, 5.5, 6, 6.5, 7],
    "bbl": [1, 0, 1, 1, 1],
    "band_names": ["blue", "grün", "a=b", "d e", "5"],
    "data_ignore_value": 249,
    "reflectance_scale_factor": 100,
    "map_info": ["UTM", "1", "1", "440720", "3751320", "60", "60", "11", "North", "WGS-84"],
}
COPY = "cudaimagesrc location={} ! cudaimagesink location={}"

needs_gdal = pytest.mark.skipif(not shutil.which("gdalinfo"), reason="GDAL's tools are not here")


def gdalinfo(path):
    return json.loads(execute(["gdalinfo", "-json", path]).stdout)


def raw_source(cube, layout, caps, lines=1):
    """Buffers in system memory, with no meta."""
    strips = (envi.pack(cube[line : line + lines], layout) for line in range(0, len(cube), lines))
    Path("raw.bytes").write_bytes(b"".join(strips))
    return (
        f"filesrc location=raw.bytes blocksize={cube[:lines].nbytes} ! 'video/x-cube,"
        f"layout={layout},width={cube.shape[1]},bands={cube.shape[2]},framerate=0/1,{caps}'"
    )


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture(params=["u1", "i2", "u2", "i4", "u4", "f4", "f8"])
def written(run, request):
    cube = CUBE.astype(request.param)
    for layout in envi.LAYOUTS:
        envi.write("in.hdr", cube, layout, **FIELDS)
        run(COPY.format("in.hdr lines=3", f"{layout}.hdr"))
    return cube


def test_numpy_reads_back(written):
    for layout in envi.LAYOUTS:
        cube, header = envi.read(f"{layout}.hdr")
        np.testing.assert_array_equal(cube, written, strict=True)
        assert header["interleave"] == layout
        for key, value in FIELDS.items():
            found = np.array(header[key.replace("_", " ")]).astype(np.array(value).dtype)
            assert found.tolist() == value


@needs_gdal
def test_gdal_reads_back(written):
    for layout in envi.LAYOUTS:
        image = gdalinfo(f"{layout}.img")
        assert image["geoTransform"] == [440720, 60, 0, 3751320, 0, -60]
        band = image["bands"][1]
        assert band["noDataValue"] == 249
        assert float(band["metadata"][""]["wavelength"]) == FIELDS["wavelength"][1]
        assert band["description"].startswith("grün")
        execute(f"gdal_translate -of ENVI -co INTERLEAVE=BIP {layout}.img gdal.img".split())
        assert Path("gdal.img").read_bytes() == written.tobytes()


def test_spectral_python_reads_back(written):
    spectral = pytest.importorskip("spectral.io.envi")
    for layout in envi.LAYOUTS:
        image = spectral.open(f"{layout}.hdr")
        np.testing.assert_array_equal(image.open_memmap(interleave="bip"), written)
        assert image.bands.centers == FIELDS["wavelength"]
        assert image.bands.bandwidths == FIELDS["fwhm"]
        assert image.metadata["bbl"] == FIELDS["bbl"]
        assert image.metadata["band names"] == FIELDS["band_names"]
        assert image.scale_factor == 100


@needs_gdal
def test_gdal_reads_classes_and_many_bands(run):
    names = ["none", "leaf", "brick"]
    envi.write("in.hdr", CUBE[..., :1].astype("u1") % 3, class_names=names)
    run(COPY.format("in.hdr", "labels.hdr"))
    assert envi.read_header("labels.hdr")["file type"] == "ENVI Classification"
    band = gdalinfo("labels.img")["bands"][0]
    assert band["categories"] == names
    assert len({tuple(colour) for colour in band["colorTable"]["entries"]}) == 3

    run("cudaimagesrc ! video/x-cube,width=2,height=2,bands=2000 ! cudaimagesink location=many.hdr")
    assert gdalinfo("many.img")["bands"][1999]["metadata"][""]["wavelength"] == "1000"


def test_names_stay_text(run):
    caps = r'format=U16,height=7,band-names=<"a,b","\}\012lines\ \=\ 1","\;c","\{d","\ ">'
    run(raw_source(CUBE, "bil", caps) + " ! cudaimagesink location=out.hdr")
    cube, header = envi.read("out.hdr")
    np.testing.assert_array_equal(cube, CUBE)
    assert header["band names"] == ["a;b", ") lines = 1", ";c", "(d", "-"]


@pytest.mark.parametrize("layout", envi.LAYOUTS)
@pytest.mark.parametrize("height", [0, 6, 12, 20])
@pytest.mark.parametrize(("kind", "name"), [("u2", "U16"), ("f2", "F16")])
def test_stacking_without_meta(run, layout, height, kind, name):
    cube = (np.concatenate([CUBE, CUBE + 1])[:12] / (7 if name == "F16" else 1)).astype(kind)
    source = raw_source(cube, layout, f"format={name},height={height}", lines=3)
    run(f"{source} ! cudaimagesink location=out.hdr")
    result, header = envi.read("out.hdr")
    np.testing.assert_array_equal(result, cube.astype(kind.replace("f2", "f4")), strict=True)
    assert header["interleave"] == layout
    assert sorted(os.listdir()) == ["out.hdr", "out.img", "raw.bytes"]


@pytest.mark.parametrize("layout", envi.LAYOUTS)
def test_images_of_other_heights_and_exposures_stack(run, layout):
    envi.write("a1.hdr", CUBE, layout, tint=2)
    envi.write("a2.hdr", CUBE[:4] + 1, layout, tint=3)
    run(COPY.format("a?.hdr", "out.hdr"))
    cube, header = envi.read("out.hdr")
    np.testing.assert_array_equal(cube, np.concatenate([CUBE, CUBE[:4] + 1]))
    assert "exposure" not in header


@pytest.mark.parametrize(
    ("cube", "fields", "cause"),
    [(CUBE[:, :2], {}, "width"), (CUBE, {"map_info": FIELDS["map_info"]}, "map-info")],
)
def test_what_cannot_be_stacked_keeps_the_rest(run, cube, fields, cause):
    envi.write("a1.hdr", CUBE, "bsq")
    envi.write("a2.hdr", cube, "bsq", **fields)
    assert f"differs in its {cause}" in run.error(COPY.format("a?.hdr lines=2", "out.hdr"))
    np.testing.assert_array_equal(envi.read("out.hdr")[0], CUBE)


@pytest.mark.parametrize(
    ("location", "names"),
    [
        ("o%d.hdr", ["o0.hdr", "o1.hdr"]),
        ("%03d%%_%n.hdr", ["000%_%n.hdr", "001%_%n.hdr"]),
        ("o_%s.dat", ["o_a1.hdr", "o_a2.v2.hdr"]),
    ],
)
def test_a_file_per_image(run, location, names):
    envi.write("a1.hdr", CUBE, "bsq")
    envi.write("a2.v2.hdr", CUBE[:, :2], "bip").rename("a2.v2.img.hdr")
    run(COPY.format("a*.hdr lines=2", location))
    for name, cube in zip(names, (CUBE, CUBE[:, :2]), strict=True):
        np.testing.assert_array_equal(envi.read(name)[0], cube)


@pytest.mark.parametrize("location", ["a%d.hdr", "%s.tif"])
def test_two_sinks_do_not_replace_each_other(run, location):
    envi.write("in.hdr", CUBE)
    sinks = (f"t. ! cudaimagesink async=false location={at}{location}" for at in ("", "./"))
    assert "another sink" in run.error(
        f"cudaimagesrc location=in.hdr ! tee name=t {' '.join(sinks)}"
    )


def test_sources_of_one_name_do_not_replace_each_other(run):
    for folder, cube in (("a", CUBE), ("b", CUBE + 1)):
        Path(folder).mkdir()
        envi.write(f"{folder}/scan.hdr", cube)
    assert "add %d" in run.error(COPY.format("*/scan.hdr", "%s.hdr"))
    np.testing.assert_array_equal(envi.read("scan.hdr")[0], CUBE)


@pytest.mark.parametrize("location", ["a1.hdr", "a1.img", "a2.hdr", "%s.hdr", "link.hdr"])
def test_input_is_never_replaced(run, location):
    envi.write("a1.hdr", CUBE)
    envi.write("a2.hdr", CUBE)
    os.link("a1.img", "link.img")
    before = snapshot()
    assert "in use" in run.error(COPY.format("a?.hdr", location))
    assert snapshot() == before


@pytest.mark.parametrize(
    ("source", "location"),
    [
        ("cudaimagesrc location=in.hdr wavelengths=cal.hdr", "cal.hdr"),
        ("cudaimagesrc location=in.hdr wavelengths=cal.hdr", "cal.img"),
        ("cudaimagesrc location=in.hdr wavelengths=wl.csv", "wl.csv"),
        ("cudaimagesrc location=in.hdr ! cudakernelfilter ops=@ops.csv", "ops.csv"),
        ("cudaimagesrc location=in.hdr ! cudaimageupload wavelengths=cal.hdr", "cal.hdr"),
        ("cudaimagesrc location=in.hdr", "in.img.aux.xml"),
    ],
)
def test_side_files_are_never_replaced(run, source, location):
    envi.write("in.hdr", CUBE)
    envi.write("cal.hdr", CUBE, wavelength=FIELDS["wavelength"])
    envi.write_csv("wl.csv", FIELDS["wavelength"], {"a": range(5)})
    Path("ops.csv").write_text("snv")
    Path("in.img.aux.xml").write_text("<PAMDataset/>")
    before = snapshot()
    assert "in use" in run.error(f"{source} ! cudaimagesink location={location}")
    assert snapshot() == before


@pytest.mark.parametrize(("named", "other"), [("lib.sli", "lib.hdr"), ("lib.hdr", "lib.sli")])
@pytest.mark.parametrize(
    "use", ["wavelengths={}", "! cudaimageupload wavelengths={}", "! cudakernelfilter ops=sam({})"]
)
def test_both_files_of_a_library_are_guarded(run, use, named, other):
    envi.write("in.hdr", CUBE)
    kind = {"file_type": "ENVI Spectral Library", "wavelength": FIELDS["wavelength"]}
    envi.write("lib.hdr", CUBE[0, :, :, None], **kind)
    Path("lib.img").rename("lib.sli")
    os.link(other, "link.csv")
    before = snapshot()
    for location in (other, "link.csv"):
        assert "in use" in run.error(COPY.format(f"in.hdr {use.format(named)}", location))
    assert snapshot() == before


@pytest.mark.parametrize(
    ("reader", "location"),
    [
        ("cudakernelfilter ops=calibrate(white=white.hdr)", "white.hdr"),
        ("cudakernelfilter ops=@ops.csv", "white.img"),
        ("cudakernelfilter ops=@ops.csv", "ops.csv"),
        ("cudaimageupload wavelengths=white.hdr", "white.hdr"),
    ],
)
def test_files_are_guarded_before_caps_reach_their_reader(run, reader, location):
    envi.write("in.hdr", CUBE)
    envi.write("white.hdr", CUBE[:2], wavelength=FIELDS["wavelength"])
    Path("ops.csv").write_text("calibrate(white='white.hdr')")
    before = snapshot()
    assert "in use" in run.error(
        f"cudaimagesrc location=in.hdr ! tee name=t ! queue ! cudaimagesink location={location} "
        f"t. ! valve drop=true drop-mode=drop-all ! {reader} ! fakesink async=false"
    )
    assert snapshot() == before


def test_input_of_filesrc_is_never_replaced(run):
    source = raw_source(CUBE, "bil", "format=U16,height=7")
    before = snapshot()
    assert "in use" in run.error(f"{source} ! cudaimagesink location=raw.bytes")
    assert snapshot() == before


@pytest.mark.parametrize(
    ("form", "numbers", "found"),
    [
        ("{}", [450, 560.84, 650, 750, 850], True),
        ("a ({})", [450, 560.84, 650, 750, 850], True),
        ("a ({})", [2, 3, 4, 8, 11], False),
    ],
)
def test_band_names_stand_in_for_wavelengths(run, form, numbers, found):
    envi.write("in.hdr", CUBE, band_names=[form.format(number) for number in numbers])
    run(COPY.format("in.hdr", "out.hdr"))
    stated = envi.read("out.hdr")[1].get("wavelength", [])
    assert [float(number) for number in stated] == (numbers if found else [])


def test_other_pairs_are_left_whole(run):
    envi.write("in.hdr", CUBE)
    envi.write("x.hdr", CUBE + 1)
    Path("x.img").rename("x.raw")
    assert "would spoil x.raw" in run.error(COPY.format("in.hdr", "x.hdr"))
    run(COPY.format("in.hdr", "x.bil"))
    np.testing.assert_array_equal(envi.read("x.hdr")[0], CUBE + 1)
    np.testing.assert_array_equal(envi.read("x.bil.hdr")[0], CUBE)


@pytest.mark.parametrize(
    ("header", "data", "kind", "location", "refused"),
    [
        ("x.hdr", "x.raw", 12, "x", True),
        ("x.v2.hdr", "x.v2.raw", 12, "x.v2", True),
        ("x.hdr", "x.bil", 12, "x.bil.hdr", True),
        ("x.HDR", "x.RAW", 12, "x.hdr", True),
        ("x.HDR", "x.RAW", 12, "x.img", False),
        ("x.hdr", "x.raw", 12, "x.bil.hdr", False),
        ("x.hdr", "x.raw", 6, "x.hdr", True),
        ("x.hdr", "x.raw", 6, "x.img", False),
    ],
)
def test_other_pairs_are_neither_replaced_nor_hidden(run, header, data, kind, location, refused):
    """Type 6 is complex: a pair that only other programs read."""
    envi.write("old.hdr", CUBE[:4] + 1, data_type=kind).rename(header)
    Path("old.img").rename(data)
    envi.write("in.hdr", CUBE)
    before = snapshot()
    errors = run(COPY.format("in.hdr", location), check=False).errors
    assert ["would spoil" in error for error in errors] == [True] * refused
    assert snapshot().items() >= before.items()
    if kind == 12:
        run(COPY.format(data, "back.hdr"))
        np.testing.assert_array_equal(envi.read("back.hdr")[0], CUBE[:4] + 1)


def test_early_failure_leaves_the_old_file_and_success_replaces_it(run):
    envi.write("out.hdr", np.tile(CUBE, (3, 1, 1)), **FIELDS)
    before = snapshot()
    run.error(COPY.format("missing.hdr", "out.hdr"))
    assert snapshot() == before
    envi.write("in.hdr", CUBE + 1)
    run(COPY.format("in.hdr", "out.hdr"))
    cube, header = envi.read("out.hdr")
    np.testing.assert_array_equal(cube, CUBE + 1)
    assert "wavelength" not in header


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("", "set a location"),
        ("location=out.png", "only ENVI"),
        ("location=out.tif.hdr", "no header"),
        ("location=no/out.tif", "No such file"),
        ("location=no/out.csv", "No such file"),
        ("location=no/out.hdr", "Create its folder"),
        ("location=x%3d.hdr", "write %04d"),
        ("location=.", "not a regular file"),
        ("location=%s.hdr", "use %d"),
    ],
)
def test_bad_location(run, setting, message):
    assert message in run.error(f"cudaimagesrc pattern=dark ! cudaimagesink {setting}")
    assert not os.listdir()


def fill_disk(pipeline, kib=500):
    limited = ["bash", "-c", f'trap "" XFSZ; ulimit -f {kib}; exec "$@"', "-", "gst-launch-1.0"]
    result = execute([*limited, *pipeline.split()], check=False)
    assert result.status != 0
    assert ["Make room" in error for error in result.errors] == [True]


@pytest.mark.parametrize(("name", "lines"), [("o.npy", 25), ("o.tif", 20), ("o.csv", 5)])
def test_full_disk_in_other_formats(run, name, lines):
    source = "cudaimagesrc lines=10 ! video/x-cube,width=1000,bands=10,height=50"
    run(f"{source} ! cudaimagesink location=whole.hdr")
    fill_disk(f"{source} ! cudaimagesink location={name}")
    if name == "o.csv":
        kept = np.loadtxt(name, delimiter=",", skiprows=1, usecols=range(1, 11))
        kept = kept.reshape(-1, 1000, 10)
    else:
        run(COPY.format(name, "kept.hdr"))
        kept = envi.read("kept.hdr")[0]
    assert len(kept) >= lines
    np.testing.assert_array_equal(kept, envi.read("whole.hdr")[0][: len(kept)])


@pytest.mark.parametrize("name", ["o.hdr", "o.npy", "o.tif", "o.csv"])
def test_disk_that_is_full_from_the_start(name):
    fill_disk(f"cudaimagesrc pattern=dark ! cudaimagesink location={name}", kib=0)


@pytest.mark.parametrize(("layout", "height"), [("bil", 50), ("bip", 0), ("bsq", 0)])
def test_full_disk_keeps_whole_lines(run, layout, height):
    """A limit on file size stands in for the disk. A line is 20,000 bytes."""
    source = (
        "cudaimagesrc lines=10 num-buffers=5 ! "
        f"video/x-cube,width=1000,bands=10,height={height},layout={layout}"
    )
    run(f"{source} ! cudaimagesink location=whole.hdr")
    fill_disk(f"{source} ! cudaimagesink location=o.hdr")
    kept = envi.read("o.hdr")[0]
    assert len(kept) == 500 * 1024 // 20000
    np.testing.assert_array_equal(kept, envi.read("whole.hdr")[0][: len(kept)])


def test_bsq_that_finds_no_room_on_ext4(run):
    """This file system keeps what it could give of a request for room that fails."""
    Path("disk").mkdir()
    on_disk = ["unshare", "--mount", "sh", "-c"]
    prepare = "mkfs.ext4 -q disk.img 8M && mount -o loop disk.img disk"
    if execute([*on_disk, prepare], check=False).status:
        pytest.skip("a file system cannot be made and mounted here")
    source = "cudaimagesrc lines=10 ! video/x-cube,width=1000,bands=10,height=600,layout=bsq"
    run(f"{source} ! cudaimagesink location=whole.hdr")
    record = f"gst-launch-1.0 {source} ! cudaimagesink location=disk/o.hdr"
    result = execute([*on_disk, f"mount -o loop disk.img disk && {record}; cp disk/o.* ."])
    assert "Make room" in result.errors[0]
    kept = envi.read("o.hdr")[0]
    assert len(kept) > 200
    np.testing.assert_array_equal(kept, envi.read("whole.hdr")[0][: len(kept)])


@pytest.mark.parametrize("height", [0, 90])
@pytest.mark.parametrize("buffers", [2, 3])
def test_full_disk_under_a_strip_that_is_written_behind(run, height, buffers):
    """Strips are 1.2 MB, and the second does not fit. Whatever follows it reports that."""
    caps = f"video/x-cube,width=1000,bands=20,height={height}"
    source = f"cudaimagesrc lines=30 num-buffers={buffers} ! {caps}"
    run(f"{source} ! cudaimagesink location=whole.hdr")
    fill_disk(f"{source} ! cudaimagesink location=o.hdr", 2000)
    np.testing.assert_array_equal(envi.read("o.hdr")[0], envi.read("whole.hdr")[0][:51])


@pytest.mark.parametrize(
    ("layout", "name", "live"),
    [
        *((layout, "out.img", True) for layout in envi.LAYOUTS),
        ("bsq", "out.img", False),
        ("bil", "out.npy", True),
        ("bsq", "out.tif", True),
    ],
)
def test_killed_recording_opens(run, layout, name, live):
    """The file holds every buffer that the sink has taken, which is all but the last one seen."""
    caps = f"video/x-cube,width=8,height=50000,bands=3,layout={layout}"
    pipeline = (
        f"cudaimagesrc is-live={live} framerate=100/1 lines=2 ! {caps} ! tee name=t "
        f"! cudaimagesink location={name} sync=true async=false "
        "t. ! filesink location=seen buffer-mode=unbuffered async=false"
    )
    deadline, seen = time.monotonic() + PATIENCE, Path("seen")
    with subprocess.Popen(["gst-launch-1.0", "-q", *pipeline.split()]) as process:
        while process.poll() is None and time.monotonic() < deadline:
            if seen.exists() and seen.stat().st_size >= 12 * 48:
                break
            time.sleep(0.02)
        process.kill()
    assert len(run(COPY.format(name, "kept.hdr")).warnings) == (not live)
    run(f"cudaimagesrc ! {caps} ! cudaimagesink location=whole.hdr")
    kept = envi.read("kept.hdr")[0]
    assert len(kept) >= max(seen.stat().st_size // 48 - 2, 10)
    np.testing.assert_array_equal(kept, envi.read("whole.hdr")[0][: len(kept)])
    if name == "out.npy":
        np.testing.assert_array_equal(np.load(name), kept)
