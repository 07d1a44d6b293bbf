"""Times work on the GPU between CUDA events."""

import statistics
from collections.abc import Callable

import torch

Job = Callable[[], object]


def median_seconds(*jobs: Job, rounds: int = 5) -> list[float]:
    """Rounds alternate between the jobs, so that drifting clocks affect all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, samples in zip(jobs, times, strict=True):
            events = [torch.cuda.Event(enable_timing=True) for _ in range(6)]
            # The first run warms up, and lets the host get ahead of the GPU.
            for event in events:
                job()
                event.record()
            torch.cuda.synchronize()
            samples += [events[i].elapsed_time(events[i + 1]) / 1e3 for i in range(5)]
    return [statistics.median(samples) for samples in times]
