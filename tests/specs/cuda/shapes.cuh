// Launchers for shapes.yaml, which work with nvcc and in a host build.
#pragma once

#include "every_kind.cuh"

namespace shapes {

using std::int64_t;

template <typename T>
__host__ __device__ void write_transposed(T* y, const T* x, int64_t rows, int64_t cols) {
  for (int64_t at = 0; at < rows * cols; ++at) y[at % cols * rows + at / cols] = x[at];
}

template <typename T>
void transpose(T* y, const T* x, int64_t rows, std::int8_t cols, cudaStream_t stream) {
  kinds::queue<write_transposed<T>>(stream, y, x, rows, int64_t{cols});
}

template <typename T, typename Wider>
__host__ __device__ void add_pairs(Wider* sums, Wider* totals, const T* x, const T* weights,
                                   Wider* total, int64_t rows, int cols) {
  for (int64_t row = 0; row < rows; ++row, x += cols) {
    *total = 0;
    for (int col = 0; col < cols; col += 2) {
      const Wider second = col + 1 < cols ? Wider(x[col + 1]) * weights[col + 1] : 0;
      *total += *sums++ = Wider(x[col]) * weights[col] + second;
    }
    totals[row] = *total;
  }
}

template <typename T, typename Wider>
void sum_pairs(Wider* sums, Wider* totals, const T* x, const T* weights, Wider* scratch,
               int64_t rows, int cols, cudaStream_t stream) {
  kinds::queue<add_pairs<T, Wider>>(stream, sums, totals, x, weights, scratch, rows, cols);
}

template <int Width>
__host__ __device__ void add_rows(float* before, float* total, const float* x, int64_t rows,
                                  float scale) {
  for (int col = 0; col < Width; ++col) before[col] = total[col];
  for (int64_t at = 0; at < rows * Width; ++at) total[at % Width] += scale * x[at];
}

template <int Width>
void accumulate(float* before, float* total, const float* x, int64_t rows, float scale,
                cudaStream_t stream) {
  kinds::queue<add_rows<Width>>(stream, before, total, x, rows, scale);
}

inline __host__ __device__ void write_indices(int64_t* y, int64_t n) {
  for (int64_t at = 0; at < n && at < 4; ++at) y[at] = at;
}

inline void count_up(int64_t* y, int64_t n, cudaStream_t stream) {
  kinds::queue<write_indices>(stream, y, n);
}

}  // namespace shapes
