name: layers
kernels:
  norm:
    family: norm
    matrix:
      - {op: [softmax, log_softmax, layer_norm, rms_norm], dtype: [f32]}
      - {op: [softmax, layer_norm], dtype: [bf16]}
      - {op: [rms_norm], dtype: [f32], out: [f16]}
      - {op: [log_softmax], dtype: [f16], out: [f32]}
  rows:
    family: gather
    matrix: {dtype: [e4m3, bf16, f32, cf64]}
  pool:
    family: pool
    matrix:
      - {op: [max], dtype: [i8, bf16, f32]}
      - {op: [avg], dtype: [f16, f64]}
