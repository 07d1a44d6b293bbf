// The patch kernel for a forward correlation, which also serves a data gradient.
#pragma once

#include "../../common/product/epilogue.cuh"
#include "depthwise.cuh"
#include "product.cuh"
#include "turns.cuh"

namespace ks::cv::patch {

// Gives the epilogue a thread's place in one block of a tile, whose rows are not evenly spaced in
// memory.
struct TilePart : mm::Fragment<1, kWarpOctets, 16> {
  const Params& params;
  std::uint32_t tile;
  Bounds bounds;

  KS_DEVICE Cell cell_of(int index) const { return Cell::at(params.y, row(index)); }
  KS_DEVICE bool has(int index) const { return bounds.has(cell_of(index)); }

  KS_DEVICE Position position_of(int index) const {
    Position position = first_output(params, tile);
    const Position within = cell_of(index).within(params.y);
    KS_UNROLL
    for (int side = 0; side < kSides; ++side) position.at[side] += within.at[side];
    return position;
  }
};

KS_DEVICE const char* addend_line(const mm::Epilogue& epilogue, const TilePart& part, int row) {
  const Params& params = part.params;
  const int within = part.has(row) ? part.cell_of(row).within(params.y).offset(params.c_steps) : 0;
  return epilogue.c.data + first_output(params, part.tile).offset(params.c_steps) + within;
}

template <class Types>
struct Forward {
  using Element = typename Types::ElementA;
  using Out = typename Types::Output;
  static constexpr int kLength = 4 * kWarpOctets;
  using Block = float[1][kLength];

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
      const bool is_inside = Bounds::of<true>(params.x, input).has({});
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
  KS_DEVICE void mend_nans(const TilePart& part, float (&sums)[kLength]) const {
    float probe = 0;
    KS_UNROLL
    for (int at = 0; at < kLength; at += 2) probe += sums[at];
    if (probe - probe == 0) return;
    KS_NO_UNROLL
    for (int at = 0; at < kLength; ++at) {
      const int row = at / 2 % 2, index = at / 4 * 2 + at % 2;
      // Registers cannot be indexed at run time.
      const auto with_sum = [&](auto use) {
        KS_UNROLL
        for (int each = 0; each < kLength; ++each) use(sums[each], each == at);
      };
      float own = 0;
      with_sum([&](float sum, bool is_own) { own = is_own ? sum : own; });
      if (own == own || !part.has(row) || index / 2 >= warp.octets) continue;
      own = sum_exactly(part.position_of(row), part.column(index));
      with_sum([&](float& sum, bool is_own) { sum = is_own ? own : sum; });
    }
  }

