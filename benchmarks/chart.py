"""Draws the performance page's chart from the file that `jobs.py --peers SCRIPT --json` wrote."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from jobs import JOBS, OWN_JOBS, SHAPES

# There is no background, and these stand out from a white page and from a black one.
INK, OURS, THEIRS = "#7a828b", "#2f81f7", "#9aa1a9"
PEERS = {"cupy": "CuPy", "torch": "PyTorch", "compiled": "torch.compile", "numpy": "NumPy"}
STYLE = {
    "font.size": 10,
    "text.color": INK,
    "ytick.color": INK,
    "svg.hashsalt": "gstcube",  # The same figures then give the same file.
}


def draw_shape(axes: Any, name: str, figures: Any) -> None:
    jobs = [job for job in JOBS if job not in OWN_JOBS]
    ours = [figures["gstcube"][f"{name}/{job}"]["us"] for job in jobs]
    theirs = [min(figures["peers"][f"{name}/{job}"].values()) for job in jobs]
    shape, rows = SHAPES[name], range(len(jobs))

    bars = axes.barh([row - 0.2 for row in rows], ours, 0.36, color=OURS)
    labels = [f"{us:,.0f}  ({peer / us:.1f}\u00d7)" for us, peer in zip(ours, theirs, strict=True)]
    axes.bar_label(bars, labels, padding=3, color=OURS, fontsize=9, fontweight="bold")
    bars = axes.barh([row + 0.2 for row in rows], theirs, 0.36, color=THEIRS)
    axes.bar_label(bars, fmt="{:,.0f}", padding=3, fontsize=9)

    size = f"{shape.width} \u00d7 {shape.height} \u00d7 {shape.bands}"
    axes.set_title(f"{name}: {size}, {shape.layout.upper()}", loc="left", fontsize=10)
    axes.set(xlim=(0, max(1.2 * max(theirs), 1.6 * max(ours))), xticks=[])
    axes.set(ylim=(len(jobs) - 0.5, -0.5), yticks=rows, yticklabels=jobs)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("chart", type=Path, help="an SVG or PNG file")
    args = parser.parse_args()
    figures = json.loads(args.figures.read_text())

    plt.rcParams.update(STYLE)
    figure, panels = plt.subplots(1, len(SHAPES), sharey=True, figsize=(9, 4), layout="constrained")
    for axes, name in zip(panels, SHAPES, strict=True):
        draw_shape(axes, name, figures)
    peers = ", ".join(PEERS[peer] for peer in figures["peers"]["small/sam"])
    figure.legend(
        panels[0].containers,
        ["GstCube (speed-up)", f"The fastest of {peers}"],
        title="Microseconds a frame, on a scale for each shape; shorter is better",
        loc="outside lower center",
        ncols=2,
        frameon=False,
    )
    figure.savefig(args.chart, transparent=True, metadata={"Date": None})


if __name__ == "__main__":
    main()
