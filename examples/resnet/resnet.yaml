# Every convolution of ResNet-18, with its batch norm, residual and ReLU in the epilogue.
name: resnet
kernels:
  conv:
    family: conv
    matrix: {dtype: [f16], activation: [none, relu]}
    problems:
      - {input: [64, 56, 56, 64], filter: [64, 3, 3, 64], padding: 1}
      - {input: [64, 14, 14, 256], filter: [256, 3, 3, 256], padding: 1}
