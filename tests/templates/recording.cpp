// Stands in for libcudart under objects that nvcc compiled. See crt/host_runtime.h for the hooks.
#include "recording.h"

#include <cxxabi.h>

#include <map>

namespace recording {

int device = 0;
int opt_ins = 0;
std::vector<Launch> launches;
std::vector<std::pair<cudaStream_t, cudaStream_t>> waits;
cudaStream_t capturing = nullptr;

namespace {

cudaError_t last_error = cudaSuccess;
Launch pushed;
cudaStream_t recorded_on;
std::map<std::pair<int, const void*>, std::size_t> granted;

// Kernels register before main, in any order of objects.
std::map<const void*, std::string>& names() {
  static std::map<const void*, std::string> names;
  return names;
}

std::map<const void*, const char*>& symbols() {
  static std::map<const void*, const char*> symbols;
  return symbols;
}

}  // namespace

void forget_opt_ins() { granted.clear(); }

extern "C" {

void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
void __cudaInitModule() {}
[[gnu::weak]] void report_launch(const char* kernel);

void __cudaRegisterFunction(void**, const char* address, char*, const char* name) {
  const char* demangled = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
  symbols()[address] = name;
  names()[address] = demangled != nullptr ? demangled : name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed = {"", grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *shared = pushed.shared;
  *static_cast<cudaStream_t*>(stream) = pushed.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void**, size_t shared,
                             cudaStream_t stream) {
  if (block.x * block.y * block.z > 1024) return last_error = cudaErrorInvalidConfiguration;
  if (shared > granted.try_emplace({device, kernel}, 48 * 1024 - kStaticShared).first->second) {
    return last_error = cudaErrorInvalidValue;
  }
  launches.push_back({names().at(kernel), grid, block, shared, stream});
  if (report_launch != nullptr) report_launch(symbols().at(kernel));
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  const cudaError_t error = cudaLaunchKernel(kernel, config->gridDim, config->blockDim, arguments,
                                             config->dynamicSmemBytes, config->stream);
  for (unsigned index = 0; error == cudaSuccess && index < config->numAttrs; ++index) {
    const auto& [x, y, z] = config->attrs[index].val.clusterDim;
    const bool is_cluster = config->attrs[index].id == cudaLaunchAttributeClusterDimension;
    if (is_cluster) launches.back().cluster = {x, y, z};
    launches.back().is_cooperative |= config->attrs[index].id == cudaLaunchAttributeCooperative;
    launches.back().starts_early |=
        config->attrs[index].id == cudaLaunchAttributeProgrammaticStreamSerialization;
  }
  return error;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const bool is_capturing = stream != nullptr && stream == capturing;
  *status = is_capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t stream) {
  recorded_on = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t, unsigned) {
  waits.emplace_back(stream, recorded_on);
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** handle, const void* kernel) {
  *handle = kernel;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaGetDevice(int* ordinal) {
  *ordinal = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  const int sm = ordinal == 0 ? 90 : ordinal == 1 ? 80 : 75;
  *value = attribute == cudaDevAttrComputeCapabilityMajor   ? sm / 10
           : attribute == cudaDevAttrComputeCapabilityMinor ? sm % 10
                                                            : kOptInLimit;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  if (names().count(kernel) == 0) return last_error = cudaErrorInvalidDeviceFunction;
  *attributes = {};
  attributes->sharedSizeBytes = kStaticShared;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute, int bytes) {
  if (bytes + kStaticShared > kOptInLimit) return last_error = cudaErrorInvalidValue;
  ++opt_ins;
  granted[{device, kernel}] = bytes;
  return cudaSuccess;
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  *function = reinterpret_cast<cudaFunction_t>(&names().at(kernel));
  return cudaSuccess;
}

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t) { return "cudaErrorRecorded"; }
const char* cudaGetErrorString(cudaError_t) { return "a recorded failure"; }

}  // extern "C"
}  // namespace recording
