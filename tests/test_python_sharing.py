"""gstcube.connect and gstcube.Publisher, with each other and with the elements."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import binding
import cubes
import envi
import reference
from binding import DEVICE, laid_out
from harness import execute, launch
from sharing import ADDRESS, PATIENCE, wait_until

gstcube = binding.load()


def filled(value, shape=(4, 8, 3)):
    return np.full(shape, value, np.float32)


def values(frames):
    return [np.unique(frame).item() for frame in frames]


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as threads:
        yield threads


@pytest.fixture
def pair():
    """Makes a publisher and its consumer, in this process."""
    made = []

    def make(leaky=False, **options):
        out = gstcube.Publisher(ADDRESS, **options)
        frames = gstcube.connect(ADDRESS, leaky=leaky, timeout=PATIENCE)
        wait_until(lambda: out.counters["consumers"])
        made.extend([frames, out])
        # The first frame's memory is on trial until its consumer has answered.
        out.send(filled(-1))
        next(frames)
        return out, frames

    yield make
    for side in made:
        side.close()


def share_file(stage, *properties):
    line = ["cudaimagesrc", "location=scan.hdr", *properties, "!", "cudaipcsink"]
    return stage.start(["gst-launch-1.0", *line, f"address={ADDRESS}"])


@pytest.mark.parametrize("layout", ["bip", "bil", "bsq"])
def test_strips_from_a_pipeline(stage, layout):
    cube = cubes.scene(layout=layout)
    cubes.write("scan.hdr", cube)
    share_file(stage, "lines=2")
    connection = gstcube.connect(ADDRESS, timeout=PATIENCE)
    frames = list(connection)
    np.testing.assert_array_equal(np.concatenate(frames), cube.samples)
    assert [(f.number, f.first_line, f.height) for f in frames] == [(0, 0, 5), (1, 2, 5), (2, 4, 5)]
    assert (frames[0].layout, frames[0].device) == (layout, DEVICE)
    assert Path(frames[0].source).name == "scan.hdr"
    np.testing.assert_array_equal(frames[0].wavelengths, cube.wavelengths)
    assert (connection.counters["frames"], connection.counters["copies"]) == (3, 0)


def test_ops_on_strips(stage):
    cube = cubes.scene((6, 8, 24))
    cubes.write("scan.hdr", cube)
    envi.write("white.hdr", np.arange(1, 6 * 8 * 24 + 1, dtype="u2").reshape(6, 8, 24), "bip")
    share_file(stage, "lines=1")
    frames = list(gstcube.connect(ADDRESS, timeout=PATIENCE))

    per_pixel = "calibrate(white=white.hdr)"
    results = np.concatenate(list(map(gstcube.Ops(per_pixel), frames)))
    cubes.assert_samples(results, reference.apply(per_pixel, cube))

    binned = gstcube.Ops("bin(y=3)")
    with pytest.raises(gstcube.FrameError, match=r"Ops\.map"):
        binned(frames[0])
    expected = cube.samples.reshape(2, 3, 8, 24).mean(1)
    np.testing.assert_allclose(np.concatenate(list(binned.map(frames))), expected, rtol=1e-5)


@pytest.mark.parametrize("endless", [False, True])
def test_to_a_pipeline(pool, endless):
    cube = cubes.scene()
    recorded = pool.submit(launch, f"cudaipcsrc address={ADDRESS} ! cudaimagesink location=out.hdr")
    with gstcube.Publisher(ADDRESS, endless=endless) as out:
        for line in laid_out(cube.samples, "bil"):
            out.send(line[None], wavelengths=cube.wavelengths, timeout=PATIENCE)
    assert not recorded.result().warnings
    result = reference.read_cube("out.hdr")
    np.testing.assert_array_equal(result.samples, cube.samples)
    np.testing.assert_array_equal(result.wavelengths, cube.wavelengths)


def test_what_is_said_of_a_frame_arrives(pair):
    out, frames = pair(endless=True)
    out.send(filled(1), number=70, exposure=2.5, capture_time=10**18, band_names=list("aµc"))
    out.send(filled(2, (1, 5, 2)).astype("u2"), bad_bands=[True, False], scale=10, no_data=0)
    first, second = next(frames), next(frames)
    assert (first.number, first.exposure, first.capture_time) == (70, 2.5, 10**18)
    assert (first.band_names, first.first_line, first.height) == (("a", "µ", "c"), 4, 0)
    assert (second.number, second.exposure, second.capture_time) == (71, None, None)
    assert (second.shape, second.dtype, second.scale, second.no_data) == ((1, 5, 2), "u2", 10, 0)
    assert (second.bad_bands.tolist(), second.first_line) == ([True, False], 8)


def test_numbers_may_be_numpys(pair):
    out, frames = pair()
    out.send(np.ones((1, 1, 1), np.uint8), number=np.int64(9), capture_time=np.uint64(7))
    frame = next(frames)
    assert (frame.number, frame.capture_time) == (9, 7)


def test_an_array_can_be_reused_at_once(pair):
    out, frames = pair()
    array = filled(0)
    for i in range(5):
        array[:] = i
        out.send(array)
    assert values(next(frames) for _ in range(5)) == [0, 1, 2, 3, 4]
    assert out.counters["copies"] == out.counters["frames"]


def test_a_result_is_shared_without_a_copy_and_is_then_read_only(pair):
    out, frames = pair(backend="memfd" if DEVICE == "host" else "auto")
    result, before = gstcube.Ops("math(x + 1)")(filled(1)), out.counters["copies"]
    out.send(result)
    assert (out.counters["copies"], result.read_only) == (before, True)
    assert values([next(frames)]) == [2]


def test_a_frame_that_can_be_written_is_copied(pair):
    out, frames = pair(device="host")
    frame = gstcube.Frame(filled(1), device="host")
    array = np.asarray(frame)
    out.send(frame)
    array[:] = 2
    assert values([next(frames)]) == [1]


def test_frames_are_read_only(pair):
    out, frames = pair(device="host")
    out.send(filled(1))
    frame = next(frames)
    for array in np.asarray(frame), np.from_dlpack(frame):
        assert array.ctypes.data == frame.address
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    np.asarray(frame.copy())[:] = 2
    assert values([frame]) == [1]


@pytest.mark.parametrize("keep", [np.asarray, np.from_dlpack])
def test_an_array_keeps_its_frame(pair, keep):
    out, frames = pair(device="host", max_backlog=1)
    large = (64, 64, 64)
    kept = []
    for i in range(4):
        out.send(filled(i, large), timeout=PATIENCE)
        kept.append(keep(next(frames))[1:])
    with pytest.raises(TimeoutError):
        out.send(filled(4, large), timeout=0.2)
    kept.pop()
    for _ in range(20):
        out.send(filled(4, large), timeout=PATIENCE)
        assert values([next(frames)]) == [4]
    frames.close()
    assert values(kept) == [0, 1, 2]


def test_a_leaky_consumer_gets_the_newest(pair):
    out, frames = pair(leaky=True, device="host")
    for i in range(10):
        out.send(filled(i))
    assert values([next(frames)]) == [9]
    assert frames.counters["dropped"] == 9


def test_keeping_frames_of_a_leaky_stream_is_an_error():
    program = f"""
        with gstcube.Publisher("{ADDRESS}", live=True) as out:
            frames, kept = gstcube.connect("{ADDRESS}", leaky=True), []
            while not out.counters["consumers"]:
                pass
            while True:
                out.send(np.ones((1, 1, 1), "u1"))
                kept.append(next(frames))
    """
    assert "holds 4 frames" in execute(binding.command(program), check=False).stderr


def test_keeping_a_whole_backlog_is_a_warning(pair):
    out, frames = pair(max_backlog=1)
    kept = []
    for i in range(4):
        out.send(filled(i, (64, 64, 64)))
        kept.append(next(frames))
    with pytest.warns(gstcube.CubeWarning, match=r"holds 4.*copy"), pytest.raises(TimeoutError):
        frames.receive(3)


def test_timeouts(pair):
    with pytest.raises(TimeoutError, match=r"no producer appeared at \./none"):
        gstcube.connect("./none", timeout=0.1)
    with gstcube.Publisher("./lonely") as lonely, pytest.raises(TimeoutError, match="no consumer"):
        lonely.send(filled(0), timeout=0.1)
    out, frames = pair()
    with pytest.raises(TimeoutError, match="no frame"):
        frames.receive(0)
    out.send(filled(3))
    assert values([frames.receive()]) == [3]


def test_a_live_publisher_waits_for_no_one():
    with gstcube.Publisher(ADDRESS, live=True) as out:
        out.send(filled(0), timeout=0)
    assert (out.counters["frames"], out.counters["dropped"]) == (0, 1)
    with pytest.raises(ValueError, match="closed"):
        out.send(filled(0))


def test_an_address_is_taken_until_it_is_closed():
    with gstcube.Publisher(ADDRESS) as first, pytest.raises(gstcube.Error, match="belt"):
        gstcube.Publisher(ADDRESS)
    gstcube.Publisher(ADDRESS).close()
    first.close()
    with pytest.raises(ValueError, match="not a backend"):
        gstcube.Publisher(ADDRESS, backend="fast")


def test_another_thread_runs_meanwhile_and_can_close(pair, pool):
    _, frames = pair()
    waiting = pool.submit(list, frames)
    wait_until(waiting.running)
    time.sleep(0.1)
    frames.close()
    assert waiting.result(PATIENCE) == []


def test_threads_share_both_ends(pair, pool):
    out, frames = pair()
    takers = [pool.submit(values, frames) for _ in range(2)]
    senders = [
        threading.Thread(
            target=lambda first=first: [out.send(filled(first + i)) for i in range(200)]
        )
        for first in (0, 200)
    ]
    for step in threading.Thread.start, threading.Thread.join:
        for sender in senders:
            step(sender)
    out.close()
    assert sorted(value for taker in takers for value in taker.result()) == list(range(400))


def publish(stage, ending):
    program = f"""
        import os, sys
        with gstcube.Publisher("{ADDRESS}") as out:
            for i in range(3):
                out.send(np.full((1, 2, 3), i, "u1"))
            sys.stdin.readline()
            {ending}
    """
    return binding.start(stage, program)


@pytest.mark.parametrize("ending", ["os._exit(1)", "1 / 0", "sys.exit(1)"])
def test_a_failed_producer_is_not_an_end(stage, ending):
    producer, frames = publish(stage, ending), gstcube.connect(ADDRESS, timeout=PATIENCE)
    assert values(next(frames) for _ in range(3)) == [0, 1, 2]
    producer.process.stdin.close()
    with pytest.raises(gstcube.PeerError, match="died, or failed"):
        next(frames)


@pytest.mark.parametrize("ending", ["pass", "raise KeyboardInterrupt", "sys.exit()"])
def test_an_orderly_end(stage, ending):
    producer, frames = publish(stage, ending), gstcube.connect(ADDRESS, timeout=PATIENCE)
    assert values(next(frames) for _ in range(3)) == [0, 1, 2]
    producer.process.stdin.close()
    assert list(frames) == []


@pytest.mark.parametrize(("ending", "fails"), [("pass", False), ("1 / 0", True)])
def test_a_publisher_that_is_never_closed(stage, ending, fails):
    program = f"""
        out = gstcube.Publisher("{ADDRESS}")
        out.send(np.ones((1, 1, 1), "u1"))
        input()
        {ending}
    """
    producer, frames = binding.start(stage, program), gstcube.connect(ADDRESS, timeout=PATIENCE)
    next(frames)
    producer.process.stdin.write(b"\n")
    with pytest.raises(gstcube.PeerError if fails else StopIteration):
        next(frames)
    producer.process.wait(PATIENCE)
    assert not Path(ADDRESS).exists()


def test_reconnecting(stage):
    producer = publish(stage, "pass")
    frames = gstcube.connect(ADDRESS, timeout=PATIENCE, reconnect=True)
    assert values(next(frames) for _ in range(3)) == [0, 1, 2]
    producer.kill()
    with (
        pytest.warns(gstcube.CubeWarning, match="waiting for the next"),
        pytest.raises(TimeoutError),
    ):
        frames.receive(0.1)
    publish(stage, "pass").process.stdin.close()
    assert values(frames) == [0, 1, 2]


WAITS = {
    "for a producer": ("", "gstcube.connect('./none')"),
    "for a frame": (
        "out = gstcube.Publisher('./idle'); frames = gstcube.connect('./idle')",
        "next(frames)",
    ),
    "for a consumer": ("out = gstcube.Publisher('./idle')", "out.send(np.ones((1, 1, 1), 'u1'))"),
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c(stage, wait):
    side = binding.start(
        stage,
        """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        gstcube.Frame(np.ones((1, 1, 1), "u1"))
        {}
        print(flush=True)
        {}
        """.format(*WAITS[wait]),
    )
    side.process.stdout.readline()
    time.sleep(0.2)
    side.process.send_signal(signal.SIGINT)
    assert side.process.wait(PATIENCE) == -signal.SIGINT
    assert "KeyboardInterrupt" in side.output()


def test_a_forked_child_leaves_the_stream_alone():
    program = f"""
        import os
        out = gstcube.Publisher("{ADDRESS}")
        frames = gstcube.connect("{ADDRESS}", timeout={PATIENCE})
        out.send(np.full((1, 1, 1), 7, "u1"))
        kept = next(frames)
        if os.fork() == 0:
            del kept, frames
            raise SystemExit
        assert os.wait()[1] == 0
        for i in range(50):
            out.send(np.full((1, 1, 1), i, "u1"))
            assert np.asarray(next(frames)).item() == i
        print(np.asarray(kept).item(), os.path.exists("{ADDRESS}"))
    """
    done = execute(binding.command(program))
    assert done.stdout == "7 True\n"
    assert "Error" not in done.stderr
