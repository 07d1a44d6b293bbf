// The norm family's launcher. It is host code that every operation shares.
#pragma once

#include "../outputs.h"
#include "../record.h"

namespace ks::norms {

struct Call {
  Argument out, sum, x, weight, bias, residual, eps, mask, scale;
  bool causal;
};

struct Detail {
  bool is_softmax;
};

// After this, the arguments can be read.
ks_status check_call(const Call& call) KS_SHARED(norm_check);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(norm_outputs);

// Checks all that `launch` does but the workspace, and launches nothing.
ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes)
    KS_SHARED(norm_workspace);

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) KS_SHARED(norm_launch);

}  // namespace ks::norms
