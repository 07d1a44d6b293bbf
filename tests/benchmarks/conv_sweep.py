"""Races f16 convolutions of many shapes with cuDNN, in each direction, and plots the result.

Usage: conv_sweep.py BUILD_DIR SEED, where BUILD_DIR is built from conv/sweep.yaml and SEED draws a
fresh set of shapes. Exits 1 if a result is wrong or a target is missed.
"""

import importlib
import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
from conv_shapes import DETECTION, DIFFUSION, MOBILE, SPEECH, VOLUMES, Layer, at_random
from shape_report import Panel, Result, plot, report
from timing import Job, replayed_seconds

Tensor = Any
# Each direction has a target for its geometric mean, and one for its slowest shape.
TARGETS = {"forward": (1.0, 0.7), "dgrad": (0.9, 0.6), "wgrad": (0.9, 0.6)}


def cudnn(direction: str, layer: Layer, x: Tensor, w: Tensor, dy: Tensor) -> Tensor:
    """Runs a signal as an image of one row, since PyTorch would copy it to be channels-first."""
    added = int(len(layer.taps) == 1)

    def first(tensor: Tensor) -> Tensor:
        return (tensor.unsqueeze(1) if added else tensor).movedim(-1, 1)

    strides, paddings = [1] * added + layer.strides, [0] * added + layer.paddings
    dilations = [1] * added + [layer.dilation] * len(layer.taps)
    geometry = (strides, paddings, dilations, False, [0] * len(strides), layer.groups)
    if direction == "forward":
        out = torch.ops.aten.convolution(first(x), first(w), None, *geometry)
    else:
        wanted = [direction == "dgrad", direction == "wgrad", False]
        tensors = (first(dy), first(x), first(w))
        gradients = torch.ops.aten.convolution_backward(*tensors, None, *geometry, wanted)
        out = gradients[wanted.index(True)]
    return out.movedim(1, -1).squeeze(1) if added else out.movedim(1, -1)


def jobs_of(library: Any, layer: Layer, x: Tensor, w: Tensor) -> tuple[Tensor, dict[str, Job]]:
    """Gives a gradient of the output, and our call for each direction."""
    geometry = {
        "stride": layer.strides,
        "padding": layer.paddings,
        "dilation": layer.dilation,
        "groups": layer.groups,
    }
    forward = partial(library.conv, x, w, **geometry)
    dy = torch.randn_like(forward())
    return dy, {
        "forward": forward,
        "dgrad": partial(library.conv_dgrad, dy, w, x.shape, **geometry),
        "wgrad": partial(library.conv_wgrad, x, dy, w.shape, **geometry),
    }


def with_workspace_bytes(job: Job) -> tuple[Tensor, int]:
    torch.cuda.reset_peak_memory_stats()
    out = job()
    counts = torch.cuda.memory_stats()
    return out, counts["requested_bytes.all.peak"] - counts["requested_bytes.all.current"]


def main() -> None:
    folder, seed = Path(sys.argv[1]), int(sys.argv[2])
    sys.path.insert(0, str(folder / "python"))
    library = importlib.import_module("convs")
    torch.backends.cudnn.benchmark = True
    sets = {
        "mobile": MOBILE,
        "detection": DETECTION,
        "diffusion": DIFFUSION,
        "speech": SPEECH,
        "3-D": VOLUMES,
        "random": [*at_random(1)],
        "fresh": [*at_random(seed)],
    }
    panels, misses = [Panel(name, least, []) for name, (_, least) in TARGETS.items()], []
    for kind, layer in ((kind, layer) for kind, layers in sets.items() for layer in layers):
        x, w = (torch.randn(it, device="cuda").half() for it in (layer.input, layer.filter))
        dy, jobs = jobs_of(library, layer, x, w)
        for direction, _, results in panels:
            got, workspace = with_workspace_bytes(jobs[direction])
            with torch.backends.cudnn.flags(enabled=True, benchmark=False):
                exact = cudnn(direction, layer, x.float(), w.float(), dy.float())
            if not (got - exact).abs().max() <= 2**-8 * exact.abs().max():
                misses.append(f"{direction} of {layer} is wrong")
            if direction != "forward" and workspace > x.nbytes + w.nbytes + dy.nbytes:
                misses.append(f"{direction} of {layer} takes a workspace of {workspace:,} bytes")
            peer = partial(cudnn, direction, layer, x, w, dy)
            ours, theirs = replayed_seconds(jobs[direction], peer, rounds=7)
            results.append(Result(kind, str(layer), theirs * 1e6, theirs / ours))

    print("| Direction | Set | Shapes | Geometric mean | Slowest | Under the target |")
    for panel in panels:
        if not report(panel, TARGETS[panel.name][0], [*sets]):
            misses.append(f"{panel.name} is too slow")
    picture = plot(panels, [*sets], "cuDNN", torch.cuda.get_device_name())
    (folder / "conv-sweep.svg").write_text(picture)
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main()
