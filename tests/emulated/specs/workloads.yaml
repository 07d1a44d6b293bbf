# One small problem for each family.
name: workloads
kernels:
  binary:
    family: elementwise
    matrix: {op: [lt], dtype: [f32]}
    problems: [{shape: [3, 50]}]
  scan:
    family: scan
    matrix: {op: [sum], dtype: [i32]}
    problems: [{shape: [50, 3], axis: 0}]
  reduce:
    family: reduce
    matrix: [{op: [sum], dtype: [bf16]}, {op: [max], dtype: [f32]}]
    problems: [{shape: [4, 50, 3], axes: [0, -1]}, {shape: [0, 5], axes: 0}]
  compact:
    family: compact
    matrix: {op: [argwhere, select, count, valid], dtype: [f32]}
    problems: [{shape: [2, 30, 3]}]
  matmul:
    family: gemm
    matrix: {dtype: [f32], a: [row], b: [col], tile: [{m: 64, n: 32}], stages: [2]}
    problems: [{m: 5, n: 7, k: 9}]
  conv:
    family: conv
    matrix: {dtype: [f32], rank: [1], tile: [direct]}
    problems: [{input: [2, 10, 4], filter: [4, 3, 4]}]
