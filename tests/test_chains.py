"""Every op and whole chains against the reference: formats, layouts, sizes and strips."""

import pytest

from chains import CALIBRATE, EACH_OP, JOBS, random_case
from cubes import check, scene
from envi import LAYOUTS
from reference import FORMATS

each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def shape_id(shape):
    return "x".join(map(str, shape))


# These load samples just as another op does, so two formats are enough.
LOAD_LIKE_OTHERS = {"normalize", "continuum", "resample", "mask", "index", "unmix"}


@each_layout
@pytest.mark.parametrize(
    ("op", "format"),
    [(op, f) for op in EACH_OP for f in (("U16", "F32") if op in LOAD_LIKE_OTHERS else FORMATS)],
)
def test_op_in_format(run, op, format, layout):
    check(run, scene(format=format, layout=layout), EACH_OP[op])


@each_layout
@pytest.mark.parametrize("shape", [(1, 1025, 13), (67, 1, 13), (2, 33, 1000)], ids=shape_id)
@pytest.mark.parametrize("op", EACH_OP)
def test_op_at_awkward_size(run, op, shape, layout):
    check(run, scene(shape, layout=layout), EACH_OP[op])


@each_layout
@pytest.mark.parametrize(
    "ops",
    [
        CALIBRATE,
        "bands(B1, B1)",
        "math(sqrt(x))",
        "linear(weights.csv)",
        "sam(library.csv)",
        "classify(highest, limit=30000)",
        "convert(layout=bsq)",
    ],
)
def test_one_band(run, ops, layout):
    check(run, scene((3, 35, 1), layout=layout), ops)


@pytest.mark.parametrize("lines", [None, 3])
@pytest.mark.parametrize("format", ["U8", "S16", "F32", "F64"])
def test_a_run_of_planes(run, format, lines):
    check(run, scene((11, 71, 24), format, layout="bsq"), "bands(B4..B20)", lines=lines)


@each_layout
def test_one_pixel(run, layout):
    check(run, scene((1, 1, 24), layout=layout), f"{CALIBRATE} | savgol(5, 2) | snv")


@each_layout
@pytest.mark.parametrize(
    "ops", ["sam(library.csv)", "sam(library.csv) | classify(lowest)", "linear(weights.csv)"]
)
def test_300_spectra(run, ops, layout):
    # These weights overflow a GPU's 64 KiB of constant memory, and the labels a byte.
    check(run, scene((3, 67, 101), layout=layout, spectra=300), f"{CALIBRATE} | {ops}")


@each_layout
@pytest.mark.parametrize("shape", [(33, 290, 51), (9, 256, 224), (2, 33, 1000)], ids=shape_id)
@pytest.mark.parametrize("job", JOBS)
def test_job_is_one_launch(run, job, shape, layout):
    played = check(run, scene(shape, layout=layout, spectra=8), JOBS[job])
    assert played.counters["last"]["launches"] == 1


@each_layout
@pytest.mark.parametrize("ops", [JOBS["sort"], f"{CALIBRATE} | convert(layout=bsq)"])
def test_strip_height_changes_nothing(run, ops, layout):
    cube = scene((11, 37, 24), layout=layout)
    for lines, strips in (11, 1), (1, 11), (4, 3), (10, 2):
        counters = check(run, cube, ops, lines=lines).counters["last"]
        assert counters["frames"] == counters["launches"] == strips
        assert lines == 11 or counters["compiles"] == 0


@each_layout
@pytest.mark.parametrize(
    "ops",
    [
        JOBS["sam"],
        f"{CALIBRATE} | savgol(7, 2, deriv=1) | snv | linear(weights.csv) | classify(highest)",
        "math(x/8) | convert(format=S16, scale=2) | bands(500..800) | convert(layout=bip)",
    ],
)
def test_one_element_per_op(run, ops, layout):
    cube = scene(layout=layout)
    check(run, cube, ops)
    check(run, cube, ops, fused=False)


@each_layout
@pytest.mark.parametrize(
    "ops",
    [
        "snv | snv",
        "snv | savgol(5, 2) | snv(ddof=1)",
        "savgol(5, 2) | savgol(7, 3, deriv=1)",
        "savgol(7, 2) | bands(B4..B9)",
        "snv | math(d=B3-B8)",
        "math(x/B4)",
        "linear(weights.csv) | snv",
        "linear(weights.csv) | math(d=w0-w3) | classify(highest, limit=0)",
        "sam(library.csv) | bands(B4, B2) | classify(lowest)",
        "convert(layout=bip) | savgol(5, 2) | convert(layout=bsq)",
    ],
)
def test_other_orders(run, ops, layout):
    check(run, scene(layout=layout), f"{CALIBRATE} | {ops}")


@pytest.mark.parametrize("seed", range(72))
def test_random_chain(run, seed):
    arguments, ops = random_case(seed)
    print(arguments, ops)
    cube = scene(**arguments)
    check(run, cube, ops, lines=seed % 4)
    if seed % 3 == 0 and "prepare" not in ops:
        check(run, cube, ops, fused=False)
