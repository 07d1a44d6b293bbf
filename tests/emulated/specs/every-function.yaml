# Every function of fused expressions. Where an input `k` picks a function, each is checked alone,
# with its own tight bound.
name: fused
kernels:
  swiglu:
    family: elementwise
    inputs: [a, b]
    matrix: {dtype: [f16, bf16, f32, f64]}
    expr: a / (1.0 + exp(-a)) * b
  gelu:
    family: elementwise
    inputs: [x]
    matrix: {dtype: [bf16, f32]}
    expr: 0.5 * x * (1.0 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
  exponential:
    family: elementwise
    inputs: [a, k]
    matrix: {dtype: [f32, f64]}
    expr: >-
      if k < -3.0 { exp2(a) }
      else if k < -1.75 { expm1(a) }
      else if k < -0.75 { log(a) }
      else if k < 0.25 { log2(a) }
      else if k < 0.75 { log10(a) }
      else if k < 1.5 { log1p(a) }
      else if k < 2.75 { sigmoid(a) }
      else { erf(a) }
  circular:
    family: elementwise
    inputs: [a, k]
    matrix: {dtype: [f32, f64]}
    expr: >-
      if k < -3.0 { sin(a) }
      else if k < -1.75 { cos(a) }
      else if k < -0.75 { tan(a) }
      else if k < 0.25 { asin(a) }
      else if k < 0.75 { acos(a) }
      else if k < 1.5 { atan(a) }
      else if k < 2.75 { sinh(a) }
      else { cosh(a) }
  rounding:
    family: elementwise
    inputs: [a, k]
    matrix: {dtype: [f32, f64]}
    expr: >-
      if k < -3.0 { floor(a) }
      else if k < -1.75 { ceil(a) }
      else if k < -0.75 { trunc(a) }
      else if k < 0.25 { rint(a) }
      else if k < 0.75 { abs(a) }
      else if k < 1.5 { sqrt(a) }
      else if k < 2.75 { rsqrt(a) }
      else { erfc(a) }
  paired:
    family: elementwise
    inputs: [a, b, k]
    matrix: {dtype: [f32, f64]}
    expr: >-
      if k < -3.0 { atan2(a, b) }
      else if k < -1.75 { hypot(a, b) }
      else if k < -0.75 { copysign(a, b) }
      else if k < 0.25 { pow(a, b) }
      else if k < 0.75 { floor_div(a, b) }
      else if k < 1.5 { remainder(a, b) }
      else if k < 2.75 { trunc_rem(a, b) }
      else { trunc_div(a, b) }
  unstable:
    family: elementwise
    inputs: [a, b, c, d]
    matrix: {dtype: [f16, f32, f64]}
    expr: >-
      { let e = exp(a) - b * c;
        if e >= d { sin(e * 100.0) } else if e <= -d { e % b } else { log(abs(e)) + fma(a, d, c) } }
  integer:
    family: elementwise
    inputs: [a, b, c, d]
    matrix: {dtype: [i8, u16, i32, u64]}
    expr: >-
      if a > b { (a << c) ^ (b >> d) | !c & d }
      else if a == b { pow(c, d) - abs(a) }
      else { fma(a, b, -c) + a / b + c % d + clamp(a, c, d) }
  quotient:
    family: elementwise
    inputs: [a, b]
    matrix: {dtype: [bool, i8, u64]}
    expr: div(a * b, max(a, b))
  between:
    family: elementwise
    inputs: [a, b, c]
    matrix: {dtype: [bool, i16, f32]}
    expr: a <= b && !(b >= c) || (a != c) == (b < c)
  analytic:
    family: elementwise
    inputs: [a, b]
    matrix: {dtype: [cf32, cf64]}
    expr: sqrt(a) * conj(b) + log(b) - sin(a) / cos(b) + tanh(-a) * exp(b)
  polynomial:
    family: elementwise
    inputs: [a, b, c]
    matrix: {dtype: [cf32, cf64]}
    expr: if a == b { pow(a, c) } else { fma(a, b, c) * 2.0 }
  # Each alone, since in a sum one function's overflow would hide another's mistake.
  one_function:
    family: elementwise
    inputs: [a, b]
    matrix: {dtype: [cf32, cf64]}
    expr: >-
      if b == 0.0 { sqrt(a) } else if b == 1.0 { log(a) } else if b == -2.5 { exp(a) }
      else if b == conj(b) { tanh(a) } else if b == -conj(b) { sin(a) } else { cos(a) }
