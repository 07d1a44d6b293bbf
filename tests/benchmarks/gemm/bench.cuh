// Holds random matrices, and times contenders on them in turn.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>
#include <vector>

#include "../random_data.cuh"
#include "gemms.h"
#include "problem.h"

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

class Bench {
 public:
  static constexpr std::size_t kWorkspaceBytes = std::size_t{6} << 30;

  Bench() {
    REQUIRE_OK(cudaMalloc(&inputs_, kPoolBytes));
    REQUIRE_OK(cudaMalloc(&out_, kPoolBytes));
    REQUIRE_OK(cudaMalloc(&other_out_, kPoolBytes));
    REQUIRE_OK(cudaMalloc(&workspace_, kWorkspaceBytes));
  }

  void set(const Problem& problem) {
    if (std::exchange(problem_, problem).dtype == problem.dtype) return;
    switch (problem.dtype) {
      case KS_F16:
        return fill<__half>();
      case KS_BF16:
        return fill<__nv_bfloat16>();
      case KS_E4M3:
        return fill<__nv_fp8_e4m3>();
      case KS_F32:
      case KS_CF32:
        return fill<float>();
      case KS_F64:
        return fill<double>();
      default:
        return fill<std::uint32_t>();
    }
  }

  // Successive calls take other inputs, which have left the L2 cache since their last use.
  Matrices next() {
    const std::size_t a = bytes(problem_.m), both = a + bytes(problem_.n);
    char* const start = inputs_ + calls_++ % (kPoolBytes / both) * both;
    return {start, start + a, out_, workspace_, kWorkspaceBytes};
  }

  // The seconds of each. Rounds alternate, so that drifting clocks affect all alike, and are many,
  // since the clocks take a while to settle under the power limit.
  std::vector<double> time(const std::vector<Gemm>& gemms, int rounds = 41) {
    std::vector<std::vector<double>> samples(gemms.size());
    std::vector<int> calls;
    for (const Gemm& gemm : gemms)
      calls.push_back(std::clamp(int(5e-3 / seconds(gemm, 1)), 1, 100));
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t turn = 0; turn < gemms.size(); ++turn) {
        const std::size_t index = (turn + round) % gemms.size();
        samples[index].push_back(seconds(gemms[index], calls[index]));
      }
    }
    std::vector<double> medians;
    for (const auto& own : samples) medians.push_back(median(own));
    return medians;
  }

  Gemm fastest(const std::vector<Gemm>& gemms) {
    const std::vector<double> times = time(gemms, 5);
    return gemms[std::min_element(times.begin(), times.end()) - times.begin()];
  }

  // Of the host, to queue a call.
  double host_seconds(const Gemm& gemm) {
    std::vector<double> samples;
    for (int round = 0; round < 51; ++round) {
      REQUIRE_OK(cudaDeviceSynchronize());
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < 200; ++call) gemm(next());
      samples.push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / 200);
    }
    return median(samples);
  }

  // Integers must be equal. Floats, which must be bf16, may differ by their roundings.
  bool agree(const Gemm& one, const Gemm& other) {
    const double scatter = std::sqrt(problem_.k) / 3;
    return agree(one, other, std::size_t(problem_.batch) * problem_.m * problem_.n, scatter / 32);
  }

  bool agree(const Gemm& one, const Gemm& other, std::size_t count, double absolute) {
    const std::size_t bytes = count * (problem_.out_dtype >> 8) / 8;
    Matrices at = next();
    REQUIRE_OK(cudaMemset(out_, 0xff, bytes));
    one(at);
    at.out = other_out_;
    other(at);
    int* const differs = reinterpret_cast<int*>(workspace_);
    REQUIRE_OK(cudaMemset(differs, 0, sizeof *differs));
    if (problem_.out_dtype == KS_BF16) {
      compare<__nv_bfloat16><<<1024, 256>>>(out_, other_out_, count, absolute, 1. / 64, differs);
    } else {
      compare<std::uint8_t><<<1024, 256>>>(out_, other_out_, bytes, 0, 0, differs);
    }
    int found;
    REQUIRE_OK(cudaMemcpy(&found, differs, sizeof found, cudaMemcpyDeviceToHost));
    return found == 0;
  }

 private:
  static constexpr std::size_t kPoolBytes = std::size_t{2} << 30;

  template <class T>
  void fill() {
    randomize<<<1024, 256>>>(reinterpret_cast<T*>(inputs_), kPoolBytes / sizeof(T));
  }

  std::size_t bytes(int rows) const {
    const std::size_t bits =
        std::size_t(rows) * problem_.k * problem_.batch * (problem_.dtype >> 8);
    return (bits / 8 + 255) / 256 * 256;
  }

  // The first call lets the host get ahead of the GPU.
  double seconds(const Gemm& gemm, int calls) {
    cudaEvent_t events[2];
    for (cudaEvent_t& event : events) REQUIRE_OK(cudaEventCreate(&event));
    gemm(next());
    REQUIRE_OK(cudaEventRecord(events[0]));
    for (int call = 0; call < calls; ++call) gemm(next());
    REQUIRE_OK(cudaEventRecord(events[1]));
    REQUIRE_OK(cudaEventSynchronize(events[1]));
    float milliseconds;
    REQUIRE_OK(cudaEventElapsedTime(&milliseconds, events[0], events[1]));
    for (cudaEvent_t event : events) REQUIRE_OK(cudaEventDestroy(event));
    return milliseconds / 1e3 / calls;
  }

  Problem problem_{};
  char* inputs_;
  char* out_;
  char* other_out_;
  char* workspace_;
  std::size_t calls_ = 0;
};
