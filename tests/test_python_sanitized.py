"""A build with ASan can be imported only by a Python that started with ASan's runtime."""

import sys

import pytest

from binding import NO_LEAK_CHECK
from harness import ROOT, execute, sanitizer_loader

FILES = sorted(
    path for path in ROOT.glob("tests/test_python_*.py") if "= binding.load()\n" in path.read_text()
)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_with_the_runtime(path):
    if not (loader := sanitizer_loader()):
        pytest.skip("the build has no ASan")
    command = [*loader, sys.executable, "-m", "pytest", "-q", path]
    done = execute(command, env=NO_LEAK_CHECK, check=False, cwd=ROOT)
    assert done.status in (0, pytest.ExitCode.NO_TESTS_COLLECTED), done.output
