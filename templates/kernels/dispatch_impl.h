// The definitions behind dispatch.h. One object of a library includes this.
#pragma once

// This file avoids <algorithm> and <atomic>, which would take about as long to compile as all the
// rest of it.
#include <cinttypes>

#include "dispatch.h"

namespace ks {
namespace {

const std::int64_t* keys_of(const Table& table, std::size_t route) {
  return table.values + route * table.key_count;
}

const Arch* archs_of(const Table& table, std::size_t route) {
  return table.archs + table.routes[route].archs;
}

// Compares two lists of keys, and gives a negative number if `one` sorts first.
int compare(const std::int64_t* one, const std::int64_t* other, int count) {
  for (int key = 0; key < count; ++key) {
    if (one[key] != other[key]) return one[key] < other[key] ? -1 : 1;
  }
  return 0;
}

bool answers(const Table& table, std::size_t route, const std::int64_t* keys, int count) {
  return route < table.route_count && compare(keys, keys_of(table, route), count) == 0;
}

std::size_t first_route(const Table& table, const std::int64_t* keys, int count) {
  std::size_t low = 0;
  for (std::size_t high = table.route_count; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (compare(keys_of(table, middle), keys, count) < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

[[gnu::cold]] void explain_value(Key key, std::int64_t value) {
  if (key.kind == Key::kInt) return explain("%" PRId64, value);
  if (key.kind == Key::kBool) return explain(value != 0 ? "true" : "false");
  const auto code = static_cast<std::int32_t>(value);
  const char* name = code == value ? label(code) : nullptr;
  if (name == nullptr) return explain("(unknown code %#x)", code);
  explain("%s", name);
}

[[gnu::cold]] void explain_keys(const Table& table, const std::int64_t* keys, int count) {
  for (int key = 0; key < count; ++key) {
    explain(" %s=", table.keys[key].name);
    explain_value(table.keys[key], keys[key]);
  }
}

}  // namespace

Device current_device() {
  // Asking CUDA for a device's limits takes longer than a launch, so the answers are kept. They fit
  // in one atomic word, which needs no lock.
  struct alignas(8) Limits {
    std::uint16_t sm, multiprocessors;
    std::int32_t shared_bytes;
  };
  // A device beyond this many is still served, but CUDA is asked at every call.
  constexpr int kRememberedDevices = 64;
  static Limits known[kRememberedDevices];

  Device device{};
  device.error = cudaGetDevice(&device.ordinal);
  if (device.error != cudaSuccess) return device;
  const bool remembered = device.ordinal < kRememberedDevices;
  Limits limits{};
  if (remembered) __atomic_load(&known[device.ordinal], &limits, __ATOMIC_RELAXED);
  if (limits.sm == 0) {
    const auto ask = [&](cudaDeviceAttr attribute) {
      int value = 0;
      if (device.error == cudaSuccess) {
        device.error = cudaDeviceGetAttribute(&value, attribute, device.ordinal);
      }
      return value;
    };
    limits.sm = 10 * ask(cudaDevAttrComputeCapabilityMajor);
    limits.sm += ask(cudaDevAttrComputeCapabilityMinor);
    limits.multiprocessors = ask(cudaDevAttrMultiProcessorCount);
    limits.shared_bytes = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    if (device.error != cudaSuccess) return device;
    if (remembered) __atomic_store(&known[device.ordinal], &limits, __ATOMIC_RELAXED);
  }
  return {cudaSuccess, device.ordinal, limits.sm, limits.multiprocessors, limits.shared_bytes};
}

// Routes that differ only in their last key are listed together: "op=add dtype=f16,f32".
void explain_built(const Table& table) {
  // More routes than this would not fit in the message.
  constexpr std::size_t kListed = 1024;
  explain(" Built:%s", table.route_count == 0 ? " nothing" : "");
  const int count = table.key_count;
  for (std::size_t route = 0; route < table.route_count && route < kListed; ++route) {
    const std::int64_t* built = keys_of(table, route);
    if (route > 0 && answers(table, route - 1, built, count)) continue;
    if (route > 0 && answers(table, route - 1, built, count - 1)) {
      explain(",");
      explain_value(table.keys[count - 1], built[count - 1]);
    } else {
      if (route > 0) explain(";");
      explain_keys(table, built, count);
    }
  }
}

bool find(const Table& table, const std::int64_t* keys, Choice* choice) {
  const int count = table.key_count;
  std::size_t route = first_route(table, keys, count);
  if (!answers(table, route, keys, count)) return false;
  const Device device = current_device();
  while (device.error == cudaSuccess && !any_runs_on(archs_of(table, route), device.sm)) {
    if (!answers(table, ++route, keys, count)) return false;
  }
  *choice = {route, table.routes[route].instance, device};
  return true;
}

ks_status choose(const Table& table, const std::int64_t* keys, Choice* choice) {
  return find(table, keys, choice) ? KS_OK : not_built(table, keys, table.key_count);
}

ks_status not_built(const Table& table, const std::int64_t* keys, int count) {
  if (table.route_count == 0) count = 0;
  fail(KS_NOT_BUILT, "%s%s", table.entry, count > 0 ? " with" : "");
  explain_keys(table, keys, count);
  const std::size_t first = first_route(table, keys, count);
  if (!answers(table, first, keys, count)) {
    explain(" was not built; %s.", table.remedy);
    explain_built(table);
    return KS_NOT_BUILT;
  }
  const Device device = current_device();
  for (std::size_t route = first; answers(table, route, keys, count); ++route) {
    if (device.error != cudaSuccess || any_runs_on(archs_of(table, route), device.sm)) {
      explain(" has no `prefer` rule that holds for these arguments and was built; %s.",
              table.remedy);
      explain_built(table);
      return KS_NOT_BUILT;
    }
  }
  explain(" was not built for device %d; build with --arch sm_%d. Built for:", device.ordinal,
          device.sm);
  for (std::size_t route = first; answers(table, route, keys, count); ++route) {
    if (route > first && archs_of(table, route) == archs_of(table, route - 1)) continue;
    for (const Arch* arch = archs_of(table, route); arch->sm != 0; ++arch) {
      explain(" %s_%d%.1s", arch->ptx ? "compute" : "sm", arch->sm, &arch->suffix);
    }
  }
  return KS_NOT_BUILT;
}

ks_status left_out(const Table& table, const std::int64_t* keys, const char* remedy) {
  fail(KS_NOT_BUILT, "%s with", table.entry);
  explain_keys(table, keys, table.key_count);
  explain(", which `prefer` names for these arguments, was not built; %s.", remedy);
  explain_built(table);
  return KS_NOT_BUILT;
}

ks_status prepare(const Instance* const* instances, std::size_t count) {
  const Device device = current_device();
  if (device.error != cudaSuccess) return cuda_failure("finding the current device", device.error);
  bool any_runs = count == 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (!any_runs_on(instances[i]->archs, device.sm)) continue;
    any_runs = true;
    // An instance with a host launcher has no kernel here, since only the launcher knows its
    // kernels.
    if (instances[i]->kernel == nullptr) continue;
    cudaFuncAttributes attributes;
    const cudaError_t error = cudaFuncGetAttributes(&attributes, instances[i]->kernel);
    if (error != cudaSuccess) return cuda_failure("loading a kernel", error);
  }
  if (any_runs) return KS_OK;
  return fail(KS_NOT_BUILT,
              "nothing in " KS_LIBRARY " was built for device %d; build with --arch sm_%d",
              device.ordinal, device.sm);
}

ks_status cuda_failure(const char* doing, cudaError_t error) {
  // The status reports this error, so it is cleared. If it stayed, the caller's next launch would
  // be blamed for it.
  cudaGetLastError();
  fail(KS_CUDA_ERROR, "%s failed: %s (%s)", doing, cudaGetErrorString(error),
       cudaGetErrorName(error));
  if (error == cudaErrorInsufficientDriver)
    explain("; CUDA also says this when there is no driver");
  return error == cudaErrorNoKernelImageForDevice ? KS_NOT_BUILT : KS_CUDA_ERROR;
}

}  // namespace ks