  KS_DEVICE void store(const TilePart& part, char* corner, Block& values) const {
    const Box& out = params.y;
    const int quad = threadIdx.x % 4;
    const int room = min(out.channels - part.first_column, warp.octets * 8 - 2 * quad);
    char* const origin = corner + (part.first_column - column.first_octet * 8) * out.channel_step;
    const auto pair_at = [&](int row, int octet) {
      return mm::narrow<Out>(TilePart::cell(values, row, 2 * octet),
                             TilePart::cell(values, row, 2 * octet + 1));
    };
    const auto for_each_row = [&](auto use) {
      KS_UNROLL
      for (int row = 0; row < TilePart::kRows; ++row) {
        const Cell cell = part.cell_of(row);
        use(row, origin + cell.offset, part.bounds.has(cell) ? room : 0);
      }
    };
    if constexpr (sizeof(Out) == 2) {
      // Two neighbouring lanes each have a pair of two octets. They trade, so that each has four
      // filters of one octet, and a row's lanes store whole sectors.
      if (out.unit >= 8) {
        const bool is_odd = quad % 2;
        return for_each_row([&](int row, char* line, int left) {
          KS_UNROLL
          for (int octet = 0; octet < kWarpOctets; octet += 2) {
            const auto word = [&](int index) {
              const mm::Pair<Out> pair = pair_at(row, index);
              return reinterpret_cast<const std::uint32_t&>(pair);
            };
            const std::uint32_t low = word(octet), high = word(octet + 1);
            const std::uint32_t got = from_lane(is_odd ? low : high, threadIdx.x % 32 ^ 1);
            const int offset = octet * 8 + is_odd * 6;
            if (offset < left)
              *reinterpret_cast<uint2*>(line + offset * 2) = {is_odd ? got : low,
                                                              is_odd ? high : got};
          }
        });
      }
    }
    if (params.epilogue.stores_pairs) {
      return for_each_row([&](int row, char* line, int left) {
        KS_UNROLL
        for (int octet = 0; octet < kWarpOctets; ++octet) {
          if (octet * 8 < left)
            reinterpret_cast<mm::Pair<Out>*>(line)[octet * 4] = pair_at(row, octet);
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

  KS_DEVICE void finish(const Turn& turn, Sums& sums) const {
    const int row = warp.first_block * 16, filter = (column.first_octet + warp.first_octet) * 8;
    TilePart part{TilePart::at(0, row, filter, own_thread() % 32u), params, turn.tile,
                  turn.output_bounds(params)};
    char* const corner = params.y.data + turn.outputs;
    // A rolled loop takes a quarter of the code, and leaves registers for the other blocks' sums.
    KS_NO_UNROLL
    for (int block = 0; block < warp.blocks; ++block, part.first_row += 16) {
      mm::hide_from_optimizer(part.first_column);
      Block values;
      KS_UNROLL
      for (int each = 0; each < kWarpBlocks; ++each) {
        if (each != block) continue;
        KS_UNROLL
        for (int at = 0; at < kLength; ++at) {
          // The compiler would otherwise select each value from all the blocks.
          mm::hide_from_optimizer(reinterpret_cast<int&>(values[0][at] = sums[each][at]));
          sums[each][at] = 0;
        }
      }
      if (params.has_false_terms) mend_nans(part, values[0]);
      mm::finish<Types>(params.epilogue, part, values, values);
      store(part, corner, values);
    }
  }

  static KS_DEVICE void run(const Params& params) {
    char* const shared = mm::first_stage();
    std::uint32_t first_tile = blockIdx.x;
    const Column column(params, params.columns.split(first_tile));
    const Forward block{params, column, {params, column}};
    KS_NO_UNROLL
    for (std::uint32_t term = threadIdx.x; term < params.terms.value; term += blockDim.x) {
      const bool exists = term < params.chunks.value * params.box_taps.value;
      reinterpret_cast<int*>(shared + params.table)[term] =
          exists ? term_in_patch(params, term) : params.zeros;
    }
    const auto weights_of = [&](const Turn& turn, int stage) {
      const int slot = params.keeps_weights ? turn.pass : stage;
      return params.second + slot * params.second_bytes;
    };

    Sums sums = {};
    for_each_turn<true>(
        params, column, first_tile, 0,
        [&](const Turn& turn, int stage) KS_ALWAYS_INLINE {
          turn.load_patch(params, shared + offset_of_stage(params, stage));
          if (turn.tile == first_tile || !params.keeps_weights)
            load_weights(params, column, Pass(params, turn.pass), shared + weights_of(turn, stage));
        },
        [&](const Turn& turn, int stage) KS_ALWAYS_INLINE {
          block.warp.multiply(params, offset_of_stage(params, stage), params.table,
                              weights_of(turn, stage), sums);
        },
        [&](const Turn& turn, int) KS_ALWAYS_INLINE {
          if (turn.pass + 1 == params.passes.value) block.finish(turn, sums);
        });
  }
};

}  // namespace ks::cv::patch

namespace ks {

template <class Types>
__global__ void __launch_bounds__(cv::patch::kMostThreads, 2)
    conv_patch(const __grid_constant__ cv::patch::Params params) {
  if (params.runs_beside) let_next_start();
  if constexpr (sizeof(typename Types::Output) == 2) {
    if (params.slide.is_on) cv::patch::Depthwise<Types>::run(params);
  }
  if (!params.slide.is_on) cv::patch::Forward<Types>::run(params);
  if (params.runs_beside) await_previous_kernel(false);
}

}  // namespace ks
