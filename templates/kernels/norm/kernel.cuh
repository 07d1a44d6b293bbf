// The norm kernel. One instance serves every shape and every optional argument; see params.h.
#pragma once

#include "../early_start.cuh"
#include "merging.cuh"
#include "short_rows.cuh"
#include "vectors.cuh"

namespace ks::norms {

// One thread's share of one row. Only this thread uses its slots in shared memory.
template <class Op, class Input, class Output>
struct Lane {
  static constexpr int kLength = ew::chunk_length(sizeof(Input), sizeof(Output));
  using Inputs = Vectors<Input, kLength>;
  using Outputs = Vectors<Output, kLength>;
  using Chunk = typename Inputs::Chunk;

  const Params& params;
  std::int64_t offsets[kRowOperands];
  int head;
  int first, end;  // The lane's vectors start at these columns, a step apart.
  int visible;     // A causal mask hides the columns from this one on.

  KS_DEVICE Lane(const Params& params, std::uint32_t row) : params(params) {
    const bool has_row = row < params.row_count;
    params.rows.locate(has_row ? row : 0, offsets);
    head = ew::bits_of(params.lines[kOut].data + offsets[kOut]) / sizeof(Output) & params.head_mask;
    const int lane = threadIdx.x & ((1 << params.lane_bits) - 1);
    // A second launch starts with the parts that the first read last, which may still be in L2.
    const int part = params.stage == Stage::kFinish ? gridDim.y - 1 - blockIdx.y : blockIdx.y;
    first = part * params.per_lane * step() + lane * kLength - head;
    end = has_row ? min(first + params.per_lane * step(), params.length) : first;
    visible = params.length;
    if (Op::kIsSoftmax && params.matrix_rows.value != 0)
      visible = max(visible + int(params.matrix_rows.split(row) + 1 - params.matrix_rows.value), 0);
  }

  KS_DEVICE int step() const { return kLength << params.lane_bits; }
  KS_DEVICE bool has(int operand) const { return params.lines[operand].data != nullptr; }
  KS_DEVICE int addend_slots() const { return params.kept * blockDim.x * Chunk::kBytes; }

  // Calls `use(is_plain, column, slot)` for the vectors of one round that start before `limit`. A
  // plain vector lies within the first `plain` columns. Those get a loop of their own, since
  // testing each tensor for each vector would take as long as the arithmetic.
  template <class Use>
  KS_DEVICE void for_each_vector(int round, int limit, int plain, Use use) const {
    char* const slots = dynamic_shared_memory() + threadIdx.x * Chunk::kBytes;
    const int slot_step = blockDim.x * Chunk::kBytes, start = first + round * step();
    const int stop = min(min(start + params.kept * step(), end), limit);
    int rest = start + (start < 0) * step();
    char* slot = slots + (start < 0) * slot_step;
    KS_NO_UNROLL
    for (; rest < min(stop, plain - kLength + 1); rest += step(), slot += slot_step)
      use(true, rest, slot);
    KS_NO_UNROLL
    for (int column = start < 0 ? start : rest; column < stop;
         column = column < 0 ? rest : column + step())
      use(false, column,
          slots + (unsigned(column - start) / kLength >> params.lane_bits) * slot_step);
  }

  KS_DEVICE void start_fetching(int round) const {
    KS_NO_UNROLL
    for (int operand = kX; operand <= kAddend && has(operand); ++operand) {
      const Inputs line(params.lines[operand], operand == kX ? offsets[kX] : offsets[kAddend],
                        head);
      const auto copy = [&](bool is_plain, int column, char* slot) KS_ALWAYS_INLINE {
        const Span span{column, params.length};
        slot += operand * addend_slots();
        if (is_plain) {
          start_copy<Chunk::kBytes>(slot, line.wide_address(span));
        } else {
          line.load_elements(span).store_aligned(slot);
        }
      };
      for_each_vector(round, visible, line.is_aligned ? params.length : 0, copy);
    }
  }

  // Gives the values that the operation works on. Those of a norm are exact in `Input`.
  KS_DEVICE void read(const char* slot, float (&values)[kLength]) const {
    Chunk chunk;
    chunk.load_aligned(slot);
    ew::widen<Input>(chunk, values);
    if (has(kAddend)) {
      float addends[kLength];
      chunk.load_aligned(slot + addend_slots());
      ew::widen<Input>(chunk, addends);
      KS_UNROLL
      for (int at = 0; at < kLength; ++at)
        values[at] =
            Op::kIsSoftmax ? fmaf(values[at], params.scale, addends[at]) : values[at] + addends[at];
      if constexpr (!Op::kIsSoftmax) ew::widen<Input>(ew::narrow<Input>(values), values);
    } else if (Op::kIsSoftmax && params.scale != 1) {
      // Without the zero, the compiler might fuse the product into only one of its later uses.
      KS_UNROLL
      for (float& value : values) value = fmaf(value, params.scale, 0);
    }
  }

