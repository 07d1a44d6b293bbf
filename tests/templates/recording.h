// A CUDA runtime that runs nothing, and records what would have been launched.
#pragma once
#include <cuda_runtime_api.h>

#include <string>
#include <vector>

namespace recording {

struct Launch {
  std::string kernel;  // demangled
  dim3 grid;
  dim3 block;
  std::size_t shared;
  cudaStream_t stream;
  dim3 cluster{};
  bool is_cooperative = false;
  bool starts_early = false;
};

constexpr int kOptInLimit = 100'000;
constexpr int kStaticShared = 1024;

// Device 0 is sm_90, device 1 is sm_80, and device 2 is sm_75.
extern int device;
extern int opt_ins;
extern std::vector<Launch> launches;
// In each pair, the first stream was made to wait for the second.
extern std::vector<std::pair<cudaStream_t, cudaStream_t>> waits;
extern cudaStream_t capturing;

// As cudaDeviceReset does.
void forget_opt_ins();

}  // namespace recording
