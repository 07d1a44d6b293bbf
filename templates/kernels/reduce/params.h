// What the host tells the reduce kernel.
//
// The reduced elements of an output are walked as runs: a run goes along one reduced axis, and the
// other reduced axes say which run it is. Several threads of a block may share an output, each as
// one lane, and several blocks may share it, each with one part. Parts go to the workspace as
// states, which a second launch of the same kernel reduces.
#pragma once

#include <cstdint>

#include "../common/elements/locator.h"

namespace ks::reduction {

using ew::kMaxRank;
constexpr int kThreads = 256;
constexpr int kVectorBytes = 16;

// How a thread loads its elements.
enum class Walk {
  // The thread has one output, and loads single elements. This suits any layout.
  kElements,
  // The thread has one output, and loads vectors along the run.
  kRowVectors,
  // The thread has the neighbouring outputs of one vector.
  kColumnVectors,
  // The thread has several outputs, because each has too few elements to keep it busy.
  kShortRuns,
  // The same, where each run is a few whole vectors.
  kShortVectors,
  // As kElements, but the elements are the states that the first launch wrote.
  kStates,
};

// A block's states must fit its 48 KB of shared memory, and a thread's its registers.
KS_INLINE constexpr int column_vector_length(int element_bytes, int state_bytes) {
  const int most = state_bytes > 16 ? 4 : 8;
  return kVectorBytes / element_bytes < most ? kVectorBytes / element_bytes : most;
}

KS_INLINE constexpr int short_run_outputs(int load_bytes) { return load_bytes > 4 ? 2 : 4; }

// A thread starts this many loads before it uses the first, which is what hides their latency.
KS_INLINE constexpr int batch_length(Walk walk, int element_bytes) {
  if (walk == Walk::kShortRuns || walk == Walk::kShortVectors) return 2;
  return (walk == Walk::kElements || walk == Walk::kStates) && element_bytes <= 8 ? 8 : 4;
}

// An offset in the input, in bytes, and a second one. For a kept axis that is the offset in the
// output. For a reduced axis it is the position that argmin and argmax report.
struct Offsets {
  std::int64_t input;
  std::int64_t other;
};

enum : int { kInput, kOther, kOffsets };
using Locator = ew::Locator<kOffsets>;

KS_INLINE Offsets locate(const Locator& axes, std::uint32_t index) {
  std::int64_t offsets[kOffsets];
  axes.locate(index, offsets);
  return {offsets[kInput], offsets[kOther]};
}

// How lanes and parts share one dimension: the elements of a run, or the runs.
struct Sharing {
  std::uint32_t per_part;
  std::uint32_t last_part;
  Divisor lanes;
};

struct Params {
  const char* input;
  char* output;
  // If this is not null, a block writes its states here instead, as [part][output].
  char* states;
  std::uint32_t outputs;
  std::uint32_t block_outputs;
  // The threads of a block are laid out as [far][runs.lanes][run.lanes][near], where a near and a
  // far coordinate together choose the outputs. So neighbouring threads read neighbouring memory.
  Divisor near;
  std::uint32_t far;
  Sharing run, runs;
  // These are the distances along a run to the next element, and to the next part.
  Offsets run_stride, part_stride;
  // A lane's loads are this many bytes apart. Single elements at a run's ends have `element_step`.
  std::int64_t step, element_step;
  Walk walk;
  int output_bytes;
  std::int32_t lets_next_start;
  // A mean or a variance is divided by this.
  double divisor;
  Locator kept, outer;
};

}  // namespace ks::reduction
