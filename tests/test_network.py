"""Streams through gdppay and gdpdepay: over loopback, and cut wherever a client may join."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import envi
from cameras import noise
from harness import ROOT, launch, need_elements
from sharing import PATIENCE, wait_until

RECEIVE = "filesrc location=cut.gdp ! gdpdepay"
HEADER_SIZE = 62


@pytest.fixture(scope="module", autouse=True)
def elements():
    need_elements("gdppay", "tcpserversink")


def documented(element, port=0):
    """The manual's pipeline with `element`, on loopback. Port 0 is any that is free."""
    text = (ROOT / "docs/sharing.md").read_text(encoding="utf-8").replace("\\\n", "")
    line = re.search(rf"^\w+\$ gst-launch-1\.0 (.*{element}.*)", text, re.MULTILINE)[1]
    line, count = re.subn(r"host=\S+ port=\d+", f"host=127.0.0.1 port={port}", line)
    assert count == 1
    return line


def listen(stage, pipeline):
    """Printing the caps would race tcpserversink for gdppay's header: see docs/sharing.md."""
    server = stage.launch(f"-v --exclude=caps {pipeline}")
    return server, wait_until(
        lambda: re.search(r"current-port = ([1-9]\d*)\n", server.output()), server.output
    )[1]


def write_scans(count=3):
    scans = noise((count, 6, 5, 4)).astype("u2")
    for index, scan in enumerate(scans):
        envi.write(f"scan{index}.hdr", scan, tint=index + 1)
    return scans


def record(run, sender):
    """The packets that every client gets first, and those that follow."""
    run(f"{sender} ! gdppay ! filesink location=all.gdp")
    stream, packets = Path("all.gdp").read_bytes(), []
    while stream:
        size = HEADER_SIZE + int.from_bytes(stream[6:10], "big")
        packets.append(stream[:size])
        stream = stream[size:]
    start = next(i for i, packet in enumerate(packets) if b"GstCubeLabel" in packet)
    return packets[:start], packets[start:]


def test_file_arrives_whole(stage):
    cube = noise((300, 320, 61)).astype("u2")
    envi.write("scan.hdr", cube, wavelength=np.linspace(400.1, 1000, 61), tint=2.5)
    Path("out").mkdir()
    server, port = listen(stage, documented("tcpserversrc"))
    launch(documented("tcpclientsink", port))
    assert server.process.wait(PATIENCE) == 0, server.output()
    launch("cudaimagesrc location=scan.hdr ! cudaimagesink location=local.hdr")
    got, header = envi.read("out/scan.hdr")
    assert_array_equal(got, cube)
    assert header == envi.read_header("local.hdr")


def test_clients_come_and_go_and_calibrate_by_exposure(stage):
    envi.write("dark.hdr", np.full((1, 32, 5), 5, "u1"))
    envi.write("white.hdr", np.full((1, 32, 5), 105, "u1"), tint=1)
    camera = (
        "videotestsrc is-live=true pattern=solid-color foreground-color=0xffffffff "
        "! video/x-raw,format=GRAY8,width=32,height=5,framerate=500/1"
    )
    launch(f"{camera.replace('is-live=true', 'num-buffers=1')} ! filesink location=frame.raw")
    level = float(np.fromfile("frame.raw", "u1")[0])
    _, port = listen(stage, documented("tcpserversink").replace("aravissrc", camera))
    for name in ("first", "second"):
        client = stage.launch(documented("tcpclientsrc", port).replace("belt", name))
        data = Path(f"{name}.img")
        wait_until(lambda data=data: data.exists() and data.stat().st_size > 20000, client.output)
        client.process.send_signal(signal.SIGINT)
        assert client.process.wait(PATIENCE) == 0, client.output()
        assert "WARNING" not in client.output()
        assert_allclose(envi.read(f"{name}.hdr")[0], (level - 5) / 100 / 4, rtol=1e-6)


def test_late_client_of_a_server_gets_whole_images(stage):
    scan = write_scans(1)[0]
    _, port = listen(
        stage,
        "cudaimagesrc location=scan0.hdr lines=1 loop=true is-live=true framerate=300/1 ! gdppay "
        "! tcpserversink host=127.0.0.1 port=0",
    )
    for name in "abc":
        launch(
            f"tcpclientsrc host=127.0.0.1 port={port} ! gdpdepay ! cudaimageupload "
            f"! identity eos-after=13 ! cudaimagesink location={name}.hdr"
        )
        assert_array_equal(envi.read(f"{name}.hdr")[0], np.vstack([scan, scan]))


