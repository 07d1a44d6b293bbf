name: long_scans
kernels:
  scan:
    family: scan
    matrix: {op: [sum], dtype: [i32, f32]}
    problems: [{n: 20000003}, {shape: [140000, 96], axis: 0}]
  compact:
    family: compact
    matrix: {op: [argwhere, select, count, valid], dtype: [f32]}
    problems: [{shape: [2, 5000000, 2]}]
