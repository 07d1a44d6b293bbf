"""The GEMM shapes of the sweep: the layers of public models, and a seeded random set.

As a program, it prints those that the launcher's timings are fitted to.
"""

import itertools
import math
import random
from collections.abc import Iterator
from typing import NamedTuple


class Shape(NamedTuple):
    kind: str
    batch: int
    m: int
    n: int
    k: int
    # A and B are each `row` or `col`.
    a: str = "row"
    b: str = "col"

    def line(self, dtype: str) -> str:
        """cuBLASLt is fast on 8 bits in only one pair of layouts, so those dtypes get that."""
        layouts = f"{self.a} {self.b}" if dtype == "bf16" else "row col"
        return f"{dtype} {self.batch} {self.m} {self.n} {self.k} {layouts}\n"


class Model(NamedTuple):
    width: int
    heads: int
    head: int
    # These are the outputs of the fused projections before attention, and into the MLP.
    qkv: int
    up: int
    hidden: int
    vocabulary: int


MODELS = {
    "Llama 3 8B": Model(4096, 32, 128, 6144, 28672, 14336, 128256),
    "Llama 3 70B, one of 8 ranks": Model(8192, 8, 128, 1280, 7168, 3584, 16032),
    "Qwen2.5 7B": Model(3584, 28, 128, 4608, 37888, 18944, 152064),
    "Qwen2.5 0.5B": Model(896, 14, 64, 1152, 9728, 4864, 151936),
    "Gemma 2 2B": Model(2304, 8, 256, 4096, 18432, 9216, 256000),
    "Phi-3 mini": Model(3072, 32, 96, 9216, 16384, 8192, 32064),
    "SmolLM2 135M": Model(576, 9, 64, 960, 3072, 1536, 49152),
    "GPT-2": Model(768, 12, 64, 2304, 3072, 3072, 50257),
    "BERT large": Model(1024, 16, 64, 3072, 4096, 4096, 30522),
    "Whisper large-v3": Model(1280, 20, 64, 3840, 5120, 5120, 51866),
}
# This keeps a call within about a millisecond.
MOST_PRODUCTS = 3e11


def from_models() -> Iterator[Shape]:
    """Each layer meets a few of the token counts, which are dealt out in turn."""
    decode = itertools.cycle([1, 2, 4, 8, 16, 32, 64])
    prefill = itertools.cycle([100, 197, 256, 384, 512, 777, 1024, 1500, 2048])
    training = itertools.cycle([2048, 4096, 8192, 16384, 6144])
    lengths = itertools.cycle([128, 512, 64, 1024, 200, 32, 2048])
    for index, it in enumerate(MODELS.values()):
        layers = [
            (it.qkv, it.width),
            (it.width, it.heads * it.head),
            (it.up, it.width),
            (it.width, it.hidden),
        ]
        for n, k in layers:
            yield Shape("decode", 1, next(decode), n, k)
            yield Shape("prefill", 1, next(prefill), n, k)
        n, k = layers[index % 4]
        tokens = min(next(training), 2 ** int(math.log2(MOST_PRODUCTS / n / k)))
        yield Shape("training", 1, tokens, n, k)
        yield Shape("training", 1, tokens, k, n, "row", "row")
        yield Shape("training", 1, n, k, tokens, "col", "row")
        length = next(lengths)
        batch = it.heads * max(4096 // length, 1)
        yield Shape("attention", batch, length, length, it.head)
        yield Shape("attention", batch, length, it.head, length, "row", "row")
        yield Shape("vocabulary", 1, next(decode), it.vocabulary, it.width)
        rows = min(next(prefill), int(MOST_PRODUCTS / it.vocabulary / it.width))
        yield Shape("vocabulary", 1, rows, it.vocabulary, it.width)
    # These are the gradients of rank-16 adapters, a router, and Gram matrices.
    yield Shape("training", 1, 16, 4096, 8192, "col", "row")
    yield Shape("training", 1, 4096, 16, 8192, "col", "row")
    yield Shape("prefill", 1, 2048, 8, 4096)
    yield Shape("training", 1, 128, 128, 65536)
    yield Shape("training", 1, 64, 64, 401408, "col", "row")
    # These are attention within Swin's windows, over one token's cache, and over few tokens.
    yield Shape("attention", 6144, 49, 49, 32)
    yield Shape("attention", 256, 4, 2048, 128)
    yield Shape("attention", 256, 4, 128, 2048, "row", "row")
    yield Shape("attention", 8192, 16, 16, 64)
    yield Shape("attention", 4096, 32, 32, 32)


def at_random(seed: int, count: int = 60) -> Iterator[Shape]:
    """Extents are uniform in their logarithm. Three in four shapes have aligned rows."""
    rng = random.Random(seed)
    while count > 0:
        batch = 1 if rng.random() < 0.8 else round(2 ** rng.uniform(1, 11))
        multiple = rng.choice([1, 8, 16, 64])
        m = round(2 ** rng.uniform(0, 14))
        n, k = (multiple * math.ceil(2 ** rng.uniform(4, top) / multiple) for top in (14, 15))
        b = rng.choice(["col", "col", "row"])
        if 1e6 < batch * m * n * k < MOST_PRODUCTS and batch * max(m * n, m * k, n * k) < 3e8:
            count -= 1
            yield Shape("random", batch, m, n, k, "row", b)


def for_fitting() -> list[Shape]:
    return [*from_models(), *at_random(1)]


if __name__ == "__main__":
    # "fast" is e4m3 with `fast_accum`.
    for dtype, step in [("bf16", 1), ("i8", 3), ("e4m3", 3), ("fast", 7)]:
        print(*(it.line(dtype) for it in for_fitting()[::step]), sep="", end="")
        # Tiles differ by only a few percent on these, so each dtype must have them.
        cubes = (
            Shape("cube", 1, side, side, side, "row", "col")
            for side in (1024, 2048, 4096, 6144, 8192)
        )
        print(*(it.line(dtype) for it in cubes), sep="", end="")
