// The elementwise family's launcher. It is host code that every functor shares.
#pragma once

#include "../common/elements/params.h"
#include "../outputs.h"

namespace ks::ew {

struct Call {
  Argument output;
  int input_count;
  Argument inputs[kMaxInputs];
  Argument alpha;
};

// How a request uses an instance that other requests may share.
enum Use : std::uint16_t {
  kPlain = 0,
  kSwapInputs = 1,
  kAlpha = 2,
  kNegateAlpha = 4,
  // Scalars are rounded to the tensors' dtype, so that `x == 0.1` can hold for an f16 x.
  kRoundScalars = 8,
};

struct Detail {
  std::uint16_t output;  // a dtype
  std::uint16_t use;
};

// Checks that the arguments can be read, and finds the dtype that chooses the instance.
ks_status input_dtype(const Call& call, ks_dtype* dtype) KS_SHARED(elementwise_dtype);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(elementwise_outputs);

// Checks all that `launch` does, and launches nothing.
ks_status workspace(const Call& call, ks_dtype dtype, const Choice& choice, Detail detail,
                    std::size_t* bytes) KS_SHARED(elementwise_workspace);

ks_status launch(const Call& call, ks_dtype dtype, const Choice& choice, Detail detail,
                 ks_stream stream) KS_SHARED(elementwise_launch);

}  // namespace ks::ew
