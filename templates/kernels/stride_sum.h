// The search behind the checks of whether two strided tensors share a byte.
#pragma once

#include <cstdint>
#include <numeric>

namespace ks {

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

  // Searches by branch and bound. The problem is NP-complete, so a long search gives up and answers
  // yes, which is the safe answer.
  bool may_reach(std::int64_t target, int first = 0) {
    std::int64_t reach = slack_;
    std::int64_t common_divisor = 0;
    for (int i = first; i < count_; ++i) {
      reach += terms_[i].stride * terms_[i].most;
      common_divisor = std::gcd(common_divisor, terms_[i].stride);
    }
    if (target > reach || (common_divisor != 0 && target % common_divisor > slack_)) return false;
    if (first == count_) return true;

    const auto [stride, most] = terms_[first];
    const std::int64_t reach_of_rest = reach - stride * most;
    std::int64_t taken = target / stride < most ? target / stride : most;
    for (; taken >= 0 && target - taken * stride <= reach_of_rest; --taken) {
      if (--steps_left_ < 0 || may_reach(target - taken * stride, first + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    std::int64_t stride;
    std::int64_t most;
  };
  // Two tensors have at most 8 axes each.
  static constexpr int kMostTerms = 16;
  // The search gives up after this many steps, so that no layout can stall a call.
  static constexpr int kMostSteps = 1 << 16;

  Term terms_[kMostTerms];  // The longest stride comes first.
  int count_ = 0;
  int steps_left_ = kMostSteps;
  std::int64_t slack_;
};

}  // namespace ks
