name: fast
kernels:
  swiglu:
    family: elementwise
    inputs: [a, b]
    expr: a / (1.0 + exp(-a)) * b
    matrix: {dtype: [f32]}
    flags: [--use_fast_math]
