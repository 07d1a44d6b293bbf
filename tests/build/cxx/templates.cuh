#pragma once

#ifndef BASE
#define BASE 0
#endif

namespace shapes {

namespace {
// nvcc makes up a name for this namespace.
__device__ int zero;
}  // namespace

template <int N>
__global__ void fill(int* out) {
  *out = N + zero;
}

// Two units define it differently, and each must call its own.
template <int Unused>
__attribute__((noinline)) int helper() {
  static volatile int base = BASE;
  return base;
}

template <int N>
int offset();

template <int N>
struct Square {
  static int area();
  static int calls;
};

template <int N>
int Square<N>::calls = 0;

template <int N>
int Square<N>::area() {
  ++calls;
  return N * N;
}

}  // namespace shapes
