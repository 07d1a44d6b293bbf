"""The convolutions of the sweep: the layers of public networks, and a seeded random set."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

Extents = tuple[int, ...]


class Layer(NamedTuple):
    """The same stride and dilation serve every axis, except that a single tap takes no step."""

    images: int
    positions: Extents
    channels: int
    filters: int
    taps: Extents
    stride: int = 1
    groups: int = 1
    dilation: int = 1
    is_padded: bool = True

    @property
    def input(self) -> Extents:
        return (self.images, *self.positions, self.channels)

    @property
    def filter(self) -> Extents:
        return (self.filters, *self.taps, self.channels // self.groups)

    @property
    def strides(self) -> list[int]:
        is_pointwise = max(self.taps) == 1
        return [self.stride if taps > 1 or is_pointwise else 1 for taps in self.taps]

    @property
    def paddings(self) -> list[int]:
        return [self.is_padded * self.dilation * (taps // 2) for taps in self.taps]

    def line(self) -> str:
        """Gives the layer as conv/layer_bench.cuh reads it."""
        counts = (len(self.taps), self.groups, self.images, self.channels, self.filters)
        axes = zip(self.positions, self.taps, self.strides, self.paddings, strict=True)
        numbers = [
            *counts,
            self.filter[-1],
            *(it for axis in axes for it in (*axis, self.dilation)),
        ]
        return f"{' '.join(map(str, numbers))} {self}"

    def __str__(self) -> str:
        steps = f"stride {self.stride}, dilation {self.dilation}"
        return f"{self.input} by {self.filter}, {steps}"


def square(
    images: int, side: int, channels: int, filters: int, taps: int, stride: int = 1, groups: int = 1
) -> Layer:
    return Layer(images, (side, side), channels, filters, (taps, taps), stride, groups)


def depthwise(images: int, side: int, channels: int, taps: int, stride: int = 1) -> Layer:
    return square(images, side, channels, channels, taps, stride, groups=channels)


MOBILE = [
    # These are MobileNetV2's.
    square(64, 224, 3, 32, 3, 2),
    depthwise(64, 112, 32, 3),
    square(64, 112, 32, 16, 1),
    square(64, 112, 16, 96, 1),
    depthwise(64, 112, 96, 3, 2),
    square(64, 56, 144, 24, 1),
    depthwise(1, 56, 144, 3),
    depthwise(64, 14, 576, 3),
    square(1, 7, 160, 960, 1),
    # These are EfficientNet-B0's, with a squeeze of one position.
    depthwise(32, 28, 240, 5),
    depthwise(32, 14, 672, 5, 2),
    square(32, 1, 1152, 48, 1),
    # These are ConvNeXt-T's.
    square(64, 224, 3, 96, 4, 4)._replace(is_padded=False),
    depthwise(64, 56, 96, 7),
    depthwise(64, 14, 384, 7),
    square(64, 28, 192, 384, 2, 2)._replace(is_padded=False),
    # These are ResNeXt-50's, and then RegNetY-800MF's.
    square(64, 56, 128, 128, 3, groups=32),
    square(64, 28, 256, 256, 3, groups=32),
    square(64, 14, 1024, 1024, 3, 2, groups=32),
    square(64, 28, 144, 144, 3, groups=9),
]
DETECTION = [
    # These are YOLOv8s's.
    square(8, 640, 3, 32, 3, 2),
    square(8, 320, 32, 64, 3, 2),
    square(8, 160, 32, 32, 3),
    square(8, 160, 96, 64, 1),
    square(1, 80, 64, 64, 3),
    square(1, 40, 128, 128, 3),
    square(1, 20, 256, 256, 3),
    square(8, 80, 128, 80, 1),
    # These are RetinaNet's, on a padded 800×1333 picture.
    Layer(2, (800, 1344), 3, 64, (7, 7), 2),
    Layer(2, (100, 168), 256, 256, (3, 3)),
    Layer(2, (100, 168), 256, 36, (3, 3)),
    Layer(2, (50, 84), 256, 720, (3, 3)),
    Layer(2, (25, 42), 2048, 256, (3, 3), 2),
    Layer(2, (7, 11), 256, 256, (3, 3)),
    # These are Mask R-CNN's mask head, and then DeepLabv3's.
    square(100, 14, 256, 256, 3),
    square(4, 65, 2048, 256, 3)._replace(dilation=12),
    square(4, 65, 512, 512, 3)._replace(dilation=4),
    square(4, 65, 256, 21, 1),
]
DIFFUSION = [
    # These are Stable Diffusion 1.5's U-Net.
    square(2, 64, 4, 320, 3),
    square(2, 64, 320, 320, 3),
    square(2, 64, 320, 320, 3, 2),
    square(2, 32, 640, 640, 3),
    square(2, 16, 1280, 1280, 3),
    square(2, 8, 1280, 1280, 3),
    square(2, 8, 2560, 1280, 3),
    square(2, 32, 1920, 640, 1),
    square(2, 64, 960, 320, 3),
    square(2, 64, 320, 4, 3),
    # These are its autoencoder's.
    square(1, 512, 3, 128, 3),
    square(1, 64, 512, 512, 3),
    square(1, 256, 256, 256, 3),
    square(1, 512, 128, 128, 3),
    square(1, 512, 128, 3, 3),
    # These are ControlNet's hint, and then DiT-XL/2's patches.
    square(2, 512, 16, 16, 3),
    square(16, 32, 4, 1152, 2, 2)._replace(is_padded=False),
]
SPEECH = [
    # These are Whisper tiny's, and then large-v3's.
    Layer(1, (3000,), 80, 384, (3,)),
    Layer(8, (3000,), 128, 1280, (3,)),
    Layer(8, (3000,), 1280, 1280, (3,), 2),
    # These are wav2vec 2.0's, on ten seconds.
    Layer(8, (160000,), 1, 512, (10,), 5, is_padded=False),
    Layer(8, (31999,), 512, 512, (3,), 2, is_padded=False),
    Layer(8, (999,), 512, 512, (2,), 2, is_padded=False),
    Layer(8, (499,), 768, 768, (128,), groups=16),
    # These are HiFi-GAN's.
    Layer(1, (800,), 80, 512, (7,)),
    Layer(1, (6400,), 256, 256, (11,), dilation=5),
    Layer(1, (102400,), 64, 64, (7,), dilation=3),
    Layer(1, (204800,), 32, 32, (3,)),
    Layer(1, (204800,), 32, 1, (7,)),
    Layer(16, (8192,), 128, 256, (41,), 2, groups=16),
    # These are a Conformer's, and then QuartzNet's.
    Layer(16, (1000, 80), 1, 512, (3, 3), 2, is_padded=False),
    Layer(16, (250,), 512, 512, (31,), groups=512),
    Layer(16, (500,), 256, 256, (33,), groups=256),
]
VOLUMES = [
    # These are nnU-Net's.
    Layer(2, (96, 96, 96), 1, 32, (3, 3, 3)),
    Layer(2, (96, 96, 96), 32, 32, (3, 3, 3)),
    Layer(2, (96, 96, 96), 32, 64, (3, 3, 3), 2),
    Layer(2, (24, 24, 24), 128, 128, (3, 3, 3)),
    Layer(2, (6, 6, 6), 320, 320, (3, 3, 3)),
    Layer(2, (96, 96, 96), 32, 3, (1, 1, 1)),
    # These are R(2+1)D-18's, and then R3D-18's.
    Layer(8, (16, 112, 112), 3, 45, (1, 7, 7), 2),
    Layer(8, (16, 56, 56), 64, 144, (1, 3, 3)),
    Layer(8, (16, 56, 56), 144, 64, (3, 1, 1)),
    Layer(8, (4, 14, 14), 256, 256, (3, 3, 3)),
    Layer(8, (2, 7, 7), 512, 512, (3, 3, 3)),
    # These are X3D-M's.
    Layer(8, (16, 56, 56), 54, 54, (3, 3, 3), groups=54),
    Layer(8, (16, 14, 14), 216, 216, (3, 3, 3), groups=216),
    Layer(8, (16, 28, 28), 48, 108, (1, 1, 1)),
]


def at_random(seed: int, count: int = 20) -> Iterator[Layer]:
    """Extents are uniform in their logarithm. Three in four layers have aligned channels."""
    rng = random.Random(seed)

    def up_to(most: float) -> int:
        return round(math.pow(most, rng.random()))

    while count > 0:
        rank, multiple = rng.choice([1, 2, 2, 2, 3]), rng.choice([1, 8, 16, 32])
        positions = tuple(3 + up_to(2 ** (16 / rank)) for _ in range(rank))
        channels, filters = (multiple * up_to(1024 / multiple) for _ in range(2))
        groups = rng.choice([1, 1, 1, math.gcd(channels, filters, 8), channels])
        filters = channels if groups == channels > 1 else filters
        taps, stride = (rng.choice([1, 3, 3, 5]),) * rank, rng.choice([1, 1, 2])
        layer = Layer(up_to(128), positions, channels, filters, taps, stride, groups)
        places = layer.images * math.prod(positions)
        products = places // stride**rank * math.prod(layer.filter)
        if 1e6 < products < 1e11 and places * max(channels, filters) < 2e8:
            count -= 1
            yield layer


if __name__ == "__main__":
    # The timings are fitted to these. The sweep's fresh set has another seed.
    for it in [*MOBILE, *DETECTION, *DIFFUSION, *SPEECH, *VOLUMES, *at_random(1, 160)]:
        print(it.line())
