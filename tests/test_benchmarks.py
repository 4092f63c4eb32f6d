"""What the benchmarks cover, and that their ends of a pipeline work. Nothing is timed."""

import importlib
import json
import re

import pytest

from harness import ROOT, execute, sanitizer_loader


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_every_op_has_a_case(load):
    stages = {stage for case in load("wide_cases").CASES for stage in case.ops.split(" | ")}
    table = json.loads(execute(["gst-cube-info", "--ops", "--json"]).stdout)
    assert {re.match(r"\w+", stage)[0] for stage in stages} == set(table)


@pytest.mark.skipif(bool(sanitizer_loader()), reason="it starts gst-launch-1.0 without ASan")
def test_stopwatch_lets_through_only_its_batches(load, tmp_path):
    camera = "replaycamera blocksize=8 ! video/x-raw,format=GRAY8,width=4,height=2,framerate=0/1"
    record = "tee name=t ! filesink location=seen buffer-mode=unbuffered async=false t."
    launch = load("timing").Launch(f"{camera} ! cudaimageupload ! {record}".split(), 2, tmp_path)
    try:
        launch.batch(5)
        assert (tmp_path / "seen").stat().st_size == (1 + 2 + 5) * 8
    finally:
        launch.close()
    assert launch.process.returncode == 0
