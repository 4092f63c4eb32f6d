"""Compiled kernels are kept on disk, and what is only data compiles nothing."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cubes
from chains import JOBS
from cubes import check, scene
from harness import Runner

OPS = JOBS["sam"]


def new_process():
    return Runner({"XDG_CACHE_HOME": Path("cache").resolve()})


def compiles_in_new_process(cube, ops=OPS):
    with new_process() as run:
        return check(run, cube, ops).counters["last"]["compiles"]


def entries():
    return [path for path in Path("cache/gstcube").rglob("*") if path.is_file()]


def test_second_run_compiles_nothing():
    cube = scene()
    assert compiles_in_new_process(cube) == 1
    assert entries()
    assert compiles_in_new_process(cube) == 0


@pytest.mark.parametrize("job", ["sam", "sort", "project"])
def test_limits_weights_and_references_are_data(run, job):
    check(run, scene(), JOBS[job])
    changed = JOBS[job].replace("limit=0.15", "limit=0.1").replace("limit=1.5", "limit=0.7")
    assert check(run, scene(seed=1), changed).counters["last"]["compiles"] == 0


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 0xFF]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[: len(content) // 2], flip_a_byte],
    ids=["empty", "truncated", "flipped"],
)
def test_damaged_entry_is_replaced(damage):
    cube = scene()
    compiles_in_new_process(cube)
    for path in entries():
        if content := path.read_bytes():
            path.write_bytes(damage(content))
    assert compiles_in_new_process(cube) == 1
    assert compiles_in_new_process(cube) == 0


def test_processes_share_a_cache():
    cube = scene()
    words = cubes.pipeline(cube, OPS)[:-1]

    def work(number):
        with new_process() as run:
            run([*words, f"location=out{number}.raw"])
        return Path(f"out{number}.raw").read_bytes()

    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(work, range(4)))
    assert compiles_in_new_process(cube) == 0
    assert results == {Path("out.raw").read_bytes()}


def test_cache_that_cannot_be_written_is_no_error():
    Path("cache").write_text("a file, where the folder should be")
    assert compiles_in_new_process(scene()) == 1


def test_cache_that_cannot_be_written_costs_a_process_each_compile_once():
    def count(run):
        return cubes.play(run, scene(), "rx")[1].counters["last"]["compiles"]

    with new_process() as run:
        kernels = count(run)
    shutil.rmtree("cache")
    Path("cache").write_text("a file, where the folder should be")
    with new_process() as run:
        assert [count(run), count(run)] == [kernels, 0]
    assert kernels > 1
