# Expressions whose operands have dtypes of their own, several outputs, or coordinates.
name: mixed
kernels:
  cast:
    family: elementwise
    inputs: [x]
    expr: x as out
    matrix:
      - {dtype: [f32], out: [e4m3, f16, u8, i64]}
      - {dtype: [f64], out: [e5m2, bf16, i8]}
      - {dtype: [i64], out: [bf16, i16]}
      - {dtype: [e4m3], out: [f16, cf64]}
      - {dtype: [bf16], out: [bool, f16]}
  scale:
    family: elementwise
    inputs: {x: dtype, weight: dtype, rstd: f32}
    outputs: {y: out}
    expr: x * rstd * weight
    matrix: {dtype: [f16], out: [f32]}
  quantize:
    family: elementwise
    inputs: {x: dtype, scale: wide}
    outputs: [q, error, clipped]
    expr: |
      let scaled = x / scale;
      let q = rint(scaled) as i8;
      (q, scaled - q as wide, q == 127 || q == -128)
    matrix: {dtype: [bf16, f64], wide: "if dtype == f64 { f64 } else { f32 }"}
  eight:
    family: elementwise
    inputs: {a: f32, b: f16, c: e5m2, keep: bool, n: i8, m: i8, d: f64, e: bf16}
    expr: |
      let half = 1 / 2;
      (if keep { a * half } else { b + c - e }) as f64 * d + (n / m + half) as f64
  causal:
    family: elementwise
    inputs: [x]
    outputs: {y: dtype, distance: i32}
    expr: |
      let distance = index(-2) - index(-1);
      (if distance >= 0 { x } else { -INFINITY }, (distance + 1000 * index(0)) as i32)
    matrix: {dtype: [f16]}
    problems: [{shape: [3, 301, 450]}]
