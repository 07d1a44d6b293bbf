// Launchers that work with nvcc, and also in a host build, where host memory is device memory.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cuda/std/complex>

namespace kinds {

using std::int64_t;

#ifdef __CUDACC__
template <auto Work, typename... Args>
__global__ void one_thread(Args... args) {
  Work(args...);
}

template <auto Work, typename... Args>
void queue(cudaStream_t stream, Args... args) {
  one_thread<Work><<<1, 1, 0, stream>>>(args...);
}
#else
extern "C" void emulated_note_launch(cudaStream_t stream);

template <auto Work, typename... Args>
void queue(cudaStream_t stream, Args... args) {
  emulated_note_launch(stream);
  Work(args...);
}
#endif

template <typename T, typename... Values>
__host__ __device__ void store(T* out, Values... values) {
  ((*out++ = values), ...);
}

template <typename T, typename... Values>
void queue_store(cudaStream_t stream, T* out, Values... values) {
  queue<store<T, Values...>>(stream, out, values...);
}

template <typename T>
__host__ __device__ void repeat(T* out, T value, int64_t n) {
  for (int64_t i = 0; i < n; ++i) out[i] = value;
}

template <typename T, typename Wider>
__host__ __device__ void add_up(Wider* total, const T* x, Wider start, int64_t n) {
  for (int64_t i = 0; i < n; ++i) start += x[i];
  *total = start;
}

template <typename T>
__host__ __device__ void copy(T* to, const T* from, int64_t n, bool backwards) {
  for (int64_t i = 0; i < n; ++i) to[i] = from[backwards ? n - 1 - i : i];
}

inline void by_value(int64_t* integers, double* reals, bool flag, std::uint8_t a, std::int8_t b,
                     std::uint16_t c, std::int16_t d, std::uint32_t e, std::int32_t f,
                     std::uint64_t g, int64_t h, float single, double wide, cudaStream_t stream) {
  queue_store(stream, integers, flag, a, b, c, d, e, f, g, h);
  queue_store(stream, reals, single, wide);
}

enum class Mode { plain = 1, very_fast = 2 };

template <Mode M, int Bits, int64_t Tile, bool Flip>
void record(int64_t* out, cudaStream_t stream) {
  queue_store(stream, out, static_cast<int>(M), Bits, Tile, Flip);
}

template <typename T>
void fill(T* out, T value, int64_t n, cudaStream_t stream) {
  queue<repeat<T>>(stream, out, value, n);
}

template <typename T, typename Wider>
void sum(Wider* total, const T* x, Wider start, int64_t n, cudaStream_t stream) {
  queue<add_up<T, Wider>>(stream, total, x, start, n);
}

template <typename T>
void reverse(T* x, void* scratch, int64_t n, cudaStream_t stream) {
  queue<copy<T>>(stream, static_cast<T*>(scratch), x, n, true);
  queue<copy<T>>(stream, x, static_cast<T*>(scratch), n, false);
}

struct Letter {
  int64_t* to;
  int64_t value;
  int64_t count;
};

inline cudaError_t send(void* scratch, size_t& bytes, const Letter& letter, cudaStream_t stream) {
  if (scratch == nullptr) {
    bytes = letter.count * sizeof(int64_t);
    return cudaSuccess;
  }
  auto* staged = static_cast<int64_t*>(scratch);
  queue<repeat<int64_t>>(stream, staged, letter.value, letter.count);
  queue<copy<int64_t>>(stream, letter.to, staged, letter.count, false);
  return cudaSuccess;
}

// As strictly aligned as a CUtensorMap.
struct alignas(128) Parcel {
  int64_t values[16];
};

inline void unpack(int64_t* out, const Parcel* parcel, cudaStream_t stream) {
  queue_store(stream, out, parcel->values[15]);
}

template <typename T, int Value>
__global__ void poke(T* out) {
  *out = Value;
}

template <typename T, Mode>
void subtract(T* out, int64_t a, int64_t b, int64_t c, int64_t d, cudaStream_t stream) {
  queue_store(stream, out, a - 2 * b - 3 * c - 4 * d);
}

}  // namespace kinds
