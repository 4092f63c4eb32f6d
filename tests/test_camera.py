"""cudaimageupload's modes and packings, against NumPy."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import envi
from cameras import BITS, IMEC, demosaic, imec_peaks, noise, source
from harness import BUILD, execute, launch_error

SINK = "! cudaimagesink location=out.hdr"
STORAGES = [
    (encoding, rows)
    for encoding in BITS
    for rows in ["padded", "tight", *["joined"] * encoding.startswith("mono")]
]


def upload(run, pipeline):
    played = run(f"{pipeline} {SINK}")
    assert played.warnings == []
    return envi.read("out.hdr")[0], played


@pytest.mark.parametrize("width", [1, 8, 37, 1030])
@pytest.mark.parametrize(("encoding", "rows"), STORAGES)
def test_line(run, encoding, rows, width):
    frames = noise((7, 5, width), encoding)
    cube, played = upload(run, f"{source(frames, encoding, rows)} lines=3")
    assert_array_equal(cube, frames.transpose(0, 2, 1))
    assert cube.dtype == (np.uint8 if encoding == "GRAY8" else np.uint16)
    assert played.counters["up"]["frames"] == 7


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("encoding", ["GRAY8", "GRAY16_LE", "mono10p", "mono12packed"])
@pytest.mark.parametrize("width", [12, 13])
def test_orientation(run, transpose, reverse, encoding, width):
    frames = noise((3, 7, width), encoding)
    options = f"transpose={transpose} reverse-bands={reverse} wavelengths=400..1000"
    cube, played = upload(run, f"{source(frames, encoding, 'joined')} {options}")
    expected = frames if transpose else frames.transpose(0, 2, 1)
    assert_array_equal(cube, expected[..., ::-1] if reverse else expected)
    assert_allclose(played.caps["up"]["wavelengths"], np.linspace(400, 1000, cube.shape[2]))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("shape", [(150, 100, 1001), (3, 2100, 4099)])
def test_frames_that_are_staged_by_several_cores(run, shape, reverse):
    frames = noise(shape)
    cube, _ = upload(run, f"{source(frames, rows='tight')} reverse-bands={reverse}")
    assert_array_equal(cube, frames.transpose(0, 2, 1)[..., :: -1 if reverse else 1])


@pytest.mark.parametrize("lines", [1, 4, 10, 64])
def test_plain_lines_need_no_kernel(run, device, lines):
    frames = noise((10, 6, 16))
    played = run(f"{source(frames)} lines={lines} ! cudaimagesink name=sink location=out.hdr")
    assert_array_equal(envi.read("out.hdr")[0], frames.transpose(0, 2, 1))
    assert played.counters["sink"]["frames"] == -(-10 // lines)
    assert played.counters["up"]["launches"] == 0
    assert played.counters["up"]["copies"] == 10
    assert (played.caps["up"]["height"], played.caps["up"]["layout"]) == (0, "bil")
    assert played.devices[-1] == (-1 if device == "host" else int(device))


def test_frames_that_several_cores_copy(run):
    frames = noise((5, 1100, 2050))
    cube, _ = upload(run, f"{source(frames)} lines=2")
    assert_array_equal(cube, frames.transpose(0, 2, 1))


@pytest.mark.parametrize("width", [64, 67])
def test_source_that_takes_the_pool(run, width):
    camera = (
        "videotestsrc pattern=snow num-buffers=40 "
        f"! video/x-raw,format=GRAY16_LE,width={width},height=9"
    )
    run(f"{camera} ! filesink location=frames.raw")
    frames = np.fromfile("frames.raw", "<u2").reshape(40, 9, -1)[..., :width]
    cube, _ = upload(run, f"{camera} ! cudaimageupload")
    assert_array_equal(cube, frames.transpose(0, 2, 1))


@pytest.mark.parametrize("width", [8, 11])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("encoding", BITS)
def test_bands(run, encoding, reverse, width):
    frames = noise((6, 5, width), encoding)
    options = f"mode=bands wavelengths=450,550,650 reverse-bands={reverse}"
    cube, played = upload(run, f"{source(frames, encoding)} {options}")
    expected = frames.reshape(2, 3, 5, width).transpose(0, 2, 3, 1).reshape(10, width, 3)
    assert_array_equal(cube, expected[..., ::-1] if reverse else expected)
    assert (played.caps["up"]["height"], played.caps["up"]["framerate"]) == (5, "100/3")


def test_image_that_lacks_bands_at_the_end_is_counted(run):
    played = run(f"{source(noise((5, 2, 4)))} mode=bands bands=3 {SINK}")
    assert envi.read("out.hdr")[0].shape == (2, 4, 3)
    assert played.counters["up"]["dropped"] == 2
    assert "missing" in played.warnings[0]


@pytest.mark.parametrize("kind", ["header", "spectra"])
def test_wavelengths_from_a_file(run, kind):
    path = (
        envi.write("camera.hdr", np.zeros((1, 1, 3), "u1"), wavelength=[0.45, 0.55, 0.65])
        if kind == "header"
        else envi.write_csv("camera.csv", [450, 550, 650], {"a": [1, 2, 3]})
    )
    _, played = upload(run, f"{source(noise((3, 2, 4)))} mode=bands wavelengths={path}")
    assert_allclose(played.caps["up"]["wavelengths"], [450, 550, 650])


@pytest.mark.parametrize("encoding", BITS)
def test_square_mosaic(run, encoding):
    frames = noise((2, 14, 23), encoding)
    wavelengths = np.random.default_rng(2).permutation(16) * 10 + 470
    options = f"mode=mosaic wavelengths={','.join(map(str, wavelengths))}"
    cube, played = upload(run, f"{source(frames, encoding, 'joined')} {options}")
    assert_array_equal(cube, demosaic(frames, 4)[..., np.argsort(wavelengths)])
    assert played.caps["up"]["wavelengths"] == sorted(wavelengths)


@pytest.mark.parametrize(
    ("encoding", "cropped"), [("GRAY16_LE", False), ("mono10p", False), ("mono10packed", True)]
)
def test_imec_mosaic(run, data, encoding, cropped):
    sensor = noise((1, 1088, 2048), encoding)
    area = sensor[:, 3:1083, :2045]
    camera = source(area if cropped else sensor, encoding)
    cube, played = upload(run, f"{camera} mode=mosaic wavelengths={data / IMEC}")
    peaks = imec_peaks(data / IMEC)
    assert_array_equal(cube, demosaic(area, 5)[..., np.argsort(peaks)])
    assert_allclose(played.caps["up"]["wavelengths"], np.sort(peaks))


@pytest.mark.parametrize(("name", "bands"), [("hsi_600-875", 23), ("hsi_675-975", 25)])
def test_imec_correction(run, data, name, bands):
    sensor, xml = noise((1, 1088, 2048), "mono10p"), data / IMEC
    ops = f"calibrate(dark=20, white=1000) | correct({xml}, matrix={name})"
    cube, played = upload(
        run,
        f"{source(sensor)} mode=mosaic wavelengths={xml} ! cudakernelfilter name=f ops='{ops}'",
    )
    rows = ElementTree.parse(xml).findall(f".//correction_matrix[name='{name}']//virtual_band")
    matrix = np.array([row.findtext("coefficients").split(",") for row in rows], float)
    expected = (demosaic(sensor[:, 3:1083, :2045], 5) - 20) / 980 @ matrix.T
    assert cube.shape == (216, 409, bands)
    assert_allclose(cube, expected, rtol=0, atol=1e-5 * np.ptp(expected))
    assert_allclose(
        played.caps["f"]["wavelengths"], [float(row.findtext("wavelength_nm")) for row in rows]
    )


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ("", "matrix=hsi_600-875 or matrix=hsi_675-975"),
        (", matrix=other", "matrix=hsi_600-875 or matrix=hsi_675-975"),
        (", matrix=hsi_600-875", "must come from that sensor"),
    ],
)
def test_correction_that_does_not_apply(run, data, matrix, cause):
    ops = f"correct({data / IMEC}{matrix})"
    assert cause in run.error(f"cudaimagesrc ! cudakernelfilter ops='{ops}' ! fakesink")


def test_imec_mosaic_of_another_size(run, data):
    error = run.error(f"{source(noise((1, 10, 20)))} mode=mosaic wavelengths={data / IMEC} {SINK}")
    assert all(size in error for size in ("20x10", "2048x1088", "2045x1080"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</sensor_calibration>", "", "ended unexpectedly"),
        ('layout="MOSAIC"', 'layout="WEDGE"', "MOSAIC"),
        ("<pattern_width>5", "<pattern_width>4", "25 bands for a pattern of 4x5"),
        ("<offset_y>3", "<offset_y>30", "not on its sensor"),
        ("<offset_y>3", "<offset_y>-3", "line 23"),
        ('index="7"', 'index="6"', "band 6 is repeated"),
        ("<filter_width>1", "<filter_width>2", "2 pixels across"),
    ],
)
def test_damaged_sensor_file(run, data, old, new, cause):
    Path("sensor.xml").write_text((data / IMEC).read_text().replace(old, new))
    error = run.error(f"{source(noise((1, 5, 5)))} mode=mosaic wavelengths=sensor.xml {SINK}")
    assert "sensor.xml" in error
    assert cause in error


@pytest.mark.parametrize("layout", envi.LAYOUTS)
def test_cube_in_system_memory(run, layout):
    cube = noise((4, 5, 3)).astype("f4")
    envi.write("in.hdr", cube, layout)
    result, played = upload(
        run,
        f"filesrc location=in.img ! video/x-cube,format=F32,layout={layout},width=5,height=4,"
        "bands=3,framerate=0/1 ! cudaimageupload name=up wavelengths=500..700 exposure=2.5",
    )
    assert_array_equal(result, cube)
    assert played.caps["up"]["wavelengths"] == [500, 600, 700]
    assert played.counters["up"]["copies"] == 1
    assert "2.5" in envi.read_header("out.hdr").values()


@pytest.mark.parametrize(
    ("encoding", "options", "parts"),
    [
        ("mono12p", "packing=none", ["144 bytes", "16x6", "192", "mono12p"]),
        ("mono10p", "packing=mono12p", ["120 bytes", "144", "packing=mono10p"]),
        ("GRAY16_LE", "packing=mono12p", ["192 bytes", "144", "packing=none"]),
        ("GRAY8", "wavelengths=500,600", ["16x6 hold 6 bands", "gives 2"]),
        ("GRAY8", "bands=16", ["hold 6 bands", "gives 16", "transpose=true"]),
        ("GRAY8", "mode=bands wavelengths=400..900", ["set bands"]),
        ("GRAY8", "mode=bands bands=3 wavelengths=500,600", ["2 wavelengths for 3 bands"]),
        ("GRAY8", "mode=bands bands=2 lines=4", ["only for mode=line"]),
        ("GRAY8", "mode=mosaic", ["XML"]),
        ("GRAY8", "mode=mosaic bands=5", ["square"]),
        ("GRAY8", "mode=mosaic bands=49", ["16x6", "7x7"]),
        ("GRAY8", "wavelengths=sensor.xml", ["mode=mosaic"]),
        ("GRAY8", "wavelengths=absent.hdr", ["absent.hdr"]),
        ("GRAY8", "device=99", ["99"]),
    ],
)
def test_misfit_is_one_error(run, encoding, options, parts):
    error = run.error(f"{source(noise((2, 6, 16), encoding), encoding)} {options} {SINK}")
    assert all(part in error for part in parts), error
    assert not Path("out.hdr").exists()


def test_short_last_frame_keeps_the_lines_before_it():
    frames = noise((3, 6, 16))
    camera = source(frames)
    Path("frames.raw").write_bytes(Path("frames.raw").read_bytes()[:-10])
    error = launch_error(f"{camera} lines=8 {SINK}")
    assert "182 bytes" in error
    assert "192" in error
    assert_array_equal(envi.read("out.hdr")[0], frames[:2].transpose(0, 2, 1))


@pytest.mark.usefixtures("nvrtc")
@pytest.mark.parametrize(("index", "encoding"), list(enumerate(BITS)))
def test_nvrtc_compiles(index, encoding):
    packed = encoding.startswith("mono")
    caps = f"video/x-raw,format={'GRAY16_LE' if packed else encoding},width=1025,height=16"
    properties = (
        f"up,mode=(GstCubeCameraMode){['line', 'mosaic', 'bands'][index % 3]},"
        f"packing=(GstCubePacking){encoding if packed else 'none'},bands=(uint)16"
    )
    assert int(execute([BUILD / "tests/unpacker", "sm_90", caps, properties]).stdout) > 0


def test_header_gives_bad_bands_with_its_wavelengths(run):
    envi.write(
        "camera.hdr", np.ones((1, 1, 3), np.uint8), wavelength=[500, 600, 700], bbl=[1, 0, 1]
    )
    camera = source(noise((2, 3, 16), "GRAY8"), "GRAY8")
    played = run(f"{camera} wavelengths=camera.hdr {SINK}")
    assert played.caps["up"]["bad-bands"] == [2]
