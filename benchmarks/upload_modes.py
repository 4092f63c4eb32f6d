"""What cameras send, for camera.py, and how plain PyTorch would make the same cubes of it."""

import importlib.util
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

OWN_BYTES = 32 << 20  # as in time-camera.c
TYPICAL_RATE = 25e9  # bytes a second; it only sets how many frames are timed


@dataclass
class Mode:
    width: int
    rows: int
    properties: str = ""
    arrange: Callable[[Any], Any] = lambda frame: frame
    group: int = 1  # frames in a result
    bits: int = 16
    cube_bands: int = 0  # if it is a cube already

    @property
    def size(self) -> int:
        return self.width * self.rows * max(self.cube_bands, 1) * self.bits // 8

    @property
    def caps(self) -> str:
        kind = (
            f"x-cube,format=U16,layout=bip,bands={self.cube_bands}"
            if self.cube_bands
            else "x-raw,format=GRAY16_LE"
        )
        return f"video/{kind},width={self.width},height={self.rows},framerate=0/1"

    def count(self, seconds: float) -> int:
        """About as many frames as take that long, in whole groups."""
        return math.ceil(seconds * TYPICAL_RATE / self.size / self.group) * self.group


def demosaic(frame: Any) -> Any:
    lines, width = (size // 5 for size in frame.shape)
    tiles = frame[: 5 * lines, : 5 * width].reshape(lines, 5, width, 5)
    return tiles.permute(1, 3, 0, 2).contiguous()


def unpack(frame: Any) -> Any:
    import torch

    low, middle, high = frame.view(len(frame), -1, 3).short().unbind(2)
    return torch.stack([low | (middle & 15) << 8, middle >> 4 | high << 4], 2).flatten(1)


MOSAIC = "mode=mosaic bands=25"
PACKED = "packing=mono12p"
MODES = {
    "line, 1024 by 224": Mode(1024, 224),
    "line, in strips of 16": Mode(1024, 224, "lines=16", group=16),
    "line, transposed": Mode(224, 1024, "transpose=true", lambda frame: frame.T.contiguous()),
    "line, Mono12p": Mode(1024, 224, PACKED, unpack, bits=12),
    "mosaic, 2048 by 1088": Mode(2048, 1088, MOSAIC, demosaic),
    "mosaic, Mono12p": Mode(
        2048, 1088, f"{MOSAIC} {PACKED}", lambda frame: demosaic(unpack(frame)), bits=12
    ),
    "bands, 8 of 2048 by 2048": Mode(2048, 2048, "mode=bands bands=8", group=8),
    "cube, 410 by 410 by 164": Mode(410, 410, cube_bands=164),
}


def time_torch(mode: Mode, device: str, pinned: bool, seconds: float) -> float:
    """Microseconds a frame, or NaN without PyTorch."""
    if not importlib.util.find_spec("torch"):
        return math.nan
    import torch

    gpu, count = torch.device(f"cuda:{device}"), mode.count(seconds)
    dtype = torch.int16 if mode.bits == 16 else torch.uint8
    shape = mode.rows, mode.size // mode.rows // dtype.itemsize
    frames = [
        torch.ones(shape, dtype=dtype, pin_memory=pinned)
        for _ in range(max(OWN_BYTES // mode.size, 4))
    ]

    def play(count: int) -> float:
        start = time.perf_counter()
        for first in range(0, count, mode.group):
            if mode.group == 1:
                mode.arrange(frames[first % len(frames)].to(gpu, non_blocking=True))
                continue
            result = torch.empty((mode.group, *shape), dtype=dtype, device=gpu)
            for slot in range(mode.group):
                result[slot].copy_(frames[(first + slot) % len(frames)], non_blocking=True)
        torch.cuda.synchronize(gpu)
        return time.perf_counter() - start

    play(2 * mode.group)
    return play(count) / count * 1e6
