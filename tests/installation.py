"""Checks a copy of GstCube that was installed or unpacked under some folder."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np

import cubes
import envi
import reference
from harness import ROOT, before, execute, launch, sanitizer_loader
from test_introspection import introspected

OPS = "calibrate(dark=dark.hdr, white=white.hdr) | sam(plastics.csv) | classify(lowest, limit=0.15)"


def record_scene(env):
    """Leaves the main job's inputs in the current folder, and no earlier result."""
    Path("labels.hdr").unlink(missing_ok=True)
    shutil.copy(ROOT / "examples/library.csv", "plastics.csv")
    for pattern, name in ("scene", "scan"), ("dark", "dark"), ("white", "white"):
        source = f"cudaimagesrc pattern={pattern} num-buffers=1"
        launch(f"{source} ! cudaimagesink location={name}.hdr", env=env)


def check_labels():
    labels, _ = envi.read("labels.hdr")
    cubes.assert_samples(labels, reference.apply(OPS, reference.read_cube("scan.hdr")))
    assert np.unique(labels).tolist() == [0, 1, 2, 3, 4]


class Installation:
    def __init__(self, top):
        self.top = top
        self.libdir = self.find("libgstcube-1.0.so.0").parent
        pc = self.find("gstreamer-cube-1.0.pc")
        pc.write_text(re.sub(r"^prefix=", f"prefix={top}", pc.read_text()))

    def find(self, name):
        (path,) = self.top.rglob(name)
        return path

    @property
    def env(self):
        """The plugin and the tool find the library by themselves."""
        return {
            "GST_PLUGIN_PATH": self.libdir / "gstreamer-1.0",
            "GST_PLUGIN_SYSTEM_PATH": "",
            "GST_REGISTRY": Path("registry.bin").resolve(),
            "GST_REGISTRY_UPDATE": None,
            "XDG_CACHE_HOME": Path("cache").resolve(),
        }

    @property
    def library_env(self):
        return {
            **self.env,
            "GI_TYPELIB_PATH": self.libdir / "girepository-1.0",
            "LD_LIBRARY_PATH": before(self.libdir, "LD_LIBRARY_PATH"),
            "PKG_CONFIG_PATH": before(self.libdir / "pkgconfig", "PKG_CONFIG_PATH"),
        }

    def build(self, source):
        """Compiles a file of the repository to ./application."""
        ask = ["pkg-config", "--cflags", "--libs", "gstreamer-cube-1.0"]
        flags = execute(ask, env=self.library_env).stdout
        assert str(self.top) in flags
        if "libasan" in execute(["ldd", self.libdir / "libgstcube-1.0.so.0"]).stdout:
            flags += " -fsanitize=address,undefined"
        execute(["cc", "-Wall", "-Werror", "-o", "application", ROOT / source, *flags.split()])

    def check_main_job(self):
        plugin = self.find("libgstcube.so")
        assert str(plugin) in execute(["gst-inspect-1.0", "cudaimagesrc"], env=self.env).stdout
        assert f"libgstcube-1.0.so.0 => {self.top}" in execute(["ldd", plugin]).stdout
        record_scene(self.env)
        launch(
            f"cudaimagesrc location=scan.hdr ! cudakernelfilter ops='{OPS}' "
            "! cudaimagesink location=labels.hdr",
            env=self.env,
        )
        check_labels()

    def check_tool(self):
        assert "passed" in execute([self.find("bin/gst-cube-info")], env=self.env).stdout

    def check_application(self):
        self.build("tests/standalone/application.c")
        assert execute(["./application"], env=self.library_env).stdout == "3 70\n"

    def check_introspection(self):
        assert self.find("share/gir-1.0/GstCube-1.0.gir").stat().st_size
        record_scene(self.env)
        introspected("run", "scan.hdr", OPS, "labels.hdr", env=self.library_env)
        check_labels()

    def check_python(self):
        package = self.find("_core.abi3.so").parent
        assert (package / "py.typed").exists()
        record_scene(self.env)
        job = f"import gstcube as g; g.run('{OPS}', 'scan.hdr', 'labels.hdr'); print(g.__path__[0])"
        env = {**self.library_env, "PYTHONPATH": package.parent, "LSAN_OPTIONS": "detect_leaks=0"}
        result = execute([*sanitizer_loader(), sys.executable, "-c", job], env=env)
        assert result.stdout == f"{package}\n"
        check_labels()