@pytest.mark.parametrize(
    "before", ["", "! cudaimagedownload", "! cudakernelfilter ops=bands(B1..B4)"]
)
@pytest.mark.parametrize("after", ["", "! cudaimageupload", "! queue ! cudaimagedownload"])
def test_each_image_is_calibrated_by_its_exposure(run, before, after):
    scans = write_scans()
    envi.write("white.hdr", np.full((1, 5, 4), 1000, "u2"), tint=6)
    run(
        f"cudaimagesrc location=scan?.hdr lines=4 {before} ! gdppay ! gdpdepay {after} "
        "! cudakernelfilter ops=calibrate(white=white.hdr) ! cudaimagesink location=out.hdr"
    )
    expected = scans / 1000 * 6 / np.array([1, 2, 3])[:, None, None, None]
    assert_allclose(envi.read("out.hdr")[0], np.vstack(expected), rtol=1e-6)


@pytest.mark.parametrize("missed", range(13))
def test_joining_at_every_packet(run, missed):
    """An image is three strips, and a strip is two packets."""
    scans = write_scans()
    header, packets = record(run, "cudaimagesrc location=scan?.hdr lines=2")
    Path("cut.gdp").write_bytes(b"".join(header + packets[missed:]))
    played = run(f"{RECEIVE} ! cudaimagesink location=out.hdr")
    assert_array_equal(envi.read("out.hdr")[0], np.vstack(scans[-(-missed // 6) :]))
    assert not played.warnings


@pytest.mark.parametrize("lost", [[2], [3], [2, 3], [3, 4]])
def test_lost_packets_never_move_lines(run, lost):
    envi.write("scan.hdr", cube := noise((8, 4, 1), "GRAY8").astype("u1"))
    header, packets = record(run, "cudaimagesrc location=scan.hdr lines=2")
    kept = [packet for i, packet in enumerate(packets) if i not in lost]
    Path("cut.gdp").write_bytes(b"".join(header + kept))
    run(f"{RECEIVE} ! cudaimagedownload ! video/x-raw ! filesink location=out.raw")
    cube.reshape(4, -1)[np.array(lost) // 2] = 0
    assert Path("out.raw").read_bytes() == cube.tobytes()


@pytest.mark.parametrize(
    ("kept", "warning"), [(slice(3), "4 lines before"), (slice(1, None), "too late")]
)
def test_part_of_an_image_is_reported(run, kept, warning):
    write_scans(1)
    header, packets = record(run, "cudaimagesrc location=scan0.hdr lines=2")
    Path("cut.gdp").write_bytes(b"".join(header + packets[kept]))
    (said,) = run(f"{RECEIVE} ! cudaimageupload ! fakesink").warnings
    assert warning in said


def test_caps_change_and_a_relay(run):
    envi.write("a1.hdr", first := noise((3, 4, 2)).astype("u2"))
    envi.write("a2.hdr", second := noise((5, 2, 3)).astype("f4"), "bsq")
    run(
        "cudaimagesrc location=a?.hdr lines=2 ! gdppay ! gdpdepay ! gdppay ! gdpdepay "
        "! cudaimagesink location=%s-copy.hdr"
    )
    assert_array_equal(envi.read("a1-copy.hdr")[0], first)
    assert_array_equal(envi.read("a2-copy.hdr")[0], second)


def test_on_to_other_processes(run, stage):
    scans = write_scans()
    header, packets = record(run, "cudaimagesrc location=scan?.hdr lines=2")
    Path("cut.gdp").write_bytes(b"".join(header + packets))
    stage.launch(f"{RECEIVE} ! cubeipcsink address=./belt")
    run("cubeipcsrc address=./belt ! gdppay ! gdpdepay ! cudaimagesink location=%s-copy.hdr")
    assert_array_equal(envi.read("scan2-copy.hdr")[0], scans[2])


def test_other_receivers_get_the_plain_samples(run):
    scan = write_scans(1)[0]
    run("cudaimagesrc location=scan0.hdr lines=2 ! gdppay ! gdpdepay ! filesink location=out.raw")
    assert Path("out.raw").read_bytes() == envi.pack(scan, "bil")
