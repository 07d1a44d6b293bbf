# Every dtype and form, with its usual tiles.
name: chains
archs: [sm_90]
kernels:
  mlp:
    family: chain
    matrix:
      - {dtype: [f16], activation1: [relu]}
      - {dtype: [bf16], out: [f32], activation1: [silu], activation2: [gelu], gated: [true]}
      - {dtype: [u8], dtype_b: [i8], middle: [i8], out: [u8], activation2: [relu]}
      - {dtype: [i8], middle: [u8], activation1: [relu]}
      - {dtype: [i16], out: [i16, i64], activation1: [relu]}
  block:
    family: chain
    matrix:
      - {first: [conv2d], dtype: [f16], activation1: [relu]}
      - {first: [conv1d], dtype: [bf16], activation1: [gelu_tanh], gated: [true]}
      - {first: [conv3d], dtype: [i16], out: [i32]}
