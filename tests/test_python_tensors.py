"""PyTorch and CuPy on a GPU. Sleeps on their streams turn a missing wait into wrong samples."""

import numpy as np
import pytest

import binding
import cubes
import reference
from binding import AXES, DEVICE
from harness import execute
from sharing import ADDRESS, PATIENCE

gstcube = binding.load()
if DEVICE == "host":
    pytest.skip("these need a GPU", allow_module_level=True)
torch = pytest.importorskip("torch")

JOB = "calibrate(dark=dark.hdr, white=white.hdr) | sam(library.csv) | classify(lowest, limit=0.3)"
SHAPE = (16, 32, 8)
SLEEP = 100_000_000  # cycles


class Torch:
    def __init__(self):
        self.from_dlpack = torch.from_dlpack
        self.new_stream = lambda: torch.cuda.stream(torch.cuda.Stream())
        self.sleep = lambda: torch.cuda._sleep(SLEEP)
        self.is_busy = lambda: not torch.cuda.current_stream().query()
        self.upload = lambda array: torch.from_numpy(array).cuda()
        self.download = lambda tensor: tensor.cpu().numpy()
        self.permute = torch.permute
        self.address = torch.Tensor.data_ptr


class CuPy:
    def __init__(self):
        cupy = pytest.importorskip("cupy")
        spin = (
            'extern "C" __global__ void spin() { for (long t = clock64(); clock64() - t < %d;); }'
        )
        self.from_dlpack = cupy.from_dlpack
        self.new_stream = lambda: cupy.cuda.Stream(non_blocking=True)
        self.sleep = lambda: cupy.RawKernel(spin % SLEEP, "spin")((1,), (1,), ())
        self.is_busy = lambda: not cupy.cuda.get_current_stream().done
        self.upload = cupy.asarray
        self.download = cupy.asnumpy
        self.permute = cupy.transpose
        self.address = lambda array: array.data.ptr


@pytest.fixture(params=[Torch, CuPy])
def library(request):
    torch.cuda.set_device(DEVICE)
    return request.param()


def zeros(library):
    """With the kernels that the tests use loaded, since loading one waits for the device."""
    array = library.upload(np.zeros(SHAPE, np.float32))
    array += 0
    array *= 1
    library.download(array + 0)
    library.sleep()
    torch.cuda.synchronize()
    return array


@pytest.mark.parametrize("layout", AXES)
def test_main_job_without_a_copy(library, layout):
    cube, ops = cubes.scene(layout=layout), gstcube.Ops(JOB)
    stored = library.upload(cube.samples.transpose(AXES[layout]).copy())
    array = library.permute(stored, tuple(np.argsort(AXES[layout]).tolist()))
    labels = ops(array, wavelengths=cube.wavelengths)
    result = library.from_dlpack(labels)
    assert (library.address(result), labels.layout, ops.copies) == (labels.address, layout, 0)
    cubes.assert_samples(library.download(result), reference.apply(JOB, cube))


@pytest.mark.parametrize("view", [np.s_[1:], np.s_[1:-1, 2:], np.s_[..., ::2], np.s_[:, :1, 1:]])
def test_any_view(library, view):
    samples = np.random.default_rng(0).random((6, 7, 5), np.float32)
    result = gstcube.Ops("math(2 * x)")(library.upload(samples)[view])
    np.testing.assert_array_equal(result, 2 * samples[view])


def test_negative_strides():
    samples = np.random.default_rng(0).random((6, 7, 5), np.float32)
    result = gstcube.Ops("math(2 * x)")(CuPy().upload(samples)[::-1, :, ::-1])
    np.testing.assert_array_equal(result, 2 * samples[::-1, :, ::-1])


@pytest.mark.parametrize("ops", ["math(x + 1)", "math(x + 1) | bin(x=2)"])
def test_ops_keep_to_the_current_stream_and_do_not_wait(library, ops):
    chain = gstcube.Ops(ops)
    with library.new_stream():
        array = zeros(library)
        chain(array).synchronize()
        library.sleep()
        array += 5
        result = chain(array)
        array *= 0
        assert library.is_busy()
    with library.new_stream():
        assert np.unique(library.download(library.from_dlpack(result) + 0)) == [6]


def test_calls_in_a_row_follow_a_change_of_stream(library):
    ops, array = gstcube.Ops("math(x + 1)"), zeros(library)
    side = library.new_stream()
    with side:
        ops(array).synchronize()
    for _ in range(3):
        ops(array).synchronize()
    with side:
        library.sleep()
        array += 5
        assert np.unique(ops(array)) == [6]


def test_statistics_keep_to_it_too(library):
    samples = np.random.default_rng(0).random(SHAPE, np.float32)
    ops = gstcube.Ops("rx")
    with library.new_stream():
        array, values = zeros(library), library.upload(samples)
        expected = np.asarray(ops(values))
        library.sleep()
        array += values
        result = ops(array)
        array *= 0
    np.testing.assert_allclose(result, expected, rtol=1e-5)
    assert expected.mean() == pytest.approx(8, rel=0.01)


def test_a_result_is_not_reused_under_a_side_stream(library):
    ops, array, side = gstcube.Ops("math(x + 1)"), zeros(library), library.new_stream()
    result = library.from_dlpack(ops(array))
    torch.cuda.synchronize()
    with side:
        library.sleep()
        copy = result + 0
    del result
    array += 5
    later = [ops(array) for _ in range(4)]
    torch.cuda.synchronize()
    assert (np.unique(library.download(copy)), np.unique(later)) == ([1], [6])


