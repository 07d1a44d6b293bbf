#pragma once
#include <cuda_runtime.h>

static __constant__ int gain;
const __constant__ int kConstants[2] = {1, 2};
__device__ int table[2] = {3, 4};

inline cudaError_t set_gain(int value, cudaStream_t stream) {
  return cudaMemcpyToSymbolAsync(gain, &value, sizeof value, 0, cudaMemcpyHostToDevice, stream);
}

template <int N>
__global__ void read_gain(int* out) {
  *out = gain;
}

// The host has no symbol for this variable.
inline __device__ int next_ticket() {
  static int tickets;
  return atomicAdd(&tickets, 1);
}

template <int N>
__global__ void take_ticket(int* out) {
  *out = next_ticket();
}

inline __device__ __noinline__ int pick(const int* values, int index) { return values[index]; }

template <int N>
__global__ void read_tables(int* out) {
  *out = pick(table, *out) + pick(kConstants, *out);
}

int calls = 0;

template <int N>
void count(int* out, cudaStream_t) {
  *out = ++calls;
}
