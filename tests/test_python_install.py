"""pip installs a wheel and a git URL into fresh environments, which run the main job."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from harness import ROOT, environment, execute
from installation import OPS, check_labels, record_scene

# Nothing of this build's, so that only what pip installed can be found.
ALONE = dict.fromkeys(["PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "GST_PLUGIN_PATH"])
ALONE |= {"GST_REGISTRY": "alone.bin", "GST_REGISTRY_UPDATE": None, "GST_PLUGIN_SYSTEM_PATH": ""}

JOB = f"""
import gstcube, numpy
gstcube.run("{OPS}", "scan.hdr", "labels.hdr")
assert numpy.array_equal(gstcube.Ops("{OPS}")(gstcube.open("scan.hdr")), gstcube.open("labels.hdr"))
print(*{{line.split()[-1] for line in open("/proc/self/maps") if "libgstcube" in line}})
"""


@pytest.fixture
def repository():
    """The working tree, committed somewhere else."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a checkout")
    listed = execute(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT).stdout
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        Path("source", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, Path("source", name))
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]:
        execute(["git", *author, *step], cwd="source")
    return Path("source").resolve()


def pip(*arguments):
    """Without the usual patience, since it compiles the library."""
    if not Path("venv").exists():
        execute([sys.executable, "-m", "venv", "venv"], env=ALONE)
    subprocess.run(["venv/bin/pip", *arguments], env=environment(ALONE), check=True, timeout=1800)


def check_main_job():
    (core,) = Path("venv").glob("lib/*/site-packages/gstcube/_core*.so")
    assert "libgcc_s" in execute(["readelf", "--dynamic", core]).stdout  # see its meson.build
    record_scene({})
    (library,) = execute(["venv/bin/python", "-c", JOB], env=ALONE).stdout.split()
    assert Path(library).is_relative_to(Path("venv").resolve())
    check_labels()


def test_wheel(repository):
    pip("wheel", "--no-deps", "--wheel-dir=dist", repository)
    shutil.rmtree(repository)
    (wheel,) = Path("dist").glob("gstcube-*-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"gstcube/py.typed", "gstcube/_core.pyi"} < set(archive.namelist())
    pip("install", wheel)
    check_main_job()


def test_git_url(repository):
    pip("install", f"git+{repository.as_uri()}")
    shutil.rmtree(repository)
    check_main_job()
