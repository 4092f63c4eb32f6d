"""cudaimagesrc on ENVI files, seen as raw bytes and caps."""

import gzip
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import envi
from harness import launch, launch_error

NM = [450.5, 550.25, 650, 750, 850]
CUBE = np.arange(1, 7 * 3 * 5 + 1, dtype="<u2").reshape(7, 3, 5) * 257


def play(run, location, options=""):
    """The bytes that the source gives, and what it did."""
    played = run(
        f'cudaimagesrc name=src location="{location}" {options} ! filesink location=out.bytes'
    )
    return Path("out.bytes").read_bytes(), played


def rewrite(run, location, options=""):
    run(f'cudaimagesrc location="{location}" {options} ! cudaimagesink location=again.hdr')
    return envi.read("again.hdr")


def numbers(header, key):
    return [float(value) for value in header[key]]


def bad_bands(header):
    return [band for band, good in enumerate(header.get("bbl", [])) if good == "0"]


def edit(path, old, new):
    text = Path(path).read_bytes()
    assert old in text
    Path(path).write_bytes(text.replace(old, new))


def refusal(run, location, options=""):
    return run.error(f'cudaimagesrc location="{location}" {options} ! fakesink')


@pytest.mark.parametrize("layout", envi.LAYOUTS)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", envi.TYPES.values())
def test_samples_in_strips(run, layout, order, kind):
    cube = np.random.default_rng(1).integers(-120, 120, (7, 3, 5)) + (120 if "u" in kind else 0)
    envi.write("in.hdr", cube.astype(order + kind), layout, header_offset=3)
    Path("in.img").write_bytes(b"abc" + Path("in.img").read_bytes())
    expected = cube.astype("f8" if kind.endswith("8") else kind)
    strips = [envi.pack(expected[line : line + 3], layout) for line in (0, 3, 6)]
    assert play(run, "in.hdr", "lines=3")[0] == b"".join(strips)


@pytest.mark.parametrize("layout", envi.LAYOUTS)
def test_large_file_goes_in_strips_or_whole(run, device, layout):
    cube = np.random.default_rng(2).integers(1, 65535, (701, 499, 97), "u2")
    envi.write("in.hdr", cube, layout)
    for lines, frames in ((0, 9 if device == "host" else 3), (701, 1)):
        played = run(
            f"cudaimagesrc name=src location=in.hdr lines={lines} ! cudaimagesink location=out.hdr"
        )
        assert played.counters["src"]["frames"] == frames
        assert Path("out.img").read_bytes() == Path("in.img").read_bytes()
    for path in ("in.img", "out.img"):
        Path(path).unlink()


def test_offset_past_4_gib(run):
    envi.write("in.hdr", CUBE, header_offset=5 << 30)
    with open("in.img", "wb") as file:
        file.seek(5 << 30)
        file.write(envi.pack(CUBE, "bil"))
    assert play(run, "in.hdr")[0] == envi.pack(CUBE, "bil")


@pytest.mark.parametrize(
    ("header", "data"),
    [
        ("x.hdr", "x"),
        ("x.hdr", "x.dat"),
        ("x.HDR", "x.RAW"),
        ("x.bil.hdr", "x.bil"),
        ("x.hdr", "x.unusual"),
        ("a.b.c.hdr", "a.b.c.cue"),
        ("é, [1] *.hdr", "é, [1] *.img"),
    ],
)
def test_either_file_of_the_pair(run, header, data):
    envi.write("in.hdr", CUBE).rename(header)
    Path("in.img").rename(data)
    Path(header).with_suffix(".png").write_bytes(bytes(999))
    for location in (header, data):
        assert play(run, location)[0] == envi.pack(CUBE, "bil")


