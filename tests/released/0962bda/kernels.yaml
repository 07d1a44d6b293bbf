version: 1
name: old
archs: [sm_90]
include_dirs: [.]
let:
  small: [{m: 64, n: 32}]
kernels:
  binary:
    family: elementwise
    matrix: {op: [add, mul], dtype: [f32]}
  affine:
    family: elementwise
    inputs: [x, y]
    expr: x * 2 + y
    matrix: {dtype: [f32]}
  scan:
    family: scan
    matrix: {op: [sum], dtype: [f32]}
  compact:
    family: compact
    matrix: {op: [select], dtype: [f32]}
  matmul:
    family: gemm
    matrix: {dtype: [f32], a: [row], b: [row], tile: small, stages: [2]}
  conv:
    family: conv
    matrix: {dtype: [f32], rank: [1], tile: [direct]}
  from_csv:
    include: note.cuh
    host: note<{tile.m}, {tile.n}>
    rows: tiles.csv
    safe: true
    args: {out: "mut i64[2]"}
  from_json:
    include: note.cuh
    host: note<{width}, 0>
    rows: widths.json
    safe: true
    args: {out: "mut i64[2]"}
  tuned:
    include: note.cuh
    host: note_block<{block}>
    matrix: {block: [128, 256, 512]}
    safe: true
    args: {out: "mut i64[2]", n: i64}
    prefer: [{block: 128}]
    problems: [{n: 10}, {n: 100000}]
