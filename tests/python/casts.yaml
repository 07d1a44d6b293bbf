name: casting
let:
  reals: [bool, u8, i8, i16, i32, u32, i64, u64, e4m3, e5m2, f16, bf16, f32, f64]
kernels:
  cast:
    family: elementwise
    inputs: [x]
    expr: x as out
    matrix:
      - {dtype: reals, out: reals}
      - {dtype: [i32, bf16, f64, cf32, cf64], out: [cf32, cf64]}
  square:
    family: elementwise
    inputs: [x]
    outputs: {y: f32}
    expr: x * x
    matrix: {dtype: [f16]}
  normalize:
    family: elementwise
    inputs: {x: dtype, mean_square: f32, weight: dtype}
    outputs: {y: dtype}
    expr: x * rsqrt(mean_square + 1e-5) * weight
    matrix: {dtype: [f16]}
  quantize:
    family: elementwise
    inputs: {x: dtype, scale: wide}
    outputs: [q, clipped]
    expr: |
      let scaled = x * scale;
      (scaled as out, abs(scaled) > 448)
    matrix:
      dtype: [bf16, f32, f64]
      wide: if dtype == f64 { f64 } else { f32 }
      out: [e4m3, f16]
  momentum:
    family: elementwise
    inputs: {weight: f32, velocity: f32, gradient: bf16, frozen: bool, rate: f32, decay: f32, damping: f32, steps: i64}
    outputs: {new_weight: f32, new_velocity: f32, copy: bf16}
    expr: |
      let v = damping * velocity + gradient + decay * weight;
      let w = if frozen { weight } else { weight - rate * v * steps as f32 };
      (w, v, w)
  causal:
    family: elementwise
    inputs: [x]
    expr: if index(-1) <= index(-2) { x } else { -INFINITY }
    matrix: {dtype: [f16, f32]}
    problems: [{shape: [5, 1000, 1003]}]
  position:
    family: elementwise
    inputs: {x: u8}
    expr: x + (index(0) % 251) as u8
