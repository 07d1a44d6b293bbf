# Each instance but `fault=none` has one fault, which `verify` must name.
name: planted
include_dirs: [cuda]
kernels:
  # Its reference is one of its instances.
  twice:
    include: planted_faults.cuh
    namespace: planted
    host: twice<{fault}>
    matrix:
      fault: [none, past_end, before_start, unwritten, wrong, rounded, changes_input, reads_past_end,
              adds_to_output, past_workspace, stale_workspace]
    args:
      y: out f32[n,]
      x: f32[n]
      scratch: workspace[4 * n]
      n: i32
    prefer: [{fault: none}]
    reference: {fault: none}
    problems: [{n: 0}, {n: 256}, {n: 1001}]
  # Its reference is another function.
  add_at:
    include: planted_faults.cuh
    namespace: planted
    host: add_at<{fault}, {dtype}>
    matrix: {dtype: [f32, i32], fault: [none, adds_past_end, last_index]}
    args:
      table: mut dtype[rows]
      values: dtype[n]
      indices: i32[n]
      position: i32[1]
      rows: i32
      n: i32
    prefer: [{fault: none}]
    reference:
      host: add_at_plainly<{dtype}>
    problems:
      - {rows: 5000, n: 300, indices: [0, 3999], position: [0, 1000], values: [1, 9]}
  # It has no reference. An instance need be right only where these rules choose it.
  guarded:
    include: planted_faults.cuh
    namespace: planted
    host: twice<{fault}>
    matrix: {fault: [wrong, unwritten, past_end]}
    args: {y: "out f32[n,]", x: "f32[n]", scratch: "workspace[4 * n]", n: i32}
    prefer: [{when: n <= 10, fault: wrong}, {when: n <= 100, fault: unwritten}, {fault: past_end}]
    problems: [{n: 10}, {n: 100}]
  unchecked:
    include: planted_faults.cuh
    namespace: planted
    host: twice<none>
    args: {y: "out f32[n,]", x: "f32[n]", scratch: "workspace[4 * n]", n: i32}
  with_struct:
    include: planted_faults.cuh
    namespace: planted
    host: with_struct
    args:
      options: cpp("Options")
