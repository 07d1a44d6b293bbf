// The pool family's launcher. It is host code that both operations share.
#pragma once

#include "../outputs.h"
#include "../record.h"

namespace ks::pooling {

struct Call {
  Argument out, x;
  const ks_pool* geometry;
};

struct Detail {
  bool is_average;
};

// After this, the arguments can be read.
ks_status check_call(const Call& call) KS_SHARED(pool_check);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(pool_outputs);

// Checks all that `launch` does, and launches nothing. No call needs a workspace.
ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes)
    KS_SHARED(pool_workspace);

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) KS_SHARED(pool_launch);

// Describes a call that succeeded, for a usage file.
[[gnu::cold]] void note_sizes(const Call& call, Sizes& sizes) KS_SHARED(pool_note_sizes);

}  // namespace ks::pooling
