"""Runs ResNet-18 on the library of resnet.yaml, checks it against torchvision, and times both.

Usage: classify.py [WEIGHTS.safetensors | --seeded]. Without either, it downloads
timm/resnet18.a1_in1k. The library must be built first:

    kernsmith build examples/resnet/resnet.yaml -o out
    PYTHONPATH=out/python python3 examples/resnet/classify.py --seeded
"""

import importlib.metadata
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import peers
import resnet
import torch
from network import ResNet18
from peers import Model, Network, Tensor
from torch.nn import functional

# This is a fraction of the largest logit.
TOLERANCE = 0.01
BATCHES = [1, 64]


def load_model(argument: str | None) -> Model:
    if argument == "--seeded":
        return peers.seeded()
    if argument is None:
        from huggingface_hub import hf_hub_download

        argument = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    return peers.pretrained(argument)


def noise_images(count: int) -> Tensor:
    """Gives noise with features of several sizes, in place of photographs."""
    torch.manual_seed(0)
    noises = [torch.randn(count, 3, side, side, device="cuda") for side in (4, 16, 64)]
    return sum(functional.interpolate(noise, 224, mode="bicubic") for noise in noises) / 2


def check_logits(name: str, found: Tensor, exact: Tensor) -> None:
    error, largest = (found - exact).abs().max().item(), exact.abs().max().item()
    agreed = (found.argmax(1) == exact.argmax(1)).sum().item()
    print(
        f"{name}: logits up to {largest:.2f} differ by at most {error:.4f}; "
        f"{agreed} of {len(exact)} classes agree"
    )
    if not error <= TOLERANCE * largest:
        sys.exit("the logits differ")


def check_kernels(network: Network, images: Tensor) -> None:
    """Exits unless the library's own kernels are all that a call runs on the GPU."""
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        network(images)
        torch.cuda.synchronize()
    names = [it.name for it in profile.events() if it.device_type == torch.autograd.DeviceType.CUDA]
    foreign = [name for name in names if not name.removeprefix("void ").startswith("ks::")]
    if foreign or not names:
        sys.exit(f"of the {len(names)} kernels of a call, these are not the library's: {foreign}")
    print(f"A call runs {len(names)} kernels, all of them the library's")


def captured(network: Network, images: Tensor) -> tuple[Callable[[], None], Tensor]:
    """Gives a function that replays the call as a CUDA graph, and the logits that it writes."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = network(images)
    return graph.replay, logits


def microseconds(jobs: list[Callable[[], object]], rounds: int = 9, runs: int = 20) -> list[float]:
    """Gives each job's median time. Rounds alternate, so that drifting clocks affect all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, samples in zip(jobs, times, strict=True):
            job()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(runs):
                job()
            torch.cuda.synchronize()
            samples.append((time.perf_counter() - start) / runs * 1e6)
    return [statistics.median(samples) for samples in times]


def race(model: Model, images: Tensor) -> None:
    print(f"A batch of {len(images)}, beside torchvision in f32")
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        exact = model(images)
    networks = {
        "Kernsmith": ResNet18(model.state_dict(), images.shape),
        "PyTorch, norms folded": peers.folded(model),
        "PyTorch, cuDNN's fused layers": peers.fused(model),
    }
    jobs: list[Callable[[], object]] = []
    for name, network in networks.items():
        check_logits(name, network(images), exact)
        replay, logits = captured(network, images)
        replay()
        check_logits(f"{name}, as a graph", logits, exact)
        jobs += [partial(network, images), replay]
    times = microseconds(jobs)
    for name, eager, replayed in zip(networks, times[::2], times[1::2], strict=True):
        print(f"{name}: {eager:,.0f} µs eager, {replayed:,.0f} µs as a graph")


def print_sizes() -> None:
    size = (Path(resnet.__file__).parents[1] / "lib/libresnet.so").stat().st_size
    print(f"libresnet.so: {size:,} bytes")
    for package in importlib.metadata.distributions():
        if package.name.startswith("nvidia-cudnn-cu"):
            size = sum(file.size or 0 for file in package.files or [] if ".so" in file.suffixes)
            print(f"{package.name} {package.version}: {size:,} bytes")


@torch.no_grad()
def main() -> None:
    model = load_model(sys.argv[1] if sys.argv[1:] else None).cuda()
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    images = noise_images(max(BATCHES))
    for batch in BATCHES:
        race(model, images[:batch])
    # The profiler comes last, since it slows every later launch.
    check_kernels(ResNet18(model.state_dict(), images.shape), images)
    print_sizes()


if __name__ == "__main__":
    main()
