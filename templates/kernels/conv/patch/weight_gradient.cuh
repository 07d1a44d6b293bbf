// The patch kernel for a weight gradient. A block keeps the sums of one pass in its registers,
// while its tiles go by.
#pragma once

#include "../../common/product/epilogue.cuh"
#include "product.cuh"
#include "turns.cuh"

namespace ks::cv::patch {

// Gives the epilogue one weight. Its vectors have a value for each filter, which is the column.
struct WeightPart {
  static constexpr int kBlocks = 1, kRows = 1, kColumns = 1;

  int batch;
  int first_column;
  const char* addend;

  KS_DEVICE int row(int) const { return 0; }
  KS_DEVICE int column(int) const { return first_column; }

  static KS_DEVICE float& cell(float (&cells)[1][1], int, int) { return cells[0][0]; }
};

KS_DEVICE const char* addend_line(const mm::Epilogue&, const WeightPart& part, int) {
  return part.addend;
}

// Leaves the sums of the block's tiles in shared memory. Each split has a row there for each
// filter.
template <class Element>
KS_DEVICE void sum_tiles(const Params& params, const Column& column, int pass, int part) {
  char* const shared = mm::first_stage();
  const Warp<Element, true> warp(params, column);
  Sums sums = {};
  for_each_turn<false>(
      params, column, part, pass,
      [&](const Turn& turn, int index) KS_ALWAYS_INLINE {
        char* const stage = shared + offset_of_stage(params, index);
        const Bounds bounds = turn.output_bounds(params);
        turn.load_patch(params, stage);
        load_box(params.y, bounds, params.y.data + turn.outputs,
                 params.y.channels - column.first_octet * 8, stage + params.second);
        // A position beyond the output must multiply zeros, since its inputs may be infinite.
        KS_NO_UNROLL
        for (int index = threadIdx.x; index < params.y.count; index += blockDim.x) {
          const Cell cell = Cell::at(params.y, index);
          reinterpret_cast<int*>(stage + params.table)[index] =
              bounds.has(cell) ? cell.in_patch(params) : params.zeros;
        }
      },
      [&](const Turn&, int index) KS_ALWAYS_INLINE {
        const int stage = offset_of_stage(params, index);
        warp.multiply(params, stage, stage + params.table, stage + params.second, sums);
      },
      [](const Turn&, int) {});

  const int lane = threadIdx.x % 32;
  const int filter = (warp.split * params.octets + warp.first_octet) * 8 + lane % 4 * 2;
  float* const own = reinterpret_cast<float*>(shared) + filter * params.sums_pitch +
                     warp.first_block * 16 + lane / 4;
  KS_UNROLL
  for (int at = 0; at < kWarpBlocks * 4 * kWarpOctets; ++at) {
    const int block = at / 2 % kWarpBlocks, half = at % 2, octet = at / 4 / kWarpBlocks,
              odd = at / 2 / kWarpBlocks % 2;
    if (block < warp.blocks && octet < warp.octets) {
      own[(octet * 8 + odd) * params.sums_pitch + block * 16 + half * 8] =
          sums[block][octet * 4 + half * 2 + odd];
    }
  }
  __syncthreads();
}

// Stores the sums of a block that has only a part, in the order of `Column::weight_at`. Where each
// filter has a multiple of `Width` channels, that many go together.
template <int Width>
KS_DEVICE void store_part(const Params& params, const Column& column, const Pass& pass, float* to) {
  struct alignas(4 * Width) Run {
    float sums[Width];
  };
  KS_UNROLL_BY(2)
  for (int index = threadIdx.x * Width; index < column.count_weights(params);
       index += blockDim.x * Width) {
    int cell;
    const int filter = column.weight_at(params, pass, index, cell).filter - column.first_octet * 8;
    // A weight that does not exist may have any sum.
    const float* from = reinterpret_cast<const float*>(mm::first_stage()) +
                        filter * params.sums_pitch + min(cell, params.sums_pitch - Width);
    Run run = {};
    KS_NO_UNROLL
    for (int left = params.splits.value; left > 0;
         --left, from += params.octets * 8 * params.sums_pitch) {
      const Run own = *reinterpret_cast<const Run*>(from);
      KS_UNROLL
      for (int at = 0; at < Width; ++at) run.sums[at] += own.sums[at];
    }
    *reinterpret_cast<Run*>(to + index) = run;
  }
}

template <class Types>
KS_DEVICE void sum_weight_gradient(const Params& params) {
  std::uint32_t part = blockIdx.x;
  const int column_index = params.columns.split(part), pass_index = params.passes.split(part);
  const Column column(params, column_index);
  const Pass pass(params, pass_index);
  // In the workspace, each part has all the weights of every column's passes.
  const int most = params.octets * 8 * params.box_taps.value * params.own_channels.value;
  const std::int64_t part_step = std::int64_t{most} * params.columns.value * params.passes.value;
  const std::int64_t stored =
      std::int64_t{most} * (pass_index * params.columns.value + column_index);

  // The second launch has a block for each few weights, where the first has one for each part.
  const int sharers = 1 << params.sharer_shift, together = blockDim.x >> params.sharer_shift;
  int first = 0, end = column.count_weights(params);
  if (params.adds_parts) {
    first = part * together;
    end = min(first + 1, end);
    await_previous_kernel();
  } else {
    sum_tiles<typename Types::ElementA>(params, column, pass_index, part);
    if (params.parts.value > 1) {
      float* const to = params.sums + part * part_step + stored;
      return params.channels.value % 4 == 0 ? store_part<4>(params, column, pass, to)
                                            : store_part<1>(params, column, pass, to);
    }
  }
  KS_NO_UNROLL
  for (; first < end; first += together) {
    const int index = first + (threadIdx.x >> params.sharer_shift);
    int cell;
    const Weight weight = column.weight_at(params, pass, index, cell);
    const float* from = reinterpret_cast<const float*>(mm::first_stage()) + cell +
                        (weight.filter - column.first_octet * 8) * params.sums_pitch;
    std::int64_t step = params.octets * 8 * params.sums_pitch;
    int count = params.splits.value;
    if (params.adds_parts)
      from = params.sums + stored + index, step = part_step, count = params.parts.value;
    float sum[1][1] = {};
    KS_UNROLL_BY(4)
    for (int at = threadIdx.x & (sharers - 1); weight.exists && at < count; at += sharers)
      sum[0][0] += from[at * step];
    KS_NO_UNROLL
    for (int bit = 1; bit < sharers; bit *= 2)
      sum[0][0] += from_lane(sum[0][0], threadIdx.x % 32 ^ bit);
    if (!weight.exists || threadIdx.x & (sharers - 1)) continue;
    using Out = typename Types::Output;
    mm::finish<Types>(params.epilogue, WeightPart{0, weight.filter, weight.in(params.c)}, sum, sum);
    *reinterpret_cast<Out*>(weight.in(params.w)) = mm::narrow<Out>(sum[0][0], 0.0f).first;
  }
}

}  // namespace ks::cv::patch

namespace ks {

template <class Types>
__global__ void __launch_bounds__(cv::patch::kMostThreads, 2)
    conv_patch_wgrad(const __grid_constant__ cv::patch::Params params) {
  cv::patch::sum_weight_gradient<Types>(params);
}

}  // namespace ks
