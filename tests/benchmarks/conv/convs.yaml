# The problems of tests/specs/conv.yaml, with a kernel for each thing that is timed apart.
name: convs
archs: [sm_90]
kernels:
  conv2d:
    family: conv
    matrix:
      - {dtype: [f16], direction: [forward, dgrad, wgrad]}
      - {dtype: [i8]}
      - {dtype: [i16], out: [i32, i64]}
    problems: &problems
      - {input: [64, 56, 56, 256], filter: [256, 3, 3, 256], padding: 1}
      - {input: [128, 28, 28, 128], filter: [128, 3, 3, 128], padding: 1}
      - {input: [128, 7, 7, 512], filter: [512, 3, 3, 512], padding: 1}
  accumulate:
    family: conv
    matrix: {dtype: [i16], out: [i32, i64], strategy: [accumulate]}
    problems: *problems
  separate:
    family: conv
    matrix: {dtype: [i16], out: [i32, i64], strategy: [separate]}
    problems: *problems
  others:
    family: conv
    matrix: {dtype: [f16]}
    problems:
      - {input: [64, 224, 224, 3], filter: [64, 7, 7, 3], stride: 2, padding: 3}
      - {input: [64, 56, 56, 256], filter: [256, 3, 3, 1], padding: 1, groups: 256}
