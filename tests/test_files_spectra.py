"""Loading and resampling files of spectra."""

from pathlib import Path

import numpy as np
import pytest

import envi
from harness import BUILD, execute

PROGRAM = BUILD / "tests" / "spectra"
CLEAN = "wavelength,leaf,brick\n400.5,0.25,-0.5\n700,0.125,2\n1100,0.75,1234.5\n"
EXPECTED = {
    "wavelengths": [400.5, 700, 1100],
    "leaf": [0.25, 0.125, 0.75],
    "brick": [-0.5, 2, 1234.5],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def save(text):
    Path("in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "in.csv"


def load(path, *caps):
    """What is present of labels, wavelengths, bias and each spectrum, by name."""
    rows = [line.split("\t") for line in execute([PROGRAM, path, *caps]).stdout.splitlines()]
    return rows[0][1:], {row[0]: [float(x) for x in row[1:]] for row in rows[1:] if row[1:]}


def frames(bands, **arrays):
    lists = "".join(f",{key}=<{','.join(map(str, value))}>" for key, value in arrays.items())
    return f"video/x-cube,format=F32,layout=bip,width=1,height=1,bands={bands}{lists}"


def resample(rows, values, **arrays):
    envi.write_csv("in.csv", rows, {"a": values})
    return load("in.csv", frames(len(arrays["wavelengths"]), **arrays))[1]["a"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , ").rstrip(),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "," + CLEAN.replace("\n", "\n,"),
        "Library of May\nExposure,10\n\n" + CLEAN + "\nmeasured dry\n",
        CLEAN + "Total,1.125,1236\n",
        "# " + CLEAN,
        "# " + CLEAN.replace(",", " "),
        CLEAN.replace("brick\n", "brick\nnm,-,-\n"),
        CLEAN.replace("0.25", "25%").replace("-", "\u2212"),
        CLEAN.replace("1100", '"1,100"').replace("1234.5", '"1,234.5"'),
        GERMAN,
        GERMAN.encode("cp1252"),
        GERMAN.replace("1100", "1 100").replace("1234", "1 234"),
        "sep=;\n" + GERMAN.replace("1100", "1.100").replace("1234", "1.234"),
        "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()),
        "Wavelength (µm),leaf,brick\n0.4005,0.25,-0.5\n0.7,0.125,2\n1.1,0.75,1234.5\n",
        "x,leaf,brick\n0.4005,0.25,-0.5\n0.7,0.125,2\n1.1,0.75,1234.5\n",
        ",wavelength,leaf,brick\n0,400.5,0.25,-0.5\n1,700,0.125,2\n2,1100,0.75,1234.5\n",
        "leaf,brick,nm\n0.25,-0.5,400.5\n0.125,2,700\n0.75,1234.5,1100\n",
        "name,400.5,700,1100\nleaf,0.25,0.125,0.75\nbrick,-0.5,2,1234.5\n",
        "name,400.5,700,1100\nleaf,0.25,0.125,0.75\nbrick,-0.5,2,1234.5\nSum,400.25,2.125,\n",
        "Title\n,400.5,700,1100\nleaf,0.25,0.125,0.75\nbrick,-0.5,2,1234.5\n",
    ],
)
def test_csv_as_it_is_saved(text):
    assert load(save(text))[1] == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "450,550,650\n0.5,0.25,0.75\n0.125,0.5,0.25\n",
        "wavelength,450,550,650\n17,0.5,0.25,0.75\n204,0.125,0.5,0.25\n",
        "id,450,550,650\n#1 leaf,0.5,0.25,0.75\n# dry, in May\n#2,0.125,0.5,0.25\n",
        "nm,fwhm,a,b\n450,5,0.5,0.125\n550,5,0.25,0.5\n#600,5,1,1\n650,5,0.75,0.25\n",
        "nm,17,204\n450,0.5,0.125\n550,0.25,0.5\n650,0.75,0.25\n",
    ],
)
def test_wavelengths_are_found_on_either_axis(text):
    found = list(load(save(text))[1].values())
    assert found == [[450, 550, 650], [0.5, 0.25, 0.75], [0.125, 0.5, 0.25]]


