"""Times the example beside llama.cpp and transformers, in tokens a second.

Takes the program, llama-bench, and folders of models. llama.cpp's gguf-py must be importable.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import to_gguf
import torch
from transformers import LlamaForCausalLM, StaticCache

PROMPT, TOKENS, DEPTHS = 512, 128, (0, 4096)
ROWS = [f"Writing, after {depth} tokens" for depth in DEPTHS] + [f"Reading {PROMPT} tokens"]


def json_of(*command, **environment):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ours(program, folder, *flags):
    def bench(prompt):
        return json_of(program, folder, "bench", "--prompt", prompt, "--tokens", TOKENS, *flags)

    return [bench(max(depth, 1))["generation"] for depth in DEPTHS] + [bench(PROMPT)["prompt"]]


def llama_cpp(bench, folder):
    """Gives the speeds with its defaults and f16 weights, and the best of its settings."""
    paths = [folder / f"{kind}.gguf" for kind in ("f16", "bf16")]
    for path in paths:
        if not path.exists():
            to_gguf.write(folder, path, path.stem)
    sizes = ["-p", PROMPT, "-n", TOKENS, "-d", ",".join(map(str, DEPTHS))]
    wanted = [(0, TOKENS, depth) for depth in DEPTHS] + [(PROMPT, 0, 0)]
    default, best = {}, {}
    for environment in {}, {"GGML_CUDA_GRAPH_OPT": "1"}:
        models = ",".join(map(str, paths))
        for run in json_of(bench, "-m", models, *sizes, "-o", "json", **environment):
            key = run["n_prompt"], run["n_gen"], run["n_depth"]
            speed = statistics.median(run["samples_ts"])
            default.setdefault(key, speed)
            best[key] = max(best.get(key, 0), speed)
    return [default[key] for key in wanted], [best[key] for key in wanted]


@torch.no_grad()
def replayed(model, depth, rows, steps):
    """Replays a graph that takes `rows` tokens and chooses the next, as the example does."""
    length = depth + rows * steps
    cache = StaticCache(config=model.config, max_cache_len=length)
    tokens = torch.zeros(1, rows, dtype=torch.long, device="cuda")
    positions = torch.arange(rows, device="cuda")[None]
    columns = torch.arange(length, device="cuda")

    def step():
        # The mask that transformers makes by itself would wait for the GPU.
        mask = columns <= positions[:, None, :, None]
        logits = model(tokens, mask, positions, cache, logits_to_keep=1).logits
        tokens.copy_(logits.argmax(-1))
        positions.add_(rows)

    def rewind():
        positions.copy_(torch.arange(depth, depth + rows))
        for layer in cache.layers:
            layer.cumulative_length.fill_(depth)
        torch.cuda.synchronize()

    step()
    rewind()
    graph, speeds = torch.cuda.CUDAGraph(), []
    with torch.cuda.graph(graph):
        step()
    for _ in range(3):
        rewind()
        started = time.perf_counter()
        for _ in range(steps):
            graph.replay()
            tokens[0, 0].item()
        speeds.append(rows * steps / (time.perf_counter() - started))
    return statistics.median(speeds)


def transformers(folder):
    model = LlamaForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).cuda()
    return [replayed(model, it, 1, TOKENS) for it in DEPTHS] + [replayed(model, 0, PROMPT, 1)]


def is_fast(program, bench, folder):
    columns = [ours(program, folder), ours(program, folder, "--unfused")]
    columns += [*llama_cpp(bench, folder), transformers(folder)]
    rows = list(zip(*columns, strict=True))
    for work, speeds in zip(ROWS, rows, strict=True):
        print(f"| {folder.name} | {work} |", " | ".join(f"{it:,.0f}" for it in speeds), "|")
    return all(own >= best and own >= 2 * graph for own, _, _, best, graph in rows[: len(DEPTHS)])


def print_sizes(bench):
    listed = subprocess.run(["ldd", bench], capture_output=True, text=True, check=True).stdout
    for path in map(Path, re.findall(r"=> (\S*/lib(?:ggml|llama|cublas|cudart)\S*)", listed)):
        print(f"{path.name} has {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    print_sizes(sys.argv[2])
    print("| Model | Work | Kernsmith | Unfused | llama.cpp | Its best | transformers |")
    sys.exit(not all([is_fast(*sys.argv[1:3], Path(folder)) for folder in sys.argv[3:]]))
