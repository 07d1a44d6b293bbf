# The library of the sweep has no `problems`, no tiles and no tuning file.
name: gemms
kernels:
  mlp:
    family: chain
    matrix:
      - {dtype: [bf16], activation1: [relu, gelu]}
      - {dtype: [bf16], activation1: [silu], gated: [true]}
      - {dtype: [i8], out: [i8], activation1: [relu]}
      - {dtype: [i16], out: [i16], activation1: [relu]}
  matmul:
    family: gemm
    matrix:
      - {dtype: [bf16], activation: [none, relu, gelu]}
      - {dtype: [i8], out: [i8], activation: [none, relu]}
      - {dtype: [i16], out: [i16], activation: [none, relu]}
