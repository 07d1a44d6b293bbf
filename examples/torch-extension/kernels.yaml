name: softmax_instances
include_dirs: [csrc]
kernels:
  softmax:
    include: softmax.cuh
    text: template void run_softmax<{dtype}, {width}, {causal}>(const SoftmaxParams&, cudaStream_t);
    matrix:
      dtype: [f16, bf16, f32]
      width: [128, 512, 2048]
      causal: [false, true]
