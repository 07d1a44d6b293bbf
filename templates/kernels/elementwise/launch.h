// The elementwise family's launcher. It is host code that every functor shares.
#pragma once

#include "../common/elements/params.h"
#include "../outputs.h"

namespace ks::ew {

// A tensor argument, with the source of its dtype.
struct Slot {
  static constexpr int kNoKey = -1;

  Argument argument;
  // The tensor has the dtype that this dtype key of the route has.
  int key;
  // An input without a key has this dtype. Such an output has the dtype that `Detail` gives.
  ks_dtype dtype;
};

// Lists what the spec declares, whatever a usage file has left out. Each row has the dtype keys,
// and then the dtype of each output. Where a call leaves a dtype open, the first row that fits
// decides.
struct Combinations {
  const std::uint16_t* rows;
  int count;
};

struct Call {
  const Slot* outputs;
  int output_count;
  const Slot* inputs;
  int input_count;
  Argument alpha;
  int key_count;  // This counts only the keys that are dtypes.
  // A kernel with one output, whose inputs all share the one key, needs no rows here.
  Combinations combinations;
};

// How a request uses an instance that other requests may share.
enum Use : std::uint16_t {
  kPlain = 0,
  kSwapInputs = 1,
  kAlpha = 2,
  kNegateAlpha = 4,
  // Scalars are rounded to the tensors' dtype, so that `x == 0.1` can hold for an f16 x.
  kRoundScalars = 8,
  // The functor is a MixedFunctor.
  kMixed = 16,
};

struct Detail {
  std::uint16_t outputs[kMaxOutputs];  // dtypes
  std::uint16_t use;
  std::int8_t coordinates;
  // The coordinates are along these axes. A negative one counts from the last.
  std::int8_t axes[kMaxCoordinates];
};

// Checks that the arguments can be read, and finds the dtypes that choose the instance. `keys`
// starts zeroed.
ks_status find_keys(const Call& call, std::int64_t* keys) KS_SHARED(elementwise_keys);

// Answers NAME_KERNEL_outputs.
ks_status outputs(const Call& call, OutputQuery& query) KS_SHARED(elementwise_outputs);

// Checks all that `launch` does, and launches nothing.
ks_status workspace(const Call& call, const std::int64_t* keys, const Choice& choice,
                    const Detail& detail, std::size_t* bytes) KS_SHARED(elementwise_workspace);

ks_status launch(const Call& call, const std::int64_t* keys, const Choice& choice,
                 const Detail& detail, ks_stream stream) KS_SHARED(elementwise_launch);

}  // namespace ks::ew
