"""What cameras send, for camera.py, and the time to make resident cubes of it in each way."""

import importlib.util
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any

import c_api
from timing import Batch, Launch, clocked, measure

ROTATED_BYTES = 32 << 20  # as in camera-frames.c
WARM_UP = 16


@dataclass
class Mode:
    width: int
    rows: int
    properties: dict[str, Any] = field(default_factory=dict)
    arrange: Callable[[Any], Any] = lambda frame: frame
    group: int = 1  # frames in a result
    bits: int = 16
    cube_bands: int = 0  # if it is a cube already
    padding: int = 0  # samples after each row

    @property
    def size(self) -> int:
        return (self.width + self.padding) * self.rows * max(self.cube_bands, 1) * self.bits // 8

    @property
    def caps(self) -> str:
        sample, grey = ("U8", "GRAY8") if self.bits == 8 else ("U16", "GRAY16_LE")
        kind = (
            f"x-cube,format={sample},layout=bip,bands={self.cube_bands}"
            if self.cube_bands
            else f"x-raw,format={grey}"
        )
        return f"video/{kind},width={self.width},height={self.rows},framerate=0/1"


def demosaic(frame: Any) -> Any:
    lines, width = (size // 5 for size in frame.shape)
    tiles = frame[: 5 * lines, : 5 * width].reshape(lines, 5, width, 5)
    return tiles.permute(1, 3, 0, 2).contiguous()


def transpose(frame: Any) -> Any:
    return frame.T.contiguous()


def unpack(frame: Any) -> Any:
    import torch

    low, middle, high = frame.view(len(frame), -1, 3).short().unbind(2)
    return torch.stack([low | (middle & 15) << 8, middle >> 4 | high << 4], 2).flatten(1)


MOSAIC = {"mode": "mosaic", "bands": 25}
PACKED = {"packing": "mono12p"}
TURNED = {"transpose": True}
MODES = {
    "line, 1024 by 224": Mode(1024, 224),
    "line, 1023 by 285 U8": Mode(1023, 285, bits=8),
    "line, 1023 by 285 U8, padded": Mode(
        1023, 285, arrange=lambda frame: frame[:, :-1].contiguous(), bits=8, padding=1
    ),
    "line, 1601 by 978": Mode(1601, 978),
    "line, in strips of 16": Mode(1024, 224, {"lines": 16}, group=16),
    "line, 641 by 138 U8, in strips of 16": Mode(641, 138, {"lines": 16}, group=16, bits=8),
    "line, transposed": Mode(224, 1024, TURNED, transpose),
    "line, 1023 by 285 U8, transposed": Mode(285, 1023, TURNED, transpose, bits=8),
    "line, Mono12p": Mode(1024, 224, PACKED, unpack, bits=12),
    "mosaic, 2048 by 1088": Mode(2048, 1088, MOSAIC, demosaic),
    "mosaic, 2045 by 1085 U8": Mode(2045, 1085, MOSAIC, demosaic, bits=8),
    "mosaic, Mono12p": Mode(2048, 1088, MOSAIC | PACKED, lambda it: demosaic(unpack(it)), bits=12),
    "bands, 8 of 2048 by 2048": Mode(2048, 2048, {"mode": "bands", "bands": 8}, group=8),
    "bands, 25 of 1241 by 999 U8": Mode(
        1241, 999, {"mode": "bands", "bands": 25}, group=25, bits=8
    ),
    "cube, 410 by 410 by 164": Mode(410, 410, cube_bands=164),
    "cube, 501 by 499 by 138 U8": Mode(501, 499, bits=8, cube_bands=138),
}


def launch(mode: Mode, pinned: bool, device: str) -> Launch:
    camera = ["replaycamera", f"blocksize={mode.size}", f"pinned={pinned}", "!", mode.caps]
    properties = [f"{name}={value}" for name, value in mode.properties.items()]
    return Launch([*camera, "!", "cudaimageupload", f"device={device}", *properties], WARM_UP)


def make_tensors(mode: Mode, pinned: bool) -> list[Any]:
    import torch

    dtype = torch.int16 if mode.bits == 16 else torch.uint8
    shape = mode.rows, mode.size // mode.rows // dtype.itemsize
    count = min(max(ROTATED_BYTES // mode.size, 4), 256)
    return [torch.ones(shape, dtype=dtype, pin_memory=pinned) for _ in range(count)]


def in_torch(upload: Callable[..., Any], frames: list[Any], group: int, device: str) -> Batch:
    import torch

    rotation = cycle(frames)

    def run(count: int) -> None:
        for _ in range(count):
            upload(*islice(rotation, group))
        torch.cuda.synchronize(int(device))

    run(WARM_UP)
    return clocked(run)


def torch_batch(mode: Mode, frames: list[Any], device: str, blocking: bool) -> Batch:
    import torch

    gpu = torch.device(f"cuda:{device}")

    def upload(frame: Any) -> None:
        mode.arrange(frame.to(gpu, non_blocking=not blocking))

    def stack(*group: Any) -> None:
        result = torch.empty((len(group), *group[0].shape), dtype=group[0].dtype, device=gpu)
        for slot, frame in enumerate(group):
            result[slot].copy_(frame, non_blocking=not blocking)

    return in_torch(upload if mode.group == 1 else stack, frames, mode.group, device)


def python_batch(mode: Mode, frames: list[Any], device: str) -> Batch | None:
    """The package takes whole cubes, so most of the modes are not to be had."""
    import gstcube

    if mode.properties == TURNED:
        ops = gstcube.Ops("convert(layout=bil)", device=int(device))
        return in_torch(ops, [frame[None] for frame in frames], 1, device)
    if mode.properties or mode.padding:
        return None
    cubes = [
        frame.view(mode.rows, mode.width, -1) if mode.cube_bands else frame.T[None]
        for frame in frames
    ]
    return in_torch(lambda cube: gstcube.Frame(cube, device=int(device)), cubes, 1, device)


def time_mode(
    mode: Mode, pinned: bool, launched: Launch, device: str, seconds: float
) -> list[float]:
    def per_frame(batch: Batch | None) -> float:
        return measure(batch, seconds) / mode.group if batch else math.nan

    def time_bench(bench: c_api.Bench) -> float:
        with bench:
            bench.batch(WARM_UP * mode.group)
            return per_frame(lambda count: bench.batch(count * mode.group))

    figures = [
        time_bench(c_api.Bench("copy", device, mode.size)),
        per_frame(launched.batch),
        time_bench(c_api.load_uploader(device, mode.caps, mode.size, pinned, mode.properties)),
    ]
    if not importlib.util.find_spec("torch"):
        return [*figures, math.nan, math.nan, math.nan]
    frames = make_tensors(mode, pinned)
    python = python_batch(mode, frames, device)
    return [
        *figures,
        per_frame(torch_batch(mode, frames, device, False)),
        per_frame(python),
        per_frame(python and torch_batch(mode, frames, device, True)),
    ]


def time_modes(device: str, seconds: float) -> None:
    """In microseconds a frame. The floor is a bare copy of its bytes from pinned memory.

    An array can be changed as soon as a call from Python has returned, so the peer of that is
    PyTorch's blocking copy. That of the other interfaces does not block.
    """
    c_api.start()
    columns = "Frame | Memory | Floor | gst-launch | C | PyTorch | Python | PyTorch, blocking"
    print(f"| {columns} |\n" + "|---" * 8 + "|")
    with ThreadPoolExecutor(len(MODES)) as pool:
        for memory, pinned in (("pinned", True), ("pageable", False)):
            started = [pool.submit(launch, mode, pinned, device) for mode in MODES.values()]
            launches = [future.result() for future in started]
            for (name, mode), launched in zip(MODES.items(), launches, strict=True):
                figures = time_mode(mode, pinned, launched, device, seconds)
                cells = " | ".join("" if math.isnan(us) else f"{us:.1f}" for us in figures)
                print(f"| {name} | {memory} | {cells} |", flush=True)
            list(pool.map(Launch.close, launches))
