// Runs a patch kernel's block through its turns, which are the passes of each of its tiles.
#pragma once

#include "../../early_start.cuh"
#include "load.cuh"

namespace ks::cv::patch {

// Where a turn's patch and tile lie. That takes hundreds of instructions to work out, so a lane
// does it for each turn, and not every warp for all.
struct alignas(16) Turn {
  std::int64_t inputs;  // This and `outputs` are offsets in their tensors.
  std::uint32_t input_low, input_high;
  std::int64_t outputs;
  std::uint32_t output_high;
  int channels;  // The input has this many from the patch's first on.
  std::uint32_t tile, pass;

  KS_DEVICE Turn(const Params& params, const Column& column, std::uint32_t tile,
                 std::uint32_t pass_index)
      : tile(tile), pass(pass_index) {
    const Pass pass(params, pass_index);
    const Position output = first_output(params, tile), input = pass.first_input(params, output);
    const int channel = (first_chunk_of(params, column.first_octet) + pass.first_chunk) * 8;
    const Bounds bounds = Bounds::of<true>(params.x, input);
    inputs = input.offset(params.x.steps) + channel * params.x.channel_step;
    input_low = bounds.low;
    input_high = bounds.high;
    outputs = output.offset(params.y.steps) + column.first_octet * 8 * params.y.channel_step;
    output_high = Bounds::of<false>(params.y, output).high;
    channels = params.x.channels - channel;
  }

  KS_DEVICE Bounds output_bounds(const Params& params) const {
    return {params.y.guards, params.y.guards, output_high};
  }

  KS_DEVICE void load_patch(const Params& params, char* to) const {
    load_box(params.x, {params.x.guards, input_low, input_high}, params.x.data + inputs, channels,
             to);
  }
};

static_assert(sizeof(Turn) == kTurnBytes);

// Calls the three with each turn and its stage. `finish` follows `multiply`, while the next loads
// are in flight. A weight gradient's block has only one pass, which is `own_pass`.
template <bool HasPasses, class Load, class Multiply, class Finish>
KS_DEVICE void for_each_turn(const Params& params, const Column& column, std::uint32_t first_tile,
                             std::uint32_t own_pass, Load load, Multiply multiply, Finish finish) {
  Turn* const turns = reinterpret_cast<Turn*>(mm::first_stage());
  const auto call = [&](auto use, int number) {
    use(turns[number & (2 * kListedTurns - 1)], number & (params.stages - 1));
  };
  std::uint32_t tiles = params.tiles - 1 - first_tile;
  params.parts.split(tiles);
  const int count = (tiles + 1) * (HasPasses ? params.passes.value : 1);
  if (threadIdx.x == 0) *reinterpret_cast<mm::Chunk*>(mm::first_stage() + params.zeros) = {};
  list_cells(params.x);
  list_cells(params.y);
  KS_NO_UNROLL
  for (int loaded = 0; loaded < count + params.stages; ++loaded) {
    const int used = loaded - params.stages;
    if (used >= 0) {
      params.stages > 1 ? mm::await_stage<1>() : mm::await_stage<0>();
      call(multiply, used);
    }
    if (loaded % kListedTurns == 0 && threadIdx.x < kListedTurns &&
        loaded + int(threadIdx.x) < count) {
      std::uint32_t number = loaded + own_thread();
      Turn& turn = turns[number & (2 * kListedTurns - 1)];
      const std::uint32_t pass = HasPasses ? params.passes.split(number) : own_pass;
      turn = Turn(params, column, first_tile + number * params.parts.value, pass);
    }
    __syncthreads();
    if (loaded == 0 && !params.runs_beside) await_previous_kernel();
    if (loaded < count) call(load, loaded);
    mm::end_stage();
    if (used >= 0) call(finish, used);
  }
}

KS_DEVICE int offset_of_stage(const Params& params, int stage) {
  return params.first_stage + stage * params.stage_bytes;
}

}  // namespace ks::cv::patch
