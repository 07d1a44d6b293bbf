"""Runs calls while another kernel holds most of the GPU."""

import cupy
import torch

# It ends by itself after some seconds, so that a failure is no hang.
HOLDER = """
extern "C" __global__ void hold(volatile int* state) {
  atomicAdd((int*)state + 1, 1);
  for (const long long start = clock64(); state[0] == 0 && clock64() - start < 2e10;) {}
}
"""


def assert_finish_while_held(calls):
    """Each call takes `out`, and must give the same bits as on an idle GPU."""
    limits, holder = cupy.cuda.Device().attributes, cupy.RawKernel(HOLDER, "hold")
    blocks = limits["MultiProcessorCount"] * 3 // 4
    holder.max_dynamic_shared_size_bytes = size = limits["MaxSharedMemoryPerBlockOptin"]
    state, own = torch.zeros(2, dtype=torch.int32, device="cuda"), torch.cuda.Stream()
    other = cupy.cuda.Stream(non_blocking=True)
    torch.cuda.synchronize()
    with torch.cuda.stream(own):
        # CUDA waits for the GPU when it first loads a kernel, so each is loaded before.
        expected = [call() for call in calls]
        results = [it.clone().zero_() for it in expected]
        state[:1].fill_(0)
        own.synchronize()
        holder((blocks,), (32,), (state.data_ptr(),), shared_mem=size, stream=other)
        while state[1].item() < blocks:
            pass
        for call, result in zip(calls, results, strict=True):
            call(out=result)
        own.synchronize()
        is_still_held = not other.done
        state[:1].fill_(1)
    torch.cuda.synchronize()
    assert is_still_held and all(map(torch.equal, results, expected))
