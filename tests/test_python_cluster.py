"""gstcube.cluster, on two worker processes that talk to their scheduler over loopback."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import binding
import cubes
import envi
import reference
from sharing import PATIENCE, wait_until

gstcube = binding.load()
distributed = pytest.importorskip("distributed")

from gstcube import cluster  # noqa: E402

JOB = "calibrate(dark=dark.hdr, white=white.hdr) | sam(library.csv) | classify(lowest, limit=0.3)"


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as local,
        distributed.Client(local) as client,
    ):
        yield client


@pytest.fixture
def client(workers, in_empty_folder):
    workers.wait_for_workers(2, timeout=PATIENCE)
    workers.run(os.chdir, Path.cwd())
    Path("scans").mkdir()
    return workers


def record(count):
    """Scans that share the last one's references."""
    scans = {f"s{i}": cubes.scene(seed=i) for i in range(count)}
    for name, cube in scans.items():
        cubes.write(f"scans/{name}.hdr", cube)
    return scans


def names(paths):
    return [path.stem for path in paths]


def run_job(client, ops=JOB, **options):
    return cluster.run_all(client, ops, "scans/*.hdr", "out/%s.hdr", **options)


def test_results_and_progress(client, capsys):
    scans = record(4)
    report = run_job(client)
    assert (report.made, report.skipped) == ([Path(f"out/{s}.hdr").resolve() for s in scans], [])
    assert "4/4" in capsys.readouterr().err
    for name, cube in scans.items():
        cubes.assert_samples(envi.read(f"out/{name}.hdr")[0], reference.apply(JOB, cube))


def test_a_rerun_skips_what_is_finished_and_nothing_else(client):
    scans = record(4)
    run_job(client)
    times = [path.stat().st_mtime_ns for path in sorted(Path("out").glob("s*"))]
    assert names(run_job(client).skipped) == list(scans)
    assert [path.stat().st_mtime_ns for path in sorted(Path("out").glob("s*"))] == times

    Path("out/s0.hdr").unlink()
    os.truncate("out/s1.img", 10)
    cubes.write("scans/s2.hdr", scans["s0"])
    assert names(run_job(client).made) == ["s0", "s1", "s2"]
    assert Path("out/s2.img").read_bytes() == Path("out/s0.img").read_bytes()

    (white,) = set(Path().glob("white.*")) - {Path("white.hdr")}
    white.write_bytes(white.read_bytes())
    assert not run_job(client).skipped
    assert not run_job(client, bad_bands="1").skipped
    assert not run_job(client, JOB.replace("0.3", "0.2"), bad_bands="1").skipped


def test_a_worker_is_killed_midway(client):
    lines, width, bands = 1500, 1024, 256
    for i in range(4):
        Path(f"scans/s{i}.hdr").write_text(
            f"ENVI\nsamples={width}\nlines={lines}\nbands={bands}\ndata type=1\ninterleave=bil\n"
        )
        with Path(f"scans/s{i}.img").open("wb") as file:  # zeros, but for the last line
            file.seek((lines - 1) * width * bands)
            file.write(bytes([i + 1]) * width * bands)
    pids = list(client.run(os.getpid).values())

    def freeze_a_writer():
        os.kill(pids[0], signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{pids[0]}/stat").read_text())
        for path in map(Path.resolve, Path(f"/proc/{pids[0]}/fd").iterdir()):
            is_draft = ".gstcube" in path.parts and path.suffix == ".img"
            if is_draft and 0 < path.stat().st_size < lines * width * 4:
                return path
        os.kill(pids[0], signal.SIGCONT)
        return None

    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_job, client, "math(B1 + 1)")
        draft = wait_until(lambda: running.done() or freeze_a_writer())
        try:
            assert not Path("out", draft.name).exists()
            assert not Path("out", draft.name).with_suffix(".hdr").exists()
        finally:
            os.kill(pids[0], signal.SIGKILL)
        assert names(running.result(PATIENCE).made) == ["s0", "s1", "s2", "s3"]

    for i in range(4):
        expected = np.ones((lines, width, 1))
        expected[-1] += i + 1
        np.testing.assert_array_equal(envi.read(f"out/s{i}.hdr")[0], expected)
    assert [path.suffix for path in Path("out/.gstcube").iterdir()] == [".json"] * 4
    assert not run_job(client, "math(B1 + 1)").made


def test_a_result_without_its_receipt_is_not_finished(client):
    record(2)
    run_job(client)
    Path("out/.gstcube/s0.hdr.json").unlink()
    Path("out/.gstcube/s1.hdr.json").write_text("")
    assert names(run_job(client).made) == ["s0", "s1"]


