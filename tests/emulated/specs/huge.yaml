# Over 2^32 elements: 13 GB of device memory.
name: huge
kernels:
  binary:
    family: elementwise
    matrix: {op: [add], dtype: [u8]}
    problems:
      - shape: [65539, 65543]
