"""What `meson install` lays down works with nothing from the build folder."""

import re
import shutil

import pytest

from harness import BUILD, execute, lacking
from installation import Installation
from test_camera_capture import check_capture
from test_introspection import need_introspection


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not (BUILD / "build.ninja").exists() or not shutil.which("meson"):
        lacking("installing needs Meson and its build folder")
    top = tmp_path_factory.mktemp("installed")
    execute(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", top])
    return Installation(top)


def test_main_job(installed):
    installed.check_main_job()


def test_tool(installed):
    installed.check_tool()


def test_application_builds_through_pkg_config(installed):
    installed.check_application()


def test_capture_example_builds_through_pkg_config(installed, run):
    installed.build("examples/capture.c")
    env = {**installed.library_env, "GST_PLUGIN_SYSTEM_PATH": None}
    execute(["gst-inspect-1.0", "cube"], env={**env, "LSAN_OPTIONS": "detect_leaks=0"})
    check_capture(run, "./application", env)


def test_introspection(installed):
    need_introspection()
    installed.check_introspection()


def test_python_package(installed):
    if not (BUILD / "bindings/python/gstcube/_core.abi3.so").exists():
        lacking("the build has no Python package")
    installed.check_python()


def test_library_exports_only_its_own_names():
    listing = execute(["nm", "-D", "--defined-only", BUILD / "lib/libgstcube-1.0.so.0"]).stdout
    functions = re.findall(r" T (\w+)", listing)
    assert "gst_cube_plan_new" in functions
    assert [name for name in functions if not re.match(r"gst_(\w+_)?cube_|_", name)] == []
