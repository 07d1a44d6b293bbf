"""Writes models with seeded weights. Takes the folder in which each gets one of its own."""

import sys
from pathlib import Path
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM

LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500_000.0,
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}


def shape(layers, hidden, middle, heads, groups, words, **rest: Any):
    defaults = {"tie_word_embeddings": True, "rms_norm_eps": 1e-5, "max_position_embeddings": 16384}
    return LlamaConfig(
        num_hidden_layers=layers,
        hidden_size=hidden,
        intermediate_size=middle,
        num_attention_heads=heads,
        num_key_value_heads=groups,
        vocab_size=words,
        **(defaults | rest),
    )


# The first two have the shapes of SmolLM2-135M and Llama 3.2 1B. The others have what those lack.
MODELS = {
    "135m": (
        shape(30, 576, 1536, 9, 3, 49152, rope_parameters={"rope_theta": 100_000.0}),
        torch.bfloat16,
    ),
    "1b": (shape(16, 2048, 8192, 32, 8, 128256, rope_parameters=LLAMA_3_ROPE), torch.bfloat16),
    "biased": (
        shape(
            *(3, 360, 1000, 5, 5, 1001),
            head_dim=128,
            attention_bias=True,
            mlp_bias=True,
            tie_word_embeddings=False,
            rope_parameters={"rope_type": "linear", "rope_theta": 10_000.0, "factor": 4.0},
        ),
        torch.float16,
    ),
    "one-group": (shape(2, 320, 512, 20, 1, 512, head_dim=64), torch.float32),
}


@torch.no_grad()
def write(name, folder):
    config, dtype = MODELS[name]
    with torch.device("cuda"):
        model = LlamaForCausalLM(config)
    torch.manual_seed(0)
    for key, tensor in model.named_parameters():
        if tensor.dim() == 1:
            tensor.normal_(1.0 if "norm" in key else 0.0, 0.2)
        else:
            # Larger queries make attention choose among the keys, so that a wrong one shows.
            tensor.normal_(0.0, (2.0 if "q_proj" in key else 1.0) / tensor.shape[1] ** 0.5)
    model.to(dtype).save_pretrained(folder, max_shard_size="4MB" if name == "biased" else "50GB")


if __name__ == "__main__":
    for name in MODELS:
        write(name, Path(sys.argv[1]) / name)
