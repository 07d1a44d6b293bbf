// The forward kernel's path for a depthwise convolution of aligned channels. There the tensor cores
// would use an eighth of their products, and plain arithmetic takes fewer instructions.
//
// A thread sums a slide: a few outputs along the first side, for one chunk of channels. It loads
// each input once for up to three taps. A block keeps its channels' weights in shared memory.
#pragma once

#include "../../common/product/epilogue.cuh"
#include "../../common/product/gather.cuh"
#include "../../early_start.cuh"
#include "places.cuh"

namespace ks::cv::patch {

// Gives the epilogue a thread's slide.
struct SlidePart {
  static constexpr int kBlocks = kSlideOutputs, kRows = kSlideOutputs, kColumns = 8;

  const Params& params;
  int batch;
  Position first;
  int first_column;

  KS_DEVICE int row(int) const { return 0; }
  KS_DEVICE int column(int index) const { return first_column + index; }
  static KS_INLINE constexpr int to_column(int index) { return index; }
  static KS_DEVICE float& cell(float (&cells)[kRows][kColumns], int row, int column) {
    return cells[row][column];
  }

  KS_DEVICE bool has(int row) const {
    return first.at[0] + row * int(params.slide.spacing.value) < params.y.extents[0];
  }

  KS_DEVICE std::int64_t offset(int row, const std::int64_t (&steps)[kSides]) const {
    return first.offset(steps) + row * (params.slide.spacing.value * steps[0]);
  }
};

KS_DEVICE const char* addend_line(const mm::Epilogue& epilogue, const SlidePart& part, int row) {
  return epilogue.c.data + part.offset(part.has(row) ? row : 0, part.params.c_steps);
}

template <class Types>
struct Depthwise {
  using Element = typename Types::ElementA;
  using Sums = float[kSlideOutputs][8];

  // Each tap has the first four weights of every chunk, and then the other four.
  static KS_DEVICE void load_weights(const Params& params, int first_channel, float* to) {
    const Slide& slide = params.slide;
    const int chunks = slide.chunks.value;
    const int channels = min(chunks * 8, params.y.channels - first_channel);
    KS_UNROLL_BY(5)
    for (std::uint32_t index = threadIdx.x; index < channels * slide.taps.value;
         index += kSlideThreads) {
      std::uint32_t channel = index, tap = slide.taps.split(channel);
      float* const own =
          to + (tap * 2 + channel / 4 % 2) * chunks * 4 + channel / 8 * 4 + channel % 4;
      const char* from = params.w.data + (first_channel + channel) * params.w.group_step;
      KS_UNROLL
      for (int axis = 0; axis < 3; ++axis)
        from += (axis < 2 ? params.axes[axis].box.split(tap) : tap) * params.w.tap_steps[axis];
      *own = float(*reinterpret_cast<const Element*>(from));
    }
  }

  // Says where a run's first tap reads, from a slide's first input.
  struct alignas(16) Run {
    int offset;
    int along;
    std::uint16_t across, deep;
    std::uint16_t weights;  // This counts in units of 16 bytes.
    std::int16_t taps;
  };

  static KS_DEVICE void list_runs(const Params& params, Run* runs) {
    const Slide& slide = params.slide;
    const TapAxis* const axes = params.axes;
    KS_NO_UNROLL
    for (int index = threadIdx.x; index < slide.all_runs; index += kSlideThreads) {
      std::uint32_t rest = index;
      int tap = slide.runs.split(rest) * kRunTaps * slide.period.value;
      tap += slide.period.split(rest);
      const int weights = (rest * axes[0].taps + tap) * 2 * slide.chunks.value;
      const int along = tap * axes[0].dilation, across = axes[1].box.split(rest) * axes[1].dilation,
                deep = rest * axes[2].dilation;
      std::uint32_t taps = axes[0].taps - tap + slide.period.value - 1;
      slide.period.split(taps);
      runs[index] = {int(Position{{along, across, deep}}.offset(params.x.steps)),
                     along,
                     static_cast<std::uint16_t>(across),
                     static_cast<std::uint16_t>(deep),
                     static_cast<std::uint16_t>(weights),
                     static_cast<std::int16_t>(taps)};
    }
  }

