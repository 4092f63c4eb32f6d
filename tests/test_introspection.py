"""The C API through GObject introspection, from the system's Python and its PyGObject."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import envi
from harness import BUILD, ROOT, before, execute, lacking, sanitizer_loader

PYTHON = "/usr/bin/python3"
NM = [500.0, 600.0, 700.0, 800.0]
CUBE = np.random.default_rng(0).uniform(1, 2, (5, 3, 4)).astype("f4")


def need_introspection():
    if not (BUILD / "lib/GstCube-1.0.typelib").exists():
        lacking("the build has no introspection data")
    if not Path(PYTHON).exists() or execute([PYTHON, "-c", "import gi"], check=False).status:
        lacking("python3-gi is not installed")


def run_python(*arguments, env=None):
    """The typelib is the build's, unless `env` is given."""
    env = env or {
        "GI_TYPELIB_PATH": BUILD / "lib",
        "LD_LIBRARY_PATH": before(BUILD / "lib", "LD_LIBRARY_PATH"),
    }
    command = [*sanitizer_loader(), PYTHON, *arguments]
    # Python does not free everything as it ends.
    result = execute(command, env={**env, "LSAN_OPTIONS": "detect_leaks=0"})
    assert result.stderr == ""
    return result.stdout


def introspected(*arguments, env=None):
    return json.loads(run_python(ROOT / "tests/standalone/introspected.py", *arguments, env=env))


@pytest.fixture(autouse=True)
def scan(in_empty_folder):
    need_introspection()
    envi.write("scan.hdr", CUBE, "bip", wavelength=NM, tint=12.5)


def test_ops_run_without_a_pipeline():
    found = introspected("run", "scan.hdr", "math(ratio=R800/R600, twice=2*B1)", "result.hdr")
    expected = np.dstack([CUBE[..., 3] / CUBE[..., 1], 2 * CUBE[..., 0]])
    assert found == {"wavelengths": NM, "names": ["ratio", "twice"], "frames": 1, "more": None}
    assert_allclose(envi.read("result.hdr")[0], expected, rtol=1e-6)


def test_copy_outlives_its_original():
    assert_array_equal(introspected("copy", "scan.hdr"), CUBE.ravel() + 1)


def test_error_is_raised_with_its_message():
    assert "nonesuch" in introspected("fail", "scan.hdr", "snv | nonesuch")


def test_meta_of_an_appsink_buffer(device):
    strips = introspected(
        "pull", "cudaimagesrc location=scan.hdr lines=2 ! cudakernelfilter ops=math(B1+B2)"
    )
    values = [value for strip in strips for value in strip.pop("values")]
    assert_array_equal(values, (CUBE[..., 0] + CUBE[..., 1]).ravel())
    assert {Path(strip.pop("source")).stem for strip in strips} == {"scan"}
    same = {"exposure": 12.5, "bands": 1, "device": -1 if device == "host" else int(device)}
    assert strips == [
        {"number": number, "first_line": 2 * number, "lines": lines, **same}
        for number, lines in enumerate([2, 2, 1])
    ]


def test_documented_example():
    page = (ROOT / "docs/install.md").read_text()
    Path("example.py").write_text(re.search(r"```python\n(import gi.*?)```", page, re.S)[1])
    assert run_python("example.py") == "0 5 500.0\n"


def test_frame_is_shared():
    assert_array_equal(introspected("share", "scan.hdr", "./socket"), CUBE.ravel())


def test_every_exported_function_is_described():
    listing = execute(["nm", "-D", "--defined-only", BUILD / "lib/libgstcube-1.0.so.0"]).stdout
    described = {
        value
        for node in ElementTree.parse(BUILD / "lib/GstCube-1.0.gir").iter()
        for key, value in node.attrib.items()
        if key.endswith(("}identifier", "}get-type"))
    }
    exported = set(re.findall(r" T (gst_\w+)", listing))
    assert exported
    assert exported <= described
