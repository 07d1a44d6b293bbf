name: layers
kernels:
  mlp:
    family: chain
    matrix:
      - {dtype: [f16], activation1: [relu], gated: [false, true]}
      - {dtype: [i8], out: [i8], activation1: [relu]}
      - {dtype: [i16], out: [i16], activation1: [relu]}
  # This has no separate kernels, so every call is fused.
  fused:
    family: chain
    inputs: [x]
    expr: 1 / x
    matrix:
      - {dtype: [f16], activation1: [relu, expr], gated: [false, true], tile: [{m: 128, middle: 64, n: 64}]}
      - {dtype: [i8], out: [i8], activation1: [relu], tile: [{m: 128, middle: 128, n: 128}]}
      - {dtype: [i16], out: [i16], activation1: [relu], tile: [{m: 128, middle: 64, n: 64}, {m: 64, middle: 64, n: 64}]}
    where: dtype != "i16" || (arch == 90) == (tile.m == 128)
  block:
    family: chain
    matrix: {first: [conv2d], dtype: [f16], activation1: [relu]}
    problems: [{input: [8, 56, 56, 64], filter: [64, 3, 3, 64], padding: 1, n: 256}]
  matmul:
    family: gemm
    matrix:
      - {dtype: [f16], activation: [none, relu]}
      - {dtype: [i8], out: [i8], activation: [none, relu]}
      - {dtype: [i16], out: [i16], activation: [none, relu]}
