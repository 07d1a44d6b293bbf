// The one form in which Python and the commands call every function of a library.
#pragma once

#include <cstddef>
#include <cstdint>

#include "status.h"

namespace ks {

// What a binding says that it has for one argument of a user's template.
struct Claim {
  std::int64_t count;  // These are a buffer's elements, or a struct's bytes.
  std::int32_t dtype;
  std::int32_t ndim;
  const std::int64_t* shape;  // If this is null, the shape is not checked.
};

struct Packed {
  enum Action : std::int32_t {
    kLaunch,
    kSizeWorkspace,    // This sets `workspace_bytes`, and a template's `claims` to what it needs.
    kDescribeOutputs,  // This is NAME_KERNEL_outputs.
    kFindAddress,      // This and the next set `found`, for a `global` without `launch`.
    kFindFunction,
  };

  Action action;
  ks_dtype wanted;
  const void* const* values;  // These are the addresses of the params, and then of the args.
  void* workspace;
  std::size_t workspace_bytes;
  ks_stream stream;
  Claim* claims;  // There is one for each arg.
  ks_output* outputs;
  char* text;
  std::size_t text_bytes;
  void* found;
};

using PackedFunction = ks_status (*)(Packed*);

}  // namespace ks
