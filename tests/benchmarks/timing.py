"""Times work on the GPU between CUDA events."""

import statistics
from collections.abc import Callable
from functools import partial

import torch

Job = Callable[[], object]


def median_seconds(*jobs: Job, rounds: int = 5, runs: int = 5) -> list[float]:
    """Rounds alternate between the jobs, so that drifting clocks affect all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, samples in zip(jobs, times, strict=True):
            events = [torch.cuda.Event(enable_timing=True) for _ in range(runs + 1)]
            # The first run warms up, and lets the host get ahead of the GPU.
            for event in events:
                job()
                event.record()
            torch.cuda.synchronize()
            samples += [events[i].elapsed_time(events[i + 1]) / 1e3 for i in range(runs)]
    return [statistics.median(samples) for samples in times]


def replayed_seconds(*jobs: Job, rounds: int = 15) -> list[float]:
    """For jobs that may be shorter than their call: a round replays 3 ms of a CUDA graph."""
    graphs, counts = (
        [],
        [max(round(3e-3 / seconds), 1) for seconds in median_seconds(*jobs, rounds=1)],
    )
    for job, count in zip(jobs, counts, strict=True):
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            for _ in range(count):
                job()
    seconds = median_seconds(*(graph.replay for graph in graphs), rounds=rounds, runs=1)
    return [total / count for total, count in zip(seconds, counts, strict=True)]


def of_copy(size: int, *jobs: Job) -> list[float]:
    """Gives each job's speed as a fraction of a copy that moves as many bytes."""
    source = torch.empty(size // 2, dtype=torch.uint8, device="cuda")
    copy, *seconds = median_seconds(
        partial(torch.empty_like(source).copy_, source), *jobs, rounds=3
    )
    return [copy / it for it in seconds]
