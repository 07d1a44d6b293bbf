// Checks the arguments of one call of a user's template, and launches it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "checked.h"
#include "dispatch.h"
#include "guarded.h"
#include "packed.h"

namespace ks {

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
  Claim* claims;  // There is one for each argument, or this is null.
  void* workspace;
  std::size_t* workspace_bytes;
  ks_stream stream;
  // If this is false, the call only writes what it would need to `claims` and `workspace_bytes`.
  bool launches;
  Math math{};
  Choice choice{};
  // A launcher that sizes its own workspace gets a reference to this as its `size_t&`.
  std::size_t launcher_bytes = 0;
  bool is_empty = false;  // The call's grid has no blocks.
  // `tune` sets this to the route that it wants, in place of the one that the `prefer` rules give.
  const std::size_t* forced = nullptr;
  // A rule may name these routes though they were not built. They have no instances.
  const Table* left_out = nullptr;
  // NAME_KERNEL_outputs sets this. The call then describes each `out` buffer, and does no more.
  ks_output* next_output = nullptr;
  bool is_by_rules = false;  // The `prefer` rules made the choice, and no tuning file did.
};

// A list of buffers ends with one that has no name.
struct Buffer {
  const char* name;
  const void* data;
  int index;      // This is the buffer's place in `Call::claims`.
  int parameter;  // This is its place among the parameters of the C++ function.
  bool is_mutable;
  std::size_t bytes;  // `check_buffer` sets this.
};

// One extent of a buffer that has a shape. Its formula is as in `ks_output`.
struct Dimension {
  std::int64_t extent;
  const char* formula;
};

// The spec lets these two buffers share memory. They are named by their places in the list.
struct Overlap {
  int one, other;
  bool is_in_place;  // They may share memory only if they start at the same address.
};

// This has a bit for each device on which a route's kernel has opted in to all the shared memory.
// Atomic builtins access it, since <atomic> would slow the compile of every entry point.
using OptedIn = std::uint64_t;

// A launch's dynamic shared memory.
struct SharedMemory {
  std::int64_t bytes = 0;
  // The size depends on no argument, so a device with less cannot run the instance at all.
  bool is_fixed = false;
  OptedIn* by_route = nullptr;
};

struct Extent {
  std::int64_t x;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

// Says which blocks of a launch are sure to run at the same time, and when they may start.
struct Scheduling {
  Extent cluster{1};
  bool is_cooperative = false;
  bool starts_early = false;
};

// Searches `cases`, which has `count` sorted rows, each with a value for every key that has a bit
// in `mask`. Gives the row that `keys` match, or an arbitrary row if none does.
std::size_t find_case(const std::int64_t* cases, std::size_t count, const std::int64_t* keys,
                      std::uint64_t mask) KS_SHARED(find_case);

// Says whether a `prefer` rule that names these keys applies on the current device. If it does not,
// the caller tries the next rule.
bool find_by_rule(Call& call, const std::int64_t* keys) KS_SHARED(find_by_rule);

// Each of these functions first reports any fault in the arithmetic that gave its arguments.
ks_status check_selection(const Call& call, int key) KS_SHARED(check_selection);
ks_status check_preference(const Call& call, bool chosen, const std::int64_t* keys, int decisive)
    KS_SHARED(check_preference);
ks_status check_buffer(const Call& call, Buffer& buffer, ks_dtype dtype, std::int64_t length)
    KS_SHARED(check_buffer);
ks_status check_extents(Call& call, const Buffer& buffer, ks_dtype dtype,
                        std::initializer_list<Dimension> shape, const char* written, bool is_output)
    KS_SHARED(check_extents);
ks_status check_workspace(const Call& call, int parameter, const Buffer* buffers,
                          std::int64_t bytes) KS_SHARED(check_workspace);
ks_status launch_kernel(Call& call, const void** arguments, Extent grid, Extent block,
                        SharedMemory shared, Scheduling scheduling = {}) KS_SHARED(launch_kernel);

// Refuses a `mut` buffer that shares memory with another, unless the pair is among the `allowed`.
ks_status check_overlaps(const Call& call, const Buffer* buffers, const Overlap* allowed, int count)
    KS_SHARED(check_overlaps);

// Chooses the route that `call.forced` names. It gives NOT_BUILT if `keys` belong to another
// request than that route does.
ks_status force(Call& call, const std::int64_t* keys) KS_SHARED(force);

// A call that does not launch may leave a scalar out, so a null `*value` then points to a zero.
ks_status check_scalar(const Call& call, int index, const char* name, const void** value,
                       ks_dtype dtype) KS_SHARED(check_scalar);
ks_status check_struct(const Call& call, int index, const char* name, const void* value,
                       std::size_t size, std::size_t alignment) KS_SHARED(check_struct);

ks_status run_launcher(Call& call, const void** arguments) KS_SHARED(run_launcher);

// Calls a launcher twice, as CUB's functions are called. The first call has a null workspace as its
// `parameter`, and gives the workspace's size.
ks_status run_sizing_launcher(Call& call, const void** arguments, int parameter,
                              const Buffer* buffers) KS_SHARED(run_sizing_launcher);

// Makes what is queued on `later` from now on wait for what `earlier` has queued so far.
ks_status order_streams(ks_stream earlier, ks_stream later) KS_SHARED(order_streams);

ks_status function_of(const Call& call, void** function) KS_SHARED(function_of);

}  // namespace ks
