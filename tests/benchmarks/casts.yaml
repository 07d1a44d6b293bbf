name: cast_speed
let:
  common: [u8, i8, i32, i64, e4m3, e5m2, f16, bf16, f32, f64]
kernels:
  cast:
    family: elementwise
    inputs: [x]
    expr: x as out
    matrix: {dtype: common, out: common}
    where: dtype != out
  scaled:
    family: elementwise
    inputs: {x: dtype, scale: f32}
    outputs: {y: out}
    expr: x * scale
    matrix: [{dtype: [bf16, f32], out: [e4m3]}, {dtype: [e4m3], out: [bf16]}]
