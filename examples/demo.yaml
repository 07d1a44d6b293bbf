name: demo
kernels:
  binary:
    family: elementwise
    matrix: {op: [add, sub, mul, lt, gt], dtype: [f16, f32, i32]}
  swiglu:
    family: elementwise
    inputs: [a, b]
    expr: a / (1.0 + exp(-a)) * b
    matrix: {dtype: [f16, bf16, f32]}