def test_a_bad_file_stops_no_other(client):
    scans = record(3)
    Path("scans/s1.hdr").write_text("ENVI\n")
    with pytest.raises(ExceptionGroup, match="1 of 3 files") as caught:
        run_job(client)
    assert caught.group_contains(gstcube.FileError, match=r"s1\.hdr")
    cubes.write("scans/s1.hdr", scans["s1"])
    assert names(run_job(client).made) == ["s1"]


def test_warnings_reach_the_caller(client):
    record(1)
    with pytest.warns(gstcube.CubeWarning, match=r"s0\.hdr: convert has saturated"):
        run_job(client, "convert(format=U8, scale=1)")


def test_no_file_is_lost(client):
    record(2)
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    for sources, destination, message in [
        ("scans/*.hdr", "out.hdr", "would both be written"),
        ("scans/*.hdr", "scans/%s.hdr", "both a source and a result"),
        ("scans/*.tif", "out/%s.hdr", "no file matches"),
    ]:
        with pytest.raises(gstcube.FileError, match=message):
            cluster.run_all(client, JOB, sources, destination)
    with pytest.raises(ExceptionGroup) as caught:
        cluster.run_all(client, JOB, ["scans/s0.hdr"], "white.hdr")
    assert caught.group_contains(gstcube.FileError, match="it is an input")
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("old", "new"), [("s0.hdr", "%s.dat"), ("s0.dat", "%s.hdr"), ("s0.img.hdr", "%s.hdr")]
)
def test_another_pair_is_not_spoilt(client, old, new):
    record(1)
    Path("out").mkdir()
    gstcube.run("math(B1)", "scans/s0.hdr", f"out/{old}")
    before = {path: path.read_bytes() for path in Path("out").glob("s*")}
    with pytest.raises(ExceptionGroup) as caught:
        cluster.run_all(client, "snv", "scans/*.hdr", f"out/{new}")
    assert caught.group_contains(gstcube.FileError, match="would spoil")
    assert {path: path.read_bytes() for path in Path("out").glob("s*")} == before


def test_either_file_of_a_pair_is_a_clash(client):
    record(2)
    for results, message in [
        ({"s0": "scans/s1.img", "s1": "out/s1.img"}, "both a source and a result"),
        ({"s0": "out/s.img", "s1": "out/s.raw"}, "would both be written"),
    ]:
        with pytest.raises(gstcube.FileError, match=message):
            cluster.run_all(client, "snv", "scans/*.hdr", lambda s, to=results: to[s.stem])


@pytest.mark.parametrize("suffix", ["hdr", "dat", "img.hdr", "npy", "tif"])
def test_a_rerun_replaces_its_own_result(client, suffix):
    np.save("scans/s.npy", np.ones((2, 2, 2), np.float32))
    for factor in 2, 3:
        (made,) = cluster.run_all(client, f"math({factor}*x)", "scans/*", f"ö [1]/%s.{suffix}").made
        assert np.unique(gstcube.open(made)) == [factor]


def test_a_header_that_is_added_later_is_a_change(client):
    np.save("scans/s.npy", np.full((1, 1, 2), 50, np.uint8))
    cluster.run_all(client, "math(x)", "scans/*.npy", "out/%s.npy")
    Path("scans/s.npy.hdr").write_text("ENVI\nreflectance scale factor = 100\n")
    cluster.run_all(client, "math(x)", "scans/*.npy", "out/%s.npy")
    np.testing.assert_allclose(np.load("out/s.npy"), 0.5)


def test_a_function_names_the_results(client):
    scans = record(1)
    cluster.run_all(client, "math(x)", Path("scans").glob("*.hdr"), lambda s: f"100%d/{s.stem}.npy")
    np.testing.assert_array_equal(np.load("100%d/s0.npy"), scans["s0"].samples)


def test_workers_in_another_folder_read_no_namesake(client):
    record(1)
    Path("other").mkdir()
    Path("other/library.csv").write_bytes(Path("library.csv").read_bytes())
    client.run(os.chdir, Path("other").resolve())
    with pytest.raises(ExceptionGroup) as caught:
        run_job(client, "sam(library.csv)")
    assert caught.group_contains(gstcube.FileError, match="absolute path")
    assert run_job(client, f"sam('{Path('library.csv').resolve()}')").made


def test_workers_spread_over_the_devices(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"test-{os.getpid()}")
    claims = [cluster._claim([0, 1, 2]) for _ in range(4)]
    assert [device for device, _ in claims] == [0, 1, 2, 0]
    claims.pop(1)[1].close()
    claims.append(cluster._claim([0, 1, 2]))
    assert claims[-1][0] == 1
    for _, place in claims:
        place.close()
