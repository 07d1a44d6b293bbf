name: gates
archs: [sm_80, compute_80]
kernels:
  swiglu:
    family: elementwise
    inputs: [a, b]
    expr: a / (1.0 + exp(-a)) * b
    matrix: {dtype: [f32]}