def test_files_of_the_same_stem(run):
    envi.write("x.hdr", CUBE)
    Path("x.raw").write_bytes(bytes(9999))
    assert play(run, "x.hdr")[0] == envi.pack(CUBE, "bil")
    shutil.copy("x.img", "x.raw")
    assert re.search("x.img or x.raw; name the data file", refusal(run, "x.hdr"))
    Path("x.log").write_bytes(bytes(9999))
    assert "name the header" in refusal(run, "x.log")
    Path("x.png").write_bytes(bytes(CUBE.nbytes))
    assert "not an ENVI, TIFF or NPY image" in refusal(run, "x.png")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"ENVI\n", b"\xef\xbb\xbfENVI\n"),
        (b"\n", b"\r\n"),
        (b"\n", b"\r"),
        (b"interleave = bil", b"  INTERLEAVE=Bil\nsensor type =\nfwhm = { }"),
        (b"data type", b"Data_Type  "),
        (b"byte order = 0\n", b""),
        (b"lines = 7", b"lines = 2\nlines = 7\n; lines = 3 {\ndefault bands = {450, 550, 9000}"),
        (b"bands = 5", b"bands = 5\ndescription = {\nbands = 9\n20 \xb0C} trailing"),
        (b", 650", b"\n; a comment, with = in it\n,650"),
        (b"850}", b"850,\n}"),
        (b"wavelength =", b"Wavelengths ="),
        (b"450.5, 550.25", b"450,5, 550,25"),
        (b"850}", b"850}\nwavelength units = um"),
        (b"{450.5, 550.25, 650, 750, 850}", b"{.4505, .55025, .65, .75, .85}"),
        (b"{450.5, 550.25, 650, 750, 850}", b"{.4505,.55025,.65,.75,.85}\nwavelength units=\xb5m"),
        (
            b"{450.5, 550.25, 650, 750, 850}",
            b"{4505,5502.5,6500,7500,8500}\nwavelength units=Angstroms",
        ),
    ],
)
def test_headers_as_they_are_written(run, old, new):
    edit(envi.write("in.hdr", CUBE, wavelength=NM), old, new)
    cube, header = rewrite(run, "in.hdr")
    np.testing.assert_array_equal(cube, CUBE)
    assert numbers(header, "wavelength") == NM


def test_wavenumbers(run):
    centres = np.array([4000, 5000, 8000, 10000, 20000])
    envi.write("in.hdr", CUBE, wavelength=centres, fwhm=[8] * 5, wavelength_units="Wavenumber")
    header = rewrite(run, "in.hdr")[1]
    assert numbers(header, "wavelength") == [2500, 2000, 1250, 1000, 500]
    widths = 1e7 / (centres - 4) - 1e7 / (centres + 4)
    np.testing.assert_allclose(numbers(header, "fwhm"), widths, rtol=1e-5)


def test_wavelengths_in_band_names_but_not_band_numbers(run):
    envi.write("in.hdr", CUBE, band_names=[f"b ({nm / 1000} Micrometers)" for nm in NM])
    assert numbers(rewrite(run, "in.hdr")[1], "wavelength") == NM
    envi.write("in.hdr", CUBE, wavelength=[1, 2, 3, 4, 5])
    assert "wavelength" not in rewrite(run, "in.hdr")[1]


def write_notes(path, whole=None, **bands):
    """GDAL's notes on `path`: items of the whole image, and a list of each band's items."""

    def items(fields):
        listed = "".join(f'<MDI key="{key}">{value}</MDI>' for key, value in fields)
        return f"<Metadata>{listed}</Metadata>"

    own = (
        f'<PAMRasterBand band="{number}">{items(zip(bands, values, strict=True))}</PAMRasterBand>'
        for number, values in enumerate(zip(*bands.values(), strict=True), 1)
    )
    text = f"<PAMDataset>{items((whole or {}).items())}{''.join(own)}</PAMDataset>"
    Path(f"{path}.aux.xml").write_text(text)


def test_wavelengths_in_gdals_notes(run):
    envi.write("in.hdr", CUBE)
    write_notes("in.img", wavelength=np.divide(NM, 1000), fwhm=[0.005] * 5, bbl=[1, 0, 1, 1, 1])
    header = rewrite(run, "in.hdr")[1]
    assert (numbers(header, "wavelength"), numbers(header, "fwhm")) == (NM, [5] * 5)
    assert bad_bands(header) == [1]
    envi.write("in.hdr", CUBE, wavelength=NM[::-1])
    assert numbers(rewrite(run, "in.hdr")[1], "wavelength") == NM[::-1]


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        ({"wavelength": [*NM, 950]}, "more bands"),
        ({"wavelength": NM[:3]}, "`wavelength`"),
        ({"whole": {"wavelength": "{450, 550}"}}, "list 2 of `wavelength` for 5 bands"),
        ({"whole": {"wavelength": "<"}}, "damaged"),
    ],
)
def test_notes_on_another_image_give_a_warning(run, notes, cause):
    envi.write("in.hdr", CUBE)
    write_notes("in.img", **notes)
    played = play(run, "in.hdr")[1]
    assert [cause in warning for warning in played.warnings] == [True]
    assert "wavelengths" not in played.caps["src"]


