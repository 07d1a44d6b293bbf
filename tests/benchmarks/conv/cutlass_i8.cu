// CUTLASS's Hopper convolution from i8 to i32, untuned: a 128×128 tile, 128 bytes deep.
#include <cutlass/kernel_hardware_info.h>

#include <cute/tensor.hpp>
// The headers below need those first.
#include <cutlass/conv/collective/collective_builder.hpp>
#include <cutlass/conv/device/conv_universal_adapter.hpp>
#include <cutlass/conv/kernel/conv_universal.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>

namespace {

using namespace cutlass;
using Tile = cute::Shape<cute::_128, cute::_128, cute::Shape<cute::_128>>;
using Cluster = cute::Shape<cute::_1, cute::_1, cute::_1>;
using Layout = layout::TensorNHWC;
using Problem = conv::ConvProblemShape<conv::Operator::kFprop, 2>;
using Epilogue = epilogue::collective::CollectiveBuilder<
    arch::Sm90, arch::OpClassTensorOp, Tile, Cluster, epilogue::collective::EpilogueTileAuto, int,
    int, void, Layout, 4, int, Layout, 4, epilogue::TmaWarpSpecialized>::CollectiveOp;

template <class Stages>
int run(int* out, const int8_t* x, const int8_t* w, int images, int side, int channels,
        cudaStream_t stream) {
  using Loop = typename conv::collective::CollectiveBuilder<
      arch::Sm90, arch::OpClassTensorOp, conv::Operator::kFprop, int8_t, Layout, 16, int8_t, Layout,
      16, int, Tile, Cluster, Stages, conv::collective::KernelScheduleAuto>::CollectiveOp;
  using Kernel = conv::kernel::ConvUniversal<Problem, Loop, Epilogue>;
  const Problem problem(conv::Mode::kCrossCorrelation, {images, side, side, channels},
                        {channels, 3, 3, channels}, {1, 1}, {1, 1}, {1, 1}, {1, 1}, 1);
  typename Kernel::StrideD strides{};
  const std::int64_t pitch = channels;
  cute::get<0>(strides) = cute::make_stride(pitch, pitch * side, pitch * side * side);
  conv::device::ConvUniversalAdapter<Kernel> convolution;
  return int(
      convolution.run({problem, {x, w}, {{}, nullptr, strides, out, strides}}, nullptr, stream));
}

}  // namespace

// A 3×3 filter that keeps the size and the channels. Two blocks of 3 stages fit a multiprocessor.
extern "C" int cutlass_i8(int has_3_stages, int* out, const int8_t* x, const int8_t* w, int images,
                          int side, int channels, cudaStream_t stream) {
  using Most = conv::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>;
  return (has_3_stages ? run<conv::collective::StageCount<3>> : run<Most>)(out, x, w, images, side,
                                                                           channels, stream);
}
