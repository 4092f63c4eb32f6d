"""What the file parsers' fuzzer starts from. As a program, it fills the current folder."""

import io
from pathlib import Path

import numpy as np
import tifffile

import chains
import cubes
import envi

SHAPE = "ENVI\nsamples = 2\nlines = 2\nbands = 3\n"
HEADERS = [
    f"{SHAPE}data type = 12\ninterleave = bil\nbyte order = 1\nheader offset = 4\n"
    "wavelength units = Micrometers\nwavelength = {0.4,\n0.5, 0.6}\nfwhm = {0.01, 0.01, 0.02}\n"
    "bbl = {1, 0.0, 1}\ndata ignore value = 0\nreflectance scale factor = 10000\ntint = 2,5\n",
    f"\ufeff{SHAPE}data type = 14\r\nInterleave = BIP\r\n;Exposure (ms) = 3\r\n"
    "major frame offsets = {2, 4}\ndata gain values = {1, 2, 3}\ndata offset values = {0, 1, 2}\n"
    "band names = {450 Nanometers, 550 Nanometers, 650 Nanometers}\ndefault bands = {1, 2, 3}\n",
    f"{SHAPE}data type = 4\ninterleave = bsq\nfile compression = 0\n"
    "description = {Integration time = 300}\nautodarkstartline = 1\n"
    "map info = {UTM, 1, 1, 5e5, 4e6, 30, 30, 11, North, rotation=10}\n"
    'coordinate system string = {PROJCS["a"]}\nprojection info = {3, 1}\n',
    "ENVI\nsamples = 3\nlines = 2\nbands = 1\ndata type = 5\nfile type = ENVI Spectral Library\n"
    "wavelength = {400, 700, 1000}\nspectra names = {a, b}\n",
    "ENVI\nsamples = 3\nlines = 2\nbands = 1\ndata type = 1\nfile type = ENVI Classification\n"
    "classes = 2\nclass names = {none, a}\nclass lookup = {0, 0, 0, 255, 128, 0}\n",
    f"{SHAPE}data type = 2\ninterleave = bil\ntint1 = 20\ntint2 = 8\nvimg2 = {{2, 3}}\n"
    "shutter = 3\ngain = 6\nminor frame offsets = {1, 2}\nlines written = 1\n",
    '<PAMDataset><Metadata><MDI key="wavelength">{0.4, 0.5, 0.6, 0.7}</MDI>'
    '<MDI key="fwhm">{1, 2, 3, 4}</MDI><MDI key="bbl">{1, 0}</MDI></Metadata>'
    '<PAMRasterBand band="1"><Description>a</Description><NoDataValue>0</NoDataValue>'
    '<MDI key="wavelength">0.7</MDI><MDI key="wavelength_units">um</MDI></PAMRasterBand>'
    '<Item name="wavelength" sample="1">0.4</Item><Item name="FWHM_UM" sample="1">&amp;lt;</Item>'
    "</PAMDataset>",
]
TABLES = [
    "wavelength,a,b\n400,0.1,0.2\n700,NaN,-1.23e34\n1000,5%,#N/A\nbias,1,2\n",
    '\ufeffA title\r\n\r\nNo;Wavelength (µm);"a;""b"""\r\n;um;%\r\n1;0,4;1.000,5\r\n2;1,0;2,5\r\n',
    "name\t400\t700\t1000\nleaf\t1\t2\t3\nbrick\t3\t\t1e3\n",
    "400 1\n700  2\n1000 3\n",
    "Name: leaf\nX Units: Wavelength (micrometers)\nY Units: Reflectance (percent)\n"
    "Number of X Values: 2\n\n0.4\t10\n1.0\t20\n",
]
PACKED_TILES = {"tile": (16, 16), "compression": "zlib"}
BAND_NOTES = '<Item name="wavelength" sample="{}">{}</Item>'
GDAL_TAGS = [
    (33550, "d", 3, (30, 30, 0)),
    (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32611)),
    (
        42112,
        "s",
        0,
        "<GDALMetadata>{}</GDALMetadata>".format(
            "".join(BAND_NOTES.format(i, 400 + 100 * i) for i in range(3))
        ),
    ),
    (42113, "s", 0, "0"),
]
OPS = [
    *chains.EACH_OP.values(),
    *chains.JOBS.values(),
    "@chain.ops",
    "calibrate(dark=3, white='white.hdr', per=band, exposure-ratio=2, saturation=4095)",
    "math('a b'=sqrt(B1)/log(R500)^2, c=not 'a b'>=1 and min(B2, -B3)<2) | bands(c, good)",
    "crop(1, 1, 4, 2) | bin(x=2, y=2, bands=3) | mean(window=1)",
    "badpixels(marks.hdr) | mean(by=marks.hdr)",
    "sam(library.csv) | classify(lowest, limit=[.1, .2, .3, .4, .5]) | majority(3) | colorize",
    "math(B1) | colorize(map=inferno, range=0..1)",
    "rgb(R640, R550, R460, range=0..1)",
    "resample(library.csv) | snv(ddof=1) | convert(format=U16, layout=bsq, scale=100)",
    "rx(window=2)",
    "mf(library.csv, background=scene.hdr)",
    "ace(library.csv)",
    "pca(3) | mnf(2)",
    "pixel(own.c, bands=2, gain=1.5, list=[1, 2], spectra=library.csv)",
]


def npy(array, version):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, photometric="minisblack", **options)
    return file.getvalue()


def seeds():
    """Inputs that each parser accepts."""
    cube = np.arange(12).reshape(2, 2, 3)
    return {
        "header": [text.encode() for text in HEADERS],
        "csv": [text.encode() for text in TABLES],
        "npy": [
            npy(cube.astype("<u2"), (1, 0)),
            npy(cube.astype(">f8"), (2, 0)),
            npy(np.asfortranarray(cube.astype("<i8")), (3, 0)),
        ],
        "tiff": [
            tiff(cube.astype("u2"), planarconfig="contig", extratags=GDAL_TAGS),
            tiff(cube.astype(">f4"), planarconfig="separate", rowsperstrip=1, bigtiff=True),
            tiff(cube.astype("i8"), rowsperstrip=1),
            tiff(np.tile(cube, (9, 9, 1)).astype("u1"), planarconfig="contig", **PACKED_TILES),
            tiff(cube.astype("i2"), predictor=True, **PACKED_TILES),
        ],
        "ops": [text.encode() for text in OPS],
    }


def prepare():
    """Writes the files that the seeds name, and a folder of seeds for each parser."""
    cubes.write("scene.hdr", cubes.scene((4, 8, 24)))
    envi.write("marks.hdr", np.eye(4, 8, dtype=np.uint8)[..., None])
    envi.write("noted.hdr", np.ones((2, 2, 2), np.uint8))
    Path("input.img").write_bytes(bytes(range(256)) * 256)
    Path("chain.ops").write_text("# A comment\nsnv |\n  normalize\n")
    Path("own.c").write_text("void pixel (const float *in, float *out) {}\n")
    for parser, inputs in seeds().items():
        Path(parser).mkdir(exist_ok=True)
        for number, data in enumerate(inputs):
            Path(parser, f"seed{number}").write_bytes(data)


if __name__ == "__main__":
    prepare()
