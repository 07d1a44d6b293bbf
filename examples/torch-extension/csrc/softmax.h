// Declares what the dispatcher needs, with no device code.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

struct SoftmaxParams {
  const void* input;
  void* output;
  // The launcher writes here how many rows held a NaN.
  int* bad_rows;
  int rows, columns;
};

// Takes the softmax of each row, which has at most `kWidth` columns. Under `kCausal`, row `i` sees
// only its first `i + 1`.
template <typename T, int kWidth, bool kCausal>
void run_softmax(const SoftmaxParams& params, cudaStream_t stream);
