name: layer_speed
kernels:
  norm: {family: norm, matrix: {op: [softmax, log_softmax, layer_norm, rms_norm], dtype: [bf16, f32]}}
  rows: {family: gather, matrix: {dtype: [bf16]}}
  pool:
    family: pool
    matrix:
      - {op: [max, avg], dtype: [bf16, f32]}
      - {op: [max], dtype: [i8]}
