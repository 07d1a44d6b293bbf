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

struct Key {
  const char* name;
  enum Kind { kDtype, kName, kInt, kBool } kind;
};

struct Tuning;

// An entry point's routes: sorted by their keys' codes, then newest architecture first.
struct Table {
  const char* entry;
  const Key* keys;
  int key_count;
  const std::int64_t* values;  // `key_count` for each route
  const Arch* archs;
  const Route* routes;
  std::size_t route_count;
  int decisive;        // the keys after these change only speed
  const char* remedy;  // for a request that was not built
  const Tuning* tuning;
};

struct Device {
  cudaError_t error;
  int ordinal;
  int sm;
  int multiprocessors;
  // The most shared memory that one block may ask for.
  int shared_bytes;
};

struct Choice {
  std::size_t route;
  const Instance* instance;
  // Without a usable device, `device.error` is set and the route is the request's first. So a
  // launcher reports wrong arguments before a missing GPU, and needs none for empty work.
  Device device;
};

Device current_device() KS_SHARED(current_device);

// Whether the request was built for the current device. It leaves no message.
bool find(const Table& table, const std::int64_t* keys, Choice* choice) KS_SHARED(find);

ks_status choose(const Table& table, const std::int64_t* keys, Choice* choice) KS_SHARED(choose);

// Says why no route was found for the first `count` keys, and what was built.
[[gnu::cold]] ks_status not_built(const Table& table, const std::int64_t* keys, int count)
    KS_SHARED(not_built);

// Says that a rule names these keys, and that a usage or a tuning file has left them out.
[[gnu::cold]] ks_status left_out(const Table& table, const std::int64_t* keys, const char* remedy)
    KS_SHARED(left_out);

// Adds the list of routes to the message.
[[gnu::cold]] void explain_built(const Table& table) KS_SHARED(explain_built);

// Loads those of the instances that the current device can run.
ks_status prepare(const Instance* const* instances, std::size_t count) KS_SHARED(prepare);

// Turns a failed CUDA call into a status and a message.
[[gnu::cold]] ks_status cuda_failure(const char* doing, cudaError_t error) KS_SHARED(cuda_failure);

}  // namespace ks
