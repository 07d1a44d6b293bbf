# The 23 distinct convolutions of ResNet-50 (v1.5), on 64 images.
name: resnet50
archs: [sm_90]
kernels:
  conv2d:
    family: conv
    matrix: {dtype: [f16]}
    problems:
      - {input: [64, 224, 224, 3], filter: [64, 7, 7, 3], stride: 2, padding: 3}
      - {input: [64, 56, 56, 64], filter: [64, 1, 1, 64]}
      - {input: [64, 56, 56, 64], filter: [64, 3, 3, 64], padding: 1}
      - {input: [64, 56, 56, 64], filter: [256, 1, 1, 64]}
      - {input: [64, 56, 56, 256], filter: [64, 1, 1, 256]}
      - {input: [64, 56, 56, 256], filter: [128, 1, 1, 256]}
      - {input: [64, 56, 56, 128], filter: [128, 3, 3, 128], stride: 2, padding: 1}
      - {input: [64, 28, 28, 128], filter: [512, 1, 1, 128]}
      - {input: [64, 56, 56, 256], filter: [512, 1, 1, 256], stride: 2}
      - {input: [64, 28, 28, 512], filter: [128, 1, 1, 512]}
      - {input: [64, 28, 28, 128], filter: [128, 3, 3, 128], padding: 1}
      - {input: [64, 28, 28, 512], filter: [256, 1, 1, 512]}
      - {input: [64, 28, 28, 256], filter: [256, 3, 3, 256], stride: 2, padding: 1}
      - {input: [64, 14, 14, 256], filter: [1024, 1, 1, 256]}
      - {input: [64, 28, 28, 512], filter: [1024, 1, 1, 512], stride: 2}
      - {input: [64, 14, 14, 1024], filter: [256, 1, 1, 1024]}
      - {input: [64, 14, 14, 256], filter: [256, 3, 3, 256], padding: 1}
      - {input: [64, 14, 14, 1024], filter: [512, 1, 1, 1024]}
      - {input: [64, 14, 14, 512], filter: [512, 3, 3, 512], stride: 2, padding: 1}
      - {input: [64, 7, 7, 512], filter: [2048, 1, 1, 512]}
      - {input: [64, 14, 14, 1024], filter: [2048, 1, 1, 1024], stride: 2}
      - {input: [64, 7, 7, 2048], filter: [512, 1, 1, 2048]}
      - {input: [64, 7, 7, 512], filter: [512, 3, 3, 512], padding: 1}