def test_wavelengths_on_both_axes_are_refused():
    path = save("x,450,550\n601,0.5,0.25\n702,0.125,0.5\n")
    assert "either could be" in execute([PROGRAM, path], check=False).output


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ["spectrum 1", "spectrum 2"]),
        ("wavelength,1,2\n", ["1", "2"]),
        ("wavelength,4011,4012\n", ["4011", "4012"]),
        ('nm,wavellite,"a, ""b"" (%)"\n', ["wavellite", 'a, "b" (%)']),
    ],
)
def test_names(header, names):
    found = load(save(header + CLEAN.split("\n", 1)[1]))[1]
    assert found == dict(zip(["wavelengths", *names], EXPECTED.values(), strict=True))


def test_weights():
    labels, found = load(save("band,fat,water\nndvi,50,-2\nBias,7,8\nndwi,300,4\n"))
    assert labels == ["ndvi", "ndwi"]
    assert found == {"bias": [7, 8], "fat": [50, 300], "water": [-2, 4]}
    assert load(save("band,fat\nndvi,50\nbias,7\nndwi,300\nTotal,357\n"))[0] == labels
    assert load(save("band,fat\nndvi,50\nndwi,300\ntotal,2\n"))[0] == [*labels, "total"]
    found = load(save("wavelength,fat\nbias,7\n500,50\n600,300\n"))[1]
    assert found == {"wavelengths": [500, 600], "bias": [7], "fat": [50, 300]}
    assert load(save("band,fat\n1,50\n2,300\n"))[1] == {"fat": [50, 300]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table of numbers"),
        (CLEAN.replace("0.25", "#DIV/0!"), 'line 2: "#DIV/0!" is not a number'),
        ("band,a,b\nndvi,oops,1\nndwi,2,3\n", 'line 2: "oops"'),
        (CLEAN.replace("700", "7o0"), 'line 3: "7o0" is not a wavelength'),
        (CLEAN + "Total,1,2\n", 'line 5: "Total"'),
        (CLEAN.replace("0.125", "0,125"), "line 3 has 4 cells"),
        (CLEAN.replace(",1234.5", ""), "line 4 has 2 cells"),
        ("nm;a\n400;1,234\n500;2\n", 'line 2: "1,234"'),
        ("nm,a,nm,b\n400,1,410,2\n", "several columns of wavelengths"),
        ("name,400,n/a,700,900\nleaf,1,2,3,4\n", 'line 1: "n/a" is not a wavelength'),
        (CLEAN.replace(",", "\t").encode("utf-16"), 'save it as "CSV UTF-8"'),
        ((GERMAN + "20 °C\n").encode("cp1252"), "in.csv, line 5 is not UTF-8"),
        ("X Units: nm\nNumber of X Values: 3\n400 1\n500 2\n", "cut short"),
    ],
)
def test_bad_file(text, message):
    result = execute([PROGRAM, save(text)], check=False)
    assert result.status == 1
    assert message in result.stdout


def large_table():
    """Its text is cut into many pieces. The first column is the wavelengths."""
    table = np.random.default_rng(2).normal(size=(900, 61))
    table[:, 0] = np.arange(900) + 400.5
    return table, [["nm", *(f"s{i}" for i in range(60))], *(list(map(str, row)) for row in table)]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), (" ", ".")])
@pytest.mark.parametrize("cell", ["{}", '"{}"', '"{}\n"'])
def test_large_table(separator, mark, cell):
    table, rows = large_table()
    rows.insert(500, ["bias", *rows[1][1:]])
    text = "\r\n".join(separator.join(map(cell.format, row)) for row in rows)
    found = load(save(text.replace(".", mark)))[1]
    assert found.pop("bias") == list(table[0, 1:])
    assert np.array_equal(list(found.values()), table.T)


@pytest.mark.parametrize("title", ["", '"two\nlines"\n\n'])
def test_the_first_fault_in_a_large_table_is_named(title):
    rows = large_table()[1]
    for row in range(700, 900):
        rows[row][5] = f"x{row}"
    text = title + "\n".join(map(",".join, rows))
    line = 701 + title.count("\n")
    assert f'line {line}: "x700"' in execute([PROGRAM, save(text)], check=False).stdout


