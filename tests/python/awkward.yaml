# Kernels and inputs that are named like things which the bindings themselves use.
name: awkward
kernels:
  binary:
    family: elementwise
    matrix: {op: [add, lt], dtype: [i64, u64, f64]}
  len:
    family: elementwise
    inputs: [type, range]
    expr: type - range
    matrix: {dtype: [i64]}
  isinstance:
    family: elementwise
    inputs: [foo]
    expr: foo + 1
    matrix: {dtype: [i64]}
  Ok:
    family: elementwise
    inputs: [S, str]
    expr: S - str
    matrix: {dtype: [i64]}
  divmod:
    family: elementwise
    inputs: {out: dtype, dtype_: i8}
    outputs: {shape: stream, keys: i8}
    expr: let d = dtype_ as dtype; ((out / d) as stream, (out % d) as i8)
    matrix: {dtype: [i64], stream: [u8, f64]}
