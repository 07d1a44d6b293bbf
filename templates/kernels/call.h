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
};

struct Extent {
  std::int64_t x;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

// A bit for each device on which a route's kernel may use all the shared memory. Only atomic
// builtins touch it: <atomic> would slow the compile of every entry point.
using OptedIn = std::uint64_t;

// Each of these first reports a fault in the arithmetic that gave its arguments.
ks_status check_selection(const Call& call, int key) KS_SHARED(check_selection);
ks_status check_preference(const Call& call, bool chosen, const std::int64_t* keys, int decisive)
    KS_SHARED(check_preference);
ks_status check_buffer(const Call& call, int index, const char* name, const void* data,
                       ks_dtype dtype, std::int64_t length) KS_SHARED(check_buffer);
ks_status check_workspace(const Call& call, std::int64_t bytes) KS_SHARED(check_workspace);
ks_status launch_kernel(Call& call, const void** arguments, Extent grid, Extent block,
                        std::int64_t shared_bytes = 0, OptedIn* by_route = nullptr)
    KS_SHARED(launch_kernel);

// Takes the forced route. NOT_BUILT means that these keys are another request's.
ks_status force(Call& call, const std::int64_t* keys) KS_SHARED(force);

// Without a launch, a null `*value` becomes a zero.
ks_status check_scalar(const Call& call, int index, const char* name, const void** value,
                       ks_dtype dtype) KS_SHARED(check_scalar);
ks_status check_struct(const Call& call, int index, const char* name, const void* value,
                       std::size_t size, std::size_t alignment) KS_SHARED(check_struct);

// With `asks_for_size`, a first call with a null workspace gives the size, as in CUB.
ks_status run_launcher(Call& call, const void** arguments, bool asks_for_size)
    KS_SHARED(run_launcher);

ks_status function_of(const Call& call, void** function) KS_SHARED(function_of);

}  // namespace ks
