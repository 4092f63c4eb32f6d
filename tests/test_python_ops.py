"""gstcube.Ops and gstcube.Frame, with NumPy."""

import ctypes
import gc
import importlib.util
import mmap
import pickle
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import binding
import cubes
import envi
import reference
from binding import DEVICE, laid_out
from harness import execute, sanitizer_loader

gstcube = binding.load()

JOB = "calibrate(dark=dark.hdr, white=white.hdr) | sam(library.csv) | classify(lowest, limit=0.3)"
LAYOUTS = ["bip", "bil", "bsq"]
rng = np.random.default_rng(0)


def apply(ops, array, **description):
    return np.asarray(gstcube.Ops(ops)(array, **description))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_main_job(layout):
    cube = cubes.scene(layout=layout)
    labels = gstcube.Ops(JOB)(laid_out(cube.samples, layout), wavelengths=cube.wavelengths)
    cubes.assert_samples(np.asarray(labels), reference.apply(JOB, cube))
    assert (labels.shape, labels.dtype, labels.device) == ((5, 37, 1), np.uint8, DEVICE)
    assert labels.class_names[1:] == ("m0", "m1", "m2", "m3", "m4")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read_in_place_and_kept(layout):
    samples = laid_out(rng.random((4, 9, 6), np.float32), layout)
    ops = gstcube.Ops("math(2 * x)", device="host")
    result = ops(samples)
    assert (result.layout, ops.copies) == (layout, 0)
    assert np.asarray(result).strides == samples.strides
    np.testing.assert_array_equal(result, 2 * samples)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "i4", "f2", "f4", "f8", ">u2", ">f4"])
def test_formats(dtype):
    samples = rng.integers(100, size=(3, 5, 4)).astype(dtype)
    np.testing.assert_array_equal(apply("math(x + 1)", samples), samples + 1)


def unaligned(samples):
    room = np.zeros(samples.nbytes + 1, np.uint8)[1:].view(samples.dtype).reshape(samples.shape)
    room[:] = samples
    return room


def in_records(samples):
    records = np.zeros(samples.shape, "f4,u1")
    records["f0"] = samples
    return records["f0"]


VIEWS = {
    "window": lambda a: a[1:-1, 2:-2],
    "later lines": lambda a: a[1:],
    "every other band": lambda a: a[..., ::2],
    "reversed": lambda a: a[::-1, :, ::-1],
    "transposed": lambda a: a.transpose(1, 0, 2),
    "Fortran": np.asfortranarray,
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "one pixel": lambda a: a[2:3, 3:4],
    "one band": lambda a: a[..., 1:2],
    "unaligned": unaligned,
    "records": in_records,
    "lists": lambda a: a.tolist(),
}


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(view):
    array = VIEWS[view](rng.random((6, 7, 5), np.float32))
    np.testing.assert_array_equal(apply("math(2 * x)", array), 2 * np.array(array))


