// The definitions behind dispatch.h. One object of a library includes this.
#pragma once

#include <algorithm>
#include <atomic>

#include "dispatch.h"

namespace ks {
namespace {

Device current_device() {
  constexpr int kRemembered = 64;
  static std::atomic<int> known_sm[kRemembered];

  Device device{};
  device.error = cudaGetDevice(&device.ordinal);
  if (device.error != cudaSuccess) return device;
  const bool remembered = device.ordinal < kRemembered;
  if (remembered) device.sm = known_sm[device.ordinal].load(std::memory_order_relaxed);
  if (device.sm != 0) return device;

  int major = 0;
  int minor = 0;
  device.error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device.ordinal);
  if (device.error != cudaSuccess) return device;
  device.error = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device.ordinal);
  if (device.error != cudaSuccess) return device;
  device.sm = 10 * major + minor;
  if (remembered) known_sm[device.ordinal].store(device.sm, std::memory_order_relaxed);
  return device;
}

const std::int32_t* keys_of(const Table& table, std::size_t route) {
  return table.keys + route * table.key_count;
}

const Arch* archs_of(const Table& table, std::size_t route) {
  return table.archs + table.routes[route].archs;
}

bool answers(const Table& table, std::size_t route, const std::int32_t* keys) {
  return route < table.route_count &&
         std::equal(keys, keys + table.key_count, keys_of(table, route));
}

std::size_t first_route(const Table& table, const std::int32_t* keys) {
  std::size_t low = 0;
  for (std::size_t high = table.route_count; low < high;) {
    const std::size_t middle = (low + high) / 2;
    const std::int32_t* other = keys_of(table, middle);
    if (std::lexicographical_compare(other, other + table.key_count, keys,
                                     keys + table.key_count)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

[[gnu::cold]] void name_request(const Table& table, const std::int32_t* keys) {
  fail(KS_NOT_BUILT, "%s with", table.entry);
  for (int key = 0; key < table.key_count; ++key) {
    const char* name = label(keys[key]);
    if (name != nullptr) {
      explain(" %s=%s", table.key_names[key], name);
    } else {
      explain(" %s=(unknown code %#x)", table.key_names[key], keys[key]);
    }
  }
}

// Routes that differ only in their last key are listed together: "op=add dtype=f16,f32".
[[gnu::cold]] ks_status missing_request(const Table& table, const std::int32_t* keys) {
  name_request(table, keys);
  explain(" was not built; add it to the spec. Built:%s", table.route_count == 0 ? " nothing" : "");
  const int last = table.key_count - 1;
  for (std::size_t route = 0; route < table.route_count; ++route) {
    const std::int32_t* built = keys_of(table, route);
    if (route > 0 && std::equal(built, built + last, keys_of(table, route - 1))) {
      if (!answers(table, route - 1, built)) explain(",%s", label(built[last]));
      continue;
    }
    if (route > 0) explain(";");
    for (int key = 0; key <= last; ++key)
      explain(" %s=%s", table.key_names[key], label(built[key]));
  }
  return KS_NOT_BUILT;
}

[[gnu::cold]] ks_status missing_arch(const Table& table, const std::int32_t* keys, Device device) {
  name_request(table, keys);
  explain(" was not built for device %d; build with --arch sm_%d. Built for:", device.ordinal,
          device.sm);
  for (std::size_t route = first_route(table, keys); answers(table, route, keys); ++route) {
    for (const Arch* arch = archs_of(table, route); arch->sm != 0; ++arch) {
      explain(" %s_%d%.1s", arch->ptx ? "compute" : "sm", arch->sm, &arch->suffix);
    }
  }
  return KS_NOT_BUILT;
}

}  // namespace

ks_status choose(const Table& table, const std::int32_t* keys, Choice* choice) {
  std::size_t route = first_route(table, keys);
  if (!answers(table, route, keys)) return missing_request(table, keys);
  const Device device = current_device();
  while (device.error == cudaSuccess && !any_runs_on(archs_of(table, route), device.sm)) {
    if (!answers(table, ++route, keys)) return missing_arch(table, keys, device);
  }
  *choice = {route, table.routes[route].instance, device};
  return KS_OK;
}

ks_status prepare(const Instance* const* instances, std::size_t count) {
  const Device device = current_device();
  if (device.error != cudaSuccess) return cuda_failure("finding the current device", device.error);
  bool loaded_any = false;
  for (std::size_t i = 0; i < count; ++i) {
    if (!any_runs_on(instances[i]->archs, device.sm)) continue;
    cudaFuncAttributes attributes;
    const cudaError_t error = cudaFuncGetAttributes(&attributes, instances[i]->kernel);
    if (error != cudaSuccess) return cuda_failure("loading a kernel", error);
    loaded_any = true;
  }
  if (loaded_any) return KS_OK;
  return fail(KS_NOT_BUILT,
              "nothing in " KS_LIBRARY " was built for device %d; build with --arch sm_%d",
              device.ordinal, device.sm);
}

ks_status cuda_failure(const char* doing, cudaError_t error) {
  // The status reports it; left in place, it would be blamed on the caller's next launch.
  cudaGetLastError();
  fail(KS_CUDA_ERROR, "%s failed: %s (%s)", doing, cudaGetErrorString(error),
       cudaGetErrorName(error));
  if (error == cudaErrorInsufficientDriver)
    explain("; CUDA also says this when there is no driver");
  return error == cudaErrorNoKernelImageForDevice ? KS_NOT_BUILT : KS_CUDA_ERROR;
}

}  // namespace ks