@pytest.mark.parametrize(
    "line",
    [
        "tint = 8.5",
        "shutter = 8,5",
        ";Exposure (ms) = 8.5",
        "description = {\n Frameperiod = 4\n Integration time = 8500\n Binning = 1}",
        "Exposure Time = 8.5 ms",
    ],
)
def test_exposure(run, line):
    edit(envi.write("in.hdr", CUBE), b"ENVI\n", f"ENVI\n{line}\n".encode())
    assert float(rewrite(run, "in.hdr")[1]["exposure"]) == pytest.approx(8.5)


@pytest.mark.parametrize("layout", envi.LAYOUTS)
def test_gain_and_offset_are_applied_once(run, layout):
    gains, offsets = np.array([0.5, 1, 2, 0.25, 4]), np.arange(5)
    fields = {"data_gain_values": gains, "data_offset_values": offsets, "data_ignore_value": 257}
    envi.write("in.hdr", CUBE, layout, **fields)
    cube, header = rewrite(run, "in.hdr", "lines=2")
    np.testing.assert_array_equal(cube, np.where(CUBE == 257, np.nan, CUBE * gains + offsets))
    assert not {"data gain values", "data ignore value"} & set(header)


def test_no_data_is_a_stored_sample(run):
    envi.write("in.hdr", CUBE.astype("f4"), data_ignore_value="-1.23e34")
    assert float(rewrite(run, "in.hdr")[1]["data ignore value"]) == float(np.float32(-1.23e34))
    envi.write("in.hdr", CUBE, data_ignore_value=-9999)
    assert "data ignore value" not in rewrite(run, "in.hdr")[1]


def test_gzip(run):
    envi.write("in.hdr", CUBE, "bsq", file_compression=1)
    packed = gzip.compress(envi.pack(CUBE, "bsq"))
    Path("in.img").write_bytes(packed)
    np.testing.assert_array_equal(rewrite(run, "in.hdr", "lines=2")[0], CUBE)
    Path("in.img").write_bytes(packed[:-20])
    assert "gzip" in refusal(run, "in.hdr")


@pytest.mark.parametrize("layout", envi.LAYOUTS)
@pytest.mark.parametrize(("major", "minor"), [([3, 2], [0, 0]), ([0, 0], [1, 4]), ([3, 0], [2, 1])])
def test_frame_offsets(run, layout, major, minor):
    envi.write("in.hdr", CUBE, layout, major_frame_offsets=major, minor_frame_offsets=minor)
    rows = np.pad(CUBE.transpose(envi.AXES[layout]).copy().view("u1"), [(0, 0), (0, 0), minor])
    np.pad(rows.reshape(len(rows), -1), [(0, 0), major]).tofile("in.img")
    np.testing.assert_array_equal(rewrite(run, "in.hdr", "lines=4")[0], CUBE)


def test_bsq_that_is_padded_by_lines_is_refused(run):
    envi.write("in.hdr", CUBE, "bsq", major_frame_offsets=[2, 0])
    np.pad(CUBE.transpose(2, 0, 1), [(0, 0), (0, 0), (1, 0)]).tofile("in.img")
    assert "do not add up" in refusal(run, "in.hdr")


@pytest.mark.parametrize("wavelengths", [NM[::-1], [450, 660, 650, 750, 850]])
def test_wavelengths_keep_their_order(run, wavelengths):
    envi.write("in.hdr", CUBE, wavelength=np.divide(wavelengths, 1000))
    assert numbers(rewrite(run, "in.hdr")[1], "wavelength") == wavelengths


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lines": 8}, "holds 210 bytes, but in.hdr describes 240"),
        ({"lines": 0}, "line 2: `lines`"),
        ({"bands": 70000}, "from 1 to 65534"),
        ({"samples": 1 << 24, "bands": 65534, "lines": (1 << 31) - 1}, "larger than any file"),
        ({"samples": ""}, "`samples` is missing"),
        ({"data_type": 6}, "only real samples"),
        ({"interleave": "lib"}, "must be bil, bip or bsq"),
        ({"byte_order": 2}, "`byte order`"),
        ({"file_type": "ENVI Meta File"}, "not a file of plain samples"),
        ({"wavelength": NM[:4]}, "has 4 values where 5 are needed"),
        ({"wavelength": [*NM[:4], "n/a"]}, '"n/a", which is not a number'),
        ({"wavelength": "{450, 550"}, "never closed"),
        ({"reflectance_scale_factor": "10,000"}, "decimals or thousands"),
        ({"reflectance_scale_factor": 0}, "must be positive"),
        ({"reflectance_scale_factor": 100, "data_gain_values": [0.01] * 5}, "both scale"),
        ({"minor_frame_offsets": [-2, 0]}, "two counts of bytes"),
    ],
)
def test_bad_header(run, fields, message):
    envi.write("in.hdr", CUBE, **fields)
    assert message in refusal(run, "in.hdr")


