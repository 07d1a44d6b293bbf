# These are the tiles that an f16 chain has by default, without its separate kernels.
name: one
archs: [sm_90]
kernels:
  mlp:
    family: chain
    matrix:
      dtype: [f16]
      activation1: [relu]
      tile:
        - {m: 256, middle: 64, n: 64}
        - {m: 192, middle: 64, n: 128}
        - {m: 192, middle: 128, n: 128}
        - {m: 128, middle: 64, n: 256}
