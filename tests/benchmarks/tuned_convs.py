"""Times the tuned library of tuned/resnet50.yaml beside cuDNN, and prints the seconds of both.

Usage: tuned_convs.py PROBLEM..., each as the spec writes it, with the library on PYTHONPATH.
"""

import importlib
import json
import re
import sys
from functools import partial
from typing import Any

import torch
from conv_peers import pytorch
from timing import replayed_seconds


def main() -> None:
    torch.backends.cudnn.benchmark = True
    library: Any = importlib.import_module("resnet50")
    for text in sys.argv[1:]:
        options = json.loads(re.sub(r"(\w+):", r'"\1":', text))
        x, w = (
            torch.randn(options.pop(key), dtype=torch.half, device="cuda")
            for key in ("input", "filter")
        )
        ours, theirs = partial(library.conv2d, x, w, **options), partial(pytorch, x, w, **options)
        if (ours() - theirs()).abs().max() > 2**-8 * theirs().abs().max():
            sys.exit(f"{text}: the results differ")
        print(*replayed_seconds(ours, theirs))


if __name__ == "__main__":
    main()
