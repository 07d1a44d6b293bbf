// Checks the rest of a call's arguments, and describes each stage as a correlation.
#pragma once

#include "../common/correlation/of_gemm.h"
#include "stages.h"

namespace ks::chaining {

struct Stage {
  mm::Regions regions;
  cv::Correlation problem;
  mm::Epilogue epilogue;
};

// This starts zeroed.
struct Bound {
  Middle middle;
  Stage stages[3];
  int count;  // The call has this many stages.
  bool convolves;
  Region out;

  // Checks that the workspace is large enough, and shares no memory with any argument.
  ks_status check_workspace(Workspace workspace, std::size_t needed) const {
    for (int stage = 0; stage < count; ++stage)
      KS_TRY(stages[stage].regions.check_workspace(workspace, needed));
    return KS_OK;
  }

  std::int64_t groups() const {
    return convolves ? stages[kFirst].problem.w.extents[cv::kGroup] : 1;
  }
};

inline ks_status bind_gemm(const cv::Call& call, ks_dtype value, const Device& device,
                           Stage& stage) {
  mm::Problem problem{};
  KS_TRY(mm::check_call(call));
  KS_TRY(mm::bind_operands(call, device, problem));
  KS_TRY(mm::bind_epilogue(call, value, device, problem, stage.epilogue));
  stage.regions = problem;
  stage.problem = cv::as_correlation(problem);
  return KS_OK;
}

inline ks_status bind_convolution(cv::Call call, ks_dtype value, const Device& device,
                                  Stage& stage) {
  cv::Problem problem{};
  KS_TRY(cv::check_call(call, true));
  KS_TRY(cv::bind_operands(call, device, problem));
  KS_TRY(cv::bind_epilogue(call, value, device, problem, stage.epilogue));
  stage.regions = problem;
  stage.problem = {problem.output, problem.addend, problem.input, problem.filter, {}};
  std::copy_n(problem.motions, 3, stage.problem.motions);
  return KS_OK;
}

// Any route of the call's request has a `detail` that will do.
inline ks_status bind(const Call& call, const Detail& detail, const Device& device, Bound& bound) {
  Formulas none;
  ks_output shape{};
  KS_TRY(chain_shapes(call, none, bound.middle, shape));
  KS_TRY(bound.middle.lay_out(call, detail.middle));
  const ks_tensor middle = bound.middle.at(Middle::nowhere(), device);
  bound.count = call.is_gated() ? 3 : 2;
  bound.convolves = call.convolves;
  for (int stage = 0; stage < bound.count; ++stage) {
    const ks_dtype value = stage == kSecond          ? detail.value
                           : detail.middle == KS_I16 ? KS_I64
                                                     : KS_F32;
    KS_TRY(
        (call.convolves
             ? bind_convolution(stage_of(call, stage, &middle), value, device, bound.stages[stage])
             : bind_gemm(stage_of(call, stage, &middle), value, device, bound.stages[stage])));
  }
  bound.out = bound.stages[kSecond].regions.out;
  for (const int stage : {kFirst, kThird}) {
    const mm::Regions& read = bound.stages[stage].regions;
    KS_TRY(check_apart(bound.out, {&read.a, &read.b, &read.alpha, &read.bias}));
  }
  return KS_OK;
}

}  // namespace ks::chaining
