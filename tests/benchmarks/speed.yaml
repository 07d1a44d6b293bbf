name: speed
kernels:
  binary:
    family: elementwise
    matrix: {op: [mul], dtype: [f32, f16, i8]}
  swiglu:
    family: elementwise
    inputs: [a, b]
    expr: a / (1.0 + exp(-a)) * b
    matrix: {dtype: [f32, f16]}