  // Adds `Taps` taps, of which the first reads `from`, at `position` of a line of `extent` inputs.
  template <int Taps>
  static KS_DEVICE void add_taps(const Params& params, const char* from, std::uint32_t position,
                                 std::uint32_t extent, const float4* weights, Sums& sums) {
    const Slide& slide = params.slide;
    mm::Chunk inputs[kSlideOutputs + Taps - 1] = {};
    KS_UNROLL
    for (int at = 0; at < kSlideOutputs + Taps - 1; ++at) {
      const char* own = from + at * slide.reach_bytes;
      if (position + at * slide.reach < extent)
        inputs[at] = *reinterpret_cast<const mm::Chunk*>(own);
    }
    KS_UNROLL
    for (int half = 0; half < 2; ++half) {
      KS_UNROLL
      for (int tap = 0; tap < Taps; ++tap) {
        const float4 four = weights[(tap * slide.period.value * 2 + half) * slide.chunks.value];
        KS_UNROLL
        for (int at = 0; at < 4 * kSlideOutputs; ++at) {
          const int output = at / 4, channel = half * 4 + at % 4;
          const float input =
              float(reinterpret_cast<const Element*>(&inputs[output + tap])[channel]);
          sums[output][channel] = fmaf(input, (&four.x)[at % 4], sums[output][channel]);
        }
      }
    }
  }

  static KS_DEVICE void sum_slide(const Params& params, const SlidePart& part, const Run* runs,
                                  const float4* weights) {
    const Box& x = params.x;
    Position input = part.first;
    KS_UNROLL
    for (int axis = 0; axis < 3; ++axis)
      input.at[axis] = input.at[axis] * params.sides[axis].stride - params.sides[axis].padding;
    const char* const corner = x.data + input.offset(x.steps) + part.first_column * sizeof(Element);
    Sums sums = {};
    KS_NO_UNROLL
    for (int index = 0; index < params.slide.all_runs; ++index) {
      const Run run = runs[index];
      const bool is_inside =
          std::uint32_t(input.at[1] + run.across) < std::uint32_t(x.extents[1]) &&
          std::uint32_t(input.at[2] + run.deep) < std::uint32_t(x.extents[2]);
      const auto add = [&](auto taps) {
        add_taps<decltype(taps)::value>(params, corner + run.offset, input.at[0] + run.along,
                                        is_inside ? x.extents[0] : 0, weights + run.weights, sums);
      };
      if (run.taps >= 3)
        add(std::integral_constant<int, 3>{});
      else if (run.taps == 2)
        add(std::integral_constant<int, 2>{});
      else if (run.taps == 1)
        add(std::integral_constant<int, 1>{});
    }
    mm::finish<Types>(params.epilogue, part, sums, sums);
    using Out = typename Types::Output;
    char* const to = params.y.data + part.first_column * sizeof(Out);
    KS_UNROLL
    for (int row = 0; row < kSlideOutputs; ++row) {
      mm::Chunk chunk;
      KS_UNROLL
      for (int at = 0; at < 4; ++at)
        reinterpret_cast<mm::Pair<Out>&>(chunk.words[at]) =
            mm::narrow<Out>(sums[row][2 * at], sums[row][2 * at + 1]);
      if (part.has(row))
        *reinterpret_cast<mm::Chunk*>(to + part.offset(row, params.y.steps)) = chunk;
    }
  }

  static KS_DEVICE void run(const Params& params) {
    const Slide& slide = params.slide;
    std::uint32_t part = blockIdx.x, own = threadIdx.x;
    const int first_channel = params.columns.split(part) * slide.chunks.value * 8;
    const int chunk = slide.chunks.split(own), channel = first_channel + chunk * 8;
    const std::uint32_t together = params.y.together;
    Run* const runs = reinterpret_cast<Run*>(mm::first_stage());
    float* const weights = reinterpret_cast<float*>(runs + slide.all_runs);
    list_runs(params, runs);
    if (!params.runs_beside) await_previous_kernel();
    load_weights(params, first_channel, weights);
    __syncthreads();
    if (own >= together || channel >= params.y.channels) return;
    KS_NO_UNROLL
    for (std::uint32_t number = part * together + own; number < slide.slides;
         number += params.parts.value * together) {
      std::uint32_t rest = number;
      const int across = slide.across.split(rest), offset = slide.spacing.split(rest);
      const int along = slide.along.split(rest) * kSlideOutputs * slide.spacing.value + offset;
      const int deep = slide.deep.split(rest);
      if (along < params.y.extents[0])
        sum_slide(params, {params, 0, {{along, across, deep, int(rest)}}, channel}, runs,
                  reinterpret_cast<const float4*>(weights) + chunk);
    }
  }
};

}  // namespace ks::cv::patch
