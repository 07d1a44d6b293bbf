name: fused
kernels:
  softplus:
    family: elementwise
    inputs: [x]
    expr: log1p(exp(x))
    matrix: {dtype: [f32]}
  swiglu:
    family: elementwise
    inputs: [a, b]
    expr: a / (1.0 + exp(-a)) * b
    matrix: {dtype: [f16, bf16, f32]}
  between:
    family: elementwise
    inputs: [x, low, high]
    expr: low <= x && x < high
    matrix: {dtype: [i16, f32]}
  cross:
    family: elementwise
    inputs: [a, b, c, d]
    expr: a * d - b * c
    matrix: {dtype: [i8, i64]}
