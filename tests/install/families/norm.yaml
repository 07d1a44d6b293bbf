name: norms
kernels:
  norm:
    family: norm
    matrix:
      - {op: [softmax], dtype: [f16], out: [f32]}
      - {op: [layer_norm], dtype: [bf16]}
