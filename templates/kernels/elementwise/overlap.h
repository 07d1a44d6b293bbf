// Whether threads could race: the output must not share bytes with itself or with an input,
// unless it is that input, element for element.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "layout.h"

namespace ks::ew {

// Each axis of a simplified layout must step over all that lies inside it.
inline bool output_may_overlap_itself(const Layout& layout) {
  std::int64_t inner = layout.sizes[0];
  for (int axis = 0; axis < layout.rank; ++axis) {
    if (layout.axes[axis].strides[0] < inner) return true;
    inner += layout.reach(0, axis);
  }
  return false;
}

// Decides whether `target` is a sum of bounded multiples of some strides, plus at most `slack`.
class StrideSum {
 public:
  explicit StrideSum(std::int64_t slack) : slack_(slack) {}

  void add(std::int64_t stride, std::int64_t most) {
    if (stride == 0) return;
    int at = 0;
    while (at < count_ && terms_[at].stride > stride) ++at;
    if (at < count_ && terms_[at].stride == stride) {
      terms_[at].most += most;
      return;
    }
    for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
    terms_[at] = {stride, most};
  }

  // The problem is NP-complete, so the search gives up after a while and answers yes.
  bool may_reach(std::int64_t target, int first = 0) {
    std::int64_t reach = slack_;
    std::int64_t grain = 0;
    for (int i = first; i < count_; ++i) {
      reach += terms_[i].stride * terms_[i].most;
      grain = std::gcd(grain, terms_[i].stride);
    }
    if (target > reach || (grain != 0 && target % grain > slack_)) return false;
    if (first == count_) return true;

    const auto [stride, most] = terms_[first];
    const std::int64_t reach_of_rest = reach - stride * most;
    std::int64_t taken = target / stride < most ? target / stride : most;
    for (; taken >= 0 && target - taken * stride <= reach_of_rest; --taken) {
      if (--patience_ < 0 || may_reach(target - taken * stride, first + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    std::int64_t stride;
    std::int64_t most;
  };
  Term terms_[2 * kMaxRank];  // the longest stride first
  int count_ = 0;
  int patience_ = 1 << 16;
  std::int64_t slack_;
};

inline bool output_may_overlap_input(const Layout& layout, int input) {
  // Counted from the output's first byte up, and from the input's last byte down, the two meet
  // exactly when their offsets add up to the distance between those bytes.
  const auto distance =
      static_cast<std::int64_t>(bits_of(layout.data[input]) + layout.lowest(input) +
                                layout.span(input) - 1 - bits_of(layout.data[0]));
  if (distance < 0 || distance > layout.span(0) + layout.span(input) - 2) return false;

  bool in_place = layout.data[input] == layout.data[0] && layout.sizes[input] == layout.sizes[0];
  StrideSum sum(layout.sizes[0] + layout.sizes[input] - 2);
  for (int axis = 0; axis < layout.rank; ++axis) {
    const auto& [extent, strides] = layout.axes[axis];
    in_place &= extent == 1 || strides[input] == strides[0];
    sum.add(strides[0], extent - 1);
    sum.add(std::abs(strides[input]), extent - 1);
  }
  return !in_place && sum.may_reach(distance);
}

}  // namespace ks::ew
