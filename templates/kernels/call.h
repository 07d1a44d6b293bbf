// One call of a user's template: the checks of its arguments, and its launch.
#pragma once

#include <cstddef>
#include <cstdint>

#include "checked.h"
#include "dispatch.h"
#include "guarded.h"

namespace ks {

// What a binding knows of one argument: a buffer's elements, or a struct's bytes.
struct Claim {
  std::int64_t count;
  std::int32_t dtype;
};

struct Call {
  explicit Call(const Table& table, Claim* claims = nullptr, void* workspace = nullptr,
                std::size_t* workspace_bytes = nullptr, ks_stream stream = nullptr,
                bool launches = false)
      : table(table),
        claims(claims),
        workspace(workspace),
        workspace_bytes(workspace_bytes),
        stream(stream),
        launches(launches) {}

  const Table& table;
  Claim* claims;  // one per argument, or null
  void* workspace;
  std::size_t* workspace_bytes;
  ks_stream stream;
  // Otherwise it only writes what it needs to `claims` and `workspace_bytes`.
  bool launches;
  Math math{};
  Choice choice{};
  // The `size_t&` of a launcher that sizes its own workspace.
  std::size_t launcher_bytes = 0;
  bool is_empty = false;  // its grid has no blocks
  // The route that `tune` asks for, in place of that of the `prefer` rules.
  const std::size_t* forced = nullptr;
  // The routes that a rule may name though they were not built. They have no instances.
  const Table* left_out = nullptr;
  bool is_by_rules = false;  // no tuning file made the choice
};

// A list of them ends with one that has no name.
struct Buffer {
  const char* name;
  const void* data;
  int index;      // in `Call::claims`
  int parameter;  // of the C++ function
  bool is_mutable;
  std::size_t bytes;  // `check_buffer` sets it
};

// Two buffers that the spec lets share memory, by their places in the list.
struct Overlap {
  int one, other;
  bool is_in_place;  // only if they start at the same address
};

// A bit for each device on which a route's kernel may use all the shared memory. Only atomic
// builtins touch it: <atomic> would slow the compile of every entry point.
using OptedIn = std::uint64_t;

// A launch's dynamic shared memory.
struct SharedMemory {
  std::int64_t bytes = 0;
  // It reads no argument, so a device with less cannot run the instance at all.
  bool is_fixed = false;
  OptedIn* by_route = nullptr;
};

struct Extent {
  std::int64_t x;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

// `cases` has `count` sorted rows, each with a value for every key that has a bit in `mask`. Gives
// the row that `keys` match, or else any.
std::size_t find_case(const std::int64_t* cases, std::size_t count, const std::int64_t* keys,
                      std::uint64_t mask) KS_SHARED(find_case);

// Whether a rule that names these keys applies on the current device. If not, the next one may.
bool find_by_rule(Call& call, const std::int64_t* keys) KS_SHARED(find_by_rule);

// Each of these first reports a fault in the arithmetic that gave its arguments.
ks_status check_selection(const Call& call, int key) KS_SHARED(check_selection);
ks_status check_preference(const Call& call, bool chosen, const std::int64_t* keys, int decisive)
    KS_SHARED(check_preference);
ks_status check_buffer(const Call& call, Buffer& buffer, ks_dtype dtype, std::int64_t length)
    KS_SHARED(check_buffer);
ks_status check_workspace(const Call& call, int parameter, const Buffer* buffers,
                          std::int64_t bytes) KS_SHARED(check_workspace);
ks_status launch_kernel(Call& call, const void** arguments, Extent grid, Extent block,
                        SharedMemory shared = {}) KS_SHARED(launch_kernel);

// Refuses a `mut` buffer that shares memory with another, unless it is `allowed` to.
ks_status check_overlaps(const Call& call, const Buffer* buffers, const Overlap* allowed, int count)
    KS_SHARED(check_overlaps);

// Takes the forced route. NOT_BUILT means that these keys are another request's.
ks_status force(Call& call, const std::int64_t* keys) KS_SHARED(force);

// Without a launch, a null `*value` becomes a zero.
ks_status check_scalar(const Call& call, int index, const char* name, const void** value,
                       ks_dtype dtype) KS_SHARED(check_scalar);
ks_status check_struct(const Call& call, int index, const char* name, const void* value,
                       std::size_t size, std::size_t alignment) KS_SHARED(check_struct);

ks_status run_launcher(Call& call, const void** arguments) KS_SHARED(run_launcher);

// A first call, with a null workspace as that `parameter`, gives the workspace's size, as in CUB.
ks_status run_sizing_launcher(Call& call, const void** arguments, int parameter,
                              const Buffer* buffers) KS_SHARED(run_sizing_launcher);

ks_status function_of(const Call& call, void** function) KS_SHARED(function_of);

}  // namespace ks