def test_stray_band_names_give_a_warning(run):
    envi.write("in.hdr", CUBE, band_names=list("abcdef"))
    samples, played = play(run, "in.hdr")
    assert samples == envi.pack(CUBE, "bil")
    assert ["6 band names for 5 bands" in warning for warning in played.warnings] == [True]


def test_missing_files(run):
    assert "No such file" in launch_error("cudaimagesrc location=in.hdr ! cudaimagesink location=o")
    assert "no file matches" in refusal(run, "*.hdr")
    assert "not a regular file" in refusal(run, ".")
    envi.write("in.hdr", CUBE)
    Path("in.img").rename("other.img")
    assert "has no data file" in refusal(run, "in.hdr")
    assert "has no ENVI header" in refusal(run, "other.img")


def test_refused_caps(run):
    envi.write("in.hdr", CUBE)
    assert "refuses" in refusal(run, "in.hdr", "! video/x-cube,format=F32")


@pytest.mark.parametrize("pattern", ["s*.hdr", "s*.img", "s*"])
def test_glob_in_natural_order(run, pattern):
    cubes = {"s2": CUBE, "s09": CUBE[:, :2] + 1, "s10": CUBE[:3].astype("f4"), "s10b": CUBE + 2}
    for name, cube in cubes.items():
        envi.write(f"{name}.hdr", cube)
    once = b"".join(envi.pack(cube, "bil") for cube in cubes.values())
    assert play(run, pattern)[0] == once
    for size, copies in ((1, 4), (0, 12)):
        samples, played = play(run, pattern, f"loop=true num-buffers=12 cache-size={size}")
        assert samples == 3 * once
        assert played.counters["src"]["copies"] == copies


@pytest.mark.parametrize("layout", envi.LAYOUTS)
def test_empty_bands(run, layout):
    cube = CUBE.astype("i2")
    cube[..., [1, 3]] = 0
    cube[-1, -1, 3] = 1
    cube[0, 0] = -9999

    def marked(cube, options="", **fields):
        envi.write("in.hdr", cube, layout, data_ignore_value=-9999, **fields)
        return bad_bands(rewrite(run, "in.hdr", options)[1])

    assert marked(cube, wavelength=NM) == [1]
    assert marked(cube) == []
    assert marked(cube, "wavelengths=400..800") == [1]
    assert marked(cube, wavelength=NM, bbl=[0.0, 1.0, 1.0, 1.0, 1.0]) == [0]
    assert marked(0 * cube, wavelength=NM) == []
    assert marked(cube, "bad-bands=none", wavelength=NM) == []
    assert marked(cube, "bad-bands=1,700..900nm", wavelength=NM) == [0, 1, 3, 4]


def test_properties_supply_what_a_header_lacks(run):
    envi.write("in.hdr", CUBE)
    envi.write("camera.hdr", CUBE, wavelength=NM)
    envi.write_csv("camera.csv", NM, {"a": NM})
    for text in ("camera.hdr", "camera.csv", ",".join(map(str, NM))):
        assert numbers(rewrite(run, "in.hdr", f"wavelengths={text}")[1], "wavelength") == NM
    header = rewrite(run, "in.hdr", "wavelengths=400..800 bad-bands=2..3 scale=1e4")[1]
    assert numbers(header, "wavelength") == [400, 500, 600, 700, 800]
    assert bad_bands(header) == [1, 2]
    assert header["reflectance scale factor"] == "10000"
    assert "2 wavelengths for 5 bands" in refusal(run, "in.hdr", "wavelengths=400,500")
    for text in ("0.4..1.0", "0.45,0.55,0.65,0.75,0.85"):
        assert "must be in nm" in refusal(run, "in.hdr", f"wavelengths={text}")
    assert "bands 1 to 5" in refusal(run, "in.hdr", "bad-bands=6")


