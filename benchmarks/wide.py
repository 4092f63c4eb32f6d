"""Times every op on shapes that it was not tuned to, beside its floor and plain PyTorch.

The floor is the longest of three times, each from a rate that is measured in the same run: the
bytes that must be read and written, at the speed of a copy (B); the multiply-adds of the matrix
products, at the speed of a large one (M); and the smallest launch (L). `diff` is how far PyTorch's
result is from ours. The worst gaps come last, and then a summary, in which a large frame is one
whose floor is not the launch.

The interfaces are gst-launch-1.0 (`cudaimagesrc loop=true ! cudakernelfilter`, once it has
started), the C API, and gstcube.Ops on tensors. All get the same frame, and the last two have their
results compared. Ratios are of the slowest of those that are timed.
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
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import c_api
from jobs import Shape, repeat_frame, replay, write_header
from timing import Launch, clocked, measure
from wide_cases import CASES, ORDERS, SIZES, STATISTICS, Case

# The frames of a case hold more than any cache, as far as the other two limits allow.
ROTATED_BYTES, MOST_FRAMES, MOST_BYTES = 200e6, 256, 8e9
# Of the difference from PyTorch. Its statistics are float32, and its constrained unmixing is rough.
TOLERANCE, LOOSE_TOLERANCE = 5e-3, 5e-2
LOOSE = {"nnls", "fcls", "stretch", "colorize", "rgb", *STATISTICS}
INTERFACES = ("launch", "c", "python")
# So many gst-launch-1.0 start side by side. Nothing is timed until all of them are idle.
ABREAST = 12
WITHIN = 2.5

Row = dict[str, Any]


def measure_torch(function: Callable[[Any], Any], frames: list[Any], seconds: float) -> float:
    import wide_torch

    rotation = cycle(frames)

    def run(count: int) -> None:
        for frame in islice(rotation, count):
            function(frame)
        wide_torch.wait()

    return measure(clocked(run), seconds)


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


def count_frames(case: Case, tiny: bool) -> int:
    count = min(ROTATED_BYTES / case.least_bytes_read(), MOST_FRAMES, MOST_BYTES / case.frame_bytes)
    return 1 + (1 if tiny else math.ceil(count))


def start_launch(case: Case, frame: Any, folder: Path, args: argparse.Namespace) -> Launch:
    count = count_frames(case, args.tiny)
    shape = Shape(case.width, case.height, case.bands, case.layout, 0, case.format)
    frame.permute(ORDERS[case.layout]).cpu().numpy().tofile(folder / "frame0.raw")
    write_header(folder / "frame0.hdr", shape, case.height)
    repeat_frame(folder, count)
    pipeline = [*replay(case.height, args.device), "!", "cudakernelfilter", f"ops={case.ops}"]
    try:
        return Launch(pipeline, count, folder)
    finally:
        for path in folder.glob("frame*.raw"):
            path.unlink()


def prepare(
    folders: dict[Case, Path], args: argparse.Namespace
) -> Iterator[tuple[Case, Any, Future[Launch] | None]]:
    """Each case, with its frame and its gst-launch-1.0."""
    import wide_torch

    cases = iter(folders)
    with ThreadPoolExecutor(ABREAST) as pool:
        while frames := {case: wide_torch.make_frame(case) for case in islice(cases, ABREAST)}:
            launches = {
                case: pool.submit(start_launch, case, frame, folders[case], args)
                for case, frame in frames.items()
                if "launch" in args.through
            }
            wait(launches.values())
            yield from ((case, frame, launches.get(case)) for case, frame in frames.items())
            wait(pool.submit(lambda it: it.result().close(), it) for it in launches.values())


def time_case(
    case: Case, frame: Any, launch: Launch | None, rates: dict[str, float], args: argparse.Namespace
) -> Row:
    import wide_torch

    plan = c_api.Plan(case.ops, case.caps)
    least_bytes = case.least_bytes_read() + math.prod(plan.size) * SIZES[plan.format]
    product = rates["float64" if case.words & STATISTICS else "float32"]
    floor, bound = max(
        (least_bytes / rates["bytes"], "B"),
        (case.least_multiply_adds() / product, "M"),
        (rates["launch"], "L"),
    )
    row: Row = {"ops": case.ops, "floor": floor, "bound": bound}

    frames = [frame.clone() for _ in range(count_frames(case, args.tiny))]
    results = []
    wide_torch.wait()
    if launch:
        row["launch"] = measure(launch.batch, args.seconds)
    if "c" in args.through:
        results.append(wide_torch.empty(plan.size, plan.format, plan.layout))
        with plan.load(args.device, [frame.data_ptr() for frame in frames]) as bench:
            row["c"] = measure(bench.batch, args.seconds)
            bench.read(results[0].data_ptr())
    if "python" in args.through:
        row["python"], ours = measure_python(case, frames, args.seconds)
        results.append(ours)
    row["us"] = max(row[interface] for interface in args.through)
    if args.torch:
        chain = wide_torch.make_chain(case)
        row["torch"] = measure_torch(chain, frames, args.seconds)
    if args.torch and results:
        theirs = chain(frame)
        row["difference"] = max(wide_torch.difference(case, ours, theirs) for ours in results)
        row["agrees"] = row["difference"] <= (LOOSE_TOLERANCE if case.words & LOOSE else TOLERANCE)
    return row


def gap(row: Row) -> float:
    """Above 1, a case is behind PyTorch or takes more than 2.5 times its floor."""
    if "error" in row:
        return math.inf
    return float(row["us"] / min(WITHIN * row["floor"], row.get("torch", math.inf)))


def format_row(name: str, row: Row) -> str:
    if "error" in row:
        return f"{name:55} {row['error'][:200]}"
    us, theirs = row["us"], row.get("torch", math.nan)
    ours = " ".join(f"{row[interface]:8.1f}" for interface in INTERFACES if interface in row)
    return (
        f"{name:55} {ours} {row['floor']:7.1f}{row['bound']} {theirs:7.0f}"
        f" {us / row['floor']:6.1f} {theirs / us:6.2f} {row.get('difference', math.nan):5.0e}"
        + ("" if row.get("agrees", True) else " DIFFERS")
    )


def print_summary(rows: list[Row], interfaces: list[str]) -> None:
    large = [row for row in rows if row["bound"] != "L"]
    print(
        f"\n| Cases | Through | Ahead of PyTorch | Median lead | Within {WITHIN} of the floor"
        " | Median over the floor |\n" + "|---" * 6 + "|"
    )
    for title, chosen in (("in all", rows), ("on large frames", large)):
        for interface in interfaces if chosen else ():
            leads = [row.get("torch", math.nan) / row[interface] for row in chosen]
            over = [row[interface] / row["floor"] for row in chosen]
            print(
                f"| {len(chosen)} {title} | {interface} | {sum(lead > 1 for lead in leads)}"
                f" | {statistics.median(leads):.1f} | {sum(ratio <= WITHIN for ratio in over)}"
                f" | {statistics.median(over):.1f} |"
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
    cases = [case for case in cases if args.device != "host" or "kernel" not in case.words]
    rows: dict[str, Row] = {}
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

        for case in [case for case in cases if not compiles[case].ready()]:
            rows[case.name] = {"error": "not compiled in time"}
            del folders[case]
        for case, frame, launch in prepare(folders, args):
            try:
                os.chdir(folders[case])
                row = {"compile, s": compiles[case].get()}
                rows[case.name] = row | time_case(
                    case, frame, launch.result() if launch else None, rates, args
                )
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
    interfaces = [interface for interface in INTERFACES if interface in args.through]
    ours = " ".join(f"{interface:>8}" for interface in interfaces)
    print(f"{'case, us a frame':55} {ours}    floor   torch /floor torch/  diff")
    for name in sorted(rows, key=lambda name: gap(rows[name])):
        print(format_row(name, rows[name]))
    print_summary([row for row in rows.values() if "error" not in row], interfaces)
    sys.exit(any("error" in row or not row.get("agrees", True) for row in rows.values()))


if __name__ == "__main__":
    main()
