name: candle
archs: [sm_80, sm_90]
kernels:
  all:
    text: '#include "{module}.cu"'
    matrix:
      module: [affine, binary, cast, conv, fill, indexing, quantized, reduce, sort, ternary, unary]
    flags: [--expt-relaxed-constexpr]
    unit: "{module}"
  three:
    include: "{kernel.module}.cu"
    global: "{kernel.name}"
    matrix:
      kernel:
        - {module: affine, name: affine_f32}
        - {module: binary, name: bmul_f32}
        - {module: unary, name: urelu_f32}
    flags: [--expt-relaxed-constexpr]
    unit: "{kernel.module}"
