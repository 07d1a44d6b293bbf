// The gather family's launcher.
#pragma once

#include "../outputs.h"
#include "../record.h"

namespace ks::gathering {

struct Call {
  Argument out, error, x, index;
  std::int32_t axis;
};

struct Detail {
  bool scatters;
};

// After this, the arguments can be read.
ks_status check_call(const Call& call) KS_SHARED(gather_check);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(gather_outputs);

// Checks all that `launch` does, and launches nothing. No call needs a workspace.
ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes)
    KS_SHARED(gather_workspace);

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) KS_SHARED(gather_launch);

// Describes a call that succeeded, for a usage file.
[[gnu::cold]] void note_sizes(const Call& call, Detail detail, Sizes& sizes)
    KS_SHARED(gather_note_sizes);

}  // namespace ks::gathering
