"""Times every op on shapes that it was not tuned to, beside its floor and plain PyTorch.

The floor is the longest of three times, each from a rate that is measured in the same run: the
bytes that must be read and written, at the speed of a copy (B); the multiply-adds of the matrix
products, at the speed of a large one (M); and the smallest launch (L). `diff` is how far PyTorch's
result is from ours. The worst gaps come last.

The interfaces are the C API, cudakernelfilter in a pipeline, and gstcube.Ops on tensors. Ratios are
of the slowest of those that are timed.
"""

import argparse
import json
import math
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import c_api
from wide_cases import CASES, SIZES, STATISTICS, Case

# The frames of a case hold more than any cache, as far as the other two limits allow.
ROTATED_BYTES, MOST_FRAMES, MOST_BYTES = 200e6, 256, 8e9
# Of the difference from PyTorch. Its statistics are float32, and its constrained unmixing is rough.
TOLERANCE, LOOSE_TOLERANCE = 5e-3, 5e-2
LOOSE = {"nnls", "fcls", "stretch", "colorize", "rgb", *STATISTICS}
INTERFACES = ("c", "pipeline", "python")


def measure(run: Callable[[int], Any], seconds: float) -> float:
    """Microseconds a frame. `run` does so many frames, and waits for the last."""

    def batch(count: int) -> float:
        start = time.perf_counter()
        run(count)
        return (time.perf_counter() - start) / count

    batch(1)
    once = batch(1)
    if once > seconds:
        return once * 1e6
    # Frames overlap, so a batch has several wherever there is time.
    count = max(math.ceil(seconds / 4 / once), 8 if once < seconds / 4 else 2)
    return statistics.median(batch(count) for _ in range(3)) * 1e6


def measure_torch(function: Callable[[Any], Any], frames: list[Any], seconds: float) -> float:
    import wide_torch

    rotation = cycle(frames)

    def run(count: int) -> None:
        for frame in islice(rotation, count):
            function(frame)
        wide_torch.wait()

    return measure(run, seconds)


def measure_rates(device: Any, seconds: float) -> dict[str, float]:
    import torch

    samples, side = (1 << 28, 4096) if device.type == "cuda" else (1 << 25, 1024)
    source = torch.rand(samples, device=device)
    copy = measure_torch(torch.empty_like(source).copy_, [source], seconds)
    rates = {"bytes": 2 * source.nbytes / copy}
    for dtype in ("float32", "float64"):
        matrix = torch.randn(side, side, dtype=getattr(torch, dtype), device=device)
        rates[dtype] = side**3 / measure_torch(matrix.matmul, [matrix], seconds)
    return rates | {"launch": measure_torch(torch.Tensor.neg_, [source[:1]], seconds)}


def compile_case(case: Case, folder: Path, architecture: str) -> float:
    case.write_inputs(folder)
    os.chdir(folder)
    start = time.perf_counter()
    c_api.Plan(case.ops, case.caps).compile(architecture)
    return time.perf_counter() - start


def measure_python(case: Case, frames: list[Any], seconds: float) -> tuple[float, Any]:
    """Returns the time and a result."""
    import torch

    import gstcube

    if case.format == "U16":
        frames = [frame.view(torch.uint16) for frame in frames]
    ops = partial(gstcube.Ops(case.ops), wavelengths=case.wavelengths)
    return measure_torch(ops, frames, seconds), torch.from_dlpack(ops(frames[0]))


def time_case(case: Case, rates: dict[str, float], args: argparse.Namespace) -> dict[str, Any]:
    import wide_torch

    plan = c_api.Plan(case.ops, case.caps)
    least_bytes = case.least_bytes_read() + math.prod(plan.size) * SIZES[plan.format]
    product = rates["float64" if case.words & STATISTICS else "float32"]
    floor, bound = max(
        (least_bytes / rates["bytes"], "B"),
        (case.least_multiply_adds() / product, "M"),
        (rates["launch"], "L"),
    )
    row: dict[str, Any] = {"ops": case.ops, "floor": floor, "bound": bound}

    count = min(ROTATED_BYTES / case.least_bytes_read(), MOST_FRAMES, MOST_BYTES / case.frame_bytes)
    frame = wide_torch.make_frame(case)
    frames = [frame, *(frame.clone() for _ in range(1 if args.tiny else math.ceil(count)))]
    pointers = [frame.data_ptr() for frame in frames]
    results = []
    for interface in args.through:
        if interface == "python":
            row[interface], ours = measure_python(case, frames, args.seconds)
        else:
            ours = wide_torch.empty(plan.size, plan.format, plan.layout)
            wide_torch.wait()
            with plan.load(args.device, pointers, ours.data_ptr(), interface == "pipeline") as run:
                row[interface] = measure(run, args.seconds)
        results.append(ours)
    row["us"] = max(row[interface] for interface in args.through)
    if args.torch:
        chain = wide_torch.make_chain(case)
        row["torch"] = measure_torch(chain, frames, args.seconds)
        theirs = chain(frame)
        row["difference"] = max(wide_torch.difference(case, ours, theirs) for ours in results)
        row["agrees"] = row["difference"] <= (LOOSE_TOLERANCE if case.words & LOOSE else TOLERANCE)
    return row


