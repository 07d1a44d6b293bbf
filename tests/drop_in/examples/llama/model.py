"""Writes a Llama of random weights. Takes llama.cpp's folder and the file to write."""

import sys

import numpy as np

sys.path.insert(0, f"{sys.argv[1]}/gguf-py")
import gguf  # noqa: E402

LAYERS, WIDTH, HEADS, KV_HEADS, HIDDEN, WORDS = 8, 2048, 16, 4, 5632, 8192
KV_WIDTH = WIDTH // HEADS * KV_HEADS
MATRICES = {
    "attn_q": (WIDTH, WIDTH),
    "attn_k": (KV_WIDTH, WIDTH),
    "attn_v": (KV_WIDTH, WIDTH),
    "attn_output": (WIDTH, WIDTH),
    "ffn_gate": (HIDDEN, WIDTH),
    "ffn_up": (HIDDEN, WIDTH),
    "ffn_down": (WIDTH, HIDDEN),
}

random = np.random.default_rng(0)
writer = gguf.GGUFWriter(sys.argv[2], "llama")
writer.add_block_count(LAYERS)
writer.add_context_length(2048)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(HIDDEN)
writer.add_head_count(HEADS)
writer.add_head_count_kv(KV_HEADS)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_vocab_size(WORDS)
writer.add_tokenizer_model("none")
shapes = {"token_embd": (WORDS, WIDTH), "output": (WORDS, WIDTH)}
norms = ["output_norm"]
for layer in range(LAYERS):
    shapes |= {f"blk.{layer}.{name}": shape for name, shape in MATRICES.items()}
    norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
for name, shape in shapes.items():
    writer.add_tensor(f"{name}.weight", (random.random(shape, np.float32) - 0.5) / 16)
for name in norms:
    writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
