// The definitions behind split.h. One object of a library includes this.
#pragma once

#include "../common/correlation/correlate.h"
#include "../common/correlation/of_gemm.h"
#include "../common/correlation/pack.h"
#include "../common/correlation/run.h"
#include "split.h"

namespace ks::cv {
namespace {

struct BoundGemm {
  mm::Problem problem{};
  mm::Epilogue epilogue{};

  ks_status bind(const mm::Call& call, const Device& device, const mm::Detail& detail) {
    KS_TRY(mm::bind_operands(call, device, problem));
    return mm::bind_epilogue(call, detail.value, device, problem, epilogue);
  }

  ks_status operator()(Queue& queue) const {
    return correlate(queue, as_correlation(problem), epilogue);
  }
};

}  // namespace

ks_status gemm_workspace(const mm::Call& call, const Choice& choice, const mm::Detail& detail,
                         std::size_t* bytes, double* cycles) {
  if (!(detail.traits & mm::kSplit)) return mm::workspace(call, choice, detail, bytes, cycles);
  BoundGemm bound;
  KS_TRY(bound.bind(call, choice.device, detail));
  return measure(planning_queue(choice, detail), bound, bytes, cycles);
}

ks_status gemm_launch(const mm::Call& call, const Choice& choice, const mm::Detail& detail,
                      const Instance* const* companions, Workspace workspace, ks_stream stream) {
  if (!(detail.traits & mm::kSplit))
    return mm::launch(call, choice, detail, companions[0], workspace, stream);
  BoundGemm bound;
  KS_TRY(bound.bind(call, choice.device, detail));
  return run(choice, detail, bound.problem, bound, companions[1], workspace, stream);
}

ks_status gemm_pack(const Instance* const* companions, Argument out, Argument x, ks_stream stream) {
  if (!splits(out, x)) return mm::pack(companions[0], out, x, stream);
  KS_TRY(check_description(x, Region::kMaxRank));
  KS_TRY(mm::check_matrix(x));
  return pack_tensor(companions[1], out, x, 3, stream);
}

}  // namespace ks::cv
