#pragma once
#include <stdexcept>

namespace launches {

// Reverses 0..n through dynamic shared memory, beside some static.
template <typename T>
__global__ void stage(T* __restrict__ out, long long n) {
  extern __shared__ __align__(8) char bytes[];
  __shared__ volatile int last[256];
  T* staged = reinterpret_cast<T*>(bytes);
  last[threadIdx.x] = n - 1;
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = i;
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = staged[last[threadIdx.x] - i];
}

template <int Rows, int Cols>
__global__ void mark(int* scratch, long rows, std::size_t cols) {
  const long row = blockIdx.x * Rows + threadIdx.x;
  const std::size_t col = blockIdx.y * Cols + threadIdx.y;
  if (row < rows && col < cols) scratch[row * cols + col] = 10 * Rows + Cols;
}

enum Style { plain, hopper };

template <typename T, int Width, Style>
__global__ void pick(int) {}

template <typename T>
struct Shape {
  T blocks;
};

template <>
struct Shape<double> {
  long blocks;
};

template <typename T>
__global__ void shaped(const __grid_constant__ Shape<T>) {}

template <typename Vector>
__global__ void copy(Vector*, const Vector*, const float*, long) {}

struct alignas(64) Line {
  char bytes[64];
};

inline void gather(void* scratch, std::size_t& bytes, Line*, const float2*, cudaStream_t) {
  if (scratch == nullptr) bytes = 32;
}

inline void spill(Line*, cudaStream_t) {}

struct Orders {
  int what;
};

inline cudaError_t misbehave(Orders& orders, cudaStream_t stream) {
  const int what = orders.what;
  orders.what = -1;
  if (what == 1) throw std::runtime_error("as ordered");
  if (what == 2) return cudaErrorNotSupported;
  if (what == 3) pick<int, 0, plain><<<1, 2048, 0, stream>>>(0);
  return cudaSuccess;
}

}  // namespace launches
