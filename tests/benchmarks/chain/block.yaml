# A 3×3 convolution and then a 1×1, as in ResNet-50's blocks, with no `problems` and no tuning file.
name: blocks
kernels:
  block: {family: chain, matrix: {first: [conv2d], dtype: [f16], activation1: [relu]}}
  conv2d: {family: conv, matrix: {dtype: [f16], activation: [none, relu]}}