def test_one_late_number_tells_the_decimal_mark():
    rows = ["nm;a", *(f"{400 + i};1.250" for i in range(20000)), "30000;0,5"]
    assert load(save("\n".join(rows)))[1]["a"] == [1250] * 20000 + [0.5]


def test_envi_library():
    values = np.array([[[2500], [-1.23e34], [7500]], [[1], [2], [3]]], "f4")
    fields = {"file_type": "ENVI Spectral Library", "reflectance_scale_factor": 10000}
    envi.write("in.hdr", values, "bsq", wavelength=[0.4, 0.5, 0.6], spectra_names=[*"ab"], **fields)
    Path("in.img").rename("in.sli")
    np.testing.assert_equal(
        load("in.sli")[1],
        {"wavelengths": [400, 500, 600], "a": [0.25, np.nan, 0.75], "b": [1e-4, 2e-4, 3e-4]},
    )


@pytest.mark.parametrize(
    ("name", "points", "last", "total"),
    [
        ("ecostress/acer_rubrum.spectrum.txt", 2151, 2500, 2151 * 0.27942679),
        ("ecostress/concrete.spectrum.txt", 561, 15000, 561 * 0.19388663),
        ("pycoal/jhu.*.txt", 550, 14000, 550 * 0.10012742),
        ("enmap/library_berlin.hdr", 177, 2409, 23583924.41),
        ("enmap/speclib.sli", 177, 2409, 1253589),
        ("resonon/pika_plot_mean.spec", 240, 885.22, 28.9848699),
    ],
)
def test_real_files(data, name, points, last, total):
    found = load(next(data.glob(name)))[1]
    wavelengths = found.pop("wavelengths")
    assert (len(wavelengths), wavelengths[-1]) == (points, pytest.approx(last, abs=0.01))
    assert np.sum(list(found.values())) == pytest.approx(total, rel=1e-7)


def test_linear_resampling_in_any_order():
    rng = np.random.default_rng(4)
    rows, values = rng.uniform(400, 900, 40), rng.random(40)
    centres = np.linspace(1000, 300, 57)
    order = np.argsort(rows)
    expected = np.interp(centres, rows[order], values[order], left=np.nan, right=np.nan)
    np.testing.assert_allclose(resample(rows, values, wavelengths=centres), expected)


def test_gaps_are_not_bridged():
    found = resample([400, 500, 600, 700], [1, np.nan, 3, 5], wavelengths=[400, 450, 600, 650, 700])
    np.testing.assert_equal(found, [1, np.nan, 3, 4, 5])


def test_matching_rows_are_taken_as_they_are():
    centres = [400, 410, 420, 410, 425]
    found = resample(np.add(centres, 0.01), [1, 2, 3, 4, 5], wavelengths=centres, fwhm=[30] * 5)
    assert found == [1, 2, 3, 4, 5]


def test_gaussian_bands_only_for_a_finer_file():
    """A Gaussian band damps a sine by a known factor."""
    centres, fwhm, rate = np.arange(500, 700, 13), 20, 0.1
    damping = np.exp(-((rate * fwhm) ** 2) / (16 * np.log(2)))
    arrays = {"wavelengths": centres, "fwhm": [fwhm] * len(centres)}

    fine = np.concatenate([np.arange(400, 600, 0.5), np.arange(600, 800, 1.0)])
    found = resample(fine, np.sin(rate * fine), **arrays)
    np.testing.assert_allclose(found, damping * np.sin(rate * centres), atol=5e-4)

    coarse = np.arange(400, 800, 12)
    found = resample(coarse, np.sin(rate * coarse), **arrays)
    np.testing.assert_allclose(found, np.interp(centres, coarse, np.sin(rate * coarse)))


def test_without_wavelengths_rows_are_bands():
    assert load(save(CLEAN), frames(3))[1] == EXPECTED
    assert "3 rows for 4 bands" in execute([PROGRAM, "in.csv", frames(4)], check=False).stdout