  // Replaces the values beyond `span`, and gives the number of the others.
  static KS_DEVICE int fill_in(Span span, float filler, float (&values)[kLength]) {
    KS_UNROLL
    for (int at = 0; at < kLength; ++at) values[at] = span.has(at) ? values[at] : filler;
    return min(span.column + kLength, span.length) - max(span.column, 0);
  }

  KS_DEVICE void measure(int round, typename Op::State& state) const {
    for_each_vector(
        round, visible, visible, [&](bool is_plain, int column, char* slot) KS_ALWAYS_INLINE {
          float values[kLength];
          read(slot, values);
          const float filler = Op::filler(state, values[0]);
          const int count = is_plain ? kLength : fill_in({column, visible}, filler, values);
          Op::absorb(state, values, filler, count);
        });
  }

  KS_DEVICE void write(int round, typename Op::Result result) const {
    const Outputs out(params.lines[kOut], offsets[kOut], head), weight(params.weight, 0, head),
        bias(params.bias, 0, head);
    const Inputs sum(params.lines[kSum], offsets[kSum], head);
    const bool has_weight = !Op::kIsSoftmax && params.weight.data != nullptr,
               has_bias = !Op::kIsSoftmax && params.bias.data != nullptr,
               has_sum = !Op::kIsSoftmax && has(kSum);
    const bool is_aligned = out.is_aligned & (!has_weight | weight.is_aligned) &
                            (!has_bias | bias.is_aligned) & (!has_sum | sum.is_aligned);
    for_each_vector(round, end, is_aligned ? visible : 0,
                    [&](bool is_plain, int column, char* slot) KS_ALWAYS_INLINE {
                      const Span span{column, params.length};
                      typename Outputs::Chunk weights, biases;
                      if (has_weight) weights = weight.load(span, is_plain);
                      if (has_bias) biases = bias.load(span, is_plain);
                      float values[kLength], terms[kLength];
                      read(slot, values);
                      if (Op::kIsSoftmax && !is_plain)
                        fill_in({column, visible}, -INFINITY, values);
                      if (has_sum)
                        sum.template store<true>(span, is_plain, ew::narrow<Input>(values));
                      KS_UNROLL
                      for (float& value : values) value = result(value);
                      if (has_weight) {
                        ew::widen<Output>(weights, terms);
                        KS_UNROLL
                        for (int at = 0; at < kLength; ++at) values[at] *= terms[at];
                      }
                      if (has_bias) {
                        ew::widen<Output>(biases, terms);
                        KS_UNROLL
                        for (int at = 0; at < kLength; ++at) values[at] += terms[at];
                      }
                      out.template store<!Op::kIsSoftmax>(span, is_plain,
                                                          ew::narrow<Output>(values));
                    });
  }
};

}  // namespace ks::norms

namespace ks {

template <class Op, class Input, class Output>
__global__ void __launch_bounds__(norms::kMostThreads, 2) normalize(const norms::Params params) {
  using namespace norms;
  using State = typename Op::State;
  if (params.stage == Stage::kShortRows)
    return normalize_short_rows<Op, Input, Output, Lane<Op, Input, Output>::kLength>(params);
  if (params.stage == Stage::kWhole && gridDim.y > 1) announce_start_to_cluster();
  const std::uint32_t row =
      blockIdx.x * (blockDim.x >> params.lane_bits) + (threadIdx.x >> params.lane_bits);
  const Lane<Op, Input, Output> lane(params, row);
  Stored<State>* const parts =
      reinterpret_cast<Stored<State>*>(params.states) + std::uint64_t{row} * gridDim.y;
  await_previous_kernel(params.lets_next_start);

  // Only the two launches can have several rounds. One loop serves all three stages, so that the
  // kernel has one copy of each step.
  State state;
  KS_NO_UNROLL
  for (int round = 0; round < params.per_lane; round += params.kept) {
    lane.start_fetching(round);
    // A second launch merges the parts' states while its vectors are still on their way.
    if (params.stage != Stage::kFinish) {
      await_copies();
      lane.measure(round, state);
    }
    if (params.stage == Stage::kMeasure ? round + params.kept >= params.per_lane : round == 0)
      state = merge_row<Op>(params, state, parts);
    if (params.stage == Stage::kFinish) await_copies();
    if (params.stage != Stage::kMeasure) lane.write(round, Op::finish(state, params));
  }
  // Those launches have one row in each block.
  if (params.stage == Stage::kMeasure && threadIdx.x == 0) parts[blockIdx.y].state = state;
}

}  // namespace ks
