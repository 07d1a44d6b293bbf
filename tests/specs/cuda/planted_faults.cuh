// Kernels with one planted fault each, for `verify`. Their launchers run on a GPU under nvcc, and
// on the host under the tests' fake runtime.
#pragma once
#include <cuda_runtime.h>

#include <cstdint>

namespace planted {

enum Fault {
  none,
  past_end,
  before_start,
  unwritten,
  wrong,
  rounded,
  changes_input,
  reads_past_end,
  adds_to_output,
  past_workspace,
  stale_workspace,
  adds_past_end,
  last_index,
};

#ifdef __CUDACC__
template <class Body>
__global__ void each_thread(int n, Body body) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < n) body(at);
}
#endif

template <class Body>
void for_each(int n, cudaStream_t stream, Body body) {
#ifdef __CUDACC__
  if (n > 0) each_thread<<<(n + 127) / 128, 128, 0, stream>>>(n, body);
#else
  for (int at = 0; at < n; ++at) body(at);
#endif
}

template <Fault kFault>
struct Twice {
  float *out, *scratch;
  const float* x;
  int n;

  __host__ __device__ void operator()(int at) const {
    const bool is_last = at == n - 1;
    if (kFault != stale_workspace) scratch[at] = 0;
    scratch[at] += x[at];
    float value = scratch[at] + x[at];
    if (kFault == wrong && is_last) value += 1;
    if (kFault == rounded) value *= 1.001f;
    if (kFault == reads_past_end && is_last) value += 0 * x[n];
    if (kFault == adds_to_output) value += out[at];
    if (kFault != unwritten || at != n / 2) out[at] = value;
    if (kFault == past_end && is_last) out[n] = x[n];
    if (kFault == before_start && is_last) out[-1] = 0;
    if (kFault == changes_input && is_last) const_cast<float*>(x)[at] = value;
    if (kFault == past_workspace && is_last) scratch[n] = 0;
  }
};

template <Fault kFault>
void twice(float* out, const float* x, float* scratch, int n, cudaStream_t stream) {
  for_each(n, stream, Twice<kFault>{out, scratch, x, n});
}

template <Fault kFault, class T>
struct AddAt {
  T* table;
  const T* values;
  const std::int32_t *indices, *position;
  int rows, n;

  __host__ __device__ void operator()(int at) const {
    const int row = *position + indices[at];
    if (kFault != last_index || row < rows - 1) table[row] += values[at];
    if (kFault == adds_past_end && at == 0) table[rows] += values[at];
  }
};

// It uses no atomics, so its result is defined only if no index repeats.
template <Fault kFault, class T>
void add_at(T* table, const T* values, const std::int32_t* indices, const std::int32_t* position,
            int rows, int n, cudaStream_t stream) {
  for_each(n, stream, AddAt<kFault, T>{table, values, indices, position, rows, n});
}

template <class T>
void add_at_plainly(T* table, const T* values, const std::int32_t* indices,
                    const std::int32_t* position, int rows, int n, cudaStream_t stream) {
  add_at<none>(table, values, indices, position, rows, n, stream);
}

struct Options {
  int n;
};

inline void with_struct(Options) {}

}  // namespace planted