class Foreign:
    """An array of a library that has only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("view", ["later lines", "window", "transposed"])
def test_dlpack_in(view):
    array = VIEWS[view](rng.random((6, 7, 5), np.float32))
    np.testing.assert_array_equal(apply("math(2 * x)", Foreign(array)), 2 * array)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "ops", ["snv", "bin(x=2, y=2)", "mean", "rx", "badpixels", "rgb(B1, B2, B3)"]
)
def test_nothing_is_read_past_the_end(layout, ops):
    samples = rng.integers(1, 200, (8, 10, 3), np.uint8)
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(guard, mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE - samples.size
    last = np.ndarray(samples.shape, np.uint8, pages, start, laid_out(samples, layout).strides)
    last[:] = samples
    chain = gstcube.Ops(ops, device="host")
    np.testing.assert_array_equal(chain(last), chain(laid_out(samples, layout)))
    assert chain.copies == 0


def test_a_mask_is_no_data():
    samples = np.ma.masked_equal(np.array([[[1, 7, 3]]], np.uint16), 7)
    np.testing.assert_array_equal(apply("math(x)", samples), [[[1, np.nan, 3]]])


def test_a_mask_is_found_in_a_list_or_a_wrapper():
    samples = np.ma.masked_equal(np.array([[[1, 7]], [[7, 3]]], np.uint16), 7)

    class Variable:
        def __array__(self, dtype=None, copy=None):
            return samples

    for given in list(samples), Variable():
        np.testing.assert_array_equal(apply("math(x)", given), [[[1, np.nan]], [[np.nan, 3]]])


def test_a_tensor_without_samples_is_refused():
    program = """
        import torch
        tensor = torch.ones(2, 2, 2)
        gstcube.Ops("snv")(torch.masked.masked_tensor(tensor, tensor > 0))
    """
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    assert "in locate" in execute(binding.command(program), check=False).stderr


def test_a_call_is_not_mistaken_for_the_last():
    torch = pytest.importorskip("torch")
    ops, nm = gstcube.Ops("math(R500 + 1)"), np.array([500.0, 600, 700])
    tensor = torch.arange(27.0, device="cpu" if DEVICE == "host" else DEVICE).reshape(3, 3, 3)

    def check(array, band):
        for _ in range(3):
            np.testing.assert_array_equal(ops(array, wavelengths=nm), array[..., [band]].cpu() + 1)

    for other in tensor * 2, tensor.mT, tensor[:2], tensor[1:], tensor.int(), tensor.cpu():
        check(tensor, 0)
        check(other, 0)
    nm -= 100
    check(tensor.cpu(), 1)
    assert ops(tensor.cpu(), wavelengths=nm, exposure=5).exposure == 5
    with pytest.raises(gstcube.OpsError, match="wavelengths"):
        ops(tensor.cpu())


@pytest.mark.parametrize("file", ["white.hdr", "camera.hdr"])
def test_calls_in_a_row_on_a_tensor_notice_a_changed_file(file):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor([[[2.0, 4.0]]], device="cpu" if DEVICE == "host" else DEVICE)
    ops = gstcube.Ops("calibrate(white=white.hdr) | bands(R500)")
    envi.write("white.hdr", np.ones((1, 1, 2), np.float32), "bil")
    envi.write("camera.hdr", np.ones((1, 1, 2), np.float32), "bil", wavelength=[500, 600])
    assert [np.asarray(ops(tensor, wavelengths="camera.hdr")).item() for _ in range(3)] == [2] * 3
    more = {"wavelength": [400, 500]} if file == "camera.hdr" else {}
    envi.write(file, np.full((1, 1, 2), 0.5, np.float32), "bil", **more)
    time.sleep(0.002)
    assert np.asarray(ops(tensor, wavelengths="camera.hdr")).item() == 4


@pytest.mark.parametrize("micrometres", [[0.45, 0.55, 0.65], "0.45..0.65"])
def test_micrometres_are_not_taken_for_nm(micrometres):
    np.save("plain.npy", samples := rng.random((4, 4, 3), np.float32))
    with pytest.raises(gstcube.FrameError, match=r"0\.45\.\.0\.65 must be in nm"):
        gstcube.Ops("rgb")(samples, wavelengths=micrometres)
    with pytest.raises(gstcube.FrameError, match="must be in nm"):
        gstcube.run("snv", "plain.npy", "out.hdr", wavelengths=micrometres)
    assert not Path("out.hdr").exists()


def test_bad_bands_of_a_frame():
    frame = gstcube.Frame(np.ones((1, 1, 3), np.uint8), bad_bands="1")
    assert gstcube.Frame(frame, bad_bands="2").bad_bands.tolist() == [True, True, False]
    mask = [False, True, False]
    assert gstcube.Frame(frame, bad_bands=mask).bad_bands.tolist() == mask


def test_description():
    samples = np.array([[[100, 200, 9999, 400], [-1, 300, 9999, 500]]], np.int16)
    nm = [500, 600, 700, 800]
    said = {"wavelengths": nm, "fwhm": [9] * 4, "no_data": -1, "scale": 100}
    for bad in [False, False, True, False], np.array(nm) == 700, "3", "650..750nm":
        result = gstcube.Ops("bands(good) | math(x)")(samples, bad_bands=bad, **said)
        np.testing.assert_allclose(result, [[[1, 2, 4], [np.nan, 3, 5]]], rtol=1e-6)
        assert result.wavelengths.tolist() == [500, 600, 800]
        assert result.fwhm.tolist() == [9, 9, 9]

    result = gstcube.Ops("math(sum=a + b)")(samples[..., :2], band_names=["a", "b"])
    assert (result.band_names, np.asarray(result).tolist()) == (("sum",), [[[300], [299]]])


def test_wavelengths_as_text_or_a_file():
    cube = cubes.scene()
    for text in "400..975", "white.hdr", Path("white.hdr"):
        frame = gstcube.Frame(cube.samples, wavelengths=text)
        np.testing.assert_allclose(frame.wavelengths, cube.wavelengths)


@pytest.mark.parametrize("kind", [np.array, list])
def test_wavelengths_that_change_in_place(kind):
    ops, nm = gstcube.Ops("bands(R600)"), kind([500.0, 600.0])
    samples = np.array([[[1, 2]]], np.uint8)
    assert np.asarray(ops(samples, wavelengths=nm)).item() == 2
    nm[:] = 600.0, 700.0
    assert np.asarray(ops(samples, wavelengths=nm)).item() == 1


def test_files_are_read_once_for_a_shape():
    cube, ops = cubes.scene(), gstcube.Ops(JOB)
    first = ops(cube.samples, wavelengths=cube.wavelengths)
    Path("library.csv").unlink()
    np.testing.assert_array_equal(ops(cube.samples.copy(), wavelengths=cube.wavelengths + 0), first)


@pytest.mark.parametrize("use", [lambda ops, x: ops(x), lambda ops, x: next(ops.map([x]))])
def test_a_reference_that_is_taken_again(use):
    ops = gstcube.Ops("calibrate(white=white.hdr)")
    frame = gstcube.Frame(np.full((2, 2, 3), 50, np.uint16))
    for level in 100, 200, 250, 500:
        envi.write("white.hdr", np.full((1, 2, 3), level, np.uint16), "bil")
        np.testing.assert_allclose(use(ops, frame), 50 / level, rtol=1e-6)


def test_a_file_of_wavelengths_that_changes():
    ops, samples = gstcube.Ops("bands(R600)"), np.array([[[1, 2]]], np.uint8)
    for nm, expected in ("500, 600", 2), ("600, 700", 1):
        Path("nm.hdr").write_text(f"ENVI\nbands = 2\nwavelength = {{{nm}}}\n")
        assert np.asarray(ops(samples, wavelengths="nm.hdr")).item() == expected


def test_exposure():
    envi.write("white.hdr", np.full((1, 2, 3), 100, np.uint16), "bil", tint=10)
    ops, samples = gstcube.Ops("calibrate(white=white.hdr)"), np.full((2, 2, 3), 50, np.uint16)
    np.testing.assert_allclose(ops(samples), 0.5, rtol=1e-6)
    result = ops(samples, exposure=20)
    np.testing.assert_allclose(result, 0.25, rtol=1e-6)
    assert result.exposure == 20
    np.testing.assert_allclose(*ops.map([gstcube.Frame(samples)], exposure=20), 0.25, rtol=1e-6)


def mahalanobis(samples):
    centred = (samples - samples.mean((0, 1))).reshape(-1, samples.shape[2])
    distances = np.einsum("pi,ij,pj->p", centred, np.linalg.inv(np.cov(centred.T)), centred)
    return distances.reshape(*samples.shape[:2], 1)


WHOLE_IMAGE = {
    "crop(1, 2, 3, 4)": lambda a: a[2:6, 1:4],
    "bin(x=2, y=3)": lambda a: a.reshape(4, 3, 5, 2, 4).mean((1, 3)),
    "mean": lambda a: a.mean((0, 1), keepdims=True),
    "mean(window=4)": lambda a: a.reshape(3, 1, 40, 4).mean(2),
    "rx": mahalanobis,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("ops", WHOLE_IMAGE)
def test_ops_that_need_the_whole_image(ops, layout):
    chain = gstcube.Ops(ops)
    for samples in rng.random((2, 12, 10, 4), np.float32):
        expected = WHOLE_IMAGE[ops](samples.astype(np.float64))
        np.testing.assert_allclose(chain(laid_out(samples, layout)), expected, rtol=1e-3, atol=1e-4)


def test_a_mean_reports_its_pixels():
    (message,) = gstcube.Ops("mean(0, 0, 2, 3)")(np.ones((4, 4, 2), np.float32)).messages
    assert (message["pixels"], message["spectrum"]) == (6, (1, 1))


def test_messages_can_be_read_after_later_calls_and_without_the_ops():
    ops = gstcube.Ops("mean")
    frames = [ops(np.full((4, 4, 1), i, np.float32)).copy() for i in range(20)]
    del ops
    assert [frame.messages[0]["spectrum"] for frame in frames] == [(i,) for i in range(20)]


def test_a_call_does_not_depend_on_earlier_ones():
    ops, samples = gstcube.Ops("rgb(B1, B2, B3)"), rng.random((20, 20, 3), np.float32)
    first = np.asarray(ops(samples))
    ops(100 * samples)
    np.testing.assert_array_equal(ops(samples), first)
    assert (first.min(), first.max()) == (0, 255)


def test_a_result_never_shares_its_input():
    samples = np.ones((2, 3, 4), np.float32)
    ops = gstcube.Ops("convert(format=F32)", device="host")
    frame = gstcube.Frame(samples, device="host")
    results = [ops(samples), ops(frame), *ops.map([frame])]
    samples[:] = np.asarray(frame)[:] = 2
    np.testing.assert_array_equal(results, np.ones((3, 2, 3, 4)))


def test_saturation_is_a_warning_of_that_call():
    with pytest.warns(gstcube.CubeWarning, match="saturated 2 samples") as caught:
        apply("convert(format=U8, scale=100)", np.array([[[1, 3, 4]]], np.float32))
    assert caught[0].filename == __file__


def test_saturation_is_noticed_after_calls_with_none():
    ops, samples = gstcube.Ops("convert(format=U8, scale=100)"), np.ones((1, 1, 3), np.float32)
    for _ in range(20):
        ops(samples)
    with pytest.warns(gstcube.CubeWarning, match="saturated 3 samples"):
        ops(3 * samples)


def test_a_clipped_reference_is_a_warning():
    envi.write("white.hdr", np.full((1, 2, 3), 4095, np.uint16), "bil")
    with pytest.warns(gstcube.CubeWarning, match="white.hdr"):
        apply("calibrate(white=white.hdr, saturation=4095)", np.ones((2, 2, 3), np.uint16))


CUBE = np.ones((2, 3, 4), np.float32)


@pytest.mark.parametrize(
    ("ops", "array", "description", "error", "message"),
    [
        ("snw", CUBE, {}, gstcube.OpsError, "snv"),
        ("bands(R800)", CUBE, {}, gstcube.OpsError, "wavelengths"),
        ("sam(none.csv)", CUBE, {"wavelengths": "400..700"}, gstcube.Error, "none.csv"),
        ("snv", CUBE[0], {}, gstcube.FrameError, r"\(3, 4\).*\(lines, samples, bands\)"),
        ("snv", CUBE[:0], {}, gstcube.FrameError, "none of them 0"),
        ("snv", np.ones((1, 1, 70000), "u1"), {}, gstcube.FrameError, "bands from 1 to 65534"),
        ("snv", CUBE.astype(np.int64), {}, TypeError, "int64; convert"),
        ("snv", Foreign(CUBE.astype(np.int64)), {}, TypeError, "int64; convert"),
        ("snv", "scan.hdr", {}, TypeError, "convert"),
        ("snv", CUBE, {"wavelengths": [1, 2, 3]}, gstcube.FrameError, "3 items for 4 bands"),
        ("snv", CUBE, {"wavelengths": [1, 2, 3, np.nan]}, gstcube.FrameError, "finite"),
        ("snv", CUBE, {"wavelength": [1, 2, 3, 4]}, TypeError, "unexpected keyword"),
        ("snv", CUBE, {"bad_bands": [1, 1, 0, 1]}, TypeError, "mask of bools"),
        ("snv", CUBE, {"band_names": "abcd"}, TypeError, "sequence"),
        ("snv", CUBE, {"scale": 0}, gstcube.FrameError, "positive"),
        ("snv", CUBE, {"exposure": -1}, gstcube.FrameError, "positive"),
    ],
)
def test_errors(ops, array, description, error, message):
    with pytest.raises(error, match=message):
        apply(ops, array, **description)


def test_a_named_device_never_falls_back():
    with pytest.raises(gstcube.Error, match="GPU 99"):
        gstcube.Ops("snv", device=99)
    assert gstcube.devices() == [DEVICE]


def test_threads_share_one_ops():
    ops = gstcube.Ops("math(x + 1) | bin(y=2)")
    with ThreadPoolExecutor(4) as pool:
        means = pool.map(lambda i: np.mean(ops(np.full((8, 64, 8), i, np.float32))), range(400))
    assert list(means) == list(range(1, 401))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_dlpack_out(layout):
    samples = laid_out(rng.random((3, 4, 5), np.float32), layout)
    frame = gstcube.Frame(samples, device="host")
    array, address = np.from_dlpack(frame), frame.address
    del frame
    others = [gstcube.Frame(samples * 0, device="host") for _ in range(3)]
    assert address not in [other.address for other in others]
    assert (array.ctypes.data, array.strides) == (address, samples.strides)
    np.testing.assert_array_equal(array, samples)
    del array
    assert gstcube.Frame(samples, device="host").address == address


def test_a_capsule_that_no_one_takes_lets_go():
    frame = gstcube.Frame(CUBE, device="host")
    capsules, address = [frame.__dlpack__(), frame.__dlpack__(max_version=(1, 0))], frame.address
    assert ["versioned" in repr(capsule) for capsule in capsules] == [False, True]
    del frame, capsules
    assert gstcube.Frame(CUBE, device="host").address == address


def test_copies_on_request():
    frame = gstcube.Frame(CUBE)
    for copy in np.array(frame), np.from_dlpack(frame, device="cpu", copy=True):
        np.testing.assert_array_equal(copy, CUBE)
        copy[:] = 5
    np.testing.assert_array_equal(frame, CUBE)
    assert np.asarray(frame, np.float64).dtype == np.float64
    with pytest.raises(ValueError, match="copy"):
        np.asarray(frame, np.float64, copy=False)
    with pytest.raises(BufferError):
        frame.__dlpack__(dl_device=(4, 0))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pickling(layout):
    cube = replace(cubes.scene(), layout=layout)
    frame = gstcube.Frame(laid_out(cube.samples, layout), wavelengths=cube.wavelengths, exposure=3)
    ops, frame = pickle.loads(pickle.dumps((gstcube.Ops(JOB), frame)))
    assert (frame.layout, frame.exposure) == (layout, 3)
    cubes.assert_samples(np.asarray(ops(frame)), reference.apply(JOB, cube))


def test_nothing_waits_for_the_collector():
    gc.disable()
    try:
        ops = gstcube.Ops("snv")
        array = CUBE.copy()
        result = ops(array, wavelengths="400..700")
        np.asarray(result)
        references = [weakref.ref(thing) for thing in (ops, array, result)]
        del ops, array, result
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.enable()


def test_calls_leak_nothing():
    program = """
        import sys
        ops, cube = gstcube.Ops("mean"), np.ones((2, 3, 4), np.float32)
        def count_blocks():
            for _ in range(2000):
                result = ops(gstcube.Frame(cube, exposure=1), wavelengths=range(500, 504))
                np.from_dlpack(result, device="cpu"), result.source, result.messages
            return sys.getallocatedblocks()
        print(-count_blocks() + count_blocks())
    """
    assert int(execute(binding.command(program)).stdout) < 200


FORK = """
    import os
    cube = np.ones((64, 512, 64), np.float32)
    {before}
    if os.fork() == 0:
        try:
            print(np.mean(gstcube.Ops("math(2 * x)")(cube)))
        except gstcube.Error as error:
            print(error)
        raise SystemExit
    assert os.wait()[1] == 0
