"""Plots and tabulates our speed on many shapes, beside a peer's."""

import math
import statistics
from typing import NamedTuple

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#999999", "#000000"]
WIDTH, HEIGHT, MARGIN = 760, 210, 46


class Result(NamedTuple):
    kind: str
    shape: str
    # This is the peer's time, and the next is our speed as a multiple of the peer's.
    microseconds: float
    speed: float


class Panel(NamedTuple):
    name: str
    least_speed: float
    results: list[Result]


def plot(panels: list[Panel], kinds: list[str], peer: str, card: str) -> str:
    parts = []
    # The random sets always have the last two colours.
    colours = COLOURS[: len(kinds) - 2] + COLOURS[-2:]

    def text(x: float, y: float, words: str, extra: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}"{extra}>{words}</text>')

    def across(microseconds: float) -> float:
        return MARGIN + (WIDTH - MARGIN) * math.log(microseconds / 2) / math.log(3000)

    def down(panel: int, speed: float) -> float:
        # A shape that is off the scale is drawn on its edge.
        height = (max(math.log2(min(speed, 3)), -2.4) + 2.4) / 4.2
        return MARGIN + (panel + 1 - height) * HEIGHT

    for at, panel in enumerate(panels):
        text(WIDTH - 30, down(at, 2.5), panel.name, ' font-weight="bold"')
        for level in (0.25, 0.5, panel.least_speed, 1, 2):
            y, stroke = down(at, level), "#555" if level == 1 else "#ddd"
            parts.append(f'<path stroke="{stroke}" d="M{MARGIN} {y:.0f}H{WIDTH}"/>')
            text(MARGIN - 20, y + 4, f"{level:g}")
        for kind, colour in zip(kinds, colours, strict=True):
            own = [it for it in panel.results if it.kind == kind]
            dots = [f"M{across(it.microseconds):.0f} {down(at, it.speed):.0f}h0" for it in own]
            parts.append(f'<path stroke="{colour}" stroke-width="5" d="{"".join(dots)}"/>')
    bottom = MARGIN + len(panels) * HEIGHT
    for microseconds in (3, 10, 30, 100, 300, 1000, 3000):
        text(across(microseconds), bottom + 14, f"{microseconds:,}")
    text(WIDTH / 2, bottom + 34, f"{peer}'s time, in microseconds")
    text(WIDTH / 2, 16, f"Speed as a multiple of {peer}'s, up to 3, on an {card}")
    for at, (kind, colour) in enumerate(zip(kinds, colours, strict=True)):
        text(110 + 92 * at, 36, f"● {kind}", f' fill="{colour}"')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH + 10}" height="{bottom + 44}" '
        'font-family="sans-serif" font-size="13" text-anchor="middle" stroke-linecap="round">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def report(panel: Panel, least_mean: float, kinds: list[str], others: str = "models") -> bool:
    """Prints a table row for each set of shapes, and says whether all meet their targets.

    The last two kinds are the random sets, and the rest make the set called `others`.
    """
    is_met = True
    for name, among in [(others, kinds[:-2]), *((it, [it]) for it in kinds[-2:])]:
        found = sorted((it for it in panel.results if it.kind in among), key=lambda it: it.speed)
        slow = [it for it in found if it.speed < panel.least_speed]
        mean = statistics.geometric_mean(it.speed for it in found)
        figures = f"{len(found)} | {mean:.2f} | {found[0].speed:.2f} | {len(slow)}"
        print(f"| {panel.name} | {name} | {figures} |")
        for it in slow:
            print(f"    {it.speed:.2f}: {it.shape}, {it.microseconds:.1f} µs")
        is_met &= mean >= least_mean and not slow
    return is_met
