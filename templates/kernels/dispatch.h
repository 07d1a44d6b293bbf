// Finds the instance that answers a request on the current device.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "instance.h"
#include "status.h"

namespace ks {

// Gives the code by which the C ABI passes a name. It must match the planner's `names::code`.
constexpr std::int32_t code_of(const char* name) {
  std::uint32_t hash = 0x811c9dc5;
  for (; *name != 0; ++name) hash = (hash ^ *name) * 0x01000193;
  return (hash & 0x3fffffff) | 0x40000000;
}

struct Route {
  const Instance* instance;
  // The route's list of architectures starts at this index of `Table::archs`. Its instance may be
  // built for more architectures, which other routes use.
  std::size_t archs;
};

struct Key {
  const char* name;
  enum Kind { kDtype, kName, kInt, kBool } kind;
};

struct Tuning;

// The routes of one entry point. They are sorted by their keys' codes, and then with the newest
// architecture first.
struct Table {
  const char* entry;
  const Key* keys;
  int key_count;
  const std::int64_t* values;  // Each route has `key_count` values here.
  const Arch* archs;
  const Route* routes;
  std::size_t route_count;
  // The first `decisive` keys decide what is computed, and the rest change only speed.
  int decisive;
  const char* remedy;  // This advice ends the message for a request that was not built.
  const Tuning* tuning;
};

struct Device {
  cudaError_t error;
  int ordinal;
  int sm;
  int multiprocessors;
  // One block may ask for at most this much shared memory.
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

// Finds the route for `keys` on the current device, and gives false if none was built. Unlike
// `choose`, it sets no error message.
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

// Loads each of the instances that the current device can run, so that its first call need not.
ks_status prepare(const Instance* const* instances, std::size_t count) KS_SHARED(prepare);

// Turns a failed CUDA call into a status and a message.
[[gnu::cold]] ks_status cuda_failure(const char* doing, cudaError_t error) KS_SHARED(cuda_failure);

}  // namespace ks
