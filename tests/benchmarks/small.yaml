# The kernels that small_peers.py times.
name: small
kernels:
  binary: {family: elementwise, matrix: {op: [add], dtype: [bf16, f32]}}
  scan: {family: scan, matrix: {op: [sum], dtype: [f32, i64]}}
