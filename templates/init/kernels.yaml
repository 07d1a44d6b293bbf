# yaml-language-server: $schema=./kernsmith.schema.json
name: $NAME
# Without `archs`, such as [sm_80, sm_90], a build is for the GPUs present.
kernels:
  # Your own template.
  axpy:
    include: axpy.cuh
    global: axpy<{dtype}>
    matrix:
      dtype: [f16, f32]
    args:
      a: f32
      x: dtype[n]
      y: mut dtype[n]
      n: i64
    safe: true # it stays within those lengths
    launch:
      grid: ceil_div(n, 256)
      block: 256

  # A fused expression, which needs no C++.
  swiglu:
    family: elementwise
    matrix:
      dtype: [f16, f32]
    inputs: [a, b]
    expr: a / (1.0 + exp(-a)) * b
