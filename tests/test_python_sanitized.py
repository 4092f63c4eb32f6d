"""A build with ASan can be imported only by a Python that started with ASan's runtime."""

import subprocess
import sys

import pytest

from binding import NO_LEAK_CHECK, is_built
from harness import ROOT, environment, sanitizer_loader


@pytest.mark.parametrize("part", ["cluster", "docs", "files", "ops", "sharing"])
def test_with_the_runtime(part):
    if not (loader := sanitizer_loader()) or not is_built():
        pytest.skip("the build has no Python package with ASan")
    command = [*loader, sys.executable, "-m", "pytest", "-q", "--capture=sys"]
    env = environment({**NO_LEAK_CHECK, "GST_CUBE_TEST_NESTED": 1})
    # Without a time limit of its own: each of the tests has one.
    subprocess.run([*command, f"tests/test_python_{part}.py"], env=env, cwd=ROOT, check=True)
