"""Races GEMMs of many shapes with cuBLASLt, and plots the result.

Usage: gemm_sweep.py PROGRAM PLOT.svg SEED, where PROGRAM is gemm/sweep.cu and SEED draws a fresh
set of shapes. Exits 1 if a target is missed.
"""

import subprocess
import sys
from pathlib import Path

from gemm_shapes import Shape, at_random, for_fitting
from shape_report import Panel, Result, plot, report

# Each dtype has a target for its geometric mean, and one for its slowest shape.
TARGETS = {"bf16": (1.0, 0.8), "i8": (0.0, 0.7), "e4m3": (0.0, 0.7)}
KINDS = ["decode", "prefill", "training", "attention", "vocabulary", "random", "fresh"]


def race(program: str, dtype: str, shapes: list[Shape]) -> tuple[str, list[Result]]:
    lines = "".join(it.line(dtype) for it in shapes)
    run = subprocess.run([program], input=lines, text=True, stdout=subprocess.PIPE)
    card, *rows = run.stdout.splitlines()
    if run.returncode != 0:
        sys.exit(f"{dtype} failed on {shapes[len(rows) - 1]}: {rows[-1:]}")
    times = [[*map(float, row.split())] for row in rows]
    return card, [
        Result(shape.kind, shape.line(dtype).strip(), peer * 1e6, peer / own)
        for shape, (own, peer) in zip(shapes, times, strict=True)
        if own
    ]


def main() -> int:
    program, picture, seed = sys.argv[1:]
    shapes = for_fitting() + [it._replace(kind="fresh") for it in at_random(int(seed))]
    panels, is_met = [], True
    print("| Dtype | Set | Shapes | Geometric mean | Slowest | Under the target |")
    for dtype, (least_mean, least_speed) in TARGETS.items():
        card, results = race(program, dtype, shapes)
        panels.append(Panel(dtype, least_speed, results))
        is_met &= report(panels[-1], least_mean, KINDS)
    Path(picture).write_text(plot(panels, KINDS, "cuBLASLt", card))
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
