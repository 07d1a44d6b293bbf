// Runs a chain as separate kernels, which pass the middle through the workspace.
#pragma once

#include "../early_start.h"
#include "bind.h"
#include "estimate.h"
#include "params.h"

namespace ks::chaining {

struct Separate {
  const Call& call;
  const Bound& bound;
  const Kernels& kernels;
  const Device& device;

  std::int64_t branch_bytes() const { return round_up(bound.middle.bytes, mm::kBufferAlignment); }
  // The stages' own workspace follows this much.
  std::int64_t middle_bytes() const { return (bound.count - 1) * branch_bytes(); }

  ks_status run_stage(int stage, char* middles, Workspace rest, ks_stream stream,
                      std::size_t* bytes, double* cycles) const {
    const ks_tensor middle =
        bound.middle.at(middles + (stage == kThird ? branch_bytes() : 0), device);
    cv::Call own = stage_of(call, stage, &middle);
    return kernels.run(kernels, own, rest, stream, bytes, cycles);
  }

  ks_status measure(std::size_t* bytes, SeparateJob& job) const {
    job = {0, double(bound.middle.bytes), 0, 0, 0, 0, bound.count};
    *bytes = 0;
    for (int stage = 0; stage < bound.count && bound.out.data != nullptr; ++stage) {
      std::size_t own;
      double cycles;
      KS_TRY(run_stage(stage, Middle::nowhere(), {}, nullptr, &own, &cycles));
      *bytes = std::max<std::size_t>(*bytes, middle_bytes() + own);
      const auto& [out, c, x, w, motions] = bound.stages[stage].problem;
      const double rows = out.count(cv::kGroup, cv::kWidth),
                   outputs = rows * std::max(out.extents[cv::kChannel], kNarrow);
      job.cycles += cycles - mm::kLaunchCycles;
      if (out.extents[cv::kChannel] <= kNarrow) {
        job.narrow_rows += rows;
        job.narrow_slices += rows * w.positions() * x.row_bytes() / mm::kSliceBytes;
      }
      job.outputs += outputs;
      job.terms += outputs * count_terms(bound.stages[stage].epilogue);
    }
    return KS_OK;
  }

  ks_status multiply_branches(char* middles, ks_stream stream) const {
    constexpr int kBlockBytes = kGateThreads * mm::kAlignment;
    if (bound.middle.bytes == 0) return KS_OK;
    GateParams params{middles, middles + branch_bytes(), bound.middle.bytes,
                      bound.middle.shape.dtype == KS_BF16};
    const Launch launch{ceil_div(params.bytes, kBlockBytes), kGateThreads, stream};
    const cudaError_t error = launch.run(*kernels.multiplier, device, &params);
    return error == cudaSuccess ? KS_OK : cuda_failure("launching the kernel", error);
  }

  // A workspace that is too small must be refused before anything is launched, so it must have all
  // that the call asks for.
  ks_status launch(Workspace workspace, ks_stream stream) const {
    if (bound.out.data == nullptr) return KS_OK;
    std::size_t bytes;
    SeparateJob job;
    KS_TRY(measure(&bytes, job));
    KS_TRY(bound.check_workspace(workspace, bytes));
    char* const middles = static_cast<char*>(workspace.data);
    const Workspace rest{middles + middle_bytes(), bytes - middle_bytes()};
    const auto run = [&](int stage) {
      return run_stage(stage, middles, rest, stream, nullptr, nullptr);
    };
    KS_TRY(run(kFirst));
    if (call.is_gated()) {
      KS_TRY(run(kThird));
      KS_TRY(multiply_branches(middles, stream));
    }
    return run(kSecond);
  }
};

}  // namespace ks::chaining
