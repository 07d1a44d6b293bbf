"""Races GEMMs of many shapes with cuBLASLt, and plots the result.

Usage: sweep_peers.py PROGRAM PLOT.svg SEED, where PROGRAM is sweep.cu and SEED draws a fresh set of
shapes. Exits 1 if a target is missed.
"""

import math
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from gemm_shapes import Shape, at_random, for_fitting

# Each dtype has a target for its geometric mean, and one for its slowest shape.
TARGETS = {"bf16": (1.0, 0.8), "i8": (0.0, 0.7), "e4m3": (0.0, 0.7)}
KINDS = ["decode", "prefill", "training", "attention", "vocabulary", "random", "fresh"]
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#999999", "#000000"]
WIDTH, HEIGHT, MARGIN = 760, 210, 46


class Result(NamedTuple):
    shape: Shape
    microseconds: float
    speed: float


def race(program: str, dtype: str, shapes: list[Shape]) -> tuple[str, list[Result]]:
    lines = "".join(it.line(dtype) for it in shapes)
    run = subprocess.run([program], input=lines, text=True, stdout=subprocess.PIPE)
    card, *rows = run.stdout.splitlines()
    if run.returncode != 0:
        sys.exit(f"{dtype} failed on {shapes[len(rows) - 1]}: {rows[-1:]}")
    times = [[*map(float, row.split())] for row in rows]
    pairs = zip(shapes, times, strict=True)
    return card, [Result(shape, peer * 1e6, peer / own) for shape, (own, peer) in pairs if own]


def plot(results: dict[str, list[Result]], card: str) -> str:
    parts = []

    def text(x: float, y: float, words: str, extra: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}"{extra}>{words}</text>')

    def across(microseconds: float) -> float:
        return MARGIN + (WIDTH - MARGIN) * math.log(microseconds / 2) / math.log(3000)

    def down(panel: int, speed: float) -> float:
        # A faster shape is drawn on the upper edge.
        height = (math.log2(min(speed, 3)) + 2.4) / 4.2
        return MARGIN + (panel + 1 - height) * HEIGHT

    for panel, (dtype, found) in enumerate(results.items()):
        text(WIDTH - 30, down(panel, 2.5), dtype, ' font-weight="bold"')
        for level in (0.25, 0.5, TARGETS[dtype][1], 1, 2):
            y, stroke = down(panel, level), "#555" if level == 1 else "#ddd"
            parts.append(f'<path stroke="{stroke}" d="M{MARGIN} {y:.0f}H{WIDTH}"/>')
            text(MARGIN - 20, y + 4, f"{level:g}")
        for kind, colour in zip(KINDS, COLOURS, strict=True):
            own = [it for it in found if it.shape.kind == kind]
            dots = [f"M{across(it.microseconds):.0f} {down(panel, it.speed):.0f}h0" for it in own]
            parts.append(f'<path stroke="{colour}" stroke-width="5" d="{"".join(dots)}"/>')
    bottom = MARGIN + len(results) * HEIGHT
    for microseconds in (3, 10, 30, 100, 300, 1000, 3000):
        text(across(microseconds), bottom + 14, f"{microseconds:,}")
    text(WIDTH / 2, bottom + 34, "cuBLASLt's time, in microseconds")
    text(WIDTH / 2, 16, f"Speed as a multiple of cuBLASLt's, up to 3, on an {card}")
    for at, (kind, colour) in enumerate(zip(KINDS, COLOURS, strict=True)):
        text(110 + 92 * at, 36, f"● {kind}", f' fill="{colour}"')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH + 10}" height="{bottom + 44}" '
        'font-family="sans-serif" font-size="13" text-anchor="middle" stroke-linecap="round">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def report(dtype: str, name: str, found: list[Result]) -> bool:
    speeds, (mean, least) = [it.speed for it in found], TARGETS[dtype]
    slow = sorted((it for it in found if it.speed < least), key=lambda it: it.speed)
    own = statistics.geometric_mean(speeds)
    print(f"| {dtype} | {name} | {len(found)} | {own:.2f} | {min(speeds):.2f} | {len(slow)} |")
    for it in slow:
        print(f"    {it.speed:.2f}: {it.shape.line(dtype).strip()}, {it.microseconds:.1f} µs")
    return own >= mean and not slow


def main() -> int:
    program, picture, seed = sys.argv[1:]
    shapes = for_fitting() + [it._replace(kind="fresh") for it in at_random(int(seed))]
    results, is_met = {}, True
    print("| Dtype | Set | Shapes | Geometric mean | Slowest | Under the target |")
    for dtype in TARGETS:
        card, found = race(program, dtype, shapes)
        results[dtype] = found
        for name, kinds in [("models", KINDS[:-2]), ("random", ["random"]), ("fresh", ["fresh"])]:
            is_met &= report(dtype, name, [it for it in found if it.shape.kind in kinds])
    Path(picture).write_text(plot(results, card))
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
