// Times a chain beside two calls, on each problem of the standard input. It prints the seconds of
// the chain, of our own two GEMMs, and of cuBLASLt's two, or 0 for a kind that cuBLASLt is not
// given.
#include <deque>

#include "../gemm/cublaslt.h"
#include "kernsmith/common/product/explain.h"
#include "layers.cuh"

extern "C" ks_status gemms_ks_force_mlp(std::int32_t tile);

namespace {

Gemm chained(const Layers& it) {
  return [=](const Matrices& at) {
    const Tensors all(it, at);
    require_success(gemms_mlp(it.activation(), GEMMS_ACTIVATION_NONE, &all.out, &all.a, &all.b1,
                              &all.b2, it.is_gated() ? &all.b3 : nullptr, nullptr, all.alpha(0),
                              all.bias(0), all.alpha(1), nullptr, all.bias(1), nullptr, nullptr,
                              at.workspace, at.workspace_bytes, at.stream));
  };
}

// The gated form has no two calls, so it is raced with its own separate kernels.
Gemm own_calls(const Layers& it) {
  if (it.is_gated()) {
    return [chain = chained(it)](const Matrices& at) {
      constexpr std::int32_t kSeparate = ks::code_of("separate");
      gemms_ks_force_mlp(kSeparate);
      chain(at);
      gemms_ks_force_mlp(0);
    };
  }
  return [=](const Matrices& at) {
    const Tensors all(it, at);
    const auto multiply = [&](int stage, int activation, const ks_tensor& out, const ks_tensor& a,
                              const ks_tensor& b) {
      require_success(gemms_matmul(GEMMS_OP_MUL, activation, &out, &a, &b, nullptr,
                                   all.alpha(stage), nullptr, all.bias(stage), at.workspace,
                                   at.workspace_bytes, at.stream));
    };
    multiply(0, it.activation(), all.middle, all.a, all.b1);
    multiply(1, GEMMS_ACTIVATION_NONE, all.out, all.middle, all.b2);
  };
}

// Each call takes the suggestion with which the pair is fastest.
Gemm nvidias_calls(Bench& bench, const Layers& it) {
  Problem first{KS_BF16, KS_BF16, it.m, it.middle, it.k};
  first.has_relu = true;
  const std::vector<Gemm> suggestions[] = {
      cublaslt(first, 32 << 20), cublaslt({KS_BF16, KS_BF16, it.m, it.n, it.middle}, 32 << 20)};
  Gemm chosen[] = {suggestions[0].at(0), suggestions[1].at(0)}, best;
  double least = INFINITY;
  for (int stage = 0; stage < 2; ++stage) {
    for (const Gemm& suggestion : suggestions[stage]) {
      const Gemm both = [it, one = stage == 0 ? suggestion : chosen[0],
                         other = stage == 0 ? chosen[1] : suggestion](const Matrices& at) {
        const Tensors all(it, at);
        one({all.a.data, all.b1.data, all.middle.data, at.workspace, at.workspace_bytes,
             at.stream});
        other({all.middle.data, all.b2.data, all.out.data, at.workspace, at.workspace_bytes,
               at.stream});
      };
      both(bench.next());
      const Replay replay(bench, both, it.count_calls());
      const double seconds = std::min(replay.seconds(), replay.seconds());
      if (seconds < least) least = seconds, best = both, chosen[stage] = suggestion;
    }
  }
  return best;
}

}  // namespace

int main() {
  Bench bench;
  cudaDeviceProp device;
  REQUIRE_OK(cudaGetDeviceProperties(&device, 0));
  std::puts(device.name);
  for (Layers it; it.read(); std::fflush(stdout)) {
    bench.set(it.pool());
    std::vector<Gemm> contenders = {chained(it), own_calls(it)};
    if (it.kind == "bf16") contenders.push_back(nvidias_calls(bench, it));
    std::deque<Replay> replays;
    for (const Gemm& contender : contenders) {
      REQUIRE_OK(!agree(bench, it, contenders[0], contender));
      replays.emplace_back(bench, contender, it.count_calls());
    }
    // Each goes first in as many rounds as the others.
    std::vector<double> samples[3];
    for (std::size_t round = 0, count = replays.size(); round < 12; ++round) {
      for (std::size_t turn = 0; turn < count; ++turn)
        samples[(round + turn) % count].push_back(replays[(round + turn) % count].seconds());
    }
    for (const auto& own : samples) std::printf("%g ", own.empty() ? 0 : median(own));
    std::puts("");
  }
}
