# Every pairing of input and output widths, which is all that loads and stores depend on.
name: widths
kernels:
  binary:
    family: elementwise
    matrix: {op: [add, div, eq], dtype: [i8, i16, f32, i64, cf64]}
    problems:
      - shape: [4099, 2053]
      - shape: [1000]
