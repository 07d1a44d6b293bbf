// A fake CUDA runtime: a launch calls the kernel once per thread, on host memory, before it
// returns. Blocks run in order, so none ever waits for another.
//
// All state belongs to the calling thread, so tests that share a library can run side by side.
#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <map>

#include "../../../templates/kernels/chain/params.h"
#include "../../../templates/kernels/common/correlation/copy_params.h"
#include "../../../templates/kernels/common/correlation/params.h"
#include "../../../templates/kernels/common/elements/params.h"
#include "../../../templates/kernels/compact/params.h"
#include "../../../templates/kernels/conv/patch/params.h"
#include "../../../templates/kernels/gather/params.h"
#include "../../../templates/kernels/gemm/pack_params.h"
#include "../../../templates/kernels/norm/params.h"
#include "../../../templates/kernels/pool/params.h"
#include "../../../templates/kernels/reduce/params.h"
#include "../../../templates/kernels/scan/params.h"
#include "device.h"
#include "fibers.h"

__thread uint3 blockIdx, threadIdx, blockDim, gridDim;
__thread int dynamic_shared_bytes;

namespace {

// Every elementwise kernel's parameters are a prefix of this struct, and the C ABI passes them in
// the same place.
using Params = ks::ew::LongestParams;

thread_local int current_device = 0;
thread_local int current_sm = 90;
thread_local cudaError_t planted_error = cudaSuccess;
thread_local cudaError_t last_error = cudaSuccess;
thread_local std::uint64_t launches = 0;
thread_local cudaStream_t last_stream = nullptr;
// A kernel that is not here may have 48 KB of dynamic shared memory.
thread_local std::map<const void*, int> allowed_shared_bytes;

enum Fault { kNone, kWrongResult, kSkippedThread, kOverrun, kChangedInput, kWrongPastMillion };
thread_local Fault fault = kNone;

using Observer = void (*)(const char* lowest_output, std::uint64_t elements, std::uint64_t threads);
thread_local Observer observer = nullptr;

cudaError_t fail(cudaError_t error) { return last_error = error; }

int most_shared_bytes() {
  if (current_sm == 75) return 64 << 10;
  return (current_sm == 90 ? 227 : current_sm == 80 || current_sm == 87 ? 163 : 99) << 10;
}

bool within(dim3 size, unsigned x, unsigned y, unsigned z) {
  return size.x >= 1 && size.x <= x && size.y >= 1 && size.y <= y && size.z >= 1 && size.z <= z;
}

template <class Body>
void for_each(dim3 size, uint3& index, Body body) {
  for (index.z = 0; index.z < size.z; ++index.z) {
    for (index.y = 0; index.y < size.y; ++index.y) {
      for (index.x = 0; index.x < size.x; ++index.x) body();
    }
  }
}

void run(const void* function, const Params& params) {
  const auto kernel = reinterpret_cast<void (*)(Params)>(const_cast<void*>(function));
  const dim3 grid = gridDim;
  const dim3 block = blockDim;
  bool skip = fault == kSkippedThread;
  for_each(grid, blockIdx, [&] {
    if (observer != nullptr && blockIdx.x >= 2 && blockIdx.x + 2 < grid.x) return;
    for_each(block, threadIdx, [&] {
      if (!skip) kernel(params);
      skip = false;
    });
  });

  char* output = params.operands[0].base;
  const std::uint64_t elements = std::uint64_t{params.walk.rows} * params.walk.columns;
  if (fault == kWrongResult) output[0] ^= 1;
  if (fault == kOverrun) output[-1] ^= 1;
  if (fault == kChangedInput) params.operands[1].base[0] ^= 1;
  if (fault == kWrongPastMillion && elements > 1'100'000) output[1'100'000] ^= 1;
  if (observer != nullptr) {
    observer(output, elements, std::uint64_t{grid.x} * block.x * block.y * block.z);
  }
}

// Says whether the kernel's mangled name starts with `prefix`.
bool is_named(const char* prefix, const void* function) {
  Dl_info symbol{};
  dladdr(function, &symbol);
  return symbol.dli_sname != nullptr && strncmp(symbol.dli_sname, prefix, strlen(prefix)) == 0;
}

// Runs the kernel if it has this name.
template <class Arguments>
bool run_with_barriers(const char* prefix, const void* function, const void* arguments) {
  if (!is_named(prefix, function)) return false;
  const auto kernel = reinterpret_cast<void (*)(Arguments)>(const_cast<void*>(function));
  thread_local Fibers fibers;
  if (blockDim.x > Fibers::kMostThreads) __builtin_trap();
  for_each(gridDim, blockIdx, [&] {
    if (fault == kSkippedThread && blockIdx.x + 1 == gridDim.x) return;
    fibers.run([&] { kernel(*static_cast<const Arguments*>(arguments)); });
  });
  return true;
}

bool has_patches(const void* kernel) {
  return is_named("_ZN2ks10conv_patch", kernel) || is_named("_ZN2ks16conv_patch_wgrad", kernel);
}

bool has_dynamic_shared_memory(const void* kernel) {
  return is_named("_ZN2ks9gemm_sm", kernel) || is_named("_ZN2ks11gemm_gather", kernel) ||
         is_named("_ZN2ks9conv_sm", kernel) || is_named("_ZN2ks15conv_sm80_wgrad", kernel) ||
         is_named("_ZN2ks11conv_direct", kernel) || is_named("_ZN2ks10chain_sm", kernel) ||
         has_patches(kernel) || is_named("_ZN2ks9normalize", kernel);
}

}  // namespace

