"""Sets up a run: one build, one device, and a private cache and registry."""

import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("cubes", "harness")

import harness  # noqa: E402
from harness import BUILD, ROOT  # noqa: E402

DATA = Path(os.environ.get("GST_CUBE_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        default=os.environ.get("GST_CUBE_DEVICES"),
        help="host or a GPU's ordinal; by default GST_CUBE_DEVICES, else a GPU if there is one",
    )
    parser.addoption(
        "--wrapper",
        default="",
        help="a command to run programs under, such as 'compute-sanitizer --error-exitcode=9'",
    )


def prepend(variable, folder):
    os.environ[variable] = harness.before(folder, variable)


def preload_sanitizer(folder):
    """Lets GStreamer's own tools load a plugin that was built with ASan."""
    if not (loader := harness.sanitizer_loader()):
        return
    # With all of gst-plugins-bad in the registry, GLib outgrows its table of quarks and leaks it.
    os.environ["GST_PLUGIN_LOADING_WHITELIST"] = (
        "gstcube:gstreamer:gst-plugins-base:gst-plugins-good:aravis:gdp:nvcodec"
    )
    for tool in ("gst-launch-1.0", "gst-inspect-1.0"):
        command = shlex.join([*loader, shutil.which(tool)])
        (folder / tool).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / tool).chmod(0o755)
    prepend("PATH", folder)


def pytest_configure(config):
    if hasattr(config, "workerinput") or "GST_CUBE_TEST_NESTED" in os.environ:
        return  # xdist's workers inherit the environment, and so does a run within a test
    if not (BUILD / "tests" / "runner").exists():
        raise pytest.UsageError(f"nothing is built in {BUILD}: run scripts/test")

    private = Path(tempfile.mkdtemp(prefix="gstcube-"))
    config.add_cleanup(lambda: shutil.rmtree(private))
    suppressions = ROOT / "tests" / "support" / "leaks.supp"
    os.environ.update(
        GST_CUBE_BUILD=str(BUILD),
        GST_CUBE_DEVICES=config.option.device or ("0" if has_gpu() else "host"),
        GST_CUBE_TEST_WRAPPER=config.option.wrapper,
        XDG_CACHE_HOME=str(private / "cache"),
        GST_REGISTRY=str(private / "registry.bin"),
        GST_REGISTRY_FORK="no",
        G_DEBUG="fatal-criticals",
        G_SLICE="always-malloc",
        OPENBLAS_NUM_THREADS="1",
        # Its guess at a loaded library's thread-local block can be wild, and crash the leak check.
        ASAN_OPTIONS="allocator_may_return_null=1:protect_shadow_gap=0:intercept_tls_get_addr=0",
        LSAN_OPTIONS=f"suppressions='{suppressions}':print_suppressions=0",
        UBSAN_OPTIONS="halt_on_error=1:print_stacktrace=1",
    )
    prepend("GST_PLUGIN_PATH", BUILD / "gst")
    prepend("PATH", BUILD / "tools")
    preload_sanitizer(private)
    # Other people's plugins leak as they are scanned.
    harness.execute(["gst-inspect-1.0", "cube"], env={"LSAN_OPTIONS": "detect_leaks=0"})
    os.environ["GST_REGISTRY_UPDATE"] = "no"


def has_gpu():
    return any(Path(node).exists() for node in ("/dev/nvidiactl", "/dev/dxg"))


def pytest_report_header():
    return f"build: {BUILD}, device: {os.environ['GST_CUBE_DEVICES']}"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or not reporter.stats or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(outcome, ())) for outcome in ("passed", "failed", "error", "skipped")
    )
    reporter.write_line(f"{passed} passed, {failed + errors} failed, {skipped} skipped")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def device():
    """The device under test: "host" or an ordinal. A device that is named never falls back."""
    return os.environ["GST_CUBE_DEVICES"]


@pytest.fixture(scope="session")
def run():
    """Plays a pipeline in this worker's long-lived process: see harness.Runner."""
    with harness.Runner() as runner:
        yield runner


@pytest.fixture(scope="session")
def data():
    """The folder of real sample data, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip(f"no sample data in {DATA}; GST_CUBE_TEST_DATA names its folder")
    return DATA


@pytest.fixture(scope="session")
def nvrtc():
    report = harness.execute(["gst-cube-info", "--json", "--no-self-test"], check=False).stdout
    library = json.loads(report)["libraries"]["nvrtc"]
    if not library["usable"]:
        harness.lacking(library["reason"])


@pytest.fixture
def stage():
    """Starts producers and consumers: see sharing.Stage."""
    from sharing import Stage  # late, since it reads the run's device

    with Stage() as started:
        yield started
