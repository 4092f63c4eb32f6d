"""Video in memory:CUDAMemory: with a mock of libgstcuda, and with nvcodec itself on a GPU."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import envi
from cameras import demosaic, noise, source
from harness import BUILD, Runner, execute, launch, launch_error, words, wrapped

CUDA = "'video/x-raw(memory:CUDAMemory)'"
RAW = "filesink location=out.raw"
TAP = "identity name=tap"
MOCK = {
    "LD_LIBRARY_PATH": os.pathsep.join(
        filter(None, [str(BUILD / "tests/rival"), os.environ.get("LD_LIBRARY_PATH")])
    )
}
# The luma's type, and the samples of chroma for every four of it.
YUV = {
    "NV12": ("u1", 2),
    "I420": ("u1", 2),
    "Y444": ("u1", 8),
    "P010_10LE": ("u2", 2),
    "P016_LE": ("u2", 2),
    "Y444_16LE": ("u2", 8),
}


@pytest.fixture(scope="module")
def mocked():
    with Runner(MOCK) as runner:
        yield runner


@pytest.fixture(scope="module")
def nvcodec(device):
    ask = ["gst-inspect-1.0", "--exists", "--atleast-version=1.24", "cudaupload"]
    if device == "host" or execute(ask, check=False).status:
        pytest.skip("needs a GPU, and nvcodec from GStreamer 1.24 or later")


def write_image(shape=(10, 13, 3), dtype="u1", layout="bil"):
    envi.write("in.hdr", cube := noise(shape).astype(dtype), layout)
    return cube


def read_pictures(like, alignment):
    row = like[0].nbytes
    rows = np.fromfile("out.raw", "u1").reshape(-1, -(-row // alignment) * alignment)
    return rows[:, :row].copy().view(like.dtype).reshape(-1, *like.shape)


def yuv_source(form, shape=(3, 6, 40), features=""):
    """Gives the frames' luma, and a pipeline that plays them."""
    dtype, chroma = YUV[form]
    count, height, width = shape
    planes = noise((count, height * (4 + chroma) // 4, width)).astype(dtype)
    planes.tofile("frames.raw")
    return planes[:, :height], (
        f"filesrc location=frames.raw blocksize={planes[0].nbytes} "
        f"! 'video/x-raw{features},format={form},width={width},height={height},framerate=10/1'"
    )


def belt(lines):
    """Gives a pipeline that shows a waterfall, and its pictures."""
    frames = noise((11, 3, 5), "GRAY8")
    padded = np.pad(frames.transpose(0, 2, 1), [(4, 0), (0, 0), (0, 0)]).astype("u1")
    return (
        f"{source(frames, 'GRAY8')} lines={lines} "
        "! cudaimagedownload waterfall=4 waterfall-rate=0/1",
        np.array([padded[end : end + 4] for end in [*range(lines, 11, lines), 11]]),
    )


@pytest.mark.parametrize("lines", [0, 3])
@pytest.mark.parametrize("layout", envi.LAYOUTS)
@pytest.mark.parametrize(("dtype", "bands"), [("u1", 1), ("u2", 1), ("u1", 3)])
def test_pictures_in_wide_rows(mocked, dtype, bands, layout, lines):
    cube = write_image((10, 13, bands), dtype, layout)
    mocked(f"cudaimagesrc location=in.hdr lines={lines} ! cudaimagedownload ! {CUDA} ! {RAW}")
    assert_array_equal(read_pictures(cube, 512), [cube])


@pytest.mark.parametrize("lines", [1, 3, 7])
def test_waterfall(mocked, lines):
    pipeline, pictures = belt(lines)
    mocked(f"{pipeline} ! {CUDA} ! {RAW}")
    assert_array_equal(read_pictures(pictures[0], 512), pictures)


def test_lines_that_never_come_are_black(mocked):
    cube = write_image()
    mocked(
        "cudaimagesrc location=in.hdr lines=4 loop=true num-buffers=4 ! cudaimagedownload "
        f"! {CUDA} ! {RAW}"
    )
    assert_array_equal(read_pictures(cube, 512), [cube, cube * (np.arange(10) < 4)[:, None, None]])


def test_there_and_back(mocked):
    cube = write_image((10, 13, 1), "u2")
    mocked(
        f"cudaimagesrc location=in.hdr ! cudaimagedownload ! {CUDA} "
        "! cudaimageupload mode=bands bands=1 ! cudaimagesink location=out.npy"
    )
    assert_array_equal(np.load("out.npy"), cube)


@pytest.mark.parametrize(
    "after", ["videoconvert", "'video/x-raw(memory:CUDAMemory);video/x-raw'", "'video/x-raw(ANY)'"]
)
def test_plain_video_where_either_would_do(mocked, after):
    cube = write_image()
    mocked(f"cudaimagesrc location=in.hdr ! cudaimagedownload ! {after} ! {RAW}")
    assert_array_equal(read_pictures(cube, 4), [cube])


@pytest.mark.parametrize("form", YUV)
def test_luma_is_the_camera(run, form):
    luma, camera = yuv_source(form, features="(memory:CUDAMemory)")
    run(f"{camera} ! cudaimageupload ! cudaimagesink location=out.npy")
    assert_array_equal(np.load("out.npy"), luma.transpose(0, 2, 1))


def test_refusals_name_the_cure():
    write_image((2, 2, 1))
    start = "cudaimagesrc location=in.hdr ! cudaimagedownload"
    assert "colorize" in launch_error(
        f"{start} ! {CUDA} ! fakesink", env={**MOCK, "MOCK_NO_GREY": 1}
    )
    assert "cudaconvertscale" in launch_error(f"{start} ! {CUDA},width=7 ! fakesink", env=MOCK)


def test_without_the_library():
    write_image()
    Path("libgstcuda-1.0.so.0").touch()
    path = os.pathsep.join([".", os.environ.get("LD_LIBRARY_PATH", ".")])
    error = launch_error(
        f"cudaimagesrc location=in.hdr ! cudaimagedownload ! {CUDA} ! fakesink",
        env={"LD_LIBRARY_PATH": path},
    )
    assert "gst-plugins-bad 1.24" in error


@pytest.mark.parametrize("kind", ["U8,bands=3,layout=bsq", "U16,bands=1,layout=bip"])
def test_drawing_compiles_for_a_gpu(nvrtc, kind):
    caps = f"video/x-cube,format={kind},width=13,height=0"
    assert int(execute([BUILD / "tests/unpacker", "sm_90", caps, "up"]).stdout) > 0


def stand_by(role, pipeline):
    result = execute(wrapped(BUILD / "tests/bystander", role, *words(pipeline)))
    return json.loads(result.stdout)


@pytest.mark.parametrize("layout", envi.LAYOUTS)
@pytest.mark.parametrize("between", ["", "! queue", "! tee ! queue"])
def test_nvcodec_downloads_our_pictures(nvcodec, run, layout, between):
    cube = write_image((70, 333, 3), layout=layout)
    run(
        f"cudaimagesrc location=in.hdr lines=32 loop=true num-buffers=15 ! cudaimagedownload "
        f"! {CUDA} {between} ! cudadownload ! video/x-raw ! {RAW}"
    )
    assert_array_equal(read_pictures(cube, 4), [cube] * 5)


def test_nvcodec_converts_a_waterfall(nvcodec, run):
    pipeline, pictures = belt(3)
    run(f"{pipeline} ! cudaconvert ! cudadownload ! video/x-raw,format=BGR ! {RAW}")
    assert_array_equal(read_pictures(pictures[0], 4), pictures[..., ::-1])


@pytest.mark.parametrize("where", ["auto", "host"])
@pytest.mark.parametrize("form", YUV)
def test_nvcodec_uploads_our_camera(nvcodec, run, form, where):
    luma, camera = yuv_source(form, (9, 12, 200))
    run(
        f"{camera} ! cudaupload ! cudaimageupload mode=mosaic bands=4 device={where} "
        "! cudaimagesink location=out.npy"
    )
    assert_array_equal(np.load("out.npy"), demosaic(luma, 2))


def test_nvcodec_takes_pictures_from_the_host_device(nvcodec, run):
    cube = write_image()
    run(
        f"cudaimagesrc location=in.hdr device=host ! cudaimagedownload ! {CUDA} ! cudadownload "
        f"! video/x-raw ! {RAW}"
    )
    assert_array_equal(read_pictures(cube, 4), [cube])


@pytest.mark.parametrize("role", ["watch", "share"])
def test_nvcodec_both_ways_without_the_host(nvcodec, role):
    """Only what enters and leaves the pipeline is staged, and that by nvcodec."""
    luma, camera = yuv_source("Y444", (20, 3, 1000))
    seen = stand_by(
        role,
        f"{camera} ! cudaupload ! {TAP} ! cudaimageupload ! cudaimagedownload waterfall=0 "
        f"! {CUDA} ! cudadownload ! video/x-raw ! {RAW}",
    )
    assert_array_equal(read_pictures(luma[0].T[None], 4)[:, 0], luma.transpose(0, 2, 1))
    assert (seen["frames"], seen["staged"]) == (20, 0)
    assert seen["in-primary"] == (20 if role == "share" else 0)


def test_nvcodec_never_maps_a_picture_on_the_host(nvcodec):
    _, camera = yuv_source("Y444", (20, 3, 1000))
    seen = stand_by(
        "watch",
        f"{camera} ! cudaupload ! cudaimageupload ! cudaimagedownload waterfall=0 ! {CUDA} ! {TAP} "
        "! fakesink",
    )
    assert (seen["frames"], seen["downloaded"], seen["staged"]) == (20, 0, 0)


def test_nvcodec_gets_our_context_where_it_has_none(nvcodec):
    write_image()
    seen = stand_by(
        "watch", f"cudaimagesrc location=in.hdr ! cudaimagedownload ! {CUDA} ! {TAP} ! fakesink"
    )
    assert (seen["in-primary"], seen["downloaded"]) == (1, 0)


def test_nvcodec_writes_late(nvcodec):
    _, camera = yuv_source("Y444", (8, 6, 40))
    seen = stand_by(
        "write", f"{camera} ! cudaupload ! {TAP} ! cudaimageupload ! cudaimagesink location=out.npy"
    )
    assert seen["frames"] == 8
    assert_array_equal(np.load("out.npy"), np.arange(8)[:, None, None] * np.ones((40, 6)))


@pytest.mark.parametrize("after", ["", "! cudaconvert ! cudadownload ! video/x-raw,format=BGR"])
def test_nvcodec_reads_late(nvcodec, after):
    frames = noise((8, 3, 16), "GRAY8")
    seen = stand_by(
        "read",
        f"{source(frames, 'GRAY8')} ! cudaimagedownload waterfall=0 ! {CUDA} ! {TAP} {after} "
        "! fakesink async=false",
    )
    assert_array_equal(seen["bytes"], frames[:, 0, 0])


def test_nvcodec_changes_no_plain_pipeline(nvcodec):
    cube = write_image()
    launch(f"cudaimagesrc location=in.hdr ! cudaimagedownload ! cudaupload ! video/x-raw ! {RAW}")
    assert_array_equal(read_pictures(cube, 4), [cube])
    _, camera = yuv_source("NV12")
    results = []
    for between in ("", "! cudaupload ! cudadownload"):
        launch(f"{camera} {between} ! videoconvert ! cudaimageupload ! {RAW}")
        results.append(Path("out.raw").read_bytes())
    assert results[0] == results[1]
