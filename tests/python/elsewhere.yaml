# Built for sm_75 without PTX, so that any newer GPU must refuse it.
name: elsewhere
kernels:
  binary:
    family: elementwise
    matrix: {op: [add], dtype: [f32]}
