// Finds the instance that answers a request on the current device.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "instance.h"
#include "status.h"

namespace ks {

struct Route {
  const Instance* instance;
  // Where its list starts in `Table::archs`. The instance may have more, for other routes.
  std::size_t archs;
};

// An entry point's routes: sorted by their keys' codes, then newest architecture first.
struct Table {
  const char* entry;
  const char* const* key_names;
  int key_count;
  const std::int32_t* keys;  // `key_count` for each route
  const Arch* archs;
  const Route* routes;
  std::size_t route_count;
};

struct Device {
  cudaError_t error;
  int ordinal;
  int sm;
};

struct Choice {
  std::size_t route;
  const Instance* instance;
  // Without a usable device, `device.error` is set and the route is the request's first. So a
  // launcher reports wrong arguments before a missing GPU, and needs none for empty work.
  Device device;
};

ks_status choose(const Table& table, const std::int32_t* keys, Choice* choice) KS_SHARED(choose);

// Loads those of the instances that the current device can run.
ks_status prepare(const Instance* const* instances, std::size_t count) KS_SHARED(prepare);

// Turns a failed CUDA call into a status and a message.
[[gnu::cold]] ks_status cuda_failure(const char* doing, cudaError_t error) KS_SHARED(cuda_failure);

}  // namespace ks
