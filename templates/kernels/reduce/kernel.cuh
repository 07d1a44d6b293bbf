// The reduce kernel. One instance serves every shape; see params.h.
//
// The launcher alone decides which elements meet in which order, so every run gives the same bits.
#pragma once

#include "../early_start.cuh"
#include "ops.cuh"
#include "walks.cuh"

namespace ks::reduction {

// More resident blocks keep more loads in flight, but leave a thread fewer registers for its
// states.
constexpr int resident_blocks([[maybe_unused]] int state_bytes) {
#if __CUDA_ARCH__ == 750
  return 3;
#else
  return state_bytes <= 4 ? 5 : 4;
#endif
}

// Finds the first element of the block's output `local`, from which a load takes `length` outputs.
// A thread beyond the last output repeats that one's work, so that no load needs a test.
KS_DEVICE const char* locate_input(const Params& params, std::uint32_t local,
                                   std::uint32_t length) {
  const std::uint32_t last = params.outputs - length,
                      output = blockIdx.x * params.block_outputs + local;
  return params.input + locate(params.kept, output < last ? output : last).input;
}

template <class Op, class Input, int kLength>
KS_DEVICE void reduce_short_runs(const Params& params, typename Op::State* cells) {
  constexpr int kOutputs = short_run_outputs(kLength * sizeof(Input));
  const char* inputs[kOutputs];
  typename Op::State states[kOutputs];
  KS_UNROLL
  for (int output = 0; output < kOutputs; ++output) {
    inputs[output] = locate_input(params, threadIdx.x + output * kThreads, 1);
    states[output] = Op::identity();
  }
  Walks<Op, Input>::template short_runs<kOutputs, kLength>(params, inputs, states);
  KS_UNROLL
  for (int output = 0; output < kOutputs; ++output)
    cells[threadIdx.x + output * kThreads] = states[output];
}

// Reduces the thread's share, and leaves its states in its lane's row of `cells`.
template <class Op, class Input, class State = typename Op::State>
KS_DEVICE void reduce_in_lanes(const Params& params, State* cells) {
  using Own = Walks<Op, Input>;
  std::uint32_t far = threadIdx.x;
  const std::uint32_t near = params.near.split(far), lane = params.run.lanes.split(far);
  const std::uint32_t outer_lane = params.runs.lanes.split(far);
  if (far >= params.far) return;
  const Place place{far * params.near.value + near, lane, outer_lane};
  State* const row = cells + (outer_lane * params.run.lanes.value + lane) * params.block_outputs;

  constexpr int kLength = Own::kColumnLength;
  const std::uint32_t length = params.walk == Walk::kColumnVectors ? kLength : 1;
  const char* const input = locate_input(params, place.output * length, length);
  if (params.walk != Walk::kColumnVectors) {
    row[place.output] = params.walk == Walk::kStates ? Own::parts(params, place, input)
                                                     : Own::rows(params, place, input);
    return;
  }
  // Wide stores avoid most of the bank conflicts that single states would have.
  struct alignas(kLength * sizeof(State) % 16 == 0 ? 16 : alignof(State)) {
    State values[kLength];
  } states;
  KS_UNROLL
  for (State& state : states.values) state = Op::identity();
  Own::columns(params, place, input, states.values);
  reinterpret_cast<decltype(states)*>(row)[place.output] = states;
}

// Combines `lanes` rows of `width` states into the first row.
template <class Op, class State>
KS_DEVICE void combine_lanes(State* cells, std::uint32_t lanes, std::uint32_t width) {
  // A wider step would save a barrier, but leave more threads idle while a few read in turn.
  constexpr std::uint32_t kRowsPerStep = 8;
  KS_NO_UNROLL
  while (lanes > 1) {
    const std::uint32_t end = lanes * width;
    lanes = (lanes + kRowsPerStep - 1) / kRowsPerStep;
    const std::uint32_t kept = lanes * width;
    __syncthreads();
    KS_NO_UNROLL
    for (std::uint32_t cell = threadIdx.x; cell < kept; cell += kThreads) {
      State state = cells[cell];
      KS_UNROLL_BY(2)
      for (std::uint32_t other = cell + kept; other < end; other += kept) {
        state = Op::combine(state, cells[other]);
      }
      cells[cell] = state;
    }
  }
}

// An output that is narrower than the result is a 16-bit float, or an integer that wraps. Choosing
// it here lets one instance serve every output dtype.
template <class Input, class Result>
KS_DEVICE void store(char* address, Result result, int bytes) {
  const auto put = [&](auto value) { *reinterpret_cast<decltype(value)*>(address) = value; };
  if constexpr (std::is_same_v<Result, float> && sizeof(Input) == 2 && !std::is_integral_v<Input>) {
    if (bytes == 2) return put(static_cast<Input>(result));
  } else if constexpr (std::is_integral_v<Result> && sizeof(Result) == 8 &&
                       std::is_integral_v<Input>) {
    if (bytes == 1) return put(static_cast<std::uint8_t>(result));
    if (bytes == 2) return put(static_cast<std::uint16_t>(result));
    if (bytes == 4) return put(static_cast<std::uint32_t>(result));
  }
  put(result);
}

}  // namespace ks::reduction

namespace ks {

template <class Op, class Input>
__global__ void __launch_bounds__(reduction::kThreads,
                                  reduction::resident_blocks(sizeof(typename Op::State)))
    reduce(const reduction::Params params) {
  using namespace reduction;
  using State = typename Op::State;
  using Own = Walks<Op, Input>;
  constexpr int kShortOutputs = short_run_outputs(sizeof(Input));
  constexpr int kMostOutputs =
      Own::kColumnLength > kShortOutputs ? Own::kColumnLength : kShortOutputs;
  alignas(16) __shared__ char room[kThreads * kMostOutputs * sizeof(State)];
  State* const cells = reinterpret_cast<State*>(room);
  await_previous_kernel(params.lets_next_start);

  if (params.walk == Walk::kShortRuns) {
    reduce_short_runs<Op, Input, 1>(params, cells);
  } else if (params.walk == Walk::kShortVectors) {
    reduce_short_runs<Op, Input, Own::kRowLength>(params, cells);
  } else {
    reduce_in_lanes<Op, Input>(params, cells);
  }
  combine_lanes<Op>(cells, params.run.lanes.value * params.runs.lanes.value, params.block_outputs);
  __syncthreads();

  const std::uint32_t first = blockIdx.x * params.block_outputs;
  KS_NO_UNROLL
  for (std::uint32_t cell = threadIdx.x;
       cell < params.block_outputs && first + cell < params.outputs; cell += kThreads) {
    if (params.states != nullptr) {
      const std::uint64_t part = blockIdx.z * gridDim.y + blockIdx.y;
      reinterpret_cast<State*>(params.states)[part * params.outputs + first + cell] = cells[cell];
    } else {
      store<Input>(params.output + locate(params.kept, first + cell).other,
                   Op::finish(cells[cell], params.divisor), params.output_bytes);
    }
  }
}

}  // namespace ks
