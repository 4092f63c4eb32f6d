"""Finds the built programs and runs them. conftest.py offers these as fixtures."""

import json
import os
import re
import select
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GST_CUBE_BUILD", ROOT / "build")).resolve()
PATIENCE = 120  # seconds; it only turns a hang into a failure


def lacking(reason):
    """Skips a test for want of something that CI installs, and so must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def words(pipeline):
    """A pipeline is a string, split as the shell would, or a list of arguments."""
    return shlex.split(pipeline) if isinstance(pipeline, str) else [str(w) for w in pipeline]


def wrapped(*command):
    return [*shlex.split(os.environ.get("GST_CUBE_TEST_WRAPPER", "")), *map(str, command)]


def environment(changes):
    """The test run's variables with `changes`, where None removes one."""
    merged = {**os.environ, **(changes or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def before(folder, variable):
    """The search path in `variable`, with `folder` put first."""
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


@dataclass
class Finished:
    """A program that has ended without crashing."""

    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def errors(self):
        """What gst-launch-1.0 reported from elements, without its own closing remarks."""
        return re.findall(r"^ERROR: from element \S+ (.*)", self.output, re.MULTILINE)

    @property
    def warnings(self):
        return re.findall(r"^WARNING: from element \S+ (.*)", self.output, re.MULTILINE)


def execute(command, *, env=None, check=True, cwd=None, patience=PATIENCE):
    done = subprocess.run(
        [str(word) for word in command],
        env=environment(env),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=patience,
    )
    result = Finished(done.returncode, done.stdout, done.stderr)
    assert result.status >= 0, f"killed by signal {-result.status}\n{result.output}"
    assert not re.search(r"Sanitizer:|runtime error:|CRITICAL \*\*", result.output), result.output
    assert result.status == 0 or not check, f"exit status {result.status}\n{result.output}"
    return result


def sanitizer_loader():
    """What must precede another's program for it to load our library, if that was built with ASan.

    The loader's --preload is used since LD_PRELOAD would reach the C compiler too, which leaks.
    """
    libraries = execute(["ldd", BUILD / "tests" / "runner"]).stdout
    if not (asan := re.search(r"/\S+/libasan\S+", libraries)):
        return []
    return [re.search(r"/\S+/ld-linux\S+", libraries)[0], "--preload", asan[0]]


def need_elements(*names):
    """Asks the registry only, so that no element is made."""
    for name in names:
        ask = ["gst-inspect-1.0", "--exists", "--atleast-version=0.1", name]
        if execute(ask, check=False).status:
            lacking(f"the element {name} is not installed")


def launch(pipeline, *, env=None, check=True):
    """Runs gst-launch-1.0 itself. Options such as -m may come first."""
    return execute(wrapped("gst-launch-1.0", "--no-fault", *words(pipeline)), env=env, check=check)


def launch_error(pipeline, *, env=None):
    """The one error with which gst-launch-1.0 must fail."""
    result = launch(pipeline, env=env, check=False)
    assert result.status != 0, result.output
    assert len(result.errors) == 1, result.output
    return result.errors[0]


@dataclass
class Played:
    """What a pipeline did. `caps` (of source pads) and `counters` go by the element's name."""

    errors: list
    warnings: list
    messages: list
    devices: list  # the ordinals that resident frames were on; the host's is -1
    caps: dict
    counters: dict


class Runner:
    """One process that plays many pipelines, each in the current folder."""

    def __init__(self, env=None):
        self.env = env
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process:
            status, log = self._stop()
            assert status == 0, f"the runner ended with status {status}\n{log}"

    def __call__(self, pipeline, *, check=True):
        if not self.process:
            self._start()
        self.process.stdin.write(json.dumps([os.getcwd(), *words(pipeline)]).encode() + b"\n")
        result = Played(**json.loads(self._read_answer()))
        assert not (check and result.errors), result.errors
        return result

    def error(self, pipeline):
        """The one error with which the pipeline must fail."""
        errors = self(pipeline, check=False).errors
        assert len(errors) == 1, errors
        return errors[0]

    def _start(self):
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
        self.process = subprocess.Popen(
            wrapped(BUILD / "tests" / "runner"),
            env=environment(self.env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            bufsize=0,  # or select() would miss a line that was read ahead
        )

    def _read_answer(self):
        while select.select([self.process.stdout], [], [], PATIENCE)[0]:
            line = self.process.stdout.readline()
            if line.startswith(b"{"):
                return line
            if not line:
                break
            os.write(self.log.fileno(), line)  # a wrapper's own remarks
        self.process.kill()
        status, log = self._stop()
        raise AssertionError(f"the runner hung or died (status {status})\n{log}")

    def _stop(self):
        process, self.process = self.process, None
        rest, _ = process.communicate(timeout=PATIENCE)
        with self.log:
            self.log.seek(0)
            return process.returncode, (self.log.read() + rest).decode(errors="replace")