def test_writes_to_a_result_are_seen(library):
    ops = gstcube.Ops("math(x + 1)")
    frame = ops(zeros(library))
    assert (np.unique(frame), np.unique(ops(frame))) == ([1], [2])
    tensor = library.from_dlpack(frame)
    with library.new_stream():
        library.sleep()
        tensor += 5
        assert (np.unique(ops(frame)), np.unique(frame)) == ([7], [6])
        library.sleep()
        tensor += 5
    assert np.unique(library.download(library.from_dlpack(frame))) == [11]


@pytest.mark.parametrize("use", ["call", "map", "copy"])
def test_a_frames_tensor_can_be_changed_at_once(library, use):
    ops = gstcube.Ops("math(x + 0)")
    read = {"call": ops, "map": lambda f: next(ops.map([f])), "copy": gstcube.Frame.copy}[use]
    frame = gstcube.Frame(zeros(library))
    tensor = library.from_dlpack(frame)
    tensor += 5
    read(frame).synchronize()
    with library.new_stream():
        library.sleep()  # which holds the read back
    with library.new_stream():
        result = read(frame)
        tensor *= 0
    assert np.unique(result) == [5]


def test_a_library_that_names_no_stream():
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    library, ops = Torch(), gstcube.Ops("math(x + 1)")
    with library.new_stream():
        array = zeros(library)
        ops(Foreign(array))
        library.sleep()
        array += 5
        result = ops(Foreign(array))
        array *= 0
    assert np.unique(result) == [6]


def test_between_the_host_and_the_gpu():
    tensor = torch.arange(24.0).reshape(2, 3, 4)
    for array in tensor, tensor.pin_memory(), tensor.cuda(), tensor.cuda().requires_grad_():
        for device in "host", DEVICE:
            result = gstcube.Ops("math(2 * x)", device=device)(
                array, wavelengths=tensor[0, 0] + 400
            )
            assert (result.device, result.wavelengths[3]) == (device, 403)
            assert torch.equal(torch.from_dlpack(result).cpu(), 2 * tensor)
    with pytest.raises(TypeError, match="bfloat16; convert"):
        gstcube.Frame(tensor.cuda().bfloat16())


@pytest.mark.parametrize("pinned", [False, True])
def test_an_array_on_the_host_can_be_changed_at_once(pinned):
    ops, tensor = gstcube.Ops("math(x + 1)"), torch.zeros((300, 200, 61), pin_memory=pinned)
    results = []
    for _ in range(4):
        results += [gstcube.Frame(tensor), ops(tensor)]
        tensor[-1] += 2
    assert [np.asarray(frame)[-1, -1, -1] for frame in results] == list(range(8))
    assert ops.copies == 4


def test_publishing_from_a_side_stream(library):
    with gstcube.Publisher(ADDRESS) as out, gstcube.connect(ADDRESS, timeout=PATIENCE) as frames:
        with library.new_stream():
            array = zeros(library)
            out.send(array)
            library.sleep()
            array += 5
            out.send(array)
            array *= 0
        received = [library.download(library.from_dlpack(next(frames))) for _ in range(2)]
    assert [np.unique(samples) for samples in received] == [0, 5]


def test_ten_thousand_frames_under_a_side_stream(stage):
    count = 10_000
    binding.start(
        stage,
        f"""
        base = np.arange({np.prod(SHAPE)}, dtype=np.int32).reshape({SHAPE})
        with gstcube.Publisher("{ADDRESS}", max_backlog=4) as out:
            for i in range({count}):
                out.send(base + i)
        """,
    )
    base = torch.arange(np.prod(SHAPE), dtype=torch.int32, device="cuda").reshape(SHAPE)
    seen = torch.empty((count, *SHAPE), dtype=torch.int32, device="cuda")
    side, addresses = torch.cuda.Stream(), set()
    torch.cuda.synchronize()
    allocated = torch.cuda.memory_allocated()

    frames = gstcube.connect(ADDRESS, timeout=PATIENCE)
    for i, frame in enumerate(frames):
        tensor = torch.from_dlpack(frame)
        assert (tensor.data_ptr(), frame.number) == (frame.address, i)
        addresses.add(frame.address)
        with torch.cuda.stream(side):  # of which the frame was never told
            if i % 500 == 0:
                torch.cuda._sleep(SLEEP)
            torch.sub(tensor, base, out=seen[i])
    assert torch.cuda.memory_allocated() == allocated
    assert (frames.counters["frames"], frames.counters["copies"]) == (count, 0)
    assert len(addresses) < count / 10, "the producer was meant to reuse its memory"
    side.synchronize()
    numbers = torch.arange(count, device="cuda").reshape(-1, 1, 1, 1)
    assert (seen != numbers).sum().item() == 0


def test_writing_to_a_shared_frame_faults():
    program = f"""
        import torch
        out = gstcube.Publisher("{ADDRESS}", backend="vmm")
        frames = gstcube.connect("{ADDRESS}")
        out.send(np.ones((4, 4, 4), "f4"))
        torch.from_dlpack(next(frames)).add_(1)
        torch.cuda.synchronize()
    """
    assert "CUDA error" in execute(binding.command(program), check=False).stderr


class Results(torch.utils.data.Dataset):
    def __init__(self):
        self.ops = gstcube.Ops("math(x + 1)", device="host")

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return np.array(self.ops(np.full((2, 2, 2), index, np.float32)))


def test_data_loader():
    def load(method):
        loader = torch.utils.data.DataLoader(
            Results(), num_workers=1, multiprocessing_context=method
        )
        return [batch.mean().item() for batch in loader]

    assert load("spawn") == [1, 2, 3, 4]
    with pytest.raises(gstcube.Error, match="spawn"):
        load("fork")
