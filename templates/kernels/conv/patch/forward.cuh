// The patch kernel for a forward correlation, which also serves a data gradient.
#pragma once

#include "../../common/product/epilogue.cuh"
#include "product.cuh"

namespace ks::cv::patch {

// Gives the epilogue a thread's place in a tile, whose rows are not evenly spaced in memory.
struct TilePart : mm::Fragment<kWarpBlocks, kWarpOctets, 16> {
  const char* addends;
  int addend_offsets[2];  // Each lane has those of two of the warp's rows.

  // Gives what the lanes hold for one of this thread's rows.
  static KS_DEVICE int of_row(const int (&values)[2], int row) {
    return from_lane(values[row / 4], row % 4 * 8 + threadIdx.x % 32 / 4);
  }
};

KS_DEVICE const char* addend_line(const mm::Epilogue&, const TilePart& part, int row) {
  return part.addends + TilePart::of_row(part.addend_offsets, row);
}

template <class Types>
struct Forward {
  using Element = typename Types::ElementA;
  using Out = typename Types::Output;
  static constexpr int kOutside = INT32_MIN;

  const Params& params;
  Column column;
  Warp<Element, false> warp;

  // Sums one output term by term, and stops at a NaN.
  KS_DEVICE float sum_exactly(const Position& output, int filter) const {
    float sum = 0;
    KS_NO_UNROLL
    for (std::uint32_t index = 0; index < params.passes.value * params.box_taps.value; ++index) {
      std::uint32_t number = index;
      const int tap = params.box_taps.split(number);
      Pass pass(params, number);
      if (pass.first_chunk > 0 || sum != sum) break;
      Weight weight(params, pass, filter, tap);
      if (!weight.exists) continue;
      KS_UNROLL
      for (int axis = 0; axis < 3; ++axis) pass.first_taps[axis] = weight.taps[axis];
      const Position input = pass.first_input(params, output);
      const bool is_inside = Cell(params.x, input, 0).is_inside;
      weight.channel = 0;
      const char* w = weight.in(params.w);
      const char* x = params.x.data + input.offset(params.x.steps) +
                      weight.group * params.channels.value * params.x.channel_step;
      KS_NO_UNROLL
      for (int left = params.channels.value; left > 0 && sum == sum; --left) {
        const float value = is_inside ? float(*reinterpret_cast<const Element*>(x)) : 0;
        sum = fmaf(value, float(*reinterpret_cast<const Element*>(w)), sum);
        x += params.x.channel_step;
        w += params.w.channel_step;
      }
    }
    return sum;
  }

  // An infinity or a NaN among a row's inputs also meets the zeros that stand for no weight, and
  // spoils outputs that it has no part in. It then leaves none of an octet's sums finite, so one of
  // each pair is tested.
  KS_DEVICE void mend_nans(const Position& first, const TilePart& part, Sums& sums) const {
    constexpr int kLength = 4 * kWarpOctets;
    float probe = 0;
    KS_UNROLL
    for (int at = 0; at < kWarpBlocks * kLength; at += 2) probe += sums[at / kLength][at % kLength];
    if (probe - probe == 0) return;
    KS_NO_UNROLL
    for (int at = 0; at < warp.blocks * kLength; ++at) {
      const int row = at / kLength * 2 + at / 2 % 2, index = at % kLength / 4 * 2 + at % 2;
      Cell cell(params.y, first, part.row(row));
      // Registers cannot be indexed at run time.
      const auto with_sum = [&](auto use) {
        KS_UNROLL
        for (int each = 0; each < kWarpBlocks * kLength; ++each)
          use(sums[each / kLength][each % kLength], each == at);
      };
      float own = 0;
      with_sum([&](float sum, bool is_own) { own = is_own ? sum : own; });
      if (own == own || !cell.is_inside || index / 2 >= warp.octets) continue;
      KS_UNROLL
      for (int side = 0; side < kSides; ++side) cell.within.at[side] += first.at[side];
      own = sum_exactly(cell.within, part.column(index));
      with_sum([&](float& sum, bool is_own) { sum = is_own ? own : sum; });
    }
  }

  // The four lanes of a row each have a pair of every octet. They trade, so that each has one
  // whole octet.
  static KS_DEVICE void trade_pairs(mm::Chunk& pairs) {
    const int lane = threadIdx.x % 32;
    KS_UNROLL
    for (int bit = 1; bit <= 2; ++bit) {
      KS_UNROLL
      for (int other = 0; other < 2; ++other) {
        std::uint32_t &low = pairs.words[other * (3 - bit)], &high = (&low)[bit];
        const std::uint32_t got = from_lane(lane & bit ? low : high, lane ^ bit);
        low = lane & bit ? got : low;
        high = lane & bit ? high : got;
      }
    }
  }

