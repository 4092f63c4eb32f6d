"""The Debian package, built from the tree and unpacked in a folder."""

import re
import shutil
from pathlib import Path

from harness import ROOT, execute, lacking
from installation import Installation
from test_introspection import need_introspection


def test_package():
    """One test, since each worker that had a part of it would build the package."""
    if not (ROOT / "debian").is_dir() or not all(
        map(shutil.which, ["dh", "dh_python3", "lintian"])
    ):
        lacking("a package needs the sources, debhelper, dh-python and lintian")
    need_introspection()
    execute([ROOT / "scripts/deb", "dist"], patience=900)
    (package,) = Path("dist").iterdir()
    execute(["lintian", "--allow-root", "--fail-on=error,warning", package])

    def field(name):
        return execute(["dpkg-deb", "--field", package, name]).stdout.strip()

    needs = {need.split()[0] for need in field("Depends").split(",")}
    assert {
        "gcc",
        "libc6-dev",
        "libgstreamer1.0-0",
        "gir1.2-gstreamer-1.0",
        "python3-numpy",
    } <= needs
    assert not re.search("cuda|nvidia|nvrtc", field("Depends"))
    assert f"version: '{field('Version')}'" in (ROOT / "meson.build").read_text()

    execute(["dpkg-deb", "--extract", package, "top"])
    installed = Installation(Path("top").resolve())
    searched = execute(["pkg-config", "--variable=pluginsdir", "gstreamer-1.0"]).stdout.strip()
    assert installed.find("libgstcube.so").parent == Path(f"{installed.top}{searched}")
    installed.check_main_job()
    installed.check_tool()
    installed.check_application()
    installed.check_introspection()
    assert Path("top/usr/lib/python3/dist-packages/gstcube").is_dir()
    installed.check_python()
