"""Lists the chains of the sweep, and prints those that the launcher's timings are fitted to."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

WIDTHS = [16, 32, 64, 128, 256, 512, 1024]
ROWS = [1, 16, 256, 4096, 65536, 1_000_000]


class Shape(NamedTuple):
    kind: str
    m: int
    k: int
    middle: int
    n: int

    def line(self, form: str) -> str:
        """`form` is bf16, i8 or i16 with a ReLU. `bias`, `gelu`, `gated` and `conv` are bf16."""
        return f"{form} {self.m} {self.k} {self.middle} {self.n}\n"


# Fusing should pay most on these.
NARROW = [
    Shape("narrow", 1_048_576, 64, 64, 64),
    Shape("narrow", 524_288, 128, 128, 128),
    Shape("narrow", 262_144, 96, 384, 96),
    Shape("narrow", 81_920, 576, 64, 128),
]


def on_a_grid() -> Iterator[Shape]:
    for m in ROWS:
        yield from (Shape("square", m, it, it, it) for it in WIDTHS)
        yield from (Shape("expanding", m, it, 4 * it, it) for it in WIDTHS[:-2])
        yield from (Shape("bottleneck", m, 4 * it, it, 4 * it) for it in WIDTHS[:-2])


def at_random(seed: int, count: int = 50) -> Iterator[Shape]:
    """Extents are uniform in their logarithm, and the widths are multiples of 16."""
    rng = random.Random(seed)
    for _ in range(count):
        k, middle, n = (16 * math.floor(65 ** rng.random()) for _ in range(3))
        yield Shape("random", round(10 ** rng.uniform(0, 6)), k, middle, n)


if __name__ == "__main__":
    shapes = [*on_a_grid(), *at_random(1, 200)]
    for at, form in enumerate(["bf16", "bias", "gelu", "gated", "i8", "i16"]):
        own = NARROW + (shapes[at::5] if at else shapes)
        print(*(it.line(form) for it in own), sep="", end="")
    # Each image of a convolution has 28×28 positions.
    for images in [1, 4, 16, 64, 256]:
        for k, middle in [(16, 16), (32, 32), (32, 64), (64, 64), (96, 96), (128, 128), (256, 256)]:
            for n in (middle, 4 * middle):
                print(Shape("convolution", images * 28 * 28, k, middle, n).line("conv"), end="")