def test_progressreport():
    envi.write("in.hdr", CUBE)
    output = launch("cudaimagesrc location=in.hdr lines=2 ! progressreport ! fakesink").stdout
    assert "(100.0 %)" in output


@pytest.mark.parametrize(
    ("name", "total", "first", "last", "bad"),
    [
        ("cubert/Auto017.cue", 1020782212, 450, 998, 1),
        ("emit/emit*.hdr", 4595.19946, 381.01, 2492.92, 41),
        ("enmap/library_berlin.sli", 23583924.41, 460, 2409, 0),
        ("gatorsense/aviris_vegetation.hdr", 2747713550, 365.91, 2496.22, 43),
        ("gatorsense/muufl_class.hdr", 11452.1686, 367.7, 1043.4, 0),
        ("gatorsense/muufl_target.hdr", 13315.8986, 367.7, 1043.4, 0),
        ("gatorsense/muufl_unmix.hdr", 93326.1917, 367.7, 1043.4, 0),
        ("hsitools/scene.hdr", 692726612, 560.84, 735.41, 0),
        ("plantcv/corn*.raw", 465077677, 366.551, 1048.421, 0),
        ("pycoal/ang*.hdr", 7026.52494, 346.30, 2505.04, 59),
        ("pycoal/f08*.hdr", 247411, 365.93, 2497.04, 0),
        ("resonon/pika_plot_mean.spec", 28.9848699, 394.6, 885.22, 0),
    ],
)
def test_real_files(run, data, name, total, first, last, bad):
    cube, header = rewrite(run, data / name)
    wavelengths = numbers(header, "wavelength")
    assert cube.sum(dtype="f8") == pytest.approx(total, rel=1e-8)
    assert [wavelengths[0], wavelengths[-1]] == pytest.approx([first, last], abs=0.006)
    assert len(bad_bands(header)) == bad


@pytest.mark.parametrize(
    ("name", "bands", "first", "last"),
    [
        ("cubert/Auto017_highres.hdr", 139, 0, 998),
        ("hyspex/HySpexNIR.hdr", 288, 954.98, 2511.03),
        ("plantcv/darkReference.hdr", 978, 379.027, 1000.95),
        ("pycoal/s06av95a_envi.hdr", 224, 383.15, 2508.2),
        ("resonon/pika_reflectance.bip.hdr", 240, 394.6, 885.22),
        ("specim/Radiometric_8x2_1x1.hdr", 363, 379.87, 2503.73),
    ],
)
def test_real_headers(run, data, name, bands, first, last):
    shutil.copy(data / name, "in.hdr")
    with open("in.img", "wb") as file:
        file.truncate(300 << 20)
    header = rewrite(run, "in.hdr", "lines=1 num-buffers=1")[1]
    wavelengths = numbers(header, "wavelength")
    assert len(wavelengths) == bands
    assert [wavelengths[0], wavelengths[-1]] == pytest.approx([first, last], abs=0.006)


@pytest.mark.parametrize(
    "name",
    [
        *("gatorsense/muufl_target_truth", "gatorsense/muufl_unmix_mask"),
        *("hsitools/dark", "hsitools/white", "hsitools/reflectance_roi"),
    ],
)
def test_real_masks_and_references(run, data, name):
    path = data / f"{name}.hdr"
    np.testing.assert_array_equal(rewrite(run, path)[0], envi.read(path)[0], strict=True)


@pytest.mark.parametrize(
    ("name", "shape", "kind"),
    [
        ("envi_rgbsmall_bsq", (49, 50, 3), "u1"),
        ("uint16_envi_bigendian", (20, 20, 1), ">u2"),
        ("rotation", (1, 1, 1), "u1"),
        ("aea_compressed", (3, 434, 1), "u1"),
    ],
)
def test_gdals_own_headers(run, data, name, shape, kind):
    shutil.copy(data / "gdal" / f"{name}.hdr", "in.hdr")
    cube = np.random.default_rng(9).integers(1, 255, shape).astype(kind)
    samples = envi.pack(cube, "bsq")
    Path("in.img").write_bytes(gzip.compress(samples) if "compressed" in name else samples)
    found, header = rewrite(run, "in.hdr")
    np.testing.assert_array_equal(found, cube)
    assert header["map info"] == envi.read_header("in.hdr")["map info"]


def test_esris_header_is_refused(run, data):
    assert "not an ENVI header" in refusal(run, data / "plantcv/arcgis.hdr")
