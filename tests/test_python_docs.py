"""Every Python example in the documentation is run as written, and checked by mypy."""

import re
import sys
from pathlib import Path

import pytest

import binding
from binding import DEVICE
from harness import ROOT, execute
from sharing import PATIENCE
from test_docs import among_recordings, recordings  # noqa: F401

gstcube = binding.load()


def examples():
    for page in ROOT / "README.md", ROOT / "docs/python.md":
        text = page.read_text(encoding="utf-8")
        for match in re.finditer(r"^```python\n(.*?)^```", text, re.M | re.S):
            line = text.count("\n", 0, match.start()) + 1
            yield pytest.param(match[1], id=f"{page.name}:{line}")


@pytest.mark.parametrize("example", list(examples()))
def test_example(example, stage, monkeypatch):
    for module in re.findall(r"^(?:import|from) (torch|cupy|distributed)\b", example, re.M):
        if module != "distributed" and DEVICE == "host":
            pytest.skip("it needs a GPU")
        pytest.importorskip(module)
    Path("run").mkdir(0o700)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(Path("run").resolve()))

    peers = []
    for address in re.findall(r'connect\("(\w+)"', example):
        peers.append(f"cudaimagesrc location=scan.hdr lines=60 ! cudaipcsink address={address}")
    for address in re.findall(r'Publisher\("(\w+)"', example):
        peers.append(f"cudaipcsrc address={address} ! fakesink")
    sides = [stage.start(["gst-launch-1.0", *peer.split()]) for peer in peers]

    Path("example.py").write_text(example, encoding="utf-8")
    printed = execute([sys.executable, "-W", "error::UserWarning", "example.py"]).stdout
    for promised in re.findall(r"print\(.*\)  # (.*)", example):
        assert promised in printed.splitlines()
    for side in sides:
        assert side.process.wait(PATIENCE) == 0, side.output()


def test_examples_pass_mypy():
    pytest.importorskip("mypy")
    for number, example in enumerate(examples()):
        Path(f"example{number}.py").write_text(example.values[0], encoding="utf-8")
    options = ["--strict", "--ignore-missing-imports", "--untyped-calls-exclude=distributed"]
    files = Path().glob("example*.py")
    execute([sys.executable, "-m", "mypy", *options, *files], env={"LD_PRELOAD": None})
