// The reduce family's launcher. It is host code that every operator shares.
#pragma once

#include "../outputs.h"
#include "../record.h"

namespace ks::reduction {

struct Call {
  Argument out, x;
  const ks_axes* axes;
  bool keepdims;
  Argument correction;
};

struct Detail {
  std::uint8_t state_bytes;
  // The operator has no identity, so it cannot reduce an empty axis.
  bool needs_elements;
  bool takes_correction;
  // The result is a position among the reduced elements.
  bool has_index;
};

// After this, the arguments can be read.
ks_status check_call(const Call& call) KS_SHARED(reduce_check);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(reduce_outputs);

// Checks all that `launch` does but the workspace, and launches nothing.
ks_status workspace(const Call& call, const Choice& choice, Detail detail, std::size_t* bytes)
    KS_SHARED(reduce_workspace);

ks_status launch(const Call& call, const Choice& choice, Detail detail, Workspace workspace,
                 ks_stream stream) KS_SHARED(reduce_launch);

// Describes a call that succeeded, for a usage file.
[[gnu::cold]] void note_sizes(const Call& call, Sizes& sizes) KS_SHARED(reduce_note_sizes);

}  // namespace ks::reduction