def gap(row: dict[str, Any]) -> float:
    """Above 1, a case is behind PyTorch or takes more than 2.5 times its floor."""
    if "error" in row:
        return math.inf
    return float(row["us"] / min(2.5 * row["floor"], row.get("torch", math.inf)))


def format_row(name: str, row: dict[str, Any]) -> str:
    if "error" in row:
        return f"{name:55} {row['error'][:200]}"
    us, theirs = row["us"], row.get("torch", math.nan)
    ours = " ".join(f"{row[interface]:8.1f}" for interface in INTERFACES if interface in row)
    return (
        f"{name:55} {ours} {row['floor']:7.1f}{row['bound']} {theirs:7.0f}"
        f" {us / row['floor']:6.1f} {theirs / us:6.2f} {row.get('difference', math.nan):5.0e}"
        + ("" if row.get("agrees", True) else " DIFFERS")
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="0", help="host, or a GPU's ordinal (default: 0)")
    parser.add_argument("-k", default="", metavar="REGEX", help="only cases whose names match")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=["c"])
    parser.add_argument("--no-torch", dest="torch", action="store_false", help="time ours alone")
    parser.add_argument("--tiny", action="store_true", help="shrink the frames, to try it out")
    parser.add_argument("--seconds", type=float, default=0.03, help="about how long to time each")
    parser.add_argument("--compile-limit", type=float, default=600, metavar="SECONDS")
    parser.add_argument("--json", type=lambda path: Path(path).resolve(), help="write figures here")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    cases = [c.shrunk() if args.tiny else c for c in CASES if re.search(args.k, c.name)]
    rows: dict[str, dict[str, Any]] = {}
    began = time.monotonic()
    c_api.start()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {case: Path(scratch, str(i)) for i, case in enumerate(cases)}
        with multiprocessing.get_context("fork").Pool() as pool:
            architecture = c_api.architecture(args.device)
            compiles = {
                case: pool.apply_async(compile_case, (case, folders[case], architecture))
                for case in sorted(folders, key=lambda case: -case.bands)
            }
            # It takes seconds to load, in which the kernels compile.
            import wide_torch

            if args.device != "host":
                wide_torch.use_gpu(int(args.device))
            for compiled in compiles.values():
                compiled.wait(max(began + args.compile_limit - time.monotonic(), 0))
        rates = measure_rates(wide_torch.device, args.seconds)
        print(f"compiled after {time.monotonic() - began:.1f} s", file=sys.stderr)

        for case, folder in folders.items():
            try:
                compile_seconds = compiles[case].get(0)
                os.chdir(folder)
                rows[case.name] = time_case(case, rates, args) | {"compile, s": compile_seconds}
            except multiprocessing.TimeoutError:
                rows[case.name] = {"error": "not compiled in time"}
            except Exception as error:
                rows[case.name] = {"error": str(error)}
            progress = format_row(case.name, rows[case.name])
            print(f"{time.monotonic() - began:4.1f} s {progress}", file=sys.stderr)
            if args.json:
                args.json.write_text(json.dumps({"rates": rates, "cases": rows}, indent=1))

    print(
        f"copy {rates['bytes'] / 1e3:.0f} GB/s; products {rates['float32'] / 5e5:.1f} TFLOP/s in"
        f" float32, {rates['float64'] / 5e5:.1f} in float64; launch {rates['launch']:.1f} us"
    )
    ours = " ".join(f"{interface:>8}" for interface in INTERFACES if interface in args.through)
    print(f"{'case, us a frame':55} {ours}    floor   torch /floor torch/  diff")
    for name in sorted(rows, key=lambda name: gap(rows[name])):
        print(format_row(name, rows[name]))
    sys.exit(any("error" in row or not row.get("agrees", True) for row in rows.values()))


if __name__ == "__main__":
    main()
