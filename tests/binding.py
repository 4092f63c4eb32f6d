"""Imports the Python package from the build, for the tests and the programs that they start."""

import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import harness

FOLDER = harness.BUILD / "bindings" / "python"
DEVICE = os.environ["GST_CUBE_DEVICES"]
DEVICE = DEVICE if DEVICE == "host" else int(DEVICE)
# Python frees little at exit, so leaks are left to the tests that count.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}
AXES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}


def is_built():
    return (FOLDER / "gstcube" / "_core.abi3.so").exists()


def load():
    """For the top of a test file."""
    if not is_built():
        pytest.skip("the build has no Python package", allow_module_level=True)
    if loader := harness.sanitizer_loader():
        if "libasan" not in Path("/proc/self/maps").read_text():
            pytest.skip("with ASan, test_python_sanitized.py runs these", allow_module_level=True)
        os.environ.update(NO_LEAK_CHECK, LD_PRELOAD=loader[-1])
    if str(FOLDER) not in sys.path:
        sys.path.insert(0, str(FOLDER))
        os.environ["PYTHONPATH"] = harness.before(FOLDER, "PYTHONPATH")
    return importlib.import_module("gstcube")


def command(program):
    """Python, with `program` after the usual imports."""
    return [sys.executable, "-c", "import gstcube, numpy as np\n" + textwrap.dedent(program)]


def start(stage, program):
    return stage.start(command(program), stdout=subprocess.PIPE)


def laid_out(samples, layout):
    """The same (lines, samples, bands), with memory in that order."""
    return samples.transpose(AXES[layout]).copy().transpose(np.argsort(AXES[layout]))
