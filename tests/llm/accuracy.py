"""Compares the example's logits with transformers'. Takes the program and folders of models."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import LlamaForCausalLM

# Single tokens replay the graph, at short and long caches. The others are prompts, which start
# within a chunk of the cache, and some of which are read in several pieces.
PIECES = [1] * 34 + [37, 2, 7] + [1] * 4 + [170] + [1] * 8 + [600, 3] + [1] * 8 + [1700] + [1] * 16
MOST_RATIO = 1.25


def tokens_for(folder):
    if (folder / "tokenizer.json").exists():
        text = (Path(__file__).parents[2] / "docs/templates.md").read_text()
        return Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids[: sum(PIECES)]
    words = json.loads((folder / "config.json").read_text())["vocab_size"]
    return np.random.default_rng(0).integers(words, size=sum(PIECES)).tolist()


def ours(program, folder, tokens, *flags):
    ends = np.cumsum(PIECES)
    with tempfile.TemporaryDirectory() as work:
        pieces, output = Path(work, "pieces.json"), Path(work, "logits")
        pieces.write_text(json.dumps([it.tolist() for it in np.split(tokens, ends[:-1])]))
        subprocess.run([program, folder, "logits", pieces, "-o", output, *flags], check=True)
        return np.fromfile(output, "<f4").reshape(len(PIECES), -1)


@torch.no_grad()
def theirs(folder, tokens, dtype):
    model = LlamaForCausalLM.from_pretrained(folder, dtype=dtype).cuda()
    last = torch.tensor(PIECES).cumsum(0).cuda() - 1
    return model(torch.tensor([tokens]).cuda(), logits_to_keep=last).logits[0].float().cpu().numpy()


def mean_squares(errors):
    return np.mean(np.square(errors, dtype=float), axis=1)


def is_accurate(program, folder):
    tokens = tokens_for(folder)
    exact = theirs(folder, tokens, torch.float32)
    peer = mean_squares(theirs(folder, tokens, torch.bfloat16) - exact)
    is_right = True
    for flags in [], ["--unfused"]:
        own = mean_squares(ours(program, folder, tokens, *flags) - exact)
        ratio = np.sqrt(own.mean() / peer.mean())
        # A fault in one kind of piece must not hide in the mean of the others.
        worst = np.sqrt(own / np.maximum(peer, peer.mean())).max()
        print(
            folder.name,
            *flags,
            f"errs by {own.mean() ** 0.5:.4f} and transformers by {peer.mean() ** 0.5:.4f}:",
            f"{ratio:.2f}, and {worst:.2f} on the worst piece",
        )
        is_right &= bool(ratio <= MOST_RATIO and worst <= 2 * MOST_RATIO)
    return is_right


if __name__ == "__main__":
    sys.exit(not all([is_accurate(sys.argv[1], Path(folder)) for folder in sys.argv[2:]]))
