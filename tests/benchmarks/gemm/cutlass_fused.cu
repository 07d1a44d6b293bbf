// CUTLASS's Hopper kernel for i8 with both operands column-major. It transposes A on its way into
// registers, which is the easy case for fusion: B would have to pass through shared memory twice.
// clang-format off
#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
// clang-format on

#include "problem.h"

namespace {

using namespace cutlass;
using Tile = cute::Shape<cute::_128, cute::_256, cute::_128>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;
using Epilogue =
    epilogue::collective::CollectiveBuilder<arch::Sm90, arch::OpClassTensorOp, Tile, Cluster,
                                            epilogue::collective::EpilogueTileAuto, int, int, void,
                                            layout::RowMajor, 4, int, layout::RowMajor, 4,
                                            epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
using Mainloop = gemm::collective::CollectiveBuilder<
    arch::Sm90, arch::OpClassTensorOp, std::int8_t, layout::ColumnMajor, 16, std::int8_t,
    layout::ColumnMajor, 16, int, Tile, Cluster,
    gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
    gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Fused = gemm::device::GemmUniversalAdapter<
    gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>>;

}  // namespace

Gemm cutlass_i8_with_fused_transposition(const Problem& problem) {
  return [problem](const Matrices& at) {
    const std::int64_t m = problem.m, n = problem.n, k = problem.k;
    const Fused::Arguments arguments{
        gemm::GemmUniversalMode::kGemm,
        {problem.m, problem.n, problem.k},
        {static_cast<std::int8_t*>(at.a), {{}, m, 0}, static_cast<std::int8_t*>(at.b), {k, {}, 0}},
        {{1, 0}, nullptr, {n, {}, 0}, static_cast<int*>(at.out), {n, {}, 0}}};
    REQUIRE_OK(Fused{}(arguments, at.workspace));
  };
}