void __syncthreads() { Fibers::wait_for_block(); }
void wait_until(const std::function<bool()>& holds) { Fibers::wait_until(holds); }
void __syncwarp() { Fibers::wait_for_warp(); }
unsigned count_warp_barriers() { return Fibers::count_warp_barriers(); }

extern "C" {

// `sm` is 90 for compute capability 9.0. The library remembers it, so a device number must always
// come with the same one; device 0 is sm_90.
void emulated_set_device(int device, int sm) {
  current_device = device;
  current_sm = sm;
}

void emulated_fail_next_launch(int error) { planted_error = static_cast<cudaError_t>(error); }

// Every launch from now on misbehaves in this way.
void emulated_plant_fault(int planted) { fault = static_cast<Fault>(planted); }

// Makes each launch run only its first and last two blocks, and tell `callback`, so that a test can
// use huge tensors.
void emulated_sample_launches(Observer callback) { observer = callback; }

std::uint64_t emulated_launches() { return launches; }

cudaStream_t emulated_last_stream() { return last_stream; }

// This serves a user's launcher, which does its work on the host itself.
void emulated_note_launch(cudaStream_t stream) {
  ++launches;
  last_stream = stream;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (device != current_device) return fail(cudaErrorInvalidDevice);
  if (attribute == cudaDevAttrComputeCapabilityMajor) {
    *value = current_sm / 10;
  } else if (attribute == cudaDevAttrComputeCapabilityMinor) {
    *value = current_sm % 10;
  } else if (attribute == cudaDevAttrMultiProcessorCount) {
    *value = 16;
  } else if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin) {
    *value = most_shared_bytes();
  } else {
    return fail(cudaErrorInvalidValue);
  }
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  if (kernel == nullptr) return fail(cudaErrorInvalidDeviceFunction);
  *attributes = {};
  attributes->maxThreadsPerBlock = ks::ew::kMaxThreads;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (!has_dynamic_shared_memory(kernel)) return fail(cudaErrorNotSupported);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (value > most_shared_bytes()) return fail(cudaErrorInvalidValue);
  allowed_shared_bytes[kernel] = value;
  return cudaSuccess;
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t*, const void*) {
  return fail(cudaErrorNotSupported);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  if (planted_error != cudaSuccess) {
    fail(planted_error);
    planted_error = cudaSuccess;
    return last_error;
  }
  if (function == nullptr) return fail(cudaErrorInvalidDeviceFunction);
  if (!within(grid, 0x7fffffff, 65535, 65535) || !within(block, 1024, 1024, 64) ||
      block.x * block.y * block.z > ks::ew::kMaxThreads || shared_bytes != 0) {
    return fail(cudaErrorInvalidConfiguration);
  }
  ++launches;
  last_stream = stream;
  gridDim = grid;
  blockDim = block;
  if (!run_with_barriers<ks::scanning::Params>("_ZN2ks4scan", function, arguments[0]) &&
      !run_with_barriers<ks::reduction::Params>("_ZN2ks6reduce", function, arguments[0]) &&
      !run_with_barriers<ks::gathering::Params>("_ZN2ks6gather", function, arguments[0]) &&
      !run_with_barriers<ks::pooling::Params>("_ZN2ks4pool", function, arguments[0]) &&
      !run_with_barriers<ks::cv::CopyParams>("_ZN2ks9conv_copy", function, arguments[0]) &&
      !run_with_barriers<ks::mm::PackParams>("_ZN2ks9gemm_pack", function, arguments[0]) &&
      !run_with_barriers<ks::chaining::GateParams>("_ZN2ks10chain_gate", function, arguments[0]) &&
      !run_with_barriers<ks::compaction::Params>("_ZN2ks7compact", function, arguments[0])) {
    run(function, *static_cast<const Params*>(arguments[0]));
  }
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  dim3 cluster;
  for (unsigned at = 0; at < config->numAttrs; ++at) {
    const auto [x, y, z] = config->attrs[at].val.clusterDim;
    if (config->attrs[at].id == cudaLaunchAttributeClusterDimension) {
      cluster = dim3(x, y, z);
    } else if (config->attrs[at].id != cudaLaunchAttributeProgrammaticStreamSerialization) {
      return fail(cudaErrorNotSupported);
    }
    if (current_sm < 90) return fail(cudaErrorNotSupported);
  }
  gridDim = config->gridDim;
  blockDim = config->blockDim;
  if (!has_dynamic_shared_memory(kernel)) {
    if (cluster.x > 1 && cluster.x != gridDim.x) return fail(cudaErrorInvalidClusterSize);
    return cudaLaunchKernel(kernel, config->gridDim, config->blockDim, arguments,
                            config->dynamicSmemBytes, config->stream);
  }
  if (gridDim.x % cluster.x != 0 || gridDim.y % cluster.y != 0 || cluster.x * cluster.y > 8)
    return fail(cudaErrorInvalidClusterSize);
  const int allowed = allowed_shared_bytes.try_emplace(kernel, 48 << 10).first->second;
  if (config->dynamicSmemBytes > std::size_t(allowed)) return fail(cudaErrorInvalidValue);
  ++launches;
  dynamic_shared_bytes = config->dynamicSmemBytes;
  // The stand-in for Hopper's loop has 128 threads, and a block for each tile.
  if (is_named("_ZN2ks9conv_sm90", kernel) || is_named("_ZN2ks9gemm_sm90", kernel)) {
    const auto& params = *static_cast<const ks::mm::Params*>(arguments[0]);
    gridDim.x = params.parts.pairs != 0 ? (gridDim.x * blockDim.x + 127) / 128
                                        : params.schedule.tiles * cluster.x;
    blockDim.x = 128;
  }
  if (has_patches(kernel)) {
    run_with_barriers<ks::cv::patch::Params>("", kernel, arguments[0]);
  } else if (!run_with_barriers<ks::norms::Params>("_ZN2ks9normalize", kernel, arguments[0]) &&
             !run_with_barriers<ks::chaining::Params>("_ZN2ks10chain_sm", kernel, arguments[0]) &&
             !run_with_barriers<ks::mm::Params>("_ZN2ks9gemm_sm", kernel, arguments[0]) &&
             !run_with_barriers<ks::mm::Params>("_ZN2ks11gemm_gather", kernel, arguments[0])) {
    run_with_barriers<ks::cv::Params>("", kernel, arguments[0]);
  }
  return cudaSuccess;
}

// Every launch has ended when it returns, so streams and events have nothing to order.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus*) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaErrorInvalidConfiguration ? "cudaErrorInvalidConfiguration"
                                                : "cudaErrorEmulated";
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidConfiguration ? "invalid configuration argument"
                                                : "an emulated failure";
}

}  // extern "C"
