"""Races chains with two calls, ours or NVIDIA's, and plots the result.

Usage: chain_sweep.py PROGRAM BUILD_DIR PLOT.svg SEED, where PROGRAM is chain/sweep.cu, BUILD_DIR
has the library of chain/block.yaml, and SEED draws a fresh set of shapes. Exits 1 if a target is
missed.
"""

import importlib
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch
from chain_shapes import NARROW, Shape, at_random, on_a_grid
from conv_peers import pytorch
from shape_report import Panel, Result, plot, report
from timing import replayed_seconds

KINDS = ["square", "expanding", "bottleneck", "random", "fresh"]
# The targets are for the five narrow problems together, for each of them, and for any other.
LEAST_MEAN, LEAST_NARROW, LEAST_SPEED = 1.5, 1.15, 0.95
# These are the images, the side and the channels of a 3×3 convolution, and the filters after it.
BLOCKS = [
    (64, 56, 64, 256),
    (64, 28, 128, 512),
    (64, 14, 256, 1024),
    (1, 56, 64, 256),
    (32, 112, 32, 64),
]


def race(program: str, form: str, shapes: list[Shape]) -> tuple[str, list[list[float]]]:
    lines = "".join(it.line(form) for it in shapes)
    run = subprocess.run([program], input=lines, text=True, stdout=subprocess.PIPE)
    card, *rows = run.stdout.splitlines()
    if run.returncode != 0:
        sys.exit(f"{form} failed on {shapes[len(rows) - 1]}: {rows[-2:]}")
    return card, [[*map(float, row.split())] for row in rows]


def race_block(library: Any, images: int, side: int, channels: int, filters: int) -> list[float]:
    """cuDNN is spared the ReLU, which would take it a third kernel."""
    x, w1, w2 = (
        torch.randn(shape, dtype=torch.half, device="cuda") / 4
        for shape in [
            (images, side, side, channels),
            (channels, 3, 3, channels),
            (filters, 1, 1, channels),
        ]
    )

    def chained() -> Any:
        return library.block(x, w1, w2, padding=1, activation1="relu")

    def separate() -> Any:
        return library.conv2d(library.conv2d(x, w1, padding=1, activation="relu"), w2)

    expected = pytorch(pytorch(x, w1, padding=1).relu(), w2)
    if not (chained() - expected).abs().max() <= 2**-8 * expected.abs().max():
        sys.exit(f"the block of {x.shape} is wrong")
    return replayed_seconds(
        chained, separate, lambda: pytorch(pytorch(x, w1, padding=1), w2), rounds=9
    )


def speed(seconds: list[float]) -> float:
    return min(filter(None, seconds[1:])) / seconds[0]


def show(name: str, seconds: list[float]) -> float:
    print(f"| {name} |", *(f"{it * 1e6:.1f} |" for it in seconds), f"{speed(seconds):.2f} |")
    return speed(seconds)


def main() -> int:
    program, folder, picture, seed = sys.argv[1:]
    torch.backends.cudnn.benchmark = True
    sys.path.insert(0, f"{folder}/python")
    library = importlib.import_module("blocks")
    print("| Problem | Chain, µs | Our two | NVIDIA's two | Of the faster |")
    blocks = [show(f"block {it}", race_block(library, *it)) for it in BLOCKS]
    speeds = {}
    for form in ["bf16", "bias", "gelu", "gated", "i8", "i16"]:
        times = zip(NARROW, race(program, form, NARROW)[1], strict=True)
        speeds[form] = [show(it.line(form).strip(), seconds) for it, seconds in times]
    five = [*speeds["bf16"], blocks[0]]
    print(f"the five narrow problems: {statistics.geometric_mean(five):.2f}")
    is_met = statistics.geometric_mean(five) >= LEAST_MEAN and min(five) >= LEAST_NARROW

    shapes = [
        *on_a_grid(),
        *at_random(1),
        *(it._replace(kind="fresh") for it in at_random(int(seed))),
    ]
    panels = []
    for form in ["bf16", "i8", "i16"]:
        card, rows = race(program, form, shapes)
        results = [
            Result(
                it.kind,
                f"{it.line(form).strip()}, {row[1] / row[0]:.2f} of ours",
                speed(row) * row[0] * 1e6,
                speed(row),
            )
            for it, row in zip(shapes, rows, strict=True)
        ]
        panels.append(Panel(form, LEAST_SPEED, results))
        is_met &= report(panels[-1], 1, KINDS, "grid")
    Path(picture).write_text(plot(panels, KINDS, "the faster pair", card))
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
