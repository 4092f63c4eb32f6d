"""NPY, TIFF and CSV, against NumPy, tifffile, GDAL and Python's csv."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

import envi
from harness import execute, lacking, launch
from test_files_read import NM, bad_bands, numbers, refusal, rewrite, write_notes
from test_files_write import COPY, CUBE, FIELDS, gdalinfo, needs_gdal, raw_source, snapshot

KINDS = ["u1", "i2", "u2", "i4", "u4", "f4", "f8"]
EQUAL_AREA = (
    'PROJCS["laea",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,'
    '298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],'
    'PROJECTION["Lambert_Azimuthal_Equal_Area"],PARAMETER["False_Easting",0.0],'
    'PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",10.0],'
    'PARAMETER["Latitude_Of_Origin",52.0],UNIT["Meter",1.0]]'
)


@pytest.fixture
def tifffile():
    return pytest.importorskip("tifffile")


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def make_random_image(seed):
    """Writes in.hdr, and returns its cube and a height for strips."""
    rng = np.random.default_rng(seed)
    shape, kind = rng.integers(1, 12, 3), np.dtype(KINDS[seed % len(KINDS)])
    cube = np.frombuffer(rng.bytes(shape.prod() * kind.itemsize), kind).reshape(shape)
    cube = np.where(np.isfinite(cube), cube, 1).astype(kind)
    bands = shape[2]
    fields = {
        "wavelength": rng.uniform(400, 2500, bands),
        "fwhm": rng.uniform(1, 20, bands),
        "bbl": [1, *rng.integers(0, 2, bands - 1)],
        "band_names": ["".join(rng.choice(list("a<&\"'=µ漢%\\"), 5)) for _ in range(bands)],
        "data_ignore_value": rng.integers(0, 200),
        "reflectance_scale_factor": rng.uniform(1, 1e4),
        "exposure": rng.uniform(1, 50),
        "map_info": FIELDS["map_info"],
    }
    fields = {
        key: value for key, value in fields.items() if key == "wavelength" or rng.random() < 0.7
    }
    envi.write("in.hdr", cube, rng.choice(envi.LAYOUTS), **{"bbl": [1] * bands, **fields})
    return cube, rng.integers(1, 12)


@pytest.mark.parametrize("seed", range(21))
@pytest.mark.parametrize("name", ["out.hdr", "out.npy", "out.tif"])
def test_what_is_written_reads_back(run, name, seed):
    cube, lines = make_random_image(seed)
    run(COPY.format(f"in.hdr lines={lines}", name))
    if name == "out.npy":
        np.testing.assert_array_equal(np.load(name), cube, strict=True)
    found, header = rewrite(run, name, f"lines={12 - lines}")
    np.testing.assert_array_equal(found, cube, strict=True)
    for key, value in envi.read_header("in.hdr").items():
        if key in ("wavelength", "fwhm", "exposure", "reflectance scale factor"):
            np.testing.assert_array_equal(np.array(header[key], float), np.array(value, float))
        elif key == "bbl":
            assert header.get(key, ["1"] * len(value)) == value
        elif key != "interleave":
            assert header[key] == value


@pytest.mark.parametrize("seed", range(14))
def test_csv_holds_every_value(run, seed):
    cube, lines = make_random_image(seed)
    run(COPY.format(f"in.hdr lines={lines}", "out.csv"))
    header = envi.read_header("in.hdr")
    titles, *rows = read_rows("out.csv")
    missing = (cube == float(header.get("data ignore value", "nan"))) | (
        np.array(header["bbl"]) == "0"
    )
    values = cube.astype("f8") / float(header.get("reflectance scale factor", 1))
    found = np.array([[cell or "nan" for cell in row[1:]] for row in rows], float)
    np.testing.assert_allclose(
        found.reshape(cube.shape),
        np.where(missing, np.nan, values),
        rtol=1e-8 if cube.dtype == "f4" else 0,
    )
    assert [float(title) for title in titles[1:]] == numbers(header, "wavelength")
    assert rows[-1][0] == f"x{cube.shape[1] - 1} y{cube.shape[0] - 1}"


def test_csv_has_no_formulas(run):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", 'say "a"']
    envi.write("in.hdr", CUBE, band_names=names)
    run(COPY.format("in.hdr", "out.csv"))
    assert read_rows("out.csv")[0][1:] == [*(f"'{name}" for name in names[:4]), names[4]]


@pytest.mark.parametrize("fields", [{"wavelength": NM}, {"band_names": [*"abcde"]}, {}])
@pytest.mark.parametrize("names", [["leaf", "=brick"], ["4011", "4012"]])
def test_means_make_a_library(run, fields, names):
    labels = np.arange(21, dtype="u1").reshape(7, 3, 1) % 2 + 1
    envi.write("in.hdr", CUBE, **fields)
    envi.write("labels.hdr", labels, class_names=["none", *names])
    job = "in.hdr ! cudakernelfilter ops='{}'"
    run(COPY.format(job.format("mean(by=labels.hdr)"), "means.csv"))
    run(COPY.format(job.format("sam(means.csv)"), "out.hdr"))
    angles, header = envi.read("out.hdr")
    means = np.array([CUBE[labels[..., 0] == label].mean(0) for label in (1, 2)])
    lengths = np.linalg.norm(CUBE, axis=2, keepdims=True) * np.linalg.norm(means, axis=1)
    np.testing.assert_allclose(angles, np.arccos(CUBE @ means.T / lengths), atol=1e-4)
    assert header["band names"] == [name.replace("=", "'=") for name in names]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["|b1", "|u1", ">i2", "<u2", "<i4", ">u8", "<i8", "<f2", ">f8"])
def test_npy_as_numpy_saves_it(run, kind, order):
    cube = CUBE.astype(kind, order=order)
    np.save("in.npy", cube)
    np.testing.assert_array_equal(rewrite(run, "in.npy", "lines=3")[0], cube)


def test_fortran_columns_that_are_too_long_to_read_together(run):
    cube = np.random.default_rng(8).random((4200, 60, 40))
    np.save("in.npy", np.asfortranarray(cube))
    assert np.array_equal(rewrite(run, "in.npy")[0], cube)
    for path in ("in.npy", "again.img"):
        Path(path).unlink()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_of_fewer_axes(run, version):
    for array, expected in ((CUBE[..., 0], CUBE[..., :1]), (CUBE[0, 0], CUBE[:1, :1])):
        with open("in.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        np.testing.assert_array_equal(rewrite(run, "in.npy")[0], expected)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (CUBE.astype("c8"), "holds <c8"),
        (CUBE.astype(object), "astype('float32')"),
        (np.zeros(3, [("a", "f4")]), "no plain numbers"),
        (CUBE[None], "shape (1, 7, 3, 5)"),
        (CUBE[:0], "shape (0, 3, 5)"),
    ],
)
def test_bad_npy(run, array, message):
    np.save("in.npy", array)
    assert message in refusal(run, "in.npy")


def test_npy_with_a_stale_header(run):
    envi.write("in.hdr", CUBE, **FIELDS)
    run(COPY.format("in.hdr", "out.npy"))
    np.save("out.npy", CUBE.astype("f4") / 100)
    assert "`data type` is not that of the array" in refusal(run, "out.npy")


@pytest.mark.parametrize("name", ["x.npy", "x.tif"])
def test_short_or_foreign_file(run, name):
    envi.write("in.hdr", CUBE)
    run(COPY.format("in.hdr", name))
    size = Path(name).stat().st_size
    os.truncate(name, size - 9)
    message = refusal(run, name)
    assert f"holds {size - 9} bytes" in message
    assert f"describes {size}" in message
    Path(name).write_text("some text of a fair length")
    assert f"{name} is not a" in refusal(run, name)


def write_tiff(tifffile, cube, planar, blocks):
    tifffile.imwrite(
        "in.tif",
        cube if planar == "contig" else cube.transpose(2, 0, 1),
        planarconfig=planar,
        photometric="minisblack",
        metadata=None,
        compression="zlib" if blocks else None,
        **blocks,
    )


@pytest.mark.parametrize("kind", ["u1", ">i2", "u4", ">i8", "f2", ">f4"])
@pytest.mark.parametrize("blocks", [{}, {"rowsperstrip": 8}, {"tile": (16, 16)}])
@pytest.mark.parametrize("planar", ["contig", "separate", None])
def test_tiff_strips_tiles_planes_and_pages(run, tifffile, kind, blocks, planar):
    cube = np.random.default_rng(5).integers(0, 250, (37, 21, 5)).astype(kind)
    write_tiff(tifffile, cube, planar, blocks)
    for lines in (5, 19, 37):
        np.testing.assert_array_equal(rewrite(run, "in.tif", f"lines={lines}")[0], cube)


def write_large_tiff(tifffile, planar, blocks):
    """Its blocks are enough to be shared among threads."""
    cube = np.random.default_rng(6).integers(0, 4096, (301, 203, 23), "u2")
    write_tiff(tifffile, cube, planar, blocks)
    return cube


@pytest.mark.parametrize("blocks", [{"rowsperstrip": 7}, {"tile": (48, 32)}])
@pytest.mark.parametrize("planar", ["contig", "separate", None])
def test_tiff_of_many_blocks(run, tifffile, blocks, planar):
    cube = write_large_tiff(tifffile, planar, blocks)
    for lines in (0, 100):
        assert np.array_equal(rewrite(run, "in.tif", f"lines={lines}")[0], cube)


@pytest.mark.parametrize("blocks", [{"rowsperstrip": 7}, {"tile": (48, 32)}])
def test_tiff_with_a_damaged_block(run, tifffile, blocks):
    write_large_tiff(tifffile, "contig", blocks)
    with tifffile.TiffFile("in.tif") as file:
        offset = file.pages[0].dataoffsets[-3]
    with open("in.tif", "r+b") as file:
        file.seek(offset)
        file.write(bytes(64))
    assert "in.tif is not a whole TIFF file" in refusal(run, "in.tif")


@pytest.mark.parametrize("kind", ["u1", "u2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(16, 32, 16), (35, 17, 49), (3, 50, 1), (33, 1, 20)])
def test_axes_are_exchanged_at_any_size(run, kind, shape):
    cube = np.random.default_rng(9).integers(0, 256, shape).astype(kind)
    np.save("fortran.npy", np.asfortranarray(cube))
    envi.write("bil.hdr", cube, "bil")
    for source in ("fortran.npy", "bil.hdr"):
        run(COPY.format(source, "out.npy"))
        np.testing.assert_array_equal(np.load("out.npy"), cube, strict=True)


def test_csv_of_long_lines(run):
    cube = np.random.default_rng(4).integers(0, 4096, (3, 211, 97), "u2")
    envi.write("in.hdr", cube, "bsq")
    run(COPY.format("in.hdr", "out.csv"))
    rows = read_rows("out.csv")[1:]
    assert [row[0] for row in rows] == [f"x{x} y{y}" for y in range(3) for x in range(211)]
    assert np.array_equal(np.array([row[1:] for row in rows], "u2"), cube.reshape(-1, 97))


def test_tiff_pages_that_are_no_bands(run, tifffile):
    for kind in (1, 0):
        with tifffile.TiffWriter("in.tif") as file:
            file.write(CUBE[..., 0])
            file.write(CUBE[::2, ::2, 0], subfiletype=kind)
        if kind:
            np.testing.assert_array_equal(rewrite(run, "in.tif")[0], CUBE[..., :1])
    assert "see page 2" in refusal(run, "in.tif")


@needs_gdal
@pytest.mark.parametrize("blocks", ["BLOCKYSIZE=8", "TILED=YES", "COMPRESS=LZW"])
@pytest.mark.parametrize(("kind", "gap"), [("u2", 0), ("i2", -99), ("f4", -99), ("f8", np.nan)])
def test_sparse_tiff(run, blocks, kind, gap):
    cube = np.full((600, 40, 2), gap, kind)
    cube[300:310] = 7
    envi.write("in.hdr", cube)
    options = f"-a_nodata {gap or 'none'} -co SPARSE_OK=TRUE -co {blocks}"
    execute(f"gdal_translate {options} in.img in.tif".split())
    np.testing.assert_array_equal(rewrite(run, "in.tif")[0], cube)


@pytest.mark.parametrize("options", ["imagej truncate", "truncate", "volumetric"])
def test_tiff_stack_behind_one_page(run, tifffile, options):
    tifffile.imwrite("in.tif", np.ones((5, 16, 16), "u2"), **dict.fromkeys(options.split(), True))
    assert "fewer pages than images" in refusal(run, "in.tif")


def test_tiff_of_unnamed_axes(run, tifffile):
    for options, count in (({}, 1), ({"imagej": True}, 0), ({"planarconfig": "contig"}, 0)):
        tifffile.imwrite("in.tif", np.ones((7, 6, 5), "u2"), photometric="minisblack", **options)
        assert len(run(COPY.format("in.tif", "out.hdr")).warnings) == count


@needs_gdal
def test_geotiff_given_another_system(run):
    envi.write("in.hdr", CUBE, map_info=["UTM, 1, 1, 500, 900, 2, 2, 11, North, WGS-84"])
    run(COPY.format("in.hdr", "own.tif"))
    execute(["gdal_translate", "-a_srs", "EPSG:32612", "own.tif", "other.tif"])
    run(COPY.format("other.tif", "out.tif"))
    assert "32612" in gdalinfo("out.tif")["coordinateSystem"]["wkt"]


@needs_gdal
@pytest.mark.parametrize(("source", "step"), [("up.tif", 2), ("up.img", 2), ("up.tif", -2)])
def test_south_up_grids(run, source, step):
    envi.write("in.hdr", CUBE)
    place = f"-a_srs EPSG:32611 -a_ullr 100 200 {100 + 3 * step} 214"
    driver = "ENVI" if source == "up.img" else "GTiff"
    execute(f"gdal_translate -of {driver} {place} in.img {source}".split())
    for name in ("out.tif", "out.img"):
        run(COPY.format(f"{source} ! cudakernelfilter ops='crop(x=1, y=2)'", name))
        assert gdalinfo(name)["geoTransform"] == pytest.approx([100 + step, step, 0, 204, 0, 2])


def test_old_overviews_are_removed(run):
    envi.write("in.hdr", CUBE)
    Path("out.tif.ovr").touch()
    run(COPY.format("in.hdr", "out.tif"))
    assert not Path("out.tif.ovr").exists()


def test_tiff_that_lost_its_last_pages(run, tifffile):
    with tifffile.TiffWriter("in.tif") as file:
        for band in range(5):
            file.write(CUBE[..., band])
    with tifffile.TiffFile("in.tif") as file:
        end = file.pages[3].offset
    os.truncate("in.tif", end)
    assert "not a whole TIFF" in refusal(run, "in.tif")


@pytest.mark.parametrize("layout", envi.LAYOUTS)
@pytest.mark.parametrize("name", ["out.npy", "out.tif"])
def test_endless_halves_are_stacked(run, tifffile, name, layout):
    cube = (CUBE / 7).astype("f2")
    run(f"{raw_source(cube, layout, 'format=F16,height=0', 2)} ! cudaimagesink location={name}")
    found = np.load(name) if name == "out.npy" else tifffile.imread(name)
    np.testing.assert_array_equal(found, cube.astype("f4"), strict=True)


def test_tiff_of_several_exposures(run):
    envi.write("a1.hdr", CUBE, tint=2)
    envi.write("a2.hdr", CUBE + 1, tint=3)
    run(COPY.format("a?.hdr", "out.tif"))
    cube, header = rewrite(run, "out.tif")
    np.testing.assert_array_equal(cube, np.concatenate([CUBE, CUBE + 1]))
    assert "exposure" not in header


def test_tiff_keeps_classes_and_names_that_are_numbers(run):
    envi.write("in.hdr", CUBE[..., :1] % 2, class_names=["none", "a&b"], band_names=["4011"])
    run(COPY.format("in.hdr", "out.tif"))
    header = rewrite(run, "out.tif")[1]
    assert (header["class names"], header["band names"]) == (["none", "a&b"], ["4011"])
    assert "wavelength" not in header


@needs_gdal
@pytest.mark.parametrize("name", ["out.tif", "out.npy"])
def test_gdal_reads_back(run, name):
    envi.write("in.hdr", CUBE, **{**FIELDS, "band_names": ["a", "grün & <b>", *"cde"]})
    run(COPY.format("in.hdr lines=3", name))
    band = gdalinfo(name)["bands"][1]
    assert band["noDataValue"] == 249
    assert float(band["metadata"][""]["wavelength"]) == FIELDS["wavelength"][1]
    assert band["description"].startswith("grün & <b>")
    execute(f"gdal_translate -of ENVI -co INTERLEAVE=BIP {name} gdal.img".split())
    assert Path("gdal.img").read_bytes() == CUBE.tobytes()


@needs_gdal
@pytest.mark.parametrize(
    ("place", "system", "word"),
    [
        ("UTM, 2, 3, 440720, 3751320, 60, 30, 11, South, WGS-84", None, "32711"),
        ("UTM, 1, 1, 440720, 3751320, 5, 5, 4, North, WGS-84, rotation=30", None, "32604"),
        ("Geographic Lat/Lon, 1, 1, 10.5, 52, 0.25, 0.25, WGS-84", None, "4326"),
        ("Lambert Azimuthal Equal Area, 1, 1, 100, 200, 2, 2", [EQUAL_AREA], "Azimuthal"),
    ],
)
def test_geotiff_both_ways(run, place, system, word):
    envi.write("in.hdr", CUBE, map_info=[place], coordinate_system_string=system)
    run(COPY.format("in.hdr", "out.tif"))
    image = gdalinfo("out.tif")
    assert image["geoTransform"] == pytest.approx(gdalinfo("in.img")["geoTransform"], rel=1e-12)
    assert word in image["coordinateSystem"]["wkt"]

    execute(["gdal_translate", "-srcwin", 1, 2, 2, 2, "out.tif", "part.tif"])
    assert len(run(COPY.format("part.tif", "part.hdr")).warnings) == bool(system)
    image = gdalinfo("part.img")
    assert image["geoTransform"] == pytest.approx(gdalinfo("part.tif")["geoTransform"], rel=1e-12)
    assert system or "WGS 84" in image["coordinateSystem"]["wkt"]


@needs_gdal
@pytest.mark.parametrize(
    "options", ["-co COMPRESS=LZW -co INTERLEAVE=BAND", "-co PROFILE=BASELINE", "-of COG"]
)
def test_tiff_as_gdal_converts_it(run, options):
    """The baseline profile puts the metadata in the .aux.xml."""
    microns = {"wavelength": np.divide(NM, 1000), "wavelength_units": "Micrometers"}
    envi.write("in.hdr", CUBE, data_ignore_value=CUBE[0, 0, 0], **microns)
    execute(f"gdal_translate {options} in.img gdal.tif".split())
    cube, header = rewrite(run, "gdal.tif")
    np.testing.assert_array_equal(cube, CUBE)
    assert float(header["data ignore value"]) == CUBE[0, 0, 0]

    execute(["gdal_translate", "-a_scale", 0.5, "-a_offset", 3, "gdal.tif", "scaled.tif"])
    cube, scaled = rewrite(run, "scaled.tif")
    np.testing.assert_array_equal(cube, np.where(CUBE[0, 0, 0] == CUBE, np.nan, CUBE * 0.5 + 3))
    assert numbers(header, "wavelength") == numbers(scaled, "wavelength") == NM


@needs_gdal
@pytest.mark.parametrize("driver", ["GTiff", "ENVI"])
@pytest.mark.parametrize("kept", [[3, 1], [4, 3, 2, 1, 0]])
def test_bands_that_gdal_chose(run, tifffile, kept, driver):
    """It copies the lists of the whole image as they were."""
    whole = {"wavelength": NM, "fwhm": [5, 6, 7, 8, 9], "bbl": [1, 0, 1, 1, 1]}
    texts = {key: "{" + ", ".join(map(str, value)) + "}" for key, value in whole.items()}
    tifffile.imwrite("in.tif", CUBE, planarconfig="contig", photometric="minisblack")
    name = "part.tif" if driver == "GTiff" else "part.img"
    choose = f"gdal_translate -of {driver} {' '.join(f'-b {b + 1}' for b in kept)} in.tif {name}"

    write_notes("in.tif", texts, wavelength=NM)
    execute(choose.split())
    cube, header = rewrite(run, name)
    np.testing.assert_array_equal(cube, CUBE[..., kept])
    for key in ("wavelength", "fwhm"):
        assert numbers(header, key) == [whole[key][band] for band in kept]
    assert bad_bands(header) == [kept.index(1)]

    if len(kept) < len(NM):
        write_notes("in.tif", texts)
        execute(choose.split())
        assert "gdal_translate -b" in run(COPY.format(name, "out.hdr")).warnings[0]
        assert "wavelength" not in envi.read_header("out.hdr")


@needs_gdal
def test_whole_numbers_that_describe_a_tiffs_bands(run):
    envi.write("in.hdr", CUBE, band_names=[450, 550, 650, 750, 850])
    execute(["gdal_translate", "in.img", "in.tif"])
    assert numbers(rewrite(run, "in.tif")[1], "wavelength") == [450, 550, 650, 750, 850]


@pytest.mark.parametrize("name", ["out.hdr", "out.npy", "out.tif"])
def test_classes_keep_their_colours(run, name):
    colours = [9, 9, 9, 255, 128, 0]
    labels = CUBE[..., :1].astype("u1") % 2
    envi.write("in.hdr", labels, class_names=["none", "a"], class_lookup=colours)
    run(COPY.format("in.hdr ! cudakernelfilter ops='crop(1) | convert(format=U16)'", name))
    assert numbers(rewrite(run, name)[1], "class lookup") == colours
    picture = rewrite(run, name, "! cudakernelfilter ops=colorize")[0]
    np.testing.assert_array_equal(picture, np.reshape(colours, (2, 3))[labels[:, 1:, 0]])
    others = rewrite(run, name, "! cudakernelfilter ops='classify(highest)'")[1]
    assert numbers(others, "class lookup")[:3] == [0, 0, 0]


@pytest.mark.parametrize("kind", ["npy", "tif"])
def test_as_references(run, kind):
    for name, cube in (("dark", CUBE[:4] // 2), ("white", CUBE[:2] + 300), ("in", CUBE)):
        envi.write(f"{name}.hdr", cube)
        run(COPY.format(f"{name}.hdr", f"%s.{kind}"))
    ops = f"calibrate(dark=dark.{kind}, white=white.{kind})"
    found = rewrite(run, f"in.{kind}", f"! cudakernelfilter ops='{ops}'")[0]
    dark, white = (CUBE[:4] // 2).mean(0), (CUBE[:2] + 300).mean(0)
    np.testing.assert_allclose(found, (CUBE - dark) / (white - dark), atol=1e-6)


@pytest.mark.parametrize("name", ["x.npy", "x.tif", "x.csv"])
def test_files_in_use_and_early_failures_lose_nothing(run, name):
    envi.write("in.hdr", CUBE)
    run(COPY.format("in.hdr", name))
    before = snapshot()
    source = "in.hdr ! cudakernelfilter ops='sam(x.csv)'" if name == "x.csv" else name
    assert "in use" in run.error(COPY.format(source, name))
    run.error(COPY.format("in.hdr ! cudakernelfilter ops='bands(9)'", name))
    assert snapshot() == before


@pytest.mark.parametrize(
    ("name", "total", "ends"),
    [
        ("hsitools/CORE_XYZ.tif", 692726612, [560.84, 735.41]),
        ("hsitools/WHITEREF_CORE_XYZ.tif", 1226839858, [560.84, 735.41]),
        ("hsitools/REFLECTANCE_CORE_XYZ_ROI_1.tif", 54186.0228, [560.84, 735.41]),
        ("enmap/enmap.tif", 13176006, [460, 2409]),
        ("gatorsense/muufl_class.npy", 11452.1686, []),
    ],
)
def test_real_files(run, data, name, total, ends):
    if not (data / name).exists():
        pytest.skip(f"{name} is not in the sample data")
    cube, header = rewrite(run, data / name)
    wavelengths = [float(nm) for nm in header.get("wavelength", [])]
    assert cube.sum(dtype="f8") == pytest.approx(total, rel=1e-8)
    assert wavelengths[:1] + wavelengths[-1:] == ends


def test_files_of_several_blocks(run):
    cube = np.random.default_rng(7).integers(1, 65535, (701, 499, 97), "u2")
    np.save("in.npy", np.asfortranarray(cube))
    run(COPY.format("in.npy", "out.tif"))
    run(COPY.format("out.tif", "out.npy"))
    assert np.array_equal(np.load("out.npy"), cube)
    for path in ("in.npy", "out.tif", "out.npy"):
        Path(path).unlink()


def test_a_locale_with_decimal_commas_changes_nothing(run):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        lacking("the locales' sources are not installed")
    Path("locales").mkdir()
    execute(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "locales/de_DE"])
    german = {
        "LOCPATH": Path("locales").resolve(),
        "LC_ALL": None,
        "LC_NUMERIC": "de_DE",
        "LANG": "C",
    }
    assert execute(["locale", "decimal_point"], env=german).stdout == ",\n"

    envi.write("in.hdr", CUBE, exposure=2.5, **FIELDS)
    envi.write_csv("a.csv", [400.5, 900.5], {"a": [0.25, 0.75]})
    pipeline = (
        "cudaimagesrc location=in.hdr ! tee name=t t. ! cudaimagesink async=false location={0}.tif "
        "t. ! cudakernelfilter ops='sam(a.csv)' ! cudaimagesink async=false location={0}.csv "
        "t. ! cudaimagesink async=false location={0}.hdr"
    )
    run(pipeline.format("plain"))
    launch(pipeline.format("german"), env=german)
    for kind in ("tif", "csv", "hdr"):
        assert Path(f"german.{kind}").read_bytes() == Path(f"plain.{kind}").read_bytes()


def test_names_are_not_code(run):
    names = ['*/ "; exit(1); /*', "%s%n\\", "#error a"]
    spectra = CUBE[0].astype("f8")
    envi.write("in.hdr", CUBE, wavelength=NM, band_names=[*names, "??/", "'"])
    envi.write_csv("a.csv", NM, dict(zip(names, spectra, strict=True)))
    labels, header = rewrite(
        run, "in.hdr", "! cudakernelfilter ops='sam(a.csv) | classify(lowest)'"
    )
    assert labels[0, :, 0].tolist() == [1, 2, 3]
    assert header["class names"][1:] == names
