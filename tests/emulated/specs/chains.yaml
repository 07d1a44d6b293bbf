# For sm_90 the kernel's own rings run on a model of TMA and its barriers, and from PTX on cp.async.
name: chains
archs: [sm_90, compute_89]
kernels:
  mlp:
    family: chain
    matrix:
      - {dtype: [bf16], activation1: [silu], gated: [true], tile: [{m: 128, middle: 64, n: 64}, separate]}
      - {dtype: [u8], dtype_b: [i8], activation1: [relu], out: [i8], tile: [{m: 128, middle: 128, n: 128}]}
    problems: [{m: 16, k: 16, middle: 16, n: 16}]
  fixed_point:
    family: chain
    archs: [sm_90]
    matrix: {dtype: [i16], out: [i16], activation1: [relu]}
    problems: [{m: 16, k: 16, middle: 16, n: 16}]
  block:
    family: chain
    inputs: [x]
    expr: clamp(x, -50, 60)
    matrix: {first: [conv2d], dtype: [bf16], out: [f32], activation1: [relu], activation2: [expr]}
    problems: [{input: [1, 4, 4, 8], filter: [8, 3, 3, 8], n: 100}]
