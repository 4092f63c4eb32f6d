"""Times the Python package on a GPU, with PyTorch. Prints Markdown tables.

`ops`: what a call on a resident tensor costs beyond its kernel.
`sharing`: the hand-off of a frame to another process, and the rate flat out.
"""

import argparse
import contextlib
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jobs import BUILD, JOBS, SHAPES, Shape, write_inputs

sys.path.insert(0, str(BUILD / "bindings" / "python"))
import gstcube

PACED, FLAT = 1000, 20000
SIZES = {"16 KiB": (32, 32, 8), "55 MB": (410, 410, 164)}  # of U16


def median_of(measure: Callable[[], float], count: int) -> float:
    return statistics.median(measure() for _ in range(count))


def wall_time(call: Callable[[], object], calls: int) -> float:
    """µs a call, until the device has finished."""
    start = time.perf_counter()
    for _ in range(calls):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls * 1e6


def device_time(call: Callable[[], object]) -> float:
    """µs a call on the device, with a few calls queued behind a sleep so that none is late."""
    calls = 6
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(1_000_000)
    start.record()
    for _ in range(calls):
        call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / calls * 1e3


def print_costs(name: str, call: Callable[[], object]) -> None:
    wall_time(call, 50)
    kernel = median_of(lambda: device_time(call), 21)
    in_a_row = median_of(lambda: wall_time(call, 200), 7)
    alone = median_of(lambda: wall_time(call, 1), 201)
    print(f"| {name} | {kernel:.1f} | {in_a_row:.1f} | {alone:.1f} |", flush=True)


def time_shape(name: str) -> None:
    ops = gstcube.Ops(f"calibrate(dark=dark.hdr, white=white.hdr){JOBS['sam']}")
    frame = gstcube.open("frame0.hdr")
    tensor, nm = torch.from_dlpack(frame).clone(), frame.wavelengths
    print_costs(f"{name}: `ops(tensor)`", lambda: ops(tensor, wavelengths=nm))
    print_costs(
        f"{name}: and `torch.from_dlpack`", lambda: torch.from_dlpack(ops(tensor, wavelengths=nm))
    )
    if name == "tiny":
        import cupy

        array, floats = cupy.from_dlpack(tensor), tensor.float()
        print_costs(f"{name}: `ops(cupy_array)`", lambda: ops(array, wavelengths=nm))
        print_costs(f"{name}: PyTorch's own `tensor + 1`", lambda: floats + 1)
    assert ops.copies == 0


def time_ops() -> None:
    print("| µs a call | Kernel | In a row | Alone, and waited for |\n|---|---|---|---|")
    for name, shape in {"tiny": Shape(32, 8, 51, "bip", 1), **SHAPES}.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_inputs(Path(folder), shape, 1)
            time_shape(name)


def consume(orders: Connection) -> None:
    torch.zeros(1, device="cuda")
    while address := orders.recv():
        with gstcube.connect(address) as frames:
            torch.from_dlpack(next(frames))
            orders.send("ready")
            waits = []
            for _ in range(PACED):
                frame = next(frames)
                torch.from_dlpack(frame)
                waits.append((time.perf_counter_ns() - (frame.capture_time or 0)) / 1e3)
            start = time.perf_counter()
            for _ in range(FLAT):
                torch.from_dlpack(next(frames))
            rate = FLAT / (time.perf_counter() - start)
            assert frames.counters["frames"] == 1 + PACED + FLAT
        orders.send((*np.percentile(waits, [50, 99]), rate))


def time_publisher(name: str, ring: list[Any], orders: Connection) -> None:
    with tempfile.TemporaryDirectory() as folder, gstcube.Publisher(f"{folder}/socket") as out:
        orders.send(out.address)
        out.send(ring[0])
        orders.recv()
        for i in range(PACED + FLAT):
            if i < PACED:
                time.sleep(0.002)
            out.send(ring[i % len(ring)], capture_time=time.perf_counter_ns())
        print("| {} | {:.0f} | {:.0f} | {:,.0f} |".format(name, *orders.recv()), flush=True)


def time_sharing() -> None:
    context = multiprocessing.get_context("spawn")
    orders, theirs = context.Pipe()
    consumer = context.Process(target=consume, args=(theirs,), daemon=True)
    consumer.start()
    print("| Sent | Hand-off, median µs | 99th percentile | Frames/s |\n|---|---|---|---|")
    for size, shape in SIZES.items():
        tensors = [torch.ones(shape, dtype=torch.int16, device="cuda") for _ in range(8)]
        frames = [gstcube.Frame(tensor) for tensor in tensors]
        torch.cuda.synchronize()
        time_publisher(f"{size}: a frame", frames, orders)
        time_publisher(f"{size}: a tensor, which is copied", tensors, orders)
    orders.send(None)
    consumer.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["ops", "sharing"])
    parser.add_argument("--peer", help="a script to run afterwards, such as PyTorch's queue")
    arguments = parser.parse_args()
    print(torch.cuda.get_device_name())
    {"ops": time_ops, "sharing": time_sharing}[arguments.part]()
    if arguments.peer:
        subprocess.run([sys.executable, arguments.peer], check=True)


if __name__ == "__main__":
    main()
