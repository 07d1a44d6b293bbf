// Times the library of gemms.yaml beside cuBLASLt and CUTLASS. Exits 1 if it misses a target.
#include <string>

#include "bench.cuh"
#include "cublaslt.h"
#include "ours.h"

namespace {

int misses = 0;

void require(bool holds, const std::string& what) {
  if (!holds) std::printf("MISSED: %s\n", what.c_str());
  misses += !holds;
}

// Transposes a row-major B into the workspace, and multiplies by that.
Gemm ours_after_transposing(Problem problem) {
  const Matrix given(problem.k, problem.n, true), prepared(problem.k, problem.n, false);
  problem.b_is_row = false;
  return [=, gemm = ours(problem)](const Matrices& at) {
    const ks_tensor from = given.at(at.b, problem.dtype),
                    to = prepared.at(at.workspace, problem.dtype);
    REQUIRE_OK(gemms_matmul_pack(&to, &from, nullptr));
    gemm({at.a, at.workspace, at.out, nullptr, 0});
  };
}

std::string describe(const char* name, const Problem& problem) {
  const auto layout = [](bool is_row) { return std::string(is_row ? "row" : "col"); };
  return name + (" | " + layout(problem.a_is_row)) + ", " + layout(problem.b_is_row) + " | " +
         std::to_string(problem.m) + "×" + std::to_string(problem.n) + "×" +
         std::to_string(problem.k);
}

void race(Bench& bench, const char* name, const Problem& problem, const Gemm& gemm,
          const char* peer_name, const Gemm& peer, double target, bool is_comparable = true) {
  const std::string row = describe(name, problem) + " | " + peer_name;
  if (problem.out_dtype == KS_I32 && is_comparable)
    require(bench.agree(gemm, peer), row + ": results differ");
  const std::vector<double> seconds = bench.time({gemm, peer});
  const double operations = 2e-12 * problem.m * problem.n * problem.k,
               ratio = seconds[1] / seconds[0];
  std::printf("| %s | %.0f | %.0f | %.2f |\n", row.c_str(), operations / seconds[0],
              operations / seconds[1], ratio);
  require(ratio >= target, row + ": too slow");
}

void race_cublaslt(Bench& bench, const char* name, const Problem& problem, const Gemm& gemm,
                   double target) {
  bench.set(problem);
  const std::vector<Gemm> suggestions = cublaslt(problem, 32 << 20);
  if (!suggestions.empty())
    return race(bench, name, problem, gemm, "cuBLASLt", bench.fastest(suggestions), target);
  Problem nearest = problem;
  nearest.a_is_row = nearest.b_is_row = true;
  race(bench, name, problem, gemm, "cuBLASLt on row, row",
       bench.fastest(cublaslt(nearest, 32 << 20)), target, false);
}

void race_squares(Bench& bench, int side) {
  const Problem f16{KS_F16, KS_F16, side, side, side}, bf16{KS_BF16, KS_BF16, side, side, side};
  const Problem f16_rows{KS_F16, KS_F16, side, side, side, true, true};
  race_cublaslt(bench, "f16", f16, ours(f16), 0.95);
  race_cublaslt(bench, "f16", f16_rows, ours(f16_rows), 0.95);
  race(bench, "f16", f16_rows, ours(f16_rows), "Ours, transposing first",
       ours_after_transposing(f16_rows), 0);
  race_cublaslt(bench, "bf16", bf16, ours(bf16), 0.95);
  for (const int layout : {2, 3, 0, 1}) {
    const Problem i8{KS_I8, KS_I32, side, side, side, layout >= 2, layout % 2 == 1};
    race_cublaslt(bench, "i8", i8, ours(i8), layout == 2 ? 1 : 7);
  }
  Problem e4m3{KS_E4M3, KS_BF16, side, side, side};
  race_cublaslt(bench, "e4m3", e4m3, ours(e4m3, gemms_others), 0.95);
  e4m3.accumulates_fast = true;
  race_cublaslt(bench, "e4m3, fast", e4m3, ours(e4m3, gemms_others, GEMMS_OP_FAST_ACCUM), 0);
  const Problem i4{KS_I4, KS_I32, side, side, side};
  bench.set(i4);
  race(bench, "i4", i4, ours(i4), "CUTLASS `mma.sync`", cutlass_i4(i4), 20);
}

void race_others(Bench& bench) {
  const Problem b1{KS_B1, KS_I32, 8192, 8192, 65536};
  const Gemm both = ours(b1, gemms_others, GEMMS_OP_AND);
  bench.set(b1);
  race(bench, "b1 AND", b1, both, "CUTLASS `mma.sync`", cutlass_b1_and(b1), 1);
  race(bench, "b1 XOR", b1, ours(b1, gemms_others, GEMMS_OP_XOR), "Our AND", both, 0.9, false);
  for (const auto& [name, dtype] :
       {std::pair{"tf32", KS_F32}, {"f32", KS_F32}, {"f64", KS_F64}, {"cf32", KS_CF32}}) {
    const bool is_tf32 = name == std::string("tf32");
    const Problem problem{dtype, dtype, 4096, 4096, 4096, true, false, is_tf32};
    race_cublaslt(bench, name, problem,
                  ours(problem, gemms_others, is_tf32 ? GEMMS_OP_TF32 : GEMMS_OP_MUL), 0);
  }
}

}  // namespace

int main() {
  Bench bench;
  cudaDeviceProp device;
  REQUIRE_OK(cudaGetDeviceProperties(&device, 0));
  std::printf("%s, cuBLASLt %zu, TOP/s\n", device.name, cublasLtGetVersion());
  std::puts("| Dtype | A, B | m×n×k | Peer | Kernsmith | Peer | Ratio |");
  for (const int side : {4096, 8192}) race_squares(bench, side);
  for (const auto& [m, side] : {std::pair{1024, 1024}, {16, 4096}}) {
    const Problem f16{KS_F16, KS_F16, m, side, side}, i8{KS_I8, KS_I32, m, side, side};
    race_cublaslt(bench, "f16", f16, ours(f16), 0);
    race_cublaslt(bench, "i8", i8, ours(i8), 0);
  }
  race_others(bench);

  const Problem tiny{KS_F16, KS_F16, 128, 128, 64};
  bench.set(tiny);
  const double own = bench.host_seconds(ours(tiny)),
               peer = bench.host_seconds(cublaslt(tiny, 32 << 20).at(0));
  std::printf("A call takes the host %.2f us; cuBLASLt, with its algorithm chosen, %.2f us\n",
              own * 1e6, peer * 1e6);
  require(own < peer, "a call is slower than cuBLASLt's");

  for (const int side : {4096, 8192}) {
    const Problem i8{KS_I8, KS_I32, side, side, side, false, false};
    bench.set(i8);
    race(bench, "i8", i8, ours(i8), "CUTLASS, fused", cutlass_i8_with_fused_transposition(i8), 0);
  }
  return misses > 0;
}
