// The compact family's launcher. It is host code that every test shares.
#pragma once

#include "../common/look_back/chain_launch.h"
#include "../outputs.h"

namespace ks::compaction {

struct Call {
  Argument out, indices, count, x, by, threshold;
};

enum Detail : std::uint8_t { kArgwhere, kSelect, kCount, kValid };

// After this, the arguments can be read.
ks_status check_call(const Call& call) KS_SHARED(compact_check);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(compact_outputs);

// Checks all that `launch` does but the workspace, and launches nothing.
ks_status workspace(const Call& call, const Choice& choice, Detail op, std::size_t* bytes)
    KS_SHARED(compact_workspace);

ks_status launch(const Call& call, const Choice& choice, Detail op, Workspace workspace,
                 ks_stream stream) KS_SHARED(compact_launch);

}  // namespace ks::compaction
