# The operations and types of four of PyTorch 2.11's translation units.
name: binary
archs: [sm_90]
kernels:
  bitwise:
    family: elementwise
    matrix: {op: [and, or, xor], dtype: [bool, u8, i8, i16, i32, i64]}
  shift:
    family: elementwise
    matrix: {op: [shl, shr], dtype: [u8, i8, i16, i32, i64]}
  divide:
    family: elementwise
    matrix: {op: [floor_div, trunc_div], dtype: [u8, i8, i16, i32, i64, f16, bf16, f32, f64]}
