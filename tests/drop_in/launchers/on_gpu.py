"""Calls the launchers on a stream that does not wait for the default one."""

import ctypes

import as_is
import torch


class Context(ctypes.Structure):
    _fields_ = [("seen_at", ctypes.c_void_p), ("calls", ctypes.c_long)]


with torch.cuda.stream(torch.cuda.Stream()):
    x = torch.zeros(8, dtype=torch.int32, device="cuda")
    as_is.no_stream(x, 0)
    as_is.wait(200_000_000)
    x.fill_(10)
    as_is.no_stream(x, 1)
    x.mul_(2)
    as_is.stream_first(x, 3)
    context = Context(calls=99)
    as_is.with_context(context, x)
    assert (x[0].item(), context.calls, context.seen_at) == (125, 100, ctypes.addressof(context))

    as_is.fill(x, 8)
    assert x.tolist() == list(range(8))
    for width in 1, 4, 8:
        as_is.cluster_size(x, width)
        assert x[0].item() == 2 * width
    as_is.count_blocks(x.zero_(), 50)
    assert x[:2].tolist() == [50, 2500]
    x.zero_()
    for bit in f"{0x2B5A3C71:b}":
        as_is.double_and_add(x, int(bit))
    assert x[0].item() == 0x2B5A3C71
print("right")
