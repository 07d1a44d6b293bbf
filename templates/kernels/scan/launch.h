// The scan family's launcher. It is host code that every operator shares.
#pragma once

#include "../common/look_back/chain_launch.h"
#include "../outputs.h"

namespace ks::scanning {

struct Call {
  Argument out, total, x;
  std::int32_t axis;
  std::int32_t flags;
};

struct Detail {
  std::uint8_t value_bytes;  // of the type that it accumulates in
};

// After this, the arguments can be read.
ks_status check_call(const Call& call) KS_SHARED(scan_check);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(scan_outputs);

// Checks all that `launch` does but the workspace, and launches nothing.
ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes)
    KS_SHARED(scan_workspace);

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) KS_SHARED(scan_launch);

}  // namespace ks::scanning
