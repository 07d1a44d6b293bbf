"""Runs PyTorch on the GPU, and prints digests of the results as JSON.

`operations` runs some hundreds of separate operations. `model` runs ResNet-50's inference and a
transformer's training step, and times them.
"""

import hashlib
import json
import resource
import statistics
import sys
import time

STARTED = time.perf_counter()

import torch  # noqa: E402
from torch.nn import functional  # noqa: E402

UNARY = """abs neg exp log1p sqrt rsqrt sin cos tan tanh sigmoid erf floor ceil round trunc sign
    reciprocal square frac expm1 asinh atan relu isnan nan_to_num""".split()
BINARY = """add sub mul div pow maximum minimum fmod remainder atan2 hypot copysign lt eq
    logaddexp floor_divide matmul kron""".split()
ALONG_AN_AXIS = """sum mean prod amax amin argmax argmin var std logsumexp cumsum cumprod softmax
    log_softmax any all count_nonzero""".split()
LAYERS = "gelu silu elu softplus hardswish mish leaky_relu normalize".split()
OTHERS = {
    "sort": lambda a, b: torch.sort(a, stable=True)[1],
    "topk": lambda a, b: torch.topk(a, 5)[0],
    "median": lambda a, b: a.median(1)[0],
    "unique": lambda a, b: torch.unique(a),
    "nonzero": lambda a, b: (a > b).nonzero(),
    "masked_select": lambda a, b: a[a > b],
    "where": lambda a, b: torch.where(a > b, a, b),
    "cat": lambda a, b: torch.cat([a, b.T], 1),
    "flip": lambda a, b: a.flip(0).roll(3, 1),
    "tril": lambda a, b: a.tril(),
    "gather": lambda a, b: a.gather(1, b.argsort(stable=True)),
    "embedding": lambda a, b: functional.embedding(b.argmax(1), a),
    "searchsorted": lambda a, b: torch.searchsorted(a.sort()[0], b),
    "layer_norm": lambda a, b: functional.layer_norm(a, (64,)),
    "group_norm": lambda a, b: functional.group_norm(a.view(4, 16, 64), 4),
    "conv2d": lambda a, b: functional.conv2d(a.view(1, 16, 16, 16), b.view(16, 16, 4, 4)),
    "max_pool": lambda a, b: functional.max_pool2d(a[None], 3),
    "avg_pool": lambda a, b: functional.avg_pool2d(a[None], 3),
    "interpolate": lambda a, b: functional.interpolate(a[None, None], 99, mode="bilinear"),
    "attention": lambda a, b: functional.scaled_dot_product_attention(*[a[None, None]] * 3),
    "cross_entropy": lambda a, b: functional.cross_entropy(a, b.argmax(1), reduction="none"),
    "dropout": lambda a, b: functional.dropout(a),
    "randn": lambda a, b: torch.randn_like(a),
}
WIDE_ONLY = {
    "fft": lambda a, b: torch.view_as_real(torch.fft.rfft2(a)),
    "solve": lambda a, b: torch.linalg.solve(a, b),
    "qr": lambda a, b: torch.linalg.qr(a)[1],
    "sparse": lambda a, b: a.round().to_sparse_csr() @ b.round(),
}


def digest(tensor):
    return hashlib.sha256(tensor.cpu().contiguous().view(torch.uint8).numpy()).hexdigest()[:16]


def of_one(function, *arguments):
    return lambda a, b: function(a, *arguments)


def cases(dtype):
    yield from ((name, of_one(getattr(torch, name))) for name in UNARY)
    yield from ((name, getattr(torch, name)) for name in BINARY)
    yield from ((name, of_one(getattr(torch, name), 1)) for name in ALONG_AN_AXIS)
    yield from ((name, of_one(getattr(functional, name))) for name in LAYERS)
    yield from OTHERS.items()
    if dtype.itemsize >= 4:
        yield from WIDE_ONLY.items()


def operations():
    results = {}
    for dtype in torch.float16, torch.bfloat16, torch.float32, torch.float64:
        for name, function in cases(dtype):
            torch.manual_seed(0)
            a, b = ((torch.rand(64, 64) + 0.1).to(dtype).cuda() for _ in range(2))
            try:
                results[f"{name} {dtype}"] = digest(function(a, b))
            except RuntimeError:
                results[f"{name} {dtype}"] = None
    return results


def model():
    import torchvision

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    resnet = torchvision.models.resnet50().eval().half().cuda()
    images = torch.randn(64, 3, 224, 224).half().cuda()
    layer = torch.nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True)
    transformer = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.AdamW(transformer.parameters())
    tokens = torch.randn(16, 256, 768).cuda()

    def step():
        with torch.no_grad():
            logits = resnet(images)
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = transformer(tokens).float().square().mean()
        loss.backward()
        optimizer.step()
        torch.cuda.synchronize()
        return logits

    logits = step()
    first_result = time.perf_counter() - STARTED
    times = []
    for _ in range(60):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return {
        "digests": [digest(logits), *map(digest, (it.data for it in transformer.parameters()))],
        "first_result_seconds": first_result,
        "step_seconds": statistics.median(times),
        "peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
    }


def profiled():
    with torch.profiler.profile():
        torch.ones(8, device="cuda").sum().item()
    return digest(torch.ones(8, device="cuda").cumsum(0))


if __name__ == "__main__":
    result = {"operations": operations, "model": model, "profiled": profiled}[sys.argv[1]]()
    with open("/proc/self/maps") as maps:
        files = {line.split()[-1] for line in maps}
    print(json.dumps({"result": result, "files": sorted(files)}))
