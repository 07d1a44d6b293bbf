name: network
kernels:
  norm:
    family: norm
    matrix:
      - {op: [softmax, log_softmax, layer_norm, rms_norm], dtype: [f16, bf16, f32]}
      - {op: [rms_norm], dtype: [f32], out: [bf16]}
      - {op: [softmax], dtype: [bf16], out: [f32]}
  rows: {family: gather, matrix: {dtype: [u8, e4m3, bf16, f32, i64]}}
  pool:
    family: pool
    matrix:
      - {op: [max, avg], dtype: [f16, bf16, f32, f64]}
      - {op: [max], dtype: [u8, i8, i16, u16, i64]}