"""


def test_a_fork_before_first_use_works():
    assert execute(binding.command(FORK.format(before=""))).stdout == "2.0\n"


def test_a_fork_after_it_fails_clearly():
    program = FORK.format(before="kept = gstcube.Ops('snv')(cube)")
    assert '"spawn"' in execute(binding.command(program)).stdout


def test_an_array_that_a_child_inherits_is_its_own():
    program = """
        import os
        ops, (reused, tell) = gstcube.Ops("math(x)", device="host"), os.pipe()
        result = np.asarray(ops(np.full((2, 2, 2), 1.0)))
        if os.fork() == 0:
            os.read(reused, 1)
            print(result.mean(), flush=True)
            result[:] = 3
            os._exit(0)
        address = result.ctypes.data
        del result
        later = np.asarray(ops(np.full((2, 2, 2), 2.0)))
        os.write(tell, b".")
        os.wait()
        print(later.mean(), later.ctypes.data == address)
    """
    assert execute(binding.command(program)).stdout == "1.0\n2.0 True\n"


@pytest.mark.skipif(bool(sanitizer_loader()), reason="a preloaded ASan cannot throw")
def test_exceptions_still_work_in_cpp_modules_imported_later():
    program = """
        import io, scipy.io
        try:
            scipy.io.mmread(io.StringIO("not a matrix"))
        except ValueError:
            print("caught")
    """
    assert execute(binding.command(program)).stdout == "caught\n"
