// A launcher that writes its own template arguments. The tests run it on host memory.
#pragma once
#include <cuda_runtime.h>

#include <cstdint>

template <int First, int Second>
void note(std::int64_t* out, cudaStream_t) {
  out[0] = First;
  out[1] = Second;
}

template <int Block>
void note_block(std::int64_t* out, std::int64_t n, cudaStream_t) {
  out[0] = Block;
  out[1] = n;
}
