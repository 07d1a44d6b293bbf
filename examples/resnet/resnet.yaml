# Every kernel of ResNet-18, from the images to the logits.
name: resnet
kernels:
  # One pass rounds the images to f16, and moves their channels last.
  cast:
    family: elementwise
    inputs: {x: f32}
    expr: x as f16
  # Each batch norm, residual and ReLU is in the epilogue of its convolution.
  conv:
    family: conv
    matrix: {dtype: [f16], activation: [none, relu]}
    problems:
      - {input: [64, 56, 56, 64], filter: [64, 3, 3, 64], padding: 1}
      - {input: [64, 14, 14, 256], filter: [256, 3, 3, 256], padding: 1}
  pool:
    family: pool
    matrix: {op: [max, avg], dtype: [f16]}
  linear:
    family: gemm
    matrix: {dtype: [f16], out: [f32], a: [row], b: [col]}
    problems: [{m: 64, n: 1000, k: 512}]