  KS_DEVICE void store(const Position& first, const TilePart& part, const int (&offsets)[2],
                       Sums& values) const {
    const Box& out = params.y;
    const int quad = threadIdx.x % 4;
    const int room = min(out.channels - part.first_column, warp.octets * 8 - 2 * quad);
    char* const origin = out.data + first.offset(out.steps) + part.first_column * out.channel_step;
    const auto pair_at = [&](int row, int octet) {
      return mm::narrow<Out>(TilePart::cell(values, row, 2 * octet),
                             TilePart::cell(values, row, 2 * octet + 1));
    };
    const auto for_each_row = [&](auto use) {
      KS_UNROLL
      for (int row = 0; row < TilePart::kRows; ++row) {
        const int offset = TilePart::of_row(offsets, row);
        use(row, origin + offset, offset == kOutside ? 0 : room);
      }
    };
    if constexpr (sizeof(Out) == 2) {
      if (out.unit == kChunkBytes) {
        return for_each_row([&](int row, char* line, int left) {
          mm::Chunk chunk;
          KS_UNROLL
          for (int octet = 0; octet < kWarpOctets; ++octet)
            reinterpret_cast<mm::Pair<Out>&>(chunk.words[octet]) = pair_at(row, octet);
          trade_pairs(chunk);
          if (quad * 8 < left) *reinterpret_cast<mm::Chunk*>(line + quad * 12) = chunk;
        });
      }
    }
    if (params.epilogue.stores_pairs) {
      return for_each_row([&](int row, char* line, int left) {
        KS_UNROLL
        for (int octet = 0; octet < kWarpOctets; ++octet) {
          if (octet * 8 < left) reinterpret_cast<mm::Pair<Out>*>(line)[octet * 4] = pair_at(row, octet);
        }
      });
    }
    for_each_row([&](int row, char* line, int left) {
      KS_UNROLL
      for (int octet = 0; octet < kWarpOctets && octet * 8 < left; ++octet) {
        const mm::Pair<Out> pair = pair_at(row, octet);
        *reinterpret_cast<Out*>(line) = pair.first;
        if (octet * 8 + 1 < left) *reinterpret_cast<Out*>(line + out.channel_step) = pair.second;
        mm::hide_from_optimizer(line += 8 * out.channel_step);
      }
    });
  }

  KS_DEVICE void finish(std::uint32_t tile, Sums& sums) const {
    const Position first = first_output(params, tile);
    TilePart part{TilePart::at(0, warp.first_block * 16, (column.first_octet + warp.first_octet) * 8)};
    if (params.has_false_terms) mend_nans(first, part, sums);
    int offsets[2];
    KS_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int row = half * 32 + threadIdx.x % 32;
      const Cell cell(params.y, first, warp.first_block * 16 + row);
      const bool is_own = cell.is_inside && row < warp.blocks * 16;
      offsets[half] = is_own ? cell.offset : kOutside;
      if (params.epilogue.c.data != nullptr && is_own)
        part.addend_offsets[half] = cell.within.offset(params.c_steps);
    }
    if (params.epilogue.c.data != nullptr)
      part.addends = params.epilogue.c.data + first.offset(params.c_steps);
    mm::finish<Types>(params.epilogue, part, sums, sums);
    store(first, part, offsets, sums);
  }

  static KS_DEVICE void run(const Params& params) {
    char* const shared = mm::first_stage();
    fetch_parameters(params);
    std::uint32_t first_tile = blockIdx.x;
    const Column column(params, params.columns.split(first_tile));
    const Forward block{params, column, {params, column}};
    KS_NO_UNROLL
    for (std::uint32_t term = threadIdx.x; term < params.terms.value; term += blockDim.x) {
      const bool exists = term < params.chunks.value * params.box_taps.value;
      reinterpret_cast<int*>(shared + params.table)[term] =
          exists ? term_in_patch(params, term) : params.zeros;
    }
    const auto weights_of = [&](const Turn& turn) {
      const int slot = params.keeps_weights ? turn.pass : turn.stage;
      return params.second + slot * params.second_bytes;
    };

    Sums sums = {};
    for_each_turn(
        params, first_tile, params.passes.value,
        [&](const Turn& turn) KS_ALWAYS_INLINE {
          const Pass pass(params, turn.pass);
          load_patch(params, column, first_output(params, turn.tile), pass,
                     shared + turn.offset(params));
          if (turn.tile == first_tile || !params.keeps_weights)
            load_weights(params, column, pass, shared + weights_of(turn));
        },
        [&](const Turn& turn) KS_ALWAYS_INLINE {
          block.warp.multiply(params, turn.offset(params), params.table, weights_of(turn), sums);
        },
        [&](const Turn& turn) KS_ALWAYS_INLINE {
          if (turn.pass + 1u < params.passes.value || block.warp.blocks <= 0) return;
          block.finish(turn.tile, sums);
          KS_UNROLL
          for (int at = 0; at < kWarpBlocks * 4 * kWarpOctets; ++at)
            sums[at % kWarpBlocks][at / kWarpBlocks] = 0;
        });
    await_previous_kernel(false);
  }
};

}  // namespace ks::cv::patch

namespace ks {

template <class Types>
__global__ void __launch_bounds__(cv::patch::kMostThreads, 2)
    conv_patch(const __grid_constant__ cv::patch::Params params) {
  cv::patch::Forward<Types>::run(params);
}

}  // namespace ks
