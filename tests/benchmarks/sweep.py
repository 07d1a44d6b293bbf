"""Times an f32 sum of (outer, length, inner) along axis 1, over the outer and inner extents.

Usage: sweep.py FAMILY BUILD_DIR PLOT.svg, where FAMILY is scan or reduce. Exits 1 if a shape is
under that family's target.
"""

import colorsys
import importlib
import itertools
import math
import statistics
import sys
from functools import partial
from pathlib import Path

import torch
from timing import median_seconds

ELEMENTS = 1 << 28
EXTENTS = sorted({(1 << power) + step for power in range(29) for step in (-1, 0, 1)} - {0})[:-1]
# The slowest shape must reach this fraction of a copy's speed.
TARGETS = {"scan": 0.35, "reduce": 0.5}
CELL, MARGIN = 7, 52
Speeds = dict[tuple[int, int], float]


def colour(of_copy: float) -> str:
    """From dark blue at 0.3 of a copy to light yellow at a whole one."""
    level = round(min(max((of_copy - 0.3) / 0.7, 0), 1) * 28) / 28
    parts = colorsys.hls_to_rgb(0.68 - 0.53 * level, 0.2 + 0.55 * level, 0.65)
    return "#" + "".join(f"{round(part * 255):02x}" for part in parts)


def plot(speeds: Speeds, card: str) -> str:
    side = CELL * len(EXTENTS)
    place = {extent: MARGIN + CELL * index for index, extent in enumerate(EXTENTS)}
    squares: dict[str, str] = {}
    for (outer, inner), speed in speeds.items():
        square = f"M{place[inner]} {place[outer]}h{CELL}v{CELL}h-{CELL}z"
        squares[colour(speed)] = squares.get(colour(speed), "") + square
    parts = [f'<path fill="{fill}" d="{path}"/>' for fill, path in sorted(squares.items())]

    def text(x: int, y: int, words: str, extra: str = "") -> None:
        parts.append(f'<text x="{x}" y="{y}"{extra}>{words}</text>')

    for power in range(0, 29, 4):
        at = place[1 << power] + CELL // 2
        label = f'2<tspan dy="-5" font-size="9">{power}</tspan>'
        text(at, MARGIN - 6, label)
        text(MARGIN - 16, at + 4, label)
    middle, left = MARGIN + side // 2, MARGIN + side - 290
    text(middle, 18, "inner extent")
    text(-middle, 16, "outer extent", ' transform="rotate(-90)"')
    for step in range(8):
        x, speed = left + 34 * step, 0.3 + step / 10
        parts.append(f'<path fill="{colour(speed)}" d="M{x} {side - 40}h34v16h-34z"/>')
        text(x + 17, side - 8, f"{speed:.1f}")
    text(left + 136, side - 68, "Speed as a fraction of a device copy")
    text(left + 136, side - 50, card)
    size = side + MARGIN + 16
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size}" '
        'font-family="sans-serif" font-size="13" text-anchor="middle" '
        'shape-rendering="crispEdges">\n<rect width="100%" height="100%" fill="white"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def main() -> int:
    family, folder, picture = sys.argv[1:]
    sys.path.insert(0, f"{folder}/python")
    kernel = getattr(importlib.import_module(f"{family}_speed"), family)
    x = torch.randn(ELEMENTS, device="cuda")
    out = torch.empty_like(x)
    (copy,) = median_seconds(partial(out.copy_, x))
    speeds: Speeds = {}
    for outer, inner in itertools.product(EXTENTS, repeat=2):
        if length := ELEMENTS // (outer * inner):
            count, shape = outer * length * inner, (outer, length, inner)
            out_shape = shape if family == "scan" else (outer, inner)
            result = out[: math.prod(out_shape)].view(out_shape)
            job = partial(kernel, "sum", x[:count].view(shape), 1, out=result)
            moved = (count + result.numel()) / (2 * ELEMENTS)
            speeds[outer, inner] = copy / median_seconds(job, rounds=1)[0] * moved
    Path(picture).write_text(plot(speeds, torch.cuda.get_device_name()))

    print(f"{len(speeds)} shapes, with a median of {statistics.median(speeds.values()):.2f}")
    for outer, inner in sorted(speeds, key=speeds.__getitem__)[:12]:
        shape = (outer, ELEMENTS // (outer * inner), inner)
        print(f"{shape}: {speeds[outer, inner]:.2f} of a copy")
    return 0 if min(speeds.values()) >= TARGETS[family] else 1


if __name__ == "__main__":
    sys.exit(main())
